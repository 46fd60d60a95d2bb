"""Cepstra that change little with level and background noise. Time is on the first axis."""

from functools import cache

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from softer.audio.sound import SPEECH_RATE_HZ, Floats, Samples
from softer.identity.cepstra import dct_basis, deltas
from softer.identity.take import Speech

HOP = 160  # 10 ms
LENGTH = 400  # 25 ms
BANDS = 24
_CEPSTRA = 14
_FFT = 512
_WINDOW = np.hanning(LENGTH).astype(np.float32)
_LOWEST_HZ, _HIGHEST_HZ = 120.0, 7000.0  # above rumble, and below the resampler's edge
_PRE_EMPHASIS = 0.6  # at the usual 0.97 an "s" sets the level of its word
_OVERSUBTRACTION = 1.5  # half of all noise is above its median
_FLOOR_DB = -43.0  # in each band, below the word's level; hides what is left of the noise
_WORD_FRAMES = 20  # to each side, over which a word's level is taken
_LEVEL_RANGE_DB = 5.0  # how much quieter than the loudest word another may be
_LOUDEST_PERCENTILE = 90


def band_power(samples: Samples, warp: float = 1.0) -> Floats:
    """Mel band powers of one channel, as if all its frequencies were multiplied by `warp`."""
    if len(samples) < LENGTH:
        return np.zeros((0, BANDS), np.float32)
    frames = sliding_window_view(samples, LENGTH)[::HOP]
    frames = (frames - frames.mean(axis=1, keepdims=True)) * _WINDOW
    power: Floats = np.abs(np.fft.rfft(frames, _FFT)) ** 2 @ _mel_filters(warp)
    return power


def noise_power(ambient: Samples, warp: float = 1.0) -> Floats:
    """The median in each band, which a passing bang does not move. With no ambient sound, zero."""
    power = band_power(ambient, warp)
    return np.median(power, axis=0) if len(power) else np.zeros(BANDS, np.float32)


def above_noise(power: Floats, noise: Floats) -> Floats:
    return np.maximum(power - _OVERSUBTRACTION * noise, 0)


def speech_power(speech: Speech, warp: float = 1.0) -> Floats:
    """The nearer microphone's band powers, after spectral subtraction."""
    return above_noise(band_power(speech.samples[0], warp), noise_power(speech.ambient[0], warp))


def cepstra(power: Floats, voiced: NDArray[np.bool_]) -> Floats:
    """One row a frame: cepstra relative to the level of the nearest word, and their deltas."""
    total = power.sum(axis=1)
    loudest = np.percentile(total[voiced], _LOUDEST_PERCENTILE) + 1e-20
    nearby = sliding_window_view(np.pad(total, _WORD_FRAMES), 2 * _WORD_FRAMES + 1).max(axis=1)
    level = np.maximum(nearby, loudest * 10 ** (-_LEVEL_RANGE_DB / 10))
    static = np.log1p(power / (level[:, np.newaxis] * 10 ** (_FLOOR_DB / 10))) @ _dct()
    return np.hstack([static, deltas(static) / 4], dtype=np.float32)


def voiced_frames(spans: tuple[tuple[int, int], ...], count: int) -> NDArray[np.bool_]:
    voiced = np.zeros(count, bool)
    for start, stop in spans:
        voiced[start // HOP : stop // HOP] = True
    return voiced


@cache
def _mel_filters(warp: float) -> Floats:
    hz = np.fft.rfftfreq(_FFT, 1 / SPEECH_RATE_HZ) * warp
    lowest, highest = np.log1p(np.array([_LOWEST_HZ, _HIGHEST_HZ]) / 700)
    position = (np.log1p(hz / 700) - lowest) / (highest - lowest) * (BANDS + 1)
    triangles = np.maximum(1 - np.abs(position[:, np.newaxis] - np.arange(1, BANDS + 1)), 0)
    emphasis = np.abs(1 - _PRE_EMPHASIS * np.exp(2j * np.pi * hz / SPEECH_RATE_HZ)) ** 2
    filters: Floats = (triangles * emphasis[:, np.newaxis]).astype(np.float32)
    return filters


@cache
def _dct() -> Floats:
    basis = dct_basis(BANDS, _CEPSTRA)
    cosines: Floats = (basis / np.linalg.norm(basis, axis=0)).astype(np.float32)
    return cosines
