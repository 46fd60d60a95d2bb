from dataclasses import replace
from functools import cache

import numpy as np
import pytest

from softer.audio.sound import DOOR_RATE_HZ, Sound
from softer.errors import BadAudio
from softer.identity.digits.script import SCRIPT
from softer.identity.speaker.engines import load_engine
from softer.identity.take import Take
from softer.identity.verifier import Verifier
from softer_tools.calibration.banks import starter_bank
from softer_tools.simulation.scene import Pose, talker
from softer_tools.voices.clips import CONNECTED_ANSWERS, PEOPLE, clip
from tests.support.enrolled import spoken
from tests.support.planted import through
from tests.support.simulated import bench

engine = cache(load_engine)


def enroll(takes, bank):
    return Verifier(engine("supervector"), bank).enroll(takes)


def at_the_door(rig="hat-pointing", distance_m=0.2, snr_db=None):
    rng, scene = np.random.default_rng(0), talker(Pose(distance_m, 0.02))
    return [
        bench(rig).take(spoken("john", text, rng), rng, scene, distance_m=distance_m, snr_db=snr_db)
        for text in SCRIPT[:3]
    ]


def swapped(take):
    return replace(take, sound=Sound(take.sound.samples[::-1], take.sound.rate_hz), ambient=None)


@pytest.mark.parametrize("rig", ["hat-pointing", "pair-150"])
@pytest.mark.parametrize(("distance_m", "snr_db"), [(0.07, None), (0.33, None), (0.2, 10)])
def test_takes_enroll_in_noise_and_at_any_distance_unless_swapped(rig, distance_m, snr_db):
    takes = at_the_door(rig, distance_m, snr_db)
    assert enroll(takes, bench(rig).bank).voice.segments == 3
    with pytest.raises(BadAudio, match="channels are swapped"):
        enroll([swapped(take) for take in takes], bench(rig).bank)


def test_a_flat_rig_has_no_wrong_order():
    takes = at_the_door("hat-flat")
    for either in (takes, [swapped(take) for take in takes]):
        assert enroll(either, bench("hat-flat").bank).voice.segments == 3


@pytest.mark.parametrize("further_m", [-0.02, 0.0, 0.03, 0.15])
def test_files_from_another_recorder_enroll_side_on_or_pointing(further_m):
    rng, takes = np.random.default_rng(0), []
    for text in SCRIPT[:3]:
        voice = spoken("john", text, rng).resampled(DOOR_RATE_HZ).samples[0]
        paths = [[(path_m / 343.2, 0.05 / path_m)] for path_m in (0.2, 0.2 + further_m)]
        recorded = through(voice, paths, voice.size + DOOR_RATE_HZ // 4)
        recorded += rng.normal(0, 1e-3, recorded.shape).astype(np.float32)
        takes.append(Take(Sound(recorded, DOOR_RATE_HZ), 0.2))
    assert enroll(takes, starter_bank("hat-pointing")).voice.segments == 3


def test_babble_that_the_detector_takes_for_speech_is_refused():
    rng = np.random.default_rng(0)
    streams = [
        np.concatenate([clip(voice, text) for text in CONNECTED_ANSWERS[:8]]) for voice in PEOPLE
    ]
    takes = []
    for _ in range(3):
        talkers = [np.roll(each, rng.integers(each.size))[:64_000] for each in streams * 6]
        babble = Sound(sum(each / each.std() for each in talkers)[None], 16_000)
        takes.append(bench().take(babble, rng, talker(Pose(0.2)), distance_m=0.2))
    with pytest.raises(BadAudio, match="no one voice stands out"):
        enroll(takes, bench().bank)
