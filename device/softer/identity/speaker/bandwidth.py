"""Telephone-band speech, in which everyone has the same empty upper half and so sounds alike."""

import numpy as np

from softer.audio.sound import SPEECH_RATE_HZ, Samples

# Either side of 4 kHz, with room for a warp of two semitones.
_LOWER_HZ = (2000, 3200)
_UPPER_HZ = (4600, 6800)
_EMPTY_DB = -30.0  # of the upper band under the lower
_HISS_DB = -30.0  # under the speech: about what a door's background puts there
_FRAME = 256


def is_narrowband(samples: Samples) -> bool:
    frames = samples[: len(samples) // _FRAME * _FRAME].reshape(-1, _FRAME) * np.hanning(_FRAME)
    power = (np.abs(np.fft.rfft(frames)) ** 2).sum(axis=0)
    lower, upper = (
        power[low_hz * _FRAME // SPEECH_RATE_HZ : high_hz * _FRAME // SPEECH_RATE_HZ].mean()
        for low_hz, high_hz in (_LOWER_HZ, _UPPER_HZ)
    )
    return bool(upper < lower * 10 ** (_EMPTY_DB / 10))


def filled(samples: Samples) -> Samples:
    """Put hiss in an empty upper band, which would outweigh all that tells voices apart."""
    if not is_narrowband(samples):
        return samples
    hiss = np.random.default_rng(0).standard_normal(len(samples), np.float32)
    return samples + hiss * np.float32(samples.std() * 10 ** (_HISS_DB / 20))
