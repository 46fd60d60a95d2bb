"""`softer doors`: the saved list, which `--door all` and `softer sync` use."""

from pathlib import Path
from typing import Annotated

import typer

from softer.door.groups import door_name
from softer.store import FILE_NAME
from softer_tools.cli.common import AsJson, listed, print_json, print_table, warn
from softer_tools.doors import pending, saved
from softer_tools.doors.joining import join, leave

doors = typer.Typer(no_args_is_help=True, help="Keep a list of doors, for `--door all` and sync.")


@doors.command("list")
def list_doors(as_json: AsJson = False) -> None:
    """Show the saved doors, and any removals and suspensions that wait for a door."""
    names = {door.address: door.name for door in saved.saved_doors()}
    waiting: dict[str | None, list[str]] = {address: [] for address in names}
    for each in pending.waiting():
        waiting.setdefault(each.address, []).append(str(each))
    if as_json:
        for address, missed in waiting.items():
            print_json({"name": names.get(address), "address": address, "waiting": missed})
    elif waiting:
        rows = [(names.get(at) or "-", at or "", listed(waiting[at], 3)) for at in waiting]
        print_table(("Name", "Address", "Waiting"), rows)
    else:
        typer.echo("No doors are saved.")


@doors.command()
def add(
    name: Annotated[str, typer.Argument(help="By which commands and groups know the door.")],
    address: Annotated[str, typer.Argument(help="[USER@]HOST, or the path of a state folder.")],
) -> None:
    """Save a door, and give it that name."""
    is_path = Path(address).name != address or (Path(address) / FILE_NAME).exists()
    target = saved.target_at(str(Path(address).resolve()) if is_path else address, door_name(name))
    unreached = join(target)
    typer.echo(f"Saved {target} as {target.address}, in {saved.list_path()}.")
    if unreached:
        warn(f"{unreached}\nthe next `softer sync` that reaches it gives it its name")


@doors.command()
def remove(name: Annotated[str, typer.Argument(help="Or an address that `list` shows.")]) -> None:
    """Take a door off the list, and drop what waits for it. The door keeps its people."""
    target, dropped = leave(name)
    typer.echo(f"{target} is off the list, and admits whom it did before.")
    if dropped:
        warn(f"it never got {listed(dropped)}")
