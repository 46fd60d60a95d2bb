"""The tools through the system's ssh and a real sshd, both on loopback."""

import getpass
import shutil
import tempfile
import time
from pathlib import Path

import pytest

from softer.app.config import Config, VoiceSettings
from softer.door.events import Kind
from softer_tools.client.connection import Target
from softer_tools.doors import saved
from softer_tools.simulation.running import RunningDoor
from tests.support.door import person
from tests.support.doors import voice
from tests.support.owner import WOMAN, running_door, snapshot, softer
from tests.support.simulated import bench, seed_challenges
from tests.support.sshd import ssh_doors


def test_the_whole_visit(tmp_path, monkeypatch, passphrase, model_path):
    name, backup = '-o Zoë\'s "李" #1+/$(x) [b]', tmp_path / "door.backup"
    config = Config(voice=VoiceSettings(model=model_path))
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    monkeypatch.chdir(tmp_path)
    seed_challenges(monkeypatch)

    def owner(*words, **options):
        return softer("--door", "door", *words, **options)

    def verdict_on(check):
        findings = owner("doctor", "--json", expect=None).json
        return next(finding["verdict"] for finding in findings if finding["check"] == check)

    with (
        tempfile.TemporaryDirectory() as short,
        ssh_doors(tmp_path / "ssh", {"door": Path(short, "control.sock")}) as path,
    ):
        monkeypatch.setenv("PATH", path)
        with RunningDoor(Path(short), config, bench(), calibrated=False) as door:
            assert verdict_on("bank") == "failed"
            owner("calibrate", "--simulated")
            owner("simulate", "stand", WOMAN)
            owner("enroll", "--", name, typed="y\n")
            door.await_voice_entry()
            assert door.pins.pulses == 0
            assert owner("simulate", "visit", WOMAN, "--json").json[0]["pulsed"]
            owner("backup", backup, *passphrase)

        shutil.rmtree(door.config.folders.state)
        with RunningDoor(Path(short), config, bench(), calibrated=False):
            owner("simulate", "visit", WOMAN, expect=1)
            assert f"let in {name}" in owner("restore", backup, *passphrase, typed="y\n").out
            assert owner("simulate", "visit", WOMAN, "--json").json[0]["pulsed"]
            owner("people", "remove", "--", name)
            owner("simulate", "visit", WOMAN, expect=1)
            story = owner("log", "--json", f"--person={name}").json
    kinds = ["enrolled", "admitted", "adapted", "restored", "admitted", "adapted", "removed"]
    assert [event["kind"] for event in story] == kinds


@pytest.fixture
def two_doors(door, enrolled, tmp_path):
    with running_door(shutil.copytree(enrolled, tmp_path / "back")) as back:
        yield door, back


@pytest.fixture
def over_ssh(two_doors, tmp_path, monkeypatch):
    front, back = two_doors
    sockets = {"front": front.socket, "back": back.socket, "stopped": tmp_path / "absent"}
    with ssh_doors(tmp_path / "ssh", sockets) as path:
        monkeypatch.setenv("PATH", path)
        yield


def test_a_door_out_of_reach_is_named_and_the_others_are_still_served(two_doors, over_ssh):
    doors = [f"--door={name}" for name in ("offline", "front", "stopped", "back")]
    removal = softer(*doors, "people", "remove", "man", expect=2)
    assert removal.out.splitlines() == ["Removed man from front.", "Removed man from back."]
    assert "could not reach the door at offline" in removal.err
    assert "could not reach the door at stopped" in removal.err
    assert [list(snapshot(door.state)[1]) for door in two_doors] == [["woman"], ["woman"]]

    listed = softer(*doors[1::2], "people", "list", "--json").json
    assert [(each["door"], each["name"]) for each in listed] == [
        ("front", "woman"),
        ("back", "woman"),
    ]
    events = softer(doors[0], *doors[1::2], "log", "--json", "--kind", "removed", expect=2).json
    assert sorted(event["door"] for event in events) == ["back", "front"]


@pytest.mark.parametrize("people", [30, pytest.param(500, marks=pytest.mark.long)])
def test_three_doors_sync_and_a_voice_from_one_opens_another(
    people, two_doors, tmp_path, monkeypatch
):
    front, back = two_doors
    members = [(person(f"member {number}"), voice(number)) for number in range(people)]
    back.daemon.store.put_people(members)
    with running_door(tmp_path / "lab", bank=bench().bank) as lab:
        sockets = {"front": front.socket, "back": back.socket, "lab": lab.socket}
        with ssh_doors(tmp_path / "ssh", sockets) as path:
            monkeypatch.setenv("PATH", path)
            saved.add(Target("offline", name="offline"))
            for name in sockets:
                saved.add(Target(name, name=name))
            softer("--door", "front", "people", "remove", "man")
            assert "3 doors agree. Run it again for offline." in softer("sync", expect=2).out
            softer("doors", "remove", "offline")
            began_s = time.monotonic()
            assert softer("sync").out == "3 doors agree.\n"
            assert time.monotonic() - began_s < 5
            assert lab.attempt(WOMAN).person == "woman"
            softer("--door", "all", "door", "lockdown", "on")
        assert [len(snapshot(each.state)[1]) for each in (front, back, lab)] == [people + 1] * 3
        assert lab.daemon.store.events(kinds=[Kind.LOCKDOWN_ON])[0].operator == getpass.getuser()
