"""The columns of a sheet of people: their headings, and their cells in both directions."""

import re
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from decimal import Decimal, InvalidOperation

from softer.door.access import MOST_ENTRIES, Access
from softer.door.groups import group_name
from softer.door.schedule import NEVER, Window, typed_schedule
from softer.door.validity import limit_text
from softer.errors import BadInput
from softer_tools.spreadsheet.dates import DateOrder, plain_date

NAME_HEADINGS = ("name", "names", "full name", "person", "member", "member name")
ANY, NONE = "any", "none"

_YES = ("yes", "y", "true", "1", "x", "✓", "✔")
_NO = ("no", "n", "false", "0")


@dataclass(frozen=True)
class Column:
    field: str  # of `AccessChange`
    headings: tuple[str, ...]  # the first is the one that is written
    read: Callable[[str, DateOrder | None], object]  # from a cell in lower case that is not empty
    write: Callable[[Access], str]  # empty where there is no such rule
    lifted_by: str = ANY

    @property
    def heading(self) -> str:
        return self.headings[0]


def _groups(cell: str, _: DateOrder | None) -> tuple[str, ...] | None:
    if cell in (ANY, NONE):
        return None if cell == ANY else ()
    return tuple(group_name(each) for each in re.split(r"[;,|\n]", cell) if each.strip())


def _schedule(cell: str, _: DateOrder | None) -> tuple[str, ...]:
    if cell in (ANY, "any time", "anytime", "always"):
        return ()
    parts = [each for each in re.split(r"[;|\n]", NEVER if cell == NONE else cell) if each.strip()]
    timed = [bool(re.search(r"\d|noon|midnight", each)) for each in parts]
    if timed != sorted(timed, reverse=True):  # as in "mon; tue 9am-5pm"
        raise BadInput(
            "days without times could be all day, or share the next times; give each its own"
        )
    dated = [bool(re.match(r"\s*(?!noon|midnight|from)[a-z]", each)) for each in parts]
    if dated != sorted(dated):  # as in "mon 9am-12pm; 2pm-5pm"
        raise BadInput(
            "times without days could be daily, or share the last days; give each its own"
        )
    typed_schedule(parts or [cell])  # to refuse a bad one here, where its column is known
    return tuple(parts)


def _start(cell: str, order: DateOrder | None) -> str | None:
    if cell == NONE:
        raise BadInput(f"write `{ANY}` for no limit, or a date")
    return None if cell == ANY else plain_date(cell, order)


def _end(cell: str, order: DateOrder | None) -> str | None:
    text = _start(cell, order)
    if text and text.endswith((" 00:00", " 12:00am")):
        raise BadInput("that day may be meant as included or not; write the last day, with no time")
    return text


def _entries(cell: str, _: DateOrder | None) -> int | None:
    if cell == ANY:
        return None
    with suppress(InvalidOperation):
        count = Decimal(cell.replace(",", "."))
        has_thousands = re.fullmatch(r"\d+[.,]\d{3}", cell)
        if 0 <= count <= MOST_ENTRIES and count == int(count) and not has_thousands:
            return int(count)
    raise BadInput(f"write a whole number from 0 to {MOST_ENTRIES}, or `{ANY}`")


def _yes_or_no(cell: str, _: DateOrder | None) -> bool:
    if cell not in (*_YES, *_NO):
        raise BadInput("write yes or no")
    return cell in _YES


def _groups_cell(access: Access) -> str:
    return "" if access.groups is None else "; ".join(access.groups) or NONE


def _schedule_cell(access: Access) -> str:
    return "; ".join(Window.parse(text).as_typed() for text in access.allow)


def _limit_cell(limit: datetime | None) -> str:
    return limit_text(limit) if limit else ""


COLUMNS = (
    Column("groups", ("groups", "group", "member of"), _groups, _groups_cell),
    Column(
        "allow",
        ("allow", "allowed", "schedule", "hours", "access hours"),
        _schedule,
        _schedule_cell,
    ),
    Column(
        "valid_from",
        ("from", "valid from", "start", "starts", "start date", "first day"),
        _start,
        lambda access: _limit_cell(access.starts),
    ),
    Column(
        "valid_until",
        (
            *("until", "valid until", "valid to", "to", "end", "ends", "end date", "last day"),
            *("expires", "expires on", "expiry", "expiry date", "expiration", "expiration date"),
        ),
        _end,
        lambda access: _limit_cell(access.ends),
    ),
    Column(
        "entries",
        ("entries", "entries left"),
        _entries,
        lambda access: "" if access.entries is None else str(access.entries),
    ),
    Column(
        "suspended",
        ("suspended", "suspend"),
        _yes_or_no,
        lambda access: "yes" * access.suspended,
        lifted_by="no",
    ),
    Column(
        "second_factor",
        ("second factor", "2fa"),
        _yes_or_no,
        lambda access: "yes" * access.second_factor,
        lifted_by="no",
    ),
)
