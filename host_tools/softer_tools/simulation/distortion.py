"""Nonlinearity without aliasing.

Applied sample by sample, a curve would fold the harmonics of an 18 kHz tone down to 12 and 6 kHz.
In a real door they lie above the band, and the converter removes them. Only difference tones and
sidebands are left.
"""

from collections.abc import Callable

import numpy as np
from scipy import fft

from softer.audio.sound import Samples
from softer_tools.simulation.transducers import soft_limit

MARGIN = 96  # frames on either side that a frame's distortion depends on
_OVERSAMPLING = 2  # enough for a square and a cube


def speaker_output(drive: Samples, square: float) -> Samples:
    """Clipped by the converter, and limited by the cone."""

    def error(x: Samples) -> Samples:
        added: Samples = soft_limit(x) - x + np.float32(square) * x * x
        return added

    clipped = np.clip(drive, -1, 1)
    return clipped + _band_limited(error, clipped)


def microphone_distortion(signal: Samples, square: float) -> Samples:
    """What the microphones add to `signal`, without its first and last `MARGIN` frames."""
    return np.float32(square) * _band_limited(np.square, signal)[:, MARGIN:-MARGIN]


def _band_limited(curve: Callable[[Samples], Samples], samples: Samples) -> Samples:
    frames = samples.shape[-1]
    size = fft.next_fast_len(frames + MARGIN, real=True)
    fine = fft.irfft(fft.rfft(samples, size, norm="forward"), _OVERSAMPLING * size, norm="forward")
    result: Samples = fft.irfft(fft.rfft(curve(fine), norm="forward"), size, norm="forward")
    return result[..., :frames]
