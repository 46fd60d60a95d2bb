"""The per-person Gaussian mixture over sound-field features.

Noise hides different frequencies in each take, and an 8 kHz recording has no upper half at all,
so every value comes with the count of cells that it was averaged over. scikit-learn's mixture has
no place for that, and this one needs only numpy.
"""

from dataclasses import dataclass

import numpy as np

from softer.audio.sound import Floats

TAKES_PER_COMPONENT = 8
MOST_COMPONENTS = 3  # near, middle and far
EM_ROUNDS = 5
CELL_STD_DB = 3.0  # of one cell's level ratio, so a mean of n has 3 / √n
# The regularization: each variance is pulled toward this value as if by this many more takes.
PRIOR_STD_DB = 0.8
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
    posteriors = np.zeros((components, len(values_db)), np.float32)
    for component, takes in enumerate(np.array_split(np.argsort(order), components)):
        posteriors[component, takes] = 1
    mixture = _maximize(values_db, cells, posteriors)
    for _ in range(EM_ROUNDS if components > 1 else 0):
        log_joint = np.stack(
            [_log_joint(mixture, *take) for take in zip(values_db, cells, strict=True)], 1
        )
        posteriors = np.exp(log_joint - np.logaddexp.reduce(log_joint, axis=0))
        mixture = _maximize(values_db, cells, posteriors)
    return mixture


def log_likelihood(
    mixture: Mixture, values_db: Floats, cells: Floats, extra_std_db: float = 0.0
) -> float:
    """Per value, and without its constant: about −0.5 for a typical take. NaN with no overlap.

    `extra_std_db` is scatter that this take may have beyond the enrollment's.
    """
    with np.errstate(invalid="ignore"):
        log_joint = _log_joint(mixture, values_db, cells, extra_std_db)
        return float(np.logaddexp.reduce(log_joint)) / INDEPENDENT_VALUES


def _log_joint(
    mixture: Mixture, values_db: Floats, cells: Floats, extra_std_db: float = 0.0
) -> Floats:
    variances = mixture.variances + _sampling_variance(cells) + _sampling_variance(mixture.cells)
    reliability = _reliability(cells) * _reliability(mixture.cells)
    deviance = (values_db - mixture.means_db) ** 2 / (variances + extra_std_db**2)
    deviance += np.log(mixture.variances / PRIOR_STD_DB**2)
    mean_deviance = (reliability * deviance).sum(axis=1) / reliability.sum(axis=1)
    log_joint: Floats = np.log(mixture.weights) - 0.5 * INDEPENDENT_VALUES * mean_deviance
    return log_joint


def _maximize(values_db: Floats, cells: Floats, posteriors: Floats) -> Mixture:
    reliability = posteriors[:, :, None] * _reliability(cells)
    takes = reliability.sum(axis=1)
    means_db = (reliability * values_db).sum(axis=1) / np.maximum(takes, 1e-6)
    scatter = (reliability * (values_db - means_db[:, None]) ** 2).sum(axis=1)
    variances = (scatter + PRIOR_TAKES * PRIOR_STD_DB**2) / (takes + PRIOR_TAKES)
    weights = (posteriors.sum(axis=1) + 1) / (posteriors.sum() + len(posteriors))
    return Mixture(weights, means_db, variances, posteriors @ cells)


def _sampling_variance(cells: Floats) -> Floats:
    return np.asarray(CELL_STD_DB**2 / np.maximum(cells, 1), np.float32)


def _reliability(cells: Floats) -> Floats:
    """0 for a frequency with no cells, and toward 1 as sampling error stops mattering."""
    return cells / (cells + np.float32(CELL_STD_DB / PRIOR_STD_DB) ** 2)
