"""Whether a door is fit for use, and what to change if it is not."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from statistics import median

from softer.identity.decision import Enforcement, Reason, passes
from softer.identity.field.nearness import height_limit
from softer.identity.liveness.liveness_check import POOLED_ALLOWANCE
from softer_tools.commissioning.session import Commissioning, steps_for
from softer_tools.commissioning.steps import Step, StepKind, StepTrial

_NO_ECHO = (
    "Clear the loudspeaker's and the microphones' openings, and raise "
    "speaker_gain_db under [audio] if `softer doctor` calls the ping faint."
)
_NOT_HEARD = "The door heard no usable answer. Speak up after the tone, or wait for quiet."
_ADD_TAKES = "Add takes at this door with `softer enroll NAME --add`."
_SOURCES = {
    StepKind.MOUTH: "the mouth",
    StepKind.NEAR: "the loudspeaker alone",
    StepKind.FAR: "a silent face with the loudspeaker behind it",
}
_SECOND_FACTOR = "set second_factor = true under [door]"
_REMEDIES = {
    Reason.NO_FACE: f"The echo found no face. {_NO_ECHO}",
    Reason.TOO_CLOSE: "Something was under 5 cm from the rig. Stand back, or clear it away.",
    Reason.TOO_FAR: "The face was out of range. Stand closer, or mount the rig nearer this height.",
    Reason.FACE_LEFT: f"The echo lost the face. {_NO_ECHO}",
    Reason.UNKNOWN_VOICE: f"The voice did not match. {_ADD_TAKES}",
    Reason.WRONG_DIGITS: f"The digits were not understood. {_ADD_TAKES}",
    Reason.NO_DIGITS_ENROLLED: f"No digits are enrolled. {_ADD_TAKES}",
    Reason.WRONG_FIELD: (
        "The field check took the mouth for a far source. Run `softer calibrate` again with the "
        "cover on and the doorway as it is in use, or mount the rig nearer this height."
    ),
    Reason.NOT_LIVE: (
        "The sonar did not see the mouth move with the words. Uncover the mouth, stand closer and "
        "keep rain off the rig. If residents are still refused, "
        f'set liveness = "report" and {_SECOND_FACTOR}.'
    ),
    Reason.NO_SONAR: "The door could not hear its own sonar. `softer doctor` says what to change.",
}


@dataclass(frozen=True)
class Verdict:
    problems: Sequence[str]  # each with what to change
    notes: Sequence[str]

    @property
    def fit(self) -> bool:
        return not self.problems

    @property
    def headline(self) -> str:
        if self.fit:
            return "This door is fit: it admitted each height tried, and refused the loudspeaker."
        return "This door is not fit yet."


def verdict_on(run: Commissioning) -> Verdict:
    return Verdict(list(_problems(run)), list(_notes(run)))


def _problems(run: Commissioning) -> Iterator[str]:
    if run.phantom_m is not None:
        yield (
            f"The door found something at {100 * run.phantom_m:.0f} cm in the empty doorway. "
            "Remove whatever is new there, or run `softer calibrate` again."
        )
    if run.stopped:
        yield f"The run stopped early: {run.stopped}. Run it again."
    elif not _of(run, StepKind.MOUTH):
        yield "No live answer was tried. Run this again, with at least one height."
    for step in dict.fromkeys(trial.step for trial in _of(run, StepKind.MOUTH)):
        trials = _counted(run, step) or [trial for trial in run.trials if trial.step == step]
        decisions = [trial.outcome.decision for trial in trials]
        if not any(decision.accepted for decision in decisions):
            ((reason, _),) = Counter(decision.reason for decision in decisions).most_common(1)
            yield f"Refused at the {step.name} position. {_REMEDIES.get(reason, _NOT_HEARD)}"
    yield from _loudspeaker_problems(run)
    settings = {"field_check": run.setup.field_check, "liveness": run.setup.liveness}
    for key, setting in settings.items():
        if setting is not Enforcement.ENFORCE:
            yield (
                f'{key} is set to "{setting}", so in use that check refuses nobody. '
                f'Set {key} = "enforce" under [door], and restart.'
            )


def _loudspeaker_problems(run: Commissioning) -> Iterator[str]:
    far = [_counted(run, step) for step in steps_for(run.bank) if step.kind is StepKind.FAR]
    finished = _of(run, StepKind.MOUTH) and not run.stopped
    played = _liveness_margins(run, StepKind.NEAR)
    if any(margin >= -POOLED_ALLOWANCE for margin in played):  # two such answers would pass
        yield (
            "The liveness check took the near loudspeaker for a mouth. Run this again with nobody "
            f"within a meter of it, and its stand steady. If it still does, {_SECOND_FACTOR}."
        )
    elif finished and not played and run.setup.liveness is not Enforcement.OFF:
        yield (
            "The near loudspeaker was left out, or it or the sonar was not heard, so the liveness "
            "check is untested. Run `softer doctor`, and then this again."
        )
    if any(passes(trial.outcome.decision.scores.field) for step in far for trial in step):
        yield (
            "The field check took a far loudspeaker for the face. Run `softer calibrate` again, "
            f"with the doorway as it is in use. If that does not help, {_SECOND_FACTOR}."
        )
    elif finished and not all(far):
        yield (
            "A far loudspeaker was left out or not heard, so the field check is untested. Run "
            "this again with the loudspeaker louder, and a silent face at the door."
        )


def _notes(run: Commissioning) -> Iterator[str]:
    medians = [
        f"{median(margins):+.1f} for {source}"
        for kind, source in _SOURCES.items()
        if (margins := _liveness_margins(run, kind))
    ]
    if medians:
        yield (
            f"The median liveness margin was {', '.join(medians)}. A loudspeaker passes more often "
            f"when someone holds it or stands by. Where that matters, {_SECOND_FACTOR}."
        )
    if not run.setup.challenged:
        yield "The challenge is off, so any recording of a member can open this door."
    if limit := height_limit(run.bank):
        yield limit
    tried = {trial.step for trial in run.trials}
    if skipped := [step.name for step in steps_for(run.bank) if step not in tried]:
        yield f"Not tried: {'; '.join(skipped)}."
    if run.bank.simulated:
        yield "This door is simulated."


def _liveness_margins(run: Commissioning, kind: StepKind) -> list[float]:
    margins = (trial.outcome.decision.scores.liveness for trial in _of(run, kind) if trial.counts)
    return [margin for margin in margins if margin is not None]


def _counted(run: Commissioning, step: Step) -> list[StepTrial]:
    return [trial for trial in run.trials if trial.step == step and trial.counts]


def _of(run: Commissioning, kind: StepKind) -> list[StepTrial]:
    return [trial for trial in run.trials if trial.step.kind is kind]
