import json
from datetime import UTC, datetime

from jinja2 import Environment

from softer.links.mqtt.commands import parse
from softer.links.mqtt.discovery import discovery_payload
from softer.links.mqtt.settings import MqttSettings


def entities(**hardware):
    payload = discovery_payload(MqttSettings(host="localhost", door="front"), **hardware)
    return {key for key, fields in json.loads(payload)["components"].items() if "name" in fields}


def test_only_what_is_wired_becomes_an_entity():
    terminal = entities(has_strike=False, has_contact=False)
    plain = entities(has_strike=True, has_contact=False)
    sensed = entities(has_strike=True, has_contact=True)
    assert {"login", "lockout", "fault"} <= terminal
    assert plain - terminal == {"lock", "doorbell"}
    assert sensed - plain == {"door", "held_open", "forced_open"}


def test_a_name_of_any_kind_becomes_a_suspension_and_a_resume_only_if_allowed():
    def components(*allow):
        settings = MqttSettings(host="localhost", door="front", username="front", allow=allow)
        payload = discovery_payload(settings, has_strike=True, has_contact=False)
        return json.loads(payload)["components"]

    assert components()["resume"] == {"platform": "notify"}
    jinja, name = Environment(), 'Zoë", "command": "unlock\\ {{ 7 * 7 }}'
    jinja.filters["to_json"] = json.dumps
    for key in ("suspend", "resume"):
        template = jinja.from_string(components("resume")[key]["command_template"])
        command = parse(template.render(value=name, utcnow=lambda: datetime.now(UTC)).encode())
        assert (command.command, command.person) == (key, name)
