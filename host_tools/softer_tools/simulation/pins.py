"""Pins as files in a folder. The strike's process loads this, so it imports next to nothing."""

import time
from pathlib import Path
from typing import Literal

from softer.door.strike import Inputs

Button = Literal["call", "exit"]

_PRESS_S = 0.1
_PRESS_READINGS = 3  # so that a starved process cannot miss a press
_HISTORY = "strike"


class SimulatedPins:
    """The pin back end of a door with two buttons and no contact."""

    def __init__(self, folder: str, /) -> None:
        self._history = Path(folder, _HISTORY)
        self._call, self._exit = (
            _ButtonPress(Path(folder, "call")),
            _ButtonPress(Path(folder, "exit")),
        )
        self._released: bool | None = None
        self.drive(False, False)

    def read(self) -> Inputs:
        return Inputs(call=self._call.pressed(), exit=self._exit.pressed())

    def drive(self, released: bool, lit: bool) -> None:
        if released != self._released:
            self._released = released
            with self._history.open("a") as history:
                history.write("1" if released else "0")


class PinHarness:
    """The outside of those pins: buttons to press, and a strike to watch."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder

    def press(self, button: Button) -> None:
        (self._folder / button).touch()

    @property
    def released(self) -> bool:
        return self._history().endswith("1")

    @property
    def pulses(self) -> int:
        return self._history().count("1")

    def _history(self) -> str:
        return (self._folder / _HISTORY).read_text()


class _ButtonPress:
    """Each time its file appears: down for one press, then up for as long."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._down = False
        self._readings, self._since = 0, time.monotonic()

    def pressed(self) -> bool:
        self._readings += 1
        settled = self._readings > _PRESS_READINGS and time.monotonic() - self._since > _PRESS_S
        if settled and (self._down or self._path.exists()):
            if not self._down:
                self._path.unlink()
            self._down, self._readings, self._since = not self._down, 0, time.monotonic()
        return self._down
