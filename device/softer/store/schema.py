"""The store's format: its tables, and the checksum on each row."""

import sqlite3
import time
import zlib

import msgspec

from softer.replication.records import HOLIDAYS, HolidayRecord, SharedRecord
from softer.replication.register import canonical
from softer.store import FORMAT_VERSION

# Only the log has an index. A damaged one would hide a row that is whole, and the other tables
# are small enough to scan. A checksum comes before a blob, which is then read only when wanted.
TABLES = {
    "people": "CREATE TABLE people (key TEXT, checksum INTEGER, person TEXT)",  # by name
    "records": "CREATE TABLE records (key TEXT, checksum INTEGER, record TEXT)",  # by id
    "templates": "CREATE TABLE templates (key TEXT, checksum INTEGER, template BLOB)",  # by id
    "banks": "CREATE TABLE banks (key TEXT, checksum INTEGER, bank BLOB)",
    "settings": "CREATE TABLE settings (key TEXT, checksum INTEGER, value TEXT)",
    "events": """CREATE TABLE events (
        id INTEGER PRIMARY KEY AUTOINCREMENT, at REAL, kind TEXT, way TEXT, person TEXT,
        reason TEXT, detail TEXT, operator TEXT, person_id TEXT, nearest_id TEXT, measured TEXT,
        restored INTEGER, checksum INTEGER)""",
    "events_by_kind": "CREATE INDEX events_by_kind ON events (kind, id)",
}
# Every store has these, so that a lost row reads as damage and not as "no lockdown".
REQUIRED_SETTINGS = {"lockdown": "0", "voice_entry_off": "0", "lockout": "{}"}
CURRENT_BANK, PREVIOUS_BANK = "current", "previous"
DOOR_NAME = "door_name"  # a setting
LOG_PRUNED = "log_pruned"  # a setting: for each kind, the time of the newest event dropped

_ID_EPOCH_S = 1_767_225_600  # 2026-01-01: ids stay under the 12 digits that spreadsheets round
_IDS_PER_S = 100  # more than a door can log, with each event synced


def checksum(*fields: object) -> int:
    """CRC-32 of a row's values and of their types."""
    return zlib.crc32(msgspec.msgpack.encode(fields))


def is_intact(connection: sqlite3.Connection) -> bool:
    """Whether the tables' own definitions are as they were made."""
    found = {sql for (sql,) in connection.execute("SELECT sql FROM sqlite_master")}
    return found.issuperset(TABLES.values())


def insert(connection: sqlite3.Connection, table: str, key: object, value: object) -> None:
    connection.execute(f"INSERT INTO {table} VALUES (?, ?, ?)", (key, checksum(key, value), value))


def insert_record(connection: sqlite3.Connection, record: SharedRecord) -> None:
    insert(connection, "records", record.id, canonical(record).decode())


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
    for statement in TABLES.values():
        connection.execute(statement)
    for key, value in REQUIRED_SETTINGS.items():
        insert(connection, "settings", key, value)
    insert_record(connection, HolidayRecord(HOLIDAYS))  # so that losing it reads as damage
    skip_event_ids(connection)
    connection.execute(f"PRAGMA user_version = {FORMAT_VERSION}")
