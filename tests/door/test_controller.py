from contextlib import contextmanager

import pytest

from softer.door.controller import Controller
from softer.door.events import Kind, Way
from softer.door.ports import Light
from softer.door.strike import Inputs
from softer.door.trigger import Trigger
from softer.errors import BadInput, Fault
from softer.identity.decision import Reason
from softer.store.store import Store
from tests.support.door import ScriptedDoor

WAYS_BY_VOICE = [Way.BUTTON, Way.MQTT, Way.LOGIN]


def test_an_entry_is_on_disk_before_the_strike_moves(door):
    seen = []

    def look_from_another_connection():
        with Store(door.folder) as other:
            seen.append(other.events()[-1])

    door.lock.release = look_from_another_connection
    assert door.attempt("resident") is Reason.ADMITTED
    assert [(e.kind, e.person, e.way) for e in seen] == [(Kind.ADMITTED, "resident", Way.BUTTON)]


def test_a_full_disk_denies_says_so_and_recovers(door):
    with door.store.transaction() as connection:
        connection.execute("PRAGMA query_only = ON")
    assert door.attempt("resident") is Reason.FAULT
    assert door.lock.releases == 0
    assert door.controller.status().faults[0].startswith("store: ")
    door.wait(30)
    assert door.controller.status().faults == ()


def test_a_grant_that_the_disk_held_up_is_not_obeyed_late(door):
    append = door.store.append

    def slowly(event):
        door.clock.seconds += 60
        return append(event)

    door.store.append = slowly
    assert door.attempt("resident") is Reason.FAULT
    with pytest.raises(Fault, match="too long"):
        door.controller.unlock(Way.OWNER)
    assert door.lock.releases == 0
    assert not {Kind.ADMITTED, Kind.UNLOCKED} & set(door.kinds())


@pytest.mark.parametrize("hangs", ["before", "after"])
def test_a_wait_for_the_store_or_for_its_commit_counts_against_a_grant(door, hangs):
    transaction, depth = door.store.transaction, []

    @contextmanager
    def slowly():
        door.clock.seconds += 60 * (hangs == "before" and not depth)
        depth.append(1)
        with transaction() as connection:
            yield connection
        depth.pop()
        door.clock.seconds += 60 * (hangs == "after" and not depth)

    def hang():
        door.store.transaction = slowly

    assert door.attempt("resident", way=Way.MQTT, meanwhile=hang) is Reason.FAULT
    assert door.store.events(kinds=[Kind.ADMITTED, Kind.REFUSED])[-1].reason is Reason.FAULT
    assert door.lock.releases == 0


def test_the_log_says_so_when_the_strike_did_not_follow_an_unlock(door):
    def stuck():
        raise Fault("the strike's process does not answer")

    door.lock.release = stuck
    with pytest.raises(Fault):
        door.controller.unlock(Way.OWNER)
    assert door.kinds()[-2:] == [Kind.UNLOCKED, Kind.REFUSED]
    assert "does not answer" in door.store.events()[-1].detail


def test_an_exit_that_the_store_cannot_take_goes_to_the_journal(door, caplog):
    def full(event):
        raise Fault("the disk is full")

    door.store.append = full
    door.lock.inputs = Inputs(exit=True, door_open=False)
    door.wait(0.03)
    door.wait(0.03)
    assert door.lock.strike.released
    assert "exit by way of exit_button" in caplog.text


def test_a_voice_replaced_during_the_attempt_no_longer_admits(door):
    assert door.attempt("resident", meanwhile=lambda: door.enroll("resident")) is Reason.BUSY
    assert door.lock.releases == 0


def test_the_light_follows_an_attempt_and_a_fault_without_waiting_for_a_poll(door):
    door.controller.request(Trigger(Way.BUTTON))
    seen = []
    door.controller.attempts.serve(lambda _: seen.append(door.lock.strike.light), 0)
    seen.append(door.lock.strike.light)
    door.controller.report_fault("audio", "gone")
    assert [*seen, door.lock.strike.light] == [Light.LISTENING, Light.IDLE, Light.FAULT]


def test_a_terminal_is_neither_locked_nor_unlocked(door):
    assert door.controller.status().locked is True
    assert Controller(door.policy, door.store, None, door.clock).status().locked is None


@pytest.mark.parametrize("way", WAYS_BY_VOICE)
def test_every_way_in_goes_through_the_schedule(door, way):
    door.enroll("cleaner", allow=("tue 09:00-13:00",))
    assert door.attempt("cleaner", way=way) is Reason.ADMITTED
    door.wait(3 * 3600)
    assert door.attempt("cleaner", way=way) is Reason.OUTSIDE_SCHEDULE
    assert door.store.events()[-1].person == "cleaner"


def test_an_unsynchronized_clock_refuses_time_limits_and_shows_why(door):
    door.enroll("cleaner", allow=("daily",))
    door.clock.is_trusted = False
    assert door.attempt("cleaner") is Reason.CLOCK_UNTRUSTED
    assert not door.controller.status().clock_trusted
    assert door.attempt("resident") is Reason.ADMITTED


def test_a_login_never_moves_the_strike(door):
    assert door.attempt("resident", way=Way.LOGIN) is Reason.ADMITTED
    assert door.lock.releases == 0


def test_lockdown_ends_a_pulse_stops_every_way_in_and_survives_a_restart(door):
    door.attempt("resident")
    door.controller.set_lockdown(True, Way.MQTT)
    assert not door.lock.strike.released
    door.wait(0)
    door.restart()
    assert {door.attempt("resident", way=way) for way in WAYS_BY_VOICE} == {Reason.LOCKDOWN}
    assert door.controller.unlock(Way.OWNER) is Reason.LOCKDOWN
    assert door.lock.releases == 0


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        (lambda door: door.controller.set_lockdown(True, Way.OWNER), Reason.LOCKDOWN),
        (lambda door: door.controller.set_voice_entry(False, Way.OWNER), Reason.VOICE_ENTRY_OFF),
        (lambda door: door.store.remove_person("resident"), Reason.NOT_ENROLLED),
        (lambda door: door.enroll("resident", suspended=True), Reason.SUSPENDED),
    ],
)
def test_a_change_made_while_the_visitor_speaks_applies_to_them(door, change, reason):
    assert door.attempt("resident", meanwhile=lambda: change(door)) is reason
    assert door.lock.releases == 0


def test_a_second_factor_window_is_for_one_entry_by_its_person(door):
    door.enroll("lodger", second_factor=True)
    assert door.attempt("lodger") is Reason.NO_SECOND_FACTOR
    door.controller.open_window("resident", Way.MQTT)
    assert door.attempt("lodger") is Reason.NO_SECOND_FACTOR
    door.controller.open_window("LODGER", Way.MQTT)
    assert door.attempt("lodger") is Reason.ADMITTED
    assert door.attempt("lodger") is Reason.NO_SECOND_FACTOR
    with pytest.raises(BadInput, match="nobody called"):
        door.controller.open_window("stranger", Way.MQTT)


def test_a_door_wide_second_factor_expires_on_monotonic_time(tmp_path):
    door = ScriptedDoor(tmp_path, second_factor=True, second_factor_window_s=60)
    door.enroll("resident")
    door.controller.open_window(None, Way.MQTT)
    door.clock.step(-3600)
    door.wait(60)
    assert door.attempt("resident") is Reason.NO_SECOND_FACTOR
    door.controller.open_window(None, Way.MQTT)
    door.wait(59)
    assert door.attempt("resident") is Reason.ADMITTED


@pytest.mark.parametrize(
    "ending",
    [
        lambda door: door.attempt("resident"),
        lambda door: door.controller.unlock(Way.OWNER),
        lambda door: (door.controller.open_window("lodger", Way.MQTT), door.attempt("lodger")),
        lambda door: [door.controller.set_lockdown(on, Way.MQTT) for on in (True, False)],
        lambda door: [door.controller.set_voice_entry(on, Way.MQTT) for on in (False, True)],
    ],
)
def test_a_window_for_anyone_ends_at_the_first_entry_or_a_lockdown(door, ending):
    door.enroll("lodger", second_factor=True)
    door.controller.open_window(None, Way.MQTT)
    ending(door)
    assert door.attempt("lodger") is Reason.NO_SECOND_FACTOR


def test_no_window_opens_during_a_lockdown(door):
    door.controller.set_lockdown(True, Way.MQTT)
    with pytest.raises(BadInput, match="lockdown"):
        door.controller.open_window(None, Way.MQTT)


def test_a_paused_door_rings_the_bell_and_then_resumes(door):
    with door.controller.attempts.pause(0):
        assert door.controller.status().paused
        assert door.attempt("resident") is Reason.BUSY
        assert door.kinds()[-1] is Kind.DOORBELL
    assert door.attempt("resident") is Reason.ADMITTED


def test_a_refused_voice_is_never_logged_as_the_person_it_sounded_like(door):
    door.attempt("resident", Reason.WRONG_DIGITS, Way.MQTT)
    event = door.store.events()[-1]
    assert (event.person, event.detail) == (None, "sounded like resident")


def test_a_standing_fault_is_logged_once(door):
    for rate in (44_100, 44_099):
        door.controller.report_fault("audio", f"runs at {rate} Hz")
    assert door.controller.status().faults == ("audio: runs at 44099 Hz",)
    door.controller.report_fault("audio", None)
    assert door.kinds()[-3:] == [Kind.STARTED, Kind.FAULT, Kind.FAULT_CLEARED]
