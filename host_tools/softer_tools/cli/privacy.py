"""`softer people consent`, `export` and `erase`."""

from pathlib import Path
from typing import Annotated

import msgspec
import typer

from softer.admin import requests
from softer.door.access import tidy_name
from softer.errors import BadInput
from softer.replication.register import new_id
from softer_tools.cli import options
from softer_tools.cli.answers import report_answers
from softer_tools.cli.common import confirm_at_terminal, each_door, listed, targets
from softer_tools.client.private_files import write_private
from softer_tools.doors import saved
from softer_tools.doors.people import ask_by_name, erase_people


def consent(
    context: typer.Context,
    names: options.Names,
    notice: Annotated[
        str,
        typer.Option(
            metavar="TEXT",
            show_default=False,
            help="What they agreed to, if not Softer's own notice.",
        ),
    ] = requests.NOTICE,
    yes: options.Yes = False,
) -> None:
    """Record that people agree to their voice being kept. Earlier records stay."""
    names, change_id = list(map(tidy_name, names)), new_id()
    if not 0 < len(notice := notice.strip()) <= requests.LONGEST_NOTICE:
        raise BadInput(f"a notice is 1 to {requests.LONGEST_NOTICE:,} characters")
    typer.echo(notice)
    confirm_at_terminal(f"Does {listed(names)}, or their guardian, agree?", yes=yes)
    with each_door(context) as doors:
        asked = {name: requests.RecordConsent(name, notice, change_id=change_id) for name in names}
        answers = ask_by_name(doors, asked)
        doors.print_lines(
            (where, f"Recorded the consent of {each.name}.")
            for (where, _), each in answers.replies.items()
        )
        report_answers(doors, answers)


def export(
    context: typer.Context,
    name: options.Name,
    output: Annotated[
        Path | None, typer.Option("--output", "-o", metavar="FILE", help="Else it is printed.")
    ] = None,
    template: Annotated[
        bool, typer.Option("--template", help="Include their stored voice, unencrypted.")
    ] = False,
) -> None:
    """Give a person their data, as JSON. For everyone's rules, see `list --csv`."""
    name = tidy_name(name)
    if output and (output.exists() or not output.parent.is_dir()):
        raise BadInput(f"{output}: give the name of a new file, in a folder that exists")
    with each_door(context) as doors:
        answers = ask_by_name(doors, {name: requests.ExportPersonalData(name, template)})
        if found := [{"door": str(at), **vars(data)} for (at, _), data in answers.replies.items()]:
            document = msgspec.json.format(msgspec.json.encode({"name": name, "doors": found}))
            if output:
                write_private(output, document + b"\n")
            typer.echo(f"Saved the data of {name} to {output}." if output else document)
        report_answers(doors, answers, shared=False, absence_will_do=True)


def erase(context: typer.Context, names: options.Names, yes: options.Yes = False) -> None:
    """Remove people, and replace their names throughout the log with pseudonyms."""
    names = list(map(tidy_name, names))
    if others := saved.left_out(targets(context)):
        raise BadInput(
            f"nobody was erased: a sync would take the erasure to {listed(others)} too, but could "
            "bring back another enrollment of that name from there; give --door all"
        )
    confirm_at_terminal(
        f"Erase {listed(names)} at {listed(targets(context))}, from the log too, for good?",
        yes=yes,
        or_else="an erasure cannot be undone; give --yes",
    )
    with each_door(context) as doors:
        answers = erase_people(doors, names)
        doors.print_lines(
            (where, f"Erased {name}, whom the log now calls {listed(erasure.pseudonyms)}.")
            for (where, name), erasure in answers.replies.items()
        )
        if answers.replies:
            typer.echo("Earlier backups, and whatever was sent over MQTT, still hold the name.")
        report_answers(doors, answers, absence_will_do=True)
