import json
from datetime import timedelta
from typing import get_args

import pytest

from softer.door.events import Kind, Way
from softer.errors import Fault
from softer.identity.decision import Reason
from softer.links.mqtt.commands import FRESH_S, MOST_WAITING, Refusal
from softer.links.mqtt.inbox import Inbox, RefusalCounter
from softer.links.mqtt.settings import Loosening
from softer.links.rate_limit import MOST_PER_MINUTE

LOOSENING = get_args(Loosening)


def inbox_of(door, *allowed):
    return Inbox(frozenset(allowed), door.controller, door.store, door.clock)


def dated(door, command, age_s=0, **more):
    sent_at = door.clock.now() - timedelta(seconds=age_s)
    return json.dumps({"command": command, "sent_at": sent_at.isoformat(), **more}).encode()


def receive(inbox, payload):
    inbox.receive(payload, retained=False, start_only=False)


def send(inbox, payload):
    receive(inbox, payload)
    inbox.process()


@pytest.mark.parametrize(
    ("command", "effect"),
    [
        ("unlock", Kind.UNLOCKED),
        ("open_window", Kind.WINDOW_OPENED),
        ("end_lockdown", Kind.LOCKDOWN_OFF),
        ("voice_on", Kind.VOICE_ENTRY_ON),
        ("clear_lockout", Kind.LOCKOUT_CLEARED),
    ],
)
def test_each_loosening_command_works_only_where_it_is_itself_allowed(door, command, effect):
    door.controller.set_voice_entry(command != "voice_on", Way.OWNER)
    door.controller.set_lockdown(command == "end_lockdown", Way.OWNER)
    before = door.logged(effect)
    send(inbox_of(door, *set(LOOSENING) - {command}), dated(door, command))
    assert (door.refusals(), door.logged(effect)) == (["not_allowed"], before)

    send(inbox_of(door, command), dated(door, command))
    assert [event.way for event in door.logged(effect)[len(before) :]] == [Way.MQTT]


def test_a_command_that_the_disk_held_up_is_not_obeyed_late(door, monkeypatch):
    door.enroll("lodger", second_factor=True)
    set_setting = door.store.set_setting

    def slowly(key, value):
        door.clock.skipped_s += 3600 * key.startswith("mqtt")
        set_setting(key, value)

    monkeypatch.setattr(door.store, "set_setting", slowly)
    inbox = inbox_of(door, "unlock", "open_window")
    send(inbox, dated(door, "unlock"))
    send(inbox, dated(door, "open_window"))
    assert door.visit("lodger") is Reason.NO_SECOND_FACTOR
    assert (door.refusals(), door.lock.releases) == (["failed", "failed"], 0)


def test_tightening_needs_no_permission_and_no_clock(door):
    door.clock.synchronized = False
    inbox = inbox_of(door)
    send(inbox, dated(door, "lockdown", age_s=86_400))
    send(inbox, b'{"command": "voice_off"}')
    assert door.controller.status().lockdown
    assert not door.controller.status().voice_entry


@pytest.mark.parametrize(
    "sent_at",
    [
        *(b"0", b"4102444800", b"-1e999", b"NaN", b"true", b"null", b"[]", b'""', b'"now"'),
        *(b'"2030-01-01T12:00:00"', b'"0001-01-01T00:00:00+23:00"'),
    ],
)
def test_tightening_is_obeyed_whatever_its_date(door, sent_at):
    inbox = inbox_of(door)
    for command in (b"lockdown", b"voice_off", b"lock"):
        send(inbox, b'{"command": "%s", "sent_at": %s}' % (command, sent_at))
    status = door.controller.status()
    assert (status.lockdown, status.voice_entry, door.refusals()) == (True, False, [])


def test_a_repeated_lockdown_is_always_obeyed_and_logged_only_as_a_change(door):
    inbox, payload = inbox_of(door), dated(door, "lockdown")
    for _ in range(2):
        for _ in range(500):
            send(inbox, payload)
        assert door.controller.status().lockdown
        door.controller.set_lockdown(False, Way.OWNER)
    assert [event.kind for event in door.logged()[1:]] == [Kind.LOCKDOWN_ON, Kind.LOCKDOWN_OFF] * 2


@pytest.mark.parametrize("already", [False, True])
@pytest.mark.parametrize(
    ("loosening", "tightening"),
    [
        ("end_lockdown", "lockdown"),
        ("voice_on", "voice_off"),
        ("unlock", "lock"),
        ("open_window", "lockdown"),
    ],
)
def test_a_queued_command_cannot_undo_one_that_came_after_it(door, loosening, tightening, already):
    inbox = inbox_of(door, *LOOSENING)
    if already:
        receive(inbox, dated(door, tightening))
    receive(inbox, dated(door, loosening))
    receive(inbox, dated(door, tightening))
    inbox.process()
    status = door.controller.status()
    assert status.lockdown == (tightening == "lockdown")
    assert status.voice_entry == (tightening != "voice_off")
    assert (door.lock.releases, door.logged(Kind.WINDOW_OPENED)) == (0, [])


def test_a_queued_command_does_undo_one_that_came_before_it(door):
    inbox = inbox_of(door, *LOOSENING)
    for command in ("lockdown", "voice_off", "lock", "end_lockdown", "voice_on", "unlock"):
        receive(inbox, dated(door, command))
    inbox.process()
    status = door.controller.status()
    assert (status.lockdown, status.voice_entry, door.lock.releases) == (False, True, 1)


def test_a_full_queue_keeps_no_lockdown_out_and_starts_nothing_late(door):
    inbox = inbox_of(door)
    for _ in range(MOST_WAITING + 1):
        receive(inbox, b'{"command": "start"}')
    receive(inbox, b'{"command": "lockdown"}')
    assert door.controller.status().lockdown
    door.clock.skipped_s += FRESH_S + 1
    inbox.process()
    assert door.triggers == []


def test_a_damaged_replay_memory_lets_nothing_pass_twice_and_is_replaced(door):
    payload = dated(door, "unlock", age_s=1 - FRESH_S)
    send(inbox_of(door, "unlock"), payload)
    door.damage_setting("mqtt_commands_passed")
    inbox = inbox_of(door, "unlock")
    for _ in range(6):
        send(inbox, payload)
        door.clock.skipped_s += FRESH_S / 2
    assert door.lock.releases == 1
    send(inbox, dated(door, "unlock"))
    send(inbox_of(door, "unlock"), dated(door, "unlock"))
    assert door.lock.releases == 3


@pytest.mark.parametrize("command", ["unlock", "start"])
@pytest.mark.parametrize("age_s", [11, 86_400, -3600])
def test_a_command_from_another_time_is_stale(door, command, age_s):
    send(inbox_of(door, "unlock"), dated(door, command, age_s))
    assert [event.kind for event in door.logged()] == [Kind.STARTED, Kind.COMMAND_REFUSED]
    assert door.refusals() == ["stale"]


def test_an_unlock_whose_age_cannot_be_told_is_refused(door):
    inbox = inbox_of(door, "unlock")
    send(inbox, b'{"command": "unlock"}')
    send(inbox, b'{"command": "unlock", "sent_at": "2030-01-01T12:00:00"}')
    door.clock.synchronized = False
    send(inbox, dated(door, "unlock"))
    assert door.refusals() == ["undated", "malformed", "clock_not_set"]
    assert door.lock.releases == 0


def test_an_unlock_is_good_once_even_across_a_restart(door):
    payload = dated(door, "unlock")
    inbox = inbox_of(door, "unlock")
    send(inbox, payload)
    send(inbox, payload + b" ")
    send(inbox_of(door, "unlock"), payload)
    assert (door.lock.releases, door.refusals()) == (1, ["replayed", "replayed"])


def test_the_time_may_be_given_in_unix_seconds(door):
    sent_at = round(door.clock.now().timestamp())
    send(inbox_of(door, "unlock"), b'{"command": "unlock", "sent_at": %d}' % sent_at)
    assert door.lock.releases == 1


def test_an_unlock_that_cannot_be_remembered_is_not_obeyed(door, monkeypatch):
    def full_disk(*_):
        raise Fault("the disk is full")

    monkeypatch.setattr(door.store, "set_setting", full_disk)
    send(inbox_of(door, "unlock"), dated(door, "unlock"))
    assert (door.lock.releases, door.refusals()) == (0, ["failed"])


def test_an_allowed_unlock_still_yields_to_lockdown(door):
    door.controller.set_lockdown(True, Way.OWNER)
    send(inbox_of(door, "unlock"), dated(door, "unlock"))
    assert door.lock.releases == 0


def test_a_flood_of_one_command_is_cut_off_and_keeps_no_other_out(door):
    inbox = inbox_of(door, "unlock")
    for _ in range(100):
        send(inbox, dated(door, "unlock"))
    assert (door.lock.releases, door.refusals()) == (MOST_PER_MINUTE, ["flooding"])
    send(inbox, dated(door, "voice_off"))
    assert not door.controller.status().voice_entry

    door.clock.skipped_s += 61
    send(inbox, dated(door, "unlock"))
    assert door.lock.releases == MOST_PER_MINUTE + 1
    assert door.refusals() == ["flooding", "flooding (87 messages)"]


def test_a_window_is_the_second_factor_of_the_person_named_and_soon_closes(door):
    door.enroll("Résident #1", second_factor=True)
    door.enroll("lodger", second_factor=True)
    inbox = inbox_of(door, "open_window")
    assert door.visit("Résident #1") is Reason.NO_SECOND_FACTOR

    send(inbox, dated(door, "open_window", person="Re\u0301sident #1"))
    assert door.lock.releases == 0
    assert door.visit("lodger") is Reason.NO_SECOND_FACTOR
    assert door.visit("Résident #1") is Reason.ADMITTED

    send(inbox, dated(door, "open_window", person="lodger"))
    door.clock.skipped_s += door.controller.policy.second_factor_window_s + 1
    assert door.visit("lodger") is Reason.NO_SECOND_FACTOR


@pytest.mark.parametrize(("person", "refusal"), [("nobody", "failed"), ("", "malformed")])
def test_a_window_for_a_wrong_name_is_not_opened_for_everyone(door, person, refusal):
    send(inbox_of(door, "open_window"), dated(door, "open_window", person=person))
    assert (door.logged(Kind.WINDOW_OPENED), door.refusals()) == ([], [refusal])


def test_a_week_of_refusals_takes_few_entries_and_counts_every_one():
    counter, entries = RefusalCounter(), []
    seconds = range(0, 7 * 86_400, 10)
    for now_s in seconds:
        counter.add(Refusal.MALFORMED)
        entries += counter.take_due(now_s)
    entries += counter.take_all()
    assert entries[0] == (Refusal.MALFORMED, 1)
    assert len(entries) < 40
    assert sum(count for _, count in entries) == len(seconds)
