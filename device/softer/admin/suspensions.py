"""Suspending and resuming someone for a sender who gets no reply, such as home automation."""

import math
from dataclasses import replace

from softer.door.access import Person
from softer.door.audit import Log
from softer.door.controller import Controller
from softer.door.events import Kind, Way
from softer.errors import Fault, NotFound
from softer.replication.register import new_id
from softer.store.people import LocalPerson
from softer.store.store import Store


class Suspensions:
    """Each `asked_s` is when a command arrived, on the monotonic clock."""

    def __init__(self, controller: Controller, store: Store, way: Way) -> None:
        self._controller = controller
        self._store = store
        self._way = way
        self._suspended_s: dict[str, float] = {}  # by id

    def suspend(self, person: Person, change_id: str | None, asked_s: float, log: Log) -> None:
        """Call from the queue of restrictions, inside `AuditLog.restrict`.

        A `change_id` records it even if they are suspended, to beat a resume at another door.
        """
        self._suspended_s[person.id] = asked_s
        if change_id or not person.access.suspended:
            self._write(person, True, change_id or new_id(), log)

    def resume(self, name: str, asked_s: float) -> None:
        """Call inside a transaction, once the queue of restrictions is stored."""
        if (person := self._store.person(name)) is None:
            raise NotFound("nobody of that name is enrolled")  # it may be an erased name
        if self._suspended_s.get(person.id, -math.inf) > asked_s:
            raise Fault("a suspension came after this command, and stands")
        if person.access.suspended:
            self._write(person, False, new_id(), self._controller.log)

    def _write(self, person: Person, suspended: bool, change_id: str, log: Log) -> None:
        access = replace(person.access, suspended=suspended)
        record = self._store.record_of(person).with_access(access, change_id, ["suspended"])
        (changed,) = self._store.put_local([LocalPerson.of(person, record)])
        if changed != person:
            log(Kind.CHANGED, self._way, changed.name, detail=str(changed.access))
