"""`softer restore`."""

from pathlib import Path
from typing import Annotated

import typer

from softer_tools.cli import options
from softer_tools.cli.common import report_deliveries, target
from softer_tools.doors import pending


def restore(
    context: typer.Context,
    file: Path,
    person: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME", help="Restore only this person. May be repeated."),
    ] = None,
    bank: Annotated[
        bool | None,
        typer.Option(
            "--bank/--no-bank",
            help="Also install its bank. By default, only in a full restore to a door with none.",
        ),
    ] = None,
    log: Annotated[
        bool | None,
        typer.Option(
            "--log/--no-log",
            help="Also add its log. By default, in a full restore to a door with no bank.",
        ),
    ] = None,
    allow_similar: options.AllowSimilar = False,
    passphrase_file: options.PassphraseFile = None,
    yes: options.Yes = False,
) -> None:
    """Bring people back from a backup, or to another door."""
    from softer_tools.backup.archive import Archive, read_sealed
    from softer_tools.backup.plan import Plan

    where = target(context)
    archive = Archive.unsealed(read_sealed(file), options.passphrase(passphrase_file))
    if bank is None and where.is_new:
        bank = True
    with where.connect(create=True) as door:
        report_deliveries(where, pending.deliver(where, door, keep_unknown=True))
        plan = Plan.offer(archive, door, person or (), bank, log, pending.waiting(where))
        for review in plan.similar():
            doubt = f"The voice of {review.name} matches that of {', '.join(review.similar)}."
            if allow_similar or (not yes and typer.confirm(f"{doubt} Are they different people?")):
                plan = plan.confirming(review.name)
        typer.echo(f"The backup of {archive.made_at.astimezone():%Y-%m-%d %H:%M} would:")
        typer.echo("\n".join(f"  {line}" for line in plan.consequences() or ["change nothing"]))
        if not yes and not plan.is_empty:
            typer.confirm("Restore?", abort=True)
        door.ask(plan.request())
        for overruled in plan.overruled():
            pending.drop(overruled)
        report_deliveries(where, pending.deliver(where, door, keep_unknown=True))
    typer.echo("There is nothing to restore." if plan.is_empty else "Restored.")
    if person and plan.left_out():
        raise typer.Exit(2)
