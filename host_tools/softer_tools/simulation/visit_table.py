"""A visit in a table, with a row for each answer. A visitor at a real door learns none of this."""

from dataclasses import replace

from softer.door.trigger import Outcome
from softer.identity.decision import passes
from softer_tools.simulation.remote import Visit

_ROW = "{:<28}{:>8}  {:<12}{:<12}{:<9}{:<12}{:<8}{}"
HEADINGS = _ROW.format(
    "Visitor", "Range", "Voice", "Field", "Digits", "Liveness", "Strike", "Result"
)
LEGEND = "Each check shows its margin, and passes at zero or more. All four must pass."


def format_visit(who: str, visit: Visit) -> str:
    outcome, decision = visit.outcome, visit.outcome.decision
    rows = []
    if (first := outcome.first_answer) and first != replace(outcome, first_answer=None):
        rows.append(_row(who, first, "", "asked again"))
        who = "  second answer"
    result = (
        f"admitted as {decision.person}" if decision.accepted else f"refused: {decision.reason}"
    )
    return "\n".join([*rows, _row(who, outcome, "pulsed" if visit.pulsed else "locked", result)])


def _row(who: str, outcome: Outcome, strike: str, result: str) -> str:
    scores = outcome.decision.scores
    return _ROW.format(
        who,
        "-" if outcome.distance_m is None else f"{100 * outcome.distance_m:.1f} cm",
        _check(scores.voice, 2),
        _check(scores.field, 2),
        _check(scores.digits, 0),
        _check(scores.liveness, 1),
        strike,
        f"{result} ({outcome.detail})" if outcome.detail else result,
    )


def _check(margin: float | None, decimals: int) -> str:
    if margin is None:
        return "-"
    return f"{'pass' if passes(margin) else 'FAIL'} {margin:+.{decimals}f}"
