"""`softer door`: the running door's state and switches."""

from dataclasses import asdict
from enum import StrEnum
from typing import Annotated

import typer

from softer.admin import requests
from softer.admin.requests import Request
from softer.door.status import CONNECTED, Status
from softer.door.validity import parse_span
from softer.errors import BadInput
from softer_tools.cli.common import (
    AsJson,
    connect,
    each_door,
    listed,
    print_json,
    print_table,
    warn,
)

door = typer.Typer(no_args_is_help=True, help="Status, unlock, lockdown and other switches.")


class OnOff(StrEnum):
    ON = "on"
    OFF = "off"


@door.command()
def status(context: typer.Context, as_json: AsJson = False) -> None:
    """Show the lock, the alarms, the switches, any check that is not enforced, and any faults."""
    with each_door(context) as doors:
        found = doors.ask(requests.GetStatus())
        if as_json:
            for where, each in found.items():
                print_json({"door": str(where), **asdict(each)})
        elif doors.several and found:
            rows = [
                (str(where), each.last_person or "-", _summary(each))
                for where, each in found.items()
            ]
            print_table(("Door", "Last person", "State"), rows)
        elif found:
            _print_status(*found.values())


def _summary(found: Status) -> str:
    """The lock, and then whatever is out of the ordinary."""
    lock = {True: "locked", False: "unlocked", None: "no strike"}[found.locked]
    lock += f" until {found.unlocked_until:%H:%M}" if found.unlocked_until else ""
    alarms = ("open", "held_open", "forced_open", "lockdown", "paused", "locked_out")
    notes = [name.replace("_", " ") for name in alarms if getattr(found, name)]
    notes += ["voice entry off"] * (not found.voice_entry) + ["clock not set"] * (
        not found.clock_trusted
    )
    notes += [f"broker: {found.broker}"] * (found.broker not in (None, CONNECTED))
    return "; ".join([lock, *notes, *found.not_enforced, *found.faults])


def _print_status(found: Status) -> None:
    words: dict[object, str] = {True: "yes", False: "no", None: "-"}
    rows = [
        (name.replace("_", " "), words.get(value, str(value)))
        for name, value in asdict(found).items()
        if not isinstance(value, tuple) and (value or name != "unlocked_until")
    ]
    rows += [("not enforced", check) for check in found.not_enforced]
    headings, *rows = rows + [("fault", fault) for fault in found.faults or ("none",)]
    print_table(headings, rows)


@door.command()
def unlock(
    context: typer.Context,
    span: Annotated[
        str | None,
        typer.Option("--for", metavar="SPAN", help="Stay unlocked this long, like 30m or 1h."),
    ] = None,
) -> None:
    """Release the strike for one pulse, or for a time."""
    duration = None if span is None else parse_span(span)
    if span is not None and duration is None:
        raise BadInput(f"write {span[:100]!r} as a span, like 30m or 1h")
    with connect(context) as connected:
        connected.ask(requests.Unlock(None if duration is None else int(duration.total_seconds())))
    if duration:
        typer.echo(
            f"Unlocked for {span}. `softer door lock`, a lockdown or a restart ends it early."
        )
    else:
        typer.echo("Unlocked. The door relocks by itself.")


@door.command()
def lock(context: typer.Context) -> None:
    """End a pulse or a timed unlock early."""
    _command(context, requests.Relock(), "Locked, unless someone has just pressed the exit button.")


@door.command()
def lockdown(context: typer.Context, switch: OnOff) -> None:
    """While on, only the exit button releases the strike."""
    _command(context, requests.SetLockdown(switch is OnOff.ON), f"Lockdown is {switch}.")


@door.command()
def voice(context: typer.Context, switch: OnOff) -> None:
    """Turn voice entry on or off."""
    _command(context, requests.SetVoiceEntry(switch is OnOff.ON), f"Voice entry is {switch}.")


@door.command()
def clear_lockout(context: typer.Context) -> None:
    """Forget failed attempts, and end any wait that they caused."""
    _command(context, requests.ClearLockout(), "The lockout is cleared.")


@door.command("name")
def name_door(
    context: typer.Context, name: Annotated[str | None, typer.Argument(metavar="[NAME]")] = None
) -> None:
    """Show or set the name by which groups know the door."""
    with connect(context) as connected:
        if name is not None:
            connected.ask(requests.NameDoor(name))
        own = connected.ask(requests.GetSharedRules()).door
    typer.echo(f"The door is called {own}." if own else "The door has no name.")


def _command(context: typer.Context, request: Request[None], done: str) -> None:
    with each_door(context) as doors:
        doors.print_lines((where, done) for where in doors.ask(request))
        if doors.several and doors.failures:
            doors.report()
            warn(
                f"NOT done at {listed(doors.failures)}, and no sync will do it; repeat the command"
            )
