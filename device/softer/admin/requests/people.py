"""People and their rules."""

from dataclasses import dataclass, replace
from datetime import date, datetime
from typing import Annotated, Literal

from msgspec import UNSET, Meta, Struct, UnsetType, field

from softer.admin.requests.base import Reply, Request
from softer.door.access import MOST_ENTRIES, Access, Person
from softer.door.groups import group_name
from softer.door.schedule import typed_schedule
from softer.door.validity import limit_text, parse_end, parse_start
from softer.errors import BadInput
from softer.replication.register import new_id

Id = Annotated[str, Meta(pattern=r"\A[0-9a-f]{16}\Z")]
Standing = Literal["active", "expired", "suspended", "no_entries_left", "not_yet_valid", "no_group"]


class Change(Request[Reply], frozen=True, kw_only=True):
    """A change to what doors share. Doors that get the same `change_id` record it as one change."""

    change_id: Id = field(default_factory=new_id)


class AccessChange(Struct, frozen=True, forbid_unknown_fields=True, omit_defaults=True):
    """The rules to change, as typed. Those that are not set stay, and `None` lifts a rule."""

    allow: tuple[str, ...] | UnsetType = UNSET
    valid_from: str | UnsetType | None = UNSET
    valid_until: str | UnsetType | None = UNSET
    suspended: bool | UnsetType = UNSET
    second_factor: bool | UnsetType = UNSET
    account: str | UnsetType | None = UNSET
    entries: Annotated[int, Meta(ge=0, le=MOST_ENTRIES)] | UnsetType | None = UNSET  # from now
    groups: tuple[str, ...] | UnsetType | None = UNSET
    join: tuple[str, ...] = ()
    leave: tuple[str, ...] = ()
    credential_alone: bool | UnsetType = UNSET

    @property
    def rules(self) -> set[str]:
        """The attributes of `Access` that it sets."""
        renamed = {"valid_from": "starts", "valid_until": "ends"}
        fields = set(self.__struct_fields__) - {"join", "leave"}
        given = {renamed.get(name, name) for name in fields if getattr(self, name) is not UNSET}
        return given | {"groups"} if self.join or self.leave else given

    def applied_to(self, access: Access, now: datetime) -> Access:
        """`now` is the door's local time."""
        plain = self.rules & {
            "suspended",
            "second_factor",
            "account",
            "entries",
            "credential_alone",
        }
        changed = replace(
            access,
            **{name: getattr(self, name) for name in plain},
            allow=access.allow if self.allow is UNSET else typed_schedule(self.allow),
            groups=self._groups(access.groups),
        )
        return changed.between(*self._limits(access, now))

    def _groups(self, before: tuple[str, ...] | None) -> tuple[str, ...] | None:
        """Whoever leaves their last group is in none, which is not the same as needing none."""
        groups = before if self.groups is UNSET else self.groups
        if groups is None and not self.join:
            return None
        names = set(map(group_name, (*(groups or ()), *self.join)))
        return tuple(sorted(names - set(map(group_name, self.leave))))

    def _limits(self, access: Access, now: datetime) -> tuple[datetime | None, datetime | None]:
        starts, ends, new_start = access.starts, access.ends, None
        if self.valid_from is not UNSET:
            text = self.valid_from
            starts = new_start = None if text is None else parse_start(str(text), now)
        if self.valid_until is not UNSET:
            text = self.valid_until
            ends = None if text is None else parse_end(str(text), now, new_start)
        # Changes at two doors may already have merged into such limits, which admit nobody.
        if starts and ends and ends <= starts and (starts, ends) != (access.starts, access.ends):
            raise BadInput(
                f"access would end on {limit_text(ends)}, before it starts on {limit_text(starts)}"
            )
        return starts, ends


class ListPeople(Request[tuple[Person, ...]], frozen=True):
    pass


@dataclass(frozen=True)
class PersonStatus:
    """By the door's own clock, and whatever the hour."""

    person: Person
    standing: Standing
    voice_erased_on: date | None  # at the earliest; never in a state folder


class ListStatuses(Request[tuple[PersonStatus, ...]], frozen=True):
    pass


class ListDamaged(Request[tuple[str, ...]], frozen=True):
    """The names of those whose stored rules or template cannot be trusted."""


class ChangePerson(Change[Person], frozen=True):
    name: str
    change: AccessChange


class RenamePerson(Change[Person], frozen=True):
    name: str
    new_name: str


class RemovePerson(Request[Person], frozen=True):
    """`ids` are of those whom other doors removed by this name. They go under any name."""

    name: str
    ids: tuple[Id, ...] = ()


class ResetAdaptation(Request[Person], frozen=True):
    """Put a template back as it was enrolled."""

    name: str


@dataclass(frozen=True)
class ImportRow:
    line: int
    name: str
    change: AccessChange
    new_id: Id | None = None  # to add them, without a voice. Else a door skips an unknown name


@dataclass(frozen=True)
class ImportedPerson:
    before: Person | None
    after: Person

    @property
    def changes_end(self) -> bool:
        return self.before is None or self.before.access.ends != self.after.access.ends

    @property
    def loosens(self) -> bool:
        return self.before is None or self.after.access.loosens(self.before.access)


class ImportPeople(Change[tuple[ImportedPerson, ...]], frozen=True):
    """Make every change or none. Replies with those whom it changes."""

    rows: tuple[ImportRow, ...]
    dry_run: bool = False
