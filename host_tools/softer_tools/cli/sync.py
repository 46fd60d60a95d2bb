"""`softer sync`."""

from collections.abc import Iterator, Mapping
from dataclasses import asdict
from typing import Annotated

import typer

from softer_tools.cli import options
from softer_tools.cli.common import (
    AsJson,
    Doors,
    counted,
    each_door,
    listed,
    print_json,
    targets,
    warn,
)
from softer_tools.client.connection import Target
from softer_tools.doors import pending, saved
from softer_tools.doors.sync import DoorSync
from softer_tools.doors.sync import sync as sync_doors


def sync(
    context: typer.Context,
    dry_run: options.DryRun = False,
    accept: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME", help="Let someone past what held them back. May be repeated."),
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Bring the people, voices, groups and rules of doors into agreement.

    By default, of all saved doors. Exits 1 if anything is held back or someone is shut
    out, and 2 if a door is missed.
    """
    chosen = targets(context)
    with each_door(context, saved.require_saved() if chosen == [Target()] else chosen) as doors:
        results = sync_doors(doors, accept=accept or (), dry_run=dry_run)
        doors.report()
        if as_json:
            for where, result in results.items():
                print_json({"door": str(where), **asdict(result)})
        else:
            doors.print_lines(_changes(results))
            _print_obstacles(doors, results)
            _print_losses(doors, results)
            typer.echo(_summary(doors, results, dry_run))
        _warn_of_pending(doors)
    raise typer.Exit(any(each.obstacles for each in results.values()) or bool(_shut_out(results)))


def _warn_of_pending(doors: Doors) -> None:
    """At any door, as the owner may take this sync for the one that it waits for."""
    chosen = {each.address: each for each in doors.targets}
    for address in sorted({each.address for each in pending.waiting()}):
        where = chosen.get(address) or saved.target_at(address)
        remedy = "" if address in chosen else f"; run `{saved.sync_command(where)}`"
        warn(f"{where} has NOT got {listed(pending.waiting(where))}{remedy}")


def _changes(results: Mapping[Target, DoorSync]) -> Iterator[tuple[Target, str]]:
    for where, result in results.items():
        for update in result.updates:
            yield where, f"{update.action} {update.subject}{update.detail and ': '}{update.detail}"
    for where, result in results.items():
        if result.voices:
            yield where, f"copy the voice of {listed(sorted(result.voices), 5)}"


def _print_obstacles(doors: Doors, results: Mapping[Target, DoorSync]) -> None:
    subjects: dict[tuple[Target, str], list[str]] = {}
    for where, result in results.items():
        for each in result.obstacles:
            subjects.setdefault((where, each.cause), []).append(each.subject)
    doors.print_lines(
        (where, f"HOLD BACK {listed(sorted(set(names)), 5)}: {cause}")
        for (where, cause), names in subjects.items()
    )


def _print_losses(doors: Doors, results: Mapping[Target, DoorSync]) -> None:
    losses = [(where, each) for where, result in results.items() for each in result.losses]
    doors.print_lines(
        (where, f"{'SHUT OUT' if each.shuts_out else 'RESTRICT'} {each.subject}: {each.detail}")
        for where, each in losses
    )
    subjects: dict[str, set[str]] = {}
    for _, each in losses:
        subjects.setdefault(each.remedy, set()).add(each.subject)
    for remedy, names in subjects.items():
        typer.echo(f"If that is not meant for {listed(sorted(names), 5)}, {remedy}.")


def _shut_out(results: Mapping[Target, DoorSync]) -> list[str]:
    losses = (loss for each in results.values() for loss in each.losses)
    return sorted({loss.subject for loss in losses if loss.shuts_out})


def _summary(doors: Doors, results: Mapping[Target, DoorSync], dry_run: bool) -> str:
    if dry_run and any(each.updates or each.voices for each in results.values()):
        return "This was a dry run, and nothing changed."
    reached = counted(len(doors.targets) - len(doors.failures), "door agrees", "doors agree")
    held = ", apart from what is held back" * any(each.obstacles for each in results.values())
    missed = f" Run it again for {listed(doors.failures)}." if doors.failures else ""
    shut_out = f" Shut out: {listed(names, 5)}." if (names := _shut_out(results)) else ""
    return f"{reached}{held}.{shut_out}{missed}"
