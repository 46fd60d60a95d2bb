"""The people whom this door has taken on, and their templates, which pass through as bytes.

A person's row is derived from their record and written with it, so a visit reads no records.
"""

import secrets
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import cast

import msgspec

from softer.door.access import LONGEST_NAME, Person, damage_report, name_key, tidy_name, visible
from softer.errors import BadInput, Damaged, NotFound
from softer.replication.records import PersonRecord, Tombstone, Voice, merge_all, name_digest
from softer.replication.register import new_id
from softer.store import schema
from softer.store.records import RecordStore


@dataclass(frozen=True)
class LocalPerson:
    """A record, and what is this door's own."""

    record: PersonRecord
    name: str  # the record's, unless someone else has that here
    account: str | None = None
    template: bytes | None = None  # a new one. The old one stays while the record's voice does

    @classmethod
    def of(cls, person: Person, record: PersonRecord) -> "LocalPerson":
        return cls(record, person.name, person.access.account)


@dataclass(frozen=True)
class _Row:
    rowid: int
    name: str
    person: Person | None  # `None` if the row is damaged
    id: str | None  # `None` if no record shows whose damaged row it is


class PeopleStore(RecordStore):
    """Damage to one person's rows raises `Damaged` for that person, and spares the rest."""

    # Reading

    def people(self) -> list[Person]:
        """Everyone whose name and rules can be trusted."""
        return [row.person for _, row in sorted(self._people().items()) if row.person]

    def names(self) -> list[str]:
        """Everyone, damaged or not."""
        return [row.name for _, row in sorted(self._people().items())]

    def engine(self) -> str | None:
        """That of every template here."""
        return next((person.engine for person in self.people() if person.engine), None)

    def ids(self) -> dict[str, str | None]:
        """Of everyone, by name. A damaged row may have none."""
        return {row.name: row.id for row in self._people().values()}

    def person(self, name: str) -> Person | None:
        row = self._row(name_key(name))
        if row and row.person is None:
            raise Damaged(damage_report([row.name]))
        return row.person if row else None

    def require_name(self, typed: str) -> str:
        """The name as it was enrolled, even if the rest of the record is damaged."""
        return self._require_row(typed).name

    def require_person(self, typed: str) -> Person:
        row = self._require_row(typed)
        if row.person is None:
            raise Damaged(damage_report([row.name]))
        return row.person

    def records_of(self, people: Collection[Person]) -> list[PersonRecord]:
        """A damaged one is made again from the person's row.

        The new one conflicts with every other door's, so a sync keeps the stricter of the two.
        """
        with self.transaction():
            found = self.records([person.id for person in people])
            if lost := [self._remade_record(each) for each in people if each.id not in found]:
                self.put_records(lost)
                self.drop_superseded_damage()
                found |= {record.id: record for record in lost}
        return [cast(PersonRecord, found[person.id]) for person in people]

    def record_of(self, person: Person) -> PersonRecord:
        return self.records_of([person])[0]

    def template(self, name: str) -> bytes:
        row = self._row(name.casefold())
        template = row and self._get("templates", row.id or "", f"the stored voice of {name}")
        if not isinstance(template, bytes):
            raise Damaged(f"the stored voice of {name} is missing")
        return template

    def templates(self) -> dict[str, bytes]:
        return dict(self.each_template())

    def each_template(self) -> Iterator[tuple[str, bytes]]:
        """Every template that can be trusted, with its person's name."""
        names = {row.id: row.name for row in self._people().values()}
        return ((names[key], data) for key, data in self._whole_templates() if key in names)

    def damaged_people(self) -> list[str]:
        """Those whose rules or template cannot be trusted, or are lost. It reads every template."""
        with self._within("BEGIN"):
            rows, whole = [*self._people().values()], {key for key, _ in self._whole_templates()}
            rows += self._lost_rows(rows).values()
        damaged = [r.name for r in rows if not r.person or (r.person.engine and r.id not in whole)]
        return sorted(damaged, key=str.casefold)

    def require_free_account(self, name: str, account: str | None) -> None:
        for other in self.people() if account else ():
            if other.access.account == account and name_key(other.name) != name_key(name):
                raise BadInput(f"the account {account!r} is linked to {other.name}")

    def revision(self) -> str:
        """A token that changes with any name, template or bank. Damage is only one more change."""
        return str(self._value("SELECT value FROM settings WHERE key = 'revision'"))

    # Writing

    def put_person(self, person: Person, template: bytes | None = None) -> None:
        self.put_people([(person, template)])

    def put_people(self, people: Sequence[tuple[Person, bytes | None]]) -> None:
        """Add people, or replace the rules of those who have their names.

        Without a template, a person keeps the voice that they have.
        """
        with self.transaction():
            change_id, revised = new_id(), []
            for person, template in people:
                if template is None and person.engine:
                    self.require_person(person.name)
                if known := self.person(person.name):
                    record = self.record_of(known).with_access(person.access, change_id)
                else:
                    record = self.new_record(replace(person, id=new_id()), change_id)
                if known and template is not None:
                    voice = Voice(person.enrolled_at, person.engine, person.has_digits, new_id())
                    record = record.assigned(change_id, voice=voice)
                revised.append(LocalPerson(record, person.name, person.access.account, template))
            self.put_local(revised)

    def new_record(self, person: Person, change_id: str) -> PersonRecord:
        """Of someone whom the owner adds, knowing who was removed under that name."""
        return PersonRecord.of(person, change_id).following(self.removed_as(person.name))

    def put_local(self, people: Sequence[LocalPerson]) -> list[Person]:
        """Store records with their rows, all at once so that names and accounts can be exchanged.

        A name that is taken raises `BadInput`, unless only a damaged row has it.
        """
        with self.transaction() as connection:
            ids = {each.record.id for each in people}
            rows, earlier, held = self._people(), self.records(ids), self._template_rows()
            before = {row.id: row for row in rows.values() if row.id in ids}
            taken = {key: row for key, row in rows.items() if row.id not in ids}
            for row in before.values():
                self._rows("DELETE FROM people WHERE rowid = ?", row.rowid)
            stored, revised = [], False
            for each in people:
                id_, voice = each.record.id, each.record.current_voice
                old = getattr(before.get(id_), "person", None)
                had_template = id_ in held or bool(old and old.engine)
                keeps = each.template is None and _has_voice(earlier.get(id_), voice)
                has_template = each.template is not None or (keeps and had_template)
                person = each.record.person(each.name, each.account, has_template=has_template)
                self._insert_row(person, taken)
                if not keeps:
                    self._rows("DELETE FROM templates WHERE rowid = ?", held.get(id_))
                if each.template is not None:
                    schema.insert(connection, "templates", id_, each.template)
                if old and old.name != person.name and self._is_last_person(old.name):
                    self.set_setting("last_person", person.name)
                if had_template and not keeps:
                    self.erase_traces()
                renamed = not old or old.name != person.name
                revised |= (had_template or has_template) and (renamed or not keeps)
                stored.append(person)
            self.put_records(each.record for each in people)
            for person in stored:
                self.require_free_account(person.name, person.access.account)
            if revised:
                self._revise()
        return stored

    def put_adapted(self, name: str, template: bytes) -> None:
        """The enrollment is still the same, so the revision stays and nobody is loaded again."""
        self._put("templates", self.require_person(name).id, template)

    def use_entry(self, name: str) -> None:
        """Count one against their pass, if they have one."""
        with self.transaction():
            if (person := self.require_person(name)).access.entries is not None:
                self.put_local([LocalPerson.of(person, self.record_of(person).with_entry_used())])

    def erase_template(self, name: str) -> None:
        """At this door alone. Their record still says which voice is theirs."""
        with self.transaction():
            person = replace(self.require_person(name), engine=None, has_digits=False)
            self._put("people", person.name.casefold(), msgspec.json.encode(person).decode())
            self._erase_templates([person.id])

    def remove_person(self, name: str) -> str:
        """Erase their template and rules, and return their id. The log keeps their name."""
        with self.transaction():
            row = self._require_row(name)
            self._rows("DELETE FROM people WHERE rowid = ?", row.rowid)
            self._forget_last_person(row.name)
            tombstone = Tombstone(row.id or new_id(), frozenset([name_digest(row.name)]))
            self.put_tombstones([tombstone])
        return tombstone.id

    def put_tombstones(self, tombstones: Collection[Tombstone]) -> None:
        """Remove whoever has one of their ids."""
        with self.transaction():
            ids = {tombstone.id for tombstone in tombstones}
            for row in self._people().values():
                if row.id in ids:
                    self._rows("DELETE FROM people WHERE rowid = ?", row.rowid)
                    self._forget_last_person(row.name)
            self.put_records(merge_all([*self.records(ids).values(), *tombstones]).values())
            self._erase_templates(ids)

    def _remade_record(self, person: Person) -> PersonRecord:
        """It states the one rule whose default is the stricter value, so that it can conflict."""
        change_id, access = new_id(), person.access
        record = PersonRecord.of(person, change_id)
        try:
            record = record.with_history(self.saved_history(person.id))
        except Damaged:  # a sync may bring back a badge that was taken away
            access = replace(access, credential_alone=False)
        return record.with_access(access, change_id, ["credential_alone"])

    def _insert_row(self, person: Person, taken: dict[str, _Row]) -> None:
        key = person.name.casefold()
        if row := taken.get(key):
            if row.person:
                raise BadInput(f"someone else is called {row.name}")
            self._rows("DELETE FROM people WHERE rowid = ?", row.rowid)
            self._erase_templates([row.id or ""])
        with self.transaction() as connection:
            schema.insert(connection, "people", key, msgspec.json.encode(person).decode())
        taken[key] = _Row(0, person.name, person, person.id)

    def _erase_templates(self, ids: Collection[str]) -> None:
        """And any whose own key is damaged, since it could be theirs."""
        known = {row.id for row in self._people().values()}
        known.update(key for (key,) in self._rows("SELECT key FROM records"))
        for rowid, key in self._rows("SELECT rowid, key FROM templates"):
            if key in ids or key not in known:
                self._rows("DELETE FROM templates WHERE rowid = ?", rowid)
        self._revise()
        self.erase_traces()

    def _is_last_person(self, name: str) -> bool:
        query = "SELECT 1 FROM settings WHERE key = 'last_person' AND value = ?"
        return bool(self._rows(query, name))

    def _forget_last_person(self, name: str) -> None:
        if self._is_last_person(name):
            self._delete("settings", "last_person")

    def _revise(self) -> None:
        self.set_setting("revision", secrets.token_hex(8))

    # Rows

    def _people(self, only: str | None = None) -> dict[str, _Row]:
        """By key."""
        rows, query = {}, "SELECT rowid, * FROM people WHERE ?1 IS NULL OR key = ?1"
        for rowid, key, checksum, text in self._rows(query, only):
            name, person = _decode(key, checksum, text)
            id_ = person.id if person else self._id_of_damaged(name, str(text))
            rows[name.casefold()] = _Row(rowid, name, person, id_)
        return rows

    def _id_of_damaged(self, name: str, text: str) -> str | None:
        """By the id in its text or, if that is the damage, by its name and template."""
        records, held = self.records_of_type(PersonRecord), self._template_rows()
        found = [each.id for each in records if each.id in text]
        found += [
            each.id
            for each in records
            if name_key(each.current_name) == name_key(name) and each.id in held
        ]
        return next(iter(found), None)

    def _id_of(self, name: str) -> str | None:
        return getattr(self._people(only=name.casefold()).get(name.casefold()), "id", None)

    def _row(self, key: str) -> _Row | None:
        """A row whose key is damaged is found only by reading them all."""
        if row := self._people(only=key).get(key):
            return row
        rows = self._people()
        return rows.get(key) or self._lost_rows(rows.values()).get(key)

    def _lost_rows(self, rows: Iterable[_Row]) -> dict[str, _Row]:
        """Stand-ins for those whose template is still here."""
        unlisted = self.records(self._template_rows().keys() - {row.id for row in rows}).values()
        return {
            each.current_name.casefold(): _Row(0, each.current_name, None, each.id)
            for each in unlisted
            if isinstance(each, PersonRecord)
        }

    def _require_row(self, typed: str) -> _Row:
        """A stored name may hold invisible characters, which nobody can type."""
        if row := self._row(key := name_key(typed)):
            return row
        unusual = (item for item in self._people().items() if not item[0].isascii())
        alike = [row for stored, row in unusual if visible(stored) == key]
        if len(alike) != 1:
            raise NotFound(f"nobody called {typed!r} is enrolled; see `softer people list`")
        return alike[0]

    def _template_rows(self) -> dict[str, int]:
        return dict(self._rows("SELECT key, rowid FROM templates WHERE typeof(key) = 'text'"))

    def _whole_templates(self) -> Iterator[tuple[str, bytes]]:
        """One at a time, so that a broken page in one does not hide the rest."""
        for key, rowid in self._template_rows().items():
            with suppress(Damaged):
                if isinstance(data := self._get("templates", key, "a template", rowid), bytes):
                    yield key, data


def _has_voice(record: object, voice: Voice) -> bool:
    return isinstance(record, PersonRecord) and record.current_voice == voice


@lru_cache(maxsize=4096)
def _decode(key: object, checksum: object, text: str) -> tuple[str, Person | None]:
    """A row holds its name twice, so a damaged one can still be named."""
    try:
        person = msgspec.json.decode(text, type=Person)
    except (msgspec.DecodeError, BadInput, TypeError):
        return _legible(key), None
    own_key = person.name.casefold()
    if checksum == schema.checksum(own_key, text):
        return person.name, person if key == own_key else None
    return person.name if key == own_key else _legible(key), None


def _legible(key: object) -> str:
    """What a damaged row gives for a name, in a form that the owner can type."""
    text = "".join(letter if letter.isprintable() else "?" for letter in str(key))
    return tidy_name(text[:LONGEST_NAME].strip() or "?")
