"""Speakers enroll at a simulated door and come back to it, under one condition at a time."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache, partial
from pathlib import Path

import numpy as np

from softer.acoustics.rig import DEFAULT_RIG, FURTHEST_M, NEAREST_M, Rig
from softer.audio.files import read_sound
from softer.audio.sound import SPEECH_RATE_HZ, Sound
from softer.errors import BadAudio, BadInput
from softer.identity.decision import Reason
from softer.identity.screening import screen
from softer.identity.take import Speech, Take
from softer_tools.evaluation.corpus import Speaker
from softer_tools.evaluation.run import Run
from softer_tools.evaluation.systems import (
    EnrolledSpeaker,
    ScoredAttempt,
    SystemComparison,
    refused,
)
from softer_tools.evaluation.tables import ConditionResult
from softer_tools.evaluation.utterances import (
    Utterance,
    attempt_utterances,
    enrollment_utterances,
)
from softer_tools.simulation.bench import Bench, NoFace
from softer_tools.simulation.calibration import calibrate, fit_for_sonar
from softer_tools.simulation.door import SimulatedDoor
from softer_tools.simulation.people import Person, draw_person
from softer_tools.simulation.room import Room
from softer_tools.simulation.scene import Pose, Scene, talker
from softer_tools.simulation.site import Site
from softer_tools.simulation.transducers import WIDEST_MISMATCH_DB

ENROLLMENT_TRIES = 3  # of each take: guided enrollment asks again
SNR_DB = 10.0
_ENROLLMENT_SEED = "enrolment"  # hashed into a seed: any other spelling changes every figure


class NothingToEnroll(BadInput):
    """The door refused every take of a speaker's enrollment."""


@dataclass(frozen=True)
class SampleSize:
    """How much of the corpus a condition uses; `None` is all."""

    speakers: int | None = None
    attempts: int | None = None


@dataclass(frozen=True)
class DoorSetup:
    """A door, and where people stand at it."""

    rig: Rig = DEFAULT_RIG
    room: Room = Room()  # noqa: RUF009 (frozen)
    mismatch_db: float = WIDEST_MISMATCH_DB
    bank_spacing_m: float | None = None  # calibration's own positions without
    rate_hz: int = SPEECH_RATE_HZ  # what the recording is cut down to
    distance_m: float | None = None  # drawn for each take without
    height_m: float | None = None  # of the mouth over the rig; each person's own without
    noise: Path | None = None  # mixed in at `SNR_DB`, in place of the usual background
    noise_dba: float = Site.noise_dba
    files: bool = False  # with a stated distance, and no ambient sample

    def bench(self, seed: int) -> Bench:
        site = fit_for_sonar(Site(self.rig, self.room, mismatch_db=self.mismatch_db, seed=seed))
        calibrated = _calibrated(site, self.bank_spacing_m)
        noise = _noise(self.noise) if self.noise else None
        return calibrated.changed(replace(site, noise=noise, noise_dba=self.noise_dba))

    def pose(self, person: Person, rng: np.random.Generator) -> Pose:
        there = person if self.height_m is None else replace(person, height_m=self.height_m)
        return there.pose(rng, self.distance_m)

    def take(
        self, bench: Bench, utterance: Utterance, person: Person, rng: np.random.Generator
    ) -> Take:
        scene = talker(self.pose(person, rng))
        if self.files:
            return as_file(bench, utterance.voice, scene, rng)
        take = bench.take(utterance.voice, rng, scene, snr_db=SNR_DB if self.noise else None)
        ambient = take.ambient and take.ambient.resampled(self.rate_hz)
        return replace(take, sound=take.sound.resampled(self.rate_hz), ambient=ambient)


def as_file(bench: Bench, voice: Sound, scene: Scene, rng: np.random.Generator) -> Take:
    distance_m = float(np.clip(scene.range_m, *bench.bank.span_m))
    return replace(bench.take(voice, rng, scene, distance_m=distance_m), ambient=None)


CLEAN_FILES = DoorSetup(room=Room(absorption=0.9), height_m=0.0, noise_dba=0.0, files=True)


@dataclass(frozen=True)
class Condition:
    group: str
    name: str
    size: SampleSize
    enrolled: DoorSetup = DoorSetup()
    tested: DoorSetup = DoorSetup()
    change: Callable[[Sound, np.random.Generator], Sound] | None = None  # to the voice, when tested
    reconstructed: bool = True
    roster_sizes: tuple[int, ...] = ()


def selected(run: Run, conditions: Sequence[Condition]) -> list[Condition]:
    groups = run.groups(dict.fromkeys(condition.group for condition in conditions))
    return [each for each in conditions if each.group in groups]


def measure(run: Run, conditions: Sequence[Condition]) -> list[ConditionResult]:
    enrolled: dict[DoorSetup, list[EnrolledSpeaker]] = {}
    results = []
    for condition in conditions:
        speakers = run.corpus.speakers[: condition.size.speakers]
        people = enrolled.setdefault(condition.enrolled, [])
        if missing := speakers[len(people) :]:
            people += run.map("enrolling", partial(_enroll, run, condition.enrolled), missing)
        sizes = tuple(size for size in condition.roster_sizes if size < len(speakers))
        work = partial(
            _attempts, run, replace(condition, roster_sizes=sizes), people[: len(speakers)]
        )
        attempts = run.map(condition.name, work, range(len(speakers)))
        names = [speaker.name for speaker in speakers]
        results.append(
            ConditionResult(condition.name, names, [a for each in attempts for a in each])
        )
    return results


def person_of(run: Run, speaker: Speaker) -> Person:
    return draw_person(run.rng("height", speaker.name))


def enrollment_speeches(run: Run, setup: DoorSetup, speaker: Speaker) -> list[Speech]:
    bench, speeches = setup.bench(run.seed), []
    for index, utterance in enumerate(enrollment_utterances(run, speaker)):
        rng = run.rng(_ENROLLMENT_SEED, speaker.name, index)
        for _ in range(ENROLLMENT_TRIES):
            with suppress(BadAudio):
                take = setup.take(bench, utterance, person_of(run, speaker), rng)
                speeches.append(screen(replace(take, digits=utterance.digits)))
                break
    if not speeches:
        raise NothingToEnroll(
            f"{speaker.name}: no clip holds enough speech to enroll; leave them out"
        )
    return speeches


def _enroll(run: Run, setup: DoorSetup, speaker: Speaker) -> EnrolledSpeaker:
    comparison = SystemComparison(run, setup.bench(run.seed).bank)
    return comparison.enroll(enrollment_speeches(run, setup, speaker))


def _attempts(
    run: Run, condition: Condition, people: Sequence[EnrolledSpeaker], speaker: int
) -> list[ScoredAttempt]:
    """The same speaker and clip draw the same pose in every condition, so rows can be compared."""
    who, sizes = run.corpus.speakers[speaker], condition.roster_sizes
    bench = condition.tested.bench(run.seed)
    comparison, attempts = SystemComparison(run, bench.bank), []
    for index, utterance in enumerate(attempt_utterances(run, who, condition.size.attempts)):
        if condition.change:
            voice = condition.change(utterance.voice, run.rng("voice", who.name, index))
            utterance = replace(utterance, voice=voice)
        rng = run.rng("attempt", who.name, index)
        try:
            take = condition.tested.take(bench, utterance, person_of(run, who).returning(rng), rng)
            if not condition.reconstructed:
                take = replace(take, distance_m=condition.enrolled.distance_m or take.distance_m)
            attempts.append(
                comparison.attempt(screen(take), speaker, people, utterance.digits, sizes, index)
            )
        except BadAudio as error:
            reason = Reason.NO_FACE if isinstance(error, NoFace) else Reason.BAD_AUDIO
            attempts.append(refused(speaker, len(people), reason, sizes))
    return attempts


@cache
def _calibrated(site: Site, spacing_m: float | None) -> Bench:
    if spacing_m is None:
        return Bench(site)
    distances_m = np.arange(NEAREST_M, FURTHEST_M + spacing_m / 2, spacing_m)
    return Bench(site, calibrate(SimulatedDoor(site), distances_m.tolist()))


@cache
def _noise(path: Path) -> Sound:
    return read_sound(path)
