"""Writing the audit log."""

import logging
import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from datetime import UTC, datetime, timedelta
from functools import partial
from typing import Any, TypeVar

from softer.door.events import Event, Kind, Measurement, Way
from softer.door.ports import Clock, Storage
from softer.errors import Damaged, Fault
from softer.identity.decision import Reason

RETRY_S = 30.0
_BEFORE_ANY_EVENT = datetime(1970, 1, 1, tzinfo=UTC)

Result = TypeVar("Result")
Log = Callable[..., None]  # as `AuditLog.write`

logger = logging.getLogger(__name__)


class AuditLog:
    """The one writer of the audit log. `failure` says why the last write failed, if it did."""

    def __init__(self, store: Storage, clock: Clock) -> None:
        self.failure: str | None = None
        self._store = store
        self._clock = clock
        self._failed_s = -math.inf

    @contextmanager
    def transaction(self) -> Iterator[None]:
        """A change and its event are stored together, or not at all."""
        try:
            with self._store.transaction():
                yield
        except Damaged:
            raise
        except Fault as fault:
            self.failure, self._failed_s = str(fault), self._clock.monotonic()
            raise

    def write(
        self,
        kind: Kind,
        way: Way,
        person: str | None = None,
        reason: Reason | None = None,
        detail: str = "",
        *,
        operator: str | None = None,
        person_id: str | None = None,
        measured: Measurement | None = None,
        nearest: str | None = None,
    ) -> None:
        """Raise `Fault` if the event is not stored, so that what it allows does not happen.

        The store fills in the ids of those who are enrolled.
        """
        about = person, reason, detail, 0, operator, person_id, measured, nearest
        event = Event(self._clock.now(), kind, way, *about)
        with self.transaction():
            self._store.append(event)

    def try_write(self, kind: Kind, way: Way, *more: Any, **named: Any) -> None:
        """For what has happened anyway. Without a store, it goes to the daemon's journal."""
        try:
            self.write(kind, way, *more, **named)
        except Fault:
            detail = named.get("detail", "")
            logger.warning("Missing from the audit log: %s by way of %s. %s", kind, way, detail)

    def restrict(self, change: Callable[[Log], Result]) -> Result:
        """Store a change that tightens access with its event, or else without it.

        Damage to the log alone must not keep a lockdown from surviving a restart.
        """
        try:
            with self.transaction():
                return change(self.write)
        except Damaged:
            raise
        except Fault:
            events: list[Callable[[], None]] = []
            with self.transaction():
                result = change(lambda *a, **k: events.append(partial(self.try_write, *a, **k)))
            for write in events:
                write()
            return result

    def retry(self) -> None:
        """Call often. Only a write shows that a failed store works again."""
        if self.failure and self._clock.monotonic() - self._failed_s >= RETRY_S:
            with suppress(Fault):
                with self.transaction():
                    self._store.set_setting("write_test", self._clock.now().isoformat())
                self.failure = None

    def prune(self, days: int) -> None:
        """Drop events older than `days`, but never on the word of a clock that is not set."""
        now = self._clock.now()
        before = now - timedelta(days) if self._clock.trusted() else _BEFORE_ANY_EVENT
        with suppress(Fault), self.transaction():
            self._store.prune_events(before, now)
