import math

import pytest
from hypothesis import given
from hypothesis import strategies as st

from softer.identity.decision import Reason, Scores, judge

MARGINS = st.none() | st.floats() | st.sampled_from([0.0, 1.0, math.nan, math.inf])


@given(MARGINS, MARGINS, MARGINS, st.booleans())
def test_only_finite_passes_of_every_check_admit(voice, field, digits, challenged):
    needed = [voice, field, digits] if challenged else [voice, field]
    earned = all(each is not None and math.isfinite(each) and each >= 0 for each in needed)
    decision = judge("resident", Scores(voice, field, digits), challenged=challenged)
    assert (decision.accepted, decision.person) == ((True, "resident") if earned else (False, None))


@pytest.mark.parametrize(
    ("scores", "reason", "speaker"),
    [
        (Scores(math.nan, 1, 1), Reason.UNKNOWN_VOICE, None),
        (Scores(1, -1, 1), Reason.WRONG_FIELD, "resident"),
        (Scores(1, 1, -1), Reason.WRONG_DIGITS, "resident"),
        (Scores(1, 1, None), Reason.NO_DIGITS_ENROLLED, "resident"),
    ],
)
def test_a_refusal_names_the_check(scores, reason, speaker):
    decision = judge("resident", scores, challenged=True)
    assert (decision.reason, decision.speaker) == (reason, speaker)
