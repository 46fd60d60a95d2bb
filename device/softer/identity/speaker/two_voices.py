"""Find a second voice among the pieces of an enrollment."""

import numpy as np
from numpy.typing import NDArray

from softer.identity.speaker.template import Vectors
from softer.identity.speaker.thresholds import Thresholds

TYPICAL_PAIRS = 2  # how many measured pairs the engine's typical likeness counts for


def second_voice(vectors: Vectors, limits: Thresholds, *, words: bool) -> NDArray[np.intp]:
    """The indices of the smaller of two voices; none if the unit `vectors` are of one.

    Two voices lie apart along the direction of greatest spread, so each cut along it is tried.
    A cut's kinship is the mean likeness across it over the mean likeness on either side of it:
    near 1 for one voice, however noisy or short its pieces, and near 0 for two unlike ones.
    """
    kinships, sizes, order = _cuts(vectors, limits.typical_likeness)
    smaller = np.minimum(sizes, len(vectors) - sizes)
    # Single words differ by what is said nearly as much as by who says it.
    least = limits.least_kinship - words * limits.word_allowance
    # A few odd pieces, a cough or a laugh, are likelier than many, so they must be odder.
    room = kinships - (least - limits.odd_piece_allowance / np.sqrt(smaller))
    if not (room < 0).any():
        return order[:0]
    sides = np.split(order, [sizes[room.argmin()]])
    return np.sort(min(sides, key=len))


def _cuts(
    vectors: Vectors, typical_likeness: float
) -> tuple[Vectors, NDArray[np.intp], NDArray[np.intp]]:
    count = len(vectors)
    spread = np.linalg.svd(vectors - vectors.mean(axis=0), full_matrices=False).U[:, 0]
    order = np.argsort(spread)
    sizes = np.arange(1, count)
    left = np.cumsum(vectors[order], axis=0)[:-1]
    right = vectors.sum(axis=0) - left
    across = (left * right).sum(axis=1) / (sizes * (count - sizes))
    within_sum = ((left**2).sum(axis=1) + (right**2).sum(axis=1) - count) / 2
    within_pairs = count * (count - 1) / 2 - sizes * (count - sizes)
    within = (within_sum + TYPICAL_PAIRS * typical_likeness) / (within_pairs + TYPICAL_PAIRS)
    return across / np.maximum(within, 1e-3), sizes, order
