"""When the strike is released: pure logic over monotonic seconds, with no pins and no clock.

The strike is released only by `grant` or by a fresh press of the exit button, and never for longer
than `pulse_s` after the latest of them; or by `hold`, for `LONGEST_HOLD_S` at most.
"""

import math
from dataclasses import dataclass

from softer.door.ports import Light, Signal
from softer.errors import BadInput

DEBOUNCE_S = 0.02  # switch contacts settle in under 10 ms, and a quick tap lasts about 80 ms


@dataclass(frozen=True)
class Inputs:
    """One reading, with polarity already applied. `door_open` is None without a contact."""

    call: bool = False
    exit: bool = False
    door_open: bool | None = None


class Debounced:
    """A level that changes once the opposite has been read throughout `DEBOUNCE_S`."""

    def __init__(self) -> None:
        self.level: bool | None = None
        self._differs_since: float | None = None

    def changed(self, now: float, reading: bool) -> bool:
        """Take a reading. The first only sets the level, and is no change."""
        if self.level is None or reading == self.level:
            self.level, self._differs_since = reading, None
            return False
        if self._differs_since is None:
            self._differs_since = now
        if now - self._differs_since < DEBOUNCE_S:
            return False
        self.level, self._differs_since = reading, None
        return True


LONGEST_PULSE_S = 30.0  # intermittent-duty coils are commonly rated for under a minute
LONGEST_HOLD_S = 12 * 3600  # a long working day, so that a slip does not last through the next
LONG_PRESS_S = 2.0
# A door pushed in the last instant of a pulse reaches its contact after the strike has dropped.
_SWING_S = 1.0
_BLINK_S = 1.0


@dataclass(frozen=True)
class StrikeRules:
    pulse_s: float = 5.0
    held_open_s: float = 60.0
    # Only true of a door with no inside handle or key: the contact cannot tell those from force.
    every_exit_sensed: bool = False

    def __post_init__(self) -> None:
        if not 0 < self.pulse_s <= LONGEST_PULSE_S:
            raise BadInput(f"pulse_s must be above 0 and at most {LONGEST_PULSE_S:g} seconds")


class Strike:
    """Call `step` often, then drive the pins from `released` and `lit`.

    `grant`, `hold` and `relock` take effect at the next `step`.
    """

    def __init__(self, rules: StrikeRules) -> None:
        self.released = False
        self.lit = False
        self.light = Light.IDLE
        self._rules = rules
        self._call, self._exit, self._contact = Debounced(), Debounced(), Debounced()
        self._grant_ends = self._exit_ends = self._last_released = -math.inf
        self._hold_ends: float | None = None
        self._opened_in_pulse = False
        self._long_call_due = self._held_open_due = math.inf

    def grant(self, now: float) -> None:
        self._grant_ends = now + self._rules.pulse_s
        self._opened_in_pulse = False

    def hold(self, now: float, duration_s: float) -> None:
        self._hold_ends = now + min(duration_s, LONGEST_HOLD_S)

    def relock(self) -> None:
        """End a hold and a granted pulse. A pulse that the exit button began runs on."""
        self._grant_ends = -math.inf
        if self._hold_ends is not None:
            self._hold_ends = -math.inf

    def step(self, now: float, inputs: Inputs) -> list[Signal]:
        """Take one reading of the inputs, and return what has happened since the last."""
        signals = self._watch_exit(now, inputs.exit) + self._watch_call(now, inputs.call)
        signals += self._follow_hold(now) + self._follow_pulse(now)
        if inputs.door_open is not None:
            signals += self._watch_door(now, inputs.door_open)
            signals += self._follow_pulse(now)
        blink = self.light is Light.FAULT and now % _BLINK_S < _BLINK_S / 2
        self.lit = self.released or self.light is Light.LISTENING or blink
        return signals

    def _follow_hold(self, now: float) -> list[Signal]:
        if self._hold_ends is None:
            return []
        if self._contact.level:  # the door may stand open, so the alarm counts from the hold's end
            self._held_open_due = now + self._rules.held_open_s
        if now < self._hold_ends:
            return []
        self._hold_ends = None
        return [Signal.HOLD_ENDED]

    def _follow_pulse(self, now: float) -> list[Signal]:
        was_released = self.released
        self.released = self._hold_ends is not None or now < max(self._grant_ends, self._exit_ends)
        if self.released:
            self._last_released = now
        if self.released == was_released:
            return []
        return [Signal.RELEASED if self.released else Signal.LOCKED]

    def _watch_exit(self, now: float, pressed: bool) -> list[Signal]:
        # Only a change counts, so a jammed or miswired button cannot hold the door open.
        if not (self._exit.changed(now, pressed) and pressed):
            return []
        self._exit_ends = now + self._rules.pulse_s
        self._opened_in_pulse = False
        return [Signal.EXIT]

    def _watch_call(self, now: float, pressed: bool) -> list[Signal]:
        if self._call.changed(now, pressed):
            was_short = self._long_call_due < math.inf
            self._long_call_due = now + LONG_PRESS_S if pressed else math.inf
            return [Signal.CALL] if was_short else []
        if pressed and now >= self._long_call_due:
            self._long_call_due = math.inf
            return [Signal.LONG_CALL]
        return []

    def _watch_door(self, now: float, is_open: bool) -> list[Signal]:
        at_start = self._contact.level is None
        if not (self._contact.changed(now, is_open) or at_start):
            if now < self._held_open_due:
                return []
            self._held_open_due = math.inf
            return [Signal.HELD_OPEN]
        if not is_open:
            if self._opened_in_pulse:
                self._grant_ends = self._exit_ends = -math.inf
            self._held_open_due = math.inf
            return [Signal.SHUT]
        self._opened_in_pulse = self.released
        self._held_open_due = now + self._rules.held_open_s
        allowed = at_start or now - self._last_released <= _SWING_S
        if self._rules.every_exit_sensed and not allowed:
            return [Signal.OPENED, Signal.FORCED_OPEN]
        return [Signal.OPENED]
