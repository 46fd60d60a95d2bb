"""Commands that tighten access. They hold from the moment they arrive, whatever the disk does.

Each is queued in memory and stored by another thread. An entry needs the disk too, and stores the
queue before it reads any rule. So no entry can overtake a restriction.
"""

import threading
from collections.abc import Callable, Hashable
from concurrent.futures import Future
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from typing import Any, TypeVar

from softer.door.audit import AuditLog, Log
from softer.door.events import Kind, Way
from softer.door.ports import Clock, Storage
from softer.errors import BadInput, Damaged, Fault

Result = TypeVar("Result")


class Restrictions:
    def __init__(self) -> None:
        self.received = 0  # so that an entry can tell whether one came while it was being logged
        self._unstored: dict[Hashable, tuple[Callable[[], Any], Future[Any]]] = {}
        self._changed = threading.Condition()
        self._storing = threading.Lock()

    def add(self, write: Callable[[], Result], switch: str | None = None) -> Future[Result]:
        """Return at once. Repeats for a `switch` share the place of one that is still queued."""
        with self._changed:
            self.received += 1
            self._changed.notify_all()
            return self._unstored.setdefault(switch or object(), (write, Future()))[1]

    def wait(self, timeout_s: float) -> None:
        with self._changed:
            self._changed.wait_for(lambda: self._unstored, timeout_s)

    def store(self) -> None:
        """Write the queue, in order. Raise `Fault` and keep the rest if the store fails."""
        with self._storing:
            while self._unstored:
                with self._changed:
                    command, (write, result) = next(iter(self._unstored.items()))
                try:
                    result.set_result(write())
                except (BadInput, Damaged) as error:  # no later try would do better
                    result.set_exception(error)
                with self._changed:
                    del self._unstored[command]


@dataclass(frozen=True, eq=False)
class _Engagement:
    arrived_s: float


class Switch:
    """A stored restriction on the whole door. If its setting is damaged, it counts as engaged."""

    def __init__(
        self,
        setting: str,
        events: tuple[Kind, Kind],
        restrictions: Restrictions,
        store: Storage,
        audit: AuditLog,
        clock: Clock,
    ) -> None:
        """`events` are those for engaging it and for lifting it."""
        self.damaged = False
        self._setting = setting
        self._engaged_event, self._lifted_event = events
        self._restrictions = restrictions
        self._store = store
        self._audit = audit
        self._clock = clock
        self._mutex = threading.Lock()
        self._stored = False
        self._commanded: _Engagement | None = None  # the latest to engage it, until it is lifted

    @property
    def engaged(self) -> bool:
        """As of the last `read`, or any command since. This never waits."""
        return self._commanded is not None or self._stored

    def read(self) -> bool:
        with self._audit.transaction():
            value = None
            with suppress(Damaged):
                value = self._store.setting(self._setting)
            self._stored, self.damaged = value != "0", value not in ("0", "1")
        return self.engaged

    def engage(self, way: Way, operator: str | None) -> Future[None]:
        """Return at once. The result comes when it is stored."""
        with self._mutex:
            self._commanded = _Engagement(self._clock.monotonic())
        return self._restrictions.add(
            lambda: self._audit.restrict(partial(self._write, True, way, operator)), self._setting
        )

    def lift(self, way: Way, operator: str | None, asked_s: float) -> None:
        """Raise `Fault` if it cannot be stored, or a later command has engaged the switch."""
        commanded = self._commanded
        self._restrictions.store()
        with self._audit.transaction():
            overtaken = self._commanded is not commanded or (
                commanded is not None and commanded.arrived_s > asked_s
            )
            if not overtaken:
                self._write(False, way, operator, self._audit.write)
        if overtaken:
            raise Fault(f"{self._engaged_event} came after this command, and stands")
        with self._mutex:
            if self._commanded is commanded:
                self._commanded, self._stored = None, False

    def _write(self, engaged: bool, way: Way, operator: str | None, log: Log) -> None:
        self.read()
        if self.damaged or self._stored != engaged:
            self._store.set_setting(self._setting, str(int(engaged)))
            log(self._engaged_event if engaged else self._lifted_event, way, operator=operator)
