"""The door as a Home Assistant device.

The templates are constants. People's names pass through them as values and are never part of one.
"""

import json
from functools import cache
from importlib.metadata import version

from softer.links.mqtt.messages import Topics
from softer.links.mqtt.settings import MqttSettings

_VERSION = version("softer")  # read from the disk, so not by the network thread
_COMMAND = '{"command": "{{ value }}", "sent_at": "{{ utcnow().isoformat() }}"}'
_FOR_PERSON = (
    '{"command": "%s", "person": {{ value | to_json }}, "sent_at": "{{ utcnow().isoformat() }}"}'
)
_FRESH = "not value_json.late and "


@cache
def discovery_payload(settings: MqttSettings, *, has_strike: bool, has_contact: bool) -> str:
    topics = Topics(settings)
    commanding: dict[str, object] = {"command_topic": topics.command, "command_template": _COMMAND}

    def showing(platform: str, name: str | None, value: str, **more: object) -> dict[str, object]:
        source = {"state_topic": topics.state, "value_template": "{{ " + value + " }}"}
        return {"platform": platform, "name": name, **source, **more}

    def flag(name: str, condition: str, kind: str, **more: object) -> dict[str, object]:
        value = f"'ON' if {condition} else 'OFF'"
        return showing("binary_sensor", name, value, device_class=kind, **more)

    def switch(name: str, field: str, on: str, off: str) -> dict[str, object]:
        value = f"'{on}' if value_json.{field} else '{off}'"
        return showing("switch", name, value, payload_on=on, payload_off=off) | commanding

    def button(name: str, command: str) -> dict[str, object]:
        if command != "start" and command not in settings.allow:
            return {"platform": "button"}  # removes the one that an earlier setting allowed
        return {"platform": "button", "name": name, "payload_press": command, **commanding}

    def for_person(name: str, command: str) -> dict[str, object]:
        """Its message is the person's name, so the broker needs no list of who is enrolled."""
        if command != "suspend" and command not in settings.allow:
            return {"platform": "notify"}
        template = {"command_template": _FOR_PERSON % command}
        return {"platform": "notify", "name": name, **commanding, **template}

    def event(name: str, when: str, types: list[str], which: str = "") -> dict[str, object]:
        fields = f"dict(value_json, event_type={which or repr(types[0])}) | to_json"
        template = "{% if " + when + " %}{{ " + fields + " }}{% endif %}"
        source = {"state_topic": topics.event, "value_template": template, "qos": 1}
        return {"platform": "event", "name": name, "event_types": types} | source

    access = ["admitted", "refused", "unlocked", "exit"]
    login = ["admitted", "refused"]
    components = {
        "lock": showing(
            "lock",
            None,
            "'LOCKED' if value_json.locked else 'UNLOCKED'",
            payload_lock="lock",
            payload_unlock="unlock",
        )
        | commanding,
        # Late events and terminal logins have entities of their own. So even an automation that
        # fires on any change of Access or Doorbell means someone who is at the door now.
        "access": event(
            "Access",
            f"{_FRESH}value_json.way != 'login' and value_json.kind in {access}",
            access,
            "value_json.kind",
        ),
        "doorbell": event("Doorbell", f"{_FRESH}value_json.kind == 'doorbell'", ["ring"])
        | {"device_class": "doorbell"},
        "login": event(
            "Login",
            f"{_FRESH}value_json.way == 'login' and value_json.kind in {login}",
            login,
            "value_json.kind",
        ),
        "late": event("Late event", "value_json.late", ["late"]),
        "last_person": showing("sensor", "Last person", "value_json.last_person"),
        "lockout": flag("Lockout", "value_json.locked_out", "problem"),
        "clock": flag("Clock", "not value_json.clock_trusted", "problem"),
        "fault": flag(
            "Fault",
            "value_json.faults",
            "problem",
            json_attributes_topic=topics.state,
            json_attributes_template="{{ dict(faults=value_json.faults) | to_json }}",
        ),
        "voice_entry": switch("Voice entry", "voice_entry", "voice_on", "voice_off"),
        "lockdown": switch("Lockdown", "lockdown", "lockdown", "end_lockdown"),
        "start": button("Start attempt", "start"),
        "open_window": button("Open second factor window", "open_window"),
        "clear_lockout": button("Clear lockout", "clear_lockout"),
        "suspend": for_person("Suspend person", "suspend"),
        "resume": for_person("Resume person", "resume"),
    }
    if not has_strike:  # a terminal; a platform alone removes the entity of an earlier setting
        components |= {"lock": {"platform": "lock"}, "doorbell": {"platform": "event"}}
    if has_contact:  # without one, "closed" would be a guess
        door = "none if value_json.open is none else 'ON' if value_json.open else 'OFF'"
        components |= {
            "door": showing("binary_sensor", "Door", door, device_class="door"),
            "held_open": flag("Held open", "value_json.held_open", "problem"),
            "forced_open": flag("Forced open", "value_json.forced_open", "tamper"),
        }

    device = f"softer_{settings.door}"
    return json.dumps(
        {
            "device": {"identifiers": [device], "name": settings.door, "model": "Softer"},
            "origin": {"name": "Softer", "sw_version": _VERSION},
            "availability_topic": topics.availability,
            "components": {
                key: fields | {"unique_id": f"{device}.{key}"} if "name" in fields else fields
                for key, fields in components.items()
            },
        }
    )
