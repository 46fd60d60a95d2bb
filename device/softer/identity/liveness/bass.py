"""How much bass a voice has. A phone's loudspeaker cannot move enough air to give it."""

import numpy as np

from softer.audio.sound import Floats
from softer.identity.digits import features
from softer.identity.digits.template import DigitTemplate

_MIDDLE, _VOWEL = slice(5, 15), slice(0, 14)  # of the mel bands: 0.6 to 2.7 kHz, and all under that


def bass(cepstra: Floats, frames: Floats | float = 1.0) -> float:
    """The log power of the lowest band, about 200 Hz, over that of the middle ones, in vowels."""
    bands = features.log_bands(cepstra)
    weights = frames * np.maximum(bands[:, _VOWEL].mean(axis=1), 0) ** 2 + 1e-12
    mean = weights @ bands / weights.sum()
    return float(mean[0] - mean[_MIDDLE].mean())


def enrolled_bass(template: DigitTemplate) -> float:
    """Digit templates keep the spectrum as it was heard, so every release's will do."""
    return bass(template.means.reshape(-1, template.means.shape[-1]), template.frames.ravel())
