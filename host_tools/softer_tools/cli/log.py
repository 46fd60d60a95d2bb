"""`softer log`."""

import re
import time
from contextlib import nullcontext, suppress
from datetime import UTC, date, datetime, timedelta
from typing import Annotated

import typer

from softer.admin.requests import LOG_PAGE, ReadLog
from softer.door.access import tidy_name
from softer.door.events import Kind
from softer.door.validity import parse_span
from softer.errors import BadInput
from softer.identity.decision import Reason
from softer_tools.cli import log_formats
from softer_tools.cli.common import AsJson, each_door, warn
from softer_tools.doors.log import read_log

_POLL_S = 0.5


def _dated(text: str) -> str:
    """With a date in place of `today` or `yesterday`."""
    today = datetime.now().astimezone().date()
    days = {"today": today, "yesterday": today - timedelta(days=1)}
    return re.sub(r"(?ai)^(?:today|yesterday)\b", lambda day: str(days[day[0].lower()]), text)


def _start(text: str) -> datetime:
    if (ago := parse_span(text)) is not None:
        return datetime.now(UTC) - ago
    try:
        return datetime.fromisoformat(_dated(text)).astimezone()
    except (ValueError, OverflowError, OSError):
        raise typer.BadParameter(
            f'write {text!r} like 2027-03-31, "2027-03-31 18:00", yesterday or "today 08:00", '
            "or as an age: 90m, 12h, 7d"
        ) from None


def _end(text: str) -> datetime:
    """A day given without a time is included whole."""
    with suppress(ValueError, OverflowError):
        text = str(date.fromisoformat(_dated(text)) + timedelta(days=1))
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
    person: Annotated[
        str | None, typer.Option(metavar="NAME", help="Only this person, and their near misses.")
    ] = None,
    kind: Annotated[
        list[Kind] | None,
        typer.Option(metavar="KIND", help=f"May be repeated: {', '.join(Kind)}."),
    ] = None,
    reason: Annotated[
        list[Reason] | None,
        typer.Option("--reason", metavar="REASON", help=f"May be repeated: {', '.join(Reason)}."),
    ] = None,
    since: Annotated[
        datetime | None,
        typer.Option(
            parser=_start, metavar="WHEN", help="A date, a date and time, yesterday, or 12h or 7d."
        ),
    ] = None,
    until: Annotated[
        datetime | None,
        typer.Option(parser=_end, metavar="WHEN", help="Likewise. A date includes that day."),
    ] = None,
    as_csv: Annotated[bool, typer.Option("--csv", help="Print CSV for a spreadsheet.")] = False,
    as_json: AsJson = False,
) -> None:
    """Show the audit log, oldest first, with what to do about each refusal."""
    if as_csv and as_json:
        raise BadInput("give --csv or --json, not both")
    name = None if person is None else tidy_name(person)
    query = ReadLog(0, last, frozenset(kind or ()), name, since, until, frozenset(reason or ()))
    ending = suppress(KeyboardInterrupt) if follow else nullcontext()  # the only way to stop
    with each_door(context) as doors, ending:
        width = max(len(str(target)) for target in doors.targets) if doors.several else 0
        for number, found in enumerate(read_log(doors, query)):
            doors.report()
            for where, pruned_until in found.pruned_until.items():
                dropped = f"has dropped events up to {pruned_until.astimezone():%Y-%m-%d %H:%M}"
                warn(f"the log{doors.at(where)} {dropped}; see `log_days`")
            events = found.events[-last:] if number == 0 and last else found.events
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
