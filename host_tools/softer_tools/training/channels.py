"""Random rooms, microphones and noise, applied to filter banks.

Most training speakers have one recording, so without this the engine would learn their microphone
and not their voice. Working on band energies is a hundred times cheaper than working on samples.
Nothing here is taken from the simulated door or from a recording that the engines are tested on.
"""

from functools import cache

import numpy as np

from softer.audio.sound import SPEECH_RATE_HZ, Floats
from softer.identity.speaker.features import BANDS, filter_banks

FRAME_S = 0.01
_MELS = np.linspace(np.log1p(20 / 700), np.log1p(SPEECH_RATE_HZ / 2 / 700), BANDS + 2)[1:-1]
_CENTERS_HZ = 700 * np.expm1(_MELS)
_RIPPLES = np.cos(np.pi * np.outer(np.arange(1, 9), np.linspace(0, 1, BANDS)))


def through_random_channel(banks: Floats, rng: np.random.Generator) -> Floats:
    """Log filter banks of up to 10 s, as another microphone in another place would give them."""
    power = _reverberated(np.exp(banks), rng) * _wall(rng) * _color(rng, spread_db=2.0)
    start = rng.integers(len(_white_noise()) - len(power))
    noise = _white_noise()[start : start + len(power)] * _color(rng, spread_db=3.0)
    noise /= (_CENTERS_HZ + 100) ** rng.uniform(0.5, 2)
    # Undo the front end's pre-emphasis, so that the ratio is close to that of the samples.
    flat = 1 / (1.9409 - 1.94 * np.cos(2 * np.pi * _CENTERS_HZ / SPEECH_RATE_HZ))
    noise *= (power @ flat).mean() / (noise @ flat).mean() * 10 ** (-rng.uniform(8, 32) / 10)
    recorded: Floats = np.log(power + noise, dtype=np.float32)
    return recorded


def _reverberated(power: Floats, rng: np.random.Generator) -> Floats:
    frames = np.arange(len(power), dtype=np.float32)
    decay = 10 ** (-6 * FRAME_S / rng.uniform(0.2, 0.8))  # 60 dB in the reverberation time
    lags = frames[:, None] - frames
    tail = np.where((lags > 0) & (lags < 60), decay ** lags.clip(0, 60), np.float32(0))
    reverberated: Floats = power + tail @ power * (1 - decay) * 10 ** (-rng.uniform(3, 25) / 10)
    return reverberated


def _wall(rng: np.random.Generator) -> Floats:
    """The comb filter of a surface up to 12 cm behind the microphone."""
    reflection = rng.uniform(0, 0.6) * np.exp(2j * np.pi * _CENTERS_HZ * rng.uniform(0, 7e-4))
    gains: Floats = np.abs(1 + reflection) ** 2
    return gains


def _color(rng: np.random.Generator, spread_db: float) -> Floats:
    ripples_db = rng.normal(0, spread_db / np.arange(1, len(_RIPPLES) + 1) ** 0.7)
    return np.asarray(10 ** (ripples_db @ _RIPPLES / 10))


@cache
def _white_noise() -> Floats:
    noise = np.random.default_rng(0).normal(0, 0.1, 20 * SPEECH_RATE_HZ).astype(np.float32)
    return np.exp(filter_banks(noise))
