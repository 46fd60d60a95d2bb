"""`softer backup`."""

from pathlib import Path
from typing import Annotated

import typer

from softer_tools.cli import options
from softer_tools.cli.common import counted, each_door, targets


def backup(
    context: typer.Context,
    file: Annotated[Path, typer.Argument(help="For several doors, a folder.")],
    passphrase_file: options.PassphraseFile = None,
    overwrite: Annotated[
        bool, typer.Option("--overwrite", help="Replace an earlier backup of that name.")
    ] = False,
) -> None:
    """Save a door's people, bank and log, encrypted."""
    from softer_tools.backup import saving

    files = saving.files_for(targets(context), file, overwrite=overwrite)
    with each_door(context) as doors:
        if not doors.each(lambda *_: None):  # before anyone types a passphrase in vain
            return
        saving.require_strong(passphrase := options.passphrase(passphrase_file, new=True))
        results = doors.each(
            lambda where, door: saving.save(door, files[where], passphrase),
            at_once=saving.MOST_AT_ONCE,
        )
        for where, saved in results.items():
            people, bank = (
                counted(saved.people, "person", "people"),
                "the" if saved.has_bank else "no",
            )
            typer.echo(f"Saved {people}, {bank} bank and the log to {saved.file}.")
            if saved.lack:
                doors.fail(where, f"the backup may be incomplete: {saved.lack}")
