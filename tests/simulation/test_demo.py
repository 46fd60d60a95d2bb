import re
import sys
from types import SimpleNamespace

import numpy as np
import pytest

from softer.errors import Fault
from softer_tools.simulation import running, synthetic_visitors
from softer_tools.simulation.demo import play_script
from softer_tools.simulation.live import try_own_voice
from tests.support.simulated import bench, seed_challenges

RESIDENTS_ADMITTED = [
    f"pulsed  admitted as {name}" for name in ("ljspeech", "ljspeech", "john", "ljspeech", "john")
]
UNKNOWN_VOICE, WRONG_DIGITS = "locked  refused: unknown_voice", "locked  refused: wrong_digits"
NOT_LIVE = "locked  refused: not_live"


@pytest.fixture(autouse=True)
def _repeatable(monkeypatch):
    seed_challenges(monkeypatch)
    monkeypatch.setattr(running, "Bench", lambda site: bench(site.rig.name))


def results(lines):
    """The strike and the result of every visit, so that a second try would show."""
    return re.findall(r"(?m)((?:pulsed|locked)  .*)$", "\n".join(lines))


def last_line(lines, who):
    return [line for line in "\n".join(lines).splitlines() if line.startswith(who)][-1]


def test_the_demo_needs_no_model_and_says_so(monkeypatch, tmp_path):
    monkeypatch.delenv("SOFTER_MODEL", raising=False)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    lines = []
    play_script(lines.append)

    assert "synthetic" in lines[0]
    assert "built-in" in last_line(lines, "Voice engine")
    assert results(lines) == [*RESIDENTS_ADMITTED, UNKNOWN_VOICE, WRONG_DIGITS, NOT_LIVE]
    assert not any(tmp_path.iterdir())


def test_the_demo_admits_its_people_at_other_heights_and_pitches_and_nobody_else(
    monkeypatch, model_path
):
    monkeypatch.setenv("SOFTER_MODEL", str(model_path))
    lines = []
    play_script(lines.append)

    assert results(lines) == [*RESIDENTS_ADMITTED, UNKNOWN_VOICE, WRONG_DIGITS, NOT_LIVE]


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

    assert results(lines) == [*3 * ["pulsed  admitted as you"], WRONG_DIGITS]


def test_the_live_demo_says_at_once_that_there_is_no_microphone(monkeypatch):
    def query_devices(kind):
        raise PortAudioError("Error querying device -1")

    card = SimpleNamespace(query_devices=query_devices, PortAudioError=PortAudioError)
    monkeypatch.setitem(sys.modules, "sounddevice", card)
    with pytest.raises(Fault, match="no microphone"):
        try_own_voice(pytest.fail)
