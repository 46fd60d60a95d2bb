"""The `household` suite: whole visits, with nobody named and every check on.

In each round the speakers are dealt into households afresh. Each visits their own door, and one
where they are a stranger. Both are real attempts, through the state machine and the endpointer.
The two answers that the second door heard are then judged again for every other household, so that
each stranger is tried against everyone; there, they are taken to be live.
"""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from softer.door.policy import Policy
from softer.errors import BadAudio
from softer.identity.decision import FALSE_ACCEPTS_PER_VISIT, Decision, Reason
from softer.identity.screening import screen
from softer.identity.speaker.projection import unit
from softer.identity.verifier import Evidence, Match, Roster, Verifier
from softer_tools.evaluation import conditions, drift
from softer_tools.evaluation.corpus import recordings
from softer_tools.evaluation.live_door import HeardAnswer, live_door
from softer_tools.evaluation.residents import (
    CHILDREN,
    PEOPLE,
    Change,
    Enrolled,
    Groups,
    Members,
    doors_tried,
    draw_households,
    each_left_out,
    enroll_all,
    everyone,
    responder,
    roster_of,
)
from softer_tools.evaluation.run import Run
from softer_tools.evaluation.suite_result import SuiteResult
from softer_tools.evaluation.utterances import draw_digits
from softer_tools.evaluation.visit_rates import ConditionVisits, Visit, visit_tables
from softer_tools.evaluation.visits import CLEAN_FILES, SNR_DB, DoorSetup, as_file, person_of
from softer_tools.simulation.scene import Pose, talker
from softer_tools.simulation.visitor import Responder
from softer_tools.simulation.voice_changes import shift_f0, shift_pitch

_QUIET = DoorSetup()
SITE = 40  # people
SEMITONES = (-2, 2)
_FEWEST_SPEAKERS = 12  # a smaller corpus gets as many more rounds as make up for it


@dataclass(frozen=True)
class HouseholdCondition:
    group: str
    name: str
    member_rounds: int = 2
    stranger_rounds: int = 0
    people: int = PEOPLE
    engine: str = "neural"
    setup: DoorSetup = _QUIET  # people enroll at it without its noise
    change: Change | None = None
    challenged: bool = True  # files may be verified without


@dataclass(frozen=True)
class _Door:
    """One household's door in one round, and who comes to it."""

    round: int
    members: Members
    visitors: Sequence[int]
    other_doors: Sequence[Members]


def evaluate(run: Run) -> SuiteResult:
    known = all_conditions(run)
    chosen = run.groups(dict.fromkeys([*(each.group for each in known), "drift"]))
    if run.quick and not run.only:
        chosen = chosen[:1]
    wanted = [each for each in known if each.group in chosen]
    run, groups = everyone(run)
    results, drifts = measure(run, groups, wanted, "drift" in chosen and run.corpus.of_digits)
    rows = [row for result in results for row in _by_age(result, groups)]
    return SuiteResult(_summary(run), [*visit_tables(rows), *drift.tables(drifts)])


def measure(
    run: Run, groups: Groups, wanted: Sequence[HouseholdCondition], drifting: bool = False
) -> tuple[list[ConditionVisits], list[drift.Drift]]:
    enrolled: dict[tuple[str, DoorSetup], list[Enrolled | None]] = {}

    def people(engine: str, setup: DoorSetup) -> list[Enrolled | None]:
        if (key := (engine, replace(setup, noise=None))) not in enrolled:
            enrolled[key] = enroll_all(run, *key)
        return enrolled[key]

    results = [_measure(run, each, groups, people(each.engine, each.setup)) for each in wanted]
    return results, drift.measure(run, people("neural", _QUIET)) if drifting else []


def all_conditions(run: Run) -> list[HouseholdCondition]:
    shifts = {"pitch": shift_pitch, "F0": shift_f0}
    return [
        HouseholdCondition("quiet", "quiet door", member_rounds=8, stranger_rounds=6),
        HouseholdCondition("forty", f"threshold for {SITE}", 3, 2, people=SITE),
        HouseholdCondition("files", "clean files", 2, 3, setup=CLEAN_FILES),
        HouseholdCondition(
            "files", f"clean files, threshold for {SITE}", 0, 3, SITE, setup=CLEAN_FILES
        ),
        HouseholdCondition(
            "files", "clean files, no digit check", 1, 2, setup=CLEAN_FILES, challenged=False
        ),
        *(
            HouseholdCondition(what.lower(), f"{what} {by:+}", change=partial(shift, semitones=by))
            for what, shift in shifts.items()
            for by in SEMITONES
        ),
        *(
            HouseholdCondition(
                "noise", f"{path.stem}, {SNR_DB:g} dB SNR", setup=DoorSetup(noise=path)
            )
            for path in (recordings(run.noise) if run.noise else ())
        ),
        HouseholdCondition("built-in", "built-in engine", 3, 2, engine="supervector"),
    ]


def _measure(
    run: Run, condition: HouseholdCondition, groups: Groups, people: Sequence[Enrolled | None]
) -> ConditionVisits:
    doors = list(_doors(run, condition, groups))
    visits = run.map(condition.name, partial(_visits, run, condition, people), doors)
    return ConditionVisits(
        condition.name,
        [speaker.name for speaker in run.corpus.speakers],
        [each is not None for each in people],
        len(doors[0].members),
        [visit for each in visits for visit in each],
    )


def _doors(run: Run, condition: HouseholdCondition, groups: Groups) -> Iterator[_Door]:
    """A corpus that is too small for a large door has all but a few of its speakers enrolled."""
    speakers = len(run.corpus.speakers)
    size = min(condition.people, speakers - max(speakers // 10, 1))
    more = 1 if run.quick else -(-_FEWEST_SPEAKERS // speakers)
    as_member, as_stranger = (
        min(rounds, 1) if run.quick else rounds * more
        for rounds in (condition.member_rounds, condition.stranger_rounds)
    )
    for number in range(max(as_member, as_stranger)):
        rng = run.rng("households", number)
        large = condition.people > PEOPLE  # such doors share most members, so a stranger tries one
        households = each_left_out(speakers, size, rng) if large else draw_households(groups, rng)
        tried = [doors_tried(speaker, households) for speaker in range(speakers)]
        for members in households:
            visitors = [
                speaker
                for speaker, (own, *others) in enumerate(tried)
                if (own is members and number < as_member)
                or (others and others[0] is members and number < as_stranger)
            ]
            others = [each for each in households if each is not members]
            if visitors:
                yield _Door(number, members, visitors, [] if large else others)


def _visits(
    run: Run, condition: HouseholdCondition, people: Sequence[Enrolled | None], door: _Door
) -> list[Visit]:
    engine, bench = run.engine(condition.engine), condition.setup.bench(run.seed)
    # With fewer people than asked for, a stricter setting gives the same threshold.
    false_accepts = FALSE_ACCEPTS_PER_VISIT * len(door.members) / condition.people
    policy = Policy(
        challenge="digits" if run.corpus.of_digits else "off",
        false_accepts_per_visit=false_accepts,
        adaptation=False,  # or a template would learn the few recordings that it is tested on
    )
    verifier, roster = Verifier(engine, bench.bank, false_accepts), roster_of(door.members, people)
    from_files = condition.setup.files
    judge = partial(_judged, verifier, people, pooled=not from_files)
    seed = int(run.rng(condition.name, door.round, *door.members).integers(2**32))
    visits = []
    with live_door(engine, bench, roster, policy, seed) as live:
        for speaker in door.visitors:
            who, member = run.corpus.speakers[speaker], speaker in door.members
            rng = run.rng("visit", condition.name, who.name, door.round, member)
            reply = responder(run, who, rng, condition.change)
            pose = condition.setup.pose(person_of(run, who).returning(rng), rng)
            if from_files:
                outcome, answers = None, _files(run, reply, pose, condition.challenged, rng)
            else:
                snr_db = SNR_DB if condition.setup.noise else None
                outcome, answers = live.visit(reply, pose, rng, snr_db)
            measured = list(_measured(verifier, answers))
            visit = judge(measured, speaker, door.members)
            if outcome:
                visit = replace(
                    visit, decision=outcome.decision, answers=1 + bool(outcome.first_answer)
                )
            elif len(measured) < 2:  # which of the files was unusable is not known
                visit = replace(visit, answers=2)
            visits.append(visit)
            if not member:
                visits += [
                    judge(measured, speaker, m) for m in door.other_doors if speaker not in m
                ]
    return visits


def _files(
    run: Run, reply: Responder, pose: Pose, challenged: bool, rng: np.random.Generator
) -> list[HeardAnswer]:
    """Two tries of `softer verify`, which is given `--digits` if `challenged`."""
    bench, answers = CLEAN_FILES.bench(run.seed), []
    for digits in (draw_digits(rng) if run.corpus.of_digits else None for _ in range(2)):
        if voice := reply(digits or ""):
            with suppress(BadAudio):
                speech = replace(screen(as_file(bench, voice, talker(pose), rng)), from_file=True)
                answers.append(HeardAnswer(speech, digits if challenged else None))
    return answers


def _measured(
    verifier: Verifier, answers: Sequence[HeardAnswer]
) -> Iterator[tuple[Evidence, str | None]]:
    for answer in answers:
        with suppress(BadAudio):
            yield verifier.measure(answer.speech), answer.challenge


def _judged(
    verifier: Verifier,
    people: Sequence[Enrolled | None],
    answers: Sequence[tuple[Evidence, str | None]],
    speaker: int,
    members: Members,
    *,
    pooled: bool,
) -> Visit:
    """What this household's door would make of answers that another door heard."""
    roster: Roster = roster_of(members, people)
    matches: list[Match] = []
    tried = 0
    for evidence, challenge in answers if roster else ():
        if not (matches and matches[0].decision.accepted):
            first, tried = matches[0] if matches and pooled else None, tried + 1
            with suppress(BadAudio):
                matches.append(verifier.match(evidence, roster, challenge, first=first))
    neural = verifier.engine.name == "neural"
    plain = -1.0 if neural else np.nan
    if neural and answers and roster:
        embedding = unit(verifier.engine.embedding(answers[0][0].speech))
        cosines = {
            m: float(each.mean_embedding @ embedding) for m in members if (each := people[m])
        }
        best = max(cosines, key=cosines.__getitem__)
        plain = cosines[best] if best == speaker or speaker not in members else plain
    decision = matches[-1].decision if matches else Decision(Reason.BAD_AUDIO)
    highest_llr = max((match.llr for match in matches), default=-np.inf)
    return Visit(speaker, speaker in members, decision, tried, highest_llr, plain)


def _by_age(result: ConditionVisits, groups: Groups) -> Iterator[ConditionVisits]:
    yield result
    if len(groups) > 1:
        adults = groups[0][0]
        yield result.of(range(adults), "adults")
        yield result.of(range(adults, len(result.names)), "children")


def _summary(run: Run) -> list[str]:
    lines = [
        *conditions.summary(run, with_noise=not run.only or "noise" in run.only),
        "A visit is up to two answers, through the door's state machine, with nobody named.",
        "Every stranger says the right digits."
        if run.corpus.of_digits
        else "These are sentences, so the challenge is off: no digit check, and no adaptation.",
    ]
    if run.children:
        lines.append(f"{CHILDREN} of each {PEOPLE} are children. Heights are drawn alike for all.")
    return lines
