"""The simulated banks that ship with Softer, for work on files before a door is calibrated."""

from softer.acoustics.bank import Bank
from softer.acoustics.rig import rig_named
from softer_tools.installation.source import bundled


def starter_bank(rig_name: str) -> Bank:
    return Bank.from_bytes((bundled("ir_banks") / f"{rig_named(rig_name).name}.npz").read_bytes())
