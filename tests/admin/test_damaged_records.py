"""What the owner sees of a damaged record, and how they mend it."""

import sqlite3
from contextlib import closing

import pytest

from softer.store.store import Store
from tests.support.owner import MAN, WOMAN, running_door, sentences, snapshot, softer

DAMAGE = {
    "rules": "UPDATE people SET person = replace(person, 'false', 'true') WHERE key = 'man'",
    "template": "UPDATE templates SET template = zeroblob(9) "
    "WHERE key = (SELECT person ->> 'id' FROM people WHERE key = 'man')",
}


def damage(state, statement):
    with Store(state) as store, store.transaction() as connection:
        connection.execute(statement)


@pytest.mark.parametrize("part", DAMAGE)
def test_status_and_doctor_name_the_person_and_the_rest_get_in(part, state, monkeypatch):
    damage(state, DAMAGE[part])
    with running_door(state) as door:
        monkeypatch.setenv("SOFTER_SOCKET", str(door.socket))
        assert door.attempt(WOMAN).person == "woman"
        assert "record of man is damaged" in softer("door", "status").out
        findings = softer("doctor", "--json", expect=1).json
        (failed,) = (finding for finding in findings if finding["verdict"] == "failed")
        assert "record of man is damaged" in failed["detail"]
        listed = softer("people", "list", expect=2)
        assert "woman" in listed.out
        assert "record of man is damaged" in listed.err


@pytest.mark.parametrize("part", DAMAGE)
def test_a_good_backup_is_kept_and_mends_the_record(part, state, passphrase, tmp_path):
    before, backup = snapshot(state), ("--state", state, "backup", *passphrase)
    softer(*backup, good := tmp_path / "good")
    sealed = good.read_bytes()
    damage(state, DAMAGE[part])
    assert "only good copy" in softer(*backup, good, "--overwrite", expect=2).err
    assert good.read_bytes() == sealed

    assert "may be incomplete" in softer(*backup, tmp_path / "rest", expect=2).err
    softer("--state", tmp_path / "new", "restore", tmp_path / "rest", *passphrase, "--yes")
    assert list(snapshot(tmp_path / "new")[1]) == ["woman"]

    softer("--state", state, "restore", good, *passphrase, "--yes", "--person", "man")
    assert snapshot(state) == before


@pytest.mark.parametrize("part", DAMAGE)
def test_a_damaged_person_can_be_removed_and_enrolled_again(part, state, tmp_path):
    damage(state, DAMAGE[part])
    softer("--state", state, "people", "remove", "man")
    softer("--state", state, "enroll", "man", *sentences(tmp_path, MAN), "--distance", 20)
    softer("--state", state, "people", "list")


def test_a_damaged_bank_is_not_backed_up_and_a_restore_replaces_it(state, passphrase, tmp_path):
    before = snapshot(state)
    softer("--state", state, "backup", tmp_path / "good", *passphrase)
    damage(state, "UPDATE banks SET bank = zeroblob(9)")
    softer("--state", state, "backup", tmp_path / "good", *passphrase, "--overwrite", expect=2)
    softer("--state", state, "restore", tmp_path / "good", *passphrase, "--yes")
    assert snapshot(state) == before


def test_a_damaged_event_does_not_stop_the_log(state):
    damage(state, "UPDATE events SET kind = 'enrolmed', at = 1e300 WHERE person = 'woman'")
    kinds = [event["kind"] for event in softer("--state", state, "log", "--json").json]
    assert kinds == ["calibrated", "damaged", "enrolled"]


def damage_page(state, table, offset, change, kind="leaf", holding=b""):
    """Change one byte of SQLite's own structure, in the first such page of the table."""
    with closing(sqlite3.connect(state / "softer.db")) as database:
        query = "SELECT pageno, pgsize FROM dbstat WHERE name = ? AND pagetype = ?"
        pages = database.execute(query, (table, kind)).fetchall()
    data = bytearray((state / "softer.db").read_bytes())
    start = next((n - 1) * size for n, size in pages if holding in data[(n - 1) * size : n * size])
    data[start + offset] = change(data[start + offset])
    (state / "softer.db").write_bytes(data)


def test_a_broken_link_within_one_template_shuts_out_nobody_else(state):
    middle = snapshot(state)[1]["man"][7000:7016]  # within the voice's sums, so no one else's
    damage_page(state, "templates", 0, lambda byte: byte ^ 0x40, "overflow", middle)
    with running_door(state) as door:
        assert door.attempt(WOMAN).person == "woman"
        assert "record of man is damaged" in "".join(door.daemon.controller.status().faults)


def test_a_person_whose_row_has_vanished_is_named(state, passphrase, tmp_path):
    backup = ("--state", state, "backup", tmp_path / "good", *passphrase)
    softer(*backup)
    damage_page(state, "people", 4, lambda cells: cells - 1)
    assert "record of man is damaged" in softer("--state", state, "people", "list", expect=2).err
    assert "only good copy" in softer(*backup, "--overwrite", expect=2).err


def test_a_damaged_page_of_the_log_does_not_keep_the_people_from_a_new_backup(
    state, passphrase, tmp_path
):
    before = snapshot(state)
    with Store(state) as store, store.transaction():
        for _ in range(200):  # so that the damaged page is an old one
            store.append(store.events(limit=1)[0])
    damage_page(state, "events", 0, lambda byte: byte ^ 2)
    softer("--state", state, "backup", tmp_path / "rest", *passphrase, expect=2)
    softer("--state", tmp_path / "new", "restore", tmp_path / "rest", *passphrase, "--yes")
    assert snapshot(tmp_path / "new") == before
