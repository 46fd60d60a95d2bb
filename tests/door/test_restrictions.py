"""A command that tightens access holds at once, whatever the disk is doing."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from softer.door.events import Kind, Way
from softer.errors import Fault
from softer.identity.decision import Reason

COMMANDS = [
    (lambda door: door.controller.set_lockdown(True, Way.MQTT), Reason.LOCKDOWN),
    (lambda door: door.controller.set_voice_entry(False, Way.MQTT), Reason.VOICE_ENTRY_OFF),
]


@pytest.mark.parametrize(("command", "reason"), COMMANDS)
def test_a_restriction_sent_during_a_disk_fault_holds_and_is_stored_later(door, command, reason):
    with door.failing_disk():
        command(door)
        door.wait(1)
    assert door.attempt("resident") is reason
    door.restart()
    assert door.attempt("resident") is reason
    assert door.lock.releases == 0


@pytest.mark.parametrize(("command", "reason"), COMMANDS)
def test_a_restriction_is_stored_even_if_its_event_cannot_be(door, command, reason):
    def damaged(event):
        raise Fault("the log is damaged")

    door.store.append = damaged
    command(door)
    door.wait(0)
    door.restart()
    assert door.attempt("resident") is reason


def test_a_lockdown_does_not_wait_for_a_hung_disk(door):
    door.attempt("resident")
    with ThreadPoolExecutor(1) as pool, door.store.transaction():
        pool.submit(door.controller.set_lockdown, True, Way.MQTT).result(timeout=60)
        assert door.controller.status().lockdown
        assert not door.lock.strike.released


def test_repeats_of_a_lockdown_are_logged_once(door):
    for _ in range(3):
        door.controller.set_lockdown(True, Way.MQTT)
        door.wait(1)
    assert door.kinds().count(Kind.LOCKDOWN_ON) == 1


def test_a_delayed_command_never_undoes_a_later_restriction(door):
    asked_s = door.clock.monotonic()
    door.wait(1)
    door.controller.relock()
    with pytest.raises(Fault):
        door.controller.unlock(Way.MQTT, asked_s)
    door.controller.set_lockdown(True, Way.MQTT)
    with pytest.raises(Fault, match="came after"):
        door.controller.set_lockdown(False, Way.MQTT, asked_s)
    assert door.controller.status().lockdown
    assert door.lock.releases == 0


@pytest.mark.parametrize(("command", "reason"), COMMANDS)
def test_a_restriction_that_comes_while_an_entry_is_being_logged_stops_it(door, command, reason):
    append = door.store.append

    def interrupted(event):
        command(door)
        return append(event)

    door.store.append = interrupted
    assert door.attempt("resident") is not Reason.ADMITTED
    assert door.lock.releases == 0
    assert door.store.events(kinds=[Kind.ADMITTED, Kind.REFUSED])[-1].kind is Kind.REFUSED


def test_a_lockdown_that_comes_while_its_end_is_being_stored_stands(door):
    door.controller.set_lockdown(True, Way.MQTT)
    append = door.store.append

    def interrupted(event):
        if event.kind is Kind.LOCKDOWN_OFF:
            door.controller.set_lockdown(True, Way.MQTT)
        return append(event)

    door.store.append = interrupted
    door.controller.set_lockdown(False, Way.MQTT)
    door.restart()
    assert door.attempt("resident") is Reason.LOCKDOWN
