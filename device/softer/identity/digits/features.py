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
LEAST_NOISE = 1e-9  # in a band: less than a 16-bit converter's own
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


def power_spectra(samples: Samples) -> Floats:
    """Of one channel."""
    if len(samples) < LENGTH:
        return np.zeros((0, _FFT // 2 + 1), np.float32)
    frames = sliding_window_view(samples, LENGTH)[::HOP]
    frames = (frames - frames.mean(axis=1, keepdims=True)) * _WINDOW
    spectra: Floats = np.abs(np.fft.rfft(frames, _FFT)) ** 2
    return spectra


def in_bands(spectra: Floats, warp: float = 1.0) -> Floats:
    """Mel band powers, as if all frequencies were multiplied by `warp`."""
    return spectra @ _mel_filters(warp)


def band_power(samples: Samples, warp: float = 1.0) -> Floats:
    return in_bands(power_spectra(samples), warp)


def noise_power(ambient: Samples, warp: float = 1.0) -> Floats:
    """The median in each band, which a passing bang does not move. With no ambient sound, zero."""
    power = band_power(ambient, warp)
    return np.median(power, axis=0) if len(power) else np.zeros(BANDS, np.float32)


def above_noise(power: Floats, noise: Floats) -> Floats:
    return np.maximum(power - _OVERSUBTRACTION * noise, 0)


def speech_power(speech: Speech, warp: float = 1.0) -> Floats:
    """The nearer microphone's band powers, after spectral subtraction."""
    return above_noise(band_power(speech.samples[0], warp), noise_power(speech.ambient[0], warp))


def cepstra(power: Floats, voiced: NDArray[np.bool_], mask: Floats | float = 0.0) -> Floats:
    """One row a frame: cepstra relative to the level of the nearest word, and their deltas.

    A `mask` raises the floor in each band, by so many times its height. Silence stays all zero.
    """
    total = power.sum(axis=1)
    nearby = sliding_window_view(np.pad(total, _WORD_FRAMES), 2 * _WORD_FRAMES + 1).max(axis=1)
    level = np.maximum(nearby, loud_level(total, voiced) * 10 ** (-_LEVEL_RANGE_DB / 10))
    static = np.log1p(power / (level[:, np.newaxis] * 10 ** (_FLOOR_DB / 10) * (1 + mask))) @ _dct()
    return np.hstack([static, deltas(static) / 4], dtype=np.float32)


def log_bands(features: Floats) -> Floats:
    """The smoothed log spectrum that features stand for."""
    return features[..., :_CEPSTRA] @ _dct().T


def masked(unmasked: Floats, mask: Floats) -> Floats:
    """What features would have been under a mask. A delta fades as its band is covered."""
    bands = np.exp(log_bands(unmasked))
    static = np.log((bands + mask) / (1 + mask))
    slopes = unmasked[..., _CEPSTRA:] @ _dct().T * bands / (bands + mask)
    return np.concatenate([static @ _dct(), slopes @ _dct()], axis=-1, dtype=np.float32)


def over_floor(noise: Floats, level: float) -> Floats:
    """Band powers of noise as a mask: in units of the floor under speech at that `level`."""
    return noise / np.float32(level * 10 ** (_FLOOR_DB / 10))


def loud_level(total: Floats, voiced: NDArray[np.bool_]) -> float:
    """The power of a loud frame of speech."""
    return float(np.percentile(total[voiced], _LOUDEST_PERCENTILE)) + 1e-20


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
