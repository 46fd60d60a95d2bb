import math

import pytest

from softer.door.ports import Light, Signal
from softer.door.strike import Inputs, Strike, StrikeRules
from softer.errors import BadInput


class SteppedStrike:
    """A strike read every 10 ms, from a start at which the door is shut unless said otherwise."""

    def __init__(self, first=None, **rules):
        self.strike = Strike(StrikeRules(**rules))
        self.now = 100.0
        self.at_start = self.strike.step(self.now, first or Inputs(door_open=False))

    def hold(self, seconds, door_open=False, **buttons):
        signals = []
        for _ in range(round(seconds * 100)):
            self.now += 0.01
            signals += self.strike.step(self.now, Inputs(door_open=door_open, **buttons))
        return signals

    def grant(self):
        self.strike.grant(self.now)


def test_a_grant_releases_for_one_pulse():
    bench = SteppedStrike(pulse_s=3)
    bench.grant()
    assert bench.hold(2.98) == [Signal.RELEASED]
    assert bench.hold(0.03) == [Signal.LOCKED]


@pytest.mark.parametrize("pulse_s", [0, -1, 30.1, math.inf, math.nan])
def test_a_pulse_past_the_hard_limit_is_refused(pulse_s):
    with pytest.raises(BadInput, match="pulse_s"):
        StrikeRules(pulse_s)


def test_a_jammed_exit_button_gives_one_pulse():
    assert SteppedStrike().hold(100, exit=True) == [Signal.EXIT, Signal.RELEASED, Signal.LOCKED]


def test_buttons_that_are_down_at_start_do_nothing_until_pressed_afresh():
    bench = SteppedStrike(Inputs(call=True, exit=True, door_open=False))
    assert bench.hold(10, call=True, exit=True) + bench.hold(1) == []
    assert Signal.RELEASED in bench.hold(0.1, exit=True)


def test_a_spike_on_the_exit_wire_is_no_press():
    bench = SteppedStrike()
    for _ in range(50):
        assert bench.hold(0.01, exit=True) + bench.hold(0.01) == []


def test_a_bouncing_press_is_one_call():
    bench = SteppedStrike()
    bounces = [(0.01, True), (0.01, False), (0.2, True), (0.01, False), (0.01, True), (1, False)]
    signals = [signal for seconds, down in bounces for signal in bench.hold(seconds, call=down)]
    assert signals == [Signal.CALL]


def test_a_long_press_is_reported_while_held_and_is_not_also_a_short_one():
    bench = SteppedStrike()
    assert bench.hold(10, call=True) == [Signal.LONG_CALL]
    assert bench.hold(1) == []


def test_relock_ends_a_grant_but_never_an_exit():
    bench = SteppedStrike()
    bench.grant()
    bench.hold(1)
    bench.strike.relock()
    assert bench.hold(0.01) == [Signal.LOCKED]
    bench.hold(0.1, exit=True)
    bench.grant()
    bench.strike.relock()
    assert bench.hold(4) == []
    assert bench.strike.released


def test_it_relocks_early_once_the_door_has_opened_and_shut():
    bench = SteppedStrike()
    bench.grant()
    assert bench.hold(1, door_open=True) == [Signal.RELEASED, Signal.OPENED]
    assert bench.hold(0.1) == [Signal.SHUT, Signal.LOCKED]


def test_a_door_swinging_shut_does_not_cancel_the_next_persons_exit():
    bench = SteppedStrike()
    bench.grant()
    bench.hold(1, door_open=True)
    bench.hold(0.1, door_open=True, exit=True)
    assert bench.hold(1) == [Signal.SHUT]


def test_a_door_held_open_raises_one_alarm():
    bench = SteppedStrike(held_open_s=20)
    assert bench.hold(19, door_open=True) == [Signal.OPENED]
    assert bench.hold(100, door_open=True) == [Signal.HELD_OPEN]
    assert bench.hold(100) == [Signal.SHUT]


@pytest.mark.parametrize("sensed", [True, False])
def test_opening_a_locked_door_is_force_only_where_every_exit_is_sensed(sensed):
    signals = SteppedStrike(every_exit_sensed=sensed).hold(1, door_open=True)
    assert (Signal.FORCED_OPEN in signals) == sensed


def test_a_push_as_the_pulse_ends_is_not_force():
    bench = SteppedStrike(every_exit_sensed=True)
    bench.grant()
    bench.hold(5.3)
    assert bench.hold(1, door_open=True) == [Signal.OPENED]


def test_a_door_found_open_at_start_is_timed_but_not_forced():
    bench = SteppedStrike(Inputs(door_open=True), every_exit_sensed=True)
    assert bench.at_start == [Signal.OPENED]
    assert bench.hold(61, door_open=True) == [Signal.HELD_OPEN]


@pytest.mark.parametrize(
    ("light", "seen"),
    [(Light.IDLE, {False}), (Light.LISTENING, {True}), (Light.FAULT, {True, False})],
)
def test_the_light_is_dark_steady_or_blinking(light, seen):
    bench = SteppedStrike()
    bench.strike.light = light
    assert {bench.hold(0.1) or bench.strike.lit for _ in range(20)} == seen
