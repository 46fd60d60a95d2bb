"""The door's topics and payloads. Each field is named, so that none is published by accident."""

import json

from softer.door.events import Event
from softer.door.status import Status
from softer.links.mqtt.settings import MqttSettings

ONLINE = "online"
OFFLINE = "offline"


class Topics:
    """Only the validated names of the door and its site ever enter a topic."""

    def __init__(self, settings: MqttSettings) -> None:
        base = f"softer/{settings.door}"
        self.availability = f"{base}/availability"
        self.state = f"{base}/state"
        self.event = f"{base}/event"
        self.command = f"{base}/command"
        # Apart from the other commands, so that a broker can limit a keypad to this one.
        self.start = f"{base}/start"
        # Each order has a topic of its own, since a broker retains one message for each.
        self.orders = f"softer/site/{settings.site}/order/+"
        self.discovery = f"{settings.discovery_prefix}/device/{settings.door}/config"
        self.home_assistant_status = f"{settings.discovery_prefix}/status"


def state_payload(status: Status) -> str:
    return json.dumps(
        {
            "locked": status.locked,
            "open": status.open,
            "held_open": status.held_open,
            "forced_open": status.forced_open,
            "lockdown": status.lockdown,
            "voice_entry": status.voice_entry,
            "paused": status.paused,
            "locked_out": status.locked_out,
            "clock_trusted": status.clock_trusted,
            "last_person": status.last_person,
            "faults": status.faults,
        }
    )


def event_payload(event: Event, door: str, *, late: bool) -> str:
    return json.dumps(
        {
            "door": door,
            "id": event.id,
            "at": event.at.isoformat(timespec="milliseconds"),
            "late": late,
            "kind": event.kind,
            "way": event.way,
            "person": event.person,
            "reason": event.reason,
            "detail": event.public_detail,
        }
    )
