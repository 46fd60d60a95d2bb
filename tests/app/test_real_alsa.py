"""The unmodified softerd on real pyalsaaudio and libasound, with the simulator behind them."""

import json
import time

import numpy as np
import pytest

from softer.admin.requests import GetStatus, ReadLog
from softer.door.events import Kind
from softer.door.prompts import Prompts
from softer.identity.decision import Reason
from softer.identity.speaker.engines import load_engine
from softer_tools.simulation.alsa import DEVICE, AlsaBridge
from softer_tools.simulation.door import SimulatedDoor
from softer_tools.simulation.scene import Pose
from softer_tools.simulation.visitor import Visitor
from softer_tools.voices.clips import PEOPLE
from tests.support.enrolled import commission, spoken
from tests.support.gpio import CALL, FAKE_LIBRARIES
from tests.support.mosquitto import wait_until
from tests.support.simulated import SEEDED_PYTHONPATH, bench
from tests.support.softerd import Softerd

RESIDENT, NEIGHBOR = PEOPLE
RESULTS = ReadLog(kinds=frozenset({Kind.ADMITTED, Kind.REFUSED}))


@pytest.fixture(scope="module")
def installed(tmp_path_factory, model_path):
    door = SimulatedDoor(bench().site)
    with AlsaBridge(door, tmp_path_factory.mktemp("alsa")) as bridge:
        environment = {
            **bridge.environment,
            "SOFTER_MODEL": str(model_path),
            "PYTHONPATH": f"{FAKE_LIBRARIES}:{SEEDED_PYTHONPATH}",
        }
        with Softerd(DEVICE, pulse_s=0.5, engine="neural", environment=environment) as softerd:
            with softerd.store() as store:
                commission(store, load_engine("neural", model_path), RESIDENT)
            yield softerd.start(), door


def visit(softerd, door, voice):
    """Press the call button, answer in `voice`, and return what the door logged."""
    rng = np.random.default_rng(1)
    before = len(softerd.ask(RESULTS).events)

    def results():
        return softerd.ask(RESULTS).events[before:]

    wait_until(lambda: not softerd.ask(GetStatus()).attending)
    with Visitor(door, Prompts.load(), lambda d: spoken(voice, d, rng), rng, pose=Pose(0.18)):
        while not results():
            if not softerd.ask(GetStatus()).attending:
                with softerd.header.closed(CALL):
                    time.sleep(0.3)
            time.sleep(0.5)
    return results()[0]


def test_the_resident_is_admitted_and_a_stranger_refused(installed):
    """One try each. The digits and the voices are seeded; the noise follows real time."""
    softerd, door = installed
    assert visit(softerd, door, RESIDENT).reason is Reason.ADMITTED
    assert softerd.ask(GetStatus()).last_person == RESIDENT
    softerd.header.wait_for([0, 1, 0])
    assert visit(softerd, door, NEIGHBOR).reason is Reason.UNKNOWN_VOICE
    assert softerd.header.levels() == [0, 1, 0]
    assert "WATCHDOG=1" in softerd.notices


def test_the_doctor_hears_the_card_and_misses_only_the_boot_settings(installed):
    softerd, _ = installed
    run = softerd.softer("doctor", "--json")
    findings = {finding["check"]: finding for finding in map(json.loads, run.stdout.splitlines())}
    failed = [check for check, finding in findings.items() if finding["verdict"] == "failed"]
    assert (run.returncode, failed) == (1, ["gpio safety"])
    assert "gpio=12=op,dl" in findings["gpio safety"]["detail"]
    for check in ("card", "microphones", "ping level", "model", "store", "bank", "people"):
        assert findings[check]["verdict"] == "ok"
