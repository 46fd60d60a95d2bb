import json

import pytest

from softer.door.credentials import Credential
from softer.door.events import Way
from softer.door.trigger import Outcome
from softer.identity.decision import Reason
from tests.links.mqtt.test_inbox import dated, inbox_of, send

NUMBER = 8_061_234  # 123:306


def presented(door):
    triggers = []

    def attempt(trigger):
        triggers.append((trigger.way, trigger.credential))
        return Outcome.refused(Reason.UNKNOWN_CREDENTIAL)

    door.controller.attempts.serve(attempt, 0)
    return triggers


@pytest.mark.parametrize("number", [NUMBER, str(NUMBER), "123:306"])
def test_an_allowed_badge_is_presented_once(door, number):
    inbox, payload = inbox_of(door, "badge"), dated(door, "badge", number=number)
    send(inbox, payload)
    assert presented(door) == [(Way.MQTT, Credential.badge(NUMBER))]
    send(inbox, payload)
    assert (presented(door), door.refusals()) == ([], ["replayed"])


def test_any_other_is_refused_and_no_number_is_kept(door, caplog):
    send(inbox_of(door, "unlock"), dated(door, "badge", number=NUMBER))
    site = inbox_of(door, "badge")
    site.receive_order("order", dated(door, "badge", number=NUMBER), replayed=False)
    site.process()
    for payload in (
        json.dumps({"command": "badge", "number": NUMBER}).encode(),
        dated(door, "badge", 60, number=NUMBER),
        dated(door, "badge", number=f"{NUMBER}x"),
        dated(door, "badge"),
        dated(door, "start", number=NUMBER),
    ):
        send(inbox_of(door, "badge"), payload)
    assert door.refusals() == ["not_allowed"] * 2 + ["undated", "stale"] + ["malformed"] * 3
    assert presented(door) == []
    send(inbox_of(door, "badge"), dated(door, "badge", number=NUMBER))
    assert str(NUMBER).encode() not in door.store.path.read_bytes() + caplog.text.encode()
