import csv
import subprocess
import sys
from datetime import UTC, datetime, timedelta

import pytest

from softer.admin.requests import LOG_PAGE
from softer.door.events import Event, Kind, Way
from softer.store.store import Store
from softer_tools.cli import log_formats
from tests.support.owner import softer

NOON = datetime(2020, 3, 10, 12).astimezone()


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
