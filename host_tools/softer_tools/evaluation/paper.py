"""The `paper` suite: Li et al.'s Voice-1 protocol, and the same with a fair impostor.

The paper gives each talker a height and a distance of their own, so its impostors never stand
where their victims do. Talkers are points in an empty room, and there is no echo ranging.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache, partial

import numpy as np

from softer.acoustics.rig import FURTHEST_M, NEAREST_M, RIGS
from softer.audio.sound import SPEECH_RATE_HZ, Samples, Sound
from softer.errors import BadAudio, BadInput
from softer.identity.decision import Reason
from softer.identity.screening import screen
from softer.identity.take import Speech, Take
from softer_tools.calibration.banks import starter_bank
from softer_tools.evaluation import charts, tables
from softer_tools.evaluation.rates import equal_error_rate, share
from softer_tools.evaluation.run import Run
from softer_tools.evaluation.suite_result import ResultTable, SuiteResult
from softer_tools.evaluation.systems import (
    EnrolledSpeaker,
    ScoredAttempt,
    System,
    SystemComparison,
    refused,
)
from softer_tools.evaluation.tables import ConditionResult
from softer_tools.evaluation.utterances import attempt_utterances, enrollment_utterances
from softer_tools.simulation.site import at_level, convolved
from softer_tools.simulation.voice_changes import shift_pitch

RIG = RIGS["pair-150"]
ROOM_M = (8.0, 6.0, 3.0)
HEIGHTS_M = (1.5, 2.0)
SEMITONES = (0.0, -1.0, -0.5, 0.5, 1.0)
# The paper gives neither the walls nor the spot, only that it is to one side of the room.
ABSORPTION, REFLECTIONS, SPOT_M = 0.35, 10, (2.0, 2.5)
# The distance is part of what tells the paper's talkers apart. One stated distance for everybody
# keeps it in the SFF.
STATED_M = 0.2
SPEAKERS, CLIPS, BORROWED_CLIPS = 12, 6, 2  # a borrowed place costs a take for every pair
QUICK_SPEAKERS, QUICK_CLIPS = 5, 3


@dataclass(frozen=True)
class _Position:
    height_m: float
    distance_m: float


def evaluate(run: Run) -> SuiteResult:
    if run.only:
        raise BadInput("the paper suite has no groups; leave out --only")
    corpus = run.corpus.first(QUICK_SPEAKERS if run.quick else SPEAKERS)
    run, speakers = replace(run, corpus=corpus), range(len(corpus.speakers))
    names = [speaker.name for speaker in corpus.speakers]
    people = run.map("enrolling", partial(_enroll, run), speakers)

    works = {
        f"own place, pitch {by:+g}" if by else "own place": partial(_in_own_place, run, people, by)
        for by in SEMITONES
    }
    works["victim's place"] = partial(_in_every_place, run, people)
    results = [
        ConditionResult(name, names, [a for each in run.map(name, work, speakers) for a in each])
        for name, work in works.items()
    ]
    own, borrowed = results[0], results[-1]
    curves = {
        name: [each.probe for each in own.attempts if each.speaker == speaker and each.probe]
        for speaker, name in enumerate(names[:4])
    }
    return SuiteResult(
        [
            f"Recorded speech ({corpus.name}, {len(names)} speakers), from point sources in a "
            "simulated 8 × 6 × 3 m room, on the paper's 150 mm pair.",
            "The paper reports 2.18 % for SFF alone, and 4.2 to 6.4 % with the pitch shifted.",
        ],
        [
            tables.equal_errors(results, [own, borrowed]),
            _at_own_threshold(own, borrowed),
            ResultTable(
                "Sound-field features",
                "Four attempts by each of four speakers, each in their own place.",
                figures=[charts.field_curves(curves, "SFF less one fixed curve, dB")],
            ),
        ],
    )


def _at_own_threshold(own: ConditionResult, borrowed: ConditionResult) -> ResultTable:
    trials = own.trials(System.FIELD)
    threshold = np.percentile(trials.false_scores, 100 - equal_error_rate(trials).percent)
    rows = []
    for result in (own, borrowed):
        trials = result.trials(System.FIELD)
        impostors = trials.speakers[np.nonzero(~trials.is_true)[0]]
        admitted = share(trials.false_scores > threshold, impostors)
        rows.append((result.condition, len(impostors), admitted))
    return ResultTable(
        "Impostors admitted by SFF alone",
        "Percent, at the threshold of equal errors for talkers in their own places.",
        ["condition", "false trials", "admitted"],
        rows,
    )


def _enroll(run: Run, speaker: int) -> EnrolledSpeaker:
    who, speeches = run.corpus.speakers[speaker], []
    for utterance in enrollment_utterances(run, who):
        if speech := _recorded(utterance.voice, _place(run, speaker)):
            speeches.append(speech)
    if not speeches:
        raise BadInput(f"{who.name}: no clip holds enough speech to enroll; leave them out")
    return _comparison(run).enroll(speeches)


def _in_own_place(
    run: Run, people: Sequence[EnrolledSpeaker], semitones: float, speaker: int
) -> list[ScoredAttempt]:
    clips = QUICK_CLIPS if run.quick else CLIPS
    return [
        _attempt(run, people, speaker, shift_pitch(utterance.voice, semitones), speaker)
        for utterance in attempt_utterances(run, run.corpus.speakers[speaker], clips)
    ]


def _in_every_place(
    run: Run, people: Sequence[EnrolledSpeaker], speaker: int
) -> list[ScoredAttempt]:
    """Against each person, the score from that person's own place."""
    attempts = []
    for utterance in attempt_utterances(run, run.corpus.speakers[speaker], BORROWED_CLIPS):
        tries = [_attempt(run, people, speaker, utterance.voice, at) for at in range(len(people))]
        scores = {system: np.diag([each.scores[system] for each in tries]) for system in System}
        attempts.append(replace(tries[speaker], scores=scores))
    return attempts


def _attempt(
    run: Run, people: Sequence[EnrolledSpeaker], speaker: int, voice: Sound, place_of: int
) -> ScoredAttempt:
    if speech := _recorded(voice, _place(run, place_of)):
        return _comparison(run).attempt(speech, speaker, people)
    return refused(speaker, len(people), Reason.BAD_AUDIO)


def _comparison(run: Run) -> SystemComparison:
    return SystemComparison(run, starter_bank(RIG.name))


def _place(run: Run, speaker: int) -> _Position:
    rng = run.rng("place", run.corpus.speakers[speaker].name)
    return _Position(rng.uniform(*HEIGHTS_M), rng.uniform(NEAREST_M, FURTHEST_M))


def _recorded(voice: Sound, place: _Position) -> Speech | None:
    samples = convolved(at_level(voice, SPEECH_RATE_HZ), _response(place))
    try:
        return screen(Take(Sound(samples, SPEECH_RATE_HZ), STATED_M))
    except BadAudio:
        return None


@cache
def _response(place: _Position) -> Samples:
    import pyroomacoustics  # takes two seconds

    room = pyroomacoustics.ShoeBox(
        ROOM_M,
        fs=SPEECH_RATE_HZ,
        materials=pyroomacoustics.Material(ABSORPTION),
        max_order=REFLECTIONS,
    )
    mouth_m = np.array([*SPOT_M, place.height_m])
    room.add_source(mouth_m)
    room.add_microphone_array((mouth_m - [place.distance_m, 0, 0] + RIG.microphones_m).T)
    room.compute_rir()
    frames = min(len(each[0]) for each in room.rir)
    return np.array([each[0][:frames] for each in room.rir], np.float32)
