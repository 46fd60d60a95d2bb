"""Connected-word alignment by level building: one level for each word said.

Every array of totals is indexed by how many frames have been used up. Within a state the best
total is a running minimum, so the loops here are over states and words, never over frames.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from softer.identity.digits.features import Frames
from softer.identity.digits.template import DigitTemplate

Costs = NDArray[np.float32]

ANY_DIGIT = range(10)

# Costs are in nats. docs/challenge.md says how they were chosen.
_TAILS = 10.0  # degrees of freedom of the Student t: one odd frame must not outvote a word
_SKIP = 3.0  # for passing over a state
_WORD = 15.0  # for each word, so that a breath or a click is not taken for one
# What a frame costs when it is left out of every word, the least of:
_OTHER_SOUND = 12.0  # over its best state, where the voice detector heard speech
_UNVOICED = 3.0  # over its best state, where it heard none
_FOREIGN = 20.0  # over a typical frame of this answer, so that a cough is left out for nothing
_TYPICAL_PERCENTILE = 60


@dataclass(frozen=True, eq=False)
class FrameCosts:
    """Negative log likelihoods, summed from the first frame on."""

    states: Costs  # (states, 10, frames + 1)
    between: Costs  # (frames + 1,): silence, or a sound that is no digit


@dataclass(frozen=True, eq=False)
class Level:
    """The best totals for one more word, which is any of `digits`."""

    digits: Sequence[int]
    entering: Costs  # (states + 1, digits, frames + 1); the last row is for leaving the word
    leaving: Costs  # (states, digits, frames + 1)
    ended: Costs  # (frames + 1,): the word is over, perhaps some frames ago


@dataclass(frozen=True)
class Word:
    digit: int
    bounds: tuple[int, ...]  # state `s` holds frames `bounds[s]` up to `bounds[s + 1]`


def misfit(features: Frames, template: DigitTemplate) -> float:
    """The mean cost of frames, each in its best state. It can be compared between people."""
    nearest = _squared_distances(features @ template.whitening, template.centers[::2]).min(axis=0)
    tightness = np.log(template.whitening.diagonal()).sum()
    return float(_cost(nearest, features.shape[1]).mean() - tightness)


def frame_costs(features: Frames, voiced: NDArray[np.bool_], template: DigitTemplate) -> FrameCosts:
    squared = _squared_distances(features @ template.whitening, template.centers)
    costs = _cost(squared, features.shape[1])
    best = costs.min(axis=0)
    other = best + np.where(voiced, _OTHER_SOUND, _UNVOICED)
    foreign = np.percentile(best[voiced], _TYPICAL_PERCENTILE) + _FOREIGN
    costs[-1] = np.minimum(costs[-1], other.clip(max=foreign))
    costs -= best
    summed = np.pad(costs.cumsum(axis=1), ((0, 0), (1, 0)))
    return FrameCosts(summed[:-1].reshape(10, template.states, -1).swapaxes(0, 1), summed[-1])


def build_levels(costs: FrameCosts, choices: Sequence[Sequence[int]]) -> list[Level]:
    """One level for each word, given the digits that it may be."""
    levels = []
    ended = costs.between
    for digits in choices:
        summed = costs.states[:, digits]
        entering = np.full((len(summed) + 1, *summed.shape[1:]), np.inf, np.float32)
        leaving = np.full(summed.shape, np.inf, np.float32)
        entering[0] = ended + _WORD
        for state in range(len(summed)):
            best_start = np.minimum.accumulate(entering[state] - summed[state], axis=1)
            np.add(best_start[:, :-1], summed[state, :, 1:], out=leaving[state, :, 1:])
            skipping = (leaving[state - 1] if state else entering[0]) + _SKIP
            np.minimum(leaving[state], skipping, out=entering[state + 1])
        ended = costs.between + np.minimum.accumulate(entering[-1].min(axis=0) - costs.between)
        levels.append(Level(digits, entering, leaving, ended))
    return levels


def trace_back(costs: FrameCosts, levels: Sequence[Level]) -> list[Word]:
    """The one best alignment that has a word on every level. Its total must be finite."""
    words = []
    frame = len(costs.between) - 1
    for level in reversed(levels):
        ends = level.entering[-1, :, : frame + 1] - costs.between[: frame + 1]
        choice, frame = divmod(int(ends.argmin()), frame + 1)
        digit = level.digits[choice]
        bounds = [frame]
        skipped = False
        for state in reversed(range(len(level.leaving))):
            left = level.leaving[state, choice, frame]
            skipped = not skipped and left > level.entering[state + 1, choice, frame]
            if not skipped:
                starts = level.entering[state, choice, :frame] - costs.states[state, digit, :frame]
                frame = int(starts.argmin())
            bounds.append(frame)
        words.append(Word(digit, tuple(reversed(bounds))))
    return words[::-1]


def _squared_distances(points: Frames, centers: Frames) -> Frames:
    squared: Frames = centers @ (-2 * points.T)
    squared += np.vecdot(centers, centers)[:, np.newaxis]
    squared += np.vecdot(points, points)
    return squared


def _cost(squared: Frames, dimensions: int) -> Costs:
    return np.log(1 + squared / _TAILS) * np.float32((_TAILS + dimensions) / 2)
