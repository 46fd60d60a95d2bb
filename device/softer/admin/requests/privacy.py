"""Consent, a copy of what is kept about someone, and its erasure."""

from dataclasses import dataclass
from typing import Annotated

from msgspec import Meta

from softer.admin.requests.base import Request
from softer.admin.requests.people import Change, Id
from softer.door.access import Person
from softer.door.events import Event
from softer.door.groups import Group
from softer.replication.records import Consent

NOTICE = (
    "The door keeps a description of your voice, but no recordings, to let you in, and logs your "
    "visits. Its owner may copy the description to their other doors and to backups. You can ask "
    "for a copy of your data, or to have it erased."
)

LONGEST_NOTICE = 4000

Notice = Annotated[str, Meta(min_length=1, max_length=LONGEST_NOTICE)]


class RecordConsent(Change[Person], frozen=True):
    """Add one. None is ever changed."""

    name: str
    notice: Notice = NOTICE


@dataclass(frozen=True)
class PersonalData:
    name: str
    person: Person | None  # `None` once they are removed
    groups: tuple[Group, ...]
    consents: tuple[Consent, ...]
    events: tuple[Event, ...]  # without anyone else's name
    template: bytes | None
    badges: int = 0  # how many: only their hashes are kept
    pins: int = 0


class ExportPersonalData(Request[PersonalData], frozen=True):
    name: str
    template: bool = False


@dataclass(frozen=True)
class Erasure:
    ids: tuple[str, ...]  # more than one if the name was given again after a removal
    pseudonyms: tuple[str, ...]


class ErasePerson(Request[Erasure], frozen=True):
    """Remove them if they are enrolled, and take their name out of every file."""

    name: str
    ids: tuple[Id, ...] = ()  # as for `RemovePerson`
