"""What starts an attempt, what comes of it, and the queue between the two."""

import queue
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import contextmanager
from dataclasses import dataclass, field

from softer.door.events import Way
from softer.door.status import StatusDisplay
from softer.errors import BadInput
from softer.identity.decision import Decision, Reason


@dataclass(frozen=True)
class Trigger:
    way: Way
    person: str | None = None  # named by a badge, keypad or login: a one-to-one check
    second_language: bool = False
    account: str | None = None  # that a login asks for
    canceled: Callable[[], bool] = field(default=lambda: False, compare=False)


@dataclass(frozen=True)
class Outcome:
    decision: Decision
    distance_m: float | None = None
    detail: str = ""

    @classmethod
    def refused(cls, reason: Reason, detail: str = "") -> "Outcome":
        return cls(Decision(reason), detail=detail)


class Refused(Exception):
    """Ends an attempt at the step that raises it."""

    def __init__(self, reason: Reason, detail: str = "") -> None:
        super().__init__(reason, detail)
        self.reason = reason
        self.detail = detail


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
