import numpy as np

from softer.identity.digits.script import SCRIPT
from softer_tools.voices.clips import ENROLLMENT_TAKES
from tests.support.enrolled import spoken
from tests.support.owner import MAN, WOMAN, snapshot, softer


def test_it_takes_under_two_minutes_with_a_retake_and_never_moves_the_strike(door):
    softer("people", "remove", "man")
    rng, silent = np.random.default_rng(0), {SCRIPT[2]}

    def reply(digits):
        if digits in silent:
            return silent.remove(digits)
        return spoken(MAN, digits, rng, ENROLLMENT_TAKES)

    began_s = door.audio.elapsed_s
    with door.enrolling(MAN, reply=reply) as visitor:
        shown = softer("enroll", "man", typed="y\n").out
    assert door.audio.elapsed_s - began_s < 120
    assert visitor.asked[:11] == [*SCRIPT[:3], *SCRIPT[2:]]
    assert "Once more: the door heard no answer" in shown
    assert "The trial passed" in shown
    assert door.strike.pulses == 0

    man = snapshot(door.state)[0][0]
    assert man.has_digits
    assert man.consented_at is not None
    assert door.attempt(MAN).person == "man"


def test_without_consent_nothing_is_recorded(door):
    before = snapshot(door.state)
    with door.enrolling(MAN) as visitor:
        softer("enroll", "guest", typed="n\n", expect=1)
    assert visitor.asked == []
    assert snapshot(door.state) == before


def test_an_empty_doorway_ends_it_and_voice_entry_resumes(door):
    before = snapshot(door.state)
    result = softer("enroll", "guest", "--consent", expect=2)
    assert "finds nobody" in result.out
    assert "nothing was stored" in result.err
    assert snapshot(door.state) == before
    assert door.attempt(WOMAN).person == "woman"


def test_wrong_digits_are_asked_for_again_and_a_failed_trial_stores_nothing(door):
    before, rng = snapshot(door.state), np.random.default_rng(0)
    slips = {SCRIPT[4]: "41826"}

    def reply(digits):
        said = slips.pop(digits, digits)
        return spoken(MAN, said, rng, ENROLLMENT_TAKES) if digits in SCRIPT else None

    with door.enrolling(MAN, reply=reply) as visitor:
        shown = softer("enroll", "man", "--add", "--consent", typed="n\n", expect=1).out
    assert visitor.asked[:11] == [*SCRIPT, SCRIPT[4]]
    assert shown.count("The trial failed: no_answer") == 3
    assert snapshot(door.state) == before
