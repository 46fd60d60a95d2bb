"""The scripted visits of `softer demo`."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from softer.app.config import Config
from softer.hardware.settings import StrikeSettings
from softer_tools.simulation.remote import SendVisitor
from softer_tools.simulation.running import RunningDoor, best_engine
from softer_tools.simulation.visit_table import HEADINGS, LEGEND, format_visit
from softer_tools.voices.clips import PEOPLE, STRANGER

Say = Callable[[str], None]

MOST_TRIES = 3  # like anyone who has a key, an enrolled visitor tries again
_PULSE_S = 0.3  # a real door's lasts seconds, which each next visitor would have to wait out

_FIRST, _SECOND = PEOPLE
_usual = partial(SendVisitor, distance_m=0.2, height_m=0.0)
_RESIDENT_VISITS = (
    (f"{_FIRST} at 20 cm", _usual(_FIRST)),
    (f"{_FIRST}, 25 cm below", _usual(_FIRST, height_m=-0.25)),
    (f"{_SECOND}, 25 cm above", _usual(_SECOND, height_m=0.25)),
    (f"{_FIRST}, a semitone lower", _usual(_FIRST, distance_m=0.25, semitones=-1)),
    (f"{_SECOND}, a semitone higher", _usual(_SECOND, distance_m=0.14, semitones=1)),
)
_IMPOSTOR_VISITS = (
    (f"{STRANGER}, a stranger", _usual(STRANGER)),
    (f"a recording of {_FIRST}", _usual(_FIRST, replay=True)),
    (f"{_FIRST}, by loudspeaker", _usual(_FIRST, loudspeaker="portable")),
)


@contextmanager
def temporary_door(say: Say) -> Iterator[RunningDoor]:
    """A calibrated door that leaves nothing behind."""
    voice, notice = best_engine()
    say(f"{notice}\nCalibrating by pings and sweeps...")
    config = Config(voice=voice, strike=StrikeSettings(pulse_s=_PULSE_S))
    with (
        TemporaryDirectory(prefix="softer-") as folder,
        RunningDoor(Path(folder), config) as running,
    ):
        yield running


def play_script(say: Say) -> None:
    say("A simulated door, with synthetic (Piper) voices. The daemon and its checks are real.")
    with temporary_door(say) as running:
        say(f"Enrolling {_FIRST} and {_SECOND}...")
        running.enroll_synthetic(PEOPLE)
        say(f"The door pings each visitor and asks for five random digits.\n{LEGEND}\n\n{HEADINGS}")
        for who, request in _RESIDENT_VISITS:
            for _ in range(MOST_TRIES):
                if _visit_and_print(running, who, request, say):
                    break
        for who, request in _IMPOSTOR_VISITS:
            _visit_and_print(running, who, request, say)
    say("\nNext: `softer demo --live` tries your own voice, and `softer simulate` keeps a door up.")


def await_relock(running: RunningDoor) -> None:
    while running.pins.released:
        running.strike.check()  # raises, where a dead process would leave this waiting
        time.sleep(0.02)


def _visit_and_print(running: RunningDoor, who: str, request: SendVisitor, say: Say) -> bool:
    visit = running.send(request)
    say(format_visit(who, visit))
    await_relock(running)
    return visit.outcome.decision.accepted
