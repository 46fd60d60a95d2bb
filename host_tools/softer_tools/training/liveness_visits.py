"""Simulated visits of people and of loudspeakers, at doors that no evaluation uses."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np
from scipy import signal

from softer.acoustics.ranging import Presence
from softer.acoustics.rig import RIGS
from softer.acoustics.sonar import SonarTake
from softer.audio.files import read_sound
from softer.audio.sound import DOOR_RATE_HZ, SPEECH_RATE_HZ, Samples, Sound
from softer.door.audio_session import AMBIENT_S, RANGE_RETRIES
from softer.errors import BadAudio
from softer.identity.digits.script import CHALLENGE_LENGTH
from softer.identity.liveness.liveness_check import LEAST_LISTENING_S
from softer.identity.screening import screen
from softer.identity.take import Speech, Take
from softer_tools.evaluation.corpus import read_voice
from softer_tools.evaluation.live_door import english_prompts
from softer_tools.evaluation.utterances import draw_digits
from softer_tools.simulation import scene
from softer_tools.simulation.attacks import PRESENTATIONS
from softer_tools.simulation.bench import Bench
from softer_tools.simulation.build import COVERED, INEXACT
from softer_tools.simulation.door import SimulatedDoor
from softer_tools.simulation.open_loop import record_challenge
from softer_tools.simulation.people import draw_person
from softer_tools.simulation.site import Site, draw_temperature
from softer_tools.simulation.voice_changes import shift_pitch
from softer_tools.training.field import ROOMS
from softer_tools.voices.clips import joined

LIVE = "live"
VISITS = 16  # at each door
# A mime is left out: teaching the check to refuse one would refuse people who speak.
KINDS = {
    LIVE: 0.48,
    "on a stand": 0.01,
    "in the hand": 0.09,
    "shaken": 0.08,
    "moved in time": 0.04,
    "beside a silent face": 0.07,
    "beside a chewing face": 0.05,
    "apart from a silent face": 0.11,
    "apart from a chewing face": 0.07,
}
_RIG_SHARES, _ROOM_SHARES = (0.6, 0.2, 0.2), (0.4, 0.1, 0.1, 0.4)  # a ringing room is slow to make
_PROMPTED_DIGITS = (0, 3, 4, 5, 5, 5)  # for the challenge off, and for prompts of other lengths
_LEVEL_DB, _NOISE_DBA = (55.0, 65.0), (50.0, 62.0)
_LONGEST_WAIT_S = 3600.0  # so that each visit has its own rain and passers-by
# A corpus is from one sitting, and a person is not the same each day. Standard deviations:
_DAILY_SEMITONES, _DAILY_BASS_DB, _BASS_HZ = 1.0, 2.5, 300.0

Corpora = Sequence[
    tuple[float, Sequence[Sequence[Path]]]
]  # a share of visits, and clips by speaker


@dataclass(frozen=True, eq=False)
class TrainingVisit:
    kind: str
    enrolled: Speech  # the same voice on another day, from a mouth
    answers: Sequence[tuple[Speech, SonarTake]]


def door_visits(corpora: Corpora, noises: Sequence[Path], seed: int) -> Iterator[TrainingVisit]:
    rng = np.random.default_rng(seed)
    bench = _draw_bench(noises, seed, rng)
    for number in range(VISITS):
        _, speakers = corpora[rng.choice(len(corpora), p=[share for share, _ in corpora])]
        with suppress(BadAudio):
            yield _visit(bench, speakers[int(rng.integers(len(speakers)))], number, rng)


def _draw_bench(noises: Sequence[Path], seed: int, rng: np.random.Generator) -> Bench:
    rig = RIGS[rng.choice(list(RIGS), p=_RIG_SHARES)]
    room = ROOMS[rng.choice(len(ROOMS), p=_ROOM_SHARES)]
    site = Site(rig, room, seed=seed, build=COVERED if rng.random() < 0.75 else INEXACT)
    noise = read_sound(noises[int(rng.integers(len(noises)))])
    surroundings = (
        site,
        replace(site, rain_mm_h=rng.uniform(1, 6)),
        replace(site, passers_by_per_minute=10.0),
        replace(site, noise=noise, noise_dba=rng.uniform(*_NOISE_DBA)),
    )
    return Bench(surroundings[rng.choice(len(surroundings), p=(0.6, 0.1, 0.15, 0.15))])


def _visit(
    bench: Bench, clips: Sequence[Path], number: int, rng: np.random.Generator
) -> TrainingVisit:
    kind = str(rng.choice(list(KINDS), p=list(KINDS.values())))
    size = None if kind == LIVE else str(rng.choice(list(scene.LOUDSPEAKERS)))
    door = SimulatedDoor(bench.site, number)
    door.skip(rng.uniform(0, _LONGEST_WAIT_S))
    door.temperature_c = draw_temperature(rng)
    pose = scene.moving(draw_person(rng).pose(rng), rng)
    door.scene = PRESENTATIONS[kind](pose, scene.LOUDSPEAKERS[size]) if size else scene.talker(pose)
    found = bench.range(door.scene, rng, door.temperature_c, RANGE_RETRIES)
    if found.presence is not Presence.FACE:
        raise BadAudio("no face")
    enrolled = screen(bench.take(_voice(clips, rng, 2), rng, distance_m=found.distance_m))
    today = partial(_changed, rng.normal(0, _DAILY_SEMITONES), rng.normal(0, _DAILY_BASS_DB))
    level_db, answers = rng.uniform(*_LEVEL_DB), []
    prompted = rng.choice(_PROMPTED_DIGITS)
    for _ in range(2):
        ambient = Sound(door.read(round(AMBIENT_S * DOOR_RATE_HZ)), DOOR_RATE_HZ)
        prompt = english_prompts().invitation(draw_digits(rng)[:prompted], LEAST_LISTENING_S)
        voice = today(_voice(clips, rng))
        listening, answer = record_challenge(door, prompt, voice, found.distance_m, rng, level_db)
        door.skip(1.0)
        speech = screen(Take(Sound(answer, DOOR_RATE_HZ), found.distance_m, ambient))
        answers.append((speech, SonarTake.of(listening, answer, found.distance_m)))
    return TrainingVisit(kind, enrolled, answers)


def _voice(clips: Sequence[Path], rng: np.random.Generator, answers: int = 1) -> Sound:
    """Single words joined by pauses, or else a stretch of one longer clip."""
    first = read_voice(clips[int(rng.integers(len(clips)))])
    if len(first) <= SPEECH_RATE_HZ * 1.1:
        rest = rng.integers(len(clips), size=answers * CHALLENGE_LENGTH - 1)
        words = [first, *(read_voice(clips[index]) for index in rest)]
        return _mono(joined(words, rng, (0.03, rng.uniform(0.1, 0.6))))
    frames = round(answers * rng.uniform(2.0, 3.5) * SPEECH_RATE_HZ)
    start = rng.integers(max(len(first) - frames, 1))
    return _mono(first[start : start + frames])


def _changed(semitones: float, bass_db: float, voice: Sound) -> Sound:
    samples = shift_pitch(voice, semitones).samples[0]
    bass = signal.lfilter(*signal.butter(1, _BASS_HZ, fs=SPEECH_RATE_HZ), samples)
    return _mono(samples + (10 ** (bass_db / 20) - 1) * bass)


def _mono(samples: Samples) -> Sound:
    return Sound(samples.astype(np.float32)[None], SPEECH_RATE_HZ)
