"""What to expect of one person at one door: the bank's ratio, and their usual departure from it.

The departure is their height, and whatever the bank gets wrong about the microphones. Both belong
to one door, so against any other bank a habit is set aside.

Files made on another recorder do not follow the bank at all, least of all its wall. They are taken
for a bare pair of microphones in free air, whose spacing along the line to the mouth is read from
their delay.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from softer.acoustics.rig import SOUND_SPEED_M_S
from softer.identity.field.mixture import Floats
from softer.identity.field.spatial_cues import FAR_M, LAGS_S, Placement, Ratios, arrivals
from softer.identity.field.spectral_gate import FREQUENCIES_HZ

STEADY_FROM_M = 0.15  # nearer, an ordinary lean outweighs the habit, so such takes count for less
UNHEARD_SHARE = 0.05  # of the mean weight, under which the enrollment hardly had a frequency
BARE_HANDICAP = 2.0  # how much better than the bank a bare pair must explain the enrollment
SIDE_ON_M = 0.015  # a spacing that a lean of a few centimeters could undo


@dataclass(frozen=True, eq=False)
class Habit:
    """Weighted sums over the takes, so that more can be added."""

    levels: Floats  # (2, bins): less the bank's, and as heard
    phasors: Ratios  # (2, bins): the same
    weights: Floats  # (bins,)
    leans: float
    inverse_distances: float
    bank_id: int


def enroll(placements: Sequence[Placement], earlier: Habit | None) -> Habit:
    ratios = np.array([(each.ratio - each.expected, each.ratio) for each in placements])
    weights = np.array(
        [each.precision / (1 + (STEADY_FROM_M / each.distance_m) ** 4) for each in placements]
    )
    habit = Habit(
        (weights[:, None] * ratios.real).sum(axis=0),
        (weights[:, None] * np.exp(1j * ratios.imag)).sum(axis=0),
        weights.sum(axis=0),
        float(weights.sum(axis=1) @ [each.lean for each in placements]),
        float(weights.sum(axis=1) @ [1 / each.distance_m for each in placements]),
        placements[0].bank_id,
    )
    if earlier is None or earlier.bank_id != habit.bank_id:
        return habit
    return Habit(
        habit.levels + earlier.levels,
        habit.phasors + earlier.phasors,
        habit.weights + earlier.weights,
        habit.leans + earlier.leans,
        habit.inverse_distances + earlier.inverse_distances,
        habit.bank_id,
    )


def expectation(placement: Placement, habit: Habit) -> tuple[Ratios, Ratios]:
    """The ratio that this person should give at this distance, and how it would recede."""
    if habit.bank_id != placement.bank_id:
        return placement.expected, placement.receding
    total = float(habit.weights.sum())
    delay_s = float(LAGS_S[arrivals(habit.phasors[1]).argmax()])
    straight = (2j * np.pi * FREQUENCIES_HZ * delay_s).astype(np.complex64)
    # What each reference leaves unexplained, apart from a gain. Where the enrollment hardly had a
    # frequency, that is nothing.
    prior = UNHEARD_SHARE * total / len(habit.weights)
    gains = habit.levels.sum(axis=1) / total
    ripples = (habit.levels - gains[:, None] * habit.weights) / (habit.weights + prior)
    phasors = np.stack([habit.phasors[0], habit.phasors[1] * np.exp(-straight)])
    ripples = ripples + 1j * np.angle(phasors + prior)
    bank_misfit, bare_misfit = np.abs(ripples) ** 2 @ habit.weights

    if bank_misfit <= BARE_HANDICAP * bare_misfit:
        # Close up, leaning loses level. Taken for the microphones' doing, that loss would hide a
        # far source when the person next stands back.
        gain = gains[0] + np.clip(-gains[0], 0, habit.leans / total)
        return placement.expected + gain + ripples[0], placement.receding

    spacing_m = delay_s * SOUND_SPEED_M_S
    if abs(spacing_m) < SIDE_ON_M or not placement.receding.any():
        spacing_m = 0.0
    enrolled, here, far = (
        math.copysign(math.log1p(abs(spacing_m) / distance_m), spacing_m)
        for distance_m in (total / habit.inverse_distances, placement.distance_m, FAR_M)
    )
    expected = straight + gains[1] + (here - enrolled) + ripples[1]
    return expected, np.full_like(expected, far - here)
