"""Real speech, simulated door: from the call button to the strike's pin and the broker."""

import json
import subprocess
from contextlib import contextmanager

import numpy as np

from softer.app.config import Config, VoiceSettings
from softer.audio.files import read_sound
from softer.door.policy import Policy
from softer.hardware.settings import StrikeSettings
from softer_tools.simulation.demo import await_relock
from softer_tools.simulation.running import RunningDoor
from softer_tools.simulation.visitor import Visitor
from tests.support.mosquitto import Broker, wait_until
from tests.support.simulated import bench, no_periodic_self_test

PEOPLE, STRANGERS, ENROLLMENT_CLIPS = 5, 20, 10
ASKED_AGAIN = "1088"  # a real false reject, on the first answer


@contextmanager
def mosquitto_sub(broker, path):
    """Yields a function that gives the payloads so far on one of the door's topics."""

    def payloads(topic):
        lines = (line.partition(" ") for line in path.read_text().split("\n")[:-1])
        return [payload for name, _, payload in lines if name == f"softer/front/{topic}"]

    command = ["mosquitto_sub", "-h", "127.0.0.1", "-p", str(broker.port), "-q", "1", "-v"]
    with (
        path.open("w") as log,
        subprocess.Popen([*command, "-t", "softer/#"], stdout=log) as client,
    ):
        try:
            yield payloads
        finally:
            client.terminate()


def test_on_one_press_five_real_speakers_get_in_and_none_of_twenty_others(
    shared, model_path, tmp_path, monkeypatch
):
    no_periodic_self_test(monkeypatch)
    folders = sorted(path for path in (shared / "data/speech/test").iterdir() if path.is_dir())
    clips = {folder.name: sorted(folder.iterdir()) for folder in folders[: PEOPLE + STRANGERS]}
    people, strangers = list(clips)[:PEOPLE], list(clips)[PEOPLE:]

    with Broker(tmp_path) as broker, mosquitto_sub(broker, tmp_path / "seen") as payloads:
        config = Config(
            voice=VoiceSettings(model=model_path),
            door=Policy(challenge="off"),  # these recordings are of sentences, not digits
            strike=StrikeSettings(pulse_s=0.2),
            mqtt=broker.settings(),
        )
        with RunningDoor(tmp_path, config, bench()) as running:
            rng = np.random.default_rng(0)
            for name in people:
                voices = map(read_sound, clips[name][:ENROLLMENT_CLIPS])
                running.enroll(name, [bench().take(voice, rng) for voice in voices])
            wait_until(lambda: payloads("availability") == ["online"], "the subscription")

            def verdicts():
                events = map(json.loads, payloads("event"))
                return [event for event in events if event["kind"] in ("admitted", "refused")]

            def ring(name):
                """One press, with clips that enrollment did not use: the verdict and the pulses."""
                voices, earlier = map(read_sound, clips[name][ENROLLMENT_CLIPS:]), len(verdicts())
                pulses, prompts = running.pins.pulses, running.daemon.runner.prompts[0]
                running.door.skip(3600)  # past any lockout, so that every voice is judged
                rng = np.random.default_rng([list(clips).index(name), ENROLLMENT_CLIPS])
                with Visitor(running.door, prompts, lambda _: next(voices), rng):
                    running.pins.press("call")
                    (verdict,) = wait_until(lambda: verdicts()[earlier:], "a verdict")
                    running.await_voice_entry()
                await_relock(running)
                pulses = running.pins.pulses - pulses
                return verdict["person"], verdict["reason"], verdict["detail"], pulses

            results = {name: ring(name) for name in clips}

    assert results == {
        **{name: (name, "admitted", "", 1) for name in people},
        ASKED_AGAIN: (ASKED_AGAIN, "admitted", "first answer: unknown_voice", 1),
        **dict.fromkeys(strangers, (None, "unknown_voice", "", 0)),
    }
