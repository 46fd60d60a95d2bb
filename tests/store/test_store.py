import os
import sqlite3
import stat
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import closing
from datetime import date, timedelta

import pytest

from softer.door.events import Event, Kind, Way
from softer.errors import BadInput, Fault
from softer.identity.decision import Reason
from softer.store.store import Store
from tests.support.door import TUESDAY_TEN, person


@pytest.fixture
def store(tmp_path):
    with Store(tmp_path / "state?#% folder", create=True) as store:
        yield store


def event(kind=Kind.ADMITTED, minutes=0, name=None):
    return Event(TUESDAY_TEN + timedelta(minutes=minutes), kind, Way.BUTTON, name, Reason.ADMITTED)


@pytest.mark.parametrize("name", ["two words", "écho", "住人", "a'); DROP TABLE people;--", "=1+1"])
def test_a_person_comes_back_whole(store, name):
    stored = person(name, allow=("tue 9:00-13:00",), valid_until=date(2027, 6, 1), account="a")
    store.put_person(stored, b"\x00voice")
    with Store(store.path.parent) as reopened:
        assert reopened.people() == [stored]
        assert reopened.templates() == {name: b"\x00voice"}


def test_case_spacing_and_composed_accents_do_not_make_another_person(store):
    store.put_person(person("écho two"), b"voice")
    assert store.require_person(" E\u0301CHO  two").name == "écho two"


def test_changing_rules_keeps_the_template(store):
    store.put_person(person("lodger"), b"voice")
    store.put_person(person("lodger", suspended=True))
    assert store.template("lodger") == b"voice"
    with pytest.raises(BadInput, match="nobody called"):
        store.put_person(person("nobody"))


def test_an_account_belongs_to_one_person(store):
    store.put_person(person("first", account="admin"), b"voice")
    with pytest.raises(BadInput, match="linked to first"):
        store.put_person(person("second", account="admin"), b"voice")


def test_removing_a_person_overwrites_their_voice_in_every_file_that_held_it(store, monkeypatch):
    """Neither unlinking nor truncating a file clears its blocks."""
    store.put_person(person("lodger"), b"earlier voice " * 9000)
    store.put_person(person("lodger"), b"later voice " * 5000)
    synced, fsync = [], os.fsync
    monkeypatch.setattr(os, "fsync", lambda fd: (fsync(fd), synced.append(os.pread(fd, 10**6, 0))))
    with store.journal_path.open("rb") as journal:
        store.remove_person("lodger")
        assert os.fstat(journal.fileno()).st_nlink == 1
    assert len(synced[-1]) > 60_000
    assert not any(synced[-1])
    for file in store.path.parent.iterdir():
        assert b"voice " not in file.read_bytes()
        assert b"lodger" not in file.read_bytes()


def test_only_its_owner_can_read_the_state(store):
    store.check()
    modes = [stat.S_IMODE(path.stat().st_mode) for path in (store.path.parent, store.path)]
    assert modes == [0o700, 0o600]


def test_a_failed_transaction_leaves_nothing_and_tells_no_watcher(store):
    calls = []
    store.watch(lambda: calls.append(1))

    def enroll_and_fail():
        with store.transaction():
            store.put_person(person("lodger"), b"voice")
            store.append(event())
            store.remove_person("nobody")

    with pytest.raises(BadInput):
        enroll_and_fail()
    assert (store.people(), store.events(), calls) == ([], [], [])


def test_a_change_that_reads_first_waits_for_another_writer(store):
    """Two connections lock each other out just as two processes do."""

    def count_on():
        with Store(store.path.parent) as other, other.transaction():
            other.set_setting("count", str(int(other.setting("count")) + 1))

    store.set_setting("count", "0")
    with ThreadPoolExecutor(1) as pool:
        with store.transaction():
            store.set_setting("count", "1")
            second = pool.submit(count_on)
            wait([second], timeout=0.2)
        second.result()
    assert store.setting("count") == "2"


def test_a_bank_rolls_back_and_forth_and_keeps_the_people(store):
    store.put_person(person("resident"), b"voice")
    store.install_bank(b"first")
    with pytest.raises(BadInput, match="no earlier bank"):
        store.roll_back_bank()
    store.install_bank(b"second")
    store.install_bank(b"third")
    store.roll_back_bank()
    assert store.bank() == b"second"
    store.roll_back_bank()
    assert (store.bank(), store.template("resident")) == (b"third", b"voice")


def test_a_flood_of_refusals_is_bounded_and_pushes_out_no_admission(store, monkeypatch):
    monkeypatch.setattr("softer.store.events.MOST_EVENTS_PER_KIND", 10)
    with store.transaction():
        logged = [store.append(event(Kind.REFUSED if n else Kind.ADMITTED, n)) for n in range(101)]
    store.prune_events(TUESDAY_TEN, logged[-1].at)
    assert store.events() == [logged[0], *logged[-10:]]
    assert store.pruned_until([Kind.ADMITTED]) is None
    assert store.pruned_until() == logged[-11].at


def test_a_busy_year_is_kept_whole(store):
    with store.transaction():
        for number in range(10_500):
            last = store.append(event(minutes=50 * number))
    store.prune_events(last.at - timedelta(365), last.at)
    assert len(store.events()) == 10_500


def test_pruning_keeps_a_recent_event_that_an_unset_clock_dated_long_ago(store):
    _, *recent = (store.append(event(minutes=at)) for at in (-100, 0, -(10**7), 1))
    store.prune_events(TUESDAY_TEN, recent[-1].at)
    assert store.events() == recent


def test_a_stored_name_with_an_invisible_character_can_be_typed_without_it(store):
    store.put_person(person("lod\u200bger"), b"voice")
    store.remove_person("Lodger")
    assert store.names() == []


def test_the_log_filters_and_keeps_its_order_when_the_clock_steps_back(store):
    first = store.append(event(minutes=10, name="Resident"))
    second = store.append(event(Kind.REFUSED, minutes=0))
    third = store.append(event(minutes=5, name="lodger"))
    assert store.events() == [first, second, third]
    assert store.events(first.id, limit=1) == [second]
    assert store.events(limit=2, newest=True) == [second, third]
    assert store.events(kinds=[Kind.REFUSED]) == [second]
    assert store.events(person="RESIDENT") == [first]
    assert store.events(person="nobody") == []
    assert store.events(since=third.at, until=first.at) == [third]


@pytest.mark.parametrize("damage", [lambda _: b"", lambda b: b[:5000], lambda b: b"junk" + b])
def test_a_damaged_store_is_a_fault_and_is_left_as_it_was(store, damage):
    store.put_person(person("resident"), b"voice")
    store.close()
    damaged = damage(store.path.read_bytes())
    store.path.write_bytes(damaged)
    with pytest.raises(Fault):
        store.templates()
    assert store.path.read_bytes() == damaged


def test_a_store_from_a_newer_release_is_refused(store):
    store.check()
    store.close()
    with closing(sqlite3.connect(store.path)) as connection:
        connection.execute("PRAGMA user_version = 4")
    with pytest.raises(Fault, match="newer Softer"):
        store.people()


def test_a_folder_without_state_is_not_made_into_one(tmp_path):
    with pytest.raises(BadInput, match="holds no Softer state"):
        Store(tmp_path / "typo")
    assert not (tmp_path / "typo").exists()
