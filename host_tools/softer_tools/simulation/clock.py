"""Time at a simulated door: as fast as it can be computed, or held back to the wall's."""

import time
from datetime import datetime, timedelta

from softer.audio.sound import DOOR_RATE_HZ, Samples
from softer.hardware.clock import SystemClock
from softer_tools.simulation.door import SimulatedDoor


class SimulatedClock:
    """The `Clock` port, which moves only with the door's audio and with `door.skip`."""

    def __init__(self, door: SimulatedDoor) -> None:
        self._door = door
        self._began = datetime.now().astimezone()

    def monotonic(self) -> float:
        return self._door.elapsed_s

    def now(self) -> datetime:
        return self._began + timedelta(seconds=self._door.elapsed_s)

    def trusted(self) -> bool:
        return True


class WallClock(SystemClock):
    """This machine's time, always believed, so schedules can be tried on any laptop."""

    def trusted(self) -> bool:
        return True


class PacedAudio:
    """The door's `Audio` port at the speed of a sound card, for a person to watch."""

    def __init__(self, door: SimulatedDoor) -> None:
        self._door = door
        self._due = time.monotonic()

    def play(self, samples: Samples) -> None:
        self._door.play(samples)

    def loop(self, period: Samples | None) -> None:
        self._door.loop(period)

    def read(self, frames: int) -> Samples:
        self._due += frames / DOOR_RATE_HZ
        time.sleep(max(self._due - time.monotonic(), 0))
        return self._door.read(frames)

    def discard(self) -> None:
        self._due = time.monotonic()
