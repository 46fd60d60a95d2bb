"""Getting a bank from the package, a file or a door, and installing one."""

from pathlib import Path

from softer.acoustics.bank import LARGEST_FILE_BYTES, Bank
from softer.acoustics.rig import DEFAULT_RIG, Rig, rig_named
from softer.admin import requests
from softer.errors import BadInput
from softer_tools.client.connection import Door
from softer_tools.installation.source import bundled


def starter_bank(rig_name: str) -> Bank:
    """A simulated bank, for work on files before a door is calibrated."""
    return Bank.from_bytes((bundled("ir_banks") / f"{rig_named(rig_name).name}.npz").read_bytes())


def read_bank_file(path: Path) -> Bank:
    with path.open("rb") as file:
        packed = file.read(LARGEST_FILE_BYTES + 1)
    try:
        return Bank.from_bytes(packed)
    except BadInput as error:
        raise BadInput(f"{path}: {error}") from error


def choose_rig(door: Door, chosen: str | None = None) -> Rig:
    return rig_named(chosen or door.ask(requests.GetRig()) or DEFAULT_RIG.name)


def bank_of(door: Door) -> Bank | None:
    packed = door.ask(requests.GetBank())
    return None if packed is None else Bank.from_bytes(packed)


def install(door: Door, bank: Bank) -> str:
    """Replace the door's bank in one transaction, and say what happened."""
    replaces = door.ask(requests.GetBank()) is not None
    door.ask(requests.SetBank(bank.to_bytes()))
    if replaces:
        return "Installed. Everyone stays enrolled; `softer calibrate rollback` goes back."
    return "Installed. Next: `softer enroll NAME`."
