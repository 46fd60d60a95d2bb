"""Fit everything that ships in `softer.identity.trained`, in place.

    python -m softer_tools.training DATA

docs/results.md names the corpora. It takes about an hour of one core, and prints the error
rates of each corpus under a fit that left it out.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Annotated

import joblib
import msgspec
import numpy as np
import typer

from softer.identity.decision import FALSE_ACCEPTS_PER_VISIT
from softer.identity.digits.likelihood import DigitBackground
from softer.identity.field.nearness import LIMITS_FILE
from softer.identity.liveness import liveness_check
from softer.identity.speaker.backend import (
    ScoreCalibration,
    load_backend,
    threshold,
)
from softer.identity.speaker.model_file import cached_model_path
from softer.identity.speaker.projection import unit
from softer.identity.trained_arrays import TRAINED
from softer_tools.evaluation.corpus import Corpus, enrolled_calm, read_corpus
from softer_tools.evaluation.held_out import FOLDS, Fold
from softer_tools.evaluation.run import Run
from softer_tools.training import projections, trials
from softer_tools.training.backend import fit_calibration, fit_digit_background, fit_whitening
from softer_tools.training.field import fit_limits
from softer_tools.training.liveness import fit_network
from softer_tools.training.projections import save_arrays
from softer_tools.training.recordings import (
    ENGINES,
    RecordedSpeaker,
    Variations,
    record_speaker,
    record_variations,
)
from softer_tools.training.trials import CorpusTrials, DigitRatios

# No speaker figure is published for these, so one whitening and one background serve every fold.
PROJECTIONS, ACTORS = "speech/train", "changed/berlin"
WHITENING = (PROJECTIONS, "words-train", "connected", ACTORS)
# Not `PROJECTIONS`, whose voices are in the cohort. Each fold is fitted once more without its own.
FOLDED = (
    ("digits/arabic",),
    ("digits/commands",),
    ("speech/test",),
    ("speech/alike",),
    ("speech/children",),
    ("speech/alike", "speech/children"),
)
CALIBRATION = (*dict.fromkeys(name for fold in FOLDED for name in fold), "words-train", ACTORS)
FIELD = (PROJECTIONS, "words-train")
LIVENESS = {"words-train": 0.65, "connected": 0.2, PROJECTIONS: 0.15}  # shares of the visits
HOUSEHOLD = 5

Recorded = Mapping[str, Sequence[RecordedSpeaker]]


def main(
    data: Annotated[Path, typer.Argument(help="The folder of corpora.", exists=True)],
    new_projections: Annotated[
        bool, typer.Option("--projections", help="Those too. Everyone must then enroll again.")
    ] = False,
    field_alone: Annotated[
        bool, typer.Option("--field", help="Fit only the limits of the field check.")
    ] = False,
    liveness_alone: Annotated[
        bool, typer.Option("--liveness", help="Fit only the liveness check.")
    ] = False,
    jobs: Annotated[int | None, typer.Option(min=1, help="Cores to use. [default: all]")] = None,
) -> None:
    corpora = {name: read_corpus(data / name) for name in CALIBRATION}
    corpora[ACTORS] = enrolled_calm(corpora[ACTORS])
    if new_projections:
        projections.train(data / PROJECTIONS)
    cache = cached_model_path().with_name("evaluation")
    run = Run(corpora[ACTORS], cache, jobs=jobs or joblib.cpu_count())
    everything = not (field_alone or liveness_alone)
    if everything:
        fit(run, corpora, *record(run, data, corpora))
    if everything or field_alone:
        _save_json(fit_limits(run, [data / name for name in FIELD], data / "noise"), LIMITS_FILE)
    if everything or liveness_alone:
        shares = {data / name: share for name, share in LIVENESS.items()}
        network, rates = fit_network(run, shares, data / "noise")
        save_arrays(network, liveness_check.ARRAYS)
        typer.echo(rates)


def record(
    run: Run, data: Path, corpora: Mapping[str, Corpus]
) -> tuple[list[list[Variations]], Recorded]:
    babble = data / PROJECTIONS
    vary = partial(record_variations, run, babble)
    variations = [
        [each for each in run.map(name, vary, sorted((data / name).glob("*/"))) if each]
        for name in WHITENING
    ]
    recorded = {
        name: run.map(
            name,
            partial(record_speaker, replace(run, corpus=corpus), babble),
            range(len(corpus.speakers)),
        )
        for name, corpus in corpora.items()
    }
    return variations, recorded


def fit(
    run: Run,
    corpora: Mapping[str, Corpus],
    variations: Sequence[Sequence[Variations]],
    recorded: Recorded,
) -> None:
    everyone = [speaker for corpus in variations for speaker in corpus]
    world = fit_digit_background(np.vstack([speaker.frames for speaker in everyone]))
    save_arrays(world, "digit-background")
    for engine in ENGINES:
        whitening = fit_whitening([[s.vectors[engine] for s in corpus] for corpus in variations])
        save_arrays(whitening, f"{engine}-whitening")
    load_backend.cache_clear()
    ratios = {name: _ratios(run, speakers, world) for name, speakers in recorded.items()}
    folds: list[dict[str, ScoreCalibration]] = [{} for _ in FOLDED]
    for engine in ENGINES:
        outsiders = unit(np.array([speaker.vectors[engine].mean(axis=0) for speaker in everyone]))
        tried = {
            name: trials.corpus_trials(
                speakers, engine, load_backend(engine), outsiders, ratios[name]
            )
            for name, speakers in recorded.items()
        }
        _save_json(
            fit_calibration(list(tried.values()), engine), TRAINED / f"{engine}-calibration.json"
        )
        for left_out, fold in zip(FOLDED, folds, strict=True):
            fold[engine] = fit_calibration(
                [t for n, t in tried.items() if n not in left_out], engine
            )
            if len(left_out) == 1:
                typer.echo(f"{engine}, {left_out[0]}: {_rates(tried[left_out[0]], fold[engine])}")
    names = [[s.name for name in each for s in corpora[name].speakers] for each in FOLDED]
    described = zip(map(" and ".join, FOLDED), map(" ".join, names), folds, strict=True)
    _save_json([Fold(*each) for each in described], FOLDS)


def _ratios(run: Run, speakers: Sequence[RecordedSpeaker], world: DigitBackground) -> DigitRatios:
    speeches = [answer.speech for each in speakers for answer in each.answers if answer.speech]
    if not speeches:
        return {}
    nearest = np.hstack([trials.nearest(speakers, name, load_backend(name)) for name in ENGINES])
    work = [
        (speech, {n: digits for n in people if (digits := speakers[n].digits)})
        for speech, people in zip(speeches, nearest.tolist(), strict=True)
    ]
    found = run.map("transcribing", partial(trials.transcribed_ratios, world), work)
    return {
        (row, person): ratio for row, each in enumerate(found) for person, ratio in each.items()
    }


def _rates(tried: CorpusTrials, calibration: ScoreCalibration) -> str:
    """With five enrolled, over all channels and short enrollments, with no other check."""
    comparison = tried.comparison([HOUSEHOLD - 1])
    with_digits = replace(comparison, digit_ratio=tried.digit_ratios).llr(calibration)
    least = partial(threshold, FALSE_ACCEPTS_PER_VISIT, HOUSEHOLD)
    voice_alone = comparison.llr(calibration) - least()
    margins = np.where(np.isfinite(with_digits), with_digits - least(digits=True), voice_alone)
    best, is_true = tried.visits(margins)
    admitted, counted = best >= 0, tried.counted[tried.firsts]
    strangers, members = (admitted[counted & kind].mean() for kind in (~is_true, is_true))
    return f"{HOUSEHOLD * strangers:.3%} of strangers' visits pass, and {members:.1%} of members'"


def _save_json(value: object, path: Path) -> None:
    path.write_bytes(msgspec.json.format(msgspec.json.encode(value)) + b"\n")


if __name__ == "__main__":
    typer.run(main)
