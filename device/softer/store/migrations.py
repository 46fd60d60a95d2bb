"""From each earlier format of the store to the next. A damaged row is carried over as damaged."""

import io
import sqlite3
import zipfile
import zlib
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import replace

import msgspec

from softer.door.access import Person, name_key
from softer.door.events import Kind
from softer.errors import BadInput
from softer.replication.records import (
    HOLIDAYS,
    HolidayRecord,
    PersonRecord,
    Tombstone,
    name_digest,
)
from softer.replication.register import digest, new_id
from softer.store.schema import (
    CURRENT_BANK,
    LOG_PRUNED,
    PREVIOUS_BANK,
    REQUIRED_SETTINGS,
    TABLES,
    checksum,
    insert,
    insert_record,
    skip_event_ids,
)

# Before format 3 a person had no id. Backups of those formats are converted with these too.


def first_record(person: Person, template: bytes) -> PersonRecord:
    """The same at every door that holds this enrollment, however it has adapted there.

    The id is a digest of the name and the enrolled voice. Without the voice, it reveals no name.
    """
    voice = new_id().encode()
    with suppress(zipfile.BadZipFile, KeyError), zipfile.ZipFile(io.BytesIO(template)) as arrays:
        voice = arrays.read("voice.sums.npy")
    person_id = digest(name_key(person.name).encode() + voice)
    return PersonRecord.of(replace(person, id=person_id), person_id, person_id)


class LoggedIds:
    """Tells whom each event named. Give it the newest first: a removal parts two of one name."""

    def __init__(self, enrolled: Mapping[str, str], removed: Mapping[str, str]) -> None:
        """Ids by name, and by the digest of a name."""
        self._ids = {name.casefold(): person_id for name, person_id in enrolled.items()}
        self._removed = dict(removed)

    def __call__(self, kind: object, name: str | None) -> str | None:
        if name is not None and kind == Kind.REMOVED:
            self._ids[name.casefold()] = self._removed.pop(name_digest(name), "") or new_id()
        return name and self._ids.get(name.casefold())


# Format 1 had no checksums. A row that is visibly damaged is carried over without one.

_FORMAT_1_TABLES = ("templates", "people", "banks", "settings", "events")
_FORMAT_1_SETTINGS = {
    *REQUIRED_SETTINGS,
    *("revision", "last_person", "write_test", "mqtt_cursor", "mqtt_commands_passed"),
}
_FORMAT_1_EVENTS_PER_KIND = 10_000
_FORMAT_1_PERSON = {"name", "engine", "has_digits", "enrolled_at", "consented_at", "access"}
_FORMAT_1_ACCESS = {"allow", "valid_from", "valid_until", "suspended", "second_factor", "account"}
_FORMAT_2_TABLES = (
    *(TABLES[table] for table in ("people", "templates", "banks", "settings")),
    "CREATE TABLE removals (key TEXT, checksum INTEGER, removed INTEGER)",
    "CREATE TABLE events (id INTEGER PRIMARY KEY AUTOINCREMENT, at REAL, kind, way, person, "
    "reason, detail, restored, checksum)",
    TABLES["events_by_kind"],
)


def _earlier_person(text: str) -> Person | None:
    """`None` unless every field is there, and no other: a missing rule must not get a default."""
    with suppress(msgspec.DecodeError, BadInput, TypeError, KeyError):
        fields = msgspec.json.decode(text)
        if (set(fields), set(fields["access"])) == (_FORMAT_1_PERSON, _FORMAT_1_ACCESS):
            return msgspec.json.decode(text, type=Person)
    return None


def _set_aside(connection: sqlite3.Connection, tables: tuple[str, ...]) -> None:
    connection.execute("DROP INDEX events_by_kind")
    for table in tables:
        connection.execute(f"ALTER TABLE {table} RENAME TO old_{table}")


def _from_format_1(connection: sqlite3.Connection) -> None:
    _set_aside(connection, _FORMAT_1_TABLES)
    for statement in _FORMAT_2_TABLES:
        connection.execute(statement)
    _checksum_people(connection)
    banks = connection.execute("SELECT bank FROM old_banks ORDER BY id DESC").fetchall()
    for key, (bank,) in zip((CURRENT_BANK, PREVIOUS_BANK), banks, strict=False):
        insert(connection, "banks", key, bank)
    _checksum_settings(connection)
    _checksum_events(connection)
    for table in _FORMAT_1_TABLES:
        connection.execute(f"DROP TABLE old_{table}")


def _checksum_people(connection: sqlite3.Connection) -> None:
    enrolled = set()
    for key, text in connection.execute("SELECT key, person FROM old_people"):
        person = _earlier_person(text)
        if person and name_key(person.name) == key:
            insert(connection, "people", key, text)
            enrolled.add(name_digest(person.name))
        else:
            connection.execute("INSERT INTO people VALUES (?, NULL, ?)", (key, text))
    for key, template in connection.execute("SELECT key, template FROM old_templates"):
        if isinstance(template, bytes) and zlib.crc32(template[:-4]).to_bytes(4) == template[-4:]:
            insert(connection, "templates", key, template)
        else:
            connection.execute("INSERT INTO templates VALUES (?, NULL, ?)", (key, template))
    removed = "SELECT DISTINCT person FROM old_events WHERE kind = ? AND typeof(person) = 'text'"
    for (name,) in connection.execute(removed, (Kind.REMOVED,)):
        with suppress(BadInput):
            if name_digest(name) not in enrolled:
                insert(connection, "removals", name_digest(name), 1)


def _checksum_settings(connection: sqlite3.Connection) -> None:
    settings = dict(connection.execute("SELECT key, value FROM old_settings"))
    if "lockout" in settings:
        settings["lockout"] = f'{{"door": {settings["lockout"]}}}'
    if settings.keys() <= _FORMAT_1_SETTINGS:  # or the unknown key may be the lockdown's, damaged
        settings = REQUIRED_SETTINGS | settings
    for key, value in settings.items():
        insert(connection, "settings", key, value)


def _checksum_events(connection: sqlite3.Connection) -> None:
    connection.executemany(
        "INSERT INTO events VALUES (?, ?, ?, ?, ?, ?, ?, 0, ?)",
        ((*row, checksum(*row, 0)) for row in connection.execute("SELECT * FROM old_events")),
    )
    full = "SELECT kind, min(at) FROM old_events GROUP BY kind HAVING count(*) >= ?"
    pruned = dict(connection.execute(full, (_FORMAT_1_EVENTS_PER_KIND,)))
    insert(connection, "settings", LOG_PRUNED, msgspec.json.encode(pruned).decode())


# Format 2 knew people by name alone.

_CHANGED_IN_FORMAT_3 = ("people", "templates", "removals", "events")


def _from_format_2(connection: sqlite3.Connection) -> None:
    _set_aside(connection, _CHANGED_IN_FORMAT_3)
    for table in ("people", "records", "templates", "events", "events_by_kind"):
        connection.execute(TABLES[table])
    insert_record(connection, HolidayRecord(HOLIDAYS))
    _identify_events(
        connection, LoggedIds(_identify_people(connection), _identify_removals(connection))
    )
    connection.execute("DELETE FROM settings WHERE key = 'mqtt_commands_passed'")  # it held names
    for table in _CHANGED_IN_FORMAT_3:
        connection.execute(f"DROP TABLE old_{table}")


def _identify_people(connection: sqlite3.Connection) -> dict[str, str]:
    ids = {}
    template_rows = dict(connection.execute("SELECT key, rowid FROM old_templates"))
    for key, stored, text in connection.execute("SELECT * FROM old_people"):
        query = "SELECT checksum, template FROM old_templates WHERE rowid = ?"
        found = connection.execute(query, [template_rows.pop(key, None)]).fetchone()
        template = found[1] if found and found[0] == checksum(key, found[1]) else None
        person = _earlier_person(text)
        if person is None or stored != checksum(key, text):
            connection.execute("INSERT INTO people VALUES (?, NULL, ?)", (key, text))
            continue
        record = first_record(person, template or b"")
        ids[person.name] = record.id
        insert_record(connection, record)
        text = msgspec.json.encode(replace(person, id=record.id)).decode()
        insert(connection, "people", key, text)
        if template:
            insert(connection, "templates", record.id, template)
    for key in template_rows:  # whose person is lost
        connection.execute("INSERT INTO people VALUES (?, NULL, '')", [key])
    return ids


def _identify_removals(connection: sqlite3.Connection) -> dict[str, str]:
    ids = {}
    for key, stored, value in connection.execute("SELECT * FROM old_removals"):
        if stored == checksum(key, value):
            ids[key] = new_id()
            insert_record(connection, Tombstone(ids[key], frozenset([key])))
        else:
            connection.execute("INSERT INTO records VALUES (?, NULL, '')", [new_id()])
    return ids


def _identify_events(connection: sqlite3.Connection, id_of: LoggedIds) -> None:
    for row in connection.execute("SELECT * FROM old_events ORDER BY id DESC"):
        *fields, restored, stored = row
        whole, person_id = stored == checksum(*row[:-1]), None
        with suppress(BadInput, AttributeError):  # a name that was damaged in format 1
            person_id = id_of(fields[2], fields[4])
        fields += [None, person_id, None, None, restored]
        fields.append(checksum(*fields) if whole else None)
        connection.execute(f"INSERT INTO events VALUES ({', '.join('?' * len(fields))})", fields)
    used = connection.execute("SELECT max(seq) FROM sqlite_sequence").fetchone()[0]
    skip_event_ids(connection, used or 0)


# By the format that each starts from. Call them inside a transaction.
MIGRATIONS: dict[int, Callable[[sqlite3.Connection], None]] = {1: _from_format_1, 2: _from_format_2}
