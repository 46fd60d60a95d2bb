"""Groups and holidays: the rules that people share."""

import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date, datetime
from functools import cached_property

from softer.door.schedule import Window, stored_schedule, widens
from softer.errors import BadInput
from softer.identity.decision import Reason

# These words stand for every door, or for every or no group, where a name could stand.
_RESERVED = ("all", "any", "none")
_DOOR_NAME = re.compile(r"\w[\w-]{0,63}")
_GROUP_NAME = re.compile(r"\w[\w .&'()/+-]{0,63}")  # no mark that separates a list


def door_name(typed: str) -> str:
    return _shared_name(typed, _DOOR_NAME, "a door", "_ and -")


def group_name(typed: str) -> str:
    return _shared_name(typed, _GROUP_NAME, "a group", "spaces and . & ' ( ) / + _ -")


def _shared_name(typed: str, form: re.Pattern[str], of: str, marks: str) -> str:
    name = unicodedata.normalize("NFKC", " ".join(typed.split())).lower()
    if name in _RESERVED:
        raise BadInput(f"{of} cannot be called {name!r}")
    # Most scripts of South Asia spell with combining marks, which `\w` leaves out.
    if not form.fullmatch("".join(each for each in name if unicodedata.category(each)[0] != "M")):
        raise BadInput(f"{typed[:100]!r} cannot name {of}; use up to 64 letters, digits, {marks}")
    return name


@dataclass(frozen=True)
class Group:
    name: str
    allow: tuple[str, ...] = ()  # as a person's: with no windows, any time
    doors: tuple[str, ...] | None = None  # `None` is every door

    def __post_init__(self) -> None:
        object.__setattr__(self, "allow", stored_schedule(self.allow))

    def serves(self, door: str | None) -> bool:
        return self.doors is None or door in self.doors

    def loosens(self, other: "Group") -> bool:
        more_doors = not all(map(other.serves, (None,) if self.doors is None else self.doors))
        return more_doors or widens(self.allow, other.allow)

    def __str__(self) -> str:
        doors = "every door" if self.doors is None else ", ".join(self.doors) or "no door"
        return f"at {doors}; {'; '.join(self.allow) or 'any time'}"


@dataclass(frozen=True)
class SharedRules:
    """As one door holds them. A group that is removed or damaged is absent, and admits nobody."""

    door: str | None = None  # its own name; without one, it is on no group's list of doors
    groups: tuple[Group, ...] = ()
    holidays: frozenset[date] | None = frozenset()  # `None` if their record is damaged

    def group(self, name: str) -> Group | None:
        return self._by_name.get(name)

    def groups_here(self, names: Sequence[str]) -> list[Group]:
        return [group for group in map(self.group, names) if group and group.serves(self.door)]

    def refusal_by_schedule(self, allow: Sequence[str], now: datetime | None) -> Reason | None:
        """`now` is `None` if the clock cannot be trusted."""
        if not allow:
            return None
        if now is None:
            return Reason.CLOCK_UNTRUSTED
        ordinary, on_holiday = (
            any(Window.parse(text).holds(now, holiday=holiday) for text in allow)
            for holiday in (False, True)
        )
        if self.holidays is None:
            admits = ordinary and on_holiday
        else:
            admits = on_holiday if now.date() in self.holidays else ordinary
        return None if admits else Reason.HOLIDAY if ordinary else Reason.OUTSIDE_SCHEDULE

    def refusal_by_groups(self, names: Sequence[str] | None, now: datetime | None) -> Reason | None:
        """One group that serves this door, now, is enough."""
        if names is None:
            return None
        refusals = [self.refusal_by_schedule(group.allow, now) for group in self.groups_here(names)]
        return None if None in refusals else next(iter(refusals), Reason.NO_GROUP)

    @cached_property
    def _by_name(self) -> dict[str, Group]:
        return {group.name: group for group in self.groups}


NO_SHARED_RULES = SharedRules()
