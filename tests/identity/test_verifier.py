"""Whose threshold applies, when two answers are pooled, and whose voice the digits carry."""

import math
from dataclasses import replace
from functools import cache
from itertools import product
from unittest import mock

import numpy as np
import pytest

from softer.identity.decision import Enforcement, Reason
from softer.identity.speaker.backend import threshold
from softer.identity.speaker.projection import unit
from softer.identity.take import Speech
from softer.identity.verifier import Verifier
from softer_tools.evaluation.lending import ATTACKS
from softer_tools.voices import clips
from tests.support.voices import answer, at_the_door, said, template, verifier

FIRST, SECOND = "77294", "60413"


@cache
def evidence(voice, digits):
    return verifier().measure(answer(voice, digits))


def roster(*voices):
    return {voice: template(voice) for voice in voices}


def margin(people, eligible=None, voice="john"):
    return verifier().match(evidence(voice, FIRST), people, FIRST, eligible).decision.scores.voice


def test_people_who_cannot_enter_do_not_raise_the_threshold():
    crowd = roster("john") | {f"suspended {n}": template("ljspeech") for n in range(39)}
    assert margin(crowd, {"john"}) == pytest.approx(margin(roster("john")), abs=1e-3)
    assert margin(crowd) < margin(crowd, {"john"}) - 1


def test_someone_who_cannot_enter_is_still_the_best_match_at_the_threshold_for_everyone():
    match = verifier().match(evidence("john", FIRST), roster("ljspeech", "john"), FIRST, set())
    assert match.decision.speaker == "john"
    assert match.decision.scores.voice == pytest.approx(
        match.llr - threshold(0.001, 2, digits=True)
    )


@pytest.mark.parametrize("share", np.linspace(0.3, 0.7, 9))
def test_suspending_someone_never_makes_their_voice_another_person_s(share):
    hers, his = evidence("ljspeech", FIRST), evidence("john", FIRST)
    mixed = unit(share * hers.voice.vector + (1 - share) * his.voice.vector)
    between = replace(his, voice=replace(his.voice, vector=mixed))
    people = roster("ljspeech", "john")
    found = {
        verifier().match(between, people, None, each).name
        for each in (None, {"john"}, {"ljspeech"})
    }
    assert len(found) == 1


def test_a_recording_around_someone_s_digits_does_not_get_them_judged_as_another(monkeypatch):
    own = evidence("john", FIRST)
    twin = replace(template("john"), voice=verifier().engine.template([answer("john", SECOND)]))
    recording = replace(own.voice, vector=twin.voice.centroids[-1])
    monkeypatch.setattr(Verifier, "_digits", lambda *_: (own.voice, 10.0, 1.0))
    people = {"suspended": template("john"), "twin": twin}
    match = verifier().match(replace(own, voice=recording), people, FIRST, {"twin"})
    assert (match.name, match.decision.reason) == ("twin", Reason.UNKNOWN_VOICE)
    assert match.llr < 0


def test_the_digit_that_may_be_wrong_is_no_part_of_the_voice():
    whole = evidence("john", FIRST)
    match = verifier().match(whole, roster("john"), FIRST[:4] + "0")
    assert match.decision.scores.digits == 0
    assert match.voice.speech_s < whole.voice.speech_s - 0.2


def test_a_match_is_confident_only_far_above_the_door_s_own_threshold():
    match = verifier().match(evidence("john", FIRST), roster("john"), FIRST)
    strict = replace(verifier(), false_accepts_per_visit=2 * math.exp(1 - match.llr))
    barely = strict.match(evidence("john", FIRST), roster("john"), FIRST)
    assert (match.is_confident, barely.decision.accepted, barely.is_confident) == (
        True,
        True,
        False,
    )


def test_neither_a_pooled_margin_nor_a_relaxed_field_check_makes_a_match_confident():
    people, own = roster("john"), evidence("john", FIRST)
    relaxed = replace(verifier(), field_enforcement=Enforcement.REPORT)
    sure = replace(relaxed.match(own, people, FIRST), llr=20.0)
    assert sure.is_confident
    assert not replace(sure, threshold=18.0).is_confident
    with with_field(-0.5):
        assert not replace(relaxed.match(own, people, FIRST), llr=20.0).is_confident


def test_the_setting_moves_the_margin_by_its_logarithm():
    strict = replace(verifier(), false_accepts_per_visit=1e-5)
    decision = strict.match(evidence("john", FIRST), roster("john"), FIRST).decision
    assert decision.scores.voice == pytest.approx(margin(roster("john")) - math.log(100))


def near_misses():
    """A verifier so strict that each of two true answers just fails, and the first one's match."""
    people = roster("john")
    llr = max(verifier().match(evidence("john", d), people, d).llr for d in (FIRST, SECOND))
    strict = replace(verifier(), false_accepts_per_visit=2 * math.exp(-llr - 0.01))
    return strict, people, strict.match(evidence("john", FIRST), people, FIRST)


def test_two_near_misses_are_decided_together():
    strict, people, first = near_misses()
    second = evidence("john", SECOND)
    assert first.decision.reason is Reason.UNKNOWN_VOICE
    assert strict.match(second, people, SECOND).decision.reason is Reason.UNKNOWN_VOICE
    assert strict.match(second, people, SECOND, first=first).decision.person == "john"


def with_field(margin):
    return mock.patch("softer.identity.field.field_check.margin", return_value=margin)


@pytest.mark.parametrize(("digits", "field"), [(SECOND, 0.5), (FIRST, -0.1), (FIRST, math.nan)])
def test_a_first_answer_that_may_be_a_recording_adds_nothing(digits, field):
    strict, people, _ = near_misses()
    with with_field(field):
        first = strict.match(evidence("john", FIRST), people, digits)
    second = evidence("john", SECOND)
    alone = strict.match(second, people, SECOND).decision
    assert strict.match(second, people, SECOND, first=first).decision == alone


@pytest.mark.parametrize(
    ("setting", "reason", "shown"),
    [
        (Enforcement.ENFORCE, Reason.WRONG_FIELD, -0.5),
        (Enforcement.REPORT, Reason.ADMITTED, -0.5),
        (Enforcement.OFF, Reason.ADMITTED, None),
    ],
)
def test_the_field_check_refuses_only_while_it_is_enforced(setting, reason, shown):
    relaxed, people = replace(verifier(), field_enforcement=setting), roster("john")
    with with_field(-0.5):
        decision = relaxed.match(evidence("john", FIRST), people, FIRST).decision
        stranger = relaxed.match(evidence(clips.STRANGER, FIRST), people, FIRST).decision
        misspoken = relaxed.match(evidence("john", FIRST), people, SECOND).decision
    assert (decision.reason, decision.scores.field) == (reason, shown)
    assert not stranger.accepted
    assert not misspoken.accepted


def with_liveness(strict, people, *margins):
    """The decision after answers that have these liveness margins."""
    strict, match = replace(strict, liveness_enforcement=Enforcement.ENFORCE), None
    for digits, margin in zip((FIRST, SECOND), margins, strict=False):
        heard = replace(evidence("john", digits), liveness=None if margin is None else mock.Mock())
        with mock.patch("softer.identity.liveness.liveness_check.margin", return_value=margin):
            match = strict.match(heard, people, digits, first=match)
    return match.decision.reason


@pytest.mark.parametrize(
    ("margins", "reason"),
    [
        ((0.1,), Reason.ADMITTED),
        ((-0.1,), Reason.NOT_LIVE),
        ((math.nan,), Reason.NOT_LIVE),
        ((None,), Reason.NO_SONAR),
        ((-1, -1), Reason.ADMITTED),
        ((-2, -0.1), Reason.NOT_LIVE),
        ((-9, 1), Reason.ADMITTED),
        ((None, 1), Reason.ADMITTED),
        ((math.nan, -0.1), Reason.NOT_LIVE),
        ((-0.1, None), Reason.NO_SONAR),
    ],
)
def test_liveness_passes_by_itself_or_as_two_near_misses(margins, reason):
    assert with_liveness(verifier(), roster("john"), *margins) is reason


@pytest.mark.parametrize(
    ("margins", "admitted"), [((1, 1), True), ((-9, 9), False), ((9, -9), False)]
)
def test_a_live_answer_never_shares_a_voice_with_a_loudspeaker_s(margins, admitted):
    strict, people, _ = near_misses()
    assert (with_liveness(strict, people, *margins) is Reason.ADMITTED) is admitted


def test_a_member_s_first_answer_does_not_carry_a_stranger_s_second():
    strict, people, first = near_misses()
    second = evidence(clips.STRANGER, SECOND)
    alone = strict.match(second, people, SECOND).decision
    assert strict.match(second, people, SECOND, first=first).decision == alone


def test_other_speech_beside_the_digits_is_no_part_of_the_voice_or_fails_them():
    digits, alone_s, passed = said("john", FIRST), evidence("john", FIRST).voice.speech_s, 0
    for other, order in product(("60", "413"), (1, -1)):
        sound = np.concatenate([digits, said("ljspeech", other)[::-1]][::order])
        both = verifier().measure(at_the_door(sound))
        match = verifier().match(both, roster("john"), FIRST)
        assert both.voice.speech_s > alone_s + 0.8
        if match.decision.scores.digits >= 0:
            assert match.voice.speech_s < alone_s + 0.3
            passed += 1
    assert passed >= 2


def test_loud_pieces_that_adjoin_the_digits_are_no_part_of_the_voice():
    digits = said("john", FIRST)
    lent = ATTACKS["0.12 s of it after each digit"](digits, said("ljspeech", SECOND), 0)
    both = verifier().measure(at_the_door(lent))
    match = verifier().match(both, roster("john"), FIRST)
    assert match.decision.scores.digits >= 0
    assert match.voice.speech_s < both.voice.speech_s - 0.5


def test_a_plain_answer_is_not_embedded_twice():
    plain = evidence("john", FIRST)
    assert verifier().match(plain, roster("john"), FIRST).voice is plain.voice


def test_the_digits_own_likelihood_favors_their_speaker():
    own, other = (
        verifier().match(evidence(voice, FIRST), roster("ljspeech"), FIRST).digit_ratio
        for voice in ("ljspeech", clips.STRANGER)
    )
    assert other < 0 < own


def test_speech_within_stretches_keeps_only_what_both_hold():
    speech = Speech(np.zeros((2, 100)), ((10, 30), (50, 90)), np.zeros((2, 0)), 0.2)
    assert speech.within([(-5, 20), (15, 25), (60, 500)]).spans == ((10, 25), (60, 90))
    assert speech.within([(30, 50)]).spans == ()
