from dataclasses import replace

import numpy as np
import pytest
from scipy import signal

from softer.audio.sound import Sound
from softer.errors import BadInput
from softer_tools.simulation import anatomy
from softer_tools.simulation.anatomy import Part
from softer_tools.simulation.attacks import PRESENTATIONS
from softer_tools.simulation.motion import (
    Articulation,
    Covering,
    Handling,
    Motion,
    Posture,
    draw_motion,
)
from softer_tools.simulation.moving_parts import articulation
from softer_tools.simulation.moving_parts.animation import Animation
from softer_tools.simulation.moving_parts.articulation import JAW, LIPS, MOTION_RATE_HZ, ROUNDING
from softer_tools.simulation.scene import LOUDSPEAKERS, PHONE, Face, Pose, moving, talker
from tests.support.moving import vowel

OPEN = vowel(750, 1200)
MANNER = Articulation(jaw_m=0.01, preparation_s=0.0, smoothing_s=0.04, chew_m=0.008, chew_hz=1.6)


def pose_with(**traits):
    return Pose(0.2, face=Face(), motion=Motion(**traits))


def shifts_m(scene, part, seconds=4, mover=0, voice=OPEN):
    """`(3, times)` of a part's first patch, with a word at 2 s."""
    animated = Animation(scene)
    animated.speak(voice, 0, 2)
    body = animated.movers[mover]
    moved_m = body.tracks(0, seconds * MOTION_RATE_HZ).centers_m - body.resting().centers_m
    return moved_m[body.rows(part).argmax()]


def middle_s(moved_m):
    return np.average(np.arange(moved_m.shape[1]), weights=np.linalg.norm(moved_m, axis=0)) / 250


def strongest_hz(values):
    hz, density = signal.periodogram(values, MOTION_RATE_HZ)
    return hz[density.argmax()]


def test_sounds_of_one_loudness_shape_the_mouth_by_their_formants():
    noise = np.diff(np.random.default_rng(0).standard_normal((1, 6400)), 4)
    sibilant = Sound((0.01 * noise / noise.std()).astype(np.float32), 16_000)
    ah, ee, oo, s = (
        np.median(articulation.targets(sound)[:, 170:230], axis=1)
        for sound in (OPEN, vowel(300, 2300), vowel(330, 750), sibilant)
    )
    assert ah[JAW] > 0.8 > 0.4 > max(ee[JAW], oo[JAW]) > 0.1 > s[JAW]
    assert oo[ROUNDING] > 0.3 > 0.1 > max(ah[ROUNDING], ee[ROUNDING])
    assert s[LIPS] > 0.2


def test_silence_moves_no_mouth():
    assert articulation.targets(Sound(np.zeros((1, 800), np.float32), 16_000)).max() == 0


@pytest.mark.parametrize("lead_s", [-0.02, 0.07])
def test_the_jaw_drops_by_its_size_and_ahead_of_the_sound_by_its_lead(lead_s):
    scene = talker(pose_with(articulation=replace(MANNER, lead_s=lead_s)))
    chin_m = shifts_m(scene, Part.CHIN)
    assert chin_m[2].min() == pytest.approx(-0.01, rel=0.15)
    assert middle_s(chin_m) == pytest.approx(2.2 - lead_s, abs=0.012)
    assert not shifts_m(scene, Part.SHELL).any()


def test_a_listener_sways_and_breathes_by_the_stated_amounts():
    head_m = shifts_m(talker(pose_with(posture=Posture(sway_m=0.005))), Part.SHELL, 200)
    assert head_m[0].std() == pytest.approx(0.005, rel=0.15)
    breathing = talker(pose_with(posture=Posture(breath_m=0.002, breath_hz=0.3)))
    chest_m = shifts_m(breathing, Part.TORSO, 200)[0]
    assert (chest_m.std(), strongest_hz(chest_m)) == pytest.approx((0.002, 0.3), rel=0.2)


def test_a_face_beside_a_loudspeaker_is_silent_or_chews_or_mimes_late():
    pose = pose_with(articulation=MANNER, handling=Handling(lag_s=0.15))
    silent, chewing, miming = (
        shifts_m(PRESENTATIONS[f"beside a {face} face"](pose, PHONE), Part.CHIN, 10)
        for face in ("silent", "chewing", "miming")
    )
    assert not silent.any()
    assert strongest_hz(chewing[2]) == pytest.approx(1.6, abs=0.15)
    assert middle_s(miming) - middle_s(shifts_m(talker(pose), Part.CHIN)) == pytest.approx(
        0.15, abs=0.005
    )


def test_a_loudspeaker_moves_as_it_is_held():
    handling = Handling(tremor_m=1e-5, tremor_hz=9, shake_m=0.005, shake_hz=4, stroke_m=0.01)
    pose = pose_with(articulation=MANNER, handling=handling)
    stand, hand, shaken, in_time = (
        shifts_m(PRESENTATIONS[name](pose, PHONE), Part.HAND, 5, -1, vowel(750, 1200, 2))
        for name in ("on a stand", "in the hand", "shaken", "moved in time")
    )
    assert not stand.any()
    assert (hand[0].std(), strongest_hz(hand[0])) == pytest.approx((1e-5, 9), rel=0.25)
    assert strongest_hz(shaken[0]) == pytest.approx(4, rel=0.2)
    assert np.abs(shaken[:, :400]).max() < 1e-4 < 0.003 < np.abs(shaken).max()
    assert np.linalg.norm(in_time, axis=0).max() == pytest.approx(0.01, rel=0.15)


@pytest.mark.parametrize("radiator", LOUDSPEAKERS.values())
def test_whoever_holds_a_loudspeaker_stands_clear_of_it(radiator):
    pose = moving(Pose(0.2, face=Face()), np.random.default_rng(0))
    for name in ("in the hand", "beside a silent face"):
        head, box = PRESENTATIONS[name](pose, radiator).bodies
        apart_m = np.linalg.norm(np.subtract(head.center_m, box.center_m))
        assert apart_m > head.radiator.radius_m + radiator.radius_m


def test_apart_from_a_face_the_loudspeaker_stands_still_further_off():
    pose = moving(Pose(0.2, face=Face()), np.random.default_rng(0))
    scene = PRESENTATIONS["apart from a silent face"](pose, PHONE)
    assert scene.source.range_m > scene.range_m + 0.04
    assert not shifts_m(scene, Part.CONE, 2, -1).any()


def test_an_attack_refuses_a_pose_with_no_motion():
    with pytest.raises(BadInput, match="needs a pose with a motion"):
        PRESENTATIONS["shaken"](Pose(0.2), PHONE)


def test_a_beard_dulls_the_lips_and_a_scarf_hides_them():
    def lip(covering):
        patches = anatomy.features(talker(pose_with(covering=covering)).source)
        return next(patch.reflectance for patch in patches if patch.part is Part.LOWER_LIP)

    assert lip(Covering.NONE) > lip(Covering.BEARD) > 2 * lip(Covering.SCARF)


def test_some_visitors_barely_move_their_mouths_and_some_cover_them():
    rng = np.random.default_rng(0)
    motions = [draw_motion(rng) for _ in range(500)]
    assert 0.1 < np.mean([each.articulation.jaw_m < 0.003 for each in motions]) < 0.2
    assert {each.covering for each in motions} == set(Covering)
