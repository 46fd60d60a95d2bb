"""Events as text, CSV and JSON. Names and details come from outside, and must stay text."""

import csv
import io
import re
from collections.abc import Sequence

import msgspec

from softer.door.events import Event
from softer_tools.doors.log import DoorEvent
from softer_tools.spreadsheet.formulas import BYTE_ORDER_MARK, guarded

_COLUMNS = ("door", "id", "at", "kind", "way", "person", "reason", "detail", "operator")
CSV_HEADER = f"{BYTE_ORDER_MARK}{','.join(_COLUMNS)}\r\n".encode()

_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069]")


def as_json(events: Sequence[DoorEvent]) -> bytes:
    rows = [dict(zip(_COLUMNS, _values(*each), strict=True)) for each in events]
    return msgspec.json.Encoder().encode_lines(rows)


def as_csv(events: Sequence[DoorEvent]) -> bytes:
    text = io.StringIO()
    csv.writer(text).writerows(
        [guarded(_visible(str(value or ""))) for value in _values(*each)] for each in events
    )
    return text.getvalue().encode()


def as_text(events: Sequence[DoorEvent], door_width: int) -> str:
    """One line each. With no `door_width`, the door is left out."""
    return "".join(f"{_visible(_line(door, event, door_width))}\n" for door, event in events)


def _line(door: str, event: Event, door_width: int) -> str:
    reason = None if event.reason == event.kind.value else event.reason
    by = event.operator and f"(by {event.operator})"
    words = "  ".join(filter(None, (event.person, reason, event.detail, by)))
    where = f"{door:{door_width}}  " if door_width else ""
    at = event.at.astimezone().isoformat(" ", "seconds")
    return f"{at}  {where}{event.kind:15}  {event.way:11}  {words}".rstrip()


def _values(door: str, event: Event) -> tuple[str | int | None, ...]:
    at = event.at.astimezone().isoformat(timespec="seconds")
    about = event.person, event.reason, event.detail, event.operator
    return (door, event.id, at, event.kind, event.way, *about)


def _visible(text: str) -> str:
    """Spell out what could steer a terminal, or forge a second line."""
    return _CONTROL.sub(lambda found: found[0].encode("unicode_escape").decode(), text)
