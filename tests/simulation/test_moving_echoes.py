from dataclasses import replace

import numpy as np
import pytest
from scipy import signal, special

from softer.acoustics.rig import RIGS
from softer.audio.loop import Loop
from softer.audio.sound import Sound
from softer.errors import BadInput
from softer_tools.simulation import rain
from softer_tools.simulation.attacks import PRESENTATIONS
from softer_tools.simulation.build import BARE, INEXACT
from softer_tools.simulation.door import SimulatedDoor
from softer_tools.simulation.motion import Articulation, Driver, Motion
from softer_tools.simulation.moving_parts import animation
from softer_tools.simulation.moving_parts.animation import Animation
from softer_tools.simulation.moving_parts.echoes import MovingEchoes
from softer_tools.simulation.moving_parts.passers_by import SPEED_M_S, PassersBy
from softer_tools.simulation.open_loop import record_challenge
from softer_tools.simulation.room import PORCH
from softer_tools.simulation.scene import (
    EMPTY,
    PHONE,
    PORTABLE_SPEAKER,
    Face,
    Pose,
    loudspeaker,
    moving,
    talker,
)
from softer_tools.simulation.site import Site, convolved
from softer_tools.simulation.sphere import scattered_pressure
from softer_tools.simulation.timeline import Timeline
from softer_tools.simulation.tracks import Tracks
from softer_tools.simulation.transducers import amplitude
from tests.support.moving import RATE_HZ, band_db, hum, line, sonar_noise, tone, vowel

SITE = Site(room=PORCH, build=BARE, noise_dba=-100)
STATUE = Pose(0.2, 0.01, -0.03, face=Face(glasses=True, hood=True), motion=Motion())
TALKING = replace(STATUE, motion=Motion(articulation=Articulation(0.01, 0.005, 0.004, 0.5)))
SPEED_OF_SOUND_M_S = 343.2


def added(played, animated, site=SITE):
    """What motion adds, with no noise."""
    playback = Timeline(1)
    playback.add(0, played[None])
    return MovingEchoes(site, animated, 20).render(playback, 0, len(played))


def static_echo(played, scene, without=EMPTY, site=SITE):
    response = site.speaker_response(scene, 20) - site.speaker_response(without, 20)
    return convolved(played, response)[:, : len(played)]


def plant_shift(monkeypatch, shift_m):
    """Move every part along x, by a function of time."""

    def moved(self, times_s, _):
        shifts_m = np.zeros((len(self.patches), 3, len(times_s)))
        shifts_m[:, 0] = shift_m(times_s)
        return shifts_m, np.ones((len(self.patches), len(times_s)))

    monkeypatch.setattr(animation._Person, "_moved", moved)
    monkeypatch.setattr(animation._Loudspeaker, "_moved", moved)


def test_a_still_scene_equals_the_static_response():
    played, scene = sonar_noise(0.2), talker(STATUE)
    assert added(played, Animation(scene)).std() < 1e-3 * static_echo(played, scene).std()


@pytest.mark.parametrize(("build", "share"), [(BARE, 0.2), (INEXACT, 0.35)])
def test_a_shifted_body_echoes_as_the_static_model_of_it_there_does(monkeypatch, build, share):
    plant_shift(monkeypatch, lambda _: 0.004)
    played, site = sonar_noise(0.2), replace(SITE, build=replace(build, top_octave=True))
    here, there = talker(STATUE), talker(replace(STATUE, distance_m=0.204))
    change = static_echo(played, there, here, site)
    error = added(played, Animation(here), site) - change
    assert np.all(error.std(axis=1) < share * change.std(axis=1))


@pytest.mark.parametrize(("hz", "speed_m_s"), [(18_000, 0.3), (21_500, -0.3)])
def test_a_velocity_shifts_the_echo_by_dopplers_law(monkeypatch, hz, speed_m_s):
    plant_shift(monkeypatch, lambda times_s: -speed_m_s * (times_s - 0.25))
    played, scene = tone(hz, 0.5), loudspeaker(Pose(0.5, motion=Motion()), PORTABLE_SPEAKER)
    echo = added(played, Animation(scene)) + static_echo(played, scene)
    bins_hz, density = signal.periodogram(echo[0], RATE_HZ, "hann", 8 * RATE_HZ)
    shift_hz = 2 * speed_m_s / SPEED_OF_SOUND_M_S * hz
    assert bins_hz[density.argmax()] - hz == pytest.approx(shift_hz, rel=0.02)


def test_a_cone_puts_the_bessel_sidebands_of_its_excursion_on_its_echo():
    pose, hz, played = Pose(0.4, motion=Motion()), 400, tone(20_000, 0.5)
    scene = loudspeaker(pose, PORTABLE_SPEAKER)
    animated = Animation(scene)
    animated.speak(hum(hz, peak=amplitude(94)), 0, 0)  # a peak of 1 Pa at 1 m
    excursion_m = 4 * np.pi / (1.2 * np.pi * 0.025**2 * (2 * np.pi * hz) ** 2)
    index = 4 * np.pi * excursion_m * 20_000 / SPEED_OF_SOUND_M_S
    hidden = loudspeaker(replace(pose, motion=Motion(driver=Driver(0.0))), PORTABLE_SPEAKER)
    site = replace(SITE, rig=RIGS["hat-flat"])  # whose microphones are one with their images
    heard = added(played, animated, site)[0]
    cone = line(static_echo(played, scene, hidden, site)[0], 20_000)
    for order in (-2, -1, 1, 2):
        at_hz = 20_000 + order * hz
        microphone = np.abs(SITE.microphones.response(np.array([at_hz, 20_000.0]))[0])
        expected = cone * special.jv(abs(order), index) * microphone[0] / microphone[1]
        assert line(heard, at_hz) == pytest.approx(expected, rel=0.1)


def test_a_mouth_that_starts_after_the_playback_was_queued_is_heard_to_move():
    def heard(pose):
        door = SimulatedDoor(SITE)
        door.scene = talker(pose)
        door.play(tone(20_000, 1.5))
        door.read(RATE_HZ // 2)
        door.say(vowel(700, 1200), after_s=0.5)
        return door.read(RATE_HZ)[0]

    before, during = np.split(heard(TALKING) - heard(STATUE), [RATE_HZ // 5])
    assert np.abs(before).max() <= 2**-15
    assert band_db(during, 19_950, 20_050) > 40


def test_someone_who_arrives_after_the_playback_was_queued_is_heard_there():
    early, late = SimulatedDoor(SITE), SimulatedDoor(SITE)
    early.scene = scene = talker(moving(STATUE, np.random.default_rng(0)))
    for door in (early, late):
        door.record(RATE_HZ // 4, sonar_noise(1))
        door.scene = scene
        door.read(RATE_HZ // 10)
    assert np.abs(early.read(9600) - late.read(9600)).max() <= 2 * 2**-15


def test_moving_sound_is_the_same_however_it_is_cut_into_plays_and_reads(monkeypatch):
    monkeypatch.setattr("softer_tools.simulation.transducers.SELF_NOISE_DB", -100)
    site = replace(
        SITE, build=replace(BARE, top_octave=True), rain_mm_h=5, passers_by_per_minute=20
    )
    whole, pieces = SimulatedDoor(site), SimulatedDoor(site)
    for door in (whole, pieces):
        door.scene = PRESENTATIONS["shaken"](moving(STATUE, np.random.default_rng(1)), PHONE)
        door.say(vowel(700, 1200))
    played = sonar_noise(0.6)
    heard = [pieces.record(len(piece), piece) for piece in np.split(played, [1, 50, 700, 9000])]
    assert np.abs(np.hstack(heard) - whole.record(len(played), played)).max() <= 2 * 2**-15


def test_motion_leaves_the_speech_band_alone():
    scene = talker(moving(STATUE, np.random.default_rng(0)))
    heard = added(sonar_noise(0.5) + tone(1000, 0.5), Animation(scene))
    assert np.all(band_db(heard, 0, 15_000) < band_db(heard, 17_000, 23_000) - 60)


def test_a_passer_by_raises_the_pitch_on_coming_and_lowers_it_on_going():
    site, played = replace(SITE, passers_by_per_minute=10), tone(20_000, 5)
    echo = added(played, Animation(EMPTY), site)[0]
    for second, sign in ((1.5, 1), (4.0, -1)):
        part = echo[round(second * RATE_HZ) :][: RATE_HZ // 2]
        hz, density = signal.periodogram(part, RATE_HZ, "hann")
        speed_m_s = sign * (np.average(hz, weights=density) / 20_000 - 1) * SPEED_OF_SOUND_M_S / 2
        assert 0.3 < speed_m_s < SPEED_M_S[1]


@pytest.mark.parametrize("per_minute", [3, 25])
def test_people_pass_at_the_stated_rate(per_minute):
    people = PassersBy(per_minute, 0).tracks(np.array([0.0, 1200.0]))
    assert len(people) == pytest.approx(20 * per_minute, rel=0.25)


def test_a_small_ball_echoes_as_the_exact_series_says_a_drop_does():
    drops = rain.Rain(5, 0)
    drops.diameters_mm[:] = 1.0
    tracks = drops.tracks(np.array([rain.SLOT_S / 2]))
    drop = Tracks(np.array([[[0.3], [0.0], [0.0]]]), tracks.radii_m[:1], tracks.gains[:1])
    gain = SITE._air(RATE_HZ, 20).rays(drop)[1][0, 0, 0]
    wavenumbers = np.array([2 * np.pi * 20_000 / SPEED_OF_SOUND_M_S])
    places_m = np.array([SITE.rig.speaker_m, SITE.rig.microphones_m[0]]) - [0.3, 0, 0]
    exact = scattered_pressure(wavenumbers, 0.0005, places_m[:1], places_m[1:])
    assert gain == pytest.approx(np.abs(exact).item(), rel=0.1)


def test_heavier_rain_has_larger_drops_and_more_noise_in_the_top_octave():
    assert rain.Rain(20, 0).diameters_mm.mean() > 1.5 * rain.Rain(1, 0).diameters_mm.mean()
    light, heavy = (
        band_db(
            replace(SITE, rain_mm_h=rate).background(0, 6 * RATE_HZ, RATE_HZ)[0], 17_500, 22_000
        )
        for rate in (2, 20)
    )
    assert light > 35
    assert heavy - light == pytest.approx(10, abs=3)


def test_a_negative_rate_of_rain_is_refused():
    with pytest.raises(BadInput, match="zero or more"):
        Site(rain_mm_h=-1)


def test_the_open_loop_records_the_prompt_and_then_the_answer_under_the_sonar():
    door = SimulatedDoor(SITE)
    door.scene = talker(Pose(0.2))
    prompt, rng = tone(5000, 0.3), np.random.default_rng(0)
    listening, answer = record_challenge(door, prompt, vowel(700, 1200), 0.2, rng)
    assert band_db(listening[0], 100, 4000) + 15 < band_db(answer[0], 100, 4000)
    assert min(band_db(each[0], 17_000, 21_000) for each in (listening, answer)) > 60


def test_a_loop_sounds_like_the_same_samples_played_with_whatever_else_plays():
    period, prompt = tone(18_000, 0.01), tone(700, 0.2)
    looping, playing = SimulatedDoor(SITE), SimulatedDoor(SITE)
    looping.loop(period)
    heard = [looping.record(RATE_HZ // 2, prompt)]
    looping.loop(None)
    heard.append(looping.read(RATE_HZ // 2))
    mixed = Loop(period, 0).faded_from(RATE_HZ // 2).samples(0, RATE_HZ)
    mixed[: len(prompt)] += prompt
    assert band_db(np.hstack(heard) - playing.record(RATE_HZ, mixed), 0, 24_000).max() < 39


@pytest.mark.parametrize("make_scene", [talker, loudspeaker])
def test_a_sibilant_reaches_the_top_octave_from_a_mouth_and_a_loudspeaker_alike(make_scene):
    hiss = Sound(np.random.default_rng(0).standard_normal((1, 8000), np.float32), 16_000)
    door = SimulatedDoor(SITE)
    door.scene = make_scene(Pose(0.2, motion=Motion(articulation=Articulation(frication_db=-20))))
    door.say(hiss)
    heard = door.read(RATE_HZ // 2)[0]
    port_db = 6  # the microphones' resonance
    fall_db = band_db(heard, 19_000, 21_000) - band_db(heard, 5000, 7000)
    assert fall_db == pytest.approx(port_db - 20, abs=3)
