import csv
import io
from dataclasses import replace

import pytest

from softer.store.store import Store
from tests.support.owner import MAN, ODD_NAMES, snapshot, softer


def access(state):
    return softer("--state", state, "people", "list", "--json").json[0]["access"]


def test_set_changes_only_the_rules_that_are_given(state):
    change = ("--state", state, "people", "set", "man")
    softer(*change, "--allow", "Tue 9:00-13:00", "--allow", "weekends", "--from", "2030-01-01")
    softer(*change, "--suspend", "--second-factor", "--account", "pi")
    softer(*change, "--resume", "--clear", "from")
    assert access(state) == {
        "allow": ["tue 09:00-13:00", "sat,sun 00:00-24:00"],
        "valid_from": None,
        "valid_until": None,
        "suspended": False,
        "second_factor": True,
        "account": "pi",
        "from_time": None,
        "until_time": None,
        "groups": None,
        "entries": None,
        "credential_alone": False,
    }


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["man"], "say what to change"),
        (["guest", "--suspend"], "nobody called"),
        (["man", "--allow", ""], "cannot read the schedule"),
        (["man", "--until", ""], "year-month-day"),
        (["man", "--from", "2030-01-02", "--until", "2030-01-01"], "before it starts"),
        (["man", "--until", "2030-01-01", "--clear", "until"], "not both"),
        (["man", "--until", "2020-01-01"], "in the past"),
        (["man", "--allow", "mon-fri 9:00-5:00"], "morning or evening"),
        (["man\n", "--suspend"], "control character"),
    ],
)
def test_a_bad_change_is_refused_whole(words, cause, state):
    before = snapshot(state)
    assert cause in softer("--state", state, "people", "set", *words, expect=2).err
    assert snapshot(state) == before


def test_someone_removed_is_erased_and_refused(state, answer):
    template = snapshot(state)[1]["man"]
    softer("--state", state, "people", "remove", "man")
    assert template[1000:1064] not in (state / "softer.db").read_bytes()
    softer("--state", state, "verify", answer(MAN), "--distance", 20, expect=1)
    softer("--state", state, "people", "remove", "man", expect=2)


@pytest.mark.parametrize("name", ODD_NAMES)
def test_an_odd_name_stays_text_everywhere(name, state):
    with Store(state) as store:
        store.put_person(replace(store.person("man"), name=name), store.template("man"))
    assert name in softer("--state", state, "people", "list").out
    assert name in softer("--state", state, "people", "set", "--suspend", "--", name).out
    log = ("--state", state, "log", f"--person={name}")
    assert name in softer(*log).out
    assert [event["person"] for event in softer(*log, "--json").json] == [name]
    (row,) = csv.DictReader(io.StringIO(softer(*log, "--csv").out))
    assert row["person"] == (f"'{name}" if name[0] in "=-" else name)


@pytest.mark.parametrize(
    ("rule", "cause"),
    [(["--account", "no-such"], "no account called"), (["--second-factor"], "nothing can supply")],
)
def test_a_door_refuses_a_rule_that_it_could_never_meet(rule, cause, door):
    before = snapshot(door.state)
    assert cause in softer("people", "set", "woman", *rule, expect=2).err
    assert cause in softer("enroll", "guest", "--consent", *rule, expect=2).err
    assert snapshot(door.state) == before


def test_a_folder_says_that_it_cannot_vouch_for_an_account(state):
    assert "no account" in softer("--state", state, "people", "set", "man", "--account", "x-y").err
