"""A signal that carries its rate, and the names of array types."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import soxr
from numpy.typing import NDArray

Samples = NDArray[np.float32]  # audio, with time on the last axis
Floats = NDArray[np.floating[Any]]  # any other real values
Complexes = NDArray[np.complexfloating[Any, Any]]

DOOR_RATE_HZ = 48_000  # the one rate that all supported boards run at natively
SPEECH_RATE_HZ = 16_000  # what the voice models were trained on


@dataclass(frozen=True, eq=False)
class Sound:
    """Samples shaped `(channels, frames)`, with full scale at ±1."""

    samples: Samples
    rate_hz: int

    @property
    def channels(self) -> int:
        return int(self.samples.shape[0])

    @property
    def frames(self) -> int:
        return int(self.samples.shape[1])

    @property
    def duration_s(self) -> float:
        return self.frames / self.rate_hz

    def resampled(self, rate_hz: int) -> "Sound":
        if rate_hz == self.rate_hz:
            return self
        converted = soxr.resample(self.samples.T, self.rate_hz, rate_hz)
        return Sound(np.ascontiguousarray(converted.T, dtype=np.float32), rate_hz)
