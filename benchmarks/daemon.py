"""The unmodified softerd on real libasound, with the simulator behind it on another core."""

import os
import signal
import tempfile
import threading
import time
from contextlib import contextmanager
from itertools import cycle, islice
from pathlib import Path

import psutil

from benchmarks.household import Household
from softer.admin.requests import ClearLockout, GetStatus, ReadLog
from softer.door.events import Kind
from softer.door.prompts import Prompts
from softer_tools.simulation.alsa import DEVICE, AlsaBridge
from softer_tools.simulation.door import SimulatedDoor
from softer_tools.simulation.visitor import Visitor
from tests.support.gpio import CALL
from tests.support.mosquitto import wait_until
from tests.support.softerd import Softerd

IDLE_S = 30
VISITS = 5
_RESULTS = ReadLog(kinds=frozenset({Kind.ADMITTED, Kind.REFUSED}))
_SHARE_PERIOD_S = 0.01


def measure(household: Household, *, throttled: bool = True):
    door = SimulatedDoor(household.bench.site)
    core = os.sched_getaffinity(0)
    with tempfile.TemporaryDirectory() as folder, AlsaBridge(door, Path(folder)) as bridge:
        environment = {**bridge.environment, "SOFTER_MODEL": str(household.model)}
        with Softerd(DEVICE, pulse_s=0.5, engine="neural", environment=environment) as softerd:
            with softerd.store() as store:
                household.move_into(store)
            softerd.wrapper = ["taskset", "--cpu-list", str(*core)]
            with _off_core(core):
                yield from _footprint(household, door, softerd)
                if throttled:
                    yield from _throttled(household, door, softerd)


def _footprint(household, door, softerd):
    softerd.launch()
    began_s = time.monotonic()
    wait_until(lambda: "READY=1" in softerd.notices)
    yield "Start to READY=1", f"{time.monotonic() - began_s:.2f} s"
    pinged = threading.Event()
    door.on_sound = lambda played: played.any() and pinged.set()
    pinged.wait()
    yield "Start to the first ping, with the model loaded", f"{time.monotonic() - began_s:.2f} s"
    time.sleep(1)

    main = psutil.Process(softerd.process.pid)
    processes = [main, *main.children()]
    before_s = [sum(each.cpu_times()[:2]) for each in processes]
    time.sleep(IDLE_S)
    used = [(sum(p.cpu_times()[:2]) - s) / IDLE_S for p, s in zip(processes, before_s, strict=True)]
    yield "Idle", f"{sum(used):.1%} of a core, {used[1]:.1%} of it the strike's process"

    yield "Attempts", _visits(household, door, softerd)
    yield "Peak memory, all processes", f"{sum(map(_peak_mb, processes)):.0f} MB"


def _throttled(household, door, softerd):
    lateness_s, read = [], door.read

    def noting_lateness(frames):
        lateness_s.append(time.monotonic() - door.elapsed_s)
        return read(frames)

    door.read = noting_lateness
    with _a_tenth_of_a_core(psutil.Process(softerd.process.pid)):
        yield "Attempts on a tenth of a core", _visits(household, door, softerd)
    # The simulator waits for the daemon where a card would not, so loss shows as lateness.
    behind_s = max(lateness_s) - min(lateness_s)
    yield "Furthest behind the card, on a tenth of a core", f"{1000 * behind_s:.0f} ms"


def _visits(household, door, softerd) -> str:
    before = len(softerd.ask(_RESULTS).events)
    for name in islice(cycle(household.speakers), min(VISITS, household.attempts)):

        def reply(digits, name=name):
            return household.say(name, digits)

        softerd.ask(ClearLockout())
        with Visitor(door, Prompts.load(), reply, household.rng):
            with softerd.header.closed(CALL):
                time.sleep(0.3)
            time.sleep(5)
            while softerd.ask(GetStatus()).attending:
                time.sleep(1)
    return ", ".join(event.reason for event in softerd.ask(_RESULTS).events[before:])


def _peak_mb(process: psutil.Process) -> float:
    lines = Path(f"/proc/{process.pid}/status").read_text().splitlines()
    return next(int(line.split()[1]) for line in lines if line.startswith("VmHWM")) * 1024 / 1e6


@contextmanager
def _off_core(core: set[int]):
    """Move this process's threads, the simulator's among them, to the other cores."""
    threads = [thread.id for thread in psutil.Process().threads()]
    for thread in threads:
        os.sched_setaffinity(thread, set(range(os.cpu_count())) - core or core)
    try:
        yield
    finally:
        os.sched_setaffinity(0, core)


@contextmanager
def _a_tenth_of_a_core(process: psutil.Process):
    """Stop the daemon for nine tenths of every 10 ms, which needs no privileges."""
    done = threading.Event()

    def throttle():
        while not done.wait(_SHARE_PERIOD_S / 10):
            process.send_signal(signal.SIGSTOP)
            time.sleep(_SHARE_PERIOD_S * 9 / 10)
            process.send_signal(signal.SIGCONT)

    thread = threading.Thread(target=throttle)
    thread.start()
    try:
        yield
    finally:
        done.set()
        thread.join()
