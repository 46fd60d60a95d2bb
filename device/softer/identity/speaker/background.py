"""The built-in embedder: the adapted means of a universal background model (UBM), stacked."""

from dataclasses import dataclass

import numpy as np

from softer.audio.sound import Samples
from softer.identity.speaker.bandwidth import filled
from softer.identity.speaker.filter_banks import filter_banks
from softer.identity.speaker.template import Vectors

BANDS = 75  # up to 6.8 kHz: warping a voice down empties the bands above, and no real voice does
CEPSTRA = 30
DELTAS = 20
# Level and tilt belong to the distance and the microphone, so the first cepstra lose their mean.
# The finer shape of the long-term spectrum belongs to the voice, and is kept.
CHANNEL_CEPSTRA = 4
RELEVANCE = 4.0  # frames before a component moves half way; the usual 16 suits minutes of speech

_COSINES = np.cos(
    np.pi / BANDS * np.outer(np.arange(BANDS) + 0.5, np.arange(CEPSTRA)), dtype=np.float32
)


def cepstral_features(banks: Vectors) -> Vectors:
    cepstra = banks[:, :BANDS] @ _COSINES
    cepstra[:, :CHANNEL_CEPSTRA] -= cepstra[:, :CHANNEL_CEPSTRA].mean(axis=0)
    padded = np.pad(cepstra[:, :DELTAS], ((2, 2), (0, 0)), mode="edge")
    return np.hstack([cepstra, padded[3:-1] - padded[1:-3] + 2 * (padded[4:] - padded[:-4])])


def contrast_db(samples: Samples) -> float:
    """How far the bands swing from quiet frames to loud ones. Noise fills in the quiet."""
    quiet, loud = np.percentile(filter_banks(samples)[:, :BANDS], [10, 90], axis=0)
    return float(10 / np.log(10) * (loud - quiet).mean())


@dataclass(frozen=True, eq=False)
class BackgroundModel:
    """A diagonal Gaussian mixture of everybody's speech."""

    weights: Vectors  # (components,)
    means: Vectors  # (components, features)
    variances: Vectors

    def __call__(self, samples: Samples) -> Vectors:
        """The supervector of mono 16 kHz speech."""
        return self.embed_banks(filter_banks(filled(samples)))

    def embed_banks(self, banks: Vectors) -> Vectors:
        """How far maximum a posteriori adaptation moves each mean, scaled by √(weight/variance)."""
        features = cepstral_features(banks)
        shares = self._shares(features)
        counts = shares.sum(axis=0)[:, None]
        shifts = (shares.T @ features - counts * self.means) / (counts + RELEVANCE)
        supervector: Vectors = (shifts * np.sqrt(self.weights[:, None] / self.variances)).ravel()
        return supervector

    def _shares(self, features: Vectors) -> Vectors:
        """How much of each frame belongs to each component."""
        precisions = 1 / self.variances
        spreads = (np.log(self.variances) + self.means**2 * precisions).sum(axis=1)
        logs = features @ (self.means * precisions).T - features**2 @ precisions.T / 2
        logs += np.log(self.weights) - spreads / 2
        # The floor keeps out denormal numbers, which slow the arithmetic a hundredfold.
        likelihoods = np.exp(np.maximum(logs - logs.max(axis=1, keepdims=True), -30))
        shares: Vectors = likelihoods / likelihoods.sum(axis=1, keepdims=True)
        return shares
