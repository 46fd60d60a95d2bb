"""The scripted visits of `softer demo`."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from softer.app.config import Config
from softer.hardware.settings import StrikeSettings
from softer_tools.simulation.narration import HEADINGS, LEGEND, narrate
from softer_tools.simulation.remote import SendVisitor
from softer_tools.simulation.running import RunningDoor, best_engine
from softer_tools.voices.clips import PEOPLE, STRANGER

Say = Callable[[str], None]

MOST_TRIES = 3  # like anyone who has a key, an enrolled visitor tries again
_PULSE_S = 0.3  # a real door's lasts seconds, which each next visitor would have to wait out
_SPOT_M = 0.2

_FIRST, _SECOND = PEOPLE
_WELCOME = (
    (f"{_FIRST} at 20 cm", SendVisitor(_FIRST, _SPOT_M)),
    (f"{_FIRST} at 10 cm", SendVisitor(_FIRST, 0.1)),
    (f"{_SECOND} at 30 cm", SendVisitor(_SECOND, 0.3)),
    (f"{_FIRST}, a semitone lower", SendVisitor(_FIRST, 0.25, semitones=-1)),
    (f"{_SECOND}, a semitone higher", SendVisitor(_SECOND, 0.14, semitones=1)),
)
_UNWELCOME = (
    (f"{STRANGER}, a stranger, at 20 cm", SendVisitor(STRANGER, _SPOT_M)),
    (f"a recording of {_FIRST}", SendVisitor(_FIRST, _SPOT_M, replay=True)),
)


@contextmanager
def passing_door(say: Say) -> Iterator[RunningDoor]:
    """A calibrated door that leaves nothing behind."""
    voice, news = best_engine()
    say(f"{news}\nCalibrating by pings and sweeps...")
    config = Config(voice=voice, strike=StrikeSettings(pulse_s=_PULSE_S))
    with (
        TemporaryDirectory(prefix="softer-") as folder,
        RunningDoor(Path(folder), config) as running,
    ):
        yield running


def play_script(say: Say) -> None:
    say("A simulated door, with synthetic (Piper) voices. The daemon and its checks are real.")
    with passing_door(say) as running:
        say(f"Enrolling {_FIRST} and {_SECOND}...")
        running.enroll_synthetic(PEOPLE)
        say(f"The door pings each visitor and asks for five random digits.\n{LEGEND}\n\n{HEADINGS}")
        for who, request in _WELCOME:
            for _ in range(MOST_TRIES):
                if _shown(running, who, request, say):
                    break
        for who, request in _UNWELCOME:
            _shown(running, who, request, say)
    say("\nNext: `softer demo --live` tries your own voice, and `softer simulate` keeps a door up.")


def await_relock(running: RunningDoor) -> None:
    while running.frame.released:
        running.strike.check()  # raises, where a dead process would leave this waiting
        time.sleep(0.02)


def _shown(running: RunningDoor, who: str, request: SendVisitor, say: Say) -> bool:
    visit = running.send(request)
    say(narrate(who, visit))
    await_relock(running)
    return visit.outcome.decision.accepted
