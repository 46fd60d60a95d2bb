"""The `challenge` suite: the door as shipped, on five-digit answers with every check together."""

from dataclasses import replace

from softer.errors import BadInput
from softer_tools.evaluation import conditions, visits
from softer_tools.evaluation.conditions import QUICK, SUBSET, WHOLE
from softer_tools.evaluation.run import Run
from softer_tools.evaluation.suite_result import SuiteResult


def evaluate(run: Run) -> SuiteResult:
    if not run.corpus.of_digits:
        raise BadInput(
            f"{run.corpus.name} is not a corpus of digits: the challenge needs takes of single "
            "digits, named like 7_01.wav, in a folder for each speaker"
        )
    chosen = [
        conditions.unshifted(WHOLE),
        *conditions.shifted(WHOLE, (1, 2)),
        *conditions.shifted(SUBSET, (0.5,)),
        *conditions.colds(SUBSET),
        *conditions.noises(run, SUBSET),
    ]
    if run.quick:
        run = replace(run, only=run.only or ("plain", "pitch"))
        chosen = [replace(each, size=QUICK) for each in chosen]
    results = visits.measure(run, visits.selected(run, chosen))
    method = (
        "Answers are joined from single digits that enrollment did not use. Every impostor says "
        "the right digits. Each answer goes to the verifier whole, not through the endpointer."
    )
    return SuiteResult([*conditions.summary(run), method], conditions.shared_tables(results))
