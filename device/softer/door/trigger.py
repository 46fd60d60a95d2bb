"""What starts an attempt, and what comes of it."""

import math
from collections.abc import Callable
from dataclasses import astuple, dataclass, field, replace

from softer.door.credentials import Credential
from softer.door.events import SOUNDED_LIKE, Measurement, Way
from softer.identity.decision import Decision, Reason, Scores, passes


@dataclass(frozen=True)
class Trigger:
    way: Way
    person: str | None = None  # named by a badge, keypad or login: a one-to-one check
    second_language: bool = False
    account: str | None = None  # that a login asks for
    canceled: Callable[[], bool] = field(default=lambda: False, compare=False)
    credential: Credential | None = None  # which names the person, and is their second factor
    asked_s: float | None = None  # when that was presented, on the monotonic clock


@dataclass(frozen=True)
class Outcome:
    decision: Decision
    distance_m: float | None = None
    detail: str = ""
    recognized: str | None = None  # who passed every check, even if a rule then refused them
    first_answer: "Outcome | None" = None  # set once it is refused, and a second challenge is due

    @property
    def notes(self) -> list[str]:
        """For the log: what the decision does not say."""
        notes = [self.detail] if self.detail else []
        first = self.first_answer.decision if self.first_answer else self.decision
        if first.speaker not in (None, self.decision.speaker):
            notes.append(f"first answer: {first.reason}, {SOUNDED_LIKE} {first.speaker}")
        elif first.reason is not self.decision.reason:
            notes.append(f"first answer: {first.reason}")
        for check in ("field", "liveness") if self.decision.accepted else ():
            if (margin := getattr(self.decision.scores, check)) is not None and not passes(margin):
                notes.append(f"the {check} check would have refused it")
        return notes

    @property
    def measured(self) -> Measurement | None:
        answer = self._logged_answer
        scores = Scores(*map(_logged, astuple(answer.decision.scores)))
        distance_m = _logged(answer.distance_m)
        return None if (distance_m, scores) == (None, Scores()) else Measurement(distance_m, scores)

    @property
    def nearest(self) -> str | None:
        """Whose voice it matched, or nearly did."""
        return self._logged_answer.decision.nearest

    @property
    def _logged_answer(self) -> "Outcome":
        """The one that decided, unless the first tells more. Margins stay with their person."""
        return max(
            (self, self.first_answer or self),
            key=lambda each: (each.decision.nearest is not None, each.decision.scores != Scores()),
        )

    def naming_only(self, is_enrolled: Callable[[str], bool]) -> "Outcome":
        def kept(name: str | None) -> str | None:
            return name if name and is_enrolled(name) else None

        return replace(
            self,
            decision=replace(self.decision, speaker=kept(self.decision.speaker)),
            recognized=kept(self.recognized),
            first_answer=self.first_answer and self.first_answer.naming_only(is_enrolled),
        )

    @classmethod
    def refused(cls, reason: Reason, detail: str = "") -> "Outcome":
        return cls(Decision(reason), detail=detail)


def _logged(figure: float | None) -> float | None:
    """Rounded down, so that a margin that failed never reads as zero."""
    if figure is None or not math.isfinite(figure * 1000):
        return None
    return math.floor(figure * 1000) / 1000


class Refused(Exception):
    """Ends an attempt at the step that raises it."""

    def __init__(self, reason: Reason, detail: str = "") -> None:
        super().__init__(reason, detail)
        self.reason = reason
        self.detail = detail
