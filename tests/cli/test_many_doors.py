"""The commands for a site, as typed."""

import json
import threading

import pytest

from softer.admin.accounts import own_account
from softer.admin.requests import SetGroup
from softer_tools.doors import saved
from softer_tools.doors.connections import Connections
from tests.support.owner import softer

ALL = ("--door", "all")


@pytest.fixture
def site(folders):
    for door in folders:
        softer("doors", "add", door.state.name, door.state)
    folders[0].enroll("Ann", 0)
    folders[0].enroll("Ben", 1)
    softer("sync")
    return folders


def test_a_removal_says_which_door_has_not_got_it_and_the_next_sync_delivers_it(site):
    away = site[2].state.rename(site[2].state.with_name("away"))
    removal = softer(*ALL, "people", "remove", "Ann", "Ben", expect=2)
    assert "Removed Ben from back." in removal.out
    assert "the removal of Ann has NOT reached lab" in removal.err
    assert "lab has NOT got the removal" in softer("sync", expect=2).err
    assert "the removal of Ben" in softer("doors", "list").out
    away.rename(site[2].state)
    softer("sync", "--dry-run")
    assert len(site[2].people()) == 2
    assert "lab has now got the removal of Ann" in softer("sync").err
    assert site[2].people() == {}


def test_a_change_at_one_door_names_the_saved_doors_that_lack_it(site):
    assert (
        "not reached back, lab" in softer("--door=Front", "people", "set", "Ann", "--suspend").err
    )
    assert softer("sync").out == "back, lab: change Ann: suspended\n3 doors agree.\n"


def test_a_bad_name_stops_no_other_and_one_that_only_some_doors_have_can_be_removed(site):
    site[0].enroll("Cy", 2)
    assert "typo" in softer(*ALL, "people", "set", "typo", "Ann", "--suspend", expect=2).err
    assert site[1].people()["Ann"].access.suspended
    assert softer(*ALL, "log", "--person", "Cy", "--json").json == []
    softer(*ALL, "people", "remove", "Cy")


def test_sync_exits_1_while_anything_is_held_back(site):
    site[0].enroll("Cy", 2)
    site[1].enroll("Cy", 3)
    assert "all: HOLD BACK Cy" in softer("sync", expect=1).out


def test_remove_asks_at_a_terminal_and_erase_needs_yes_without_one(site, monkeypatch):
    assert "give --yes" in softer(*ALL, "people", "erase", "Ann", expect=2).err
    monkeypatch.setattr("softer_tools.cli.common._at_terminal", lambda: True)
    softer(*ALL, "people", "remove", "Ann", typed="\n", expect=1)
    assert len(site[0].people()) == 2
    softer(*ALL, "people", "remove", "Ann", typed="y\n")
    softer(*ALL, "people", "erase", "Ann", "Ben", "--yes")
    assert b"Ann" not in b"".join(door.raw_bytes() for door in site)


def test_groups_holidays_and_statuses_are_listed(site):
    softer(*ALL, "groups", "set", "Staff", "--allow", "weekdays", "--at", "front")
    assert "called shed" in softer(*ALL, "groups", "set", "night", "--at", "shed").err
    softer(*ALL, "people", "set", "Ann", "--group", "staff")
    softer(*ALL, "holidays", "add", "2099-12-24..2099-12-26")
    softer(*ALL, "holidays", "remove", "2099-12-25")
    days = softer("--door", "lab", "holidays", "list", "--json").json
    assert [each["date"] for each in days] == ["2099-12-24", "2099-12-26"]
    _, staff = softer("--door", "lab", "groups", "list", "--json").json
    assert (staff["doors"], staff["members"]) == (["front"], ["Ann"])
    listed = softer(*ALL, "people", "list", "--json").json
    assert [each["status"] for each in listed[::2]] == ["active", "no_group", "no_group"]
    assert "no other group admits Ann" in softer(*ALL, "groups", "remove", "staff").err


def test_each_door_is_backed_up_to_a_file_of_its_own_with_all_that_is_new(
    site, passphrase, tmp_path
):
    softer(*ALL, "groups", "set", "staff", "--at", "lab")
    softer(*ALL, "holidays", "add", "2099-12-25")
    softer(*ALL, "people", "set", "Ann", "--group", "staff", "--entries", 3, "--until", "3d")
    softer(*ALL, "people", "consent", "Ann")
    softer("--door", "front", "--door", "lab", "backup", tmp_path, *passphrase)
    softer(*ALL, "people", "remove", "Ben")
    new = ("--state", tmp_path / "new")
    softer(*new, "restore", tmp_path / "lab.backup", *passphrase, "--yes")
    assert "called lab" in softer(*new, "door", "name").out
    done = softer(*new, *site[2].option, "sync").out
    assert done == f"{tmp_path / 'new'}: remove Ben\n2 doors agree.\n"

    softer(*new, "restore", tmp_path / "lab.backup", *passphrase, "--yes", "--person", "Ben")
    softer(*new, *site[2].option, "sync")
    assert list(site[2].templates()) == ["Ann", "Ben"]


def test_consents_add_up_and_the_export_holds_them(site, tmp_path):
    assert "no consent is recorded for Ann, Ben" in softer(*ALL, "people", "list").err
    softer(*ALL, "people", "consent", "Ann", "Ben")
    softer("--door", "back", "people", "consent", "Ann", "--notice", "Form 7")
    softer("sync")
    assert softer(*ALL, "people", "list").err == ""
    softer("--door", "lab", "people", "export", "ann", "-o", tmp_path / "ann.json", "--template")
    (data,) = json.loads((tmp_path / "ann.json").read_text())["doors"]
    assert sorted(each["notice"][:6] for each in data["consents"]) == ["Form 7", "The do"]
    assert {each["recorded_by"] for each in data["consents"]} == {own_account()}
    assert data["template"]


def test_the_log_names_the_account_and_whom_it_acts_for(folders, monkeypatch):
    folder = saved.target_at(str(folders[0].state))
    softer(*folders[0].option, "groups", "set", "a")
    with Connections([folder], account="carol") as doors:
        doors.ask(SetGroup("b"))
    monkeypatch.setenv("SUDO_USER", "alice")
    softer(*folders[0].option, "groups", "set", "c")
    own, logged = own_account(), softer(*folders[0].option, "log", "--json").json
    assert [each["operator"] for each in logged] == [own, f"carol via {own}", f"alice via {own}"]


def test_a_slow_door_holds_up_no_other(folders):
    together = threading.Barrier(3, timeout=60)
    with Connections(folders) as doors:
        assert sorted(doors.each(lambda *_: together.wait()).values()) == [0, 1, 2]


def test_the_list_keeps_its_comments_and_refuses_a_door_that_has_another_name(folders):
    saved.config_folder().mkdir(parents=True)
    saved.list_path().write_bytes('# ours\r\nGate = "pi@gate"  # north'.encode("utf-8-sig"))
    softer("doors", "add", "küche", folders[0].state)
    softer("doors", "remove", "gate")
    assert saved.list_path().read_text("utf-8") == f'# ours\n"küche" = "{folders[0].state}"\n'
    softer("doors", "remove", "küche")
    assert "is called küche" in softer("doors", "add", "front", folders[0].state, expect=2).err


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "no doors are saved"),
        ("front = pi@front", "line 1"),
        ('[front]\nhost = "a"', "as one line"),
        ('all = "a"', "cannot be called"),
        ('a = "x"\nb = "x"', "one name or one address"),
        ('a = "-oProxyCommand=x"', "is not [USER@]HOST"),
    ],
)
def test_a_bad_list_is_explained(text, cause, monkeypatch):
    monkeypatch.setenv("PATH", "")  # no ssh, whatever happens
    saved.config_folder().mkdir(parents=True)
    saved.list_path().write_text(text)
    assert cause in softer(*ALL, "people", "list", expect=2).err


def test_an_erasure_must_name_every_saved_door_or_a_sync_could_bring_them_back(site):
    site[0].enroll("Quill", 2)
    site[1].enroll("Quill", 3)
    refused = softer("--door", "front", "people", "erase", "Quill", "--yes", expect=2)
    assert "--door all" in refused.err
    assert "Quill" in site[0].people()


def test_making_a_removed_group_again_asks_before_it_admits_its_former_members(site):
    softer(*ALL, "groups", "set", "guests")
    softer(*ALL, "people", "set", "Ann", "--group", "guests")
    softer(*ALL, "groups", "remove", "guests")
    again = (*ALL, "groups", "set", "guests", "--allow", "sat")
    assert "would admit Ann again" in softer(*again, expect=2).err
    assert softer(*ALL, "groups", "list", "--json").json == []
    softer(*again, "--yes")
    softer(*again)


def test_what_waits_for_a_door_that_is_not_saved_comes_with_the_command_that_delivers_it(
    site, tmp_path
):
    shed = tmp_path / "shed"
    command = f"`softer --state {shed} sync`"
    assert command in softer("--state", shed, "people", "remove", "Ann", expect=2).err
    assert command in softer("sync").err
