"""`softer people`: who is enrolled, and when they may come in."""

from dataclasses import asdict
from typing import Annotated

import typer

from softer.admin import requests
from softer.admin.requests import RECENT_DAYS, AccessChange, PersonStatus, VisitCount
from softer.door.access import damage_report, new_name, tidy_name
from softer.errors import BadInput
from softer_tools.cli import options, privacy, sheets
from softer_tools.cli.answers import report_answers
from softer_tools.cli.common import (
    AsJson,
    Doors,
    Row,
    confirm_at_terminal,
    each_door,
    erasure_notices,
    listed,
    print_json,
    targets,
    warn,
    warn_of_unchecked_rules,
)
from softer_tools.client.connection import Target
from softer_tools.doors import pending
from softer_tools.doors.people import ask_by_name, change_people, remove_people, rename_person
from softer_tools.spreadsheet.sheet import write_sheet

people = typer.Typer(no_args_is_help=True, help="List, change and remove people.")

_HEADINGS = ("Name", "Status", "Engine", "Digits", "Enrolled", "Consent", "Access")


@people.command("list")
def list_people(
    context: typer.Context,
    as_json: AsJson = False,
    as_csv: Annotated[bool, typer.Option("--csv", help="Print CSV that `import` reads.")] = False,
) -> None:
    """Show everyone who is enrolled, with their rules, and who is refused often."""
    if as_csv and as_json:
        raise BadInput("give --csv or --json, not both")
    with each_door(context) as doors:
        statuses = doors.ask(requests.ListStatuses())
        found = [(where, each) for where in statuses for each in statuses[where]]
        damaged = {
            where: names for where, names in doors.ask(requests.ListDamaged()).items() if names
        }
        counts = {} if as_csv else doors.ask(requests.CountVisits())
        visits = [counts.get(where, {}).get(each.person.id, VisitCount()) for where, each in found]
        if as_json:
            for (where, each), count in zip(found, visits, strict=True):
                more = {"status": each.standing, "voice_erased_on": each.voice_erased_on}
                recent = {**asdict(count), "refused_often": count.refused_often}
                print_json({"door": str(where), **asdict(each.person), **more, **recent})
        elif as_csv and statuses:
            typer.echo(write_sheet(each.person for _, each in found), nl=False)
        elif found:
            doors.print_table(_HEADINGS, ((where, _row(each)) for where, each in found))
            _show_refused_often(doors, found, visits)
            _flag_missing_consent(found)
        elif statuses and not damaged:
            typer.echo("Nobody is enrolled.")
        for where, names in damaged.items():
            doors.fail(where, damage_report(names))
        _flag_pending(doors)


def _row(status: PersonStatus) -> Row:
    person, standing = status.person, status.standing.replace("_", " ")
    if status.standing == "expired" and status.voice_erased_on:
        standing += f"; voice erased on {status.voice_erased_on}"
    return (
        person.name,
        "no voice" if standing == "active" and not person.engine else standing,
        person.engine or "-",
        "yes" if person.has_digits else "no",
        f"{person.enrolled_at:%Y-%m-%d}",
        f"{person.consented_at:%Y-%m-%d}" if person.consented_at else "not recorded",
        str(person.access),
    )


def _show_refused_often(
    doors: Doors, found: list[tuple[Target, PersonStatus]], visits: list[VisitCount]
) -> None:
    lines = [
        f"  {each.person.name}{doors.at(where)}: {count.refusals} of {count.visits} visits, "
        f"mostly {count.usual_reason}"
        for (where, each), count in zip(found, visits, strict=True)
        if count.refused_often
    ]
    if lines:
        typer.echo(f"\nRefused often in {RECENT_DAYS} days; `softer log --person NAME` says why:")
        typer.echo("\n".join(lines))


def _flag_missing_consent(found: list[tuple[Target, PersonStatus]]) -> None:
    people = (each.person for _, each in found)
    if names := dict.fromkeys(
        each.name for each in people if each.engine and not each.consented_at
    ):
        warn(f"no consent is recorded for {listed(names, 5)}; add it with `softer people consent`")


def _flag_pending(doors: Doors) -> None:
    for where in doors.targets:
        if missed := pending.waiting(where):
            warn(f"{where} has not got {listed(missed, 5)}; run `softer sync`")


@people.command("set")
def set_rules(
    context: typer.Context,
    names: options.Names,
    allow: options.Allow = None,
    valid_from: options.From = None,
    until: options.Until = None,
    entries: options.Entries = None,
    join: options.Join = None,
    leave: Annotated[
        list[str] | None,
        typer.Option(metavar="GROUP", help="Take them out. Out of their last, they are refused."),
    ] = None,
    suspend: options.Suspend = None,
    second_factor: options.SecondFactor = None,
    account: options.Account = None,
    clear: Annotated[
        list[options.Rule] | None, typer.Option(help="Take a rule away. May be repeated.")
    ] = None,
) -> None:
    """Change people's rules. --allow replaces their whole schedule; other rules stay."""
    change = options.access_change(
        clear or (),
        allow=allow,
        valid_from=valid_from,
        valid_until=until,
        entries=entries,
        join=join,
        leave=leave,
        suspended=suspend,
        second_factor=second_factor,
        account=account,
    )
    if change == AccessChange():
        raise BadInput("say what to change; see `softer people set --help`")
    with each_door(context) as doors:
        answers = change_people(doors, list(map(tidy_name, names)), change)
        doors.print_lines(
            (where, f"{p.name}: {p.access}") for (where, _), p in answers.replies.items()
        )
        changed = {where for where, _ in answers.replies}
        if until:
            notices = doors.each(
                lambda _, door: erasure_notices(door, answers.replies.values()), changed
            )
            doors.print_lines((where, each) for where in notices for each in notices[where])
        for where in list(changed)[:1]:
            warn_of_unchecked_rules(where, change)
        report_answers(doors, answers, shared=change.rules != {"account"})


@people.command()
def rename(
    context: typer.Context,
    name: options.Name,
    new: Annotated[str, typer.Argument(metavar="NEW_NAME")],
) -> None:
    """Give a person another name. Their voice, rules and earlier events stay theirs."""
    with each_door(context) as doors:
        answers = rename_person(doors, tidy_name(name), new_name(new))
        doors.print_lines(
            (where, f"{old} is now {p.name}.") for (where, old), p in answers.replies.items()
        )
        report_answers(doors, answers)


@people.command()
def reset_adaptation(context: typer.Context, names: options.Names) -> None:
    """Forget what the door has learned of a person's voice since they enrolled."""
    with each_door(context) as doors:
        answers = ask_by_name(
            doors, {n: requests.ResetAdaptation(n) for n in map(tidy_name, names)}
        )
        done = "the voice is back as it was enrolled."
        doors.print_lines((where, f"{p.name}: {done}") for (where, _), p in answers.replies.items())
        report_answers(doors, answers, shared=False)


@people.command()
def remove(context: typer.Context, names: options.Names, yes: options.Yes = False) -> None:
    """Erase people's voices and rules. The log keeps their names."""
    names = list(map(tidy_name, names))
    confirm_at_terminal(
        f"Erase the voice and rules of {listed(names)} at {listed(targets(context))}?", yes=yes
    )
    with each_door(context) as doors:
        answers = remove_people(doors, names)
        for (where, _), person in answers.replies.items():
            typer.echo(f"Removed {person.name}{doors.at(where, 'from')}.")
        report_answers(doors, answers, absence_will_do=True)


people.command("import")(sheets.import_sheet)
for _command in (privacy.consent, privacy.export, privacy.erase):
    people.command()(_command)
