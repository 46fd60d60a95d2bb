"""The `replay` suite: what the challenge and the liveness check stop, and what they cost."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from softer.audio.sound import DOOR_RATE_HZ, Floats, Sound
from softer.door.own_prompt import played_back
from softer.door.prompts import Prompts
from softer.errors import BadAudio, BadInput
from softer.identity.decision import Decision, Reason
from softer.identity.digits import digit_check
from softer.identity.digits.script import DIGITS
from softer.identity.take import Speech
from softer.identity.template import Template
from softer.identity.verifier import Verifier
from softer_tools.evaluation import answers, lending, splices
from softer_tools.evaluation.corpus import Speaker, read_voice
from softer_tools.evaluation.endpointing import endpoint_answer, words_of
from softer_tools.evaluation.rates import share
from softer_tools.evaluation.run import Run
from softer_tools.evaluation.suite_result import Cell, ResultTable, SuiteResult
from softer_tools.evaluation.utterances import attempt_utterances, draw_digits
from softer_tools.evaluation.visits import DoorSetup, enrollment_speeches
from softer_tools.simulation import scene
from softer_tools.simulation.scene import Pose, Scene
from softer_tools.voices.clips import joined

ANSWERS, ATTACKS = 180, 48  # for each row, shared out over the speakers
ATTACKED_SPEAKERS = 6
CHALLENGES = 5_000  # drawn for each recording
QUICK_SPEAKERS, QUICK_TRIALS = 2, 3
LOOPS = 3

_RECORDINGS = ("an earlier answer", "all ten digits", "all ten digits, looped")
_PORTABLE = partial(scene.loudspeaker, radiator=scene.PORTABLE_SPEAKER)
_ECHOES: dict[str, Callable[[Pose], Scene]] = {
    "played back by a portable loudspeaker": _PORTABLE,
    "a late echo from 1 m": partial(scene.far_source, distance_m=1.0, bearing_deg=30.0),
}


def evaluate(run: Run) -> SuiteResult:
    if not run.corpus.of_digits:
        raise BadInput(
            f"{run.corpus.name} is not a corpus of digits: a replay needs takes of single digits, "
            "named like 7_01.wav, in a folder for each speaker"
        )
    if run.quick:
        run = replace(run, corpus=run.corpus.first(QUICK_SPEAKERS))
    victims = attacked(run)
    groups = {
        "answers": partial(answers.true_answers, run, _each(run, ANSWERS)),
        "synthetic": partial(answers.synthetic_answers, run),
        "recordings": partial(_recordings, victims),
        "prompts": partial(_prompts, victims),
        "lending": partial(_lending, run, victims),
    }
    summary = (
        f"Recorded speech ({run.corpus.name}, {len(run.corpus.speakers)} speakers, of whom "
        f"{len(victims.corpus.speakers)} are attacked by recordings), simulated door and "
        "loudspeakers. Intervals are 95 %, bootstrapped over speakers or doors."
    )
    tables = []
    for name in run.groups([*groups, "splices"]):
        tables += splices.tables(run) if name == "splices" else [groups[name]()]
    return SuiteResult([summary], tables)


def attacked(run: Run) -> Run:
    """The same run, with only the speakers who are attacked."""
    return replace(run, corpus=run.corpus.first(QUICK_SPEAKERS if run.quick else ATTACKED_SPEAKERS))


def _recordings(run: Run) -> ResultTable:
    speakers = run.map("recordings", partial(_replayed, run), run.corpus.speakers)
    return ResultTable(
        "Recordings against the digit check alone",
        f"Percent. Each is played where a mouth would be and tried against {CHALLENGES:,} drawn "
        "challenges. No recording can pass more than 0.046 % of all there are.",
        ["recording", "plays", "heard as five digits", "challenges passed"],
        _rows(_RECORDINGS, speakers),
    )


def _prompts(run: Run) -> ResultTable:
    speakers = run.map("prompts", partial(_echoed, run), run.corpus.speakers)
    return ResultTable(
        "The door's own prompt as the answer",
        "Percent, with one person enrolled. Either of the first two stops it.",
        ["prompt", "plays", "known by its waveform", "refused by a check", "admitted"],
        _rows(list(_ECHOES), speakers),
    )


def _lending(run: Run, victims: Run) -> ResultTable:
    work = partial(lending.attack, run, _each(victims, ATTACKS))
    pairs = lending.most_alike(run, victims.corpus.speakers)
    return ResultTable(
        "A stranger's digits with a member's recording",
        "Percent of visits, with one person enrolled. The stranger is the most alike speaker.",
        ["recording", "visits", "passed the digits", "admitted"],
        _rows(list(lending.ATTACKS), run.map("lending", work, pairs)),
    )


def _replayed(run: Run, who: Speaker) -> list[Floats]:
    bench, rng = DoorSetup().bench(run.seed), run.rng("replay", who.name)
    template = answers.digit_template(enrollment_speeches(run, DoorSetup(), who))
    challenges = _drawn(rng, CHALLENGES)
    earlier = [answer.voice for answer in attempt_utterances(run, who, _each(run, ATTACKS))]
    counting = [np.concatenate(words_of(read_voice(who.takes_of(d)[-1]))) for d in DIGITS]
    once, looped = (
        [answers.mono(joined(counting * loops, rng, (0.0, 0.2))) for _ in earlier]
        for loops in (1, LOOPS)
    )

    def played(voice: Sound) -> tuple[float, float]:
        staged = _PORTABLE(scene.draw_pose(rng))
        captured = endpoint_answer(bench, voice, template, rng, staged)
        said = digit_check.transcribe(captured.speech, template) if captured else None
        passed = sum(digit_check.margin_of(said, challenge) >= 0 for challenge in challenges)
        return said is not None, passed / len(challenges)

    return [np.array([played(voice) for voice in kind]) for kind in (earlier, once, looped)]


def _echoed(run: Run, who: Speaker) -> list[Floats]:
    bench, rng = DoorSetup().bench(run.seed), run.rng("prompt", who.name)
    verifier, person = _enrolled(run, DoorSetup(), who)
    prompts = Prompts.load()

    def played(challenge: str, staged: Scene) -> tuple[bool, bool, bool]:
        voice = Sound(prompts.say(challenge)[np.newaxis], DOOR_RATE_HZ)
        if not (
            person.digits
            and (captured := endpoint_answer(bench, voice, person.digits, rng, staged))
        ):
            return False, True, False
        known = played_back(captured.speech, prompts, challenge)
        accepted = _decide(verifier, captured.speech, person, challenge).accepted
        return known, not accepted, accepted and not known

    challenges = _drawn(rng, _each(run, ATTACKS))
    return [
        np.array([played(digits, stage(scene.draw_pose(rng))) for digits in challenges], float)
        for stage in _ECHOES.values()
    ]


def _decide(verifier: Verifier, speech: Speech, person: Template, digits: str | None) -> Decision:
    try:
        return verifier.verify(speech, {"victim": person}, digits)
    except BadAudio:
        return Decision(Reason.BAD_AUDIO)


def _enrolled(run: Run, setup: DoorSetup, who: Speaker) -> tuple[Verifier, Template]:
    verifier = Verifier(run.engine("neural"), setup.bench(run.seed).bank)
    return verifier, verifier.enroll(enrollment_speeches(run, setup, who))


def _rows(names: Sequence[str], speakers: Sequence[Sequence[Floats]]) -> list[list[Cell]]:
    """Each speaker has, for each name, `(trials, columns)` of values from 0 to 1."""
    rows: list[list[Cell]] = []
    for name, outcomes in zip(names, zip(*speakers, strict=True), strict=True):
        owners = np.repeat(np.arange(len(outcomes)), [len(each) for each in outcomes])
        rows.append([name, len(owners), *(share(c, owners) for c in np.concatenate(outcomes).T)])
    return rows


def _drawn(rng: np.random.Generator, count: int) -> list[str]:
    return [draw_digits(rng) for _ in range(count)]


def _each(run: Run, trials: int) -> int:
    return QUICK_TRIALS if run.quick else -(-trials // len(run.corpus.speakers))
