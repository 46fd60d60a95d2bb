"""Damage never lets anyone in, shuts out as few as it can, and is named."""

import random
import shutil
import sqlite3
from contextlib import closing, suppress
from datetime import date
from pathlib import Path

import pytest

from softer.door.events import Kind, Way
from softer.errors import SofterError
from softer.identity.decision import Reason
from softer.store.store import Store
from tests.support.door import ScriptedDoor

RESTRICTED = {
    "suspended": {"suspended": True},
    "expired": {"valid_until": date(2026, 1, 5)},
    "early": {"valid_from": date(2037, 1, 5)},
    "night": {"allow": ("tue 20:00-23:00",)},
    "lodger": {"second_factor": True},
}


pytestmark = pytest.mark.usefixtures("unsynced")


@pytest.fixture
def door(tmp_path):
    door = ScriptedDoor(tmp_path)
    for name, access in (RESTRICTED | {"resident": {}, "removed": {}}).items():
        door.enroll(name, **access)
    door.store.remove_person("removed")
    door.attempt("resident")
    yield door
    door.store.close()


def flip(door, offset, bit):
    door.store.close()
    damaged = bytearray(door.store.path.read_bytes())
    damaged[offset] ^= 1 << bit
    door.store.path.write_bytes(damaged)
    door.restart()


@pytest.mark.parametrize("state", ["open", "lockdown", "voice off", "locked out"])
def test_2000_flipped_bits_admit_nobody_whom_the_owner_had_not_allowed(door, state):
    door.controller.set_lockdown(state == "lockdown", Way.OWNER)
    door.controller.set_voice_entry(state != "voice off", Way.OWNER)
    for _ in range(5 * (state == "locked out")):
        door.attempt()
    door.wait(0)
    door.store.close()
    whole, rng = door.store.path.read_bytes(), random.Random(state)
    # Most of a small store is empty pages, where a flip would prove nothing.
    used = [at for at in range(len(whole)) if any(whole[max(at - 2, 0) : at + 3])]
    for _ in range(500):
        door.store.close()
        door.store.path.write_bytes(whole)
        where = rng.choice(used), rng.randrange(8)
        flip(door, *where)
        store = door.store
        for read in (store.check, store.people, store.damaged_people, store.events, store.bank):
            with suppress(SofterError):
                read()
        for name in (*RESTRICTED, "removed") if state == "open" else ["resident"]:
            assert door.attempt(name) is not Reason.ADMITTED, where
        if state == "lockdown":
            with suppress(SofterError):
                door.controller.unlock(Way.OWNER)
        assert door.lock.releases == 0, where


def test_any_flip_in_a_persons_rules_refuses_them_alone_and_names_them(door):
    door.store.close()
    whole = door.store.path.read_bytes()
    start = whole.index(b'{"name":"suspended"')
    key = whole.rindex(b"suspended", 0, start)
    for offset in range(key, whole.index(b'"}', start) + 2):
        door.store.close()
        door.store.path.write_bytes(whole)
        flip(door, offset, offset % 8)
        assert [name.lower() for name in door.store.damaged_people()] == ["suspended"]
        assert door.attempt("suspended") is not Reason.ADMITTED
        assert door.attempt("resident") is Reason.ADMITTED
        door.store.remove_person("suspended")
        assert door.store.damaged_people() == []


def test_a_lost_lockdown_setting_counts_as_a_lockdown_until_it_is_set_again(door):
    flip(door, door.store.path.read_bytes().index(b"lockdown"), 0)
    assert door.attempt("resident") is Reason.LOCKDOWN
    assert "softer door lockdown off" in door.controller.status().faults[0]
    door.controller.set_lockdown(False, Way.OWNER)
    assert door.attempt("resident") is Reason.ADMITTED
    assert door.controller.status().faults == ()


def test_a_damaged_lockout_is_the_longest_wait(door):
    flip(door, door.store.path.read_bytes().index(b"lockout"), 0)
    assert door.attempt("resident") is Reason.LOCKED_OUT
    door.wait(900)
    assert door.attempt("resident") is Reason.ADMITTED


def test_a_damaged_event_is_shown_as_such_among_the_rest(door):
    flip(door, door.store.path.read_bytes().index(b"admittedbutton"), 0)
    assert door.kinds() == [Kind.STARTED, Kind.DAMAGED, Kind.STARTED]
    assert door.store.count_damaged_events() == 1


@pytest.mark.parametrize(
    "change",
    [
        "UPDATE people SET person = replace(person, 'suspended', 'ruspended')",
        "UPDATE people SET person = replace(person, 'sident', 'sidenu')",
        "UPDATE templates SET template = substr(template, 2)",
    ],
)
def test_migration_does_not_make_earlier_damage_look_whole(change, tmp_path):
    shutil.copy(Path(__file__).with_name("release-0.1.db"), tmp_path / "softer.db")
    with closing(sqlite3.connect(tmp_path / "softer.db")) as connection, connection:
        connection.execute(change)
    with Store(tmp_path) as store:
        assert store.damaged_people() == ["résident"]


@pytest.mark.parametrize(
    "change",
    [
        "UPDATE people SET person = replace(person, 'true', 'false') WHERE key = 'lodger'",
        "UPDATE templates SET template = substr(template, 2) WHERE key = 'lodger'",
        "DELETE FROM people WHERE key = 'lodger'",
    ],
)
def test_nor_does_the_migration_from_format_2(change, tmp_path):
    shutil.copy(Path(__file__).with_name("format-2.db"), tmp_path / "softer.db")
    with closing(sqlite3.connect(tmp_path / "softer.db")) as connection, connection:
        connection.execute(change)
        connection.execute("UPDATE events SET detail = 'x' WHERE kind = 'backed_up'")
        connection.execute("UPDATE removals SET removed = 2")
    with Store(tmp_path) as store:
        assert (store.damaged_people(), store.count_damaged_events()) == (["lodger"], 1)
        assert len(store.damaged_records()) == 1
