"""Every way in ends here: the rules, then the log, then the strike."""

import threading
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import AbstractContextManager, suppress
from dataclasses import replace

from softer.door import rules
from softer.door.events import Kind, Way
from softer.door.ledger import Ledger
from softer.door.lockout import Lockout
from softer.door.logbook import Logbook
from softer.door.panel import Panel
from softer.door.policy import Policy
from softer.door.ports import Clock, Lock, Signal
from softer.door.status import Status
from softer.door.trigger import Outcome, Trigger
from softer.door.turns import Turns
from softer.errors import BadInput, Fault
from softer.reasons import Reason

STALE_GRANT_S = 5.0  # any later, and whoever stands there may be someone else

_LOGGED = {
    Signal.EXIT: (Kind.EXIT, Way.EXIT_BUTTON),
    Signal.OPENED: (Kind.OPENED, Way.DOOR),
    Signal.SHUT: (Kind.SHUT, Way.DOOR),
    Signal.HELD_OPEN: (Kind.HELD_OPEN, Way.DOOR),
    Signal.FORCED_OPEN: (Kind.FORCED_OPEN, Way.DOOR),
}


class Controller:
    """Safe to call from any thread, though not from inside a transaction of the ledger.

    A terminal has no `lock` to move, and passes `None`.
    """

    def __init__(self, policy: Policy, ledger: Ledger, lock: Lock | None, clock: Clock) -> None:
        self.policy = policy
        self._ledger = ledger
        self._lock = lock
        self._clock = clock
        self._panel = Panel(ledger, lock, clock)
        self._logbook = Logbook(ledger, self._panel, clock)
        self._turns = Turns(self._panel)
        self._lockout = Lockout(ledger, clock)
        self._windows: dict[str | None, float] = {}  # when each ends; `None` is for anyone
        # Held from a check until the strike has moved, and always taken before the ledger's lock.
        self._guard = threading.RLock()
        self.log = self._logbook.write
        self._logbook.note(Kind.STARTED, Way.DOOR)
        self._refresh()

    def status(self) -> Status:
        return self._panel.status

    def report_fault(self, part: str, message: str | None) -> None:
        """Show the owner that `part` is broken, or with `None`, that it works again."""
        self._panel.report_fault(part, message)

    def report_broker(self, state: str | None) -> None:
        self._panel.update(broker=state)

    def poll(self, timeout_s: float) -> None:
        """Take in the buttons and sensors. The daemon calls this in a loop."""
        for signal in self._lock.signals(timeout_s) if self._lock else ():
            if signal in (Signal.CALL, Signal.LONG_CALL):
                self.request(Trigger(Way.BUTTON, second_language=signal is Signal.LONG_CALL))
            self._panel.sense(signal)
            if signal in _LOGGED:
                self._logbook.note(*_LOGGED[signal])
        self._refresh()

    # Commands. A change is logged before it takes effect, and raises `Fault` if it cannot be.

    def unlock(self, way: Way, asked_s: float | None = None) -> Reason:
        """Release the strike without a voice. Whoever calls this has vouched for the sender.

        `asked_s` is when the command came, on the monotonic clock, if it has already had to wait.
        """
        if self._lock is None:
            raise BadInput("this is a terminal: it has no strike to unlock")
        asked_s = self._clock.monotonic() if asked_s is None else asked_s
        with self._guard:
            try:
                with self._logbook.transaction():
                    if self._switch("lockdown"):
                        self.log(Kind.REFUSED, way, reason=Reason.LOCKDOWN, detail="unlock")
                        return Reason.LOCKDOWN
                    self.log(Kind.UNLOCKED, way)
                    self._require_fresh(asked_s)
                self._require_fresh(asked_s)  # the commit itself may have hung
                self._lock.release()
            except Fault as fault:
                self._logbook.note(Kind.REFUSED, way, Reason.FAULT, f"unlock; {fault}")
                raise
        return Reason.ADMITTED

    def relock(self) -> None:
        if self._lock:
            self._lock.relock()

    def set_lockdown(self, on: bool, way: Way) -> None:
        """In lockdown nothing but the exit button releases the strike."""
        with self._guard:
            if on:
                self.relock()
            self._set_switch("lockdown", on, Kind.LOCKDOWN_ON if on else Kind.LOCKDOWN_OFF, way)

    def set_voice_entry(self, on: bool, way: Way) -> None:
        kind = Kind.VOICE_ENTRY_ON if on else Kind.VOICE_ENTRY_OFF
        self._set_switch("voice_entry_off", not on, kind, way)

    def clear_lockout(self, way: Way) -> None:
        with self._guard, self._logbook.transaction():
            self._lockout.clear()
            self.log(Kind.LOCKOUT_CLEARED, way)
        self._refresh()

    def open_window(self, person: str | None, way: Way, asked_s: float | None = None) -> None:
        """Supply the second factor for one entry: by `person`, or with `None` by anyone."""
        asked_s = self._clock.monotonic() if asked_s is None else asked_s
        with self._guard:
            if person is not None:
                if (known := self._ledger.person(person)) is None:
                    raise BadInput(f"nobody called {person!r} is enrolled")
                person = known.name
            self.log(Kind.WINDOW_OPENED, way, person)
            self._windows[person] = asked_s + self.policy.second_factor_window_s

    def request(self, trigger: Trigger) -> Future[Outcome]:
        """Ask for an attempt. There is no queue: a busy door refuses at once."""
        result: Future[Outcome] = Future()
        if not self._turns.offer(trigger, result):
            result.set_result(Outcome.refused(Reason.BUSY))
            if self.status().paused or trigger.way is not Way.BUTTON:  # not an impatient finger
                with suppress(Fault), self._logbook.transaction():
                    self._log_refusal(trigger, result.result())
        return result

    # The attendant's side of an attempt

    def serve(self, attempt: Callable[[Trigger], Outcome], timeout_s: float) -> bool:
        """Wait for a trigger and run `attempt` on it. Return whether there was one."""

        def to_its_end(trigger: Trigger) -> Outcome:
            try:
                return attempt(trigger)
            except Exception as error:
                if self._lockout.charged:  # or a sound that trips a bug would draw free codes
                    self.conclude(trigger, Outcome.refused(Reason.FAULT, type(error).__name__))
                raise

        return self._turns.serve(to_its_end, timeout_s)

    def pause(self, timeout_s: float) -> AbstractContextManager[None]:
        """Keep attempts away, once any that is under way has ended."""
        return self._turns.pause(timeout_s)

    def barrier(self) -> Reason | None:
        """What stops any voice from counting just now."""
        with self._guard:
            if self._switch("lockdown"):
                return Reason.LOCKDOWN
            if self._switch("voice_entry_off"):
                return Reason.VOICE_ENTRY_OFF
            return Reason.LOCKED_OUT if self._lockout.remaining_s() else None

    def charge(self) -> None:
        """Call before inviting the visitor to speak."""
        with self._guard, self._logbook.transaction():
            self._lockout.charge()

    def conclude(self, trigger: Trigger, heard: Outcome) -> Outcome:
        """Apply the rules as they stand now to what was heard, log it, and move the strike."""
        heard_s = self._clock.monotonic()  # before any lock, whose holder may be stuck on the disk
        with self._guard:
            try:
                with self._logbook.transaction():  # so that no change slips in after its check
                    outcome = self._settle(trigger, heard, heard_s)
                if outcome.decision.accepted:
                    self._require_fresh(heard_s)  # the commit itself may have hung
                    if self._lock and trigger.way is not Way.LOGIN:
                        self._lock.release()
            except Fault as fault:
                self._lockout.start_wait()
                outcome = Outcome.refused(Reason.FAULT, str(fault))
                with suppress(Fault), self._logbook.transaction():
                    self._log_refusal(trigger, outcome)
        self._refresh()
        return outcome

    def _settle(self, trigger: Trigger, heard: Outcome, heard_s: float) -> Outcome:
        name = heard.decision.person
        if name is not None and heard.revision not in (None, self._ledger.revision()):
            name = None
            heard = Outcome.refused(Reason.BUSY, "people or the bank changed during the attempt")
        if name is not None:
            reason = self.barrier() or self._refusal_of(name)
            if reason is None:
                self._ledger.set_setting("last_person", name)
                self.log(Kind.ADMITTED, trigger.way, name, Reason.ADMITTED)
                self._require_fresh(heard_s)
                self._lockout.clear()
                return heard
            heard = replace(heard, decision=replace(heard.decision, reason=reason))
        self._log_refusal(trigger, heard, name)
        if heard.decision.reason is Reason.NO_ANSWER:
            self._lockout.excuse_silence()
        if wait_s := self._lockout.start_wait():
            self.log(Kind.LOCKOUT, trigger.way, detail=f"{wait_s:.0f} s")
        return heard

    def _refusal_of(self, name: str) -> Reason | None:
        person = self._ledger.person(name)
        if person is None:
            return Reason.NOT_ENROLLED
        trusted = self._clock.trusted()
        if reason := rules.refusal(person.access, self._clock.now(), clock_trusted=trusted):
            return reason
        if self.policy.second_factor or person.access.second_factor:
            for holder in (name, None):
                if self._clock.monotonic() < self._windows.pop(holder, -1.0):
                    return None
            return Reason.NO_SECOND_FACTOR
        return None

    def _log_refusal(self, trigger: Trigger, heard: Outcome, name: str | None = None) -> None:
        decision = heard.decision
        notes = [heard.detail] if heard.detail else []
        if name is None and trigger.person:
            notes.append(f"claimed to be {trigger.person}")
        elif name is None and decision.speaker:
            notes.append(f"sounded like {decision.speaker}")
        self.log(Kind.REFUSED, trigger.way, name, decision.reason, "; ".join(notes))
        if trigger.way is Way.BUTTON and name is None:
            self.log(Kind.DOORBELL, trigger.way)

    def _require_fresh(self, granted_s: float) -> None:
        if self._clock.monotonic() - granted_s > STALE_GRANT_S:
            raise Fault("the disk took too long to log the entry, so the door stayed locked")

    # Stored state

    def _switch(self, key: str) -> bool:
        return self._ledger.setting(key) not in (None, "0")

    def _set_switch(self, key: str, on: bool, kind: Kind, way: Way) -> None:
        with self._guard, self._logbook.transaction():
            if on != self._switch(key):
                self._ledger.set_setting(key, str(int(on)))
                self.log(kind, way)
        self._refresh()

    def _refresh(self) -> None:
        with suppress(Fault), self._guard, self._logbook.transaction():
            self._lockout.save_progress()
            self._panel.update(
                lockdown=self._switch("lockdown"),
                voice_entry=not self._switch("voice_entry_off"),
                locked_out=self._lockout.remaining_s() > 0,
                last_person=self._ledger.setting("last_person"),
            )
        self._panel.update(clock_trusted=self._clock.trusted())
        self._logbook.retry()
