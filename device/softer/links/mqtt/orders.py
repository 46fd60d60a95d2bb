"""Orders: commands that tighten access at a whole site, and that the broker keeps for its doors.

The broker replays each at every reconnection. So a door remembers those that it has obeyed, or a
replay would undo what the owner has lifted since. If that memory is lost, they are obeyed again.
"""

import json
import threading
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from typing import Self

from softer.admin.suspensions import Suspensions
from softer.door.audit import Log
from softer.door.controller import Controller
from softer.door.events import Way
from softer.errors import Damaged, Fault
from softer.links.mqtt.commands import MOST_WAITING, CommandRefused, Refusal
from softer.links.rate_limit import RateLimit
from softer.replication.register import digest, new_id
from softer.store.store import Store

MOST_REMEMBERED = 1000  # Mosquitto's default `max_queued_messages`
_OBEYED = "mqtt_orders_obeyed"  # a setting: on each line an order's key, and any person's id


@dataclass(frozen=True)
class Order:
    """What tells one order from another. No name enters it, not even as a digest."""

    topic_digest: str
    id: str  # the same at every door
    dated: bool
    replayed: bool  # sent because the door has subscribed, not because it was just published

    @classmethod
    def of(cls, topic: str, payload: bytes | bytearray, *, replayed: bool) -> Self:
        """Of a well-formed command. Its `sent_at` is only a label, compared with no clock."""
        fields = json.loads(payload)
        sent_at = fields.get("sent_at")
        id_ = digest(ascii((topic, fields["command"], sent_at)).encode())
        return cls(digest(topic.encode()), id_, sent_at is not None, replayed)

    @property
    def key(self) -> str:
        return f"{self.topic_digest} {self.id}"


class Orders:
    """Also serves the suspensions that are sent to one door, which need no memory.

    Only `load` and `resume` wait for the disk. The rest is for the network thread, and writes
    through the queue of restrictions, which no entry overtakes.
    """

    def __init__(
        self, controller: Controller, store: Store, refuse: Callable[[Refusal], None]
    ) -> None:
        self._controller = controller
        self._store = store
        self._refuse = refuse
        self._suspensions = Suspensions(controller, store, Way.MQTT)
        self._obeyed: list[str] = []  # as last read or written
        self._room = threading.Semaphore(MOST_WAITING)
        self._queued = 0
        self._restatements = RateLimit()

    @property
    def other_changes(self) -> int:
        """How many changes of access have come by other means. It never reads too low."""
        own = self._queued
        return self._controller.restrictions.received - own

    def load(self) -> None:
        with suppress(Fault):
            self._obeyed = self._read()

    def has_obeyed(self, order: Order) -> bool:
        return order.replayed and order.key in self._obeyed

    def remember(self, order: Order) -> None:
        """Call after obeying it, so that it is stored after its effect."""
        with suppress(CommandRefused):
            self._queue(lambda obeyed, _: _with(obeyed, order.key))

    def withdraw(self, topic: str) -> None:
        """This lifts nothing. It only lets the same order count as new."""
        start = digest(topic.encode())
        self._queue(lambda obeyed, _: [each for each in obeyed if not each.startswith(start)])

    def suspend(self, name: str, asked_s: float, order: Order | None) -> None:
        def write(obeyed: list[str], log: Log) -> list[str]:
            replay = order if order and order.replayed else None
            if (person := self._store.person(name)) is None:
                if replay and any(each.startswith(replay.key) for each in obeyed):
                    return obeyed
                self._refuse(Refusal.FAILED)
                return _with(obeyed, order.key) if order else obeyed
            record = self._store.record_of(person)
            # An order for someone who was then removed spares the next holder of the name.
            holders = (person.id, *record.follows)
            if replay and any(f"{replay.key} {each}" in obeyed for each in holders):
                return obeyed
            if order and order.dated and not record.has_seen(order.id):
                # One change at every door, so that a later resume at any of them ends it.
                self._suspensions.suspend(person, order.id, asked_s, log)
            elif not (replay and replay.dated):  # or a sync has brought it, and what followed
                restated = self._restatements.admits(person.id, asked_s)  # each grows the record
                self._suspensions.suspend(person, new_id() if restated else None, asked_s, log)
            return _with(obeyed, f"{order.key} {person.id}") if order else obeyed

        self._queue(write)

    def resume(self, name: str, asked_s: float, other_changes: int) -> None:
        """`other_changes` is as it stood when the command arrived."""
        self._controller.restrictions.store()
        with self._controller.audit.transaction():
            if self.other_changes != other_changes:
                raise Fault("access was changed after this command came")
            self._suspensions.resume(name, asked_s)

    def _queue(self, change: Callable[[list[str], Log], list[str]]) -> None:
        def write(log: Log) -> list[str]:
            before = self._read()
            if (after := change(before, log)) != before:
                self._store.set_setting(_OBEYED, "\n".join(after))
            return after

        def store() -> None:
            try:
                self._obeyed = self._controller.audit.restrict(write)
            except Damaged:  # the person, whom the door therefore refuses
                self._refuse(Refusal.FAILED)

        if not self._room.acquire(blocking=False):
            raise CommandRefused(Refusal.FLOODING)
        self._controller.restrictions.add(store).add_done_callback(lambda _: self._room.release())
        self._queued += 1

    def _read(self) -> list[str]:
        with suppress(Damaged):
            return (self._store.setting(_OBEYED) or "").splitlines()
        return []


def _with(obeyed: list[str], line: str) -> list[str]:
    return obeyed if line in obeyed else [*obeyed, line][-MOST_REMEMBERED:]
