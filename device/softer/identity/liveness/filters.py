"""Zero-phase filters for the sonar's frames. Time is on the first axis."""

from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from softer.acoustics.sonar import FRAME_RATE_HZ
from softer.audio.sound import Floats

Series = NDArray[Any]  # real or complex
Band = tuple[float, float]

_MIRRORED = 64  # frames at either end, so that neither wraps onto the other
_ORDER = 6


class Spectrum:
    """A series, transformed once for several filters."""

    def __init__(self, series: Series) -> None:
        self._frames, self._real = len(series), not np.iscomplexobj(series)
        after = _MIRRORED + -len(series) % _MIRRORED
        padded = np.pad(series.T, [(0, 0)] * (series.ndim - 1) + [(_MIRRORED, after)], "symmetric")
        self._size = padded.shape[-1]
        self._bins = np.fft.rfft(padded) if self._real else np.fft.fft(padded)

    def band(self, band_hz: Band) -> Series:
        gains = _gains(band_hz, self._size)[: self._bins.shape[-1]]
        passed = (np.fft.irfft if self._real else np.fft.ifft)(self._bins * gains)
        return passed[..., _MIRRORED : _MIRRORED + self._frames].T


def band_passed(series: Series, band_hz: Band) -> Series:
    return Spectrum(series).band(band_hz)


def smoothed(series: Series, frames: int) -> Series:
    """A triangular mean over `frames` to either side, which never overshoots."""
    for _ in range(2):
        padded = np.pad(
            series, [(frames // 2 + 1, frames // 2)] + [(0, 0)] * (series.ndim - 1), "symmetric"
        )
        sums = np.cumsum(padded, axis=0, dtype=np.result_type(series, np.float64))
        series = (sums[-len(series) :] - sums[: len(series)]) / (frames // 2 * 2 + 1)
    return series


@cache
def noise_share(band_hz: Band) -> float:
    """Of the power of the sonar's noise, which is a third denser at low rates than on average."""
    return float(4 / 3 * np.mean(_gains(band_hz, 1024) ** 2))


@cache
def _gains(band_hz: Band, size: int) -> Floats:
    low_hz, high_hz = band_hz
    hz = np.abs(np.fft.fftfreq(size, 1 / FRAME_RATE_HZ)) + 1e-6
    gains = 1 / (1 + (low_hz / hz) ** _ORDER) / (1 + (hz / high_hz) ** _ORDER)
    return np.asarray(gains, np.float32)
