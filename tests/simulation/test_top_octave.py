from dataclasses import replace

import numpy as np
import pytest

from softer_tools.simulation.build import BARE
from softer_tools.simulation.distortion import microphone_distortion, speaker_output
from softer_tools.simulation.door import SimulatedDoor
from softer_tools.simulation.room import PORCH
from softer_tools.simulation.scene import EMPTY
from softer_tools.simulation.site import Site
from softer_tools.simulation.top_octave import draw_top_octave
from tests.support.moving import RATE_HZ, line, tone

FLAT = Site(room=PORCH, build=BARE, noise_dba=-100)
WEAK = replace(FLAT, build=replace(BARE, top_octave=True))


def test_the_top_octave_is_weak_and_uneven_and_the_speech_band_is_unchanged():
    weak, flat = (np.fft.rfft(site.speaker_response(EMPTY, 20)) for site in (WEAK, FLAT))
    hz = np.linspace(0, 24_000, weak.shape[1])
    speech, top = (
        20 * np.log10(np.abs(weak[:, band] / flat[:, band]))
        for band in ((hz > 100) & (hz < 8000), (hz > 17_500) & (hz < 22_000))
    )
    assert np.abs(speech).max() < 0.1
    assert top.mean() < -3
    assert top.std(axis=1).min() > 1
    assert np.abs(top[0] - top[1]).max() > 1


def test_some_doors_lose_over_35_db_at_20_khz_and_some_under_10():
    hz = np.array([20_000.0])
    drawn = [draw_top_octave(seed) for seed in range(100)]
    gains = [each.speaker_response(hz)[0] * each.microphone_response(hz)[0, 0] for each in drawn]
    losses_db = -20 * np.log10(np.abs(gains))
    assert 0.05 < np.mean(losses_db > 35) < 0.25
    assert np.mean(losses_db < 10) > 0.05


def test_a_square_law_makes_a_difference_tone_and_no_alias():
    played = tone(18_000, 0.2, 0.4) + tone(19_100, 0.2, 0.4)
    for output in (
        speaker_output(played, 0.02),
        microphone_distortion(played[None], 0.02)[0],
    ):
        assert line(output, 1100) == pytest.approx(0.02 * 0.4**2, rel=0.02)
        for alias_hz in (48_000 - 2 * 18_000, 48_000 - 37_100, 3 * 18_000 - 48_000):
            assert line(output, alias_hz) < 1e-5  # folded, the first would be 1.6e-3


def test_loud_ultrasound_leaks_into_the_speech_band_as_the_square_of_its_level():
    def leak(site, peak):
        played = tone(18_000, 0.7, peak) + tone(19_100, 0.7, peak)
        return line(SimulatedDoor(site).record(len(played), played)[0, RATE_HZ // 5 :], 1100)

    assert leak(WEAK, 0.45) / leak(WEAK, 0.225) == pytest.approx(4, rel=0.15)
    assert leak(WEAK, 0.45) > 30 * leak(FLAT, 0.45)
