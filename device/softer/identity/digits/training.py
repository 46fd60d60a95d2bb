"""Learn a person's ten digits from takes of known digits, alone or run together.

Each state is an average, so no take is stored and the cost does not grow with their number.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from softer.audio.sound import SPEECH_RATE_HZ, Floats
from softer.errors import BadAudio
from softer.identity.digits import features
from softer.identity.digits.alignment import ANY_DIGIT, Word, build_levels, frame_costs, trace_back
from softer.identity.digits.template import DigitTemplate
from softer.identity.take import Speech

_COARSE_ROUNDS, _FINE_ROUNDS = 3, 2  # more of either gains nothing
_FRAMES_PER_STATE = 2.0  # so a word may be said twice as fast before states are skipped
_FEWEST_STATES, _MOST_STATES = 10, 28
_WARPS = (2 ** (-1 / 12), 2 ** (1 / 12))  # a semitone either way, as with a cold
_COLOR_DB, _COLORS = 2.0, 4  # broad ripples in the spectrum, as from a turned head or a scarf
_SHRINKAGE = 0.1  # toward equal variances: fifty words are few for a full covariance
_DELTA_WEIGHT = 1.5  # deltas carry over from one day to the next better than cepstra do
_LONGEST_DIGIT_S = 3.0
_LONGEST_TAKE_S = 20.0  # from its first word to its last; cutting it takes the square of this
_MOST_ERRORS = 0.25  # of the very digits it learned from; good takes give under 0.05

# For the first cut of a take into words, from its level alone.
LOUD_DB = -25.0  # below the peak: frames that surely belong to a word
_DEEPEST_DB = -40.0  # a deeper dip is no better a place to cut
_DIP_FRAMES = 11  # a gap between words is wider than that before a "t"
_QUIET_WEIGHT = 0.2  # how much a quiet frame adds to the length of a word
_UNEVEN_DB = 100.0  # a word half as long again as its share must gain 16 dB at its cuts


@dataclass(frozen=True, eq=False)
class _Example:
    label: str
    digits: list[int]
    versions: Floats  # (versions, frames, features); the first is as spoken
    voiced: NDArray[np.bool_]
    level_db: Floats  # of each frame, relative to the loudest


def train(speeches: Sequence[Speech], earlier: DigitTemplate | None) -> DigitTemplate:
    """Viterbi training, from a flat start or from the `earlier` template."""
    examples = [_example(speech) for speech in speeches]
    template = earlier or _flat_start(examples)
    for _ in range(_FINE_ROUNDS):
        template = _estimate(examples, [_align(e, template) for e in examples], earlier)
    _require_agreement(examples, earlier or template)
    return template


def _example(speech: Speech) -> _Example:
    """A take, and versions of it augmented by pitch warps and spectral coloring."""
    powers = [features.speech_power(speech, warp) for warp in (1.0, *_WARPS)]
    voiced = features.voiced_frames(speech.spans, len(powers[0]))
    total = powers[0].sum(axis=1) * voiced
    level_db = 10 * np.log10(total / (total.max(initial=0) + 1e-20) + 1e-6)
    digits = [int(digit) for digit in speech.digits or ""]
    if voiced.sum() < _FEWEST_STATES // 2 * len(digits) or (level_db > LOUD_DB).sum() < len(digits):
        raise BadAudio(f"{speech.label}: too short to hold {speech.digits}; record it again")
    spread = speech.spans[-1][1] - speech.spans[0][0]
    if (
        speech.voiced_s > _LONGEST_DIGIT_S * len(digits)
        or spread > _LONGEST_TAKE_S * SPEECH_RATE_HZ
    ):
        raise BadAudio(f"{speech.label}: holds more talk than {speech.digits}; cut it down to that")
    ripples = np.cos(np.pi * np.outer(np.arange(_COLORS) + 1, np.linspace(0, 1, features.BANDS)))
    color_db = np.random.default_rng(len(voiced)).normal(0, _COLOR_DB, _COLORS) @ ripples
    powers += [powers[0] * np.float32(10 ** (sign * color_db / 10)) for sign in (1, -1)]
    versions = np.stack([features.cepstra(power, voiced) for power in powers])
    return _Example(speech.label, digits, versions, voiced, level_db)


def _flat_start(examples: Sequence[_Example]) -> DigitTemplate:
    """Find the word boundaries first, with each word split evenly among its states."""
    places = [split_at_dips(example.level_db, len(example.digits)) for example in examples]
    length = np.median([stop - start for words in places for start, stop in words])
    states = int(np.clip(length / _FRAMES_PER_STATE, _FEWEST_STATES, _MOST_STATES))
    for _ in range(_COARSE_ROUNDS):
        alignments = [
            [
                Word(digit, tuple(np.linspace(*place, states + 1).round().astype(int)))
                for digit, place in zip(example.digits, words, strict=True)
            ]
            for example, words in zip(examples, places, strict=True)
        ]
        template = _estimate(examples, alignments, None)
        places = [
            [loud_part(e.level_db, word.bounds[0], word.bounds[-1]) for word in _align(e, template)]
            for e in examples
        ]
    return template


def _align(example: _Example, template: DigitTemplate, *, free: bool = False) -> list[Word]:
    costs = frame_costs(example.versions[0], example.voiced, template)
    levels = build_levels(costs, [ANY_DIGIT if free else [digit] for digit in example.digits])
    if not np.isfinite(levels[-1].ended[-1]):
        raise BadAudio(f"{example.label}: much shorter than the other takes; record it again")
    return trace_back(costs, levels)


def _estimate(
    examples: Sequence[_Example], alignments: Sequence[list[Word]], earlier: DigitTemplate | None
) -> DigitTemplate:
    states = len(alignments[0][0].bounds) - 1
    aligned, labels = [], []
    for example, words in zip(examples, alignments, strict=True):
        for word in words:
            # A skipped state borrows the frame where it was skipped, so that none is ever empty.
            starts = np.minimum(word.bounds[:-1], word.bounds[-1] - 1)
            lengths = np.maximum(np.diff(word.bounds), 1)
            held = np.concatenate([np.arange(n) + s for s, n in zip(starts, lengths, strict=True)])
            aligned.append(example.versions[:, held])
            labels.append(word.digit * states + np.repeat(np.arange(states), lengths))
    points, label_of = np.concatenate(aligned, axis=1), np.concatenate(labels)
    size = points.shape[-1]
    frames = np.bincount(label_of, minlength=10 * states).astype(np.float32)
    sums = np.zeros((10 * states, size), np.float32)
    np.add.at(sums, label_of, points.mean(axis=0))
    if earlier:
        frames += earlier.frames.ravel()
        sums += (earlier.means * earlier.frames[..., np.newaxis]).reshape(-1, size)
    means = sums / frames[:, np.newaxis]
    scatter = _scatter((points - means[label_of]).reshape(-1, size))
    if earlier:
        before = np.linalg.inv(earlier.whitening @ earlier.whitening.T)
        scatter = before + (scatter - before) * len(label_of) / frames.sum()
    whitening = np.linalg.cholesky(np.linalg.inv(scatter)).astype(np.float32)
    return DigitTemplate(means.reshape(10, states, size), frames.reshape(10, states), whitening)


def _scatter(residuals: Floats) -> NDArray[np.float64]:
    size = residuals.shape[1]
    scatter = residuals.T @ residuals / len(residuals)
    even = np.eye(size) * scatter.trace() / size
    weights = np.repeat([1, _DELTA_WEIGHT], size // 2)
    weighted: NDArray[np.float64] = (scatter + _SHRINKAGE * (even - scatter)) / np.outer(
        weights, weights
    )
    return weighted


def _require_agreement(examples: Sequence[_Example], template: DigitTemplate) -> None:
    """Takes under the wrong names would enroll someone whom the door then never admits."""
    errors = [
        example.label
        for example in examples
        for word, digit in zip(_align(example, template, free=True), example.digits, strict=True)
        if word.digit != digit
    ]
    if len(errors) > _MOST_ERRORS * sum(len(example.digits) for example in examples):
        raise BadAudio(
            f"{len(errors)} digits do not sound like the other takes of the same digit, among "
            f"them in {errors[0]}; check that each take says its digits, all in one language"
        )


def split_at_dips(level_db: Floats, words: int) -> list[tuple[int, int]]:
    """Start and stop frame of each word: cut where it is quiet and the lengths come out alike."""
    first, last = loud_part(level_db, 0, len(level_db))
    weights = np.where(level_db[first:last] >= LOUD_DB, 1, _QUIET_WEIGHT)
    progress = np.r_[0, weights.cumsum()] * words / weights.sum()
    # costs[i, j] is for one word from frame i to frame j, and for a cut at j.
    shares = progress - progress[:, np.newaxis]
    costs = np.where(shares > 0, _UNEVEN_DB * np.log(shares.clip(min=1e-9)) ** 2, np.inf)
    window = np.hanning(_DIP_FRAMES)
    smooth_db = np.convolve(level_db.clip(min=_DEEPEST_DB), window / window.sum(), "same")
    costs += np.r_[smooth_db[first:last], 0]
    totals, best_starts = costs[0], []
    for _ in range(words - 1):
        candidates = totals[:, np.newaxis] + costs
        best_starts.append(candidates.argmin(axis=0))
        totals = candidates.min(axis=0)
    cuts = [last - first]
    for starts in reversed(best_starts):
        cuts.append(starts[cuts[-1]])
    return [loud_part(level_db, *edges) for edges in pairwise(first + np.r_[0, cuts[::-1]])]


def loud_part(level_db: Floats, start: int, stop: int) -> tuple[int, int]:
    loud = start + np.flatnonzero(level_db[start:stop] >= level_db[start:stop].max() + LOUD_DB)
    return loud[0], loud[-1] + 1
