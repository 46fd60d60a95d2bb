"""Events as text, CSV and JSON. Names and details come from outside, and must stay text."""

import csv
import io
import re
from collections.abc import Sequence

import msgspec

from softer.admin.refusals import remedy
from softer.door.events import Event, Measurement
from softer.identity.decision import Scores
from softer_tools.doors.log import DoorEvent
from softer_tools.spreadsheet.formulas import BYTE_ORDER_MARK, guarded

_COLUMNS = ("door", "id", "at", "kind", "way", "person", "reason", "detail", "operator")
_CHECKS = tuple(vars(Scores()))
_ADDED = ("nearest", "remedy", "distance_m")
_CSV_COLUMNS = (*_COLUMNS, *_ADDED, *(f"{check}_margin" for check in _CHECKS))
CSV_HEADER = f"{BYTE_ORDER_MARK}{','.join(_CSV_COLUMNS)}\r\n".encode()
_NOT_MEASURED = Measurement(None, Scores())

_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069]")


def as_json(events: Sequence[DoorEvent]) -> bytes:
    rows = [
        dict(zip((*_COLUMNS, *_ADDED), _values(door, event), strict=True), scores=_margins(event))
        for door, event in events
    ]
    return msgspec.json.Encoder().encode_lines(rows)


def as_csv(events: Sequence[DoorEvent]) -> bytes:
    text = io.StringIO()
    csv.writer(text).writerows(
        map(_cell, (*_values(door, event), *map(_margins(event).get, _CHECKS)))
        for door, event in events
    )
    return text.getvalue().encode()


def as_text(events: Sequence[DoorEvent], door_width: int) -> str:
    """One line each, and under a refusal its remedy. With no `door_width`, the door is left out."""
    lines = []
    for door, event in events:
        lines.append(_line(door, event, door_width))
        if sentence := remedy(event):
            lines.append(f"    {sentence}")
    return "".join(f"{_visible(line)}\n" for line in lines)


def _line(door: str, event: Event, door_width: int) -> str:
    reason = None if event.reason == event.kind.value else event.reason
    nearest = event.nearest and f"nearest: {event.nearest}"
    by = event.operator and f"(by {event.operator})"
    about = event.person, reason, nearest, event.detail, by, _figures(event)
    words = "  ".join(filter(None, about))
    where = f"{door:{door_width}}  " if door_width else ""
    at = event.at.astimezone().isoformat(" ", "seconds")
    return f"{at}  {where}{event.kind:15}  {event.way:11}  {words}".rstrip()


def _figures(event: Event) -> str:
    figures = [f"{check} {margin:+.2f}" for check, margin in _margins(event).items()]
    if event.measured and event.measured.distance_m is not None:
        figures.insert(0, f"{100 * event.measured.distance_m:.0f} cm")
    return f"[{', '.join(figures)}]" if figures else ""


def _values(door: str, event: Event) -> tuple[str | float | None, ...]:
    at = event.at.astimezone().isoformat(timespec="seconds")
    about = event.person, event.reason, event.detail, event.operator
    added = event.nearest, remedy(event), (event.measured or _NOT_MEASURED).distance_m
    return (door, event.id, at, event.kind, event.way, *about, *added)


def _margins(event: Event) -> dict[str, float]:
    scores = vars((event.measured or _NOT_MEASURED).scores)
    return {check: margin for check, margin in scores.items() if margin is not None}


def _cell(value: str | float | None) -> str | float:
    """A negative margin is a number, not a formula."""
    return value if isinstance(value, float) else guarded(_visible(str(value or "")))


def _visible(text: str) -> str:
    """Spell out what could steer a terminal, or forge a second line."""
    return _CONTROL.sub(lambda found: found[0].encode("unicode_escape").decode(), text)
