"""What is stored of one person's digits. No recording can be had back from it."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray


@dataclass(frozen=True, eq=False)
class DigitTemplate:
    """Each digit as a chain of states, each state the average of the frames aligned to it."""

    means: NDArray[np.float32]  # (10, states, features)
    frames: NDArray[np.float32]  # (10, states): how many went into each mean
    whitening: NDArray[np.float32]  # (features, features): undoes the scatter about the means

    @property
    def states(self) -> int:
        """In each digit. A slow talker has more."""
        return int(self.means.shape[1])

    @cached_property
    def centers(self) -> NDArray[np.float32]:
        """The whitened means in one list, and last that of silence, whose features are all zero."""
        means = self.means.reshape(-1, len(self.whitening))
        return np.vstack([means @ self.whitening, np.zeros_like(means[:1])])
