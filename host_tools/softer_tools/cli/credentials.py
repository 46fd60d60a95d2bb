"""`softer credentials`: badges and PINs."""

import shlex
from typing import Annotated

import typer

from softer.admin import requests
from softer.door.access import Person, tidy_name
from softer.door.credentials import CredentialKind
from softer.replication.register import new_id
from softer_tools.cli import options
from softer_tools.cli.answers import report_answers
from softer_tools.cli.common import AsJson, each_door, listed, print_json, read_credential
from softer_tools.cli.door import OnOff
from softer_tools.doors.people import (
    ask_by_name,
    change_people,
    prepare_to_loosen,
    revoke_credentials,
)

credentials = typer.Typer(no_args_is_help=True, help="Give and take away badges and PINs.")

KindOf = Annotated[CredentialKind, typer.Argument(metavar="badge|pin")]


@credentials.command("list")
def list_credentials(context: typer.Context, as_json: AsJson = False) -> None:
    """Show who has a badge or a PIN, and whom it admits alone."""
    with each_door(context) as doors:
        found = [
            (where, each)
            for where, everyone in doors.ask(requests.ListCredentials()).items()
            for each in everyone
            if each.badges or each.pins or each.person.access.credential_alone
        ]
        if as_json:
            for where, each in found:
                print_json({"door": str(where), **vars(each)})
        else:
            rows = [(where, _row(each)) for where, each in found]
            doors.print_table(("Name", "Badges", "PINs", "Admits alone", "Shared with"), rows)


def _row(held: requests.HeldCredentials) -> tuple[str, ...]:
    alone = "yes" if held.person.access.credential_alone else "no"
    return held.person.name, str(held.badges), str(held.pins), alone, listed(held.shared_with)


@credentials.command(context_settings={"allow_extra_args": True})
def add(
    context: typer.Context,
    name: options.Name,
    kind: KindOf,
    new: Annotated[
        bool, typer.Option("--new", help="Add them without a voice, if the name is unknown.")
    ] = False,
) -> None:
    """Add a badge, or set the PIN. It is asked for, or read from standard input."""
    name, credential = tidy_name(name), read_credential(context, kind, confirm=True)
    credential.require_hard_to_guess()
    request = requests.IssueCredential(name, credential, new_id() if new else None)
    with each_door(context) as doors:
        prepare_to_loosen(doors, [name])
        answers = ask_by_name(doors, {name: request})
        doors.print_lines(
            (where, _given(each, kind)) for (where, _), each in answers.replies.items()
        )
        report_answers(doors, answers)


def _given(person: Person, kind: CredentialKind) -> str:
    given = f"{person.name} has that {kind.noun}."
    if person.engine or person.access.credential_alone:
        return given
    command = shlex.join(["softer", "credentials", "alone", person.name, "on"])
    return f"{given} It opens nothing until you enroll their voice, or run `{command}`."


@credentials.command()
def remove(context: typer.Context, name: options.Name, kind: KindOf) -> None:
    """Take away someone's PIN, or all their badges."""
    name = tidy_name(name)
    with each_door(context) as doors:
        answers = revoke_credentials(doors, name, kind)
        doors.print_lines(
            (where, f"{each.name} now has no {kind.noun}.")
            for (where, _), each in answers.replies.items()
        )
        report_answers(doors, answers)


@credentials.command()
def alone(context: typer.Context, name: options.Name, switch: OnOff) -> None:
    """While on, their badge or PIN admits them without their voice."""
    change = requests.AccessChange(credential_alone=switch is OnOff.ON)
    with each_door(context) as doors:
        answers = change_people(doors, [tidy_name(name)], change)
        doors.print_lines(
            (where, f"{each.name}: {each.access}") for (where, _), each in answers.replies.items()
        )
        report_answers(doors, answers)
