"""`softer backup`."""

from pathlib import Path
from typing import Annotated

import typer

from softer.admin.requests import CheckStore, ListDamaged
from softer.door.access import damage_report
from softer.errors import BadInput, Fault
from softer_tools.cli import options
from softer_tools.cli.common import connect

SHORTEST_PASSPHRASE = 12  # a stolen file can be attacked offline, and a voice cannot be changed


def backup(
    context: typer.Context,
    file: Path,
    passphrase_file: options.PassphraseFile = None,
    overwrite: Annotated[
        bool, typer.Option("--overwrite", help="Replace an earlier backup of that name.")
    ] = False,
) -> None:
    """Save a door's people, bank and log, encrypted."""
    from softer_tools.backup.archive import Archive, read_sealed, write_private

    if file.is_dir() or not file.parent.is_dir():
        raise BadInput(f"{file}: give the name of a file, in a folder that exists")
    if file.exists():
        if not overwrite:
            raise BadInput(f"{file} exists; choose another name, or give --overwrite")
        read_sealed(file)  # so that a slip of the hand replaces nothing but a backup
    with connect(context) as door:
        passphrase = options.passphrase(passphrase_file, new=True)
        if len(passphrase) < SHORTEST_PASSPHRASE:
            raise BadInput(
                f"a passphrase needs {SHORTEST_PASSPHRASE} characters or more; "
                "four random words make a good one"
            )
        lack = store_damage = None
        try:
            door.ask(CheckStore())
        except Fault as fault:
            lack = store_damage = str(fault)
        if damaged := door.ask(ListDamaged()):
            lack = damage_report(damaged)
        archive = Archive.of(door, store_damaged=store_damage is not None)
    if archive.people and archive.bank is None:
        lack = lack or "the door's bank is damaged; run `softer calibrate`"
    if lack and file.exists():
        raise Fault(f"{file} may hold the only good copy, so it was left as it is: {lack}")
    write_private(file, archive.sealed(passphrase))
    count = len(archive.people)
    bank = "the bank" if archive.bank else "no bank"
    typer.echo(
        f"Saved {count} {'person' if count == 1 else 'people'}, {bank} and the log to {file}."
    )
    if lack:
        raise Fault(f"the backup may be incomplete: {lack}")
