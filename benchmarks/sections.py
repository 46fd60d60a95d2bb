"""The figures of docs/results.md: for each section, printed rows and counts for its template."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial

from benchmarks import acoustics, field, loudspeakers, paper
from benchmarks import visits as whole_visits
from benchmarks.figures import Figures, SectionInputs, cell, cells
from benchmarks.household import Household
from softer.acoustics.rig import DEFAULT_RIG, RIGS
from softer.identity.speaker.model_file import fetch_model
from softer_tools.evaluation import hearing, replay, visits
from softer_tools.evaluation.corpus import enrolled_calm
from softer_tools.evaluation.rates import (
    equal_error_rate,
    false_accept_rate,
    false_reject_rate,
)
from softer_tools.evaluation.suite_result import printed
from softer_tools.evaluation.systems import System
from softer_tools.evaluation.tables import ConditionResult
from softer_tools.evaluation.visits import SampleSize
from softer_tools.simulation.bench import Bench
from softer_tools.simulation.site import Site

DIGITS = ("arabic", "commands", "english", "azerbaijani")
SENTENCES = ("test", "alike", "children")
ARABIC, ACTORS = "digits/arabic", "changed/ravdess"
CORPORA = (
    *(f"digits/{name}" for name in DIGITS),
    *(f"speech/{name}" for name in SENTENCES),
    *(ACTORS, "connected", "noise"),
)


def _moods(inputs: SectionInputs) -> Figures:
    run, size = inputs.run(ACTORS), SampleSize(3, 2) if inputs.quick else SampleSize()
    acted = replace(run, corpus=enrolled_calm(run.corpus))
    (result,) = visits.measure(acted, [visits.Condition("mood", "acted moods", size)])
    plain = cell(equal_error_rate(result.trials(System.PLAIN)))
    return {
        "rows": [
            ["Plain CAM++", plain, "–", "–"],
            ["Softer", *_errors(result, System.SOFTER)],
            ["Softer, built-in engine", *_errors(result, System.SUPERVECTOR)],
        ],
        "trials": _trial_counts(result),
    }


def _hearing(inputs: SectionInputs) -> Figures:
    ((in_file, at_door),) = hearing.evaluate(inputs.run("connected")).tables().values()
    return {"rows": [cells(row, "where", "clips", "heard whole, %") for row in (in_file, at_door)]}


def _replay(inputs: SectionInputs) -> Figures:
    run = inputs.run(ARABIC, "recordings", "prompts", "lending")
    recordings, prompts, lent = replay.evaluate(run).tables().values()
    attacked = replay.attacked(run)
    return {
        "recordings": [cells(row, "recording", "plays", "challenges passed") for row in recordings],
        "prompts": [cells(row, "prompt", "plays", "admitted") for row in prompts],
        "lending": [
            cells(row, "recording", "visits", "passed the digits", "admitted") for row in lent
        ],
        "speakers": str(len(attacked.corpus.speakers)),
        "challenges": printed(replay.CHALLENGES),
    }


def _ranging(inputs: SectionInputs) -> Figures:
    readings, rows = 5 if inputs.quick else 100, []
    benches = {name: Bench(Site(rig)) for name, rig in RIGS.items()}
    cases = [(rig, "city", air_c) for rig in RIGS for air_c in (acoustics.MILD_C, (-15, -15))]
    for rig, noise, air_c in [*cases, (DEFAULT_RIG.name, "rain", acoustics.MILD_C)]:
        bench = acoustics.in_noise(benches[rig], inputs.data, noise, noise_dba=65)
        errors = acoustics.ranging(bench, air_c, readings)
        air = " to ".join(f"{each:g}" for each in dict.fromkeys(air_c))
        ranked = (f"{mm:.1f}".replace("inf", "missed") for mm in (errors.median_mm, errors.p95_mm))
        right = (str(round(share * readings)) for share in (errors.found, errors.empty))
        rows.append([f"`{rig}`", noise, air, *ranked, *right])
    return {"rows": rows, "readings": str(readings)}


def _speed(inputs: SectionInputs) -> Figures:
    from benchmarks import attempts  # needs the peers, which only .venv-bench has

    with _timed_household(inputs) as people:
        timings = attempts.usual_attempts(people)
    return {
        "rows": [[label, *ratio.cells] for label, ratio in attempts.against_peers(timings)],
        "attempts": str(len(timings)),
        "admitted": str(sum(each.admitted for each in timings)),
    }


def _daemon(inputs: SectionInputs) -> Figures:
    from benchmarks import daemon  # likewise needs psutil

    with _timed_household(inputs) as people:
        return {"rows": [list(row) for row in daemon.measure(people, throttled=False)]}


SECTIONS = {
    **{name: partial(whole_visits.quiet_digits, f"digits/{name}") for name in DIGITS},
    **{f"{name}_harder": partial(whole_visits.harder_digits, f"digits/{name}") for name in DIGITS},
    "two_people": whole_visits.two_people,
    **{name: partial(whole_visits.sentences, f"speech/{name}") for name in SENTENCES},
    "mixed": whole_visits.mixed,
    "moods": _moods,
    "hearing": _hearing,
    "replay": _replay,
    "loudspeakers": loudspeakers.against_liveness,
    "field": field.heights,
    "paper": paper.beside_the_paper,
    "ranging": _ranging,
    "speed": _speed,
    "daemon": _daemon,
}


@contextmanager
def _timed_household(inputs: SectionInputs) -> Iterator[Household]:
    """On one core, which child processes inherit."""
    cores = os.sched_getaffinity(0)
    os.sched_setaffinity(0, {max(cores)})
    try:
        yield Household(fetch_model(), inputs.data / ARABIC, 2 if inputs.quick else 40)
    finally:
        os.sched_setaffinity(0, cores)


def _errors(result: ConditionResult, system: System) -> list[str]:
    rates = (equal_error_rate, false_accept_rate, false_reject_rate)
    return [cell(rate(result.trials(system))) for rate in rates]


def _trial_counts(result: ConditionResult) -> str:
    trials = result.trials(System.SOFTER)
    true, false = len(trials.true_scores), len(trials.false_scores)
    return f"{len(result.names)} speakers, {true:,} true and {false:,} false trials"
