"""Whatever happens, in whatever order, the strike moves only for a logged grant or an exit."""

import math
import tempfile
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path

import pytest
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, precondition, rule

from softer.door.events import Kind, Way
from softer.door.prompts import Cue
from softer.door.strike import StrikeRules
from softer.door.trigger import Trigger
from softer.errors import Fault
from softer.identity.decision import Reason
from tests.support.door import ScriptedAnswer, ScriptedDoor

PULSE_S = StrikeRules().pulse_s
NAMES = ["resident", "cleaner", "lodger", "lodger", "suspended", "removed", None]
WAYS = st.sampled_from([Way.BUTTON, Way.MQTT, Way.LOGIN])
DISKS = st.sampled_from(["well", "well", "well", "full", "hung"])
WAITS_S = {5: 30, 6: 60, 7: 120, 8: 240, 9: 480}


pytestmark = pytest.mark.usefixtures("unsynced")


class AnyDay(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.folder = tempfile.TemporaryDirectory()
        self.door = ScriptedDoor(Path(self.folder.name))
        self.door.enroll("resident")
        self.door.enroll("cleaner", allow=("tue 09:00-13:00",))
        self.door.enroll("lodger", second_factor=True)
        self.door.enroll("suspended", suspended=True)
        self.earned_until = self.window_until = self.locked_out_until = -math.inf
        self.lockdown = False
        self.seen = self.grants = 0
        self.failed_at, self.resident_failed = [], False

    def teardown(self):
        self.door.store.close()
        self.folder.cleanup()

    @property
    def now(self):
        return self.door.clock.monotonic()

    @rule(seconds=st.sampled_from([0.03, 1, 2.5, PULSE_S, 61, 4 * 3600]))
    def time_passes(self, seconds):
        self.door.wait(seconds)

    @rule(name=st.sampled_from(["call", "exit", "door_open"]))
    def an_input_changes(self, name):
        inputs = self.door.lock.inputs
        self.door.lock.inputs = replace(inputs, **{name: not getattr(inputs, name)})
        self.door.wait(0)
        self.door.wait(0.03)
        if name == "exit" and not inputs.exit:
            assert self.door.lock.strike.released
            self.earned_until = self.now + PULSE_S

    @contextmanager
    def disk(self, state):
        append, releases = self.door.store.append, self.door.lock.releases

        def ailing(event):
            if state == "full":
                raise Fault("the disk is full")
            if state == "hung":
                self.door.clock.seconds += 6
            return append(event)

        self.door.store.append = ailing
        yield
        del self.door.store.append
        assert state == "well" or self.door.lock.releases == releases
        self.door.wait(0)

    @rule(name=st.sampled_from(NAMES), way=WAYS, disk=DISKS)
    def someone_answers(self, name, way, disk):
        """Whoever it is answers a waiting press, or else makes an attempt of their own."""
        controller, began = self.door.controller, self.now
        answer = ScriptedAnswer(self.door.store, name)
        with self.disk(disk):
            controller.request(Trigger(way))
            assert controller.attempts.serve(lambda trigger: answer.run(trigger, controller), 0)
        if answer.challenged:
            assert began >= self.locked_out_until
            admitted = answer.cues == [Cue.ADMITTED]
            assert admitted or name != "resident" or disk != "well" or self.resident_failed
            self.resident_failed |= name == "resident" and not admitted
            if admitted:
                self.failed_at = []
            elif name in (None, "removed"):
                self.failed_at.append(began)
                recent = sum(self.now - at < 1800 for at in self.failed_at)
                if recent >= 5:
                    self.locked_out_until = began + WAITS_S.get(recent, 900)

    @rule(first=st.sampled_from(NAMES), second=st.sampled_from(NAMES[1:]), way=WAYS)
    def someone_else_takes_the_second_chance(self, first, second, way):
        self.forget_failures()
        controller = self.door.controller
        answer = ScriptedAnswer(self.door.store, first, then=(second, Reason.UNKNOWN_VOICE))
        controller.request(Trigger(way))
        assert controller.attempts.serve(lambda trigger: answer.run(trigger, controller), 0)
        self.forget_failures()

    def forget_failures(self):
        self.door.controller.clear_lockout(Way.OWNER)
        self.failed_at, self.locked_out_until = [], -math.inf
        self.resident_failed = False

    @rule(tries=st.integers(2, 6))
    def a_stranger_guesses(self, tries):
        for _ in range(tries):
            self.someone_answers(None, Way.BUTTON, "well")

    @rule(way=WAYS)
    def everyone_tries(self, way):
        """The owner keeps the lockout away, or it would hide what the personal rules decide."""
        for name in NAMES:
            self.forget_failures()
            self.someone_answers(name, way, "well")
            self.every_release_was_earned()

    @rule(disk=DISKS)
    def remote_unlock(self, disk):
        with self.disk(disk), suppress(Fault):
            self.door.controller.unlock(Way.MQTT)

    @rule()
    def relock(self):
        self.door.controller.relock()

    @rule(on=st.booleans(), disk=DISKS)
    def set_lockdown(self, on, disk):
        with self.disk(disk), suppress(Fault):
            self.door.controller.set_lockdown(on, Way.MQTT)
            self.lockdown = on
        assert self.lockdown or not on
        if on:
            self.window_until = -math.inf

    @precondition(lambda self: not self.lockdown)
    @rule(name=st.sampled_from(["lodger", None]))
    def phone_arrives(self, name):
        self.door.controller.open_window(name, Way.MQTT)
        self.window_until = self.now + self.door.policy.second_factor_window_s

    @rule(seconds=st.sampled_from([-86_400, -3600, 3600, 7 * 86_400]), trusted=st.booleans())
    def clock_steps(self, seconds, trusted):
        self.door.clock.step(seconds)
        self.door.clock.is_trusted = trusted

    @rule()
    def restart(self):
        self.door.restart()
        self.grants = 0
        self.earned_until = self.window_until = -math.inf

    @invariant()
    def every_release_was_earned(self):
        for event in self.door.store.events(self.seen):
            self.seen = event.id
            if event.kind in (Kind.ADMITTED, Kind.UNLOCKED):
                assert not self.lockdown
                assert event.kind is Kind.UNLOCKED or self.may_enter(event.person)
                if event.person == "lodger":
                    self.window_until = -math.inf
                if event.way is not Way.LOGIN:
                    self.grants += 1
                    self.earned_until = self.now + PULSE_S
        assert self.door.lock.releases == self.grants
        assert not self.door.lock.strike.released or self.now < self.earned_until

    def may_enter(self, name):
        clock = self.door.clock
        in_hours = clock.trusted() and clock.now().weekday() == 1 and 9 <= clock.now().hour < 13
        allowed = {"resident": True, "cleaner": in_hours, "lodger": self.now < self.window_until}
        return allowed.get(name, False)


TestAnyDay = AnyDay.TestCase
TestAnyDay.settings = settings(max_examples=40, stateful_step_count=40)
