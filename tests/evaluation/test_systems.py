"""The evaluation's short cuts give what asking the verifier about every trial would."""

from itertools import combinations
from types import SimpleNamespace

import numpy as np
import pytest

from softer.identity.field import field_check
from softer.identity.template import Template
from softer.identity.verifier import Evidence, Verifier
from softer_tools.evaluation.systems import RosterScorer

PEOPLE = 8


class PlantedEngine:
    model_id = "planted"

    def margins(self, probe, templates, roster_size):
        return np.array([template.score for template in templates]) - 0.1 * roster_size


@pytest.mark.parametrize("seed", range(8))
@pytest.mark.parametrize("size", [1, 3, 7])
def test_roster_chances_are_the_mean_over_every_roster(monkeypatch, seed, size):
    rng = np.random.default_rng(seed)
    monkeypatch.setattr(field_check, "margin", lambda probe, planted: planted)
    templates = {
        person: Template(
            SimpleNamespace(model_id="planted", score=rng.normal(0.5)), rng.normal(0.7), None
        )
        for person in range(PEOPLE)
    }
    verifier, evidence = Verifier(PlantedEngine(), None), Evidence(None, None, None)

    def admitted(roster):
        return verifier.decide(evidence, {str(p): templates[p] for p in roster}).person

    others = range(1, PEOPLE)
    stranger = np.mean([admitted(roster) is not None for roster in combinations(others, size)])
    member = np.mean([admitted((0, *rest)) == "0" for rest in combinations(others, size - 1)])
    chances = RosterScorer(verifier, evidence, templates, None).roster_chances(0, PEOPLE, size)
    assert chances == pytest.approx((stranger, member))
