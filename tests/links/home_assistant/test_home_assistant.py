"""A real Home Assistant core and a door, on a real Mosquitto with the sample ACL."""

import json
import os
import re
import subprocess
from contextlib import ExitStack, contextmanager
from pathlib import Path

import pytest

from softer.door.events import Kind, Way
from softer.door.ports import Signal
from softer.door.trigger import Trigger
from softer.identity.decision import Reason
from tests.support.linked_door import LinkedDoor
from tests.support.mosquitto import Broker, password_of, wait_until

pytestmark = [pytest.mark.long, pytest.mark.timeout(900)]

HERE = Path(__file__).parent
EXAMPLES = HERE.parents[2] / "examples"
AWKWARD_NAME = 'Zoë "O\'Neil" 李/#+ {{ 7 * 7 }}'


class HomeAssistant:
    def __init__(self, process):
        self._process = process

    def ask(self, *request):
        print(json.dumps(request), file=self._process.stdin, flush=True)
        return json.loads(self._process.stdout.readline())

    def wait_for(self, entity, **wanted):
        def reached():
            found = self.ask("states").get(entity, {})
            return found if wanted.items() <= found.items() else None

        return wait_until(reached, f"{entity} to have {wanted}")


@pytest.fixture(scope="session")
def python(tmp_path_factory):
    """SOFTER_HOME_ASSISTANT names a folder in which to keep the environment between runs."""
    folder = os.environ.get("SOFTER_HOME_ASSISTANT") or tmp_path_factory.mktemp("ha") / "python"
    subprocess.run([HERE / "build.sh", folder], check=True)
    return Path(folder) / "bin" / "python"


@pytest.fixture
def broker(tmp_path):
    users = ["front", "back", "homeassistant"]
    with Broker(tmp_path, users=users, acl=EXAMPLES / "mosquitto.acl") as broker:
        yield broker


@pytest.fixture
def running(python, broker, tmp_path):
    @contextmanager
    def run():
        login = [str(broker.port), "homeassistant", password_of("homeassistant")]
        command = [python, "-I", HERE / "core.py", tmp_path, *login, *EXAMPLES.glob("*.yaml")]
        pipe = subprocess.PIPE
        with subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=log, text=True) as process:
            yield HomeAssistant(process)

    (tmp_path / "configuration.yaml").touch()
    with (tmp_path / "log").open("w") as log:
        yield run
    # Its MQTT client may mind the broker's restart. Nothing may mind what the door has sent.
    complaint = r"^(?:WARNING|ERROR):homeassistant(?!\.components\.mqtt\.client).*"
    assert re.findall(complaint, (tmp_path / "log").read_text(), re.MULTILINE) == []


def test_it_discovers_the_doors_shows_them_and_unlocks_only_where_allowed(
    running, broker, tmp_path
):
    allowed = ["unlock", "open_window", "end_lockdown", "voice_on", "clear_lockout"]
    with (
        LinkedDoor(tmp_path / "front") as front,
        LinkedDoor(tmp_path / "back") as back,
        running() as home,
        front.linked(broker.settings("front", "front", allow=allowed)),
        back.linked(broker.settings("back", "back")),
    ):
        home.wait_for("lock.front", state="locked")
        home.wait_for("lock.back", state="locked")
        home.wait_for("event.front_access", state="unknown")
        home.wait_for("sensor.front_last_person", state="unknown")

        front.enroll(AWKWARD_NAME)
        front.visit(AWKWARD_NAME)
        home.wait_for("event.front_access", event_type="admitted", person=AWKWARD_NAME)
        home.wait_for("sensor.front_last_person", state=AWKWARD_NAME)
        home.wait_for("lock.front", state="unlocked")
        assert wait_until(lambda: home.ask("notifications")) == [f"{AWKWARD_NAME} came in."]

        home.ask("call", "lock", "lock", "lock.front")
        home.wait_for("lock.front", state="locked")
        home.ask("call", "lock", "unlock", "lock.back")
        assert wait_until(lambda: back.logged(Kind.COMMAND_REFUSED))[0].detail == "not_allowed"
        home.ask("call", "lock", "unlock", "lock.front")
        home.wait_for("event.front_access", event_type="unlocked", way="mqtt")
        assert (front.lock.releases, back.lock.releases) == (2, 0)

        front.controller.request(Trigger(Way.LOGIN)).result()
        home.wait_for("event.front_login", event_type="admitted")

        for switch, first, second in (("voice_entry", "off", "on"), ("lockdown", "on", "off")):
            for state in (first, second):
                home.ask("call", "switch", f"turn_{state}", f"switch.front_{switch}")
                home.wait_for(f"switch.front_{switch}", state=state)

        assert "binary_sensor.front_door" not in home.ask("states")
        for signal in (Signal.OPENED, Signal.HELD_OPEN, Signal.FORCED_OPEN):
            front.lock.news.put(signal)
        front.controller.report_fault("echo", "the far microphone is silent")
        for sensor in ("door", "held_open", "forced_open"):
            home.wait_for(f"binary_sensor.front_{sensor}", state="on")
        faults = ["echo: the far microphone is silent"]
        home.wait_for("binary_sensor.front_fault", state="on", faults=faults)

        for _ in range(5):
            front.visit(None)
        home.wait_for("event.front_doorbell", event_type="ring")
        home.wait_for("binary_sensor.front_lockout", state="on")
        home.ask("call", "button", "press", "button.front_clear_lockout")
        home.wait_for("binary_sensor.front_lockout", state="off")
        assert "button.back_clear_lockout" not in home.ask("states")

        back.enroll("cleaner", allow=("mon 09:00-13:00",))
        back.clock.synchronized = False
        back.speaker = "cleaner"
        home.ask("call", "button", "press", "button.back_start_attempt")
        home.wait_for("event.back_access", event_type="refused", reason="clock_untrusted")
        home.wait_for("binary_sensor.back_clock", state="on")

        front.enroll("Resident", second_factor=True)
        for state in ("home", "unavailable", "home", "not_home"):  # none of these is an arrival
            home.ask("set", "person.resident", state)
        assert front.visit("Resident") is Reason.NO_SECOND_FACTOR
        home.ask("set", "person.resident", "home")
        wait_until(lambda: front.logged(Kind.WINDOW_OPENED))
        assert front.visit("Resident") is Reason.ADMITTED
        home.wait_for("event.front_access", event_type="admitted", person="Resident")
        assert len(front.logged(Kind.WINDOW_OPENED)) == 1
        wait_until(lambda: home.ask("notifications")[1:] == ["Resident came in."])


def test_it_recovers_from_a_restart_of_each_and_takes_no_old_event_for_an_arrival(
    running, broker, tmp_path
):
    settings = broker.settings("front", "front")

    def start_door():
        door = daemon.enter_context(LinkedDoor(tmp_path / "front"))
        daemon.enter_context(door.linked(settings))
        return door

    def come_in(name):
        door.enroll(name)
        door.visit(name)
        door.controller.relock()

    def announced_alone(name):
        """Everything is back, and nothing but this fresh arrival has been announced since."""
        home.wait_for("lock.front", state="locked")
        wait_until(lambda: home.ask("states")["event.front_access"]["state"] != "unavailable")
        come_in(name)
        expected.append(f"{name} came in.")
        wait_until(lambda: expected[-1] in home.ask("notifications"))
        assert home.ask("notifications") == expected

    with ExitStack() as daemon:
        with running() as home:
            expected = []
            door = start_door()
            announced_alone("first")

            daemon.close()
            home.wait_for("lock.front", state="unavailable")
            door = start_door()
            announced_alone("after the door's restart")

            broker.stop()
            home.wait_for("lock.front", state="unavailable")
            come_in("while the broker was down")
            broker.start()
            home.wait_for("event.front_late_event", person="while the broker was down", late=True)
            announced_alone("after the broker's restart")

        come_in("while Home Assistant was down")
        with running() as home:
            expected = []
            home.wait_for("event.front_late_event", person="while Home Assistant was down")
            home.wait_for("sensor.front_last_person", state="while Home Assistant was down")
            announced_alone("after Home Assistant's restart")
