import pytest

from softer.door.events import Event, Kind, Way
from softer.errors import Fault
from softer.links.mqtt.connection import Ack, BrokerError
from softer.links.mqtt.outbox import LATE_AFTER_S, RETRY_S, WAIT_FOR_SUBSCRIBER_S, Outbox


class Sender:
    def __init__(self, door):
        self.door = door
        self.now_s = 0.0
        self.ack = Ack.SUCCESS
        self.sent = []
        self.outbox = Outbox(door.store, lambda: self.now_s)
        self.outbox.load()
        self.outbox.reconnected()

    def log(self, *details):
        for detail in details:
            self.door.store.append(
                Event(self.door.clock.now(), Kind.DOORBELL, Way.BUTTON, detail=detail)
            )

    def deliver(self, after_s=0.0):
        self.now_s += after_s
        self.sent = []
        self.outbox.load()
        self.outbox.deliver(self._send)
        self.outbox.save()
        self.outbox.load()
        return self.sent

    def _send(self, event, late):
        if self.ack is None:
            raise BrokerError("gone")
        self.sent.append((event.detail, late))
        return self.ack


@pytest.fixture
def sender(door):
    return Sender(door)


def test_the_first_link_does_not_publish_the_log_so_far(sender):
    assert sender.deliver() == []


def test_an_event_is_fresh_however_long_the_door_was_idle(sender):
    for _ in range(100):
        sender.deliver(after_s=1)
    sender.log("a")
    assert sender.deliver() == [("a", False)]
    assert sender.deliver() == []


def test_an_event_that_waited_behind_a_stall_is_late(sender):
    sender.deliver()
    sender.log("a")
    assert sender.deliver(after_s=LATE_AFTER_S + 1) == [("a", True)]
    sender.log("b")
    assert sender.deliver() == [("b", False)]


def test_an_unacknowledged_event_is_sent_again_after_a_restart(sender, door):
    sender.log("a")
    sender.deliver()
    sender.log("b")
    sender.ack = None
    with pytest.raises(BrokerError):
        sender.deliver()
    assert Sender(door).deliver() == [("b", True)]


@pytest.mark.parametrize("ack", [Ack.NO_SUBSCRIBERS, Ack.NOT_AUTHORIZED, Ack.FAILED])
def test_an_event_that_reached_nobody_is_kept_and_holds_back_the_rest(sender, ack):
    sender.ack = ack
    sender.log("a", "b")
    assert sender.deliver() == [("a", False)]
    assert sender.deliver() == []
    sender.ack = Ack.SUCCESS
    assert sender.deliver(after_s=RETRY_S) == [("a", True), ("b", True)]


def test_events_are_not_kept_for_ever_for_a_subscriber_that_never_comes(sender):
    sender.ack = Ack.NO_SUBSCRIBERS
    sender.log("a")
    sender.deliver()
    sender.deliver(after_s=WAIT_FOR_SUBSCRIBER_S)
    sender.ack = Ack.SUCCESS
    assert sender.deliver(after_s=RETRY_S) == []


def test_a_long_backlog_goes_out_whole_and_in_order(sender, door):
    details = [str(number) for number in range(120)]
    with door.store.transaction():
        sender.log(*details)
    sender.now_s += 1
    sender.outbox.reconnected()
    sent = [one for _ in range(5) for one in sender.deliver()]
    assert sent == [(detail, True) for detail in details]


def test_events_go_out_though_the_cursor_cannot_be_stored(sender, door, monkeypatch):
    def full_disk(*_):
        raise Fault("the disk is full")

    monkeypatch.setattr(door.store, "set_setting", full_disk)
    for detail in "ab":
        sender.log(detail)
        with pytest.raises(Fault):
            sender.deliver()
        assert sender.sent == [(detail, False)]


@pytest.mark.parametrize("damage", ["checksum", "digits"])
def test_a_damaged_cursor_loses_no_event_and_is_replaced(sender, door, damage):
    sender.deliver()
    sender.log("a")
    if damage == "digits":
        door.store.set_setting("mqtt_cursor", "1?")
    else:
        door.damage_setting("mqtt_cursor")
    assert Sender(door).deliver()[-1] == ("a", True)
    assert Sender(door).deliver() == []


def test_events_from_a_backup_are_not_published_as_news(sender, door):
    door.store.restore_events([Event(door.clock.now(), Kind.ADMITTED, Way.BUTTON, id=500)], None)
    sender.log("a")
    assert [detail for detail, _ in sender.deliver()] == ["a"]
