"""Backup and restore, a person at a time so that a small Pi never holds them all twice."""

from dataclasses import dataclass
from datetime import datetime
from typing import Annotated

from msgspec import Meta, field

from softer.admin.requests.base import Request
from softer.door.access import Person
from softer.door.events import Event
from softer.replication.records import PersonRecord, SharedRecord


@dataclass(frozen=True)
class Enrollment:
    person: Person
    template: bytes | None  # `None` for someone without a voice
    record: PersonRecord | None = None  # `None` in a backup from before store format 3


class CheckStore(Request[None], frozen=True):
    """Fails if the file's structure is damaged, so that records could be missing unnoticed."""


class BeginBackup(Request[tuple[Person, ...]], frozen=True):
    store_format: int = 1  # that the backup holds. An earlier one would drop rules


class ExportPerson(Request[Enrollment], frozen=True):
    name: str


class ExportSharedRecords(Request[tuple[SharedRecord, ...]], frozen=True):
    """Groups, holidays and tombstones."""


class OfferPerson(Request[None], frozen=True):
    """Hold someone for `Restore`. `replaces` is who the owner was told has that name now."""

    enrollment: Enrollment = field(name="enrolment")
    replaces: Person | None = field()
    named: bool = False  # by the owner, who thereby lets them back in


class OfferEvents(Request[None], frozen=True):
    """Hold a page of a backup's log for `Restore`."""

    events: tuple[Event, ...]
    pruned_until: datetime | None = None


@dataclass(frozen=True)
class Review:
    """What stands in the way of restoring one person."""

    name: str
    objection: str | None  # why they must be named
    similar: tuple[str, ...]  # others at this door whose voice theirs matches


class ReviewOffers(Request[tuple[Review, ...]], frozen=True):
    pass


class Restore(Request[None], frozen=True):
    """Store all that was offered, and any `bank`, in one transaction."""

    rig: str
    bank: bytes | None = None
    leave_out: tuple[str, ...] = ()
    similar: tuple[str, ...] = ()  # whose match with another voice the owner has confirmed
    records: tuple[SharedRecord, ...] = ()  # groups, holidays and tombstones
    removals: tuple[str, ...] = ()  # digests of names, from before store format 3
    door_name: str | None = None  # for a door that has none
    last_event_id: Annotated[int, Meta(ge=0, lt=2**53)] = 0  # so that no id is given out again
