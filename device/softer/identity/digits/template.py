"""What is stored of one person's digits. No recording can be recovered from it."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from softer.audio.sound import Floats


@dataclass(frozen=True, eq=False)
class DigitTemplate:
    """Each digit as a chain of states, each state the average of the frames aligned to it."""

    means: Floats  # (10, states, features)
    frames: Floats  # (10, states): how many went into each mean
    whitening: Floats  # (features, features): undoes the scatter about the means

    @property
    def states(self) -> int:
        """In each digit. A slow talker has more."""
        return int(self.means.shape[1])

    @cached_property
    def whitened_means(self) -> Floats:
        """The whitened means in one list, and last that of silence, whose features are all zero."""
        means = self.means.reshape(-1, len(self.whitening))
        return np.vstack([means @ self.whitening, np.zeros_like(means[:1])])
