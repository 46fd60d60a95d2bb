"""The link on a real Mosquitto."""

import json
import random
import re
import signal
import threading
from contextlib import ExitStack
from datetime import UTC, datetime, timedelta

import pytest

from softer.door.events import Event, Kind, Way
from softer.door.ports import Signal
from softer.door.status import CONNECTED
from softer.errors import Fault
from softer.identity.decision import Reason
from softer.links.mqtt.link import STABLE_S
from tests.support.linked_door import SCORE, LinkedDoor
from tests.support.mosquitto import Broker, Peer, wait_until

COMMAND = "softer/front/command"
AWKWARD_NAME = '=Zoë "O\'Neil" 李/#+ {{ 7 * 7 }}'


def dated(command, age_s=0):
    sent_at = datetime.now(UTC) - timedelta(seconds=age_s)
    return json.dumps({"command": command, "sent_at": sent_at.isoformat()})


def unlock():
    return dated("unlock")


def caught_up(peer, door, name="front"):
    newest = door.store.last_event_id()
    wait_until(lambda: any(event["id"] == newest for event in peer.events(name)), "the events")
    return peer.events(name)


@pytest.fixture
def settings(broker):
    return broker.settings(username="front", allow=["unlock", "end_lockdown", "voice_on"])


@pytest.fixture
def peer(broker):
    with Peer(broker, "homeassistant", session="recorder") as peer:
        yield peer


@pytest.fixture
def online(door, settings, peer):
    with door.linked(settings):
        peer.wait_for("online")
        yield


def test_an_admission_is_published_with_its_name_as_text_and_no_score(online, door, peer):
    door.enroll(AWKWARD_NAME)
    door.visit(AWKWARD_NAME)
    (event,) = caught_up(peer, door)
    (logged,) = door.logged(Kind.ADMITTED)
    assert abs(datetime.fromisoformat(event.pop("at")) - logged.at).total_seconds() < 0.001
    assert event == {
        "door": "front",
        "id": logged.id,
        "late": False,
        "kind": "admitted",
        "way": "button",
        "person": AWKWARD_NAME,
        "reason": "admitted",
        "detail": "",
    }
    wait_until(lambda: not peer.state()["locked"])
    assert peer.state()["last_person"] == AWKWARD_NAME
    assert {message.topic for message in peer.messages} == {
        "homeassistant/device/front/config",
        *(f"softer/front/{leaf}" for leaf in ("state", "availability", "event")),
    }
    assert not any(str(SCORE).encode() in message.payload for message in peer.messages)


def test_state_is_retained_and_events_are_not(online, door, broker, peer):
    door.lock.news.put(Signal.OPENED)
    wait_until(lambda: peer.state()["open"] and peer.events())
    with Peer(broker, "homeassistant") as newcomer:
        newcomer.wait_for("online")
        assert newcomer.state()["open"]
        assert newcomer.events() == []


def test_a_door_that_stops_shows_as_offline_by_its_will(door, settings, peer):
    with door.linked(settings):
        peer.wait_for("online")
    peer.wait_for("offline")


def test_discovery_and_state_are_sent_again_when_home_assistant_starts(online, peer):
    peer.publish("homeassistant/status", "online")
    wait_until(lambda: len(peer.payloads("softer/front/availability")) == 2)
    assert len(peer.payloads("homeassistant/device/front/config")) == 2
    assert len(peer.payloads("softer/front/state")) == 2


def test_a_retained_unlock_is_refused_live_and_after_the_broker_restarts(
    door, settings, broker, peer
):
    with door.linked(settings):
        peer.wait_for("online")
        peer.publish(COMMAND, unlock(), retain=True)
        wait_until(lambda: door.refusals() == ["retained"])
        broker.stop()
        door.clock.skipped_s = 61  # until the next entry for this cause is due
        broker.start()
        wait_until(lambda: door.refusals() == ["retained", "retained"])
    assert door.lock.releases == 0


def test_the_broker_queues_no_command_for_a_door_that_is_away(door, settings, broker, peer):
    # As a persistent session under the door's own client id would have it.
    with Peer(broker, "front", topic=COMMAND, session="softer-front"):
        pass
    peer.publish(COMMAND, unlock())
    broker.stop()
    broker.start()
    with door.linked(settings), Peer(broker, "homeassistant") as sender:
        sender.wait_for("online")
        sender.publish(COMMAND, '{"command": "voice_off"}')
        wait_until(lambda: not sender.state()["voice_entry"])
    assert door.lock.releases == 0


def test_the_door_works_with_the_broker_down_at_boot_and_reports_afterwards(door, settings, broker):
    door.enroll("resident")
    broker.stop()
    with door.linked(settings):
        assert door.visit("resident") is Reason.ADMITTED
        assert door.visit(None) is Reason.UNKNOWN_VOICE
        broker.start()
        wait_until(lambda: "softer-front" in (broker.folder / "log").read_text())
        with Peer(broker, "homeassistant") as peer:  # it comes after the door, and misses nothing
            events = caught_up(peer, door)
            assert [event["kind"] for event in events] == ["admitted", "refused", "doorbell"]
            assert all(event["late"] for event in events)
            door.visit("resident")
            assert not caught_up(peer, door)[-1]["late"]


def test_a_hung_broker_holds_up_neither_an_entry_nor_a_stop(door, settings, broker, peer):
    door.enroll("resident")
    with door.linked(settings):
        peer.wait_for("online")
        broker.process.send_signal(signal.SIGSTOP)
        assert door.visit("resident") is Reason.ADMITTED
    assert door.lock.releases == 1
    broker.process.send_signal(signal.SIGCONT)
    peer.wait_for("offline")


def test_a_broken_store_is_reported_over_a_link_that_stays_up(online, door, peer, monkeypatch):
    def broken(*_, **__):
        raise Fault("the disk is gone")

    monkeypatch.setattr(door.store, "events", broken)
    door.controller.report_fault("disk", "it is gone")
    wait_until(lambda: peer.state()["faults"] == ["disk: it is gone"])
    monkeypatch.undo()
    assert caught_up(peer, door)[0]["kind"] == "fault"
    assert peer.payloads("softer/front/availability") == [b"online"]


def tighten(door, peer, age_s=0):
    """Send the three commands, and wait until the published state shows them."""
    relocks = door.lock.relocks
    peer.publish(COMMAND, dated("lock", age_s))
    wait_until(lambda: door.lock.relocks > relocks, "the relock")
    peer.publish(COMMAND, dated("lockdown", age_s))
    peer.publish(COMMAND, dated("voice_off", age_s))
    wait_until(lambda: peer.state()["lockdown"] and not peer.state()["voice_entry"], "the switches")


@pytest.mark.parametrize("age_s", [15, -15])
def test_a_sender_whose_clock_is_off_can_still_tighten_access(online, door, peer, age_s):
    tighten(door, peer, age_s)
    assert door.refusals() == []


def test_a_retained_lockdown_is_refused(online, door, peer):
    peer.publish(COMMAND, dated("lockdown"), retain=True)
    wait_until(lambda: door.refusals() == ["retained"])
    assert not door.controller.status().lockdown


@pytest.mark.parametrize("before", [[], ["nonsense"], ["unlock", "end_lockdown", "voice_on"]])
def test_a_hung_disk_delays_no_tightening_and_what_came_before_undoes_none(
    online, door, peer, before
):
    door.visit(None)  # events to read, and a cursor to write
    with door.store.transaction():  # every other thread's use of the store waits for this
        for command in before:
            peer.publish(COMMAND, dated(command))
        tighten(door, peer)
    peer.publish(COMMAND, dated("clear_lockout"))  # refused, once all before it have been tried
    wait_until(lambda: "not_allowed" in door.refusals())
    wait_until(lambda: door.logged(Kind.LOCKDOWN_ON) and door.logged(Kind.VOICE_ENTRY_OFF))
    status = door.controller.status()
    assert (status.lockdown, status.voice_entry, door.lock.releases) == (True, False, 0)


def test_a_door_whose_disk_hangs_reconnects_and_tightens(online, door, broker, peer):
    with door.store.transaction():
        broker.stop()
        broker.start()
        with Peer(broker, "homeassistant") as sender:
            wait_until(lambda: any(not message.retain for message in sender.messages), "the door")
            tighten(door, sender)


@pytest.mark.parametrize("error", [Fault, ValueError])
def test_no_error_in_reading_the_log_costs_the_connection(online, door, peer, monkeypatch, error):
    failed = threading.Event()

    def broken(*_, **__):
        failed.set()
        raise error("a damaged row")

    monkeypatch.setattr(door.store, "events", broken)
    door.visit(None)
    wait_until(failed.is_set)
    tighten(door, peer)
    assert peer.payloads("softer/front/availability") == [b"online"]


def test_a_damaged_log_row_holds_back_neither_events_nor_commands(door, settings, peer):
    with door.linked(settings):
        peer.wait_for("online")
    peer.wait_for("offline")
    door.visit(None)
    with door.store.transaction() as database:
        database.execute("UPDATE events SET kind = 'refusel' WHERE kind = 'refused'")
    with door.linked(settings):
        assert [event["kind"] for event in caught_up(peer, door)] == ["damaged", "doorbell"]
        tighten(door, peer)


def test_a_lockdown_does_not_wait_for_a_backlog_of_events(online, door, peer):
    with door.store.transaction():
        for _ in range(3000):
            door.store.append(Event(door.clock.now(), Kind.DOORBELL, Way.BUTTON))
    wait_until(peer.events)
    tighten(door, peer)
    assert len(peer.events()) < 3000


def test_the_status_follows_the_broker_down_and_up(door, settings, broker):
    def state():
        return door.controller.status().broker

    assert state() is None
    with door.linked(settings):
        assert state() is not None
        wait_until(lambda: state() == CONNECTED)
        broker.stop()
        wait_until(lambda: f"{broker.port} cannot be reached" in state())
        broker.start()
        wait_until(lambda: state() == CONNECTED)


def test_doors_that_evict_each_other_say_so_steadily_until_one_leaves(tmp_path, door, monkeypatch):
    def evictions():
        return (broker.folder / "log").read_text().count("softer-front already connected")

    def blames_a_twin(door):
        return 'also called "front"' in (door.controller.status().broker or "")

    with Broker(tmp_path) as broker, door.linked(broker.settings()):
        with LinkedDoor(tmp_path / "twin") as twin, twin.linked(broker.settings()):
            wait_until(lambda: blames_a_twin(door) and blames_a_twin(twin), "both to say so")
            changes, so_far = [], evictions()
            monkeypatch.setattr(door.controller, "report_broker", changes.append)
            wait_until(lambda: evictions() >= so_far + 4)
            assert changes == []
            monkeypatch.undo()

        def recovered():
            door.clock.skipped_s += STABLE_S
            return door.controller.status().broker == CONNECTED

        wait_until(recovered)


def test_the_sample_acl_keeps_keypads_and_other_doors_from_commanding(online, door, broker, peer):
    door.enroll("resident")
    with Peer(broker, "back") as other, Peer(broker, "keypad") as keypad:
        for sender in (other, keypad):
            sender.publish(COMMAND, unlock())
            sender.publish("softer/front/event", "{}")
        keypad.publish("softer/front/start", unlock())
        keypad.publish("softer/front/start", '{"command": "start", "person": "resident"}')
        wait_until(lambda: len(peer.events()) == 2)
        assert other.messages == keypad.messages == []
    assert [trigger.person for trigger in door.triggers] == ["resident"]
    assert {event["kind"] for event in peer.events()} == {"command_refused", "refused"}
    assert door.lock.releases == 0

    peer.publish(COMMAND, unlock())
    wait_until(lambda: door.lock.releases == 1)


def test_a_door_that_the_acl_denies_shows_a_fault_and_keeps_its_events(door, broker, peer):
    with door.linked(broker.settings(username="back")):
        wait_until(lambda: "softer/front/event" in "".join(door.controller.status().faults))
        door.visit(None)
        broker.stop()
        with (broker.folder / "mosquitto.acl").open("a") as acl:
            acl.write("user back\ntopic readwrite softer/front/#\n")
        broker.start()
        wait_until(lambda: door.logged(Kind.FAULT_CLEARED))
        kinds = [event["kind"] for event in caught_up(peer, door)]
    assert kinds == ["fault", "refused", "doorbell", "fault_cleared"]


def malformed(rng):
    whole = unlock().encode()
    cut = rng.randrange(1, len(whole))
    return rng.choice(
        [
            b"\xff" + rng.randbytes(rng.randrange(200)),
            whole[:cut],
            whole[:cut] + b"\0" + whole[cut:],
            whole + b" " * 3000,
            whole.decode().encode("utf-16"),
            whole.replace(b"unlock", rng.choice([b"UNLOCK", b"unlock ", b"open", b"\\ud800"])),
            whole.replace(b"}", rng.choice([b', "person": "resident"}', b', "force": true}'])),
            b'{"command": "unlock", "sent_at": %s}'
            % rng.choice([b"NaN", b"1e999", b"[]", b"true"]),
            b'{"command": "start", "person": %s}' % rng.choice([b"7", b'"\\n"', b'""', b"{}"]),
            rng.choice([b"UNLOCK", b"null", b"[]", b"{}", b"[" * 2000, b"9" * 2000]),
        ]
    )


def test_ten_thousand_malformed_messages_leave_it_serving_locked_and_its_log_whole(tmp_path, door):
    door.enroll("resident")
    door.visit(None)
    real_entries = door.logged()
    rng = random.Random(7)
    with (
        Broker(tmp_path, users=["front", "sender"]) as broker,
        Peer(broker, "sender", topic="softer/+/availability") as sender,
        door.linked(broker.settings(username="front", allow=["unlock"])),
    ):
        sender.wait_for("online")
        sender.publish(COMMAND, b" " * 1_000_000)  # the broker is told to keep this one back
        for number in range(1, 10_001):
            topic = rng.choice([COMMAND, "softer/front/start"])
            sender.publish(topic, malformed(rng), wait=number % 1000 == 0)
        sender.publish(COMMAND, '{"command": "voice_off"}')
        wait_until(lambda: not door.controller.status().voice_entry)
        assert (door.lock.releases, len(door.triggers)) == (0, 1)
        sender.publish(COMMAND, unlock())
        wait_until(lambda: door.lock.releases == 1)

    def counted():
        return sum(int((re.findall(r"\d+", detail) or [1])[0]) for detail in door.refusals())

    wait_until(lambda: counted() == 10_000, "every refusal to be counted")
    assert len(door.refusals()) <= 8
    assert door.logged()[: len(real_entries)] == real_entries


def test_doors_that_share_a_broker_lose_and_mix_up_nothing_when_it_restarts(tmp_path):
    with ExitStack() as stack:
        broker = stack.enter_context(Broker(tmp_path))
        peer = stack.enter_context(Peer(broker, session="recorder"))
        doors = {}
        for name in ("front", "back", "shed"):
            door = doors[name] = stack.enter_context(LinkedDoor(tmp_path / name))
            door.enroll(f"keeper of the {name}")
            stack.enter_context(door.linked(broker.settings(name)))
            peer.wait_for("online", name)

        def visit_all():
            for _ in range(5):
                for name, door in doors.items():
                    assert door.visit(f"keeper of the {name}") is Reason.ADMITTED

        visit_all()
        broker.stop()
        visit_all()
        broker.start()
        visit_all()

        for name, door in doors.items():
            events = {event["id"]: event for event in caught_up(peer, door, name)}
            assert list(events) == [event.id for event in door.logged(Kind.ADMITTED)]
            credited = {(event["door"], event["person"]) for event in events.values()}
            assert credited == {(name, f"keeper of the {name}")}
            assert all(event["late"] for event in list(events.values())[5:10])
