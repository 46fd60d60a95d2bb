from dataclasses import replace
from datetime import date

import pytest

from softer.admin import requests
from softer.admin.requests import AccessChange
from softer.door.events import Kind
from softer.errors import BadInput
from softer.identity.serialization import pack, unpack
from softer.identity.template import Template
from softer_tools.client.connection import Target
from softer_tools.doors import pending
from softer_tools.doors.people import change_people, remove_people, rename_person
from softer_tools.doors.sync import sync
from tests.support.doors import FORMAT_2, FolderDoor, run, synced, voice

SUSPEND, RESUME = AccessChange(suspended=True), AccessChange(suspended=False)


@pytest.fixture
def doors(folders):
    """Each has Ann."""
    folders[0].enroll("Ann", 0)
    assert not synced(*folders)
    return folders


def causes(held_back):
    return " ".join(f"{name}: {cause}" for name, cause in sorted(held_back))


def test_an_account_and_an_adaptation_stay_at_their_door(folders):
    front, back, _ = folders
    front.enroll("Ann", 0, account="ann", entries=3)
    template = unpack(Template, voice(0))
    adapted = replace(template, voice=replace(template.voice, adapted=template.voice.centroids[1]))
    with front.store() as store:
        store.put_adapted("Ann", pack(adapted))
    synced(front, back)
    assert back.people()["Ann"].access == replace(front.people()["Ann"].access, account=None)
    assert (front.templates(), back.templates()) == ({"Ann": pack(adapted)}, {"Ann": voice(0)})
    assert front.people()["Ann"].access.account == "ann"
    assert front.events()[-1].kind is Kind.EXPORTED


def test_a_dry_run_tells_what_a_sync_does_and_changes_nothing(doors):
    doors[0].enroll("Ben", 1)
    run(remove_people, doors[1:2], ["Ann"])
    before = [door.file.read_bytes() for door in doors]
    planned = run(sync, doors, dry_run=True)
    assert [door.file.read_bytes() for door in doors] == before
    assert planned == run(sync, doors)
    assert planned[doors[2]].voices == ("Ben",)


def test_one_command_to_every_door_leaves_nothing_to_sync(doors):
    run(change_people, doors, ["Ann"], AccessChange(allow=("tue",), entries=2))
    assert len({str(sorted(door.ask(requests.ListRecords()).items())) for door in doors}) == 1


def test_a_rename_is_no_removal_and_a_removal_finds_the_old_name(doors):
    front, back, lab = doors
    run(rename_person, [front], "Ann", "Anna")
    run(change_people, [back], ["Ann"], SUSPEND)
    synced(front, back)
    assert back.people()["Anna"].access.suspended
    assert back.templates() == {"Anna": voice(0)}
    assert not run(remove_people, doors, ["Anna"]).errors
    assert lab.people() == {}


@pytest.mark.parametrize("change", [None, SUSPEND])
def test_a_revocation_made_with_every_door_off_arrives_with_the_next_sync(change, doors):
    with doors[0].off(), doors[1].off(), doors[2].off():
        asked = (
            (change_people, doors, ["ann"], change) if change else (remove_people, doors, ["ann"])
        )
        assert len(run(*asked).kept) == 3
    with doors[0].off():
        synced(*doors)
    assert [each.address for each in pending.waiting()] == [doors[0].address]
    assert all(p.access.suspended for door in doors[1:] for p in door.people().values())
    assert len(doors[1].people()) == bool(change)


def test_a_later_resume_and_a_later_enrollment_outlast_what_waits_for_a_door(doors, monkeypatch):
    front, back, lab = doors
    with back.off():
        run(change_people, doors, ["Ann"], SUSPEND)
        run(change_people, doors, ["Ann"], RESUME)
    synced(*doors)
    assert not back.people()["Ann"].access.suspended

    with back.off():
        run(remove_people, doors, ["Ann"])
    front.enroll("Ann", 1)
    with monkeypatch.context() as another_machine:
        another_machine.setenv("XDG_CONFIG_HOME", str(lab.state / "none"))
        assert not synced(*doors)
    assert not synced(*doors)
    assert [door.templates() for door in doors] == [{"Ann": voice(1)}] * 3


def test_a_name_that_one_door_still_has_for_its_last_holder_loosens_nothing(doors):
    run(change_people, doors, ["Ann"], SUSPEND)
    run(remove_people, doors[:1], ["Ann"])
    doors[0].enroll("Ann", 1, suspended=True)
    with pytest.raises(BadInput, match="not the same person"):
        run(change_people, doors, ["Ann"], RESUME)
    assert doors[1].people()["Ann"].access.suspended


def test_two_people_of_one_name_stay_apart_until_one_is_renamed(folders):
    front, back, lab = folders
    front.enroll("Ann", 0)
    back.enroll("ann", 1, suspended=True)
    assert "two enrollments" in causes(synced(*folders))
    assert [door.templates() for door in folders] == [{"Ann": voice(0)}, {"ann": voice(1)}, {}]
    assert not front.people()["Ann"].access.suspended
    run(rename_person, [back], "ann", "Ann Lee")
    assert not synced(*folders)
    assert lab.templates() == {"Ann": voice(0), "Ann Lee": voice(1)}


def test_someone_removed_does_not_return_through_their_enrollment_at_another_door(folders):
    front, back, lab = folders
    front.enroll("Ann", 0)
    back.enroll("Ann", 1)
    run(remove_people, [front], ["Ann"])
    assert "was removed" in causes(synced(*folders))
    assert front.people() == lab.people() == {}
    with lab.off():
        assert not synced(*folders, accept=["ann"])
    assert not synced(*folders)
    assert lab.templates() == {"Ann": voice(1)}


def test_doors_that_held_one_enrollment_before_their_upgrade_know_it_for_one(tmp_path, unsynced):
    front, back = (FolderDoor.at(tmp_path / name, copy_of=FORMAT_2) for name in "ab")
    run(change_people, [front], ["lodger"], RESUME)
    assert not synced(front, back)
    assert front.people() == back.people()
    assert not back.people()["lodger"].access.suspended


def test_a_voice_that_is_kept_out_spreads_under_no_second_name(folders):
    front, back, lab = folders
    front.enroll("Ann", 0, suspended=True)
    back.enroll("Guest", 0)
    assert "Guest: the voice matches that of Ann" in causes(synced(*folders))
    assert [list(door.templates()) for door in folders] == [["Ann"], ["Guest"], []]
    assert not synced(front, back, accept=["Guest"])
    assert not synced(*folders)
    assert sorted(lab.templates()) == ["Ann", "Guest"]


def test_the_door_itself_compares_a_voice_with_any_that_it_was_not_compared_with(folders):
    front, back, _ = folders
    ann = front.enroll("Ann", 0)
    back.ask(requests.MergeRecords(front.ask(requests.ReadRecords((ann.id,)))))
    back.enroll("Guest", 0)
    copies = front.ask(requests.ExportVoices((ann.id,)))
    assert "matches" in back.ask(requests.PutVoices("hat-pointing", copies, frozenset()))[ann.id]
    assert list(back.templates()) == ["Guest"]


def test_a_replaced_voice_stops_admitting_even_where_the_new_one_has_not_arrived(doors):
    front, back, _ = doors
    front.clock.step(60)
    front.enroll("Ann", 1)
    back.link.cut_in = 6  # after the records
    run(sync, doors)
    assert (back.people()["Ann"].engine, back.templates()) == (None, {})
    assert voice(0)[2000:2064] not in back.raw_bytes()


def test_another_rig_or_engine_gets_the_rules_and_no_template(tmp_path, folders):
    front, back, _ = folders
    other_rig = FolderDoor.at(tmp_path / "gate", rig="pair-150")
    front.enroll("Ann", 0, suspended=True)
    with back.store() as store:
        store.put_person(replace(front.people()["Ann"], name="Ben", engine="neural"), voice(1))
    said = causes(synced(front, back, other_rig))
    assert "Ann: the voice is for the rig hat-pointing" in said
    assert "Ann: the voice is for the supervector engine" in said
    assert (other_rig.templates(), list(back.templates())) == ({}, ["Ben"])
    assert other_rig.people()["Ann"].access.suspended
    assert Kind.EXPORTED not in [event.kind for event in front.events()]


def test_a_voice_like_a_doors_prompts_is_held_back_there(door, folders, monkeypatch):
    folders[0].enroll("Ann", 0)
    monkeypatch.setattr("softer.door.snapshot.spoken_by", lambda *_: [True])
    running = Target(socket=door.socket)
    (obstacle,) = run(sync, [folders[0], running])[running].obstacles
    assert "sound like Ann" in obstacle.cause
    assert "Ann" not in door.daemon.store.templates()


def test_a_voice_that_is_past_keeping_is_not_copied(folders):
    folders[0].enroll("Ann", 0, valid_until=date(2026, 1, 1))
    assert not synced(*folders)
    assert (list(folders[1].people()), folders[1].templates()) == (["Ann"], {})


@pytest.mark.parametrize(
    "damage",
    [
        "UPDATE people SET person = replace(person, 'true', 'false')",
        "UPDATE records SET record = replace(record, 'true', 'false')",
        "UPDATE templates SET template = zeroblob(9)",
        "DELETE FROM people",
    ],
)
def test_damage_is_mended_and_loses_no_suspension_that_only_that_door_knew(damage, doors):
    run(change_people, doors[:1], ["Ann"], SUSPEND)
    doors[0].execute(damage)
    assert not synced(*doors)
    for door in doors:
        assert door.people()["Ann"].access.suspended
        assert (door.templates(), door.ask(requests.ListDamaged())) == ({"Ann": voice(0)}, ())


def test_a_damaged_tombstone_lets_nobody_back_in_until_the_owner_says_so(doors):
    run(remove_people, doors[:1], ["Ann"])
    doors[0].execute("UPDATE records SET checksum = 0 WHERE record LIKE '%removed%'")
    assert "Ann: the record here is damaged" in causes(synced(*doors))
    assert doors[0].people() == {}
    assert not synced(*doors, accept=["Ann"])
    assert list(doors[0].templates()) == ["Ann"]


def test_a_group_removed_at_one_door_stays_removed_though_widened_at_another(doors):
    front, back, _ = doors
    front.ask(requests.SetGroup("staff", ("mon",)))
    front.ask(requests.ChangeHolidays(add=(date(2027, 12, 25),)))
    synced(*doors)
    front.ask(requests.RemoveGroup("staff"))
    back.ask(requests.SetGroup("staff", ("daily",)))
    synced(*doors)
    rules = back.ask(requests.GetSharedRules())
    assert (rules.groups, rules.holidays) == ((), {date(2027, 12, 25)})


def test_a_door_gets_its_saved_name_but_a_clone_is_not_renamed_unasked(tmp_path, unsynced):
    front = FolderDoor.at(tmp_path / "front", name="front")
    synced(front)
    clone = FolderDoor.at(tmp_path / "back", copy_of=front.file, name="back")
    assert "calls itself front" in causes(synced(front, clone))


def test_a_resume_at_other_doors_leaves_the_suspension_that_waits_for_this_one(folders):
    front, back, _ = folders
    front.enroll("Ann", 0)
    back.enroll("Ann", 1)
    with back.off():
        run(change_people, [back], ["Ann"], SUSPEND)
    run(change_people, [front], ["Ann"], RESUME)
    synced(back)
    assert back.people()["Ann"].access.suspended


def test_accepting_a_name_does_not_accept_a_match_of_voices_that_nobody_was_told_of(folders):
    front, back, _ = folders
    front.enroll("Ann", 0, suspended=True)
    front.enroll("Guest", 1)
    run(remove_people, [front], ["Guest"])
    back.enroll("Guest", 0)
    assert "Guest: someone of that name was removed" in causes(synced(front, back))
    assert "Guest: the voice matches that of Ann" in causes(synced(front, back, accept=["Guest"]))
    assert list(front.templates()) == ["Ann"]
    assert not synced(front, back, accept=["Guest"])


@pytest.mark.parametrize("existing", [requests.Existing.REFUSE, requests.Existing.ADD])
def test_a_door_that_lacks_a_voice_says_what_enrolling_there_would_erase(existing, folders):
    front, back, _ = folders
    ann = front.enroll("Ann", 0)
    back.ask(requests.MergeRecords(front.ask(requests.ReadRecords((ann.id,)))))
    with pytest.raises(BadInput, match="erases the old voice at every door"):
        back.ask(requests.BeginEnrollment("Ann", existing))
