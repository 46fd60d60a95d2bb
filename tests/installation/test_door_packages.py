"""The packages that the installer gives a door are those that it imports, and no others."""

import subprocess
import sys
import tomllib
from importlib.metadata import packages_distributions, requires
from pathlib import Path

import grimp
import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from softer_tools.cli.main import _LAPTOP_ONLY
from softer_tools.installation.source import bundled

REPOSITORY = Path(__file__).parents[2]
PROJECT = tomllib.loads((REPOSITORY / "pyproject.toml").read_text("utf-8"))
COMMANDS = (
    *("doctor", "people", "groups", "holidays", "log", "door", "doors", "sync"),
    *("enroll", "verify", "backup", "restore", "pam"),
)
IMPORTED_BY_NAME = {"gpiod", "pyalsaaudio", "rpi-gpio"}


def names(requirements):
    """Of those that apply to this Python."""
    parsed = map(Requirement, requirements)
    return {canonicalize_name(r.name) for r in parsed if not r.marker or r.marker.evaluate()}


PINS = (REPOSITORY / "systemd/requirements.lock").read_text().splitlines()
LOCKED = names(PINS)
PROVIDERS = {module: names(found) for module, found in packages_distributions().items()}


def softer_on_a_door(*arguments, folder):
    absent = [module for module, found in PROVIDERS.items() if not found & {*LOCKED, "softer"}]
    script = (
        f"import sys; sys.modules.update(dict.fromkeys({absent}));"
        "from softer_tools.cli.main import main; main()"
    )
    command = [sys.executable, "-c", script, *arguments]
    return subprocess.run(command, cwd=folder, capture_output=True, text=True)


def test_the_door_group_is_what_the_daemon_and_the_owners_commands_import():
    graph = grimp.build_graph(
        "softer",
        "softer_tools",
        include_external_packages=True,
        exclude_type_checking_imports=True,
        cache_dir=None,
    )
    starts = [*graph.find_descendants("softer"), *(f"softer_tools.cli.{c}" for c in COMMANDS)]
    reached = {module for start in starts for module in graph.find_upstream_modules(start)}
    outside = {m for m in reached if not m.startswith("softer")} - sys.stdlib_module_names
    imported = {name for module in outside for name in PROVIDERS[module]}
    assert imported - {"pydantic-core"} | IMPORTED_BY_NAME == names(
        PROJECT["dependency-groups"]["door"]
    )


def test_the_lock_file_is_complete_and_pins_the_versions_that_are_tested():
    assert names(PROJECT["dependency-groups"]["door"]) <= LOCKED
    for name in LOCKED - {"rpi-gpio"}:
        assert names(requires(name) or []) <= LOCKED, name
    tested = (REPOSITORY / "requirements.lock").read_text().splitlines()
    untested = {pin.split()[0] for pin in PINS} - {pin.split()[0] for pin in tested}
    assert names(untested) == {"rpi-gpio"}


def test_every_package_that_a_door_lacks_is_known_to_the_command():
    lacking = names(PROJECT["project"]["dependencies"]) - LOCKED
    assert {name for module in _LAPTOP_ONLY for name in PROVIDERS[module]} == lacking


@pytest.mark.parametrize(
    "command",
    ["demo", "evaluate door --corpus .", "calibrate signals here", "--state s calibrate files ."],
)
def test_a_command_for_a_laptop_says_so_on_a_door(tmp_path, command):
    run = softer_on_a_door(*command.split(), folder=tmp_path)
    assert (run.returncode, "Traceback" in run.stderr) == (2, False)
    assert "run it on a laptop" in run.stderr


def test_a_saved_bank_is_installed_and_rolled_back_on_a_door(tmp_path):
    install = ("install", bundled("ir_banks") / "hat-pointing.npz")
    for step in (install, install, ("rollback",)):
        run = softer_on_a_door("--state", "state", "calibrate", *step, folder=tmp_path)
        assert run.returncode == 0, run.stderr
