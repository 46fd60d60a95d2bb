import shutil
from itertools import cycle

import numpy as np
import pytest
import soundfile
from hypothesis import given
from hypothesis import strategies as st

from softer.errors import BadInput
from softer.identity.decision import Decision, Reason
from softer_tools.evaluation import household
from softer_tools.evaluation.corpus import read_corpus
from softer_tools.evaluation.household import RefusalCause, SpeakerVisits
from softer_tools.evaluation.run import Run
from softer_tools.simulation.bench import NoFace
from softer_tools.voices import clips


@given(st.integers(4, 40), st.integers(3, 40), st.integers(0, 99))
def test_everyone_has_a_household_of_three_adults_and_two_children(adults, children, seed):
    households = household.draw_households(
        [(adults, 3), (children, 2)], np.random.default_rng(seed)
    )
    assert set(np.ravel(households)) == set(range(adults + children))
    for members in households:
        assert len(set(members)) == 5
        assert sum(member >= adults for member in members) == 2


@given(st.integers(6, 40), st.integers(0, 99))
def test_a_speaker_is_a_member_at_the_first_door_and_at_no_other(speakers, seed):
    households = household.draw_households([(speakers, 5)], np.random.default_rng(seed))
    tried = [household.doors_tried(speaker, households) for speaker in range(speakers)]
    assert any(len(doors) > 1 for doors in tried)
    for speaker, (own, *others) in enumerate(tried):
        assert speaker in own
        assert not any(speaker in members for members in others)


@pytest.mark.parametrize(
    ("decision", "enrolled", "cause"),
    [
        (Decision(Reason.ADMITTED, speaker="ann"), True, None),
        (Decision(Reason.ADMITTED, speaker="bob"), True, RefusalCause.MISTAKEN),
        (Decision(Reason.ADMITTED, speaker="bob"), False, RefusalCause.MISTAKEN),
        (Decision(Reason.UNKNOWN_VOICE), False, RefusalCause.NOT_ENROLLED),
        (Decision(Reason.WRONG_DIGITS, speaker="ann"), True, RefusalCause.DIGITS),
    ],
)
def test_a_member_is_refused_unless_admitted_as_themselves(decision, enrolled, cause):
    assert household.refusal_cause(decision, "ann", enrolled) is cause


def test_the_rates_pool_every_visit_and_name_the_worst_cases():
    causes = [None, None, None, RefusalCause.MISTAKEN]
    visits = [
        SpeakerVisits("ann", True, causes, [False, True], [False, True, False, True]),
        SpeakerVisits("bob", False, [RefusalCause.NOT_ENROLLED], [], [True]),
        SpeakerVisits("cat", True, [None] * 3, [False] * 3, [True, False, False]),
    ]
    (row,) = household.rate_table({("neural", "all"): visits}).records
    assert (row["member visits"], row["refusals"], row["member refused"].percent) == (8, 2, 25)
    assert (row["stranger visits"], row["stranger admitted"].percent) == (5, 20)
    assert (row["worst served"], row["worst stranger"]) == ("1/1 bob", "1/2 ann")
    assert (row["failed to enroll"], row["first answer refused"].percent) == (1, 50)


@pytest.fixture
def corpus(tmp_path):
    """One voice, who enrolls, and five people whose recordings hold only a hum."""
    folder = tmp_path / "corpus"
    (folder / "voice").mkdir(parents=True)
    for digits in clips.CONNECTED_ANSWERS[:8]:
        shutil.copy(clips.clip_path("john", digits, 0), folder / "voice")
    for person in range(5):
        (folder / f"hum{person}").mkdir()
        for take in range(2):
            hum = 0.1 * np.sin(np.arange(4000) / 20)
            soundfile.write(folder / f"hum{person}" / f"take{take}.wav", hum, 16_000)
    return folder


def rows(corpus):
    run = Run(read_corpus(corpus), corpus.with_name("cache"), quick=True, only=("supervector",))
    (rates,), (causes,) = household.evaluate(run).tables().values()
    return rates, causes


def test_people_who_cannot_enroll_are_counted_as_refused(corpus):
    rates, causes = rows(corpus)
    assert (rates["speakers"], rates["failed to enroll"], rates["member visits"]) == (6, 5, 7)
    assert rates["refusals"] == causes["not enrolled"] == 5
    assert rates["admissions"] == 0


def test_a_visit_that_ranging_loses_is_counted_as_refused(corpus, monkeypatch):
    def no_face(*_):
        raise NoFace("empty")

    monkeypatch.setattr(household, "open_ended_take", no_face)
    rates, causes = rows(corpus)
    assert (rates["member visits"], rates["refusals"], causes["ranging"]) == (7, 7, 2)


def test_a_member_whose_first_answer_is_lost_gets_in_on_the_second(corpus, monkeypatch):
    lost, take = cycle([True, False]), household.open_ended_take

    def every_other(*arguments):
        if next(lost):
            raise NoFace("empty")
        return take(*arguments)

    monkeypatch.setattr(household, "open_ended_take", every_other)
    rates, causes = rows(corpus)
    assert rates["first answer refused"].percent == 100
    # Of the voice's two visits, the built-in engine falsely rejects one.
    assert (rates["refusals"], causes["not enrolled"], causes["voice"]) == (6, 5, 1)


def test_an_unreadable_file_stops_the_run_and_is_no_failure_to_enroll(corpus):
    (corpus / "hum0" / "take0.wav").write_text("not audio")
    with pytest.raises(BadInput, match=r"take0\.wav"):
        rows(corpus)
