"""A voice that changes slowly, at a door that adapts and at one that does not."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from softer.door.policy import Policy
from softer_tools.evaluation.live_door import LiveDoor, live_door
from softer_tools.evaluation.residents import PEOPLE, Enrolled, responder, roster_of
from softer_tools.evaluation.run import Run
from softer_tools.evaluation.suite_result import Cell, ResultTable
from softer_tools.evaluation.visits import DoorSetup, person_of
from softer_tools.simulation.voice_changes import shift_f0, shift_pitch

SEMITONES, VISITS = 3, 60
TRIES = 12  # in each test afterward
_WAYS = ((shift_pitch, -1), (shift_f0, 1))  # one for each of the corpus's first speakers


@dataclass(frozen=True)
class Drift:
    """One member's visits. Each value says whether they, or the stranger, got in."""

    during: Sequence[bool]
    after: Sequence[bool]
    unadapted: Sequence[bool]
    stranger: Sequence[bool]
    adaptations: int
    stranger_adaptations: int


def measure(run: Run, people: Sequence[Enrolled | None]) -> list[Drift]:
    drifting = [speaker for speaker, each in enumerate(people) if each][
        : 1 if run.quick else len(_WAYS)
    ]
    return run.map("drift", partial(_drift, run, people), list(enumerate(drifting)))


def tables(drifts: Sequence[Drift]) -> list[ResultTable]:
    if not drifts:
        return []
    rows = [
        _row("during the drift", [d.during for d in drifts], sum(d.adaptations for d in drifts)),
        _row("after it", [d.after for d in drifts], None),
        _row("after it, adaptation off", [d.unadapted for d in drifts], None),
        _row(
            "the most alike stranger",
            [d.stranger for d in drifts],
            sum(d.stranger_adaptations for d in drifts),
        ),
    ]
    text = (
        f"Each of {len(drifts)} members drifts by {SEMITONES} semitones over {VISITS} visits: "
        "one down by resampling, and one up in F0 alone. "
        "Then the stranger whose enrollment is most like "
        "theirs tries the adapted door. All visits draw on the same few recordings."
    )
    header = ["visitor", "visits", "admissions", "adaptations"]
    return [ResultTable("Drift", text, header, rows)]


def _row(name: str, outcomes: Sequence[Sequence[bool]], adaptations: int | None) -> list[Cell]:
    return [name, sum(map(len, outcomes)), sum(map(sum, outcomes)), adaptations]


def _drift(run: Run, people: Sequence[Enrolled | None], task: tuple[int, int]) -> Drift:
    (shift, sign), member = _WAYS[task[0]], task[1]
    means = {speaker: each.mean_embedding for speaker, each in enumerate(people) if each}
    own, rng = means.pop(member), run.rng("drift", member)
    stranger = max(means, key=lambda speaker: float(means[speaker] @ own), default=member)
    others = rng.permutation([speaker for speaker in means if speaker != stranger]).tolist()
    roster = roster_of([member, *others[: PEOPLE - 1]], people)
    visits, tries = (4, 2) if run.quick else (VISITS, TRIES)

    def admitted(door: LiveDoor, speaker: int, semitones: float) -> bool:
        change = partial(shift, semitones=sign * semitones) if semitones else None
        who = run.corpus.speakers[speaker]
        pose = person_of(run, who).returning(rng).pose(rng)
        decision = door.visit(responder(run, who, rng, change), pose, rng)[0].decision
        return decision.person == str(member) if speaker == member else decision.accepted

    opened = partial(live_door, run.engine("neural"), DoorSetup().bench(run.seed), roster)
    with opened(Policy(), member) as door:
        during = [admitted(door, member, by) for by in np.linspace(0, SEMITONES, visits).tolist()]
        adaptations = door.adaptations
        after = [admitted(door, member, SEMITONES) for _ in range(tries)]
        before_stranger = door.adaptations
        alike = [admitted(door, stranger, 0) for _ in range(tries)]
        moved = door.adaptations - before_stranger
    with opened(Policy(adaptation=False), member) as door:
        unadapted = [admitted(door, member, SEMITONES) for _ in range(tries)]
    return Drift(during, after, unadapted, alike, adaptations, moved)
