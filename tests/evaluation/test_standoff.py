from dataclasses import replace

import pytest

from softer.errors import BadInput
from softer_tools.evaluation import standoff
from softer_tools.evaluation.corpus import read_corpus
from softer_tools.evaluation.run import Run


@pytest.fixture
def run(shared, model_path, tmp_path, monkeypatch):
    monkeypatch.setenv("SOFTER_MODEL", str(model_path))
    corpus = read_corpus(shared / "data/speech/test")
    return Run(corpus, tmp_path, quick=True, rooms=shared / "data/rooms")


@pytest.mark.long
def test_real_voices_are_told_apart_across_a_measured_room(run, monkeypatch):
    monkeypatch.setattr(standoff, "QUICK_SPEAKERS", 6)
    monkeypatch.setattr(standoff, "FEWEST_SPEAKERS", 6)
    monkeypatch.setattr(standoff, "ENROLLMENT_TAKES", 1)
    monkeypatch.setattr(standoff, "ATTEMPTS", 1)
    tables = standoff.evaluate(run).tables()
    cells = tables["lecture: every pair of distances"]
    assert len(cells) == 9
    assert len(tables["lecture: summary"]) == 6
    assert max(cell["Softer"].percent for cell in cells) < 20


def test_a_missing_or_unknown_room_is_named(run, tmp_path):
    with pytest.raises(BadInput, match="--rooms"):
        standoff.evaluate(replace(run, rooms=tmp_path))
    with pytest.raises(BadInput, match="'hall'; choose from booth, lecture, office"):
        standoff.evaluate(replace(run, only=("hall",)))
