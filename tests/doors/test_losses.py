"""A sync says what it takes from someone."""

from dataclasses import replace

import pytest

from softer.admin import requests
from softer.admin.requests import AccessChange
from softer.door.access import Access, Person
from softer.store.migrations import first_record
from softer.store.people import LocalPerson
from softer_tools.doors.people import change_people
from softer_tools.doors.sync import sync
from tests.support.doors import FolderDoor, run, synced, voice
from tests.support.owner import softer

ALL = ("--door", "all")


@pytest.fixture
def site(folders):
    for door in folders[:2]:
        softer("doors", "add", door.state.name, door.state)
    return folders[:2]


def upgraded(doors, *accesses):
    """Ann, as each door's own upgrade records her."""
    ann = Person("Ann", "supervector", True, doors[0].clock.now())
    for door, access in zip(doors, accesses, strict=True):
        record = first_record(replace(ann, access=access), voice(0))
        with door.store() as store:
            store.put_local([LocalPerson(record, "Ann", None, voice(0))])


def test_hours_with_none_in_common_fail_every_sync_until_they_are_set(site):
    upgraded(site, Access(("mon",)), Access(("tue",)))
    for words in (["--dry-run"], []):
        said = softer("sync", *words, expect=1).out
        assert "front: SHUT OUT Ann: doors differed, so [mon 00:00-24:00] becomes [never]" in said
        assert "back: SHUT OUT Ann: doors differed, so [tue 00:00-24:00] becomes" in said
        assert "people set NAME --allow HOURS" in said
    assert "[mon 00:00-24:00] and [tue 00:00-24:00]" in softer("sync", expect=1).out
    softer(*ALL, "people", "set", "Ann", "--allow", "mon-tue")
    assert softer("sync").out == "2 doors agree.\n"


@pytest.mark.parametrize("wider", [Access(), Access(("mon-tue",))])
def test_fewer_hours_are_reported_and_logged_at_the_door_that_gave_more(site, wider):
    upgraded(site, Access(("mon",)), wider)
    detail = f"doors differed, so [{wider}] becomes [mon 00:00-24:00]"
    said = softer("sync").out
    assert f"back: RESTRICT Ann: {detail}" in said
    assert "front" not in said
    assert site[1].events()[-1].detail == f"by sync; {detail}"
    assert softer("sync").out == "2 doors agree.\n"


def test_a_suspension_at_one_door_before_the_upgrade_is_reported_as_it_spreads(site):
    upgraded(site, Access(suspended=True), Access())
    assert "[any time] becomes [suspended]" in softer("sync", expect=1).out
    assert site[1].people()["Ann"].access.suspended
    softer("sync")


@pytest.mark.parametrize("first", [Access(), Access(("mon-fri",))])
def test_a_change_that_only_spreads_is_no_loss(site, first):
    upgraded(site, first, first)
    run(change_people, site[:1], ["Ann"], AccessChange(allow=("tue",), suspended=True))
    assert [each.losses for each in run(sync, site).values()] == [(), ()]


@pytest.mark.parametrize(("hours", "shuts_out"), [("mon", False), ("sat", True)])
def test_a_group_s_conflicting_hours_are_reported(site, hours, shuts_out):
    front, back = site
    front.ask(requests.SetGroup("staff"))
    front.enroll("Ann", 0, groups=("staff",))
    synced(*site)
    front.ask(requests.SetGroup("staff", ("mon-tue",)))
    back.ask(requests.SetGroup("staff", (hours,)))
    (loss,) = run(sync, site)[front].losses
    assert (loss.subject, loss.shuts_out) == ("group staff", shuts_out)
    assert "mon,tue" in loss.detail


@pytest.mark.parametrize("dry_run", [[], ["--dry-run"]])
def test_a_voice_replaced_at_another_rig_is_reported_where_it_is_lost(site, tmp_path, dry_run):
    gate = FolderDoor.at(tmp_path / "gate", rig="pair-150")
    softer("doors", "add", "gate", gate.state)
    site[0].enroll("Ann", 0)
    assert "SHUT OUT" not in softer("sync", expect=1).out
    warned = softer("--door", "gate", "enroll", "Ann", "--replace", expect=2).err
    assert "erases the old voice of Ann at front, back" in warned
    gate.clock.step(60)
    gate.enroll("Ann", 1)
    said = softer("sync", *dry_run, expect=1).out
    assert "SHUT OUT Ann: the voice was replaced at another door" in said
    assert "a new name at the other" in said
    assert list(site[0].templates()) == ["Ann"] * len(dry_run)


@pytest.mark.parametrize("dry_run", [False, True])
def test_a_replaced_voice_that_arrives_is_no_loss(site, dry_run):
    site[0].enroll("Ann", 0)
    synced(*site)
    site[0].clock.step(60)
    site[0].enroll("Ann", 1)
    result = run(sync, site, dry_run=dry_run)[site[1]]
    assert (result.voices, result.losses) == (("Ann",), ())


def test_a_group_made_at_each_door_is_reported_once_and_a_later_change_is_not(site):
    front, back = site
    front.ask(requests.SetGroup("staff"))
    back.ask(requests.SetGroup("staff", ("mon-tue",)))
    assert "front: RESTRICT group staff: doors differed, so [at every" in softer("sync").out
    back.ask(requests.SetGroup("staff", ("mon",)))
    assert "RESTRICT" not in softer("sync").out
