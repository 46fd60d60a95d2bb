import csv
import io
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from datetime import UTC, datetime, timedelta

import pytest

from softer.admin.requests import LOG_PAGE, AccessChange, ChangePerson
from softer.door.access import Access
from softer.door.events import Event, Kind, Way
from softer.store.store import Store
from softer_tools.cli import log_formats
from softer_tools.client.connection import over_socket
from tests.support.mosquitto import wait_until
from tests.support.owner import MAN, ODD_NAMES, STRANGER, WOMAN, running_door, snapshot, softer

NOON = datetime(2020, 3, 10, 12).astimezone()


def access(state):
    return softer("--state", state, "people", "list", "--json").json[0]["access"]


def test_set_changes_only_the_rules_that_are_given(state):
    change = ("--state", state, "people", "set", "man")
    softer(*change, "--allow", "Tue 9:00-13:00", "--allow", "weekends", "--from", "2030-01-01")
    softer(*change, "--suspend", "--second-factor", "--account", "pi")
    softer(*change, "--resume", "--clear", "from")
    assert access(state) == {
        "allow": ["tue 09:00-13:00", "sat,sun 00:00-24:00"],
        "valid_from": None,
        "valid_until": None,
        "suspended": False,
        "second_factor": True,
        "account": "pi",
    }


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["man"], "say what to change"),
        (["guest", "--suspend"], "nobody called"),
        (["man", "--allow", ""], "cannot read the schedule"),
        (["man", "--until", ""], "year-month-day"),
        (["man", "--from", "2030-01-02", "--until", "2030-01-01"], "before it starts"),
        (["man", "--until", "2030-01-01", "--clear", "until"], "not both"),
        (["man", "--until", "2020-01-01"], "in the past"),
        (["man", "--allow", "mon-fri 9:00-5:00"], "morning or evening"),
        (["man\n", "--suspend"], "control character"),
    ],
)
def test_a_bad_change_is_refused_whole(words, cause, state):
    before = snapshot(state)
    assert cause in softer("--state", state, "people", "set", *words, expect=2).err
    assert snapshot(state) == before


def test_someone_removed_is_erased_and_refused(state, answer):
    template = snapshot(state)[1]["man"]
    softer("--state", state, "people", "remove", "man")
    assert template[1000:1064] not in (state / "softer.db").read_bytes()
    softer("--state", state, "verify", answer(MAN), "--distance", 20, expect=1)
    softer("--state", state, "people", "remove", "man", expect=2)


@pytest.mark.parametrize("name", ODD_NAMES)
def test_an_odd_name_stays_text_everywhere(name, state):
    with Store(state) as store:
        store.put_person(replace(store.person("man"), name=name), store.template("man"))
    assert name in softer("--state", state, "people", "list").out
    assert name in softer("--state", state, "people", "set", "--suspend", "--", name).out
    log = ("--state", state, "log", f"--person={name}")
    assert name in softer(*log).out
    assert [event["person"] for event in softer(*log, "--json").json] == [name]
    (row,) = csv.DictReader(io.StringIO(softer(*log, "--csv").out))
    assert row["person"] == (f"'{name}" if name[0] in "=-" else name)


@pytest.mark.parametrize("detail", ["=1+1", " @x", "+1", "-1", "a;=1+1", 'a;"=1', "\t=1", "a\r=1"])
@pytest.mark.parametrize("delimiter", ",;")
def test_no_cell_can_start_a_formula(detail, delimiter):
    text = log_formats.as_csv([("door", Event(NOON, Kind.REFUSED, Way.MQTT, detail=detail))])
    cells = [cell for row in csv.reader([text.decode()], delimiter=delimiter) for cell in row]
    assert not any(cell.strip(' \t"').startswith(tuple("=+-@")) for cell in cells)


def test_a_detail_cannot_forge_a_line_or_steer_the_terminal():
    event = Event(NOON, Kind.COMMAND_REFUSED, Way.MQTT, detail="x\nadmitted\x1b[2J")
    assert log_formats.as_text([("door", event)], 0).endswith("x\\nadmitted\\x1b[2J\n")


def test_the_log_is_filtered_by_kind_day_and_count(state):
    with Store(state) as store:
        for day in range(4):
            store.append(Event(NOON + timedelta(days=day), Kind.EXIT, Way.DOOR, detail=str(day)))

    def details(*filters):
        return [each["detail"] for each in softer("--state", state, "log", "--json", *filters).json]

    assert details("--kind", "exit") == ["0", "1", "2", "3"]
    assert details("--since", "2020-03-11", "--until", "2020-03-12") == ["1", "2"]
    assert details("--until", "2020-03-11 11:00") == ["0"]
    assert details("--last", 2) == ["2", "3"]
    assert details("--since", "7d", "--kind", "exit") == []


def test_a_log_longer_than_a_page_is_read_whole(state):
    with Store(state) as store, store.transaction():
        for _ in range(LOG_PAGE):
            last = store.append(Event(datetime.now(UTC), Kind.EXIT, Way.DOOR))
    ids = [event["id"] for event in softer("--state", state, "log", "--json").json]
    assert ids == list(range(last.id - LOG_PAGE - 2, last.id + 1))


def test_a_query_that_reaches_past_the_kept_log_says_so(tmp_path):
    with Store(tmp_path, create=True) as store:
        for day in range(4):
            last = store.append(Event(NOON + timedelta(days=day), Kind.EXIT, Way.DOOR))
        store.prune_events(NOON + timedelta(days=2), last.at)
    log = ("--state", tmp_path, "log")
    for words in ([], ["--since", "2020-03-11"], ["--last", 3]):
        assert "dropped events up to 2020-03-11 12:00" in softer(*log, *words).err
    for words in (["--since", "2020-03-12"], ["--last", 2], ["--kind", "admitted"]):
        assert softer(*log, *words).err == ""


def test_the_log_of_someone_unknown_is_an_error_and_of_someone_removed_is_not(state):
    softer("--state", state, "people", "remove", "man")
    assert "removed" in softer("--state", state, "log", "--person", "MAN").out
    assert "nobody called" in softer("--state", state, "log", "--person", "mna", expect=2).err


@pytest.mark.parametrize(
    ("rule", "cause"),
    [(["--account", "no-such"], "no account called"), (["--second-factor"], "nothing can supply")],
)
def test_a_door_refuses_a_rule_that_it_could_never_meet(rule, cause, door):
    before = snapshot(door.state)
    assert cause in softer("people", "set", "woman", *rule, expect=2).err
    assert cause in softer("enroll", "guest", "--consent", *rule, expect=2).err
    assert snapshot(door.state) == before


def test_a_folder_says_that_it_cannot_vouch_for_an_account(state):
    assert "no account" in softer("--state", state, "people", "set", "man", "--account", "x-y").err


def test_doctor_names_stored_rules_that_shut_someone_out_or_let_them_in_all_night(door):
    def rules(**access):
        store = door.daemon.store
        store.put_person(replace(store.person("man"), access=Access(**access)))
        findings = softer("doctor", "--json", expect=None).json
        return next(f"{f['verdict']} {f['detail']}" for f in findings if f["check"] == "rules")

    assert rules(second_factor=True).startswith("failed man must have a second factor")
    assert rules(allow=("mon 09:00-05:00",)).startswith("warning man may come in mon 09:00-05:00")
    assert rules(allow=("mon 22:00-06:00",)).startswith("ok")


@pytest.mark.parametrize(
    ("command", "reason"),
    [
        (["door", "lockdown", "on"], "lockdown"),
        (["door", "voice", "off"], "voice_entry_off"),
        (["people", "set", "woman", "--suspend"], "suspended"),
        (["people", "set", "woman", "--from", "2099-01-01"], "not_yet_valid"),
        (["people", "remove", "woman"], "unknown_voice"),
    ],
)
def test_a_restriction_given_while_the_disk_hangs_holds_and_is_stored_later(
    command, reason, door, monkeypatch
):
    monkeypatch.setattr("softer.admin.session.STORED_WITHIN_S", 0.05)
    with door.daemon.store.transaction():
        assert "is in effect" in softer(*command, expect=2).err
    assert door.attempt(WOMAN).reason in (reason, "busy")
    assert door.strike.pulses == 0
    with running_door(shutil.copytree(door.state, door.state.with_name("copy"))) as restarted:
        assert restarted.attempt(WOMAN).reason == reason


def test_changes_that_wait_for_the_disk_are_made_in_the_order_given(door):
    def send(suspended):
        with over_socket(door.socket) as connected:
            connected.ask(ChangePerson("woman", AccessChange(suspended=suspended)))

    queue = door.daemon.controller.restrictions
    with ThreadPoolExecutor(3) as pool, door.daemon.store.transaction():
        for count, suspended in enumerate((True, False, True), queue.received + 1):
            pool.submit(send, suspended)
            wait_until(lambda count=count: queue.received == count)
    details = [event.detail for event in door.daemon.store.events(kinds=[Kind.CHANGED])]
    assert details == ["suspended", "any time", "suspended"]


def test_a_loosening_change_that_the_disk_refused_is_not_made_later(door, monkeypatch):
    monkeypatch.setattr("softer.admin.session.STORED_WITHIN_S", 0.05)
    with Store(door.state) as store:
        store.put_person(replace(store.person("woman"), access=Access(suspended=True)))
    with door.daemon.store.transaction():
        softer("people", "set", "woman", "--resume", expect=2)
    assert door.attempt(WOMAN).reason == "suspended"


def test_follow_prints_each_new_event_once(door):
    command = [sys.executable, "-c", "from softer_tools.cli.main import main; main()", "log", "-f"]
    filters = ["--last", "1", "--kind", "enrolled", "--kind", "unlocked", "--kind", "removed"]
    with subprocess.Popen(command + filters, stdout=subprocess.PIPE, text=True) as following:
        try:
            assert "enrolled" in following.stdout.readline()
            softer("door", "unlock")
            assert "unlocked" in following.stdout.readline()
            softer("people", "remove", "man")
            assert "removed" in following.stdout.readline()
        finally:
            following.terminate()


def test_lockdown_stops_even_the_owners_unlock(door):
    softer("door", "lockdown", "on")
    assert softer("door", "status", "--json").json[0]["lockdown"]
    assert "in lockdown" in softer("door", "unlock", expect=2).err
    assert door.strike.pulses == 0
    softer("door", "lockdown", "off")
    softer("door", "unlock")
    assert door.strike.pulses == 1


def test_the_owner_clears_a_lockout(door):
    reasons = [door.attempt(STRANGER, seed).reason for seed in range(6)]
    assert reasons[-1] == "locked_out"
    assert "locked out     yes" in softer("door", "status").out
    softer("door", "clear-lockout")
    assert door.admitted_as(WOMAN) == "woman"


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["people", "list"], "no daemon answers"),
        (["--door=-oProxyCommand=true", "people", "list"], "--door takes"),
        (["--door", "pi@door;true", "people", "list"], "--door takes"),
        (["--door", "", "people", "list"], "--door takes"),
        (["--door", "a", "--state", "b", "people", "list"], "not both"),
        (["--door", "a", "--door", "b", "door", "unlock"], "one door at a time"),
        (["--state", __file__, "people", "list"], "is a file"),
    ],
)
def test_a_bad_choice_of_door_is_explained(words, cause, tmp_path, monkeypatch):
    monkeypatch.setenv("SOFTER_SOCKET", str(tmp_path / "absent"))
    monkeypatch.setenv("PATH", "")  # no ssh, whatever happens
    assert cause in softer(*words, expect=2).err


def test_a_folder_has_no_strike(state):
    assert "needs a running door" in softer("--state", state, "door", "unlock", expect=2).err


def test_help_and_listing_people_load_nothing_heavy(state):
    script = (
        "import sys; from softer_tools.cli.main import app\n"
        f"for words in (['--help'], ['--state', {str(state)!r}, 'people', 'list']):\n"
        "    app(words, standalone_mode=False)\n"
        "assert not {'numpy', 'onnxruntime', 'cryptography', 'rich.console'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", script], check=True, capture_output=True)


def test_the_laptops_side_imports_nothing_that_windows_or_macos_lacks():
    script = (
        "import socket, sys\n"
        "del socket.AF_UNIX\n"
        "sys.modules.update(dict.fromkeys(['alsaaudio', 'fcntl', 'gpiod', 'grp', 'pwd', 'RPi']))\n"
        "import softer.admin.operations, softer_tools.cli.main, softer_tools.client.state_folder\n"
        "import softer_tools.backup.plan, softer_tools.calibration.at_door\n"
        "import softer_tools.enrollment.files, softer_tools.enrollment.guide"
    )
    subprocess.run([sys.executable, "-c", script], check=True)
