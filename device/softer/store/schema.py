"""The store's format: its tables, the checksum on each row, and the migration from format 1."""

import hashlib
import sqlite3
import time
import zlib
from contextlib import suppress
from functools import lru_cache

import msgspec

from softer.door.access import Person, name_key
from softer.door.events import Kind
from softer.errors import BadInput
from softer.store import FORMAT_VERSION

# Only the log has an index. A damaged one would hide a row that is whole, and the other tables
# are small enough to scan. A checksum comes before a blob, which is then read only when wanted.
_TABLES = (
    "CREATE TABLE people (key TEXT, checksum INTEGER, person TEXT)",
    "CREATE TABLE templates (key TEXT, checksum INTEGER, template BLOB)",
    "CREATE TABLE banks (key TEXT, checksum INTEGER, bank BLOB)",
    "CREATE TABLE settings (key TEXT, checksum INTEGER, value TEXT)",
    "CREATE TABLE removals (key TEXT, checksum INTEGER, removed INTEGER)",
    """CREATE TABLE events (
        id INTEGER PRIMARY KEY AUTOINCREMENT, at REAL, kind TEXT, way TEXT, person TEXT,
        reason TEXT, detail TEXT, restored INTEGER, checksum INTEGER)""",
    "CREATE INDEX events_by_kind ON events (kind, id)",
)
# Every store has these, so that a lost row reads as damage and not as "no lockdown".
REQUIRED_SETTINGS = {"lockdown": "0", "voice_entry_off": "0", "lockout": "{}"}
CURRENT_BANK, PREVIOUS_BANK = "current", "previous"
LOG_PRUNED = "log_pruned"  # a setting: for each kind, the time of the newest event dropped

_ID_EPOCH_S = 1_767_225_600  # 2026-01-01: ids stay under the 12 digits that spreadsheets round
_IDS_PER_S = 100  # more than a door can log, with each event synced


def checksum(*fields: object) -> int:
    """CRC-32 of a row's values and of their types."""
    return zlib.crc32(msgspec.msgpack.encode(fields))


def removal_key(name: str) -> str:
    """Enough to recognize a removed person in a backup, without keeping their name."""
    return hashlib.sha256(name_key(name).encode()).hexdigest()


@lru_cache(maxsize=4096)
def decode_person(text: str) -> Person | None:
    """`None` unless every field is there, and no other: a missing rule must not get a default."""
    with suppress(msgspec.DecodeError, BadInput, TypeError):
        person = msgspec.json.decode(text, type=Person)
        if msgspec.json.decode(msgspec.json.encode(person)) == msgspec.json.decode(text):
            return person
    return None


def is_intact(connection: sqlite3.Connection) -> bool:
    """Whether the tables' own definitions are as they were made."""
    return set(_TABLES) <= {sql for (sql,) in connection.execute("SELECT sql FROM sqlite_master")}


def insert(connection: sqlite3.Connection, table: str, key: object, value: object) -> None:
    connection.execute(f"INSERT INTO {table} VALUES (?, ?, ?)", (key, checksum(key, value), value))


def skip_event_ids(connection: sqlite3.Connection, used: int = 0) -> None:
    """Move the next event's id past `used`, and past any that a lost store can have reached.

    Ids start from the clock, which runs faster than any log. So a door with a new SD card
    repeats none, not even those that it gave out after its last backup.
    """
    floor = max(used, int((time.time() - _ID_EPOCH_S) * _IDS_PER_S))
    connection.execute("DELETE FROM sqlite_sequence WHERE name = 'events' AND seq < ?", (floor,))
    connection.execute(
        "INSERT INTO sqlite_sequence SELECT 'events', ? "
        "WHERE NOT EXISTS (SELECT 1 FROM sqlite_sequence WHERE name = 'events')",
        (floor,),
    )


def create(connection: sqlite3.Connection) -> None:
    for statement in _TABLES:
        connection.execute(statement)
    for key, value in REQUIRED_SETTINGS.items():
        insert(connection, "settings", key, value)
    skip_event_ids(connection)
    connection.execute(f"PRAGMA user_version = {FORMAT_VERSION}")


# Format 1 had no checksums. A row that is visibly damaged is carried over without one.

_FORMAT_1_TABLES = ("templates", "people", "banks", "settings", "events")
_FORMAT_1_SETTINGS = {
    *REQUIRED_SETTINGS,
    *("revision", "last_person", "write_test", "mqtt_cursor", "mqtt_commands_passed"),
}
_FORMAT_1_EVENTS_PER_KIND = 10_000


def migrate_from_format_1(connection: sqlite3.Connection) -> None:
    """Call inside a transaction."""
    connection.execute("DROP INDEX events_by_kind")
    for table in _FORMAT_1_TABLES:
        connection.execute(f"ALTER TABLE {table} RENAME TO old_{table}")
    for statement in _TABLES:
        connection.execute(statement)
    _migrate_people(connection)
    banks = connection.execute("SELECT bank FROM old_banks ORDER BY id DESC").fetchall()
    for key, (bank,) in zip((CURRENT_BANK, PREVIOUS_BANK), banks, strict=False):
        insert(connection, "banks", key, bank)
    _migrate_settings(connection)
    _migrate_events(connection)
    for table in _FORMAT_1_TABLES:
        connection.execute(f"DROP TABLE old_{table}")
    connection.execute("PRAGMA user_version = 2")


def _migrate_people(connection: sqlite3.Connection) -> None:
    enrolled = set()
    for key, text in connection.execute("SELECT key, person FROM old_people"):
        person = decode_person(text)
        if person and name_key(person.name) == key:
            insert(connection, "people", key, text)
            enrolled.add(removal_key(person.name))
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
            if removal_key(name) not in enrolled:
                insert(connection, "removals", removal_key(name), 1)


def _migrate_settings(connection: sqlite3.Connection) -> None:
    settings = dict(connection.execute("SELECT key, value FROM old_settings"))
    if "lockout" in settings:
        settings["lockout"] = f'{{"door": {settings["lockout"]}}}'
    if settings.keys() <= _FORMAT_1_SETTINGS:  # or the unknown key may be the lockdown's, damaged
        settings = REQUIRED_SETTINGS | settings
    for key, value in settings.items():
        insert(connection, "settings", key, value)


def _migrate_events(connection: sqlite3.Connection) -> None:
    connection.executemany(
        "INSERT INTO events VALUES (?, ?, ?, ?, ?, ?, ?, 0, ?)",
        ((*row, checksum(*row, 0)) for row in connection.execute("SELECT * FROM old_events")),
    )
    full = "SELECT kind, min(at) FROM old_events GROUP BY kind HAVING count(*) >= ?"
    pruned = dict(connection.execute(full, (_FORMAT_1_EVENTS_PER_KIND,)))
    insert(connection, "settings", LOG_PRUNED, msgspec.json.encode(pruned).decode())
