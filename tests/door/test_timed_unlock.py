from datetime import timedelta

import pytest

from softer.admin import requests
from softer.admin.door import OPERATIONS
from softer.admin.session import LiveDoor, Session
from softer.door.events import Kind, Way
from softer.door.ports import Signal
from softer.door.strike import LONGEST_HOLD_S
from softer.errors import BadInput, Fault
from tests.door.test_strike import SteppedStrike
from tests.support.door import TUESDAY_TEN

HOUR_S = 3600


def unlock(door, hold_s=HOUR_S, continuous_duty=True):
    live = LiveDoor(door.controller, None, "", False, continuous_duty)
    OPERATIONS[requests.Unlock](Session(door.store, door.clock, live), requests.Unlock(hold_s))


def test_it_is_logged_and_shown_and_ends_on_time_whatever_the_date_does(door):
    unlock(door)
    assert door.controller.status().unlocked_until == TUESDAY_TEN + timedelta(hours=1)
    door.clock.step(-5 * HOUR_S)
    door.attempt("resident")
    door.wait(HOUR_S - 1)
    assert door.lock.strike.released
    door.wait(1)
    status = door.controller.status()
    assert (door.lock.strike.released, status.locked, status.unlocked_until) == (False, True, None)
    logged = door.store.events(kinds={Kind.UNLOCKED, Kind.RELOCKED})
    assert [(e.kind, e.detail) for e in logged] == [("unlocked", "for 1:00:00"), ("relocked", "")]


@pytest.mark.parametrize(
    "end",
    [
        lambda door: door.controller.relock(),
        lambda door: door.controller.set_lockdown(True, Way.OWNER),
        lambda door: door.store.set_setting("lockdown", "damaged"),
        lambda door: door.restart(),
    ],
)
def test_a_lock_command_a_lockdown_and_a_restart_end_it(door, end):
    unlock(door)
    end(door)
    door.wait(0)
    assert (door.lock.strike.released, door.controller.status().unlocked_until) == (False, None)


def test_it_needs_a_bounded_time_a_rated_strike_a_log_and_no_lockdown(door):
    for hold_s in (0, -1, LONGEST_HOLD_S + 1):
        with pytest.raises(BadInput, match="at most 12 hours"):
            unlock(door, hold_s)
    with pytest.raises(BadInput, match=r"continuous_duty = true.*softer\.toml.*restart softer"):
        unlock(door, continuous_duty=False)
    with door.failing_disk(), pytest.raises(Fault):
        unlock(door)
    door.controller.set_lockdown(True, Way.OWNER)
    with pytest.raises(BadInput, match="lockdown"):
        unlock(door)
    assert not door.lock.strike.released


def test_using_the_door_neither_ends_it_nor_raises_an_alarm_until_it_is_over():
    bench = SteppedStrike(held_open_s=2, every_exit_sensed=True)
    bench.strike.hold(bench.now, 10)
    signals = bench.hold(4, door_open=True) + bench.hold(2) + bench.hold(3.9, door_open=True)
    assert signals == [Signal.RELEASED, Signal.OPENED, Signal.SHUT, Signal.OPENED]
    assert bench.hold(2, door_open=True) == [Signal.HOLD_ENDED, Signal.LOCKED]
    assert bench.hold(0.2, door_open=True) == [Signal.HELD_OPEN]


def test_the_strike_bounds_a_hold_itself():
    bench = SteppedStrike()
    bench.strike.hold(bench.now, float("inf"))
    bench.now += LONGEST_HOLD_S
    bench.hold(0.01)
    assert not bench.strike.released
