import random
import sqlite3
from contextlib import closing
from dataclasses import replace

import pytest

from softer.admin import requests
from softer.door.events import Event, Kind, Way
from softer.door.lockout import person_key
from softer.errors import Fault, NotFound
from softer.identity.decision import Reason
from softer.replication.records import name_digest
from softer_tools.doors.people import erase_people, remove_people, rename_person
from softer_tools.doors.sync import sync
from tests.support.door import ScriptedDoor
from tests.support.doors import FORMAT_2, FolderDoor, run, synced
from tests.support.owner import softer


def log(door, person=None, detail="", kind=Kind.REFUSED):
    with door.store() as store:
        store.append(Event(door.clock.now(), kind, Way.MQTT, person, detail=detail))


def assert_gone(door, *names):
    raw = door.raw_bytes()
    for name in names:
        for form in (name, name.upper(), name.casefold(), name_digest(name)):
            assert form.encode() not in raw
    with door.store() as store:
        store.check()
        assert store.count_damaged_events() == 0


def test_an_erased_name_is_nowhere_in_the_files_of_a_busy_door(folders):
    door, rng = folders[0], random.Random(0)
    names = [f"Zoë Quill{number}" for number in range(40)]
    for number, name in enumerate(names):
        door.enroll(name, number % 3, account=f"zq{number}" if number == 7 else None)
    with door.store() as store, store.transaction():  # so that SQLite moves rows between pages
        for _ in range(300):
            person = store.person(rng.choice(names))
            store.put_person(
                replace(person, access=replace(person.access, entries=rng.randrange(99)))
            )
            detail = f"{'x ' * rng.randrange(60)}sounded like {rng.choice(names)}"
            store.append(
                Event(door.clock.now(), Kind.REFUSED, Way.BUTTON, person.name, None, detail)
            )
        store.set_setting("last_person", names[7])
        store.set_setting("lockout", f'{{"{person_key(names[7])}": {{"failures": 3}}}}')
    log(door, names[7], "any time; account zq7", Kind.CHANGED)
    log(door, detail=f"claimed to be {names[7].upper()}")
    before = len(door.events())
    run(erase_people, [door], names[5:10])
    assert_gone(door, *names[5:10], "zq7")
    assert (len(door.people()), len(door.events())) == (35, before + 10)


def test_a_copy_in_the_unused_part_of_a_page_goes_too(folders):
    """Planted, since SQLite leaves one only in some of the ways that it rearranges a page."""
    door = folders[0]
    door.enroll("Quill", 0)
    door.enroll("Ben", 1)
    log(door, "Quill")
    with closing(sqlite3.connect(door.file)) as database:
        tables = "SELECT rootpage FROM sqlite_master WHERE name IN (?, ?, ?, ?)"
        pages = database.execute(tables, ("people", "records", "settings", "events")).fetchall()
    with door.file.open("r+b") as file:
        for (page,) in pages:
            file.seek((page - 1) * 4096 + 100)
            file.write(b"Quill")
    door.ask(requests.ErasePerson("Quill"))
    assert_gone(door, "Quill")


def test_other_people_keep_their_names_and_their_schedules(folders):
    door = folders[0]
    others = ["Sun Li", "Mae Sun", "Sunny", "Sun-Hee"]
    for number, name in enumerate(["Sun", *others]):
        door.enroll(name, number)
    log(door, "Sunny", f"sat,sun 09:00-10:00; confirmed not to be Sun, {', '.join(others)}")
    (pseudonym,) = door.ask(requests.ErasePerson("sun")).pseudonyms
    event = door.events()[0]
    assert event.person == "Sunny"
    assert (
        event.detail == f"sat,sun 09:00-10:00; confirmed not to be {pseudonym}, {', '.join(others)}"
    )


def test_an_erasure_reaches_former_names_at_doors_that_were_off(folders):
    front, back, lab = folders
    front.enroll("Maiden Name", 0)
    synced(*folders)
    run(rename_person, [front, back], "Maiden Name", "Married Name")
    run(remove_people, [back], ["Married Name"])
    run(erase_people, [front], ["Married Name"])
    synced(*folders)
    for door in folders:
        assert_gone(door, "Maiden Name", "Married Name")
    assert len({door.events()[-1].person for door in (front, back, lab)}) == 1


def test_an_erasure_by_sync_spares_the_next_holder_of_the_name(folders):
    front, back, _ = folders
    front.enroll("Cleaner", 0)
    synced(front, back)
    log(back, detail="sounded like Cleaner")
    run(remove_people, [back], ["Cleaner"])
    back.enroll("Cleaner", 1)
    log(back, "Cleaner", "sounded like Cleaner")
    run(erase_people, [front], ["Cleaner"])
    synced(front, back)
    named = [e for e in back.events() if "Cleaner" in f"{e.person} {e.detail}"]
    assert {event.person_id for event in named} == {back.people()["Cleaner"].id}
    assert (named[0].person, named[0].detail) == ("Cleaner", "sounded like Cleaner")


def test_an_erasure_that_a_crash_cut_short_is_finished_by_the_next_sync(folders, monkeypatch):
    front, back, _ = folders
    front.enroll("Quill", 0)
    synced(front, back)
    run(erase_people, [front], ["Quill"])

    def crash(_):
        raise Fault("the power is cut")

    with monkeypatch.context() as patch:
        patch.setattr("softer.store.store.Store.rewrite_names", crash)
        run(sync, [front, back])
    assert back.people() == {}
    synced(front, back)
    assert_gone(back, "Quill")


@pytest.mark.parametrize("name", ["guest", "lodger", "Zoë"])
def test_someone_from_before_the_upgrade_is_erased_too(name, tmp_path):
    door = FolderDoor.at(tmp_path / "door", copy_of=FORMAT_2)
    door.ask(requests.ErasePerson(name))
    assert_gone(door, name)


def test_a_name_that_was_only_mentioned_can_be_erased_but_no_other_word(folders):
    log(folders[0], detail="to enroll Quill; the sound stays here", kind=Kind.RECORDED)
    log(folders[0], detail="store: the disk is full", kind=Kind.FAULT)
    folders[0].ask(requests.ErasePerson("quill"))
    assert_gone(folders[0], "Quill")
    with pytest.raises(NotFound):
        folders[0].ask(requests.ErasePerson("disk"))


def test_an_attempt_under_way_does_not_log_an_erased_name_again(tmp_path, unsynced):
    door = ScriptedDoor(tmp_path)
    door.enroll("Quill")
    folder = FolderDoor(state=tmp_path)
    reason = door.attempt("Quill", meanwhile=lambda: folder.ask(requests.ErasePerson("Quill")))
    assert reason is Reason.NOT_ENROLLED
    assert_gone(folder, "Quill")


@pytest.mark.parametrize("log_lost", [False, True])
def test_an_old_backup_brings_back_neither_an_erased_person_nor_their_name(
    log_lost, tmp_path, passphrase
):
    door = FolderDoor.at(tmp_path / "door", copy_of=FORMAT_2)
    if log_lost:
        door.execute("DELETE FROM events")
    door.ask(requests.ErasePerson("Zoë"))
    backup = FORMAT_2.parents[1] / "backup/format-2.backup"
    plan = softer(*door.option, "restore", backup, *passphrase, "--yes", "--log").out
    assert "leave out Zoë, as they were removed here" in plan
    assert_gone(door, "Zoë")
    assert [event.kind for event in door.events()].count(Kind.ENROLLED) == 4


def test_an_export_holds_a_persons_own_events_and_nobody_elses_name(folders):
    door = folders[0]
    door.enroll("Cleaner", 0)
    log(door, "Cleaner", "the one before")
    run(remove_people, [door], ["Cleaner"])
    door.enroll("Cleaner", 1)
    door.enroll("Ben", 2)
    log(door, "Cleaner", "first answer: wrong_digits, sounded like Ben")
    log(door, detail="sounded like Cleaner")
    log(door, "Ben", "confirmed not to be Cleaner")
    data = door.ask(requests.ExportPersonalData("cleaner"))
    assert [event.detail for event in data.events] == [
        "first answer: wrong_digits, sounded like someone else",
        "sounded like Cleaner",
    ]
    assert (data.template, door.events()[-1].kind) == (None, Kind.EXPORTED)


@pytest.mark.parametrize("asked", [1, 3])
def test_an_erasure_takes_in_a_second_enrollment_that_a_sync_held_back(asked, folders):
    folders[0].enroll("Quill", 0)
    folders[1].enroll("Quill", 1)
    assert synced(*folders)
    run(erase_people, folders[:asked], ["Quill"])
    for door in folders[:asked]:
        assert_gone(door, "Quill")
    synced(*folders)
    assert [door.people() for door in folders] == [{}] * 3


def test_a_late_erasure_spares_a_next_holder_whom_the_door_has_held_back(folders):
    front, back, _ = folders
    first = front.enroll("Cleaner", 0)
    back.enroll("Cleaner", 1)
    run(erase_people, [front], ["Cleaner"])
    with front.store() as store:
        successor = store.record_of(front.enroll("Cleaner", 2)).following([first.id])
    back.ask(requests.MergeRecords((successor,)))
    back.ask(requests.ErasePerson("Cleaner", (first.id,)))
    assert back.ask(requests.ReadRecords((successor.id,))) == (successor,)
