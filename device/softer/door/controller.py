"""The door's state: its queue of attempts, its commands, and the one release of the strike."""

import logging
import math
import queue
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import contextmanager, suppress
from dataclasses import replace
from datetime import datetime, timedelta
from functools import partial

from softer.door.audit import AuditLog
from softer.door.credentials import Credential
from softer.door.events import SOUNDED_LIKE, Kind, Way
from softer.door.lockout import SHARED_KEYS, Lockout, login_key, person_key
from softer.door.policy import Policy
from softer.door.ports import Clock, Lock, Signal, Storage
from softer.door.restrictions import Restrictions, Switch
from softer.door.status import Status, StatusDisplay
from softer.door.trigger import Outcome, Refused, Trigger
from softer.errors import BadInput, Damaged, Fault
from softer.identity.decision import Reason

STALE_GRANT_S = 5.0  # any later, and whoever stands there may be someone else

_LOGGED = {
    Signal.EXIT: (Kind.EXIT, Way.EXIT_BUTTON),
    Signal.HOLD_ENDED: (Kind.RELOCKED, Way.DOOR),
    Signal.OPENED: (Kind.OPENED, Way.DOOR),
    Signal.SHUT: (Kind.SHUT, Way.DOOR),
    Signal.HELD_OPEN: (Kind.HELD_OPEN, Way.DOOR),
    Signal.FORCED_OPEN: (Kind.FORCED_OPEN, Way.DOOR),
}
_DAMAGED_SWITCH = (
    "a stored switch is damaged, and counts as on; set it again with `softer door lockdown off` "
    "and `softer door voice on`"
)

logger = logging.getLogger(__name__)


class AttemptQueue:
    """Hands a trigger from any thread to the one that runs attempts. It holds one at most."""

    def __init__(self, display: StatusDisplay) -> None:
        self._display = display
        self._taken = threading.Lock()  # from a trigger to its outcome, and while paused
        self._triggers: queue.SimpleQueue[tuple[Trigger, Future[Outcome]]] = queue.SimpleQueue()

    def offer(self, trigger: Trigger, result: Future[Outcome]) -> bool:
        """Whether the door was free. If so, `serve` will set the `result`."""
        if free := self._taken.acquire(blocking=False):
            self._triggers.put((trigger, result))
        return free

    def serve(self, attempt: Callable[[Trigger], Outcome], timeout_s: float) -> bool:
        """Wait for a trigger and run `attempt` on it. Return whether there was one."""
        try:
            trigger, result = self._triggers.get(timeout=timeout_s)
        except queue.Empty:
            return False
        outcome = Outcome.refused(Reason.FAULT)
        try:
            self._display.update(attending=True)
            outcome = attempt(trigger)
        finally:
            self._taken.release()
            self._display.update(attending=False)
            result.set_result(outcome)
        return True

    @contextmanager
    def pause(self, timeout_s: float) -> Iterator[None]:
        """Keep attempts away, once any that is under way has ended."""
        if not self._taken.acquire(timeout=timeout_s):
            raise BadInput("the door is busy with an attempt, a calibration or an enrollment")
        try:
            self._display.update(paused=True)
            yield
        finally:
            self._display.update(paused=False)
            self._taken.release()


class Controller:
    """Safe to call from any thread. A terminal has no `lock` to move, and passes `None`.

    A command that tightens access returns at once. One that loosens it is logged first, and raises
    `Fault` if it cannot be. Its `asked_s` is when it arrived, on the monotonic clock, if it has
    had to wait: it never undoes a command that arrived later. Its `operator` is for the log.
    """

    def __init__(self, policy: Policy, store: Storage, lock: Lock | None, clock: Clock) -> None:
        self.policy = policy
        self.store = store
        self.clock = clock
        self.audit = AuditLog(store, clock)
        self.log = self.audit.write
        self.lockout = Lockout(store, self.audit, clock)
        self.restrictions = Restrictions()
        self._lock = lock
        self._display = StatusDisplay(lock)
        self.attempts = AttemptQueue(self._display)
        shared = self.restrictions, store, self.audit, clock
        self._lockdown = Switch("lockdown", (Kind.LOCKDOWN_ON, Kind.LOCKDOWN_OFF), *shared)
        self._voice_off = Switch(
            "voice_entry_off", (Kind.VOICE_ENTRY_OFF, Kind.VOICE_ENTRY_ON), *shared
        )
        self._windows: dict[str | None, float] = {}  # when each opened; `None` is for anyone
        self._relocked_s = self._windows_closed_s = self._hold_ends_s = -math.inf
        self.audit.try_write(Kind.STARTED, Way.DOOR)
        self.refresh()

    # Buttons, sensors and status

    def poll(self, timeout_s: float) -> None:
        """Take in the buttons and sensors. The daemon calls this in a loop."""
        for signal in self._lock.signals(timeout_s) if self._lock else ():
            if signal in (Signal.CALL, Signal.LONG_CALL):
                self.request(Trigger(Way.BUTTON, second_language=signal is Signal.LONG_CALL))
            self._display.sense(signal)
            if signal in _LOGGED:
                self.audit.try_write(*_LOGGED[signal])
        self.refresh()

    def request(self, trigger: Trigger) -> Future[Outcome]:
        """Queue an attempt, for `run_attempt`. A busy door refuses at once."""
        result: Future[Outcome] = Future()
        if not self.attempts.offer(trigger, result):
            result.set_result(Outcome.refused(Reason.BUSY))
            if self.status().paused or trigger.way is not Way.BUTTON:  # not a repeated press
                with suppress(Fault):
                    self.log_refusal(trigger, result.result())
        return result

    def present(
        self, credential: Credential, way: Way, asked_s: float | None = None
    ) -> Future[Outcome]:
        """Queue an attempt by whoever holds a badge or knows a PIN."""
        return self.request(Trigger(way, credential=credential, asked_s=self._or_now(asked_s)))

    def status(self) -> Status:
        """This never waits, whatever the disk is doing."""
        return replace(
            self._display.status,
            lockdown=self._lockdown.engaged,
            voice_entry=not self._voice_off.engaged,
            not_enforced=self.policy.not_enforced,
            unlocked_until=self._unlocked_until(),
        )

    def report_fault(self, part: str, message: str | None) -> None:
        """Show the owner that `part` is broken, or with `None`, that it works again."""
        if self._display.set_fault(part, message):
            kind = Kind.FAULT if message else Kind.FAULT_CLEARED
            detail = f"{part}: {message}" if message else part
            logger.warning("%s %s", kind, detail)
            with suppress(Fault):  # the store may be the part that failed
                self.log(kind, Way.DOOR, detail=detail)

    def report_broker(self, state: str | None) -> None:
        self._display.update(broker=state)

    def refresh(self) -> None:
        """Store what is waiting for the disk, and bring the status up to date."""
        with suppress(Fault):
            self.restrictions.store()
        with suppress(Fault), self.audit.transaction():
            self._lockdown.read()
            self._voice_off.read()
            self._display.update(locked_out=any(map(self.lockout.remaining_s, SHARED_KEYS)))
            self.lockout.save_progress()
            with suppress(Damaged):
                self._display.update(last_person=self.store.setting("last_person"))
        if self._lockdown.engaged and self._unlocked_until():  # damage engages it with no command
            self.relock()
        self._display.update(clock_trusted=self.clock.trusted())
        self.audit.retry()
        self.report_fault("store", self.audit.failure)
        damaged = self._lockdown.damaged or self._voice_off.damaged
        self.report_fault("switches", _DAMAGED_SWITCH if damaged else None)

    # Commands

    def unlock(
        self, way: Way, asked_s: float | None = None, operator: str | None = None, hold_s: int = 0
    ) -> Reason:
        """Release the strike for a pulse, or `hold_s`. The caller has authorized the sender."""
        if self._lock is None:
            raise BadInput("this is a terminal: it has no strike to unlock")
        asked_s = self._or_now(asked_s)
        refusal = partial(self.audit.try_write, Kind.REFUSED, way, operator=operator)
        try:
            with self.audit.transaction():
                if self._lockdown.read():
                    refusal(reason=Reason.LOCKDOWN, detail="unlock")
                    return Reason.LOCKDOWN
                detail = f"for {timedelta(seconds=hold_s)}" if hold_s else ""
                self.log(Kind.UNLOCKED, way, detail=detail, operator=operator)
                self.require_fresh(asked_s)
            self.use_second_factor(None)
            self.release(asked_s, hold_s)
        except Fault as fault:
            refusal(reason=Reason.FAULT, detail=f"unlock; {fault}")
            raise
        return Reason.ADMITTED

    def relock(self) -> None:
        """End a pulse or a hold early, and stop any that is still waiting for the disk."""
        self._relocked_s, self._hold_ends_s = self.clock.monotonic(), -math.inf
        if self._lock:
            self._lock.relock()

    def set_lockdown(
        self, on: bool, way: Way, asked_s: float | None = None, operator: str | None = None
    ) -> Future[None] | None:
        """In lockdown nothing but the exit button releases the strike."""
        stored = self._set_switch(self._lockdown, on, way, asked_s, operator)
        if on:
            self.relock()
        return stored

    def set_voice_entry(
        self, on: bool, way: Way, asked_s: float | None = None, operator: str | None = None
    ) -> Future[None] | None:
        return self._set_switch(self._voice_off, not on, way, asked_s, operator)

    def clear_lockout(self, way: Way, operator: str | None = None) -> None:
        self.log(Kind.LOCKOUT_CLEARED, way, operator=operator)
        self.lockout.clear()
        self.lockout.save()
        self.refresh()

    def open_window(self, person: str | None, way: Way, asked_s: float | None = None) -> None:
        """Supply the second factor for one entry: by `person`, or with `None` by anyone."""
        asked_s = self._or_now(asked_s)
        with self.audit.transaction():
            if self._lockdown.read() or self._voice_off.read():
                raise BadInput("no window opens in a lockdown, or while voice entry is off")
            if person is not None:
                if (known := self.store.person(person)) is None:
                    raise BadInput(f"nobody called {person!r} is enrolled")
                person = known.name
            self.log(Kind.WINDOW_OPENED, way, person)
        self._windows[person] = asked_s

    # Steps of an attempt

    def require_voice_entry(self, trigger: Trigger, name: str | None) -> None:
        """Raise `Refused` if a switch or a lockout bars voice entry, for all or for `name`."""
        if self._lockdown.read():
            raise Refused(Reason.LOCKDOWN)
        if self._voice_off.read():
            raise Refused(Reason.VOICE_ENTRY_OFF)
        keys = [person_key(name)] if name else []
        keys += [login_key(name)] if name and trigger.way is Way.LOGIN else []
        if self.lockout.remaining_s() or any(map(self.lockout.remaining_s, keys)):
            raise Refused(Reason.LOCKED_OUT)

    def has_second_factor(self, name: str) -> bool:
        """Whether a second factor has been supplied for this person, or for anyone."""
        opened_s = max(self._windows.get(holder, -math.inf) for holder in (name, None))
        in_time = self.clock.monotonic() - opened_s < self.policy.second_factor_window_s
        return in_time and opened_s >= self._windows_closed_s

    def use_second_factor(self, name: str | None) -> None:
        """Any entry uses up the window for anyone, and the entrant's own."""
        for holder in (name, None):
            self._windows.pop(holder, None)

    def require_fresh(self, granted_s: float) -> None:
        if self.clock.monotonic() - granted_s > STALE_GRANT_S:
            raise Fault("the disk took too long to log the entry, so the door stayed locked")

    def release(self, granted_s: float, hold_s: int = 0) -> None:
        """Release the strike for a grant that is on disk, unless a lock command has come since."""

        def revoked() -> bool:
            return self._lockdown.engaged or self._relocked_s > granted_s

        self.require_fresh(granted_s)  # the commit itself may have hung
        if revoked():
            raise Fault("a command to lock came while the entry was being logged")
        if self._lock:
            if hold_s:
                self._lock.hold(hold_s)
                self._hold_ends_s = self.clock.monotonic() + hold_s
            else:
                self._lock.release()
            if revoked():  # its own relock may have reached the strike just before this release
                self.relock()

    def log_refusal(self, trigger: Trigger, outcome: Outcome) -> None:
        """It names only someone who passed every check. Any other name goes in the detail."""
        decision, name, notes = outcome.decision, outcome.recognized, outcome.notes
        if name is None and trigger.person:
            notes.append(f"claimed to be {trigger.person}")
        elif name is None and decision.speaker:
            notes.append(f"{SOUNDED_LIKE} {decision.speaker}")
        with self.audit.transaction():
            about = trigger.way, name, decision.reason, "; ".join(notes)
            nearest = None if name else outcome.nearest
            self.log(Kind.REFUSED, *about, measured=outcome.measured, nearest=nearest)
            if trigger.way is Way.BUTTON and name is None:
                self.log(Kind.DOORBELL, trigger.way)

    def _set_switch(
        self, switch: Switch, engaged: bool, way: Way, asked_s: float | None, operator: str | None
    ) -> Future[None] | None:
        if not engaged:
            switch.lift(way, operator, self._or_now(asked_s))
            self.refresh()
            return None
        self._windows_closed_s = self.clock.monotonic()
        self._windows.clear()
        return switch.engage(way, operator)

    def _unlocked_until(self) -> datetime | None:
        """For show only: the strike's process times a hold."""
        left_s = self._hold_ends_s - self.clock.monotonic()
        if left_s <= 0:
            return None
        now = self.clock.now()
        return datetime.fromtimestamp(round(now.timestamp() + left_s), now.tzinfo)

    def _or_now(self, asked_s: float | None) -> float:
        return self.clock.monotonic() if asked_s is None else asked_s
