"""Each command as a user runs it, on the usual amount of input and on ten times as much."""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path

import numpy as np
import soundfile

from benchmarks.household import USUAL_PEOPLE, Household
from softer.acoustics.rig import FURTHEST_M, NEAREST_M
from softer.audio.sound import DOOR_RATE_HZ
from softer.door.events import Event, Kind, Way
from softer.store.store import Store
from softer_tools.simulation.scene import draw_pose, talker

USUAL_EVENTS = 2000
USUAL_FILES = 10
USUAL_POSITIONS = 7
RUNS = 3


def measure(household: Household):
    yield "Commands, median of 3", "usual input, ten times as much"
    with tempfile.TemporaryDirectory() as small, tempfile.TemporaryDirectory() as large:
        usual, tenfold = _commands(household, Path(small), 1), _commands(household, Path(large), 10)
        for label in usual:
            times = (_time_s(household, words[label]) for words in (usual, tenfold))
            yield f"softer {label}", ", ".join(f"{each:.2f} s" for each in times)


def _commands(household: Household, folder: Path, scale: int) -> dict[str, list]:
    name = next(iter(household.speakers))
    _fill(household, folder / "state", name, scale)
    files = [_record(household, name, folder / f"take{n}.wav") for n in range(USUAL_FILES * scale)]
    (folder / "phrase").write_text("a passphrase for timing")
    on, at = ["--state", folder / "state"], ["--distance", "20"]
    backup = [folder / "backup", "--passphrase-file", folder / "phrase"]
    return {
        "--help": ["--help"],
        "people list": [*on, "people", "list"],
        "people set": [*on, "people", "set", name, "--allow", "daily"],
        "log": [*on, "log"],
        "log --csv": [*on, "log", "--csv"],
        "log --json": [*on, "log", "--json"],
        "verify, one file": [*on, "verify", files[0], *at],
        "verify": [*on, "verify", *files, *at],
        "enroll": [*on, "enroll", name, *files, *at, "--replace", "--allow-similar"],
        "backup": [*on, "backup", *backup, "--overwrite"],
        "restore": [*on, "restore", *backup, "--yes"],
    }


def _fill(household: Household, folder: Path, name: str, scale: int) -> None:
    distances_m = np.linspace(NEAREST_M, FURTHEST_M, USUAL_POSITIONS * scale)
    responses = np.array([household.bank.response_at(each) for each in distances_m])
    bank = replace(household.bank, distances_m=distances_m, responses=responses)
    with Store(folder, create=True) as store, store.transaction():
        household.move_into(store, USUAL_PEOPLE * scale)
        store.install_bank(bank.to_bytes())
        for _ in range(USUAL_EVENTS * scale // 4):
            for kind in (Kind.ADMITTED, Kind.OPENED, Kind.SHUT, Kind.EXIT):
                store.append(Event(datetime.now(UTC), kind, Way.BUTTON, name))


def _record(household: Household, name: str, path: Path) -> Path:
    voice = household.say(name, "".join(map(str, household.rng.integers(10, size=5))))
    scene = talker(draw_pose(household.rng, 0.2))
    take = household.bench.take(voice, household.rng, scene, rate_hz=DOOR_RATE_HZ)
    soundfile.write(path, take.sound.samples.T, DOOR_RATE_HZ)
    return path


def _time_s(household: Household, words: list) -> float:
    command = [Path(sys.executable).with_name("softer"), *words]
    environment = {**os.environ, "SOFTER_MODEL": str(household.model)}
    times_s = []
    for _ in range(RUNS):
        began_s = time.perf_counter()
        run = subprocess.run(command, env=environment, capture_output=True, text=True)
        times_s.append(time.perf_counter() - began_s)
        if run.returncode > 1 or "Traceback" in run.stderr:  # 1 is `verify` refusing someone
            raise RuntimeError(run.stderr)
    return statistics.median(times_s)
