"""Bounds on ranging and the bank, by the benchmark's method on fewer trials."""

from functools import cache

import numpy as np
import pytest

from benchmarks import acoustics
from softer.acoustics.ranging import Presence
from softer_tools.simulation.bench import Bench
from softer_tools.simulation.build import COVERED, Build
from softer_tools.simulation.people import Person
from softer_tools.simulation.room import VESTIBULE
from softer_tools.simulation.scene import EMPTY, draw_pose, talker
from softer_tools.simulation.site import Site
from tests.support.simulated import bare_bench, bench


@cache
def even_bench():
    return Bench(Site(build=Build(covered=True)))


@pytest.mark.parametrize("air_c", [acoustics.MILD_C, (-15, -15), (40, 40)])
@pytest.mark.parametrize(
    ("door", "median_mm", "p95_mm"), [(bare_bench, 2, 10), (even_bench, 4, 10), (bench, 4, 15)]
)
def test_ranging_in_real_street_noise_meets_its_targets_in_any_weather(
    shared, door, median_mm, p95_mm, air_c
):
    """Sound bends around a cover, which lengthens its path.

    An uneven top octave misleads the fit of the air's temperature, and misses the 10 mm at 40 °C.
    """
    street = acoustics.in_noise(door(), shared / "data", "city", noise_dba=65)
    measured = acoustics.ranging(street, air_c, visits=25)
    assert measured.median_mm <= median_mm
    assert measured.p95_mm <= p95_mm
    assert measured.empty == 1


def test_on_the_papers_rig_the_bank_removes_most_of_the_gap_between_5_and_21_5_cm(shared):
    pair, voices = bare_bench("pair-150"), acoustics.first_clips(shared / "data", 12)
    rng = np.random.default_rng(0)
    before, after = acoustics.field_gaps(pair, voices, (0.215, 0.05), [pair.bank], rng)
    assert 1 - after / before >= 0.8


@pytest.mark.long
def test_calibrations_few_positions_leave_no_more_of_the_gap_than_the_papers_31(shared):
    voices, rng = acoustics.first_clips(shared / "data", 48), np.random.default_rng(0)
    _, by_few, by_31 = acoustics.calibration_against_31(bench("pair-150"), voices, rng)
    assert by_few <= by_31


def test_a_covered_rig_in_a_hard_room_calibrates_and_finds_faces_at_every_height():
    door, rng = Bench(Site(room=VESTIBULE, build=COVERED)), np.random.default_rng(0)
    assert door.bank.span_m == (0.05, 0.5)
    for height_m in np.linspace(-0.3, 0.3, 13):
        visitor = talker(Person(height_m, child=height_m < -0.1).pose(rng, 0.32))
        assert door.range(visitor, rng).presence is Presence.FACE
        assert door.range(EMPTY, rng).presence is Presence.EMPTY


def test_a_near_face_that_outshines_the_far_microphones_direct_sound_is_no_fault():
    rng = np.random.default_rng(0)
    for _ in range(20):
        face = talker(draw_pose(rng, 0.05))
        found = bench("pair-150").range(face, rng)
        assert found.distance_m == pytest.approx(face.range_m, abs=0.01)
