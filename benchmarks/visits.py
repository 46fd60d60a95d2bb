"""The sections of docs/results.md that measure whole visits, one for each corpus."""

from dataclasses import replace

from benchmarks.figures import Figures, SectionInputs, cell, cells, counted
from softer.identity.speaker.adaptation import CONFIDENT_LLR
from softer_tools.evaluation import drift, household, residents
from softer_tools.evaluation.corpus import Corpus
from softer_tools.evaluation.household import HouseholdCondition
from softer_tools.evaluation.rates import Rate
from softer_tools.evaluation.run import Run
from softer_tools.evaluation.visit_rates import (
    ConditionVisits,
    RefusalCause,
    cause_table,
    member_table,
    stranger_table,
)

# Each of these folders seems to hold two people, so they are measured apart.
TWO_PEOPLE = ("az16", "az28", "az38", "az54")
# A speaker has few sentences to be tested on, and more rounds would only repeat them.
_SENTENCES = HouseholdCondition("quiet", "quiet door", member_rounds=3, stranger_rounds=2)


def quiet_digits(corpus: str, inputs: SectionInputs) -> Figures:
    run, groups = _single_speakers(corpus, inputs)
    (result,), _ = household.measure(run, groups, household.all_conditions(run)[:1])
    return {"headline": _headline(result)}


def harder_digits(corpus: str, inputs: SectionInputs) -> Figures:
    """The quiet door's strangers come again, as they set plain CAM++'s threshold."""
    run, groups = _single_speakers(corpus, inputs)
    quiet, *harder = household.all_conditions(run)
    wanted = [replace(quiet, member_rounds=0), *harder]
    results, drifts = household.measure(run, groups, wanted, drifting=True)
    members, strangers = member_table(results).records, stranger_table(results).records
    (drifted,) = drift.tables(drifts)
    return {
        "members": [[row["condition"], counted(row)] for row in members],
        "first": [
            [row["condition"], " / ".join(_rounded(row[key]) for key in _FIRST_ANSWERS)]
            for row in members
        ],
        "strangers": [[row["condition"], counted(row)] for row in strangers[1:]],
        "highest": cell(max(row["highest LLR"] for row in strangers)),
        "confident": cell(CONFIDENT_LLR),
        "largest": str(max(row["people"] for row in members)),
        "cause_names": [["Condition", *map(str.capitalize, RefusalCause)]],
        "causes": [cells(row, "condition", *RefusalCause) for row in cause_table(results).records],
        "drift": [
            [
                row["visitor"],
                f"{row['admissions']} of {row['visits']}{_adaptations(row['adaptations'])}",
            ]
            for row in drifted.records
        ],
    }


def two_people(inputs: SectionInputs) -> Figures:
    run = inputs.run("digits/azerbaijani")
    speakers = sorted(run.corpus.speakers, key=lambda each: each.name not in TWO_PEOPLE)
    run, groups = residents.everyone(_with(run, speakers[: residents.PEOPLE + 1]))
    (result,), _ = household.measure(run, groups, [HouseholdCondition("quiet", "quiet door", 1)])
    apart = result.of(range(len(TWO_PEOPLE)), "two people")
    return {
        "enrolled": str(sum(result.enrolled[: len(TWO_PEOPLE)])),
        "admitted": f"{sum(each.admitted for each in apart.members)} of {len(apart.members)}",
    }


def sentences(corpus: str, inputs: SectionInputs) -> Figures:
    (result,), _ = household.measure(*residents.everyone(inputs.run(corpus)), [_SENTENCES])
    return {"headline": _headline(result)}


def mixed(inputs: SectionInputs) -> Figures:
    """Children alone, at doors of three adults and two children."""
    run = replace(inputs.run("speech/alike"), children=inputs.run("speech/children").corpus)
    run, groups = residents.everyone(run)
    (result,), _ = household.measure(run, groups, [_SENTENCES])
    return {"headline": _headline(result.of(range(groups[0][0], len(result.names)), "children"))}


_FIRST_ANSWERS = ("first answer", "plain, first answer")


def _headline(result: ConditionVisits) -> list[list[str]]:
    (member,), (stranger,) = member_table([result]).records, stranger_table([result]).records
    worst_served = member["worst served"].split()[0].replace("/", " of ")
    worst_pair = stranger["worst pair"].split()[0] if stranger["worst pair"] else "–"
    speakers = str(len({visit.speaker for visit in result.visits}))
    first = cells(member, *_FIRST_ANSWERS)
    return [[speakers, counted(member), *first, worst_served, counted(stranger), worst_pair]]


def _single_speakers(corpus: str, inputs: SectionInputs) -> tuple[Run, residents.Groups]:
    run = inputs.run(corpus)
    return residents.everyone(
        _with(run, [s for s in run.corpus.speakers if s.name not in TWO_PEOPLE])
    )


def _rounded(rate: Rate | None) -> str:
    return f"{rate.percent:.0f}" if rate else "–"


def _adaptations(count: int | None) -> str:
    return "" if count is None else f"; {count} adapted"


def _with(run: Run, speakers) -> Run:
    corpus: Corpus = run.corpus
    return replace(run, corpus=replace(corpus, speakers=tuple(speakers)))
