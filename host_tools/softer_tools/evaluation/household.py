"""The `household` suite: five people enrolled, nobody named, and every check on.

The speakers are dealt into households afresh for each round. In a round, each speaker visits their
own door, and a few where they are a stranger. A door that refuses the first answer hears a second,
from the same pose.
"""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from enum import StrEnum
from functools import cache, partial

import numpy as np

from softer.errors import BadAudio, BadInput
from softer.identity.decision import ANSWERS_PER_ATTEMPT, Decision, Reason
from softer.identity.template import Template
from softer.identity.verifier import Roster, Verifier
from softer_tools.evaluation import conditions
from softer_tools.evaluation.corpus import Corpus, Speaker
from softer_tools.evaluation.endpointing import NoAnswer, endpoint, open_ended_take
from softer_tools.evaluation.rates import share
from softer_tools.evaluation.run import Run
from softer_tools.evaluation.suite_result import Cell, ResultTable, SuiteResult
from softer_tools.evaluation.systems import ENGINES
from softer_tools.evaluation.utterances import Utterance, attempt_utterances
from softer_tools.evaluation.visits import DoorSetup, NothingToEnroll, enrollment_speeches
from softer_tools.simulation.bench import Bench, NoFace
from softer_tools.simulation.scene import Scene, draw_pose, talker

PEOPLE = 5
CHILDREN = 2  # of the five, where there is a corpus of children
ROUNDS = 8
OTHER_DOORS = 3  # tried by each speaker in each round
QUICK_ROUNDS = 2

Members = Sequence[int]  # of one household, by their places among the speakers


class RefusalCause(StrEnum):
    MISTAKEN = "taken for another member"
    NOT_ENROLLED = "not enrolled"
    RANGING = "ranging"
    NO_ANSWER = "no usable answer"
    VOICE = "voice"
    FIELD = "field"
    DIGITS = "digits"


_CAUSES = {
    Reason.NO_FACE: RefusalCause.RANGING,
    Reason.NO_ANSWER: RefusalCause.NO_ANSWER,
    Reason.BAD_AUDIO: RefusalCause.NO_ANSWER,
    Reason.UNKNOWN_VOICE: RefusalCause.VOICE,
    Reason.WRONG_FIELD: RefusalCause.FIELD,
    Reason.WRONG_DIGITS: RefusalCause.DIGITS,
}


@dataclass(frozen=True)
class SpeakerVisits:
    """What became of one speaker's visits, with one engine."""

    name: str
    enrolled: bool
    as_member: Sequence[RefusalCause | None]  # None where they were admitted as themselves
    as_stranger: Sequence[bool]  # admitted
    first_refused: Sequence[bool]  # as a member, on the first answer


def evaluate(run: Run) -> SuiteResult:
    engines = run.groups(ENGINES.values())
    groups = _age_groups(run)
    speakers = tuple(speaker for corpus, _ in groups.values() for speaker in corpus.speakers)
    sizes = [(len(corpus.speakers), places) for corpus, places in groups.values()]
    rounds = [
        draw_households(sizes, run.rng("households", number))
        for number in range(QUICK_ROUNDS if run.quick else ROUNDS)
    ]
    run = replace(run, corpus=_everyone(run, speakers))
    rows: dict[tuple[str, str], Sequence[SpeakerVisits]] = {}
    for engine in engines:
        templates = run.map(f"enrolling, {engine}", partial(_enroll, run, engine), speakers)
        work = partial(_visits, run, engine, templates, rounds)
        visits = run.map(f"visiting, {engine}", work, range(len(speakers)))
        rows[engine, "all"] = visits
        if run.children:
            adults = sizes[0][0]
            rows[engine, "adults"], rows[engine, "children"] = visits[:adults], visits[adults:]
    return SuiteResult(_summary(run), [rate_table(rows), cause_table(rows)])


def draw_households(groups: Sequence[tuple[int, int]], rng: np.random.Generator) -> list[Members]:
    """Each group is a number of speakers, and their places in a household.

    Everyone gets a household. Where a group runs out, its first speakers fill the spare places.
    """
    count = max(-(-speakers // places) for speakers, places in groups)
    firsts = np.cumsum([0, *(speakers for speakers, _ in groups[:-1])])
    dealt = [
        first + np.resize(rng.permutation(speakers), (count, places))
        for first, (speakers, places) in zip(firsts, groups, strict=True)
    ]
    households: list[Members] = np.hstack(dealt).tolist()
    return households


def doors_tried(speaker: int, households: Sequence[Members]) -> list[Members]:
    """The speaker's own household, and then the next few that they are no part of."""
    own = next(place for place, members in enumerate(households) if speaker in members)
    others = [each for each in (*households[own:], *households[:own]) if speaker not in each]
    return [households[own], *others[:OTHER_DOORS]]


def refusal_cause(decision: Decision, name: str, enrolled: bool) -> RefusalCause | None:
    """A member admitted under another's name gets that person's rules, so it is a failure."""
    if decision.accepted:
        return None if decision.person == name else RefusalCause.MISTAKEN
    return _CAUSES[decision.reason] if enrolled else RefusalCause.NOT_ENROLLED


def rate_table(rows: Mapping[tuple[str, str], Sequence[SpeakerVisits]]) -> ResultTable:
    return ResultTable(
        "Households of five",
        "Counts, and percent of visits with 95 % intervals from resampling the visitors. A member "
        "counts as refused unless admitted under their own name.",
        [
            *("engine", "visitors", "speakers", "failed to enroll"),
            *("member visits", "refusals", "member refused", "worst served"),
            "first answer refused",
            *("stranger visits", "admissions", "stranger admitted", "worst stranger"),
        ],
        [
            [
                *label,
                len(visits),
                sum(not each.enrolled for each in visits),
                *_errors(visits, [[c is not None for c in each.as_member] for each in visits]),
                _errors(visits, [each.first_refused for each in visits])[2],
                *_errors(visits, [each.as_stranger for each in visits]),
            ]
            for label, visits in rows.items()
        ],
    )


def cause_table(rows: Mapping[tuple[str, str], Sequence[SpeakerVisits]]) -> ResultTable:
    counts = {
        label: Counter(cause for each in visits for cause in each.as_member)
        for label, visits in rows.items()
    }
    return ResultTable(
        "Why members were refused",
        "Counts, by the step that failed in the last answer. Each answer is ranged once, where a "
        "door would ping again. Whoever failed to enroll is refused at every visit.",
        ["engine", "visitors", *map(str, RefusalCause)],
        [[*label, *(count[cause] for cause in RefusalCause)] for label, count in counts.items()],
    )


def _errors(visits: Sequence[SpeakerVisits], errors: Sequence[Sequence[bool]]) -> list[Cell]:
    """Trials, errors, their rate, and the speaker with the greatest share of errors."""
    owners = np.repeat(np.arange(len(errors)), [len(each) for each in errors])
    pooled = np.concatenate(errors).astype(bool)
    worst = int(np.argmax([sum(each) / max(len(each), 1) for each in errors]))
    named = f"{sum(errors[worst])}/{len(errors[worst])} {visits[worst].name}"
    return [len(pooled), int(pooled.sum()), share(pooled, owners), named if pooled.any() else None]


def _age_groups(run: Run) -> dict[str, tuple[Corpus, int]]:
    """Each corpus, with its places in a household."""
    groups = {"--corpus": (run.corpus, PEOPLE)}
    if run.children:
        if run.children.of_digits != run.corpus.of_digits:
            raise BadInput("--corpus and --children must both hold digits, or both sentences")
        clips = {clip.resolve() for each in run.corpus.speakers for clip in each.clips}
        if any(each.clips[0].resolve() in clips for each in run.children.speakers):
            raise BadInput("--corpus and --children share a speaker; give each person once")
        groups = {
            "--corpus": (run.corpus, PEOPLE - CHILDREN),
            "--children": (run.children, CHILDREN),
        }
    for option, (corpus, places) in groups.items():
        if len(corpus.speakers) <= places:
            raise BadInput(
                f"{option} has {len(corpus.speakers)} speakers, and needs {places + 1}: "
                f"{places} for a household and one to be a stranger"
            )
    return {
        option: (corpus.first(2 * places if run.quick else None), places)
        for option, (corpus, places) in groups.items()
    }


def _everyone(run: Run, speakers: tuple[Speaker, ...]) -> Corpus:
    corpora = [run.corpus, run.children] if run.children else [run.corpus]
    name = " and ".join(corpus.name for corpus in corpora)
    left_out = tuple(speaker for corpus in corpora for speaker in corpus.left_out)
    return replace(run.corpus, name=name, speakers=speakers, left_out=left_out)


def _summary(run: Run) -> list[str]:
    lines = [
        *conditions.summary(run, with_noise=False),
        "A visit is up to two answers, through the endpointer and the verifier, with nobody named.",
        "Every stranger says the right digits."
        if run.corpus.of_digits
        else "These are sentences, so the challenge is off and there is no digit check.",
    ]
    if run.children:
        lines.append(
            f"{CHILDREN} of each {PEOPLE} are children, with their mouths at the rig's height."
        )
    return lines


def _verifier(run: Run, engine: str) -> Verifier:
    return Verifier(run.engine(engine), DoorSetup().bench(run.seed).bank)


def _enroll(run: Run, engine: str, speaker: Speaker) -> Template | None:
    """None if the door refuses the enrollment. A file that cannot be read still stops the run."""
    try:
        speeches = enrollment_speeches(run, DoorSetup(), speaker)
    except NothingToEnroll:
        return None
    try:
        return _verifier(run, engine).enroll(speeches)
    except BadAudio:
        return None


def _visits(
    run: Run,
    engine: str,
    templates: Sequence[Template | None],
    rounds: Sequence[Sequence[Members]],
    speaker: int,
) -> SpeakerVisits:
    who, enrolled = run.corpus.speakers[speaker], templates[speaker] is not None
    bench, verifier = DoorSetup().bench(run.seed), _verifier(run, engine)
    answers = attempt_utterances(run, who, ANSWERS_PER_ATTEMPT * len(rounds))
    seconds = [*answers[len(answers) // 2 :], *answers[: len(answers) // 2]]
    as_member, as_stranger, first_refused = [], [], []
    for number, (households, *spoken) in enumerate(zip(rounds, answers, seconds, strict=False)):
        own, *others = (
            {str(member): template for member in members if (template := templates[member])}
            for members in doors_tried(speaker, households)
        )
        rng = run.rng("visit", who.name, number)
        scene = talker(draw_pose(rng))
        first, second = (_recorded(bench, verifier, answer, scene, rng) for answer in spoken)
        for roster in (own, *others):
            opening = first(roster)
            decision = second(roster) if opening.gets_second_chance else opening
            if roster is own:
                first_refused.append(opening.person != str(speaker))
                as_member.append(refusal_cause(decision, str(speaker), enrolled))
            else:
                as_stranger.append(decision.accepted)
    return SpeakerVisits(who.name, enrolled, as_member, as_stranger, first_refused)


def _recorded(
    bench: Bench, verifier: Verifier, answer: Utterance, scene: Scene, rng: np.random.Generator
) -> Callable[[Roster], Decision]:
    """What any door makes of one answer. Its roster's digit templates decide where that ends."""
    try:
        endpointed = cache(partial(endpoint, open_ended_take(bench, answer.voice, rng, scene)))
    except NoFace:
        return lambda _: Decision(Reason.NO_FACE)

    def decide(roster: Roster) -> Decision:
        try:
            speech, _ = endpointed(tuple(each.digits for each in roster.values() if each.digits))
            return verifier.verify(speech, roster, answer.digits)
        except NoAnswer:
            return Decision(Reason.NO_ANSWER)
        except BadAudio:
            return Decision(Reason.BAD_AUDIO)

    return decide
