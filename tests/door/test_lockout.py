import random

import pytest

from softer.door.events import Kind, Way
from softer.door.lockout import SAVE_WAIT_EVERY_S, wait_after
from softer.door.prompts import Cue
from softer.door.strike import Inputs
from softer.errors import Fault
from softer.identity.decision import Reason

pytestmark = pytest.mark.usefixtures("unsynced")


def fail(door, times):
    assert [door.attempt() for _ in range(times)] == [Reason.UNKNOWN_VOICE] * times


def test_the_wait_doubles_from_30_seconds_to_15_minutes():
    assert [wait_after(n) for n in range(4, 12)] == [0, 30, 60, 120, 240, 480, 900, 900]
    assert wait_after(10**6) == 900


def test_five_failures_lock_out_even_the_right_voice_until_the_wait_ends(door):
    fail(door, 5)
    assert door.kinds().count(Kind.LOCKOUT) == 1
    door.wait(29)
    assert door.controller.status().locked_out
    assert door.attempt("resident") is Reason.LOCKED_OUT
    door.wait(1)
    assert not door.controller.status().locked_out
    fail(door, 1)
    door.wait(59)
    assert door.attempt("resident") is Reason.LOCKED_OUT
    assert door.lock.releases == 0


def test_a_success_starts_the_count_again(door):
    fail(door, 4)
    assert door.attempt("resident") is Reason.ADMITTED
    fail(door, 4)
    assert not door.controller.status().locked_out


def test_a_suspended_person_cannot_clear_the_count_for_a_guesser(door):
    door.enroll("lodger", suspended=True)
    fail(door, 4)
    assert door.attempt("lodger") is Reason.SUSPENDED
    fail(door, 1)
    assert door.controller.status().locked_out


def test_failures_age_out(door):
    for _ in range(50):
        fail(door, 1)
        door.wait(3600)
    assert Kind.LOCKOUT not in door.kinds()


def test_a_night_of_guessing_is_forgotten_by_the_next_evening(door):
    for _ in range(40):
        fail(door, 1)
        door.wait(1300)
    door.wait(12 * 3600)
    door.restart()
    fail(door, 4)
    assert door.attempt("resident") is Reason.ADMITTED


def test_a_cleaner_who_comes_early_shuts_out_nobody_else(door):
    door.enroll("cleaner", allow=("tue 11:00-13:00",))
    reasons = [door.attempt("cleaner") for _ in range(20)]
    assert reasons == [Reason.OUTSIDE_SCHEDULE] * 5 + [Reason.LOCKED_OUT] * 15
    assert door.answer.cues == [Cue.REFUSED], "the sound must not say that the voice passed"
    assert door.attempt("resident") is Reason.ADMITTED
    door.wait(3600)
    assert door.attempt("cleaner") is Reason.ADMITTED


def test_unanswered_logins_lock_out_that_login_alone(door):
    reasons = [
        door.attempt(reason=Reason.NO_ANSWER, way=Way.LOGIN, person="resident") for _ in range(20)
    ]
    assert reasons == [Reason.NO_ANSWER] * 8 + [Reason.LOCKED_OUT] * 12
    door.restart()
    assert door.attempt("resident") is Reason.ADMITTED


@pytest.mark.parametrize("seed", range(4))
def test_no_strategy_gets_100_failed_attempts_in_a_day_however_often_the_household_enters(
    door, seed
):
    rng, drawn_s = random.Random(seed), []
    began_s = door.clock.seconds
    while door.clock.seconds - began_s < 2 * 86_400:
        door.attempt(reason=rng.choice([Reason.NO_ANSWER, Reason.UNKNOWN_VOICE][: seed + 1]))
        drawn_s += [door.clock.seconds] * door.answer.challenged
        door.wait(door.controller.lockout.remaining_s() + rng.choice([0.01, 0.01, 10 * seed]))
        if rng.random() < seed / 4:
            assert door.attempt("resident") is Reason.ADMITTED
        if rng.random() < 0.05:
            door.restart()
    most = max(sum(at <= other < at + 86_400 for other in drawn_s) for at in drawn_s)
    assert 60 < most < 100


def test_the_owner_clears_it(door):
    fail(door, 5)
    door.controller.clear_lockout(Way.OWNER)
    assert door.attempt("resident") is Reason.ADMITTED


@pytest.mark.parametrize("step_s", [-86_400, 86_400])
def test_a_clock_step_does_not_change_the_wait(door, step_s):
    fail(door, 5)
    door.clock.step(step_s)
    door.wait(29)
    assert door.attempt("resident") is Reason.LOCKED_OUT
    door.wait(1)
    assert door.attempt("resident") is Reason.ADMITTED


def test_a_restart_takes_up_the_wait_where_it_was(door):
    fail(door, 5)
    for _ in range(15):
        door.wait(1)
    door.clock.step(86_400)
    door.restart()
    door.wait(14)
    assert door.attempt("resident") is Reason.LOCKED_OUT
    door.wait(1 + SAVE_WAIT_EVERY_S)
    door.restart()
    assert door.attempt("resident") is Reason.ADMITTED


def test_cutting_the_power_during_a_challenge_draws_no_free_code(door):
    def cut():
        raise KeyboardInterrupt

    for _ in range(5):
        with pytest.raises(KeyboardInterrupt):
            door.attempt(meanwhile=cut)
        door.restart()
    assert door.attempt("resident") is Reason.LOCKED_OUT


def test_an_attempt_that_crashes_is_logged_and_earns_its_wait(door):
    assert {door.attempt(meanwhile=lambda: 1 / 0) for _ in range(5)} == {Reason.FAULT}
    assert door.kinds().count(Kind.REFUSED) == 5
    assert door.attempt("resident") is Reason.LOCKED_OUT


def test_a_failure_that_cannot_be_logged_still_earns_its_wait(door):
    def full(event):
        raise Fault("the disk is full")

    fail(door, 4)
    door.store.append = full
    assert door.attempt() is Reason.UNKNOWN_VOICE
    del door.store.append
    assert door.attempt("resident") is Reason.LOCKED_OUT


def test_a_silent_courier_only_rings_the_bell(door):
    fail(door, 4)
    for _ in range(3):
        door.attempt(reason=Reason.NO_ANSWER)
    assert door.kinds().count(Kind.DOORBELL) == 7
    assert Kind.LOCKOUT not in door.kinds()


def test_a_courier_each_day_never_adds_up(door):
    for _ in range(30):
        door.attempt(reason=Reason.NO_ANSWER)
        door.wait(86_400)
    assert Kind.LOCKOUT not in door.kinds()


def test_staying_silent_until_a_good_code_comes_is_locked_out(door):
    reasons = [door.attempt(reason=Reason.NO_ANSWER) for _ in range(9)]
    assert reasons == [Reason.NO_ANSWER] * 8 + [Reason.LOCKED_OUT]


def test_the_exit_button_works_in_lockout_and_lockdown(door):
    fail(door, 5)
    door.controller.set_lockdown(True, Way.OWNER)
    door.lock.inputs = Inputs(exit=True, door_open=False)
    door.wait(0.03)
    door.wait(0.03)
    assert door.lock.strike.released
    assert door.kinds()[-1] is Kind.EXIT
