import sys
from types import SimpleNamespace

import numpy as np
import pytest

from softer.errors import Fault
from softer_tools.simulation import running, synthetic_visitors
from softer_tools.simulation.demo import play_script
from softer_tools.simulation.live import try_own_voice
from tests.support.simulated import bench, seed_challenges


@pytest.fixture(autouse=True)
def _repeatable(monkeypatch):
    seed_challenges(monkeypatch)
    monkeypatch.setattr(running, "Bench", lambda site: bench(site.rig.name))


def last_line(lines, who):
    return [line for line in "\n".join(lines).splitlines() if line.startswith(who)][-1]


def test_the_demo_needs_no_model_and_says_so(monkeypatch, tmp_path):
    monkeypatch.delenv("SOFTER_MODEL", raising=False)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    lines = []
    play_script(lines.append)

    assert "synthetic" in lines[0]
    assert "built-in" in last_line(lines, "Voice engine")
    admitted = {
        (line.split()[0].rstrip(","), line.split()[-1]) for line in lines if "pulsed" in line
    }
    assert admitted == {("ljspeech", "ljspeech"), ("john", "john")}
    assert not any(tmp_path.iterdir())


def test_the_demo_admits_its_people_at_other_distances_and_pitches_and_nobody_else(
    monkeypatch, model_path
):
    monkeypatch.setenv("SOFTER_MODEL", str(model_path))
    lines = []
    play_script(lines.append)

    for who in ("ljspeech at 20", "ljspeech at 10", "john at 30", "ljspeech, a", "john, a"):
        name = who.split()[0].rstrip(",")
        assert last_line(lines, who).endswith(f"pulsed  admitted as {name}")
    assert last_line(lines, "cori").endswith("locked  refused: unknown_voice")
    assert "locked  refused" in last_line(lines, "a recording")


class PortAudioError(Exception):
    pass


def test_the_live_demo_enrolls_whoever_reads_its_lines(monkeypatch, model_path):
    lines, reader = [], synthetic_visitors.answering("john", np.random.default_rng(0))

    def record(frames, rate_hz, *_, **__):
        digits = lines[-1].removeprefix("  Say now:").replace(" ", "")
        spoken = reader(digits).resampled(rate_hz).samples
        return np.pad(spoken, ((0, 0), (rate_hz // 2, frames)))[:, :frames].T

    card = SimpleNamespace(query_devices=lambda kind: {"default_samplerate": 44100.0}, rec=record)
    monkeypatch.setitem(sys.modules, "sounddevice", card)
    monkeypatch.setenv("SOFTER_MODEL", str(model_path))
    try_own_voice(lines.append)

    assert "pulsed  admitted as you" in lines[-1]
    assert "locked  refused" in last_line(lines, "your answer, replayed")


def test_the_live_demo_says_at_once_that_there_is_no_microphone(monkeypatch):
    def query_devices(kind):
        raise PortAudioError("Error querying device -1")

    card = SimpleNamespace(query_devices=query_devices, PortAudioError=PortAudioError)
    monkeypatch.setitem(sys.modules, "sounddevice", card)
    with pytest.raises(Fault, match="no microphone"):
        try_own_voice(pytest.fail)
