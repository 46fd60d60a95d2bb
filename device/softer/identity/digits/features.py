"""Cepstra that change little with level and background noise."""

from functools import cache

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from softer.audio.sound import SPEECH_RATE_HZ, Samples
from softer.identity.take import Speech

Frames = NDArray[np.float32]  # time on the first axis

HOP = 160  # 10 ms
LENGTH = 400  # 25 ms
BANDS = 24
_CEPSTRA = 14
_FFT = 512
_WINDOW = np.hanning(LENGTH).astype(np.float32)
_LOWEST_HZ, _HIGHEST_HZ = 120.0, 7000.0  # above rumble, and below the resampler's edge
_EMPHASIS = 0.6  # at the usual 0.97 an "s" sets the level of its word
_OVERSUBTRACTION = 1.5  # half of all noise is above its median
_FLOOR_DB = -43.0  # in each band, below the word's level; hides what is left of the noise
_WORD_FRAMES = 20  # to each side, over which a word's level is taken
_LEVEL_RANGE_DB = 5.0  # how much quieter than the loudest word another may be
_LOUDEST_PERCENTILE = 90


def band_power(samples: Samples, warp: float = 1.0) -> Frames:
    """Mel band powers of one channel, as if all its frequencies were multiplied by `warp`."""
    if len(samples) < LENGTH:
        return np.zeros((0, BANDS), np.float32)
    frames = sliding_window_view(samples, LENGTH)[::HOP]
    frames = (frames - frames.mean(axis=1, keepdims=True)) * _WINDOW
    power: Frames = np.abs(np.fft.rfft(frames, _FFT)) ** 2 @ _mel_filters(warp)
    return power


def noise_power(ambient: Samples, warp: float = 1.0) -> Frames:
    """The median in each band, which a passing bang does not move. With no ambient sound, zero."""
    power = band_power(ambient, warp)
    return np.median(power, axis=0) if len(power) else np.zeros(BANDS, np.float32)


def above_noise(power: Frames, noise: Frames) -> Frames:
    return np.maximum(power - _OVERSUBTRACTION * noise, 0)


def speech_power(speech: Speech, warp: float = 1.0) -> Frames:
    """What the nearer microphone heard above the noise."""
    return above_noise(band_power(speech.samples[0], warp), noise_power(speech.ambient[0], warp))


def cepstra(power: Frames, voiced: NDArray[np.bool_]) -> Frames:
    """One row a frame: cepstra relative to the level of the nearest word, and their slopes."""
    total = power.sum(axis=1)
    loudest = np.percentile(total[voiced], _LOUDEST_PERCENTILE) + 1e-20
    nearby = sliding_window_view(np.pad(total, _WORD_FRAMES), 2 * _WORD_FRAMES + 1).max(axis=1)
    level = np.maximum(nearby, loudest * 10 ** (-_LEVEL_RANGE_DB / 10))
    static = np.log1p(power / (level[:, np.newaxis] * 10 ** (_FLOOR_DB / 10))) @ _cosines()
    padded = np.pad(static, ((2, 2), (0, 0)), mode="edge")
    slope = (2 * (padded[4:] - padded[:-4]) + padded[3:-1] - padded[1:-3]) / 4
    return np.hstack([static, slope], dtype=np.float32)


def voiced_frames(spans: tuple[tuple[int, int], ...], count: int) -> NDArray[np.bool_]:
    voiced = np.zeros(count, bool)
    for start, stop in spans:
        voiced[start // HOP : stop // HOP] = True
    return voiced


@cache
def _mel_filters(warp: float) -> Frames:
    hz = np.fft.rfftfreq(_FFT, 1 / SPEECH_RATE_HZ) * warp
    lowest, highest = np.log1p(np.array([_LOWEST_HZ, _HIGHEST_HZ]) / 700)
    position = (np.log1p(hz / 700) - lowest) / (highest - lowest) * (BANDS + 1)
    triangles = np.maximum(1 - np.abs(position[:, np.newaxis] - np.arange(1, BANDS + 1)), 0)
    emphasis = np.abs(1 - _EMPHASIS * np.exp(2j * np.pi * hz / SPEECH_RATE_HZ)) ** 2
    filters: Frames = (triangles * emphasis[:, np.newaxis]).astype(np.float32)
    return filters


@cache
def _cosines() -> Frames:
    basis = np.cos(np.pi / BANDS * np.outer(np.arange(BANDS) + 0.5, np.arange(_CEPSTRA)))
    cosines: Frames = (basis / np.linalg.norm(basis, axis=0)).astype(np.float32)
    return cosines
