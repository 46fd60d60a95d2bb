import shutil
import stat
from dataclasses import replace
from datetime import timedelta
from pathlib import Path

import pytest

from softer.admin import requests
from softer.door.access import Access
from softer.errors import BadInput
from softer.store.store import Store
from softer_tools.backup import envelope
from softer_tools.calibration.banks import starter_bank
from softer_tools.client.state_folder import open_folder
from softer_tools.simulation.bench import Bench
from softer_tools.voices.clips import ANSWER_TAKES
from tests.support.doors import FORMAT_2, FolderDoor, synced
from tests.support.owner import WOMAN, running_door, snapshot, softer
from tests.support.simulated import bench


@pytest.fixture
def saved(state, passphrase, tmp_path):
    softer("--state", state, "backup", tmp_path / "door.backup", *passphrase)
    return tmp_path / "door.backup"


def test_a_backup_restores_everything_and_shows_nothing(state, saved, passphrase, tmp_path):
    softer("--state", tmp_path / "new", "restore", saved, *passphrase, "--yes")
    assert snapshot(tmp_path / "new") == snapshot(state)
    assert b"woman" not in saved.read_bytes()
    assert stat.S_IMODE(saved.stat().st_mode) == 0o600


def test_restore_names_whom_it_would_let_back_in_and_asks_first(state, saved, passphrase):
    softer("--state", state, "people", "remove", "man")
    softer("--state", state, "people", "set", "woman", "--suspend")
    before = snapshot(state)
    restore = ("--state", state, "restore", saved, *passphrase, "--person=man", "--person=woman")
    for reply in ("n\n", "\n", ""):
        asked = softer(*restore, typed=reply, expect=1).out
        assert snapshot(state) == before
    assert "let in man, who is not enrolled here now" in asked
    assert "RULES of woman: any time (now: suspended)" in asked
    softer(*restore, typed="y\n")
    assert [person.access.suspended for person in snapshot(state)[0]] == [False, False]


@pytest.mark.parametrize(
    "command",
    [["remove"], ["set", "--suspend"], ["set", "--until", "2099-01-01"], ["set", "--allow", "tue"]],
)
def test_a_full_restore_leaves_out_whoever_was_restricted_since(command, state, saved, passphrase):
    softer("--state", state, "people", *command, "man")
    before = snapshot(state)
    assert "leave out man" in softer("--state", state, "restore", saved, *passphrase, "--yes").out
    assert snapshot(state) == before


def test_a_full_restore_does_not_give_a_reused_name_its_old_voice(state, saved, passphrase):
    with Store(state) as store:
        man, voice = store.person("man"), store.template("woman")
        store.remove_person("man")
        store.put_person(replace(man, enrolled_at=man.enrolled_at + timedelta(days=1)), voice)
    before = snapshot(state)
    restore = ("--state", state, "restore", saved, *passphrase, "--yes", "--allow-similar")
    assert "leave out man, as that name has another enrollment" in softer(*restore).out
    assert snapshot(state) == before


def test_a_damaged_record_of_removals_lets_nobody_back_in(state, saved, passphrase):
    softer("--state", state, "people", "remove", "man")
    with Store(state) as store, store.transaction() as connection:
        connection.execute(
            "UPDATE records SET key = 'x', record = '' WHERE record LIKE '%removed%'"
        )
    assert "leave out man" in softer("--state", state, "restore", saved, *passphrase, "--yes").out
    assert "man" not in snapshot(state)[1]


def test_the_door_itself_refuses_to_restore_someone_removed_who_is_not_named(state):
    (man, _), templates, _ = snapshot(state)
    softer("--state", state, "people", "remove", "man")
    with open_folder(state) as door:
        door.ask(requests.OfferPerson(requests.Enrollment(man, templates["man"]), None))
        with pytest.raises(BadInput, match="removed here"):
            door.ask(requests.Restore("hat-pointing"))


def test_a_removal_is_remembered_across_a_new_card(state, saved, passphrase, tmp_path):
    softer("--state", state, "people", "remove", "man")
    softer("--state", state, "backup", tmp_path / "later", *passphrase)
    for backup in (tmp_path / "later", saved):
        softer("--state", tmp_path / "new", "restore", backup, *passphrase, "--yes")
    assert list(snapshot(tmp_path / "new")[1]) == ["woman"]


def test_a_voice_under_a_second_name_is_restored_only_on_confirmation(state, saved, passphrase):
    with Store(state) as store:
        lodger = replace(store.person("man"), name="lodger", access=Access(suspended=True))
        store.put_person(lodger, store.template("man"))
        store.remove_person("man")
    restore = ("--state", state, "restore", saved, *passphrase, "--person", "man")
    assert "matches that of lodger" in softer(*restore, "--yes", expect=2).out
    softer(*restore, typed="n\n", expect=2)
    assert "man" not in snapshot(state)[1]
    softer(*restore, "--yes", "--allow-similar")
    assert "man" in snapshot(state)[1]


def test_a_backup_holds_the_log_and_no_id_is_given_out_twice(state, saved, passphrase, tmp_path):
    def log(folder):
        return [event | {"door": ""} for event in softer("--state", folder, "log", "--json").json]

    backed_up = log(state)
    softer("--state", state, "people", "set", "man", "--suspend")  # lost with the card
    restore = ("--state", tmp_path / "new", "restore", saved, *passphrase, "--yes")
    softer(*restore)
    softer(*restore, "--log")
    restored = log(tmp_path / "new")
    assert restored[: len(backed_up)] == backed_up
    assert [each["kind"] for each in restored].count("enrolled") == 2
    assert min(each["id"] for each in restored[len(backed_up) :]) > log(state)[-1]["id"]


def test_another_door_does_not_take_on_the_log(saved, passphrase, tmp_path):
    with Store(tmp_path / "other", create=True) as store:
        store.install_bank(bench().bank.to_bytes())
    plan = softer("--state", tmp_path / "other", "restore", saved, *passphrase, "--yes").out
    assert "leave out the backup's log" in plan
    assert "enrolled" not in softer("--state", tmp_path / "other", "log").out


def test_a_restore_puts_no_store_in_the_temporary_folder(saved, passphrase, tmp_path, monkeypatch):
    written, put_local = [], Store.put_local

    def watched(store, *arguments):
        written.append(store.path.parent)
        return put_local(store, *arguments)

    monkeypatch.setattr(Store, "put_local", watched)
    softer("--state", tmp_path / "new", "restore", saved, *passphrase, "--yes")
    assert set(written) == {tmp_path / "new"}


def test_a_door_keeps_its_own_bank_and_those_not_chosen(state, saved, passphrase):
    own = bench().bank.to_bytes()
    with Store(state) as store:
        store.install_bank(own)
    softer("--state", state, "people", "remove", "man")
    softer("--state", state, "people", "set", "woman", "--suspend")
    softer("--state", state, "restore", saved, *passphrase, "--person", "MAN", "--yes")
    (_, woman), _, bank = snapshot(state)
    assert woman.access.suspended
    assert bank == own


def test_someone_enrolled_at_one_door_gets_in_where_the_microphones_differ_by_2_db(
    tmp_path, passphrase, monkeypatch, model_path
):
    monkeypatch.setenv("SOFTER_MODEL", str(model_path))
    sites = [replace(bench().site, mismatch_db=db, seed=seed) for seed, db in ((0, -1), (2, 1))]
    with running_door(tmp_path / "front", sites[0], Bench(sites[0]).bank, "neural") as front:
        monkeypatch.setenv("SOFTER_SOCKET", str(front.socket))
        with front.enrolling(WOMAN):
            softer("enroll", "woman", "--consent")
        softer("backup", tmp_path / "front.backup", *passphrase)
    with running_door(tmp_path / "back", sites[1], Bench(sites[1]).bank, "neural") as back:
        monkeypatch.setenv("SOFTER_SOCKET", str(back.socket))
        softer("restore", tmp_path / "front.backup", "--person", "woman", *passphrase, "--yes")
        assert back.attempt(WOMAN, takes=ANSWER_TAKES).person == "woman"
        assert back.strike.pulses == 1


@pytest.mark.parametrize(
    ("rig", "cause"), [("pair-150", "is for the rig hat-pointing"), (None, "not calibrated")]
)
def test_chosen_people_need_a_calibrated_door_with_the_same_rig(
    rig, cause, saved, passphrase, tmp_path
):
    with Store(tmp_path / "other", create=True) as store:
        store.install_bank(starter_bank(rig).to_bytes()) if rig else store.check()
    words = ("restore", saved, "--person", "woman", *passphrase, "--yes")
    assert cause in softer("--state", tmp_path / "other", *words, expect=2).err
    assert snapshot(tmp_path / "other")[0] == []


def test_a_restore_that_fails_part_way_changes_nothing(state, passphrase, tmp_path):
    softer("--state", state, "people", "set", "woman", "--account", "pi")
    softer("--state", state, "backup", tmp_path / "backup", *passphrase)
    with Store(state) as store:
        woman, template = store.person("woman"), store.template("woman")
        store.remove_person("woman")
        store.remove_person("man")
        store.put_person(replace(woman, name="guest"), template)
    before = snapshot(state)
    words = ("restore", tmp_path / "backup", *passphrase, "--yes", "--bank")
    words += ("--person", "woman", "--allow-similar")
    assert "linked to guest" in softer("--state", state, *words, expect=2).err
    assert snapshot(state) == before


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda sealed: b"", "not a Softer backup"),
        (lambda sealed: sealed[:-1], "damaged"),
        (lambda sealed: sealed[:99] + bytes([sealed[99] ^ 1]) + sealed[100:], "damaged"),
        (lambda sealed: sealed[:15] + b"\x02" + sealed[16:], "format 2"),
        (lambda sealed: envelope.seal(b"{}", "another passphrase"), "wrong passphrase"),
    ],
)
def test_a_spoiled_backup_is_refused(spoil, cause, saved, passphrase, tmp_path):
    saved.write_bytes(spoil(saved.read_bytes()))
    refused = softer("--state", tmp_path / "new", "restore", saved, *passphrase, "--yes", expect=2)
    assert cause in refused.err
    assert not (tmp_path / "new").exists()


def test_a_passphrase_survives_an_editor_and_another_keyboard(saved, passphrase, tmp_path):
    passphrase[1].write_bytes("four\xa0words of cre\u0300me \r\n\r\n".encode("utf-8-sig"))
    softer("--state", tmp_path / "new", "restore", saved, *passphrase, "--yes")
    assert len(snapshot(tmp_path / "new")[0]) == 2


def test_backup_replaces_only_a_backup_and_only_when_told(state, saved, passphrase):
    backup = ("--state", state, "backup", *passphrase)
    assert "exists" in softer(*backup, saved, expect=2).err
    assert "not a Softer" in softer(*backup, state / "softer.db", "--overwrite", expect=2).err
    softer(*backup, saved, "--overwrite")


def test_a_short_passphrase_is_refused(state, passphrase, tmp_path):
    passphrase[1].write_text("secret")
    assert "12" in softer("--state", state, "backup", tmp_path / "b", *passphrase, expect=2).err
    assert not (tmp_path / "b").exists()


def test_a_backup_made_by_release_0_1_still_opens(passphrase, tmp_path, answer):
    fixture = Path(__file__).with_name("release-0.1.backup")
    softer("--state", tmp_path / "new", "restore", fixture, *passphrase, "--yes")
    (person,) = softer("--state", tmp_path / "new", "people", "list", "--json").json
    assert (person["name"], person["access"]["account"]) == ("woman", "pi")
    words = ("verify", answer(WOMAN), "--distance", 20, "--digits", "38150")
    assert "accepted as woman" in softer("--state", tmp_path / "new", *words).out


def test_one_earlier_backup_restored_onto_a_new_card_is_the_same_people_as_at_an_upgraded_door(
    passphrase, tmp_path
):
    upgraded, new = (
        FolderDoor.at(tmp_path / "old", copy_of=FORMAT_2),
        FolderDoor(state=tmp_path / "new"),
    )
    softer(*upgraded.option, "people", "remove", "Zoë")
    softer(
        *new.option, "restore", Path(__file__).with_name("format-2.backup"), *passphrase, "--yes"
    )
    assert not synced(upgraded, new)
    assert list(new.people()) == ["lodger"]
    assert new.people() == upgraded.people()


def test_a_command_whose_backup_would_lose_rules_gets_none(state):
    with open_folder(state) as door, pytest.raises(BadInput, match="upgrade Softer"):
        door.ask(requests.BeginBackup())


@pytest.mark.parametrize("command", [["remove"], ["erase", "--yes"], ["set", "--suspend"]])
def test_a_new_card_does_not_admit_someone_revoked_while_the_old_one_was_dead(
    command, folders, passphrase, tmp_path
):
    door = folders[0]
    door.enroll("Ann", 0)
    door.enroll("Ben", 1)
    softer(*door.option, "backup", tmp_path / "door.backup", *passphrase)
    shutil.rmtree(door.state)
    softer(*door.option, "people", *command, "ann", expect=2)
    with Store(door.state, create=True) as store:
        store.check()
    softer(*door.option, "sync")
    restore = (*door.option, "restore", tmp_path / "door.backup", *passphrase, "--yes")
    for _ in range(2):
        assert "leave out Ann, as the" in softer(*restore).out
        assert list(door.people()) == ["Ben"]
    softer(*restore, "--person", "Ann")
    assert not synced(door)
    assert door.people()["Ann"].access.suspended == ("--suspend" in command)


@pytest.mark.parametrize("chosen", [[], ["--person", "Ann"]])
@pytest.mark.parametrize("own", [None, "alice"])
def test_an_account_does_not_move_to_another_door(chosen, own, folders, passphrase, tmp_path):
    front, back, _ = folders
    front.enroll("Ann", 0, account="root")
    if own:
        synced(front, back)
        softer(*back.option, "people", "set", "Ann", "--account", own)
    softer(*front.option, "backup", tmp_path / "backup", *passphrase)
    plan = softer(*back.option, "restore", tmp_path / "backup", *passphrase, "--yes", *chosen).out
    assert back.people()["Ann"].access.account == own
    assert "not link Ann to the account root" in plan


def test_someone_removed_by_mistake_gets_their_account_back(folders, passphrase, tmp_path):
    door = folders[0]
    door.enroll("Ann", 0)
    softer(*door.option, "people", "set", "Ann", "--account", "pi", "--allow", "mon")
    softer(*door.option, "backup", tmp_path / "backup", *passphrase)
    softer(*door.option, "people", "remove", "Ann")
    softer(*door.option, "restore", tmp_path / "backup", *passphrase, "--yes", "--person", "Ann")
    assert door.people()["Ann"].access.account == "pi"
