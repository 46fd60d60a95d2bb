"""`softer people import`."""

from dataclasses import replace
from pathlib import Path
from typing import Annotated

import typer

from softer.admin.requests import ImportedPerson
from softer.errors import BadInput
from softer_tools.cli import options
from softer_tools.cli.answers import report_kept
from softer_tools.cli.common import (
    confirm_at_terminal,
    counted,
    each_door,
    erasure_notices,
    listed,
    remind_of_sync,
    warn,
)
from softer_tools.spreadsheet.dates import DateOrder
from softer_tools.spreadsheet.importing import apply_import, plan_import
from softer_tools.spreadsheet.sheet import LARGEST_BYTES, read_sheet


def import_sheet(
    context: typer.Context,
    file: Annotated[Path, typer.Argument(help="CSV with the headings of `people list --csv`.")],
    add_new: Annotated[
        bool, typer.Option("--add-new", help="Add unknown names, to enroll a voice later.")
    ] = False,
    dates: Annotated[DateOrder | None, typer.Option(help="How to read 1/2/2027.")] = None,
    dry_run: options.DryRun = False,
    yes: options.Yes = False,
) -> None:
    """Set rules from a spreadsheet: all of it, or nothing. People who are not in it stay."""
    with file.open("rb") as stream:
        data = stream.read(LARGEST_BYTES + 1)
    with each_door(context) as doors:
        try:
            sheet = read_sheet(data, dates)
            plan = plan_import(doors, sheet, add_new=add_new, dry_run=dry_run)
        except BadInput as error:
            raise BadInput(f"{file.name} was not imported, and nothing changed\n{error}") from None
        doors.report()
        if sheet.ignored:
            warn(f"ignoring these columns: {listed(map(repr, sheet.ignored))}")
        for where, names in plan.unknown.items():
            doors.fail(
                where, f"skipping {listed(names, 5)}, who are not here yet; run `softer sync`"
            )
        doors.print_lines((at, _line(each)) for at in plan.changes for each in plan.changes[at])
        count = len({each.after.id for changed in plan.changes.values() for each in changed})
        people = counted(count, "person", "people")
        if dry_run:
            typer.echo(f"This would change {people}.")
            return
        if count:
            confirm_at_terminal(f"Change {people}?", yes=yes, or_else="nothing changed; give --yes")
        changes, kept = apply_import(doors, plan)
        doors.report()
        if changes:
            typer.echo(f"Changed {people}{f' at {listed(changes)}' if doors.several else ''}.")
        ending = [each.after for at in changes for each in changes[at] if each.changes_end]
        notices = doors.each(lambda _, door: erasure_notices(door, ending))
        doors.print_lines((where, each) for where in notices for each in notices[where])
        missed = {each.address for each in kept}
        report_kept(doors, ((at, "a suspension") for at in doors.targets if at.address in missed))
        if count and changes:
            remind_of_sync(doors.targets, doors.failures)


def _line(change: ImportedPerson) -> str:
    person = change.after
    if change.before is None:
        return f"add {person.name}, with no voice: {person.access}"
    # A suspension hides the other rules only until it ends.
    after, before = (replace(each.access, suspended=False) for each in (person, change.before))
    verb = "WIDEN" if change.loosens or after.loosens(before) else "limit"
    return f"{verb} {person.name}: {person.access} (instead of: {change.before.access})"
