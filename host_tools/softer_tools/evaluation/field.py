"""The `field` suite: the right voice from the wrong place, with a face in range, on each rig."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from softer.acoustics.rig import RIGS, rig_named
from softer.audio.sound import Sound
from softer.errors import BadAudio
from softer.identity.field import field_check
from softer.identity.screening import screen
from softer_tools.evaluation import charts
from softer_tools.evaluation.conditions import QUICK
from softer_tools.evaluation.rates import share
from softer_tools.evaluation.run import Run
from softer_tools.evaluation.suite_result import Cell, ResultTable, SuiteResult
from softer_tools.evaluation.utterances import attempt_utterances
from softer_tools.evaluation.visits import DoorSetup, SampleSize, enrollment_speeches
from softer_tools.simulation import scene
from softer_tools.simulation.bench import Bench
from softer_tools.simulation.room import Room
from softer_tools.simulation.scene import Pose, Scene
from softer_tools.simulation.site import SPEECH_DB
from softer_tools.simulation.transducers import WIDEST_MISMATCH_DB

FULL = SampleSize(speakers=18, attempts=8)
ROOMS = (Room(), Room(3.0, 3.4, 2.4, absorption=0.2), Room(6.0, 7.0, 3.0, absorption=0.5))
FURTHEST_M, WIDEST_DEG = 2.5, 80.0
LOUDEST_DB = 80.0  # SPL at 1 m: a shout


@dataclass(frozen=True, eq=False)
class _FieldTrial:
    source: str
    speaker: int
    probe: field_check.FieldProbe
    refused: bool


def evaluate(run: Run) -> SuiteResult:
    size = QUICK if run.quick else FULL
    speakers = range(len(run.corpus.speakers[: size.speakers]))
    rows: list[list[Cell]] = []
    figures = []
    for rig in map(rig_named, run.only or RIGS):
        work = partial(_trials, run, DoorSetup(rig), size)
        trials = [trial for each in run.map(rig.name, work, speakers) for trial in each]
        groups = {source: [t for t in trials if t.source == source] for source in _SOURCES}
        curves = {source: [trial.probe for trial in group] for source, group in groups.items()}
        figures.append(charts.field_curves(curves, f"{rig.name}: SFF less the bank's, dB"))
        groups["far, both"] = groups["far, ahead"] + groups["far, aside"]
        for source, group in groups.items():
            refused = np.array([trial.refused for trial in group])
            rate = share(refused, np.array([trial.speaker for trial in group])) if group else None
            rows.append([rig.name, source, len(group), rate])
    return SuiteResult(
        [
            f"Recorded speech ({run.corpus.name}, {len(speakers)} speakers), simulated doors in "
            f"{len(ROOMS)} rooms. The sound is always the enrolled person's own voice."
        ],
        [
            ResultTable(
                "Refused by the field check",
                f"Percent. Far sources are a television or a shout, half at exactly 1 m and half "
                f"up to {FURTHEST_M:g} m away, at {SPEECH_DB:g} to {LOUDEST_DB:g} dB SPL. Takes "
                "that ranging or the speech detector refused first are left out.",
                ["rig", "source", "trials", "refused"],
                rows,
                figures,
            )
        ],
    )


def _trials(run: Run, setup: DoorSetup, size: SampleSize, speaker: int) -> list[_FieldTrial]:
    who = run.corpus.speakers[speaker]
    mismatch_db = WIDEST_MISMATCH_DB * (speaker % len(ROOMS) - 1)
    setup = replace(setup, room=ROOMS[speaker % len(ROOMS)], mismatch_db=mismatch_db)
    bench = setup.bench(run.seed)
    speeches = enrollment_speeches(run, setup, who)
    template = field_check.enroll([field_check.measure(speech, bench.bank) for speech in speeches])
    trials = []
    for index, utterance in enumerate(attempt_utterances(run, who, size.attempts)):
        for source, staged in _SOURCES.items():
            rng = run.rng(source, who.name, index)
            if probe := _probe(bench, utterance.voice, rng, *staged(scene.draw_pose(rng), rng)):
                passed = field_check.margin(probe, template) >= 0
                trials.append(_FieldTrial(source, speaker, probe, not passed))
    return trials


def _probe(
    bench: Bench, voice: Sound, rng: np.random.Generator, staged: Scene, level_db: float
) -> field_check.FieldProbe | None:
    try:
        return field_check.measure(
            screen(bench.take(voice, rng, staged, level_db=level_db)), bench.bank
        )
    except BadAudio:
        return None


def _far(widest_deg: float, pose: Pose, rng: np.random.Generator) -> tuple[Scene, float]:
    bearing_deg = rng.uniform(-widest_deg, widest_deg)
    distance_m = rng.choice([1.0, rng.uniform(1.0, FURTHEST_M)])
    # No further to the side than the narrowest room allows.
    distance_m /= max(1.0, distance_m * abs(np.sin(np.radians(bearing_deg))) / 1.2)
    radiator = scene.TELEVISION if rng.random() < 0.5 else scene.HEAD
    level_db = rng.uniform(SPEECH_DB, LOUDEST_DB)
    return scene.far_source(pose, distance_m, bearing_deg, radiator), level_db


def _beside(pose: Pose, rng: np.random.Generator) -> tuple[Scene, float]:
    radiator = scene.PHONE if rng.random() < 0.5 else scene.PORTABLE_SPEAKER
    return scene.loudspeaker_beside(pose, radiator), SPEECH_DB


_SOURCES: dict[str, Callable[[Pose, np.random.Generator], tuple[Scene, float]]] = {
    "true attempts": lambda pose, _: (scene.talker(pose), SPEECH_DB),
    "far, ahead": partial(_far, 0.0),
    "far, aside": partial(_far, WIDEST_DEG),
    "loudspeaker beside the face": _beside,
}
