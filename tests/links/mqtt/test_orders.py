"""Orders for a site, and suspensions. The first tests are on a real Mosquitto."""

import json
from contextlib import contextmanager
from pathlib import Path

import pytest

from softer.admin import requests
from softer.door.events import Kind, Way
from softer.door.status import CONNECTED
from softer.identity.decision import Reason
from softer.links.mqtt.commands import MOST_WAITING
from softer.links.mqtt.connection import Connection, Disconnected
from softer.links.mqtt.inbox import Inbox
from softer.links.rate_limit import MOST_PER_MINUTE
from softer_tools.simulation.serving import as_simulated
from tests.support.door import ScriptedDoor
from tests.support.doors import FolderDoor, synced
from tests.support.linked_door import LinkedDoor
from tests.support.mosquitto import Broker, Peer, wait_until

ORDER = "softer/site/main/order/"
NAME = 'Zoë "Quill" 李/#+'

pytestmark = pytest.mark.usefixtures("unsynced")


def message(command, person=None, sent_at=1):
    fields = {"command": command, "person": person, "sent_at": sent_at}
    return json.dumps({key: value for key, value in fields.items() if value}).encode()


def change(folder, name, suspended):
    folder.ask(requests.ChangePerson(name, requests.AccessChange(suspended=suspended)))


@contextmanager
def connected(door, settings, peer):
    """A door publishes that it is online after it has been given the retained orders."""
    with door.linked(settings):
        peer.wait_for("online", settings.door)
        door.controller.refresh()
        yield
    peer.wait_for("offline", settings.door)


def test_orders_reach_a_door_that_was_off_and_a_replay_undoes_no_lifting(broker, tmp_path):
    settings = broker.settings(username="front")
    with Peer(broker, "homeassistant") as peer:
        peer.publish(ORDER + "1", message("lockdown"), retain=True)
        peer.publish(ORDER + "2", message("suspend", NAME), retain=True)
        with LinkedDoor(tmp_path / "front") as door:
            door.enroll(NAME)
            door.clock.synchronized = False
            with connected(door, settings, peer):
                assert door.visit(NAME) is Reason.LOCKDOWN
                door.controller.set_lockdown(False, Way.OWNER)
                assert door.visit(NAME) is Reason.SUSPENDED
                change(FolderDoor(state=tmp_path / "front"), NAME, False)
        with LinkedDoor(tmp_path / "front") as door, connected(door, settings, peer):
            assert door.logged()[-1].kind is Kind.STARTED
            assert door.visit(NAME) is Reason.ADMITTED
            with door.store.transaction():  # a hung disk
                peer.publish(ORDER + "1", message("lockdown"), retain=True)
                wait_until(lambda: door.controller.status().lockdown)
        assert not any("Quill" in each.topic for each in peer.messages)


def test_simulated_doors_share_a_broker_and_keep_apart_from_a_real_site(tmp_path, door):
    with (
        Broker(tmp_path) as broker,
        Peer(broker) as peer,
        LinkedDoor(tmp_path / "one") as one,
        LinkedDoor(tmp_path / "two") as two,
    ):
        peer.publish(ORDER + "1", message("lockdown"), retain=True)
        peer.publish("softer/site/simulated/order/1", message("voice_off"), retain=True)
        with (
            connected(door, broker.settings("front"), peer),
            connected(one, as_simulated(broker.settings("front")), peer),
            connected(two, as_simulated(broker.settings("simulated-back")), peer),
        ):
            states = [peer.state(name) for name in ("front", "simulated", "simulated-back")]
    assert [(each["lockdown"], each["voice_entry"]) for each in states] == [
        (True, True),
        (False, False),
        (False, False),
    ]


def test_a_door_whose_acl_lacks_the_orders_still_reports_and_obeys(tmp_path, door):
    lines = (Path(__file__).parents[3] / "examples/mosquitto.acl").read_text().splitlines(True)
    (acl := tmp_path / "acl").write_text("".join(each for each in lines if "/order/" not in each))
    with (
        Broker(tmp_path, users=["front", "homeassistant"], acl=acl) as broker,
        Peer(broker, "homeassistant") as peer,
        connected(door, broker.settings(username="front"), peer),
    ):
        peer.publish("softer/front/command", message("lockdown"))
        wait_until(lambda: peer.state()["lockdown"])
        assert door.controller.status().broker == CONNECTED


@pytest.mark.parametrize("closings", [1, 99])
def test_a_broker_that_disconnects_whoever_asks_for_orders_does_not_cut_the_door_off(
    closings, tmp_path, door, monkeypatch
):
    subscribe, left = Connection.subscribe, iter(range(closings))

    def strictly(connection, topic, **options):
        if topic.startswith(ORDER) and next(left, None) is not None:
            raise Disconnected("closed")
        return subscribe(connection, topic, **options)

    monkeypatch.setattr(Connection, "subscribe", strictly)
    monkeypatch.setattr("softer.links.mqtt.link.FIRST_RETRY_S", 0.01)
    monkeypatch.setattr("tests.support.mosquitto.PATIENCE_S", 5)
    with Broker(tmp_path) as broker, Peer(broker) as peer:
        peer.publish(ORDER + "1", message("voice_off"), retain=True)
        with door.linked(broker.settings()):
            peer.wait_for("online")
            peer.publish("softer/front/command", message("lockdown"))
            wait_until(lambda: peer.state()["lockdown"])
            status = door.controller.status()
    assert (status.voice_entry, "Mend its ACL" in status.broker) == (closings > 1,) * 2


class Receiver:
    """A door's inbox, given messages as the link would."""

    def __init__(self, folder, *allowed):
        self.door, self.folder = ScriptedDoor(folder), FolderDoor(state=folder)
        self._allowed = frozenset(allowed)
        self.restart()

    def restart(self):
        door = self.door
        door.restart()
        self.inbox = Inbox(self._allowed, door.controller, door.store, door.clock)
        self.inbox.load()

    def fresh(self, command, person=None):
        self.door.clock.seconds += 1
        return message(command, person, self.door.clock.now().isoformat())

    def command(self, payload):
        self.door.clock.seconds += 0.001
        self.inbox.receive(payload, retained=False, start_only=False)

    def order(self, payload, replayed=True):
        self.inbox.receive_order(ORDER + "1", payload, replayed=replayed)
        self.settle()

    def settle(self):
        self.door.controller.refresh()
        self.inbox.process()

    def suspended(self, name=NAME):
        self.settle()
        return self.door.store.person(name).access.suspended

    def refusals(self):
        return [event.detail for event in self.door.store.events(kinds=[Kind.COMMAND_REFUSED])]

    @property
    def lockdown(self):
        return self.door.controller.status().lockdown


@pytest.fixture
def front(folders):
    folders[0].enroll(NAME, 0)
    return Receiver(folders[0].state, "resume", "end_lockdown", "unlock")


@pytest.fixture
def back(folders, front):
    synced(*folders)
    return Receiver(folders[1].state)


def test_a_withdrawal_lifts_nothing_and_a_lifting_needs_to_be_allowed_and_live(front, back):
    for each in (front, back):
        each.order(message("lockdown"))
        each.order(b"", replayed=False)
        each.order(each.fresh("end_lockdown"))
        assert each.lockdown
        each.order(each.fresh("end_lockdown"), replayed=False)
    assert (front.lockdown, front.refusals()) == (False, ["retained"])
    assert (back.lockdown, back.refusals()) == (True, ["retained", "not_allowed"])


def test_no_order_opens_a_door(front):
    front.order(front.fresh("unlock"), replayed=False)
    assert (front.door.lock.releases, front.refusals()) == (0, ["not_allowed"])


@pytest.mark.parametrize("how", ["dated anew", "withdrawn", "forgotten"])
def test_a_later_order_on_the_same_topic_is_obeyed(front, how):
    front.order(message("lockdown"))
    front.door.controller.set_lockdown(False, Way.OWNER)
    if how == "withdrawn":
        front.order(b"", replayed=False)
    if how == "forgotten":
        front.folder.execute("UPDATE settings SET checksum = 0 WHERE key = 'mqtt_orders_obeyed'")
    front.restart()
    front.order(message("lockdown", sent_at=2 if how == "dated anew" else 1))
    assert front.lockdown


def test_an_order_that_a_power_cut_kept_from_the_disk_is_obeyed_again(front):
    with front.door.failing_disk():
        front.order(message("lockdown"))
        assert front.lockdown
    front.restart()
    front.order(message("lockdown"))
    assert front.lockdown


@pytest.mark.parametrize("sent_at", [1, None])
def test_a_suspension_is_replayed_in_vain_but_obeyed_when_published_again(front, sent_at):
    payload = message("suspend", NAME.upper(), sent_at)
    front.order(payload)
    assert front.suspended()
    change(front.folder, NAME, False)
    front.order(payload)
    assert not front.suspended()
    front.order(payload, replayed=False)
    assert front.suspended()


@pytest.mark.parametrize("as_order", [False, True])
def test_a_suspension_beats_a_resume_at_another_door(front, back, as_order):
    change(front.folder, NAME, True)
    synced(front.folder, back.folder)
    change(back.folder, NAME, False)
    (front.order if as_order else front.command)(message("suspend", NAME))
    front.settle()
    synced(front.folder, back.folder)
    assert front.suspended()
    assert back.suspended()


def test_a_resume_after_an_order_holds_at_doors_that_got_it_early_or_late(front, back, folders):
    late = Receiver(folders[2].state)
    for each in (front, back):
        each.order(message("suspend", NAME))
    change(front.folder, NAME, False)
    synced(*folders)
    late.order(message("suspend", NAME))
    assert [each.suspended() for each in (front, back, late)] == [False] * 3


def test_an_order_spares_the_next_holder_of_a_name(front):
    front.order(message("suspend", NAME))
    front.folder.ask(requests.RemovePerson(NAME))
    front.order(message("suspend", NAME))
    front.folder.enroll(NAME, 1)
    front.order(message("suspend", NAME))
    assert (front.suspended(), front.refusals()) == (False, [])


def test_an_erased_name_is_written_nowhere_and_its_order_is_refused_once(front, caplog):
    front.folder.ask(requests.ErasePerson(NAME))
    for _ in range(3):
        front.restart()
        front.order(message("suspend", NAME))
    assert front.refusals() == ["failed"]
    front.command(front.fresh("resume", NAME))
    front.settle()
    assert b"quill" not in front.folder.raw_bytes().lower() + caplog.text.lower().encode()


def test_a_suspension_during_an_answer_refuses_it(front):
    payload = message("suspend", NAME)
    assert front.door.attempt(NAME, meanwhile=lambda: front.command(payload)) is not Reason.ADMITTED
    assert (front.door.lock.releases, front.suspended()) == (0, True)


def test_a_resume_works_only_where_allowed_and_both_commands_need_a_name(front, back):
    for each in (front, back):
        for payload in (message("suspend"), message("suspend", NAME), each.fresh("resume", NAME)):
            each.command(payload)
    assert (front.suspended(), front.refusals()) == (False, ["malformed"])
    assert (back.suspended(), back.refusals()) == (True, ["malformed", "not_allowed"])
    changes = front.door.store.events(kinds=[Kind.CHANGED])
    assert [(each.way, each.detail) for each in changes] == [
        (Way.MQTT, "suspended"),
        (Way.MQTT, "any time"),
    ]


@pytest.mark.parametrize("later", [NAME, "Ben", "the owner's change"])
def test_a_queued_resume_undoes_no_later_suspension(front, later):
    front.folder.enroll("Ben", 1)
    change(front.folder, NAME, True)
    front.command(front.fresh("resume", NAME))
    if later in (NAME, "Ben"):
        front.command(message("suspend", later))
    else:
        front.door.controller.restrictions.add(lambda: None)
    assert front.suspended() == (later != "Ben")


def test_a_flood_of_suspensions_fills_neither_log_nor_record_and_keeps_no_lockdown_out(front):
    for _ in range(MOST_WAITING + 1):
        front.command(message("suspend", NAME))
    front.order(message("lockdown"))
    store = front.door.store
    assert (front.lockdown, front.refusals()) == (True, ["flooding"])
    assert len(store.events(kinds=[Kind.CHANGED])) == 1
    assert len(store.record_of(store.person(NAME)).suspended.replaced) < MOST_PER_MINUTE
