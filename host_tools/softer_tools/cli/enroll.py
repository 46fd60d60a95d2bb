"""`softer enroll`."""

from contextlib import suppress
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from softer.admin import requests
from softer.admin.requests import BeginEnrollment, Existing, FinishEnrollment
from softer.door.access import tidy_name
from softer.errors import BadInput
from softer_tools.cli import options
from softer_tools.cli.common import (
    connect_to_enroll,
    erasure_notices,
    listed,
    remind_of_sync,
    target,
    targets,
    warn,
    warn_of_unchecked_rules,
)
from softer_tools.client.connection import Door, Target
from softer_tools.doors import saved


class Engine(StrEnum):
    NEURAL = "neural"
    SUPERVECTOR = "supervector"


def enroll(
    context: typer.Context,
    name: options.Name,
    files: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="FILE",
            help="Two-channel recordings. One named <digit>_<take> holds that digit.",
        ),
    ] = None,
    distance_m: Annotated[float | None, options.DISTANCE] = None,
    engine: Annotated[
        Engine | None, typer.Option(help="By default the one in use, or else neural.")
    ] = None,
    add: Annotated[bool, typer.Option("--add", help="Add takes to someone enrolled.")] = False,
    replace: Annotated[
        bool, typer.Option("--replace", help="Enroll someone afresh, keeping their rules.")
    ] = False,
    consent: Annotated[
        bool, typer.Option("--consent", help="Record that they agree to their voice being kept.")
    ] = False,
    second_language: Annotated[
        bool, typer.Option("--second-language", help="Prompt in the door's second language.")
    ] = False,
    allow_similar: options.AllowSimilar = False,
    allow: options.Allow = None,
    valid_from: options.From = None,
    until: options.Until = None,
    entries: options.Entries = None,
    join: options.Join = None,
    suspend: options.Suspend = None,
    second_factor: options.SecondFactor = None,
    account: options.Account = None,
) -> None:
    """Enroll a person, guided at the door or from files."""
    if add and replace:
        raise BadInput("give --add or --replace, not both")
    if files and Path(name).suffix == Path(files[0]).suffix != "" and Path(name).is_file():
        raise BadInput(f"{name} is a recording; give the person's name before the files")
    plan = BeginEnrollment(
        tidy_name(name),
        Existing.ADD if add else Existing.REPLACE if replace else Existing.REFUSE,
        engine,
        options.access_change(
            allow=allow,
            valid_from=valid_from,
            valid_until=until,
            entries=entries,
            join=join,
            suspended=suspend,
            second_factor=second_factor,
            account=account,
        ),
        second_language,
    )
    if replace and (others := saved.left_out(targets(context))):
        warn(
            f"the next sync erases the old voice of {plan.name} at {listed(others)}. A door with "
            "another rig or engine cannot take the new one: to keep it, enroll under another name"
        )
    if files and distance_m is not None:
        _from_files(target(context), plan, files, distance_m, consent, allow_similar)
    elif files:
        raise BadInput("give --distance: how many centimeters the mouth was from the rig")
    elif distance_m is not None or target(context).state:
        raise BadInput("give the recordings, as in `enroll NAME FILE... --distance CM`")
    else:
        _at_the_door(target(context), plan, consent, allow_similar)
    warn_of_unchecked_rules(target(context), plan.change)
    remind_of_sync(targets(context))


def _from_files(
    where: Target,
    plan: BeginEnrollment,
    files: list[str],
    distance_m: float,
    consent: bool,
    allow_similar: bool,
) -> None:
    from softer.acoustics.rig import DEFAULT_RIG
    from softer.admin.packing import pack_speech
    from softer_tools.calibration.banks import starter_bank
    from softer_tools.enrollment.files import read_takes

    speeches, skipped = read_takes(files, distance_m)
    for cause in skipped:
        warn(f"skipped {cause}")
    if digits := sum(speech.digits is not None for speech in speeches):
        typer.echo(f"Files taken as single digits, being named <digit>_<take>: {digits}")
    with connect_to_enroll(where, create=True) as door:
        if where.is_new:
            door.ask(requests.SetBank(starter_bank(DEFAULT_RIG.name).to_bytes()))
        door.ask(plan)
        for speech in speeches:
            door.ask(requests.AddTake(pack_speech(speech)))
        _finish(door, FinishEnrollment(consent, _confirm_similar(door, plan.name, allow_similar)))


def _at_the_door(where: Target, plan: BeginEnrollment, consent: bool, allow_similar: bool) -> None:
    from softer_tools.enrollment.guide import Guide

    with connect_to_enroll(where) as door:
        door.ask(plan)
        if not consent:
            typer.echo(requests.NOTICE)
            typer.confirm(f"Does {plan.name}, or their guardian, agree?", abort=True)
        guide = Guide(door)
        guide.collect()
        similar = _confirm_similar(door, plan.name, allow_similar)
        if not guide.passes_trial():
            typer.confirm("Keep this enrollment anyway?", abort=True)
        _finish(door, FinishEnrollment(consented=True, similar=similar))


def _confirm_similar(door: Door, name: str, confirmed: bool) -> tuple[str, ...]:
    """Under a second name, someone who is kept out would get in."""
    similar = door.ask(requests.FindSimilar())
    if similar and not confirmed:
        others = [
            f"{p.name} ({p.access})" for p in door.ask(requests.ListPeople()) if p.name in similar
        ]
        typer.echo(f"This voice matches that of {', '.join(others or similar)}.")
        with suppress(typer.Abort):  # nobody is there to ask
            confirmed = typer.confirm(f"Is {name} a different person?")
        if not confirmed:
            raise BadInput(
                f"{name} was not enrolled, as the voice matches that of {', '.join(similar)}; "
                "if they are different people, give --allow-similar"
            )
    return similar


def _finish(door: Door, request: FinishEnrollment) -> None:
    enrolled = door.ask(request)
    person = enrolled.person
    typer.echo(f"Enrolled {person.name} ({person.engine}): {person.access}")
    for notice in erasure_notices(door, [person]):
        typer.echo(notice)
    if person.consented_at is None:
        warn(f"no consent is recorded for {person.name}; add it with `softer people consent`")
    if not person.has_digits:
        warn(
            f"{person.name} has no digits enrolled, so a door with the challenge on (the default) "
            "will not admit them. Add some with `enroll --add`: at the door, or from files named "
            "<digit>_<take>."
        )
    if enrolled.too_like:
        warn(
            f"warning: {person.name} and {', '.join(enrolled.too_like)} sound too alike, and the "
            "door may take one for the other. Give them the same rules, or a second factor."
        )
