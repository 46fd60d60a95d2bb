"""`softer holidays`: days on which weekday schedules do not hold."""

from datetime import date, timedelta
from typing import Annotated

import typer

from softer.admin import requests
from softer.errors import BadInput
from softer_tools.cli.common import AsJson, each_door, listed, print_json, remind_of_sync

holidays = typer.Typer(
    no_args_is_help=True, help="Days on which only `daily` and `holidays` windows admit."
)

_LONGEST_RANGE_DAYS = 366

Days = Annotated[
    list[str], typer.Argument(metavar="DATE...", help="Like 2027-12-25, or 2027-12-24..2027-12-26.")
]


@holidays.command("list")
def list_holidays(context: typer.Context, as_json: AsJson = False) -> None:
    """Show the holidays."""
    with each_door(context) as doors:
        found = {at: rules.holidays for at, rules in doors.ask(requests.GetSharedRules()).items()}
        days = [(where, day) for where in found for day in sorted(found[where] or ())]
        if as_json:
            for where, day in days:
                print_json({"door": str(where), "date": day})
        elif days:
            doors.print_table(("Date", "Day"), ((at, (str(d), f"{d:%A}")) for at, d in days))
        elif found:
            typer.echo("There are no holidays.")
        for where in (where for where in found if found[where] is None):
            doors.fail(where, "the holidays are damaged; add them again, or run `softer sync`")


@holidays.command()
def add(context: typer.Context, days: Days) -> None:
    """Add holidays. People with no schedule are not affected."""
    _change(context, requests.ChangeHolidays(add=_days(days)), "Added")


@holidays.command()
def remove(context: typer.Context, days: Days) -> None:
    """Make these ordinary days again."""
    _change(context, requests.ChangeHolidays(remove=_days(days)), "Removed")


def _change(context: typer.Context, request: requests.ChangeHolidays, verb: str) -> None:
    with each_door(context) as doors:
        done = doors.ask(request)
        doors.print_lines((at, f"{verb} {listed(done[at], 7) or 'nothing'}.") for at in done)
        if done:
            remind_of_sync(doors.targets, doors.failures)


def _days(typed: list[str]) -> tuple[date, ...]:
    days: set[date] = set()
    for text in typed:
        first, dots, last = text.partition("..")
        try:
            start, end = date.fromisoformat(first), date.fromisoformat(last if dots else first)
        except ValueError:
            raise BadInput(f"write {text!r} like 2027-12-25 or 2027-12-24..2027-12-26") from None
        if not 0 <= (end - start).days < _LONGEST_RANGE_DAYS:
            raise BadInput(f"{text} must run forward, for a year at most")
        days.update(start + timedelta(step) for step in range((end - start).days + 1))
    return tuple(sorted(days))
