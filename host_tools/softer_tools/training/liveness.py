"""Fit the liveness check's network and its threshold."""

import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np
from scipy.optimize import brentq
from sklearn.exceptions import ConvergenceWarning
from sklearn.neural_network import MLPClassifier

from softer.audio.sound import Floats
from softer.identity.digits import features
from softer.identity.liveness import liveness_check
from softer.identity.liveness.bass import bass
from softer.identity.liveness.liveness_check import STILL_MARGIN, LivenessNetwork, pooled_margin
from softer_tools.evaluation.corpus import recordings
from softer_tools.evaluation.run import Run
from softer_tools.training.liveness_visits import KINDS, LIVE, Corpora, TrainingVisit, door_visits

FIRST_SEED, DOORS = 2_000_000, 120  # clear of the seeds that an evaluation draws
# Of these true visits, which include rain, noise, weak doors, short prompts and changed voices.
LOST_SHARE = 0.017
_OTHER_REFUSALS = 0.15  # of true answers, by the other checks; each leaves one answer for this one
_HIDDEN, _PENALTY, _ITERATIONS, _NETWORKS, _FOLDS = 32, 10.0, 200, 4, 5
_WITHOUT_BASS_EVERY = 4  # visits are also shown as from someone who enrolled no digits


@dataclass(frozen=True, eq=False)
class MeasuredVisit:
    kind: str
    moves: Sequence[bool]
    inputs: Floats  # (answers, inputs)
    inputs_without_bass: Floats


Doors = Sequence[Sequence[MeasuredVisit]]


def fit_network(run: Run, shares: Mapping[Path, float], noise: Path) -> tuple[LivenessNetwork, str]:
    """`shares` has each corpus's share of the visits. Also returns cross-validated rates."""
    corpora = [
        (share, [clips for path in sorted(folder.glob("*/")) if (clips := recordings(path))])
        for folder, share in shares.items()
    ]
    seeds = range(FIRST_SEED, FIRST_SEED + DOORS)
    return fit(run.map("liveness", partial(_door, corpora, recordings(noise)), seeds))


def fit(doors: Doors) -> tuple[LivenessNetwork, str]:
    """The threshold is set on scores of doors that each fold's network had not seen."""
    visits: list[MeasuredVisit] = []
    scores = []
    for fold in range(_FOLDS):
        unseen = [visit for door in doors[fold::_FOLDS] for visit in door]
        network = _network([door for n, door in enumerate(doors) if n % _FOLDS != fold])
        scores.append(network.log_odds(np.array([visit.inputs for visit in unseen])))
        visits += unseen
    log_odds, kinds = np.concatenate(scores), np.array([visit.kind for visit in visits])
    moves = np.array([visit.moves for visit in visits])

    def margins(threshold: float) -> Floats:
        return np.where(moves, log_odds - threshold, STILL_MARGIN)

    threshold = brentq(lambda at: lost_share(margins(at)[kinds == LIVE]) - LOST_SHARE, -20, 20)
    passed = _passed(margins(threshold))
    rates = ", ".join(f"{kind} {passed[kinds == kind].mean():.1%}" for kind in KINDS)
    return replace(_network(doors), threshold=np.array(threshold)), f"Visits that pass: {rates}"


def lost_share(margins: Floats) -> float:
    """Of true visits, from `(visits, 2)` margins."""
    together = pooled_margin(*margins.T) >= 0
    alone_lost = ((margins < 0) & ~together[:, None]).mean()
    kept = 1 - _OTHER_REFUSALS
    return float(kept**2 * (1 - _passed(margins).mean()) + 2 * _OTHER_REFUSALS * kept * alone_lost)


def measured(visit: TrainingVisit) -> MeasuredVisit | None:
    """None at a door that cannot carry the sonar."""
    probes = [probe for answer in visit.answers if (probe := liveness_check.measure(*answer))]
    if len(probes) < len(visit.answers):
        return None
    power = features.speech_power(visit.enrolled)
    voiced = features.voiced_frames(visit.enrolled.spans, len(power))
    enrolled = bass(features.cepstra(power, voiced)[voiced])
    known, unknown = (np.array([probe.inputs(of) for probe in probes]) for of in (enrolled, None))
    return MeasuredVisit(visit.kind, [probe.moves for probe in probes], known, unknown)


def _door(corpora: Corpora, noises: Sequence[Path], seed: int) -> list[MeasuredVisit]:
    return list(filter(None, map(measured, door_visits(corpora, noises, seed))))


def _passed(margins: Floats) -> Floats:
    return np.asarray((margins.max(axis=1) >= 0) | (pooled_margin(*margins.T) >= 0))


def _network(doors: Doors) -> LivenessNetwork:
    """Several networks from different starts, joined into one that averages their outputs."""
    visits = [visit for door in doors for visit in door]
    shown = [(visit.inputs, visit.kind) for visit in visits]
    shown += [(visit.inputs_without_bass, visit.kind) for visit in visits[::_WITHOUT_BASS_EVERY]]
    inputs = np.concatenate([each for each, _ in shown]).astype(np.float32)
    kinds = [list(KINDS).index(kind) for each, kind in shown for _ in each]
    mean, scale = inputs.mean(axis=0), inputs.std(axis=0)
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        fitted = [
            MLPClassifier(
                _HIDDEN,
                "tanh",
                solver="lbfgs",
                alpha=_PENALTY,
                max_iter=_ITERATIONS,
                random_state=n,
            ).fit((inputs - mean) / scale, kinds)
            for n in range(_NETWORKS)
        ]
    return LivenessNetwork(
        mean,
        scale,
        np.hstack([each.coefs_[0] for each in fitted]),
        np.hstack([each.intercepts_[0] for each in fitted]),
        np.vstack([each.coefs_[1] for each in fitted]) / _NETWORKS,
        np.mean([each.intercepts_[1] for each in fitted], axis=0),
        np.array(0.0),
    )
