"""The figures of docs/results.md: for each section, printed rows and counts for its template."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

from benchmarks import acoustics
from benchmarks.household import Household
from softer.acoustics.rig import DEFAULT_RIG, RIGS
from softer.identity.speaker.model_file import fetch_model
from softer_tools.evaluation import conditions, door, field, household, replay, visits
from softer_tools.evaluation.corpus import Speaker, read_corpus
from softer_tools.evaluation.rates import (
    Rate,
    equal_error_rate,
    false_accept_rate,
    false_reject_rate,
)
from softer_tools.evaluation.run import Run
from softer_tools.evaluation.suite_result import printed
from softer_tools.evaluation.systems import System
from softer_tools.evaluation.tables import ConditionResult
from softer_tools.evaluation.visits import SampleSize
from softer_tools.simulation.bench import Bench
from softer_tools.simulation.site import Site

Figures = dict[str, str | list[list[str]]]

# Nothing that ships was fitted on these speakers.
HELD_OUT, HELD_OUT_WORDS, ACTORS = "digits/arabic", "digits/commands", "changed/ravdess"
CORPORA = (HELD_OUT, HELD_OUT_WORDS, ACTORS, "noise")


@dataclass(frozen=True)
class SectionInputs:
    data: Path
    cache: Path
    quick: bool
    jobs: int

    def run(self, corpus: str, *only: str) -> Run:
        recordings, noise = read_corpus(self.data / corpus), self.data / "noise"
        return Run(recordings, self.cache, self.quick, jobs=self.jobs, only=only, noise=noise)


class _Actor(Speaker):
    @property
    def enrollment_clips(self) -> tuple[Path, ...]:
        """The calm takes, which sort first, and no others."""
        return tuple(clip for clip in self.clips if "calm" in clip.name)


def _households(inputs: SectionInputs) -> Figures:
    rates, causes = [], []
    for label, corpus in {"Arabic digits": HELD_OUT, "Ten English words": HELD_OUT_WORDS}.items():
        (row,), (counts,) = household.evaluate(inputs.run(corpus, "neural")).tables().values()
        member = _counted(row["refusals"], row["member visits"], row["member refused"])
        stranger = _counted(row["admissions"], row["stranger visits"], row["stranger admitted"])
        worst = (_count_alone(row[key]) for key in ("worst served", "worst stranger"))
        speakers, first = _cells(row, "speakers", "first answer refused")
        rates.append([label, speakers, member, first, stranger, *worst])
        causes.append([label, *_cells(counts, *household.RefusalCause)])
    return {"rates": rates, "causes": causes, "doors": str(household.OTHER_DOORS)}


def _voice(inputs: SectionInputs) -> Figures:
    size = SampleSize(3, 2) if inputs.quick else SampleSize(attempts=5)
    run, acted = inputs.run(HELD_OUT), inputs.run(ACTORS)
    unshifted = replace(conditions.unshifted(size), roster_sizes=())
    changed = [*conditions.shifted(size, (1, 2)), *conditions.noises(run, size)]
    results = visits.measure(run, [unshifted, *changed])

    actors = tuple(_Actor(each.name, each.clips) for each in acted.corpus.speakers)
    moods = visits.Condition("mood", "acted moods", size if inputs.quick else SampleSize())
    results += visits.measure(
        replace(acted, corpus=replace(acted.corpus, speakers=actors)), [moods]
    )

    def plain_eer(result: ConditionResult) -> str:
        return _cell(equal_error_rate(result.trials(System.PLAIN)))

    built_in = [each for each in results if each.condition.startswith(("unshifted", "pitch"))]
    return {
        "neural": [[r.condition, plain_eer(r), *_errors(r, System.SOFTER)] for r in results],
        "built_in": [[r.condition, *_errors(r, System.SUPERVECTOR)] for r in built_in],
        "trials": _trial_counts(results[0]),
        "acted_trials": _trial_counts(results[-1]),
    }


def _replay(inputs: SectionInputs) -> Figures:
    run = inputs.run(HELD_OUT, "recordings", "prompts")
    recordings, prompts = replay.evaluate(run).tables().values()
    attacked = replay.attacked(run)
    splices = replay.splices(attacked, [DEFAULT_RIG]).records
    return {
        "recordings": [
            _cells(row, "recording", "plays", "challenges passed") for row in recordings
        ],
        "prompts": [_cells(row, "prompt", "plays", "admitted") for row in prompts],
        "splices": [_cells(row, "source", "plays", "admitted") for row in splices],
        "speakers": str(len(attacked.corpus.speakers)),
        "challenges": printed(replay.CHALLENGES),
    }


def _field(inputs: SectionInputs) -> Figures:
    (rows,) = field.evaluate(inputs.run(HELD_OUT)).tables().values()
    sources = {
        source: [row for row in rows if row["source"] == source]
        for source in ("true attempts", "far, ahead", "far, aside", "loudspeaker beside the face")
    }
    trials = sorted({row["trials"] for each in sources.values() for row in each})
    heights = door.evaluate(inputs.run(HELD_OUT, "height")).tables()
    causes = heights["Why true attempts were refused"]
    return {
        "rigs": [["Source", *(f"`{rig}`" for rig in RIGS)], ["---"] * (1 + len(RIGS))],
        "sources": [
            [name.replace("attempts", "answers"), *(_cell(r["refused"]) for r in each)]
            for name, each in sources.items()
        ],
        "trials": str(trials[0]) if len(trials) == 1 else f"{trials[0]} to {trials[-1]}",
        "heights": [
            [f"{mouth_m:.2f} m", _cell(rates["false rejects"]), *_cells(counts, "echo", "field")]
            for mouth_m, rates, counts in zip(
                door.MOUTH_HEIGHTS_M,
                heights["Shipped thresholds, neural engine"],
                causes,
                strict=True,
            )
        ],
        "attempts": _cell(causes[0]["attempts"]),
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
    "households": _households,
    "voice": _voice,
    "replay": _replay,
    "field": _field,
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
        yield Household(fetch_model(), inputs.data / HELD_OUT, 2 if inputs.quick else 40)
    finally:
        os.sched_setaffinity(0, cores)


def _errors(result: ConditionResult, system: System) -> list[str]:
    rates = (equal_error_rate, false_accept_rate, false_reject_rate)
    return [_cell(rate(result.trials(system))) for rate in rates]


def _trial_counts(result: ConditionResult) -> str:
    trials = result.trials(System.SOFTER)
    true, false = len(trials.true_scores), len(trials.false_scores)
    return f"{len(result.names)} speakers, {true:,} true and {false:,} false trials"


def _counted(errors: int, trials: int, rate: Rate) -> str:
    return f"{errors:,} of {trials:,}: {_cell(rate)}" if errors else f"0 of {trials:,}"


def _count_alone(worst: str | None) -> str:
    """Without the speaker's name, which follows it."""
    return worst.split()[0].replace("/", " of ") if worst else "none"


def _cells(row, *headings: str) -> list[str]:
    return [_cell(row[heading]) for heading in headings]


def _cell(value) -> str:
    """Where every trial went one way, resampling gives no interval worth printing."""
    if isinstance(value, Rate) and value.percent in (0, 100) and value.low == value.high:
        return f"{value.percent:g}"
    return printed(value)
