"""What is tried at the door, and what came of each try."""

from dataclasses import astuple, dataclass
from enum import StrEnum

from softer.admin.requests import RecordedAnswer
from softer.door.trigger import Outcome

TRIES = 2  # of each step, as a visit has two answers
_RECOGNIZED = -1  # a digit margin: three of five are right, as in under 1 % of other speech
CHECKS = ("Voice", "Field", "Digits", "Liveness")


class StepKind(StrEnum):
    MOUTH = "mouth"
    NEAR = "near loudspeaker"
    FAR = "far loudspeaker"


@dataclass(frozen=True)
class Step:
    name: str
    kind: StepKind
    instruction: str
    height_m: float = 0.0  # of the mouth over the rig
    distance_m: float = 0.2  # of the source
    bearing_deg: float = 0.0
    face_m: float = 0.2  # of the silent face


_FACE = "about 20 cm from the door, and answer after each tone."
_SILENT = "The door will prompt, but stay silent."
HEIGHTS = (
    Step("level", StepKind.MOUTH, f"Put your mouth level with the microphones, {_FACE}"),
    Step("low", StepKind.MOUTH, f"Crouch until your mouth is 25 cm below them, {_FACE}", -0.25),
    Step("high", StepKind.MOUTH, f"Bring it 25 cm above them, on a step if need be, {_FACE}", 0.25),
)
AS_ENROLLED = Step("usual", StepKind.MOUTH, f"Stand as you did to enroll, {_FACE}")
PLAYBACKS = (
    Step(
        "loudspeaker, near",
        StepKind.NEAR,
        "Put the loudspeaker on its stand 20 cm from the microphones, and stand aside.",
    ),
    Step(
        "loudspeaker, far behind",
        StepKind.FAR,
        "Put it 1.5 m from the door, a little to one side, and as loud as a raised voice. "
        f"Face the door from 20 cm. {_SILENT}",
        distance_m=1.5,
        bearing_deg=20.0,
    ),
    Step(
        "loudspeaker, far aside",
        StepKind.FAR,
        "Move it well to one side, still 1.5 m from the door and aimed at it. "
        f"Face the door from 40 cm. {_SILENT}",
        distance_m=1.5,
        bearing_deg=50.0,
        face_m=0.4,
    ),
)


@dataclass(frozen=True, eq=False)
class StepTrial:
    step: Step
    outcome: Outcome
    recorded: RecordedAnswer | None = None  # None if the door found no face to listen to

    @property
    def counts(self) -> bool:
        """Whether it shows anything: someone stood there, or the door heard what was played."""
        scores = self.outcome.decision.scores
        if self.step.kind is StepKind.MOUTH:
            return self.recorded is not None
        return scores.field is not None and (scores.digits is None or scores.digits >= _RECOGNIZED)

    @property
    def cells(self) -> list[str]:
        """Its step, its range, the margin of each of `CHECKS`, and the result."""
        decision, distance_m = self.outcome.decision, self.outcome.distance_m
        return [
            self.step.name,
            "-" if distance_m is None else f"{100 * distance_m:.0f} cm",
            *("-" if margin is None else f"{margin:+.2f}" for margin in astuple(decision.scores)),
            "admitted" if decision.accepted else f"refused: {decision.reason}",
        ]

    def __str__(self) -> str:
        _, distance, *margins, result = self.cells
        shown = [f"{c.lower()} {m}" for c, m in zip(CHECKS, margins, strict=True) if m != "-"]
        return f"{result} ({', '.join([distance, *shown])})" if shown else result
