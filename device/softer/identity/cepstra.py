"""The two steps from log band energies to cepstral features that voice and digits share."""

import numpy as np
from numpy.typing import DTypeLike

from softer.audio.sound import Floats


def dct_basis(bands: int, cepstra: int, dtype: DTypeLike = np.float64) -> Floats:
    """The `(bands, cepstra)` cosines of the DCT-II, not normalized."""
    angles = np.pi / bands * np.outer(np.arange(bands) + 0.5, np.arange(cepstra))
    basis: Floats = np.cos(angles, dtype=dtype)
    return basis


def deltas(features: Floats) -> Floats:
    """Σ n (c[t + n] − c[t − n]) for n = 1, 2, not normalized. Time is on the first axis."""
    padded = np.pad(features, ((2, 2), (0, 0)), mode="edge")
    return padded[3:-1] - padded[1:-3] + 2 * (padded[4:] - padded[:-4])
