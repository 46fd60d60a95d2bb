"""What starts an attempt, and what comes of it."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace

from softer.door.credentials import Credential
from softer.door.events import Way
from softer.identity.decision import Decision, Reason, passes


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
            notes.append(f"first answer: {first.reason}, sounded like {first.speaker}")
        elif first.reason is not self.decision.reason:
            notes.append(f"first answer: {first.reason}")
        for check in ("field", "liveness") if self.decision.accepted else ():
            if (margin := getattr(self.decision.scores, check)) is not None and not passes(margin):
                notes.append(f"the {check} check would have refused it")
        return notes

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


class Refused(Exception):
    """Ends an attempt at the step that raises it."""

    def __init__(self, reason: Reason, detail: str = "") -> None:
        super().__init__(reason, detail)
        self.reason = reason
        self.detail = detail
