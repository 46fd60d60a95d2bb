"""The table of the records that doors share."""

import re
from collections.abc import Collection, Iterable
from contextlib import suppress
from typing import TypeVar

import msgspec

from softer.door.groups import SharedRules
from softer.errors import BadInput, Damaged
from softer.replication.credentials import CredentialHistory
from softer.replication.records import (
    GROUP_PREFIX,
    HOLIDAYS,
    GroupRecord,
    HolidayRecord,
    PersonRecord,
    SharedRecord,
    Tombstone,
    name_digest,
)
from softer.replication.register import canonical, digest
from softer.store import schema
from softer.store.events import EventStore

RecordType = TypeVar("RecordType", bound=SharedRecord)

_DECODER: msgspec.json.Decoder[SharedRecord] = msgspec.json.Decoder(SharedRecord)
_ID_IN_TEXT = re.compile(r'"id":"([^"]*)"')
_AMONG = "key IN (SELECT value FROM json_each(?))"


class RecordStore(EventStore):
    """A damaged record reads as absent, and `damaged_records` tells which it may have been."""

    def records(self, ids: Collection[str] | None = None) -> dict[str, SharedRecord]:
        if ids is None:
            return self._records("1")
        return self._records(_AMONG, _as_json(ids))

    def records_of_type(self, kind: type[RecordType]) -> list[RecordType]:
        start = f'{{"type":"{kind.__struct_config__.tag}"*'
        found = self._records("record GLOB ?", start).values()
        return [record for record in found if isinstance(record, kind)]

    def record_digests(self) -> dict[str, str]:
        """By id. Two doors agree on a record if they agree on its digest."""
        return {key: digest(canonical(record)) for key, record in self.records().items()}

    def damaged_records(self) -> list[set[str]]:
        """For each, the ids that it gives. A row holds its id twice, so one is usually right."""
        return list(self._damaged_rows().values())

    def put_records(self, records: Iterable[SharedRecord]) -> None:
        """These alone. `PeopleStore` keeps the people in step with their records."""
        records = list(records)
        with self.transaction() as connection:
            connection.execute(
                f"DELETE FROM records WHERE {_AMONG}", [_as_json(each.id for each in records)]
            )
            for record in records:
                schema.insert_record(connection, self._keeping_history(record))

    def saved_history(self, person_id: str) -> CredentialHistory:
        """The second copy of their badges and PINs. Raise `Damaged` if it cannot be trusted."""
        text = self.setting(_history_key(person_id))
        return msgspec.json.decode(text or "{}", type=CredentialHistory)

    def drop_superseded_damage(self) -> None:
        """Delete each damaged row whose record has been stored again."""
        with self.transaction():
            for rowid, ids in self._damaged_rows().items():
                if self.records(ids):
                    self._rows("DELETE FROM records WHERE rowid = ?", rowid)

    def removed_as(self, name: str) -> list[str]:
        """The ids of those who had that name when they were removed."""
        found = self._records("instr(record, ?)", name_digest(name)).values()
        return [record.id for record in found if isinstance(record, Tombstone)]

    def shared_rules(self) -> SharedRules:
        door, groups, holidays = None, [], None
        with self._within("BEGIN"):
            with suppress(Damaged):
                door = self.setting(schema.DOOR_NAME)
            found = self._records("key = ? OR key GLOB ?", HOLIDAYS, f"{GROUP_PREFIX}*")
        for _, record in sorted(found.items()):
            if isinstance(record, HolidayRecord):
                holidays = record.holidays
            elif isinstance(record, GroupRecord) and not record.is_removed:
                groups.append(record.group)
        return SharedRules(door, tuple(groups), holidays)

    def _keeping_history(self, record: SharedRecord) -> SharedRecord:
        """Revocations are stored twice, so whatever replaces a damaged record still has them."""
        if isinstance(record, PersonRecord | Tombstone):
            with suppress(Damaged):
                record = record.with_history(self.saved_history(record.id))
            if (history := record.credential_history) != CredentialHistory():
                self.set_setting(_history_key(record.id), canonical(history).decode())
        return record

    def _records(self, where: str, *values: object) -> dict[str, SharedRecord]:
        records = {}
        for key, stored, text in self._rows(f"SELECT * FROM records WHERE {where}", *values):
            with suppress(msgspec.DecodeError, BadInput):
                if stored == schema.checksum(key, text):
                    records[key] = _DECODER.decode(text)
        return records

    def _damaged_rows(self) -> dict[int, set[str]]:
        return {
            rowid: {str(key), *_ID_IN_TEXT.findall(str(text))}
            for rowid, key, stored, text in self._rows("SELECT rowid, * FROM records")
            if stored != schema.checksum(key, text)
        }


def _history_key(person_id: str) -> str:
    return f"credentials {person_id}"


def _as_json(ids: Iterable[str]) -> str:
    return msgspec.json.encode(list(ids)).decode()
