"""`softerd check` and its neighbors, on configuration files as people and accidents write them."""

import json
import os
import random
import subprocess
import sys
from importlib.metadata import version

import pytest

from softer.admin.requests import Unlock
from softer.app import cli
from softer.app.config import _known_keys
from softer.app.doctor import checks
from softer.door.prompts import Prompts
from tests.support.softerd import BIN, Softerd

ASCII_LOCALE = {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
MQTT = '[mqtt]\nhost = "127.0.0.1"\ndoor = "a"\nusername = "a"\n'
SOUND = {
    "audio.board": '"other"',
    "audio.device": '"absent"',
    "gpio.strike": "12",
    "mqtt.host": '"127.0.0.1"',
    "mqtt.door": '"a"',
    "mqtt.username": '"a"',
}
ODD_VALUES = [
    *("9" * 5000, "9" * 400, "0x" + "f" * 5000, "-1", "0", "1e999", "1e-999", "nan", "true"),
    *('""', '" "', '"\\u0000"', '"/a\\u0000b"', '"/a\\nb"', '"/é"', '"~nobody/a"', '"/dev/null"'),
    *(f'"/{"a" * 300}"', f'"/{"a/" * 3000}"', "[]", '["\\u0000"]', "[[1]]", "{}", "2026-01-01"),
]


def softerd(*arguments, **environment):
    return subprocess.run(
        [BIN / "softerd", *arguments],
        env={**os.environ, **environment},
        capture_output=True,
        encoding="utf-8",
    )


def test_any_value_under_any_key_is_taken_or_refused_in_words(tmp_path, monkeypatch, capsys):
    english, load = Prompts.load(), Prompts.load
    monkeypatch.setattr(Prompts, "load", lambda folder: load(folder) if folder else english)
    monkeypatch.setattr(checks, "_broker", lambda _: "not asked")
    path, rng = tmp_path / "softer.toml", random.Random(0)
    singles = [{key: value} for key in _known_keys() for value in ODD_VALUES]
    pairs = [rng.choice(singles) | rng.choice(singles) for _ in range(100)]
    statuses = set()
    monkeypatch.setattr(cli, "_parser", lambda parser=cli._parser(): parser)  # noqa: B008
    for odd in singles + pairs:
        keys = {key: value for key, value in SOUND.items() if key.split(".")[0] not in odd} | odd
        path.write_text("".join(f"{key} = {value}\n" for key, value in keys.items()), "utf-8")
        for command in ("check", "diagnose"):
            monkeypatch.setattr(sys, "argv", ["softerd", command, "--config", str(path)])
            status = cli.main()
            printed = capsys.readouterr()
            assert printed.err.startswith("softerd: ") if status else json.loads(printed.out), odd
            statuses.add((command, status))
    assert statuses == {("check", 0), ("check", 2), ("diagnose", 0)}


def test_an_ascii_locale_gets_the_same_settings(tmp_path):
    path = tmp_path / "softer.toml"
    path.write_text("[audio]\nboard = 'other'\ndevice = 'entrée'", "utf-8")
    run = softerd("check", "--config", path, **ASCII_LOCALE)
    assert json.loads(run.stdout)["audio"]["device"] == "entrée"


@pytest.mark.parametrize("command", ["check", "run", "diagnose"])
def test_a_path_that_an_ascii_locale_cannot_name_is_refused_in_words(tmp_path, command):
    path = tmp_path / "entrée.toml"
    path.write_text("[voice]\nprompts = '/etc/softer/français'", "utf-8")
    run = softerd(command, "--config", path, **ASCII_LOCALE)
    assert "voice.prompts: this locale cannot name that file" in run.stdout + run.stderr
    assert "Traceback" not in run.stderr


@pytest.mark.parametrize("command", ["check", "run", "relock", "diagnose"])
def test_a_file_name_that_is_too_long_is_refused_in_words(command):
    run = softerd(command, "--config", "a" * 300)
    assert "File name too long" in run.stdout + run.stderr
    assert "Traceback" not in run.stderr


@pytest.mark.parametrize(
    ("mqtt", "status"),
    [
        ("", 2),
        (MQTT + 'allow = ["unlock"]', 2),
        (MQTT + 'allow = ["open_window"]', 0),
        (MQTT + 'allow = ["badge"]', 0),
    ],
)
def test_a_second_factor_passes_only_if_something_can_supply_it(tmp_path, mqtt, status):
    (tmp_path / "softer.toml").write_text(f"[door]\nsecond_factor = true\n{mqtt}")
    run = softerd("check", "--config", tmp_path / "softer.toml")
    assert (run.returncode, "open_window" in run.stderr) == (status, bool(status))


def test_a_door_whose_second_factor_nothing_supplies_fails_doctor_and_lets_its_owner_in():
    with Softerd(pulse_s=0.2, more="[door]\nsecond_factor = true") as door:
        findings = map(json.loads, door.softer("doctor", "--json").stdout.splitlines())
        assert ("second factor", "failed") in [(f["check"], f["verdict"]) for f in findings]
        door.start().ask(Unlock())
        door.header.wait_for([0, 1, 0])
        door.header.press_exit()


@pytest.mark.parametrize("program", ["softer", "softerd"])
def test_each_program_tells_its_version(program):
    printed = subprocess.check_output([BIN / program, "--version"], text=True)
    assert printed == f"{program} {version('softer')}\n"
