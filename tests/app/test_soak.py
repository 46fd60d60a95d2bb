"""Many attempts through the real daemon, strike process and broker, at simulated speed."""

import gc
import re
from collections import Counter
from functools import partial
from itertools import cycle
from pathlib import Path

import pytest

from softer.app.config import Config, VoiceSettings
from softer.door.lockout import BUCKET_LEAKS_S
from softer.hardware.settings import StrikeSettings
from softer.identity.decision import Reason
from softer_tools.simulation.remote import SendVisitor
from softer_tools.simulation.running import RunningDoor
from softer_tools.simulation.scene import PORTABLE_SPEAKER, loudspeaker
from softer_tools.voices.clips import PEOPLE, STRANGER
from tests.support.enrolled import spoken
from tests.support.mosquitto import Broker
from tests.support.simulated import bench, no_periodic_self_test, seed_challenges

RECORDED = "27946"
PLAYED = partial(loudspeaker, radiator=PORTABLE_SPEAKER)


def usage(pid):
    """Resident megabytes, threads and descriptors."""
    gc.collect()
    process = Path("/proc", str(pid))
    resident_kb = int(re.search(r"VmRSS:\s*(\d+)", (process / "status").read_text())[1])
    return resident_kb / 1024, *(len(list((process / part).iterdir())) for part in ("task", "fd"))


def soak(folder, voice, attempts):
    """The residents' results, and both processes' usage after each fifth of the attempts."""
    with Broker(folder) as broker:
        config = Config(voice=voice, strike=StrikeSettings(pulse_s=0.1), mqtt=broker.settings())
        with RunningDoor(folder, config, bench()) as running:
            running.enroll_synthetic(PEOPLE)
            first, second = PEOPLE

            def replay():
                recording = spoken(first, RECORDED, running.rng)
                visitor = running.visitor(lambda _: recording, make_scene=PLAYED)
                visit = running.visit(visitor)
                # One challenge in 2,200 has four of these digits, and a long run may draw it.
                if visit.outcome.decision.accepted:
                    assert sum(map(str.__eq__, RECORDED, visitor.asked[-1])) >= 4
                return visit

            visits = cycle(
                [
                    lambda: running.send(SendVisitor(first)),
                    lambda: running.send(SendVisitor(STRANGER)),
                    replay,
                    lambda: running.visit(running.visitor(lambda _: None)),
                    lambda: running.send(SendVisitor(second, semitones=1)),
                ]
            )
            reasons, samples = [], []
            for _ in range(5):
                for _ in range(attempts // 5):
                    reasons.append(next(visits)().outcome.decision.reason)
                    running.door.skip(BUCKET_LEAKS_S)  # so that the daily limit is never reached
                samples.append((usage("self"), usage(running.strike.pid)))
                print(len(reasons), *samples[-1], flush=True)
            assert running.daemon.controller.status().faults == ()
    residents, strangers, _, silent, shifted = (reasons[kind::5] for kind in range(5))
    assert not {Reason.FAULT, Reason.LOCKED_OUT} & set(reasons)
    assert Reason.ADMITTED not in strangers
    assert set(silent) == {Reason.NO_ANSWER}
    return Counter(residents + shifted), samples


def assert_flat(samples, slack_mb):
    for before, after in zip(samples[0], samples[-1], strict=True):
        assert after[0] <= before[0] + slack_mb
        assert after[1] <= before[1]
        assert after[2] <= before[2] + 2  # a file and its folder, if caught while they are written


def test_a_few_attempts_leave_no_thread_or_descriptor_behind(tmp_path, monkeypatch):
    seed_challenges(monkeypatch)
    no_periodic_self_test(monkeypatch)
    residents, samples = soak(tmp_path, VoiceSettings(engine="supervector"), 25)
    assert_flat(samples, slack_mb=100)
    assert residents[Reason.ADMITTED] >= 8  # of 10, by the weak built-in engine


@pytest.mark.long
@pytest.mark.timeout(3600)
def test_two_thousand_attempts_leave_memory_threads_and_descriptors_flat(
    tmp_path, model_path, monkeypatch
):
    seed_challenges(monkeypatch)
    residents, samples = soak(tmp_path, VoiceSettings(model=model_path), 2000)
    print(residents)
    assert residents[Reason.ADMITTED] >= 200  # it kept working; `softer evaluate` has the rates
    # One answer kept from each attempt would be 3,000 MB, and 10 kB from each would be 16.
    assert_flat(samples, slack_mb=15)
