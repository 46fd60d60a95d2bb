"""An owner at a keyboard: the `softer` command, recordings to give it, and a door to aim it at."""

import io
import json
import sys
import tempfile
import time
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from unittest import mock

import numpy as np
import pytest
import soundfile

from softer.app.config import Config, Folders, VoiceSettings
from softer.app.daemon import Daemon
from softer.audio.sound import SPEECH_RATE_HZ, Sound
from softer.door.events import Way
from softer.door.prompts import Prompts
from softer.door.trigger import Trigger
from softer.identity.digits.script import DIGITS, SCRIPT
from softer.store.store import Store
from softer_tools.cli import main as cli
from softer_tools.simulation.clock import SimulatedClock
from softer_tools.simulation.door import SimulatedDoor
from softer_tools.simulation.scene import Pose, talker
from softer_tools.simulation.visitor import Visitor
from softer_tools.voices.clips import ANSWER_TAKES, ENROLLMENT_TAKES, clip
from tests.support.enrolled import spoken
from tests.support.mosquitto import wait_until
from tests.support.simulated import bench, seed_challenges

WOMAN, MAN, STRANGER = "ljspeech", "john", "cori"
ODD_NAMES = (
    "Zoë O'Néill",
    "李 小龙",
    'the "night" shift',
    "a/b\\c #1 + 2",
    "=SUM(A1)",
    "[bold]red[/] :smile:",
    "-oProxyCommand=x",
    "$(true); `true` %s {0}",
)


@dataclass
class Result:
    status: int
    out: str
    err: str

    @property
    def json(self):
        return [json.loads(line) for line in self.out.splitlines()]


def softer(*words, typed="", expect=0, encoding="utf-8"):
    """Run the command in this process. Anything that would print a traceback fails the test."""
    streams = {
        name: io.TextIOWrapper(io.BytesIO(text.encode()), encoding, write_through=True)
        for name, text in (("stdin", typed), ("stdout", ""), ("stderr", ""))
    }
    with mock.patch.multiple(sys, argv=["softer", *map(str, words)], **streams):
        try:
            cli.main()
        except SystemExit as exit:
            status = exit.code
    out, err = (streams[name].buffer.getvalue().decode() for name in ("stdout", "stderr"))
    assert "Traceback (most" not in err, err
    assert expect in (None, status), f"exit status {status}\n{out}{err}"
    return Result(status, out, err)


def snapshot(state):
    """All that a failed command must leave as it was."""
    with Store(state) as store:
        return store.people(), store.templates(), store.bank()


@cache
def heard(voice, digits, take=None):
    """What the default simulated door records from 20 cm: one `take` of a digit, or a string."""
    rng = np.random.default_rng([int(digits), take or 0])
    if take is None:
        sound = spoken(voice, digits, rng, ENROLLMENT_TAKES)
    else:
        sound = Sound(clip(voice, digits, take)[None], SPEECH_RATE_HZ)
    return bench().take(sound, rng, talker(Pose(0.2, 0, 0, 0)), distance_m=0.2).sound


def write(path, sound, subtype=None):
    path.parent.mkdir(exist_ok=True)
    soundfile.write(path, sound.samples.T, sound.rate_hz, subtype)
    return path


def sentences(folder, voice, count=6):
    return [write(folder / f"{voice}-{text}.wav", heard(voice, text)) for text in SCRIPT[:count]]


def digit_files(folder, voice):
    return [
        write(folder / voice / f"{digit}_{take}.wav", heard(voice, digit, take))
        for digit in DIGITS
        for take in ENROLLMENT_TAKES
    ]


class PulseCounter:
    """A lock with no buttons, which counts its pulses."""

    def __init__(self):
        self.pulses = 0

    def release(self):
        self.pulses += 1

    def relock(self):
        pass

    def show(self, light):
        pass

    def signals(self, timeout_s):
        time.sleep(min(timeout_s, 0.1))
        return []


@dataclass
class InProcessDoor:
    daemon: Daemon
    audio: SimulatedDoor
    strike: PulseCounter
    socket: Path
    state: Path

    def visitor(self, voice, seed=0, takes=ANSWER_TAKES, reply=None, **options):
        rng = np.random.default_rng(seed)
        reply = reply or (lambda digits: spoken(voice, digits, rng, takes))
        return Visitor(self.audio, _prompts(), reply, rng, **options)

    def enrolling(self, voice, **options):
        """Someone who follows a guided enrollment, standing anew for each take."""
        return self.visitor(voice, takes=ENROLLMENT_TAKES, moves_between_answers=True, **options)

    def attempt(self, voice, seed=0, takes=ENROLLMENT_TAKES):
        """Press the button and answer. By default with familiar clips: this tests no accuracy."""
        wait_until(lambda: not self.daemon.controller.status().paused)
        with self.visitor(voice, seed, takes, pose=Pose(0.18, 0.01, 0, 3)):
            return self.daemon.controller.request(Trigger(Way.BUTTON)).result().decision


@contextmanager
def running_door(state, site=None, bank=None, engine="supervector"):
    """The real daemon at a simulated door, with repeatable challenges."""
    if bank is not None:
        with Store(state, create=True) as store:
            store.install_bank(bank.to_bytes())
    audio, strike = SimulatedDoor(site or bench().site), PulseCounter()
    # A socket's path has room for about 100 bytes, which pytest's own folders can exceed.
    with (
        tempfile.TemporaryDirectory() as sockets,
        pytest.MonkeyPatch.context() as monkeypatch,
    ):
        seed_challenges(monkeypatch)
        folders = Folders(state=state, sockets=Path(sockets))
        config = Config(folders=folders, voice=VoiceSettings(engine=engine))
        clock = SimulatedClock(audio)
        daemon = Daemon(config, audio, strike, clock, accept_simulated_bank=True)
        daemon.runner.step(0)  # its first self-test must not race the test for random draws
        with daemon:
            yield InProcessDoor(daemon, audio, strike, folders.control_socket, state)


_prompts = cache(Prompts.load)
