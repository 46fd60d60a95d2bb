"""The per-person Gaussian mixture over sound-field features.

Noise hides different frequencies in each take, and an 8 kHz recording has no upper half at all,
so every value comes with the count of cells that it was averaged over. scikit-learn's mixture has
no place for that, and this one needs only numpy.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float32]

TAKES_PER_COMPONENT = 8
MOST_COMPONENTS = 3  # near, middle and far
EM_ROUNDS = 5
CELL_SPREAD_DB = 3.0  # scatter of one cell's level ratio, so a mean of n scatters by 3 / √n
# The regularization: each variance is pulled toward this spread as if by this many more takes.
PRIOR_SPREAD_DB = 0.8
PRIOR_TAKES = 4.0
# Neighboring frequencies move together: a take is worth about this many independent values.
INDEPENDENT_VALUES = 10.0


@dataclass(frozen=True, eq=False)
class Mixture:
    weights: Floats  # (components,)
    means_db: Floats  # (components, bins)
    variances: Floats  # (components, bins) in dB²
    cells: Floats  # (components, bins) behind each mean


def fit(values_db: Floats, cells: Floats, order: Floats) -> Mixture:
    """Fit `(takes, bins)` values by EM, from components that split the takes along `order`."""
    components = int(np.clip(len(values_db) // TAKES_PER_COMPONENT, 1, MOST_COMPONENTS))
    shares = np.zeros((components, len(values_db)), np.float32)
    for component, takes in enumerate(np.array_split(np.argsort(order), components)):
        shares[component, takes] = 1
    mixture = _maximize(values_db, cells, shares)
    for _ in range(EM_ROUNDS if components > 1 else 0):
        fits = np.stack([_fits(mixture, *take) for take in zip(values_db, cells, strict=True)], 1)
        shares = np.exp(fits - np.logaddexp.reduce(fits, axis=0))
        mixture = _maximize(values_db, cells, shares)
    return mixture


def log_likelihood(
    mixture: Mixture, values_db: Floats, cells: Floats, spread_db: float = 0.0
) -> float:
    """Per value, and without its constant: about −0.5 for a typical take. NaN with no overlap.

    `spread_db` is scatter that this take may have beyond the enrollment's.
    """
    with np.errstate(invalid="ignore"):
        fits = _fits(mixture, values_db, cells, spread_db)
        return float(np.logaddexp.reduce(fits)) / INDEPENDENT_VALUES


def _fits(mixture: Mixture, values_db: Floats, cells: Floats, spread_db: float = 0.0) -> Floats:
    variances = mixture.variances + _sampling_variance(cells) + _sampling_variance(mixture.cells)
    trust = _trust(cells) * _trust(mixture.cells)
    surprise = (values_db - mixture.means_db) ** 2 / (variances + spread_db**2)
    surprise += np.log(mixture.variances / PRIOR_SPREAD_DB**2)
    mean_surprise = (trust * surprise).sum(axis=1) / trust.sum(axis=1)
    fits: Floats = np.log(mixture.weights) - 0.5 * INDEPENDENT_VALUES * mean_surprise
    return fits


def _maximize(values_db: Floats, cells: Floats, shares: Floats) -> Mixture:
    trust = shares[:, :, None] * _trust(cells)
    takes = trust.sum(axis=1)
    means_db = (trust * values_db).sum(axis=1) / np.maximum(takes, 1e-6)
    scatter = (trust * (values_db - means_db[:, None]) ** 2).sum(axis=1)
    variances = (scatter + PRIOR_TAKES * PRIOR_SPREAD_DB**2) / (takes + PRIOR_TAKES)
    weights = (shares.sum(axis=1) + 1) / (shares.sum() + len(shares))
    return Mixture(weights, means_db, variances, shares @ cells)


def _sampling_variance(cells: Floats) -> Floats:
    return np.asarray(CELL_SPREAD_DB**2 / np.maximum(cells, 1), np.float32)


def _trust(cells: Floats) -> Floats:
    """0 for a frequency that was never heard, and toward 1 as sampling error stops mattering."""
    return cells / (cells + np.float32(CELL_SPREAD_DB / PRIOR_SPREAD_DB) ** 2)
