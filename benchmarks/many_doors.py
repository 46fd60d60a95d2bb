"""Twenty unmodified daemons brought into agreement by `softer sync`, and the commands for a site.

`python -m benchmarks.many_doors` runs it alone. The daemons have no sound card, and the command
reaches them through their sockets, so no time for SSH or a network is in the figures.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from itertools import cycle, islice
from pathlib import Path

import numpy as np

from benchmarks.household import Household
from softer.door.access import Person
from softer.door.events import Event, Kind, Way
from softer.identity.serialization import pack, unpack
from softer.identity.speaker.model_file import fetch_model
from softer.identity.template import Template
from softer.store.store import Store
from tests.support.softerd import Softerd

DOORS, PEOPLE = 20, 500
SMALL, LARGE = (10, 1000), (1000, 150_000)  # people and events: a year of 100 visits a day


def measure(household: Household, doors: int = DOORS, people: int = PEOPLE):
    """Each door starts with its own share of the people, so every pair of voices is compared."""
    roster = list(_roster(household, people))
    with ExitStack() as stack:
        config = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        daemons = []
        for number in range(doors):
            daemon = Softerd(engine="neural", environment={"SOFTER_MODEL": str(household.model)})
            daemons.append(stack.enter_context(daemon))
            with daemon.store() as store:
                store.install_bank(household.bank.to_bytes())
                store.put_people(roster[number::doors])
            daemon.start()
            _run(config, "doors", "add", f"door{number}", daemon.folder / "control.sock")
        yield f"First sync of {doors} doors and {people} people", f"{_run(config, 'sync'):.1f} s"
        for daemon in daemons:
            daemon.softer("doctor")  # which waits until the door has loaded everyone
            with daemon.store() as store:
                if len(store.templates()) != people:
                    raise RuntimeError("a door lacks some voices")
        peak_mb = max(_peak_mb(each.process.pid) + _peak_mb(each.strike_pid) for each in daemons)
        yield "Peak memory of the largest door, all processes", f"{peak_mb:.0f} MB"
        idle_s = sorted(_run(config, "sync") for _ in range(3))[1]
        yield "A sync with nothing to do, median of 3", f"{idle_s:.2f} s"
        _run(config, "--door", "door0", "people", "remove", roster[0][0].name)
        yield "A sync that spreads one removal", f"{_run(config, 'sync'):.2f} s"


def measure_commands(household: Household):
    sizes = "; ".join(
        f"{people:,} people and {events:,} events" for people, events in (SMALL, LARGE)
    )
    yield "Commands on a state folder, one run", sizes
    with tempfile.TemporaryDirectory() as small, tempfile.TemporaryDirectory() as large:
        usual = _time_commands(household, Path(small), *SMALL)
        most = _time_commands(household, Path(large), *LARGE)
    for label in usual:
        yield f"softer {label}", f"{usual[label]:.2f} s, {most[label]:.2f} s"


def _time_commands(household: Household, folder: Path, people: int, events: int):
    names = _fill(household, folder / "state", people, events)
    with Store(folder / "copy", create=True) as store:
        store.install_bank(household.bank.to_bytes())
    sheet = folder / "people.csv"
    sheet.write_text("name,groups,until\n" + "".join(f"{n},staff,2099-12-31\n" for n in names))
    on, both = (
        ["--state", folder / "state"],
        ["--state", folder / "state", "--state", folder / "copy"],
    )
    commands = {
        "groups set": [*on, "groups", "set", "staff", "--allow", "weekdays"],
        "holidays add": [*on, "holidays", "add", "2099-12-24..2099-12-26"],
        "people import": [*on, "people", "import", sheet, "--yes"],
        "people list": [*on, "people", "list"],
        "people list --csv": [*on, "people", "list", "--csv"],
        "groups list": [*on, "groups", "list"],
        "people set, ten names": [*on, "people", "set", *names[:10], "--entries", "5"],
        "people rename": [*on, "people", "rename", names[1], "another name"],
        "people consent": [*on, "people", "consent", names[0]],
        "people export": [*on, "people", "export", names[0]],
        "sync, to an empty folder": [*both, "sync"],
        "people erase": [*on, "people", "erase", names[0], "--yes"],
        "sync, of that erasure": [*both, "sync"],
        "sync, with nothing to do": [*both, "sync"],
    }
    return {label: _run(folder, *words) for label, words in commands.items()}


def _fill(household: Household, folder: Path, people: int, events: int) -> list[str]:
    roster, began = list(_roster(household, people)), datetime.now(UTC) - timedelta(days=364)
    with Store(folder, create=True) as store, store.transaction():
        store.install_bank(household.bank.to_bytes())
        store.put_people(roster)
        visitors = cycle(store.people())
        for visit in range(events // 4):
            at, person = began + timedelta(days=364 * 4 * visit / events), next(visitors)
            for kind in (Kind.ADMITTED, Kind.ADAPTED):
                store.append(Event(at, kind, Way.BUTTON, person.name, person_id=person.id))
            for kind in (Kind.OPENED, Kind.SHUT):
                store.append(Event(at, kind, Way.DOOR))
    return [person.name for person, _ in roster]


def _roster(household: Household, people: int):
    """Guided enrollments, each with a voice drawn at random so that no two are alike or shared."""
    templates = cycle(unpack(Template, each) for each in household.templates.values())
    for number, template in enumerate(islice(templates, people)):
        sums = template.voice.sums
        drawn = household.rng.normal(size=sums.shape[1]).astype(sums.dtype)
        voice = replace(template.voice, sums=np.tile(drawn, (len(sums), 1)))
        person = Person(f"member {number}", "neural", True, datetime.now(UTC))
        yield person, pack(replace(template, voice=voice))


def _run(config: Path, *words) -> float:
    """The seconds that it took."""
    command = [Path(sys.executable).with_name("softer"), *words]
    environment = {**os.environ, "XDG_CONFIG_HOME": str(config)}
    began_s = time.perf_counter()
    run = subprocess.run(command, env=environment, capture_output=True, stdin=subprocess.DEVNULL)
    if run.returncode:
        raise RuntimeError((run.stdout + run.stderr).decode()[-2000:])
    return time.perf_counter() - began_s


def _peak_mb(process_id: int) -> float:
    status = Path(f"/proc/{process_id}/status").read_text()
    return int(status.partition("VmHWM:")[2].split()[0]) * 1024 / 1e6


if __name__ == "__main__":
    parser = argparse.ArgumentParser(prog="benchmarks.many_doors", description=__doc__)
    parser.add_argument("--doors", type=int, default=DOORS)
    parser.add_argument("--commands", action="store_true", help="time the commands instead")
    options = parser.parse_args()
    os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})  # which child processes inherit
    enrolled = Household(fetch_model(), None, 0)
    print(f"One core for everything. {enrolled.description}.")
    for label, figure in (
        measure_commands(enrolled) if options.commands else measure(enrolled, options.doors)
    ):
        print(f"{label:<50} {figure}", flush=True)
