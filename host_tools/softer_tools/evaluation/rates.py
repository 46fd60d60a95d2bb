"""Error rates, with 95 % intervals from resampling the speakers.

Trials that share a speaker are not independent, so an interval from resampling trials would be far
too narrow. Where no error was seen, the interval collapses to zero: read the counts too.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

RESAMPLES = 400


@dataclass(frozen=True)
class Rate:
    percent: float
    low: float
    high: float

    def __str__(self) -> str:
        digits = 3 if 0 < self.percent < 0.1 else 2 if self.percent < 10 else 1
        return f"{self.percent:.{digits}f} ({self.low:.{digits}f}–{self.high:.{digits}f})"


@dataclass(frozen=True, eq=False)
class Trials:
    """Every attempt scored against every enrolled person. A refused attempt scores −∞."""

    scores: NDArray[np.float64]  # (attempts, people); a shipped threshold is at zero
    speakers: NDArray[np.intp]  # (attempts,): the column of whoever really spoke

    @property
    def is_true(self) -> NDArray[np.bool_]:
        return np.equal.outer(self.speakers, np.arange(self.scores.shape[1]))

    @property
    def true_scores(self) -> NDArray[np.float64]:
        return self.scores[self.is_true]

    @property
    def false_scores(self) -> NDArray[np.float64]:
        return self.scores[~self.is_true]

    def pair_counts(self, counted: NDArray[np.bool_]) -> NDArray[np.float64]:
        """How many of the `counted` trials each speaker (row) has against each person (column)."""
        people = self.scores.shape[1]
        counts: NDArray[np.float64] = np.eye(people)[self.speakers].T @ counted
        return counts

    def pair_accept_rates(self) -> NDArray[np.float64]:
        """The share of each speaker's attempts (row) taken for each person; NaN without any."""
        attempts = self.pair_counts(np.ones(self.scores.shape, bool))
        return self.pair_counts(self.scores >= 0) / np.where(attempts, attempts, np.nan)


def equal_error_rate(trials: Trials) -> Rate:
    """Where the false accept and false reject curves cross: the least of the greater of them."""
    order = np.argsort(trials.true_scores)
    true_scores, true_speakers = trials.true_scores[order], trials.speakers[order]
    thresholds = np.unique(true_scores[np.isfinite(true_scores)])
    if not len(thresholds):
        return Rate(100.0, 100.0, 100.0)
    rejected = np.searchsorted(true_scores, thresholds)
    attempts, people = np.nonzero(~trials.is_true & (trials.scores >= thresholds[0]))
    passes = np.searchsorted(thresholds, trials.scores[attempts, people], side="right") - 1
    speakers, false_counts = trials.speakers[attempts], trials.pair_counts(~trials.is_true)
    rates = []
    for weights in _speaker_weights(trials.scores.shape[1]):
        rejects = np.concatenate([[0], weights[true_speakers].cumsum()])
        accepts = np.bincount(passes, weights[speakers] * weights[people], len(thresholds))
        false_accepts = _ratio(accepts[::-1].cumsum()[::-1], weights @ false_counts @ weights)
        rates.append(np.maximum(false_accepts, _ratio(rejects[rejected], rejects[-1])).min())
    return _rate(np.array(rates))


def false_accept_rate(trials: Trials) -> Rate:
    """At the shipped threshold, averaged over ordered pairs of people."""
    rates = trials.pair_accept_rates()
    np.fill_diagonal(rates, np.nan)
    weights = _speaker_weights(len(rates))
    accepted = ((weights @ np.nan_to_num(rates)) * weights).sum(axis=1)
    return _rate(_ratio(accepted, ((weights @ np.isfinite(rates)) * weights).sum(axis=1)))


def false_reject_rate(trials: Trials) -> Rate:
    return share(~(trials.true_scores >= 0), trials.speakers)


def share(outcomes: NDArray[np.bool_] | NDArray[np.float64], speakers: NDArray[np.intp]) -> Rate:
    """How often something happened, given whose trial each outcome was."""
    _, owners = np.unique(speakers, return_inverse=True)
    weights = _speaker_weights(owners.max() + 1)
    return _rate(weights @ np.bincount(owners, outcomes) / (weights @ np.bincount(owners)))


def _speaker_weights(speakers: int) -> NDArray[np.float64]:
    """How often each speaker is drawn in each resample. The first row is the corpus as it is."""
    drawn = np.random.default_rng(0).multinomial(speakers, [1 / speakers] * speakers, RESAMPLES)
    return np.vstack([np.ones(speakers), drawn])


def _ratio(count: NDArray[np.float64], total: NDArray[np.float64]) -> NDArray[np.float64]:
    """NaN for a resample that drew one speaker only, and so has no false trials."""
    return count / np.where(total, total, np.nan)


def _rate(shares: NDArray[np.float64]) -> Rate:
    low, high = np.nanpercentile(100 * shares[1:], [2.5, 97.5])
    return Rate(round(100 * float(shares[0]), 4), round(float(low), 4), round(float(high), 4))
