"""The audit log's table: appending, querying, pruning and restoring."""

import sqlite3
from collections.abc import Callable, Collection, Iterable
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from functools import cache
from typing import Any

import msgspec

from softer.door.access import name_key
from softer.door.events import Event, Kind, Measurement, Way
from softer.errors import BadInput, Damaged
from softer.identity.decision import Reason
from softer.store import schema
from softer.store.database import Database

# About 100 MB, or 200 with margins.
# Each kind is bounded by itself, so that no flood of refusals pushes out an entry.
MOST_EVENTS_PER_KIND = 1_000_000
LONGEST_DETAIL = 300
# So that counting is as quick on any log: a month at 400 visits a day, each with four events.
MOST_COUNTED = 50_000

_UNKNOWN_TIME = datetime(2000, 1, 1, tzinfo=UTC)
_MEASUREMENT = msgspec.json.Decoder(Measurement)


@dataclass(frozen=True)
class LoggedName:
    person_id: str | None
    name: str
    first_event_id: int
    last_event_id: int


class EventStore(Database):
    def append(self, event: Event) -> Event:
        """The event as stored, with its id."""
        person_id = event.person_id or (event.person and self._id_of(event.person))
        nearest_id = event.nearest and self._id_of(event.nearest)
        detail = event.detail[:LONGEST_DETAIL]
        event = replace(event, detail=detail, person_id=person_id, nearest_id=nearest_id)
        return replace(event, id=self._insert(None, event, restored=False))

    def last_event_id(self) -> int:
        return int(self._value("SELECT coalesce(max(id), 0) FROM events"))

    def events(
        self,
        after: int = 0,
        *,
        limit: int = -1,
        newest: bool = False,
        kinds: Collection[Kind] = (),
        reasons: Collection[Reason] = (),
        person: str | None = None,
        since: datetime | None = None,
        until: datetime | None = None,
        restored: bool = True,
    ) -> list[Event]:
        """In the order they happened. A `limit` keeps the first, or else the `newest`.

        A `person`'s include those under a former name, and those where they were nearest. Without
        `restored`, those that came from a backup are left out. A row that cannot be trusted comes
        back as an event of kind `damaged`.
        """
        clauses: list[tuple[str, Collection[object]]] = [("id > ?", [after])]
        if kinds:
            clauses.append((_among("kind", kinds), kinds))
        if reasons:
            clauses.append((_among("reason", reasons), reasons))
        if person is not None:
            spellings = self.logged_spellings(person)
            named = _among("person", spellings)
            nearest = f"nearest_id IN (SELECT person_id FROM events WHERE {named})"
            test = f"({named} OR ? IN (person_id, nearest_id) OR {nearest})"
            clauses.append((test, [*spellings, self._id_of(person), *spellings]))
        if since is not None:
            clauses.append(("at >= ?", [since.timestamp()]))
        if until is not None:
            clauses.append(("at < ?", [until.timestamp()]))
        if not restored:
            clauses.append(("NOT restored", []))
        rows = self._rows(
            f"SELECT * FROM events WHERE {' AND '.join(test for test, _ in clauses)} "
            f"ORDER BY id {'DESC' if newest else 'ASC'} LIMIT ?",
            *(value for _, values in clauses for value in values),
            limit,
        )
        return [_decode(row) for row in (reversed(rows) if newest else rows)]

    def count_attempts(self, since: datetime) -> list[tuple[str, Reason, int]]:
        """By the id of the person, or else of the nearest, and by reason."""
        rows = self._rows(
            "SELECT coalesce(person_id, nearest_id) AS who, reason, count(*) FROM "
            "(SELECT at, kind, reason, person_id, nearest_id FROM events ORDER BY id DESC LIMIT ?) "
            "WHERE kind IN (?, ?) AND at >= ? AND typeof(who) = 'text' GROUP BY who, reason",
            *(MOST_COUNTED, Kind.ADMITTED, Kind.REFUSED, since.timestamp()),
        )
        known = set(Reason)  # any other is damage
        return [(who, Reason(reason), count) for who, reason, count in rows if reason in known]

    def names_of_removed(self) -> dict[str, str]:
        """By id, with pseudonyms for the erased. The index saves reading the whole log."""
        gone = self.events(kinds=(Kind.REMOVED, Kind.ERASED))
        return {e.person_id: e.person for e in gone if e.person and e.person_id}

    def count_damaged_events(self) -> int:
        with self._within("BEGIN") as connection:
            rows = connection.execute("SELECT * FROM events")
            return sum(row[-1] != schema.checksum(*row[:-1]) for row in rows)

    def logged_spellings(self, name: str) -> list[str]:
        key, spellings = name_key(name), []
        for (each,) in self._rows("SELECT DISTINCT person FROM events WHERE typeof(person)='text'"):
            with suppress(BadInput):  # a damaged name
                spellings += [each] if name_key(each) == key else []
        return spellings

    def logged_names(self) -> list[LoggedName]:
        """Each name under which each person appears, by when it was last used."""
        rows = self._rows(
            "SELECT person_id, person, min(id), max(id) FROM events WHERE typeof(person) = 'text' "
            "GROUP BY person_id, person ORDER BY max(id)"
        )
        return [LoggedName(*row) for row in rows]

    def events_about(self, person_ids: Collection[str], names: Collection[str]) -> list[Event]:
        """Those of these people, and those whose person or detail may hold one of the names."""
        with self._within("BEGIN") as connection:
            return [_decode(row) for row in _rows_about(connection, person_ids, names)]

    def redact_events(
        self, person_ids: Collection[str], names: Collection[str], redact: Callable[[Event], Event]
    ) -> None:
        """Rewrite the person and detail of `events_about` them. A damaged one loses both."""
        with self.transaction() as connection:
            for row in _rows_about(connection, person_ids, names):
                event, checksum = _decode(row), None
                if event.kind is not Kind.DAMAGED:
                    event = redact(event)
                    fields = (*row[:4], event.person, row[5], event.detail, *row[7:-1])
                    checksum = schema.checksum(*fields)
                connection.execute(
                    "UPDATE events SET person = ?, detail = ?, checksum = ? WHERE id = ?",
                    (event.person, event.detail, checksum, row[0]),
                )

    def prune_events(self, before: datetime, now: datetime) -> None:
        """Drop what precedes the first event since `before`, and what exceeds a kind's bound.

        Going by position keeps an event that a clock not yet set has dated long ago.
        """
        with self.transaction():
            first_kept = self._value(
                "SELECT id FROM events WHERE at BETWEEN ? AND ? ORDER BY id LIMIT 1",
                before.timestamp(),
                now.timestamp(),
            )
            pruned = self._pruned()
            for kind in Kind:
                surplus = self._value(
                    "SELECT id FROM events WHERE kind = ? ORDER BY id DESC LIMIT 1 OFFSET ?",
                    kind,
                    MOST_EVENTS_PER_KIND,
                )
                dropped = (kind, max(surplus or 0, (first_kept or 1) - 1))
                where = "FROM events WHERE kind = ? AND id <= ?"
                if rows := self._rows(f"SELECT * {where} ORDER BY id DESC LIMIT 1", *dropped):
                    self._rows(f"DELETE {where}", *dropped)
                    pruned[kind] = max(_decode(rows[0]).at.timestamp(), pruned.get(kind, 0))
                    self.set_setting(schema.LOG_PRUNED, msgspec.json.encode(pruned).decode())

    def pruned_until(self, kinds: Collection[Kind] = ()) -> datetime | None:
        """The time of the newest event of these kinds, or of any, that has been dropped."""
        times = [at for kind, at in self._pruned().items() if not kinds or kind in kinds]
        return datetime.fromtimestamp(max(times), UTC) if times else None

    def restore_events(self, events: Iterable[Event], pruned_until: datetime | None) -> None:
        """Add a backup's events under their own ids. One whose id is taken gets a new id."""
        with self.transaction():
            displaced = []
            for event in events:
                rows = self._rows("SELECT * FROM events WHERE id = ?", event.id)
                if not rows or _decode(rows[0]).kind is Kind.DAMAGED:
                    self._insert(event.id, event, restored=True)
                elif not _is_same(_decode(rows[0]), event) and event.kind is not Kind.DAMAGED:
                    displaced.append(event)
            if displaced:
                earlier = self._rows("SELECT * FROM events WHERE restored")
                known = {replace(_decode(row), id=0) for row in earlier}
                for event in displaced:
                    if replace(event, id=0) not in known:
                        self._insert(None, event, restored=True)
            if pruned_until and not self.pruned_until():
                pruned = dict.fromkeys(Kind, pruned_until.timestamp())
                self.set_setting(schema.LOG_PRUNED, msgspec.json.encode(pruned).decode())

    def skip_event_ids(self, used: int) -> None:
        with self.transaction() as connection:
            schema.skip_event_ids(connection, used)

    def _id_of(self, name: str) -> str | None:
        """Of whoever has that name now. The log alone knows of nobody."""
        return None

    def _insert(self, number: int | None, event: Event, *, restored: bool) -> int:
        at = event.at.timestamp()
        fields = (
            at,
            event.kind,
            event.way,
            event.person,
            event.reason,
            event.detail,
            event.operator,
            event.person_id,
            event.nearest_id,
            event.measured and msgspec.json.encode(event.measured).decode(),
            int(restored),
        )
        with self.transaction() as connection:
            number = connection.execute(
                f"REPLACE INTO events VALUES (?, {'?, ' * len(fields)}NULL)", (number, *fields)
            ).lastrowid
            checksum = schema.checksum(number, *fields)
            connection.execute("UPDATE events SET checksum = ? WHERE id = ?", (checksum, number))
        return number or 0

    def _pruned(self) -> dict[str, float]:
        with suppress(Damaged, msgspec.DecodeError):
            text = self.setting(schema.LOG_PRUNED) or "{}"
            return msgspec.json.decode(text, type=dict[str, float])
        return {}


def _among(column: str, values: Collection[object]) -> str:
    return f"{column} IN ({', '.join('?' * len(values))})"


def _is_same(one: Event, other: Event) -> bool:
    """Of two with one id. An erasure may have changed the names in one since."""
    return (one.at, one.kind, one.way) == (other.at, other.kind, other.way)


def _rows_about(
    connection: sqlite3.Connection, person_ids: Collection[str], names: Collection[str]
) -> list[Any]:
    keys = [name.casefold() for name in names]

    @cache  # SQLite's own matching knows the case of ASCII letters alone
    def holds_name(text: object) -> bool:
        return any(key in str(text).casefold() for key in keys) if text else False

    rows = connection.execute("SELECT * FROM events")
    return [
        row
        for row in rows
        if row[8] in person_ids or row[9] in person_ids or holds_name(row[4]) or holds_name(row[6])
    ]


def _decode(row: tuple[Any, ...]) -> Event:
    number, at = row[0], _UNKNOWN_TIME
    with suppress(ValueError, TypeError, OverflowError, OSError):
        _, seconds, kind, way, name, reason, detail, operator, person_id, *more = row
        nearest_id, text, _, checksum = more
        if 0 <= seconds < 2**32:
            at = datetime.fromtimestamp(seconds, UTC)
            texts = isinstance(name, str | None) and isinstance(detail, str)
            if texts and checksum == schema.checksum(*row[:-1]):
                why = None if reason is None else Reason(reason)
                measured = None if text is None else _MEASUREMENT.decode(text)
                about = name, why, detail, number, operator, person_id, measured
                return Event(at, Kind(kind), Way(way), *about, nearest_id=nearest_id)
    return Event(at, Kind.DAMAGED, Way.DOOR, id=number if isinstance(number, int) else 0)
