"""The records that doors share, and which value holds where changes conflict: the strictest.

A field that was never written has no value, and reads as the default, as for someone just enrolled.
"""

import hashlib
from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass, replace
from datetime import date, datetime
from typing import Any, Self, TypeVar, cast

from msgspec import Struct, structs

from softer.door.access import Access, Person, name_key
from softer.door.credentials import CredentialKind
from softer.door.groups import Group
from softer.door.schedule import common_schedule
from softer.replication.credentials import CredentialHistory, Issued, KeyedHash
from softer.replication.register import Register, change_of, new_id

HOLIDAYS = "holidays"  # the id of their record
GROUP_PREFIX = "group "  # of a group's id

Limit = TypeVar("Limit", int, datetime)


def _tightest(choose: Callable[[list[Limit]], Limit]) -> Callable[[Iterable[Any]], Limit]:
    return lambda limits: choose([limit for limit in limits if limit is not None])


def _in_all(lists: Iterable[tuple[str, ...] | None]) -> tuple[str, ...]:
    return tuple(sorted(set.intersection(*(set(each) for each in lists if each is not None))))


# Each is an attribute of both `Access` and `PersonRecord`. An account is one door's own.
_STRICTEST: dict[str, Callable[[Iterable[Any]], Any]] = {
    "suspended": any,
    "second_factor": any,
    "allow": common_schedule,
    "starts": _tightest(max),
    "ends": _tightest(min),
    "groups": _in_all,
    "entries": _tightest(min),
    "credential_alone": all,
}
_UNLIMITED = Access()


def name_digest(name: str) -> str:
    """Enough to recognize a removed person's name, without keeping it."""
    return hashlib.sha256(name_key(name).encode()).hexdigest()


@dataclass(frozen=True)
class Voice:
    """Which template is a person's. The template itself travels apart from their record."""

    enrolled_at: datetime  # a replacement's is always later, whatever the clock said
    engine: str | None = None  # `None` for someone who never enrolled a voice
    has_digits: bool = False
    version: str = ""

    def precedence(self) -> tuple[object, ...]:
        """A replaced voice never comes back because another door added takes to it."""
        return bool(self.engine), self.enrolled_at, self.has_digits, self.version


@dataclass(frozen=True)
class Consent:
    at: datetime
    notice: str | None = None  # what they agreed to; earlier releases kept only the time
    recorded_by: str | None = None


class _Record(Struct, frozen=True, forbid_unknown_fields=True):
    id: str

    def has_seen(self, change_id: str) -> bool:
        registers = (each for each in structs.astuple(self) if isinstance(each, Register))
        return any(register.has_seen(change_id) for register in registers)

    def merged(self, other: Self) -> Self:
        """Field by field. Any field that is not a register is a set that only grows."""
        pairs = zip(structs.astuple(self)[1:], structs.astuple(other)[1:], strict=True)
        fields = [a.merged(b) if isinstance(a, Register) else a | b for a, b in pairs]
        return type(self)(self.id, *fields)

    def assigned(self, change_id: str, **values: object) -> Self:
        written = {name: getattr(self, name).assigned(values[name], change_id) for name in values}
        return structs.replace(self, **written)


class PersonRecord(_Record, frozen=True, tag="person"):
    """Its id is random, so a rename is no removal, and two people of one name stay two."""

    name: Register[str]
    voice: Register[Voice]
    suspended: Register[bool] = Register()
    second_factor: Register[bool] = Register()
    allow: Register[tuple[str, ...]] = Register()
    starts: Register[datetime | None] = Register()
    ends: Register[datetime | None] = Register()
    groups: Register[tuple[str, ...] | None] = Register()
    entries: Register[int | None] = Register()  # that the pass was given
    uses: Register[None] = Register()  # a set: one for each entry since, at any door
    consents: Register[Consent] = Register()  # a set that only grows
    # The ids of removed people of the same name, despite whom the owner wants this one.
    follows: frozenset[str] = frozenset()
    credential_alone: Register[bool] = Register()
    credentials: Register[Issued] = Register()  # a set
    revoked: Register[KeyedHash] = Register()  # a set that only grows

    @classmethod
    def of(cls, person: Person, change_id: str, voice_version: str = "") -> "PersonRecord":
        """A first record, which knows of no other."""
        version = (voice_version or new_id()) if person.engine else ""
        voice = Voice(person.enrolled_at, person.engine, person.has_digits, version)
        record = cls(person.id, Register(), Register())
        record = record.assigned(change_id, name=person.name, voice=voice)
        if person.consented_at:
            record = record.with_consents([Consent(person.consented_at)], change_id)
        return record.with_access(person.access, change_id)

    @property
    def current_name(self) -> str:
        return min(self.name.values.values())

    @property
    def current_voice(self) -> Voice:
        return max((each for _, each in sorted(self.voice.values.items())), key=Voice.precedence)

    @property
    def access(self) -> Access:
        rules = {
            rule: getattr(self, rule).resolved(choose, getattr(_UNLIMITED, rule))
            for rule, choose in _STRICTEST.items()
        }
        if rules["entries"] is not None:
            rules["entries"] = max(rules["entries"] - len(self.uses.values), 0)
        limits = rules.pop("starts"), rules.pop("ends")
        return Access(**rules).between(*limits)

    @property
    def conflicts(self) -> tuple[str, ...]:
        """The fields that doors changed in different ways."""
        fields = ("name", "voice", *_STRICTEST)
        return tuple(each for each in fields if len({*getattr(self, each).values.values()}) > 1)

    @property
    def consent_history(self) -> list[Consent]:
        """Oldest first. One command that went to many doors counts once."""
        by_change = {change_of(tag): each for tag, each in sorted(self.consents.values.items())}
        return sorted(by_change.values(), key=lambda consent: consent.at)

    def person(self, name: str, account: str | None, *, has_template: bool) -> Person:
        """As a door sees them. The arguments are that door's own."""
        voice, consents = self.current_voice, self.consent_history
        return Person(
            name,
            voice.engine if has_template else None,
            voice.has_digits and has_template,
            voice.enrolled_at,
            consents[0].at if consents else None,
            replace(self.access, account=account),
            self.id,
        )

    def with_access(self, access: Access, change_id: str, restated: Collection[str] = ()) -> Self:
        """Write the rules that differ, and those that are `restated`.

        A suspension of someone already suspended must be written, to beat a resume elsewhere.
        """
        before = self.access
        rules = {
            rule: getattr(access, rule)
            for rule in _STRICTEST
            if rule in restated or getattr(access, rule) != getattr(before, rule)
        }
        uses = self.uses.without(lambda _: "entries" in rules)
        return structs.replace(self.assigned(change_id, **rules), uses=uses)

    def with_entry_used(self) -> Self:
        return structs.replace(self, uses=self.uses.added([None], new_id()))

    def with_consents(self, consents: Iterable[Consent], change_id: str) -> Self:
        return structs.replace(self, consents=self.consents.added(consents, change_id))

    def with_consents_of(self, other: "PersonRecord") -> Self:
        return structs.replace(self, consents=self.consents.merged(other.consents))

    def with_credential(self, issued: Issued, change_id: str) -> Self:
        return structs.replace(self, credentials=self.credentials.added([issued], change_id))

    def without_credentials(self, kind: CredentialKind, change_id: str) -> Self:
        """Each is also revoked as a removal would do it, so a later removal adds nothing."""
        issues = self.credentials.values.items()
        hashes = {tag: each.hash for tag, each in issues if each.hash.kind is kind}
        return structs.replace(
            self,
            credentials=self.credentials.without(lambda each: each.hash.kind is kind),
            revoked=self.revoked.added(hashes.values(), change_id).merged(Register(hashes)),
        )

    @property
    def credential_history(self) -> CredentialHistory:
        return CredentialHistory(self.credentials, self.revoked)

    def with_history(self, history: CredentialHistory) -> Self:
        credentials = self.credentials.merged(history.held)
        return structs.replace(
            self, credentials=credentials, revoked=self.revoked.merged(history.revoked)
        )

    def following(self, removed_ids: Iterable[str]) -> Self:
        return structs.replace(self, follows=self.follows.union(removed_ids))


class Tombstone(_Record, frozen=True, tag="removed"):
    """All that is left of someone removed. It beats any record of theirs, for good."""

    name_digests: frozenset[str] = frozenset()
    erased: bool = False  # from every log too, and then it has no digests
    revoked: Register[KeyedHash] = Register()  # every badge and PIN that they ever had

    @property
    def credential_history(self) -> CredentialHistory:
        return CredentialHistory(revoked=self.revoked)

    def with_history(self, history: CredentialHistory) -> Self:
        return structs.replace(self, revoked=self.revoked.merged(history.all_revoked()))

    def had_name(self, name: str) -> bool:
        return name_digest(name) in self.name_digests


class GroupRecord(_Record, frozen=True, tag="group"):
    allow: Register[tuple[str, ...]] = Register()
    doors: Register[tuple[str, ...] | None] = Register()
    removed: Register[bool] = Register()

    @property
    def is_removed(self) -> bool:
        return self.removed.resolved(any, False)

    @property
    def group(self) -> Group:
        allow, doors = self.allow.resolved(common_schedule, ()), self.doors.resolved(_in_all, None)
        return Group(self.id.removeprefix(GROUP_PREFIX), allow, doors)


class HolidayRecord(_Record, frozen=True, tag="holidays"):
    days: Register[date] = Register()  # a set

    @property
    def holidays(self) -> frozenset[date]:
        return frozenset(self.days.values.values())

    def changes_since(self, earlier: "HolidayRecord") -> str:
        days = {
            "added": self.holidays - earlier.holidays,
            "removed": earlier.holidays - self.holidays,
        }
        return "; ".join(f"{how} {', '.join(map(str, sorted(d)))}" for how, d in days.items() if d)


SharedRecord = PersonRecord | Tombstone | GroupRecord | HolidayRecord


def merge(one: SharedRecord, other: SharedRecord) -> SharedRecord:
    """Of two records with one id. It is commutative, associative and idempotent."""
    tombstones = [each for each in (one, other) if isinstance(each, Tombstone)]
    if not tombstones:
        return one.merged(cast(Any, other))
    merged = tombstones[0].merged(tombstones[-1])
    for each in (one, other):
        if isinstance(each, PersonRecord):
            merged = merged.with_history(each.credential_history)
    return structs.replace(merged, name_digests=frozenset()) if merged.erased else merged


def merge_all(records: Iterable[SharedRecord]) -> dict[str, SharedRecord]:
    merged: dict[str, SharedRecord] = {}
    for record in records:
        known = merged.setdefault(record.id, record)
        if known != record:
            merged[record.id] = merge(known, record)
    return merged
