"""`softer log`."""

import heapq
import re
import time
from collections.abc import Iterator
from contextlib import ExitStack, nullcontext, suppress
from datetime import UTC, date, datetime, timedelta
from typing import Annotated

import typer
from msgspec import structs

from softer.admin.requests import LOG_PAGE, ReadLog
from softer.door.access import tidy_name
from softer.door.events import Kind
from softer.errors import BadInput
from softer_tools.cli import log_formats
from softer_tools.cli.common import AsJson, Doors, each_door, warn
from softer_tools.cli.log_formats import DoorEvent

_POLL_S = 0.5
_AGO = re.compile(r"([0-9]{1,4}) ?([mhdw])")
_UNITS = {"m": "minutes", "h": "hours", "d": "days", "w": "weeks"}


def _start(text: str) -> datetime:
    if ago := _AGO.fullmatch(text):
        return datetime.now(UTC) - timedelta(**{_UNITS[ago[2]]: int(ago[1])})
    try:
        return datetime.fromisoformat(text).astimezone()
    except (ValueError, OverflowError, OSError):
        raise typer.BadParameter(
            f'write {text!r} like 2027-03-31 or "2027-03-31 18:00", or as an age: 90m, 12h, 7d'
        ) from None


def _end(text: str) -> datetime:
    """A day given without a time is included whole."""
    with suppress(ValueError, OverflowError):
        text = str(date.fromisoformat(text) + timedelta(days=1))
    return _start(text)


def log(
    context: typer.Context,
    follow: Annotated[
        bool, typer.Option("--follow", "-f", help="Keep printing events as they happen.")
    ] = False,
    last: Annotated[
        int | None,
        typer.Option("--last", "-n", min=1, max=LOG_PAGE, metavar="N", help="Only the newest N."),
    ] = None,
    person: Annotated[str | None, typer.Option(metavar="NAME", help="Only this person.")] = None,
    kind: Annotated[
        list[Kind] | None,
        typer.Option(metavar="KIND", help=f"May be repeated: {', '.join(Kind)}."),
    ] = None,
    since: Annotated[
        datetime | None,
        typer.Option(parser=_start, metavar="WHEN", help="A date, a date and time, or 12h or 7d."),
    ] = None,
    until: Annotated[
        datetime | None,
        typer.Option(parser=_end, metavar="WHEN", help="Likewise. A date includes that day."),
    ] = None,
    as_csv: Annotated[bool, typer.Option("--csv", help="Print CSV for a spreadsheet.")] = False,
    as_json: AsJson = False,
) -> None:
    """Show the audit log, oldest first."""
    if as_csv and as_json:
        raise BadInput("give --csv or --json, not both")
    name = None if person is None else tidy_name(person)
    query = ReadLog(0, last, frozenset(kind or ()), name, since, until)
    ending = suppress(KeyboardInterrupt) if follow else nullcontext()  # the only way to stop
    with each_door(context) as doors, ending:
        width = max(len(str(target)) for target in doors.targets) if doors.several else 0
        for number, events in enumerate(_rounds(doors, query)):
            if number == 0 and last:
                events = events[-last:]
            if as_csv:
                header = b"" if number else log_formats.CSV_HEADER
                typer.echo(header + log_formats.as_csv(events), nl=False)
            elif as_json:
                typer.echo(log_formats.as_json(events), nl=False)
            else:
                typer.echo(log_formats.as_text(events, width), nl=False)
            if not follow:
                break
            time.sleep(_POLL_S)


def _rounds(doors: Doors, query: ReadLog) -> Iterator[list[DoorEvent]]:
    """Each round is what is new at all doors, merged by time. They end when no door is left."""
    with ExitStack() as stack:
        reading = []
        for target in doors.targets:
            with doors.excusing(target):
                reading.append((target, stack.enter_context(target.connect()), query))
        while reading:
            asked, reading, found = reading, [], []
            for target, door, request in asked:
                with doors.excusing(target):
                    events: list[DoorEvent] = []
                    found.append(events)
                    more = True
                    while more:
                        page = door.ask(request)
                        if page.pruned_until:
                            at = f" at {target}" if doors.several else ""
                            until = f"{page.pruned_until.astimezone():%Y-%m-%d %H:%M}"
                            warn(f"the log{at} has dropped events up to {until}; see `log_days`")
                        events += [(str(target), event) for event in page.events]
                        request = structs.replace(request, after=page.read_to, last=None)
                        more = page.more
                    reading.append((target, door, request))
            # Merged, not sorted: each door's own order is true even if its clock has stepped.
            yield list(heapq.merge(*found, key=lambda each: each[1].at))
