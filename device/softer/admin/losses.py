"""What a merge of conflicting rules takes from someone, so that the owner is told of it."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from msgspec import structs

from softer.admin.requests import Loss
from softer.door.access import Access, Person
from softer.door.groups import SharedRules
from softer.door.schedule import NEVER, common_schedule
from softer.replication.records import GroupRecord, PersonRecord, SharedRecord
from softer.replication.register import Register, change_of

# By rule, the option of `people set` that settles it.
_OPTIONS = {
    "suspended": "--resume",
    "second_factor": "--no-second-factor",
    "allow": "--allow HOURS",
    "starts": "--from DATE",
    "ends": "--until DATE",
    "groups": "--group GROUP",
    "entries": "--entries N",
}


@dataclass(frozen=True)
class Rules:
    """A door's, before or after a merge."""

    records: Mapping[str, SharedRecord]
    shared: SharedRules


def person_loss(person: Person, before: Rules, after: Rules, now: datetime) -> Loss | None:
    """What this merge took from them at this door."""
    old, new = before.records.get(person.id), after.records.get(person.id)
    if not isinstance(old, PersonRecord) or not isinstance(new, PersonRecord) or old == new:
        return None
    rules = [
        rule
        for rule in _OPTIONS
        if _is_contested(getattr(old, rule), getattr(new, rule), new.id)
        if _alone(old, rule).loosens(_alone(new, rule))
    ]
    if not rules:
        return None
    could = _can_enter(old.access, before.shared, now)
    shuts_out = could and not _can_enter(new.access, after.shared, now)
    return Loss(person.name, _change(old.access, new.access), _remedy(rules), shuts_out)


def standing_loss(person: Person, after: Rules, now: datetime) -> Loss | None:
    """Hours with none in common. Every sync repeats it, as the first may have been cut off."""
    record, access = after.records.get(person.id), person.access
    if access.allow != (NEVER,) or access.suspended or _has_ended(access, now):
        return None
    if not isinstance(record, PersonRecord) or "allow" not in record.conflicts:
        return None
    hours = sorted({str(Access(each)) for each in record.allow.values.values()})
    detail = f"doors gave [{'] and ['.join(hours)}], with no hours in common"
    return Loss(person.name, detail, _remedy(["allow"]), shuts_out=True)


def group_losses(
    people: Sequence[Person], before: Rules, after: Rules, now: datetime
) -> Iterator[Loss]:
    for new in after.records.values():
        old = before.records.get(new.id)
        if not isinstance(old, GroupRecord) or not isinstance(new, GroupRecord) or old == new:
            continue
        # Every change to a group writes `removed`, and so replaces those that it knew of.
        contested = old.removed.values.keys() & new.removed.values.keys()
        if contested and not (old.is_removed or new.is_removed) and old.group.loosens(new.group):
            shuts_out = any(
                _can_enter(each.access, before.shared, now)
                and not _can_enter(each.access, after.shared, now)
                for each in people
                if new.group.name in (each.access.groups or ())
            )
            remedy = "run `softer --door all groups set GROUP` with its hours and doors"
            yield Loss(new.id, _change(old.group, new.group), remedy, shuts_out)


def _is_contested(own: Register[Any], merged: Register[Any], record_id: str) -> bool:
    """Whether the door's value met another, rather than a change that was made to replace it."""
    if not own.values:  # each door makes its own first record in an upgrade, and omits defaults
        return any(change_of(tag) == record_id for tag in merged.values)
    return bool(own.values.keys() & merged.values.keys()) and len({*merged.values.values()}) > 1


def _alone(record: PersonRecord, rule: str) -> Access:
    blank = PersonRecord(record.id, Register(), Register())
    return structs.replace(blank, **{rule: getattr(record, rule)}).access


def _has_ended(access: Access, now: datetime) -> bool:
    local = now.replace(tzinfo=None)
    earliest = max(local, access.starts or local)
    return access.entries == 0 or (access.ends is not None and access.ends <= earliest)


def _can_enter(access: Access, shared: SharedRules, now: datetime) -> bool:
    """At this door, at any time to come."""
    if access.suspended or _has_ended(access, now):
        return False
    hours = [()] if access.groups is None else [g.allow for g in shared.groups_here(access.groups)]
    return any(common_schedule([access.allow, each]) != (NEVER,) for each in hours)


def _change(old: object, new: object) -> str:
    return f"doors differed, so [{old}] becomes [{new}]"


def _remedy(rules: Sequence[str]) -> str:
    options = " ".join(_OPTIONS[rule] for rule in rules)
    command = f"run `softer --door all people set NAME {options}`"
    return command + "; for hours that differ by door, use groups" * ("allow" in rules)
