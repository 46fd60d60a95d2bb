import math

import numpy as np
import pytest

from softer.acoustics.rig import DEFAULT_RIG, RIGS
from softer_tools.simulation.build import BARE, COVERED, INEXACT, Build, wall_x_m
from softer_tools.simulation.room import PORCH
from softer_tools.simulation.scene import EMPTY, Pose, loudspeaker, talker
from softer_tools.simulation.site import Site

HZ = np.fft.rfftfreq(128, 1 / 16_000)


def heard(build, height_m, rig=DEFAULT_RIG):
    site = Site(rig, PORCH, build=build)
    response = site.voice_response(loudspeaker(Pose(0.2, up_m=height_m)), 16_000, 20)
    return np.abs(np.fft.rfft(response[:, :128]))


def cover_db(height_m, band):
    """At the rear microphone, which a low mouth cannot see."""
    covered, bare = ((heard(build, height_m)[1, band] ** 2).sum() for build in (COVERED, BARE))
    return 10 * np.log10(covered / bare)


def test_the_cover_shades_the_treble_of_a_low_mouth_and_mirrors_that_of_a_high_one():
    assert cover_db(-0.12, HZ > 3000) < -0.5 < 0.5 < cover_db(0.3, HZ > 3000)


@pytest.mark.parametrize("height_m", [-0.3, 0.3])
def test_bass_bends_around_the_cover(height_m):
    assert cover_db(height_m, (HZ > 100) & (HZ < 400)) == pytest.approx(0, abs=1)


def test_a_flat_rig_has_no_cover_to_cast_a_shadow():
    flat = RIGS["hat-flat"]
    np.testing.assert_array_equal(heard(Build(covered=True), -0.2, flat), heard(BARE, -0.2, flat))


@pytest.mark.parametrize("rig", RIGS.values(), ids=RIGS)
def test_each_part_is_off_by_its_stated_distance_and_stays_out_of_the_wall(rig):
    for seed in range(20):
        placed = INEXACT.placed(rig, seed)
        drawn, built = ((*each.microphones_m, each.speaker_m) for each in (rig, placed))
        assert list(map(math.dist, drawn, built)) == pytest.approx([0.005, 0.005, 0.02])
        assert min(x for x, _, _ in built) > wall_x_m(rig)


@pytest.mark.parametrize("seed", range(4))
def test_a_misplaced_loudspeaker_is_heard_when_its_true_path_says_and_no_louder(seed):
    exact, off = (
        Site(room=PORCH, seed=seed, build=build).speaker_response(EMPTY, 20)[0]
        for build in (COVERED, INEXACT)
    )
    longer_m = INEXACT.placed(DEFAULT_RIG, seed).direct_paths_m[0] - DEFAULT_RIG.direct_paths_m[0]
    later = np.abs(off).argmax() - np.abs(exact).argmax()
    assert later == pytest.approx(longer_m / 343.2 * 48_000, abs=1.1)
    assert np.linalg.norm(off) < 2 * np.linalg.norm(exact)


@pytest.mark.parametrize("seed", range(4))
def test_ripple_takes_one_channel_3_db_from_the_other(seed):
    sites = Site(seed=seed, build=Build(ripple_db=3.0)), Site(seed=seed, build=BARE)
    rippled, flat = (np.fft.rfft(at.voice_response(talker(Pose(0.2)), 16_000, 20)) for at in sites)
    change_db = 20 * np.log10(np.abs(rippled / flat)[:, 26:-2])
    assert np.abs(change_db).max(axis=1) == pytest.approx([0, 3], abs=0.1)
