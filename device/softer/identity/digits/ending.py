"""Tells from the digits themselves that an answer is over, long before silence could."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
from numpy.typing import NDArray

from softer.identity.digits.alignment import ANY_DIGIT, build_levels, frame_costs, misfit
from softer.identity.digits.features import Frames
from softer.identity.digits.script import CHALLENGE_LENGTH
from softer.identity.digits.template import DigitTemplate

_SAMPLED_FRAMES = 32  # enough to tell whose digits fit, and cheap for 200 people
_TAIL = 0.2  # of a digit's states: a word that has only these to go may well be over
_CLEAR_LEAD = 85.0  # nats, of five digits over four: nine coughs in ten gain less


@dataclass(frozen=True)
class DigitCount:
    words: int  # whole digits in the best alignment
    finished: bool  # five are clearly there, and the fifth is not merely pausing for a "t"


def closest(
    templates: Sequence[DigitTemplate], speech: Frames, count: int
) -> Sequence[DigitTemplate]:
    """The `count` templates that fit some frames of speech best, in any order of digits."""
    if len(templates) <= count:
        return templates
    sample = speech[:: max(1, len(speech) // _SAMPLED_FRAMES)]
    return sorted(templates, key=partial(misfit, sample))[:count]


def progress(features: Frames, voiced: NDArray[np.bool_], template: DigitTemplate) -> DigitCount:
    levels = build_levels(frame_costs(features, voiced, template), [ANY_DIGIT] * CHALLENGE_LENGTH)
    totals = np.array([level.ended[-1] for level in levels])
    body = round(template.states * (1 - _TAIL))
    midword = min(level.leaving[:body, :, -1].min() for level in levels)
    finished = totals[-1] + _CLEAR_LEAD < totals[:-1].min() and totals[-1] < midword
    return DigitCount(int(totals.argmin()) + 1, bool(finished))
