"""A visit in a table, with a row for each answer. A visitor at a real door learns none of this."""

from softer.identity.decision import Decision, passes
from softer_tools.simulation.remote import Visit

_ROW = "{:<28}{:>8}  {:<12}{:<12}{:<10}{:<8}{}"
HEADINGS = _ROW.format("Visitor", "Range", "Voice", "Field", "Digits", "Strike", "Result")
LEGEND = "Each check shows its margin, and passes at zero or more. All three must pass."


def format_visit(who: str, visit: Visit) -> str:
    decision, distance_m = visit.outcome.decision, visit.outcome.distance_m
    result = (
        f"admitted as {decision.person}" if decision.accepted else f"refused: {decision.reason}"
    )
    rows = []
    # With no second answer, the outcome is still the first one's.
    if (first := visit.outcome.first_answer) and first.scores != decision.scores:
        rows.append(_ROW.format(who, "", *_checks(first), "", "asked again"))
        who = "  second answer"
    rows.append(
        _ROW.format(
            who,
            "-" if distance_m is None else f"{100 * distance_m:.1f} cm",
            *_checks(decision),
            "pulsed" if visit.pulsed else "locked",
            f"{result} ({visit.outcome.detail})" if visit.outcome.detail else result,
        )
    )
    return "\n".join(rows)


def _checks(decision: Decision) -> tuple[str, str, str]:
    scores = decision.scores
    return _check(scores.voice, 2), _check(scores.field, 2), _check(scores.digits, 0)


def _check(margin: float | None, decimals: int) -> str:
    if margin is None:
        return "-"
    return f"{'pass' if passes(margin) else 'FAIL'} {margin:+.{decimals}f}"
