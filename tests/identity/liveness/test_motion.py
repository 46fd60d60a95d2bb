"""Planted bodies in the sonar's tones, with no simulator."""

import numpy as np
import pytest

from softer.acoustics.rig import SOUND_SPEED_M_S
from softer.acoustics.sonar import FRAME_RATE_HZ, ONSET_FRAMES, TONES_HZ, SonarTake
from softer.identity.liveness.filters import band_passed, noise_share, smoothed
from softer.identity.liveness.motion import face_motion

TIMES_S = np.arange(600) / FRAME_RATE_HZ
SWAY_M = 0.006 * np.sin(2 * np.pi * 0.2 * TIMES_S) + 0.002 * np.sin(2 * np.pi * 0.45 * TIMES_S)
SYLLABLES = np.sin(2 * np.pi * 4.5 * TIMES_S)
SYLLABLES_HZ = (3.0, 7.0)


def echo(range_m, size):
    paths_m = 2 * np.broadcast_to(range_m, TIMES_S.shape)[:, None] + [[[0.0]], [[0.05]]]
    return size * np.exp(-2j * np.pi * TONES_HZ * paths_m / SOUND_SPEED_M_S)


def motion_of(*echoes, hiss=1.0):
    noise = np.random.default_rng(0).normal(0, 2e-4, (2, len(TIMES_S), len(TONES_HZ), 2)) @ [1, 1j]
    gains = echo(0, 1) + echo(0.16, 0.03) + sum(echoes) + noise * np.reshape(hiss, (-1, 1))
    return face_motion(SonarTake(gains.astype(np.complex64), 300, 0.2), 600 - ONSET_FRAMES)


def deformation_db(motion):
    power = (band_passed(motion.deformation, SYLLABLES_HZ) ** 2).mean()
    return 10 * np.log10(power / noise_share(SYLLABLES_HZ))


def test_the_phase_follows_a_swaying_body_to_a_tenth_of_a_millimeter():
    phase = motion_of(echo(0.2 + SWAY_M, 0.003)).phase
    found_m = -phase * SOUND_SPEED_M_S / (4 * np.pi * TONES_HZ.mean())
    assert (found_m - SWAY_M[ONSET_FRAMES:]).std() < 1e-4


def test_a_shaken_body_keeps_its_shape_and_one_with_lips_does_not():
    head = echo(0.2 + SWAY_M, 0.003)
    shaken = echo(0.2 + SWAY_M + 0.001 * SYLLABLES, 0.003)
    lips = echo(0.21 + SWAY_M + 0.001 * SYLLABLES, 0.0008)
    assert deformation_db(motion_of(head)) < 1
    # The shaken echo is 11 dB stronger than that of the lips, and moves as far.
    assert deformation_db(motion_of(shaken)) + 6 < deformation_db(motion_of(head, lips))


def test_a_still_body_and_motion_behind_the_face_show_next_to_nothing():
    near = motion_of(echo(0.2 + SWAY_M, 0.003)).strengths[0]
    assert motion_of(echo(0.2, 0.003)).strengths[0] < 1
    assert motion_of(echo(1.0 + SWAY_M, 0.003)).strengths[0] < near / 100


def test_a_hiss_in_time_with_the_words_is_bridged():
    hiss = np.where(np.arange(600) % 50 < 5, 10.0, 1.0)
    assert deformation_db(motion_of(echo(0.2 + SWAY_M, 0.003), hiss=hiss)) < 3


@pytest.mark.parametrize(("hz", "gain"), [(0.5, 0), (4.5, 0.9), (20, 0)])
def test_a_band_passes_its_own_rates_with_no_delay(hz, gain):
    wave = np.exp(2j * np.pi * hz * TIMES_S)
    for series in (wave, wave.real):
        passed = band_passed(series, SYLLABLES_HZ)[100:-100]
        assert np.abs(passed - gain * series[100:-100]).max() < 0.06


def test_smoothing_keeps_a_level_and_the_place_of_a_peak():
    assert smoothed(np.full((9, 2), 3.0), 30) == pytest.approx(3)
    assert smoothed(np.eye(101)[40], 16).argmax() == 40
