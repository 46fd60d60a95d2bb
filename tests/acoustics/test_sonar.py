from dataclasses import replace

import numpy as np
import pytest

from softer.acoustics.rig import SOUND_SPEED_M_S
from softer.acoustics.sonar import (
    MOST_SPL_DB,
    PERIOD_FRAMES,
    RANGES_M,
    SonarTake,
    sonar_period,
    sonar_problem,
    sonar_test,
    steady_sonar,
)
from softer_tools.simulation.calibration import sonar_snr_db
from softer_tools.simulation.door import SimulatedDoor
from softer_tools.simulation.site import Site
from tests.support.moving import RATE_HZ, band_db
from tests.support.simulated import MUFFLED


def heard(delay_frames, periods=100, noise=1e-5, distance_m=0.2):
    sonar = np.roll(np.tile(sonar_period(distance_m), periods), delay_frames)
    hiss = np.random.default_rng(0).normal(0, noise, (2, len(sonar)))
    return (sonar + hiss).astype(np.float32)


def take(recording, distance_m=0.2):
    return SonarTake.of(recording[:, :9600], recording[:, 9600:], distance_m)


@pytest.mark.parametrize("latency", [0, 37, 1024, 5555])
@pytest.mark.parametrize("cell", [3, 9])
def test_an_echo_is_found_at_its_range_whatever_the_latency(latency, cell):
    delay = round(2 * RANGES_M[cell] / SOUND_SPEED_M_S * RATE_HZ)
    empty, echoed = (
        take(heard(latency) + size * heard(latency + delay)).echoes[0].mean(axis=0)
        for size in (0, 0.05)
    )
    added = np.abs((echoed - empty) / empty[0])
    assert added[cell] == pytest.approx(0.05, rel=0.1)
    assert np.delete(added, cell).max() < 0.01


def test_the_ratio_to_the_noise_follows_the_noise_and_not_the_level_for_the_face():
    usual = take(heard(0, noise=1e-3)).snr_db
    assert take(heard(0, noise=1e-2)).snr_db == pytest.approx(usual - 20, abs=0.5)
    assert take(heard(0, noise=1e-3, distance_m=0.4), 0.4).snr_db == pytest.approx(usual, abs=0.5)


@pytest.mark.parametrize("periods", range(1, 8))
def test_a_shift_of_the_timing_as_by_an_underrun_is_noticed(periods):
    assert take(heard(0)).unbroken(70)
    assert not take(np.hstack([heard(0), heard(1024 * periods)])).unbroken(150)


@pytest.mark.parametrize("periods", [4, 15])
def test_so_is_a_gap_that_keeps_the_timing(periods):
    recording = heard(0)
    recording[:, 50 * PERIOD_FRAMES : (50 + periods) * PERIOD_FRAMES] = 0
    assert not take(recording).unbroken(70)


def test_steady_sonar_cancels_what_follows_and_spares_the_speech_band():
    speech = np.sin(np.arange(8 * PERIOD_FRAMES) * 2 * np.pi * 500 / RATE_HZ).astype(np.float32)
    before, after = np.split(heard(77, 8) + speech, [6 * PERIOD_FRAMES], axis=1)
    left = after - steady_sonar(before, after.shape[1])
    assert np.abs(left - speech[-after.shape[1] :]).max() < 1e-3


@pytest.mark.parametrize("distance_m", [0.05, 0.2, 0.5])
def test_no_simulated_door_gives_a_face_over_70_db_or_clips_with_a_prompt(distance_m):
    period = sonar_period(distance_m)
    levels_db = [Site(seed=seed).speaker_spl_db(period, distance_m) for seed in range(300)]
    assert MOST_SPL_DB - 6 < max(levels_db) <= MOST_SPL_DB
    assert np.abs(period).max() < 0.5


def test_even_its_fades_put_nothing_where_adults_hear():
    played = np.pad(sonar_test(), 4800)
    frames = played[: len(played) // 960 * 960].reshape(-1, 960)
    assert (
        band_db(frames[frames.any(axis=1)], 0, 16_000).max() < band_db(played, 17_000, 22_000) - 55
    )


@pytest.mark.parametrize(("distance_m", "noise_dba"), [(0.3, 35), (0.5, 45)])
def test_its_distortion_adds_under_a_decibel_to_the_speech_band(distance_m, noise_dba):
    def speech_band_db(period):
        door = SimulatedDoor(Site(noise_dba=noise_dba, seed=4))
        door.loop(period)
        return band_db(door.read(RATE_HZ), 100, 8000)

    assert np.all(speech_band_db(sonar_period(distance_m)) - speech_band_db(None) < 1)


def test_a_muffled_loudspeaker_or_loud_rain_is_named_as_a_problem():
    assert sonar_problem(sonar_snr_db(Site())) is None
    assert "refuses everyone" in sonar_problem(sonar_snr_db(MUFFLED))
    assert "often refuses" in sonar_problem(38)
    assert "refuses everyone" in sonar_problem(np.nan)
    assert sonar_snr_db(replace(Site(), rain_mm_h=20)) < sonar_snr_db(Site()) - 3
