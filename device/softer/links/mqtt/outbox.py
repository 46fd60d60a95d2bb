"""The audit log, read as a queue: a stored cursor marks how far the broker has taken it."""

import math
import time
from collections import deque
from collections.abc import Callable

from softer.door.events import Event
from softer.errors import Damaged
from softer.links.mqtt.connection import Ack
from softer.store.store import Store

LATE_AFTER_S = 10.0  # by then a visitor has gone in, or gone away
RETRY_S = 1.0
# After a broker's restart the door is often back before its subscribers. This also covers a
# restart of Home Assistant, and keeps a door that has none from holding back a year's events.
WAIT_FOR_SUBSCRIBER_S = 10 * 60.0
# With the cursor damaged, this many events are sent again: days of outage at a busy door, yet
# seconds of sending, where the whole log would hold up new events for minutes.
RESENT_AFTER_DAMAGE = 1000
_BATCH = 50
_CURSOR = "mqtt_cursor"


class Outbox:
    """Sends each event at least once, and in order.

    Two threads share it. One calls `load` and `save`, which use the store and may raise `Fault`.
    The network thread calls `reconnected` and `deliver`, which use memory alone.
    """

    def __init__(self, store: Store, now_s: Callable[[], float] = time.monotonic) -> None:
        self._store = store
        self._now_s = now_s
        # Each with the earliest monotonic time at which it can have been logged. Its own date
        # comes from a clock that may step.
        self._pending: deque[tuple[Event, float]] = deque()
        self._changed_s: float | None = -math.inf  # the first commit since the log was read
        self._loaded_id: int | None = None
        self._sent_id: int | None = None
        self._saved_id: int | None = None
        self._resume_s = -math.inf  # nothing is sent before this, and what is older is late
        self._no_subscriber_since_s: float | None = None
        store.watch(self._note_commit)

    def load(self) -> None:
        """Read the next few events into memory, if there is room."""
        if self._loaded_id is None:
            self._loaded_id = self._sent_id = self._stored_cursor()
        changed_s = self._changed_s
        if changed_s is None or len(self._pending) >= _BATCH:
            return
        self._changed_s = None  # first, so that a commit during the read is not missed
        caught_up = False
        try:
            events = self._store.events(self._loaded_id, limit=_BATCH, restored=False)
            caught_up = len(events) < _BATCH
        finally:
            if not caught_up:
                self._changed_s = changed_s
        for event in events:
            self._pending.append((event, changed_s))
            self._loaded_id = event.id

    def save(self) -> None:
        """Store the cursor, if it has moved."""
        if (sent_id := self._sent_id) != self._saved_id:
            self._store.set_setting(_CURSOR, str(sent_id))
            self._saved_id = sent_id

    def reconnected(self) -> None:
        """Whatever is waiting has waited through an outage."""
        self._resume_s = self._now_s()
        self._no_subscriber_since_s = None

    def deliver(self, send: Callable[[Event, bool], Ack]) -> int:
        """Pass the loaded events to `send`, each with whether it is late. Return how many went."""
        if self._now_s() < self._resume_s:
            return 0
        waiting = len(self._pending)
        for sent in range(waiting):
            event, logged_s = self._pending[0]
            late = logged_s < max(self._resume_s, self._now_s() - LATE_AFTER_S)
            if not self._is_final(send(event, late)):
                self._resume_s = self._now_s() + RETRY_S
                return sent
            self._pending.popleft()
            self._sent_id = event.id
        return waiting

    def _stored_cursor(self) -> int:
        """A door that never had a broker starts from now, not from the beginning of its log."""
        newest = self._store.last_event_id()
        try:
            stored = self._store.setting(_CURSOR)
            return newest if stored is None else min(int(stored), newest)
        except (Damaged, ValueError):
            return max(newest - RESENT_AFTER_DAMAGE, 0)

    def _is_final(self, ack: Ack) -> bool:
        if ack is Ack.NO_SUBSCRIBERS:
            if self._no_subscriber_since_s is None:
                self._no_subscriber_since_s = self._now_s()
            return self._now_s() - self._no_subscriber_since_s >= WAIT_FOR_SUBSCRIBER_S
        self._no_subscriber_since_s = None
        return ack is Ack.SUCCESS

    def _note_commit(self) -> None:
        if self._changed_s is None:
            self._changed_s = self._now_s()
