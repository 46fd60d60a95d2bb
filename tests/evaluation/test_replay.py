from dataclasses import replace

import pytest

from softer.errors import BadInput
from softer_tools.evaluation import replay
from softer_tools.evaluation.corpus import read_corpus
from softer_tools.evaluation.run import Run


@pytest.fixture
def run(shared, model_path, tmp_path, monkeypatch):
    monkeypatch.setenv("SOFTER_MODEL", str(model_path))
    return Run(read_corpus(shared / "data" / "digits" / "english").first(1), tmp_path, quick=True)


def rows(run, group):
    (table,) = replay.evaluate(replace(run, only=(group,))).tables().values()
    return table


def test_real_answers_pass_soon_after_their_last_word(run):
    for row in rows(run, "answers"):
        assert (row["passed, %"].percent, row["cut short"]) == (100, 0), row
        assert row["wait, ms"] < 200, row


def test_recordings_are_heard_and_pass_under_one_challenge_in_a_thousand(run):
    table = rows(run, "recordings")
    assert table[0]["heard as five digits"].percent == 100
    assert all(row["challenges passed"].percent <= 0.1 for row in table)


@pytest.mark.long
def test_the_prompt_never_opens_the_door(run):
    assert [row["admitted"].percent for row in rows(run, "prompts")] == [0, 0]


@pytest.mark.long
def test_loudspeakers_are_measured_beside_the_same_person_in_the_flesh(run):
    attacks, in_person, doors = replay.evaluate(replace(run, only=("splices",))).tables().values()
    assert (attacks[0]["presented"], attacks[0]["admissions"]) == ("on a stand", 0)
    assert any(row["but for liveness"].percent for row in attacks)
    assert in_person[0]["admitted"].percent > 0
    assert doors[0]["good"] + doors[0]["weak"] + doors[0]["unusable"] == doors[0]["doors"]


def test_a_corpus_without_digits_and_an_unknown_group_are_refused(run):
    with pytest.raises(BadInput, match="not a corpus of digits"):
        replay.evaluate(replace(run, corpus=replace(run.corpus, of_digits=False)))
    with pytest.raises(BadInput, match="choose from answers"):
        rows(run, "echo")
