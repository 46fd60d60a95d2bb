import shutil
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import pytest

from softer.admin.requests import AccessChange, ChangePerson
from softer.door.access import Access
from softer.door.events import Kind
from softer.store.store import Store
from softer_tools.client.connection import over_socket
from tests.support.mosquitto import wait_until
from tests.support.owner import STRANGER, WOMAN, running_door, softer


@pytest.mark.parametrize(
    ("command", "reason"),
    [
        (["door", "lockdown", "on"], "lockdown"),
        (["door", "voice", "off"], "voice_entry_off"),
        (["people", "set", "woman", "--suspend"], "suspended"),
        (["people", "set", "woman", "--from", "2099-01-01"], "not_yet_valid"),
        (["people", "remove", "woman"], "unknown_voice"),
    ],
)
def test_a_restriction_given_while_the_disk_hangs_holds_and_is_stored_later(
    command, reason, door, monkeypatch
):
    monkeypatch.setattr("softer.admin.ordering.STORED_WITHIN_S", 0.05)
    with door.daemon.store.transaction():
        assert "is in effect" in softer(*command, expect=2).err
    assert door.attempt(WOMAN).reason in (reason, "busy")
    assert door.strike.pulses == 0
    with running_door(shutil.copytree(door.state, door.state.with_name("copy"))) as restarted:
        assert restarted.attempt(WOMAN).reason == reason


def test_changes_that_wait_for_the_disk_are_made_in_the_order_given(door):
    def send(suspended):
        with over_socket(door.socket) as connected:
            connected.ask(ChangePerson("woman", AccessChange(suspended=suspended)))

    queue = door.daemon.controller.restrictions
    with ThreadPoolExecutor(3) as pool, door.daemon.store.transaction():
        for count, suspended in enumerate((True, False, True), queue.received + 1):
            pool.submit(send, suspended)
            wait_until(lambda count=count: queue.received == count)
    details = [event.detail for event in door.daemon.store.events(kinds=[Kind.CHANGED])]
    assert details == ["suspended", "any time", "suspended"]


def test_a_loosening_change_that_the_disk_refused_is_not_made_later(door, monkeypatch):
    monkeypatch.setattr("softer.admin.ordering.STORED_WITHIN_S", 0.05)
    with Store(door.state) as store:
        store.put_person(replace(store.person("woman"), access=Access(suspended=True)))
    with door.daemon.store.transaction():
        softer("people", "set", "woman", "--resume", expect=2)
    assert door.attempt(WOMAN).reason == "suspended"


def test_lockdown_stops_even_the_owners_unlock(door):
    softer("door", "lockdown", "on")
    assert softer("door", "status", "--json").json[0]["lockdown"]
    assert "in lockdown" in softer("door", "unlock", expect=2).err
    assert door.strike.pulses == 0
    softer("door", "lockdown", "off")
    softer("door", "unlock")
    assert door.strike.pulses == 1


def test_status_and_doctor_name_each_of_several_doors_and_any_that_is_off(door, tmp_path):
    softer("doors", "add", "front", door.socket)
    assert "gives it its name" in softer("doors", "add", "back", tmp_path / "absent.sock").err
    assert "NOT done at back" in softer("--door=all", "door", "lockdown", "on", expect=2).err
    assert (
        "front  -            locked; lockdown"
        in softer("--door=all", "door", "status", expect=2).out
    )
    findings = softer("--door=all", "doctor", "--json", expect=1).json
    assert [each["door"] for each in findings if each["verdict"] == "failed"] == ["back"]


def test_a_door_whose_clock_is_not_set_takes_dates_but_counts_no_span(door, monkeypatch):
    monkeypatch.setattr(door.daemon.controller.clock, "trusted", lambda: False)
    assert "clock is not set" in softer("people", "set", "man", "--from", "2h", expect=2).err
    softer("people", "set", "man", "--from", "2099-01-01 09:00")


def test_the_owner_clears_a_lockout(door):
    reasons = [door.attempt(STRANGER, seed).reason for seed in range(6)]
    assert reasons[-1] == "locked_out"
    assert "locked out     yes" in softer("door", "status").out
    softer("door", "clear-lockout")
    assert door.attempt(WOMAN).person == "woman"


def test_a_running_door_forgets_an_erased_name_and_says_when_a_voice_will_go(door):
    told = softer("people", "set", "man", "--until", "2099-01-01").out
    assert "the voice of man is erased on 2099-02-01" in told
    softer("people", "rename", "woman", "Quill")
    assert door.attempt(WOMAN).person == "Quill"
    softer("people", "set", "Quill", "--suspend")
    assert door.attempt(WOMAN).reason == "suspended"
    softer("people", "erase", "Quill", "--yes")
    door.daemon.controller.lockout.save()
    raw = b"".join(file.read_bytes() for file in door.state.iterdir()).lower()
    assert (b"quill" in raw, b"woman" in raw) == (False, False)
