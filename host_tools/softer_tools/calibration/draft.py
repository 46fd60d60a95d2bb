"""The takes of an unfinished calibration, kept on the laptop so that it can be resumed."""

from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from softer.acoustics.pings import LEAD_FRAMES
from softer.acoustics.ranging import EmptyScene
from softer.acoustics.rig import Rig
from softer.errors import Fault
from softer.identity import serialization
from softer_tools.calibration.takes import SweepTake

_SAME_BALANCE_DB = 0.3  # a codec's smallest step of gain is 0.5 dB


@dataclass(frozen=True)
class _CalibratedDoor:
    """What must be unchanged for old takes to belong with new ones."""

    rig: str
    balance_db: float


class CalibrationDraft:
    """One file a take. A file that a crash left half written is measured again."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder

    def resume(self, rig: Rig, scene: EmptyScene) -> list[SweepTake]:
        """The takes so far, unless the rig or the gain of a microphone has changed since."""
        first, second = np.linalg.norm(scene.response[:, : 2 * LEAD_FRAMES], axis=1)
        now = _CalibratedDoor(rig.name, float(20 * np.log10(first / second)))
        for before in self._read(_CalibratedDoor, "door.npz"):
            if before.rig == now.rig and abs(before.balance_db - now.balance_db) < _SAME_BALANCE_DB:
                return self._read(SweepTake, "position-*.npz")
        self.discard()
        self._folder.mkdir(parents=True, exist_ok=True)
        (self._folder / "door.npz").write_bytes(serialization.pack(now))
        return []

    def keep(self, number: int, take: SweepTake) -> None:
        (self._folder / f"position-{number}.npz").write_bytes(serialization.pack(take))

    def discard(self) -> None:
        for path in (*self._folder.glob("position-*.npz"), *self._folder.glob("door.npz")):
            path.unlink()
        with suppress(OSError):  # it is not there, or holds something of the user's
            self._folder.rmdir()

    def _read(self, kind: type[serialization.Record], pattern: str) -> list[serialization.Record]:
        found = []
        for path in self._folder.glob(pattern):
            with suppress(Fault):
                found.append(serialization.unpack(kind, path.read_bytes()))
        return found
