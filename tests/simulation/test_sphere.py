import numpy as np
import pytest

from softer_tools.simulation.sphere import cap_pressure, scattered_pressure

RADIUS_M = 0.0875
FRONT = np.array([1.0, 0.0, 0.0])


def wavenumbers(*hz):
    return 2 * np.pi * np.array(hz, float) / 343


def around(distance_m, *degrees):
    angles = np.radians(degrees)
    return distance_m * np.stack([np.cos(angles), np.sin(angles), 0 * angles], axis=1)


def test_a_mouth_is_flat_one_meter_ahead_and_falls_with_distance_beyond():
    points_m = np.outer([1, 4], FRONT) + RADIUS_M * FRONT
    level = np.abs(cap_pressure(wavenumbers(100, 1000, 8000), RADIUS_M, 0.012, FRONT, points_m))
    assert level[0] == pytest.approx(1)
    assert level[1] == pytest.approx(1 / 4, rel=0.05)


def test_a_head_sends_bass_all_round_and_treble_forwards():
    field = cap_pressure(wavenumbers(100, 6000), RADIUS_M, 0.012, FRONT, around(3, 0, 150))
    bass_db, treble_db = 20 * np.log10(np.abs(field[1] / field[0]))
    assert abs(bass_db) < 1.5
    assert treble_db < -15


@pytest.mark.parametrize("distance_m", [0.05, 0.2, 0.35])
def test_a_ping_comes_back_from_a_head_as_from_a_convex_mirror(distance_m):
    place_m, k = (distance_m + RADIUS_M) * FRONT[None], wavenumbers(12_000)
    mirrored = np.exp(-2j * k * distance_m) / (2 * distance_m) / (1 + distance_m / RADIUS_M)
    echo = scattered_pressure(k, RADIUS_M, place_m, place_m)[0, 0]
    assert np.abs(echo / mirrored - 1) < 0.1


def test_no_air_flows_through_the_surface_of_a_sphere():
    k, source_m, step_m = wavenumbers(200, 2000, 12_000), 0.4 * FRONT, 1e-6

    def fields(radius_m):
        points_m = around(radius_m, 0, 40, 120, 180)
        paths_m = np.linalg.norm(points_m - source_m, axis=1)[:, None]
        incident = np.exp(-1j * k * paths_m) / paths_m
        return incident, incident + scattered_pressure(k, RADIUS_M, source_m[None], points_m)[0]

    free, total = np.abs(np.subtract(fields(RADIUS_M + step_m), fields(RADIUS_M - step_m)))
    assert np.all(total < 1e-3 * free)
