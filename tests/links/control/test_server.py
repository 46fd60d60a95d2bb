import json
import random
import socket
import stat
from contextlib import contextmanager
from dataclasses import replace

import numpy as np
import pytest

from softer.admin import requests
from softer.admin.operations import OPERATIONS
from softer.admin.packing import pack_samples, pack_speech, unpack_samples
from softer.errors import BadInput
from softer.links.control import protocol, server
from softer.links.control.bridge import open_socket
from softer.store import FORMAT_VERSION
from softer_tools.calibration.at_door import DoorRecorder
from softer_tools.calibration.banks import starter_bank
from softer_tools.client.connection import Unreachable, over_socket
from softer_tools.enrollment.files import read_speech
from tests.support.mosquitto import wait_until
from tests.support.owner import MAN, WOMAN, sentences, snapshot, softer
from tests.support.simulated import bench


@contextmanager
def raw(door):
    """A connection with no heartbeat, on which a test writes what it likes."""
    with open_socket(door.socket) as connection, connection.makefile("rb") as lines:
        lines.readline()
        yield connection, lines


def paused(door):
    return door.daemon.controller.status().paused


def malformed(rng):
    kind = rng.choice(list(OPERATIONS))
    junk = [None, [[]], {"x": {}}, [None], -(10**400)]
    fields = {name: rng.choice(junk[1:]) for name in kind.__struct_fields__[:1]}
    fields |= {name: rng.choice(junk) for name in kind.__struct_fields__[1:]}
    valid = json.dumps({"request": kind.__name__}).encode()
    return rng.choice(
        [
            b"?" + rng.randbytes(rng.randrange(200)).replace(b"\n", b""),
            valid[: rng.randrange(1, len(valid))],
            valid + valid,
            valid[:-1] + b', "unknown": 1}',
            json.dumps({"request": kind.__name__, **(fields or {"x": None})}).encode(),
            json.dumps({"request": rng.choice([*junk, "unlock", "Request", ""])}).encode(),
            json.dumps(rng.choice(junk)).encode(),
            b'{"request": "RemovePerson", "name": "\xff\\ud800"}',
            b'{"x":' + b"[" * 5000,
        ]
    )


def test_ten_thousand_malformed_messages_leave_it_serving_and_locked(door):
    before, rng = snapshot(door.state), random.Random(0)
    with raw(door) as (connection, lines):
        for _ in range(10_000):
            connection.sendall((message := malformed(rng)) + b"\n")
            assert json.loads(lines.readline()).get("kind") == "BadInput", message
    assert door.strike.pulses == 0
    assert snapshot(door.state) == before
    assert door.attempt(WOMAN).person == "woman"


def test_an_endless_line_is_refused_at_the_limit(door):
    with raw(door) as (connection, lines):
        connection.sendall(b"x" * protocol.LONGEST_LINE_BYTES)
        assert b"at most" in lines.readline()
        assert lines.readline() == b""


def test_a_request_without_its_end_of_line_is_not_carried_out(door):
    with raw(door) as (connection, lines):
        connection.sendall(protocol.line(requests.Unlock())[:-1])
        connection.shutdown(socket.SHUT_WR)
        assert lines.readline() == b""
    assert door.strike.pulses == 0


def test_others_cannot_open_the_socket(door):
    assert stat.S_IMODE(door.socket.stat().st_mode) == 0o660


def test_voice_entry_resumes_when_the_laptop_vanishes_silently(door, monkeypatch):
    monkeypatch.setattr(protocol, "SILENCE_LIMIT_S", 0.5)
    with open_socket(door.socket) as connection, connection.makefile("rb") as lines:
        connection.sendall(protocol.line(requests.Pause()))
        lines.read()  # until the door gives up
        assert door.attempt(WOMAN).person == "woman"


def test_voice_entry_resumes_when_the_laptop_is_left_at_a_question(door, monkeypatch):
    monkeypatch.setattr(protocol, "HEARTBEAT_S", 0.01)
    with over_socket(door.socket) as connected:
        connected.ask(requests.Pause())
        assert softer("door", "status", "--json").json[0]["paused"]
        monkeypatch.setattr(server, "ABANDONED_S", 0)
        wait_until(lambda: not paused(door))
        with pytest.raises(Unreachable, match="lost the connection"):
            connected.ask(requests.GetStatus())


def test_the_door_says_when_it_has_begun_to_record(door):
    begun = []
    with over_socket(door.socket) as connected:
        tone = (0.1 * np.sin(np.arange(4800) / 4)).astype(np.float32)
        recorded = connected.ask(requests.Record(0.5, pack_samples(tone)), begun.append)
        assert unpack_samples(recorded, 2).shape == (2, 24_000)
        with pytest.raises(BadInput, match="full scale"):
            DoorRecorder(connected).record(24_000, 20 * tone)
    assert len(begun) == 1


def test_no_sound_or_template_leaves_the_door_without_an_event(door):
    def logged(kind):
        return softer("log", "--json", "--kind", kind).json

    with over_socket(door.socket) as connected:
        connected.ask(requests.Record(0.1, None))
        connected.ask(requests.ExportPerson("MAN"))
        connected.ask(requests.BeginBackup(FORMAT_VERSION))
        for _ in range(2):
            connected.ask(requests.ExportPerson("woman"))
    assert len(logged("recorded")) == len(logged("backed_up")) == 1
    assert [event["person"] for event in logged("exported")] == ["man", "woman"]


def test_a_bank_can_be_rolled_back_and_must_suit_the_rig(door):
    before = snapshot(door.state)
    with over_socket(door.socket) as connected:
        with pytest.raises(BadInput, match="rig pair-150"):
            connected.ask(requests.SetBank(starter_bank("pair-150").to_bytes()))
        connected.ask(requests.SetBank(measured := bench().bank.to_bytes()))
        assert snapshot(door.state) == (*before[:2], measured)
        connected.ask(requests.RollBackBank())
    assert snapshot(door.state) == before


def test_takes_cannot_bring_back_someone_removed_meanwhile(door, answer):
    with over_socket(door.socket) as connected:
        connected.ask(requests.BeginEnrollment("man", requests.Existing.ADD))
        connected.ask(requests.AddTake(pack_speech(read_speech(str(answer(MAN)), 0.2))))
        softer("people", "remove", "man")
        with pytest.raises(BadInput, match="meanwhile"):
            connected.ask(requests.FinishEnrollment())
    assert list(snapshot(door.state)[1]) == ["woman"]


def test_a_connection_cut_at_any_step_leaves_the_old_bank_and_people(door, tmp_path):
    before, bank = snapshot(door.state), bench().bank.to_bytes()
    takes = [pack_speech(read_speech(str(file), 0.2)) for file in sentences(tmp_path, MAN, 2)]
    guest = requests.Enrollment(replace(before[0][0], name="guest"), before[1]["man"])
    visits = (
        [requests.Pause(), requests.Record(0.1), requests.SetBank(bank)],
        [
            requests.BeginEnrollment("man", requests.Existing.REPLACE),
            requests.AwaitFace(0.1, 0.3),
            *map(requests.AddTake, takes),
            requests.FinishEnrollment(),
        ],
        [requests.OfferPerson(guest, None), requests.Restore("hat-pointing", bank)],
    )
    for steps in visits:
        for cut, step in enumerate(steps):
            with raw(door) as (connection, lines):
                for done in steps[:cut]:
                    connection.sendall(protocol.line(done))
                    while b"Progress" in (reply := lines.readline()[:50]):
                        pass
                    assert b"Done" in reply
                connection.sendall((line := protocol.line(step))[: len(line) // 2])
            wait_until(lambda: not paused(door))
            assert snapshot(door.state) == before
    with door.enrolling(MAN), raw(door) as (connection, lines):
        connection.sendall(protocol.line(requests.BeginEnrollment("guest")))
        connection.sendall(protocol.line(requests.RecordTake("03175")))
        while b"level_db" not in lines.readline():  # and hang up in the middle of a word
            pass
    wait_until(lambda: not paused(door))
    assert snapshot(door.state) == before
    assert door.attempt(WOMAN).person == "woman"
