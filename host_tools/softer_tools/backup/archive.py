"""What a backup holds, and its file."""

from dataclasses import dataclass, replace
from datetime import UTC, datetime
from pathlib import Path

import msgspec

from softer.admin import requests
from softer.admin.requests import Enrollment
from softer.door.events import Event
from softer.errors import BadInput, Fault
from softer.replication.records import SharedRecord
from softer.store import FORMAT_VERSION
from softer.store.migrations import LoggedIds, first_record
from softer_tools.backup import envelope
from softer_tools.client.connection import Door

LARGEST_FILE_BYTES = 500_000_000  # thousands of people


@dataclass(frozen=True)
class Archive:
    store_format: int
    made_at: datetime
    rig: str
    bank: bytes | None
    people: tuple[Enrollment, ...]
    events: tuple[Event, ...] = ()
    pruned_until: datetime | None = None
    removals: tuple[str, ...] = ()  # digests of names, before store format 3
    records: tuple[SharedRecord, ...] = ()  # groups, holidays and tombstones
    door_name: str | None = None

    @classmethod
    def of(cls, door: Door, *, store_damaged: bool = False) -> "Archive":
        """Everything at the door that is whole. `ListDamaged` names whom that leaves out."""
        if (rig := door.ask(requests.GetRig())) is None:
            raise BadInput("there is nothing to back up: no bank, and nobody enrolled")
        listed = door.ask(requests.BeginBackup(FORMAT_VERSION))
        people = tuple(door.ask(requests.ExportPerson(person.name)) for person in listed)
        events: list[Event] = []
        pruned_until, page = None, requests.LogPage((), 0, more=True)
        try:
            while page.more:
                page = door.ask(requests.ReadLog(page.read_to))
                events += page.events
                pruned_until = pruned_until or page.pruned_until
        except Fault:
            if not store_damaged:  # or the people are worth saving with what there is of the log
                raise
        return cls(
            FORMAT_VERSION,
            datetime.now(UTC),
            rig,
            door.ask(requests.GetBank()),
            people,
            tuple(events),
            pruned_until,
            records=door.ask(requests.ExportSharedRecords()),
            door_name=door.ask(requests.GetSharedRules()).door,
        )

    def sealed(self, passphrase: str) -> bytes:
        sealed = envelope.seal(msgspec.json.encode(self), passphrase)
        if len(sealed) > LARGEST_FILE_BYTES:
            raise BadInput(f"this backup would be over the limit of {LARGEST_FILE_BYTES:,} bytes")
        return sealed

    @classmethod
    def unsealed(cls, sealed: bytes, passphrase: str) -> "Archive":
        try:
            archive = msgspec.json.decode(envelope.unseal(sealed, passphrase), type=cls)
        except msgspec.DecodeError as error:
            raise BadInput(f"this release cannot read that backup ({error}); upgrade") from error
        if not 1 <= archive.store_format <= FORMAT_VERSION:
            raise BadInput(
                f"the backup holds store format {archive.store_format}, and this release reads "
                f"up to {FORMAT_VERSION}; upgrade"
            )
        return archive if archive.store_format >= 3 else archive._with_ids()

    def _with_ids(self) -> "Archive":
        """Those that the door gave its people and their events, when it was upgraded."""
        people = []
        for each in self.people:
            person_id = first_record(each.person, each.template or b"").id
            people.append(replace(each, person=replace(each.person, id=person_id)))
        id_of = LoggedIds({each.person.name: each.person.id for each in people}, {})
        events = [replace(e, person_id=id_of(e.kind, e.person)) for e in reversed(self.events)]
        return replace(self, people=tuple(people), events=tuple(reversed(events)))


def read_sealed(path: Path) -> bytes:
    """Read a backup, refusing at once what is not one."""
    with path.open("rb") as file:
        header = file.read(envelope.HEADER_BYTES)
        try:
            envelope.check_header(header)
        except BadInput as error:
            raise BadInput(f"{path}: {error}") from error
        if path.stat().st_size > LARGEST_FILE_BYTES:
            raise BadInput(f"{path}: a backup is at most {LARGEST_FILE_BYTES:,} bytes")
        return header + file.read()
