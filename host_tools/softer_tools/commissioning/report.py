"""The HTML report of one commissioning."""

from collections.abc import Sequence
from dataclasses import astuple

from matplotlib.figure import Figure

from softer.identity.decision import passes
from softer_tools.commissioning.session import Commissioning
from softer_tools.commissioning.steps import CHECKS, StepKind, StepTrial
from softer_tools.commissioning.verdict import Verdict
from softer_tools.reports.page import Section, Table, new_figure, render

_COLORS = {StepKind.MOUTH: "C0", StepKind.NEAR: "0.45", StepKind.FAR: "C1"}


def report(run: Commissioning, verdict: Verdict, door: str, when: str) -> str:
    about = f"Voice: {run.setup.person}. Rig: {run.bank.rig.name}. Made {when}."
    margins = Section(
        "Margins",
        [
            "A check passes at zero or more. A mouth must pass every check in one of its two "
            "tries, a far loudspeaker must never pass the field check, and a near one never the "
            "liveness check. A playback whose digits were not heard does not count. The "
            "voice was compared with that person's alone, at the threshold for everyone who is "
            "enrolled."
        ],
        [Table(("Step", "Range", *CHECKS, "Result"), [trial.cells for trial in run.trials])],
        [_chart(run.trials)] if run.trials else [],
    )
    advice = {"What to change": verdict.problems, "Also know": verdict.notes}
    sections = [Section(title, text) for title, text in advice.items() if text]
    return render(f"Commissioning of {door}", [verdict.headline, about], [*sections, margins])


def _chart(trials: Sequence[StepTrial]) -> Figure:
    figure = new_figure(3.0)
    panels = figure.subplots(1, len(CHECKS), sharey=True)
    for trial in trials:
        color = _COLORS[trial.step.kind]
        for axes, margin in zip(panels, astuple(trial.outcome.decision.scores), strict=True):
            axes.plot([margin], [trial.step.name], "o" if passes(margin) else "x", color=color)
    for axes, check in zip(panels, CHECKS, strict=True):
        axes.axvline(0, color="0.2", linewidth=1)
        axes.set(title=check, xlabel="Margin")
        axes.grid(axis="y", color="0.9")
    panels[0].invert_yaxis()
    return figure
