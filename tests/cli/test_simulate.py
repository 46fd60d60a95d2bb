"""`softer simulate` as a user runs it: one process is the door, and others visit it."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.mosquitto import Broker, Peer, wait_until
from tests.support.simulated import SEEDED_PYTHONPATH

SOFTER = Path(sys.executable).with_name("softer")


def softer(folder, *words):
    environment = os.environ | {"SOFTER_SOCKET": str(folder / "control.sock")}
    return subprocess.run([SOFTER, *words], env=environment, capture_output=True, text=True)


def test_a_simulated_door_serves_visitors_buttons_and_a_broker(tmp_path, model_path):
    folder, settings = tmp_path / "door", tmp_path / "softer.toml"
    with Broker(tmp_path) as broker, Peer(broker) as peer:
        settings.write_text(
            f'[voice]\nmodel = "{model_path}"\n'
            f'[mqtt]\nhost = "127.0.0.1"\nport = {broker.port}\ntls = false\ndoor = "front"\n'
        )
        command = [SOFTER, "simulate", "--fast", "--folder", folder, "--config", settings]
        seeded = os.environ | {"PYTHONPATH": SEEDED_PYTHONPATH}
        with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, env=seeded) as door:
            try:
                assert any(line.startswith("Ready") for line in door.stdout)
                stranger = softer(folder, "simulate", "visit", "cori", "--json")
                assert stranger.returncode == 1
                assert json.loads(stranger.stdout)["pulsed"] is False
                admitted = softer(folder, "simulate", "visit", "ljspeech")
                assert admitted.returncode == 0, admitted.stdout
                assert "pulsed  admitted as ljspeech" in admitted.stdout
                low = softer(folder, "simulate", "visit", "ljspeech", "--height", "-80", "--json")
                assert (low.returncode, json.loads(low.stdout)["pulsed"]) == (1, False)
                assert softer(folder, "simulate", "visit", "john", "--height", "81").returncode == 2

                unknown = softer(folder, "simulate", "stand", "nobody")
                assert (unknown.returncode, "choose from" in unknown.stderr) == (2, True)
                assert softer(folder, "simulate", "press", "exit").returncode == 0
                wait_until(lambda: "exit" in {e["kind"] for e in peer.events("simulated-front")})
            finally:
                door.terminate()
        assert door.returncode == 0
        assert (folder / "strike").read_text().endswith("0")
        assert not any("/front/" in message.topic for message in peer.messages)


@pytest.mark.parametrize("option", ["--folder", "--state"])
def test_a_simulated_door_never_moves_into_a_folder_that_is_in_use(tmp_path, option):
    (tmp_path / "softer.db").write_text("a real door's people")
    words = (
        ["simulate", option, tmp_path] if option == "--folder" else [option, tmp_path, "simulate"]
    )
    assert softer(tmp_path, *words).returncode == 2
    assert [path.name for path in tmp_path.iterdir()] == ["softer.db"]
