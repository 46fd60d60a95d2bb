"""Making the backup of a door, or of each of several."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from softer.admin.requests import CheckStore, ListDamaged
from softer.door.access import damage_report
from softer.errors import BadInput, Fault
from softer_tools.backup.archive import Archive, read_sealed
from softer_tools.client.connection import Door, Target
from softer_tools.client.private_files import write_private

SHORTEST_PASSPHRASE = 12  # a stolen file can be attacked offline, and a voice cannot be changed
MOST_AT_ONCE = 4  # each is held in memory about three times over


@dataclass(frozen=True)
class Saved:
    file: Path
    people: int
    has_bank: bool
    lack: str | None  # why it may be incomplete


def files_for(targets: Sequence[Target], path: Path, *, overwrite: bool) -> dict[Target, Path]:
    """`path` is the file of one door, or a folder for a file named after each."""
    if len(targets) == 1 and not path.is_dir():
        if not path.parent.is_dir():
            raise BadInput(f"{path}: give the name of a file, in a folder that exists")
        files = {targets[0]: path}
    elif not path.is_dir():
        raise BadInput(f"{path}: give a folder that exists, for a file from each door")
    else:
        files = {each: path / f"{_stem(each)}.backup" for each in targets}
    if len(set(files.values())) < len(files):
        raise BadInput("two of these doors would get one file; name them with `softer doors add`")
    for file in filter(Path.exists, files.values()):
        if not overwrite:
            raise BadInput(f"{file} exists; choose another name, or give --overwrite")
        read_sealed(file)  # so that a slip of the hand replaces nothing but a backup
    return files


def require_strong(passphrase: str) -> None:
    if len(passphrase) < SHORTEST_PASSPHRASE:
        raise BadInput(
            f"a passphrase needs {SHORTEST_PASSPHRASE} characters or more; "
            "four random words make a good one"
        )


def save(door: Door, file: Path, passphrase: str) -> Saved:
    """At a damaged door it saves what is whole, but never over an earlier backup."""
    require_strong(passphrase)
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
    return Saved(file, len(archive.people), archive.bank is not None, lack)


def _stem(target: Target) -> str:
    return target.state.resolve().name if target.state and not target.name else target.file_name
