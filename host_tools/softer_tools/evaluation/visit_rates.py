"""From whole visits to the tables of the `household` suite."""

from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from enum import StrEnum

import numpy as np

from softer.door.challenge import NO_FACE
from softer.identity.decision import FALSE_ACCEPTS_PER_VISIT, Decision, Reason
from softer_tools.evaluation.rates import Rate, share
from softer_tools.evaluation.suite_result import Cell, ResultTable


class RefusalCause(StrEnum):
    MISTAKEN = "taken for another member"
    NOT_ENROLLED = "not enrolled"
    RANGING = "ranging"
    NO_ANSWER = "no usable answer"
    VOICE = "voice"
    FIELD = "field"
    DIGITS = "digits"
    LIVENESS = "liveness"


_CAUSES = {
    **dict.fromkeys((*NO_FACE.values(), Reason.FACE_LEFT, Reason.FAULT), RefusalCause.RANGING),
    Reason.UNKNOWN_VOICE: RefusalCause.VOICE,
    Reason.WRONG_FIELD: RefusalCause.FIELD,
    Reason.WRONG_DIGITS: RefusalCause.DIGITS,
    **dict.fromkeys((Reason.NOT_LIVE, Reason.NO_SONAR), RefusalCause.LIVENESS),
}


@dataclass(frozen=True)
class Visit:
    speaker: int  # their place in the corpus, which is also their name at a door
    as_member: bool
    decision: Decision
    answers: int
    highest_llr: float  # of any one answer
    # Of the first answer with its best match: -1 if a member's is another's, NaN without CAM++.
    plain_cosine: float

    @property
    def admitted(self) -> bool:
        """A member admitted under another's name gets that person's rules, so it is a failure."""
        person = self.decision.person
        return person == str(self.speaker) if self.as_member else person is not None


@dataclass(frozen=True)
class ConditionVisits:
    condition: str
    names: Sequence[str]
    enrolled: Sequence[bool]
    people: int  # at each door
    visits: Sequence[Visit]

    @property
    def members(self) -> list[Visit]:
        return [visit for visit in self.visits if visit.as_member]

    @property
    def strangers(self) -> list[Visit]:
        return [visit for visit in self.visits if not visit.as_member]

    def of(self, speakers: Collection[int], label: str) -> "ConditionVisits":
        visits = [visit for visit in self.visits if visit.speaker in speakers]
        return replace(self, condition=f"{self.condition}, {label}", visits=visits)

    def cause(self, visit: Visit) -> RefusalCause | None:
        if visit.decision.accepted:
            return None if visit.admitted else RefusalCause.MISTAKEN
        if not self.enrolled[visit.speaker]:
            return RefusalCause.NOT_ENROLLED
        return _CAUSES.get(visit.decision.reason, RefusalCause.NO_ANSWER)


def visit_tables(results: Sequence[ConditionVisits]) -> list[ResultTable]:
    return [member_table(results), stranger_table(results), cause_table(results)] if results else []


def member_table(results: Sequence[ConditionVisits]) -> ResultTable:
    return ResultTable(
        "Members",
        "Counts, and percent of visits with 95 % intervals from resampling the visitors. Plain is "
        "CAM++'s cosine of the first answer with the mean enrollment embedding, and no other "
        "check. Its threshold is set afterward, just above the highest first answer of any "
        "stranger in the same row, or else in the first. "
        f"Of every {1 / FALSE_ACCEPTS_PER_VISIT:,.0f} strangers, one may pass.",
        [
            *("condition", "people", "visits", "admissions", "admitted"),
            *("first answer", "plain, first answer", "worst served"),
        ],
        [
            _member_row(each, each.strangers or results[0].strangers)
            for each in results
            if each.members
        ],
    )


def stranger_table(results: Sequence[ConditionVisits]) -> ResultTable:
    return ResultTable(
        "Strangers",
        "The same for strangers. The highest log-likelihood ratio (LLR) is that of any one answer.",
        ["condition", "people", "visits", "admissions", "admitted", "worst pair", "highest LLR"],
        [_stranger_row(each) for each in results if each.strangers],
    )


def cause_table(results: Sequence[ConditionVisits]) -> ResultTable:
    counts = {
        each.condition: Counter(map(each.cause, each.members)) for each in results if each.members
    }
    return ResultTable(
        "Why members were refused",
        "Counts, by the step that failed in the last answer. Whoever failed to enroll is refused "
        "at every visit.",
        ["condition", *map(str, RefusalCause)],
        [[name, *(count[cause] for cause in RefusalCause)] for name, count in counts.items()],
    )


def _member_row(result: ConditionVisits, strangers: Sequence[Visit]) -> list[Cell]:
    visits, plain = result.members, None
    if strangers and np.isfinite([each.plain_cosine for each in (*visits, *strangers)]).all():
        cosines = sorted((visit.plain_cosine for visit in strangers), reverse=True)
        highest_refused = cosines[int(len(cosines) * FALSE_ACCEPTS_PER_VISIT)]
        plain = _share(visits, [visit.plain_cosine > highest_refused for visit in visits])
    tried = Counter(visit.speaker for visit in visits)
    admitted = Counter(visit.speaker for visit in visits if visit.admitted)
    worst = min(tried, key=lambda speaker: admitted[speaker] / tried[speaker])
    return [
        *_counts(result, visits),
        _share(visits, [visit.admitted and visit.answers == 1 for visit in visits]),
        plain,
        f"{admitted[worst]}/{tried[worst]} {result.names[worst]}",
    ]


def _stranger_row(result: ConditionVisits) -> list[Cell]:
    visits, worst = result.strangers, None
    pairs = Counter((each.speaker, int(name)) for each in visits if (name := each.decision.person))
    for (stranger, person), count in pairs.most_common(1):
        worst = f"{count} {result.names[stranger]} as {result.names[person]}"
    return [*_counts(result, visits), worst, max(visit.highest_llr for visit in visits)]


def _counts(result: ConditionVisits, visits: Sequence[Visit]) -> list[Cell]:
    admitted = [visit.admitted for visit in visits]
    return [result.condition, result.people, len(visits), sum(admitted), _share(visits, admitted)]


def _share(visits: Sequence[Visit], outcomes: Sequence[bool]) -> Rate:
    return share(np.array(outcomes), np.array([visit.speaker for visit in visits]))
