"""Groups, holidays, and the name by which groups know this door."""

from datetime import date

from msgspec import UNSET, UnsetType

from softer.admin.requests.base import Request
from softer.admin.requests.people import Change
from softer.door.groups import Group, SharedRules


class GetSharedRules(Request[SharedRules], frozen=True):
    pass


class NameDoor(Request[None], frozen=True):
    name: str


class SetGroup(Change[Group], frozen=True):
    """Make a group, or change the rules that are given."""

    name: str
    allow: tuple[str, ...] | UnsetType = UNSET
    doors: tuple[str, ...] | UnsetType | None = UNSET


class RemoveGroup(Change[Group], frozen=True):
    """Its members stay in it, and it admits none of them."""

    name: str


class ChangeHolidays(Change[tuple[date, ...]], frozen=True):
    """Replies with the days that it added or removed."""

    add: tuple[date, ...] = ()
    remove: tuple[date, ...] = ()
