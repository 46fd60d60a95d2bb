"""Dates as spreadsheets save them. Day and month are never guessed."""

import re
from collections.abc import Iterable
from datetime import date
from enum import StrEnum

from softer.errors import BadInput

_MONTHS = (
    *("january", "february", "march", "april", "may", "june", "july"),
    *("august", "september", "october", "november", "december"),
)
_FORMS = (
    r"(?P<year>\d{4})[-/.](?P<month>\d\d?)[-/.](?P<day>\d\d?)",
    r"(?P<day>\d\d?)\. ?(?P<month>\d\d?)\. ?(?P<year>\d{4}|\d\d)",
    r"(?P<day>\d\d?)[- ](?P<month>[a-z]{3,})\.?,?[- ](?P<year>\d{4}|\d\d)",
    r"(?P<month>[a-z]{3,})\.? (?P<day>\d\d?),? (?P<year>\d{4})",
    r"(?P<first>\d\d?)[-/](?P<second>\d\d?)[-/](?P<year>\d{4}|\d\d)",
)
_TIME = r"(?:[ t,]+(?P<hour>\d\d?)(?=:| ?[ap]m)(?P<minute>:\d\d)?(?::\d\d)? ?(?P<half>[ap]m)?)?"
_PATTERNS = [re.compile(form + _TIME, re.ASCII) for form in _FORMS]
_WITH_POINTS, _EITHER_ORDER = _PATTERNS[1], _PATTERNS[-1]
_HOW_TO_WRITE = "write it like 2027-03-31, or 2027-03-31 18:00 in the door's local time"


class DateOrder(StrEnum):
    DAY_FIRST = "day-first"
    MONTH_FIRST = "month-first"


def evident_order(cells: Iterable[str]) -> DateOrder | None:
    """The one order in which all of a file's dates can be read, if there is just one."""
    possible = set(DateOrder)
    for found in filter(None, map(_EITHER_ORDER.fullmatch, cells)):
        if len(found["year"]) == 2:  # then even the year could come first
            return None
        possible -= {DateOrder.MONTH_FIRST} if int(found["first"]) > 12 else set()
        possible -= {DateOrder.DAY_FIRST} if int(found["second"]) > 12 else set()
    return possible.pop() if len(possible) == 1 else None


def plain_date(cell: str, order: DateOrder | None) -> str:
    """As `--from` and `--until` take it. A spreadsheet's times are 24-hour, unless they say so."""
    found = next(filter(None, (pattern.fullmatch(cell) for pattern in _PATTERNS)), None)
    if found is None:
        serial = re.fullmatch(r"\d{5}([.,]\d+)?", cell)
        raise BadInput("format the column as dates, not numbers" if serial else _HOW_TO_WRITE)
    parts = found.groupdict()
    if "first" in parts:
        pair = parts["first"], parts["second"]
        if order is None and (int(pair[0]) != int(pair[1]) or len(parts["year"]) == 2):
            raise BadInput(
                "either the day or the month could come first; give --dates day-first or "
                "--dates month-first, or write it like 2027-03-31"
            )
        parts["month"], parts["day"] = pair if order is DateOrder.MONTH_FIRST else pair[::-1]
    elif order is DateOrder.MONTH_FIRST and found.re is _WITH_POINTS:
        raise BadInput(
            f"points put the day first, and this sheet's dates put the month first; {_HOW_TO_WRITE}"
        )
    year = int(parts["year"]) + 2000 * (len(parts["year"]) == 2)
    try:
        day = date(year, _month(parts["month"]), int(parts["day"]))
    except ValueError:
        raise BadInput(f"there is no such day; {_HOW_TO_WRITE}") from None
    if parts["hour"] is None:
        return str(day)
    return f"{day} {int(parts['hour']):02}{parts['minute'] or ':00'}{parts['half'] or ''}"


def _month(text: str) -> int:
    named = (number for number, name in enumerate(_MONTHS, 1) if name.startswith(text))
    return next(named, 0) or int(text)
