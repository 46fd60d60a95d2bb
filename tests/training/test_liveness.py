import numpy as np
import pytest

from softer.identity.liveness.liveness_check import shipped_network
from softer_tools.training import liveness, liveness_visits
from softer_tools.training.liveness import MeasuredVisit, fit, lost_share
from softer_tools.voices import clips


def planted_doors(rng):
    """Each kind of visit lies along an axis of its own."""
    kinds = list(liveness_visits.KINDS)

    def visit(number):
        inputs = rng.normal(0, 1, (2, len(kinds))) + 5 * np.eye(len(kinds))[number]
        return MeasuredVisit(kinds[number], [True, True], inputs, inputs)

    return [[visit(n) for n in (*range(len(kinds)), *[0] * 6)] for _ in range(30)]


def test_the_fit_finds_planted_kinds_and_loses_few_live_visits(monkeypatch):
    monkeypatch.setattr(liveness, "_ITERATIONS", 20)
    monkeypatch.setattr(liveness, "_NETWORKS", 2)
    network, _ = fit(planted_doors(np.random.default_rng(0)))
    unseen = [visit for door in planted_doors(np.random.default_rng(1)) for visit in door]
    margins = network.log_odds(np.array([visit.inputs for visit in unseen])) - network.threshold
    live = np.array([visit.kind == liveness_visits.LIVE for visit in unseen])
    assert lost_share(margins[live]) < 0.05
    assert (margins[~live] < 0).mean() > 0.97


def test_a_visit_is_lost_when_both_answers_fail_or_the_one_that_counts_does():
    assert lost_share(np.array([[1.0, 1.0], [-1.0, -1.0]])) == 0
    assert lost_share(np.array([[-9.0, -9.0]])) == pytest.approx(0.98, abs=0.01)
    assert lost_share(np.array([[9.0, -9.0]])) == pytest.approx(0.13, abs=0.01)


def test_a_simulated_visit_gives_the_inputs_that_the_shipped_network_takes(monkeypatch):
    monkeypatch.setattr(liveness_visits, "VISITS", 1)
    words = [clips.clip_path("john", digit, 0) for digit in "0123456789"]
    (visit,) = liveness_visits.door_visits(
        [(1.0, [words])], [clips.clip_path("cori", "38150", 0)], 0
    )
    assert liveness.measured(visit).inputs.shape == (2, len(shipped_network().mean))
