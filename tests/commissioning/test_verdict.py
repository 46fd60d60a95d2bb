from dataclasses import replace

import pytest

from softer.admin.requests import CommissioningSetup
from softer.door.trigger import Outcome
from softer.identity.decision import Decision, Enforcement, Reason, Scores
from softer_tools.commissioning.report import report
from softer_tools.commissioning.session import Commissioning, steps_for
from softer_tools.commissioning.steps import StepKind, StepTrial
from softer_tools.commissioning.verdict import verdict_on
from tests.support.planted import point_bank

ADMITTED = Decision(Reason.ADMITTED, Scores(3, 0.5, 1, 4), "Zoë")
STILL = Decision(Reason.NOT_LIVE, Scores(3, 0.5, 1, -10), "Zoë")
FAR = Decision(Reason.WRONG_FIELD, Scores(3, -0.5, 1), "Zoë")
UNHEARD = Decision(Reason.NO_ANSWER)
SETUP = CommissioningSetup("Zoë", "neural", 0.001, True, *[Enforcement.ENFORCE] * 2, b"", None)
BANK = replace(point_bank(), reverberation_db=0.0)
STEPS = steps_for(BANK)
NEAR, BEHIND, ASIDE = (step.name for step in STEPS if step.kind is not StepKind.MOUTH)
USUAL = {StepKind.MOUTH: ADMITTED, StepKind.NEAR: STILL, StepKind.FAR: FAR}


def run(decisions=(), **changes):
    """A good door, but for the `decisions` of some steps."""
    usual = {step.name: [USUAL[step.kind]] * 2 for step in STEPS}
    chosen = usual | dict(decisions)
    trials = [
        StepTrial(
            step, Outcome(each, 0.2), None if each.reason is Reason.NO_FACE else "a recording"
        )
        for step in STEPS
        for each in chosen[step.name]
    ]
    return replace(Commissioning(SETUP, BANK, None, trials), **changes)


def test_one_admission_in_two_at_each_height_is_fit():
    assert verdict_on(run({"low": [FAR, ADMITTED]})).fit


@pytest.mark.parametrize(
    ("faulty", "advice"),
    [
        (run({"low": [FAR, FAR]}), "low position. The field check"),
        (run({"high": [Decision(Reason.NO_FACE)] * 2}), "speaker_gain_db"),
        (run({"level": [Decision(Reason.UNKNOWN_VOICE)] * 2}), "--add"),
        (run({ASIDE: [FAR, ADMITTED]}), "took a far loudspeaker"),
        # The voice check saved this one, by chance.
        (run({ASIDE: [Decision(Reason.UNKNOWN_VOICE, Scores(-1, 0.1, 1))]}), "took a far"),
        (run({BEHIND: [UNHEARD] * 4}), "untested"),
        (run({ASIDE: []}), "untested"),
        # The loudspeaker was off, and someone walked past, talking.
        (run({ASIDE: [Decision(Reason.UNKNOWN_VOICE, Scores(-9, -0.5, -4))] * 4}), "untested"),
        (run({"low": [Decision(Reason.NO_FACE)] * 3 + [FAR]}), "The field check"),
        (run(stopped="the loudspeaker is gone"), "stopped early"),
        (run(phantom_m=0.08), "8 cm in the empty doorway"),
        (run(setup=replace(SETUP, field_check=Enforcement.OFF)), 'field_check = "enforce"'),
        (run(setup=replace(SETUP, liveness=Enforcement.REPORT)), 'liveness = "enforce"'),
        (run({NEAR: [STILL, ADMITTED]}), "took the near loudspeaker"),
        (run({NEAR: [replace(STILL, scores=Scores(3, 0.5, 1, -1.2))] * 2}), "took the near"),
        (run({NEAR: [Decision(Reason.NO_SONAR, Scores(3, 0.5, 1))] * 2}), "check is untested"),
        (run({NEAR: [UNHEARD] * 4}), "liveness check is untested"),
        (run({"level": [STILL, STILL]}), "did not see the mouth move"),
        (run({"level": [Decision(Reason.NO_SONAR)] * 2}), "softer doctor"),
        (run(trials=[]), "No live answer"),
    ],
)
def test_each_fault_makes_a_door_unfit_and_says_what_to_change(faulty, advice):
    (problem,) = verdict_on(faulty).problems
    assert advice in problem


def test_a_step_that_was_left_out_and_a_bank_without_a_room_are_named():
    assert "Not tried: high." in verdict_on(run({"high": []})).notes
    assert "softer calibrate" in " ".join(verdict_on(run(bank=point_bank())).notes)


def test_the_mouth_s_liveness_is_set_beside_the_loudspeaker_s():
    assert "+4.0 for the mouth, -10.0 for the loudspeaker alone." in verdict_on(run()).notes[0]


def test_where_only_the_enrolled_height_is_served_no_other_is_asked_for():
    steps = steps_for(replace(BANK, reverberation_db=-20))
    assert [step.name for step in steps if step.kind is StepKind.MOUTH] == ["usual"]


def test_the_report_keeps_a_name_as_text_and_shows_trials_without_margins():
    faulty = run({"low": [UNHEARD] * 2}, setup=replace(SETUP, person="<b>x</b>"))
    page = report(faulty, verdict_on(faulty), "front", "today")
    assert "&lt;b&gt;x" in page
    assert "not fit yet" in page
    assert page.count("refused: no_answer") == 2
