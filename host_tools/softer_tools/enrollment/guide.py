"""Leads one person through the script at the door, and ends with a trial attempt."""

from collections.abc import Iterator
from contextlib import contextmanager

from rich.console import Console
from rich.live import Live
from rich.text import Text

from softer.admin.requests import (
    AwaitFace,
    DropMisspoken,
    Pause,
    Progress,
    RecordTake,
    Report,
    TryEnrollment,
)
from softer.errors import BadAudio
from softer.identity.digits.script import SCRIPT
from softer_tools.client.connection import Door

# Where people stand at a door, in meters: the nearest, the furthest, and what to call it.
DISTANCE_RANGES_M = (
    (0.16, 0.24, "about 20 cm from the microphones, as you would every day"),
    (0.07, 0.15, "closer, about 12 cm"),
    (0.25, 0.35, "further back, about 28 cm"),
)
MOST_RETAKES = 4
MOST_TRIALS = 3
_METER_FLOOR_DB = -70.0
_METER_CELLS = 20


class Guide:
    def __init__(self, door: Door) -> None:
        self._door = door
        self._console = Console(markup=False, highlight=False, emoji=False, soft_wrap=True)

    def collect(self) -> None:
        """Record the whole script, a share of it at each position."""
        self._door.ask(Pause())
        self._console.print("Voice entry is paused. After each tone, repeat the door's digits.")
        position = None
        for number, digits in enumerate(SCRIPT):
            if position != (
                position := DISTANCE_RANGES_M[number * len(DISTANCE_RANGES_M) // len(SCRIPT)]
            ):
                self._move_to(*position)
            self._record(f"{number + 1:2}/{len(SCRIPT)}", digits)
        self._console.print("Learning the voice...")
        for digits in self._door.ask(DropMisspoken()):
            self._record("Unclear, so once more:", digits)

    def passes_trial(self) -> bool:
        self._console.print("Now a trial attempt. The door will stay locked.")
        for _ in range(MOST_TRIALS):
            with self._display("Trial") as show:
                outcome = self._door.ask(TryEnrollment(), show)
            if outcome.decision.accepted:
                self._console.print("The trial passed.")
                return True
            self._console.print(f"The trial failed: {outcome.decision.reason}. {outcome.detail}")
        return False

    def _move_to(self, nearest_m: float, furthest_m: float, words: str) -> None:
        self._console.print(f"Stand {words}.")
        with self._display("") as show:
            self._door.ask(AwaitFace(nearest_m, furthest_m), show)

    def _record(self, count: str, digits: str) -> None:
        heading = f"{count}  {' '.join(digits)}"
        for _ in range(1 + MOST_RETAKES):
            try:
                with self._display(heading) as show:
                    distance_m = self._door.ask(RecordTake(digits), show)
            except BadAudio as error:
                self._console.print(f"{heading}  Once more: {error}.")
            else:
                self._console.print(f"{heading}  kept, at {100 * distance_m:.0f} cm")
                return
        raise BadAudio(f"{1 + MOST_RETAKES} bad takes in a row, so nothing was stored")

    @contextmanager
    def _display(self, heading: str) -> Iterator[Report]:
        """One line that follows the distance and the level while a request runs."""
        distance = ""

        def show(progress: Progress) -> None:
            nonlocal distance
            if progress.say:
                self._console.print(f"{heading}  Say: {progress.say}")
            elif progress.level_db is None:
                at_m = progress.distance_m
                distance = "nobody in range" if at_m is None else f"{100 * at_m:.0f} cm"
            live.update(Text(f"{heading}  {distance}  {_meter(progress.level_db)}"))

        with Live(
            Text(heading), console=self._console, transient=True, refresh_per_second=12
        ) as live:
            yield show


def _meter(level_db: float | None) -> str:
    if level_db is None:
        return ""
    filled = round(_METER_CELLS * min(max(1 - level_db / _METER_FLOOR_DB, 0), 1))
    return f"[{'#' * filled:<{_METER_CELLS}}] {level_db:.0f} dBFS"
