"""A visit as one row of a table. A visitor at a real door learns none of this."""

from softer.identity.decision import passes
from softer_tools.simulation.remote import Visit

_ROW = "{:<28}{:>8}  {:<12}{:<12}{:<10}{:<8}{}"
HEADINGS = _ROW.format("Visitor", "Range", "Voice", "Field", "Digits", "Strike", "Result")
LEGEND = "Each check shows its margin, and passes at zero or more. All three must pass."


def format_visit(who: str, visit: Visit) -> str:
    decision, distance_m = visit.outcome.decision, visit.outcome.distance_m
    result = (
        f"admitted as {decision.person}" if decision.accepted else f"refused: {decision.reason}"
    )
    return _ROW.format(
        who,
        "-" if distance_m is None else f"{100 * distance_m:.1f} cm",
        _check(decision.scores.voice, 2),
        _check(decision.scores.field, 2),
        _check(decision.scores.digits, 0),
        "pulsed" if visit.pulsed else "locked",
        f"{result} ({visit.outcome.detail})" if visit.outcome.detail else result,
    )


def _check(margin: float | None, decimals: int) -> str:
    if margin is None:
        return "-"
    return f"{'pass' if passes(margin) else 'FAIL'} {margin:+.{decimals}f}"
