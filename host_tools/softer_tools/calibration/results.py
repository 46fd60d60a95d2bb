"""A finished calibration, and whether it is good enough to install."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from softer.acoustics.bank import CLOSEST_SPACING_M, Bank
from softer.acoustics.channel_ratio import channel_ratio
from softer.acoustics.ranging import EmptyScene
from softer.acoustics.rig import FURTHEST_M, NEAREST_M, Rig
from softer.acoustics.sonar import sonar_problem
from softer.identity.field.nearness import height_limit
from softer_tools.calibration.takes import Levels, SweepTake

VOICE_BAND_HZ = np.linspace(300, 7000, 135)
WORST_ERROR_DB = 3.0  # a hand over a microphone; good simulated takes stay under 0.7


@dataclass(frozen=True, eq=False)
class Calibration:
    bank: Bank
    takes: tuple[SweepTake, ...]  # in the bank's order
    levels: Levels | None  # None if the empty scene was taken from an earlier bank
    sonar_snr_db: float | None = None  # measured only at a door

    @classmethod
    def of(
        cls,
        rig: Rig,
        scene: EmptyScene,
        takes: Sequence[SweepTake],
        levels: Levels | None,
        simulated: bool,
    ) -> "Calibration":
        ordered: tuple[SweepTake, ...] = ()
        for take in sorted(takes, key=lambda take: take.distance_m):
            # A loudspeaker is placed by hand, so two close positions can land on one spot.
            if not ordered or take.distance_m - ordered[-1].distance_m >= CLOSEST_SPACING_M - 1e-9:
                ordered += (take,)
        distances_m = np.array([take.distance_m for take in ordered])
        responses = np.array([take.response for take in ordered])
        # The direct sound falls with distance and the room's does not. Far takes show it best.
        at_1_m_db = [take.reverberation_db for take in ordered] - 20 * np.log10(distances_m)
        reverberation_db = float(np.median(at_1_m_db[len(ordered) // 2 :]))
        bank = Bank(rig, scene, distances_m, responses, simulated, reverberation_db)
        return cls(bank, ordered, levels)

    @cached_property
    def errors_db(self) -> NDArray[np.float64]:
        """How well the other positions predict each one. NaN at the two ends."""
        errors_db = np.full(len(self.takes), np.nan)
        for index in range(1, len(self.takes) - 1):
            rest = replace(
                self.bank,
                distances_m=np.delete(self.bank.distances_m, index),
                responses=np.delete(self.bank.responses, index, axis=0),
            )
            distance_m = self.bank.distances_m[index].clip(*rest.span_m)
            miss_db = level_ratio_db(self.bank, distance_m) - level_ratio_db(rest, distance_m)
            errors_db[index] = np.sqrt(np.mean(miss_db**2))
        return errors_db

    @property
    def problem(self) -> str | None:
        """Why the bank must not be installed, with the remedy."""
        if len(self.takes) < 3:
            return "with fewer than three positions, none can be checked by the others; record more"
        worst = int(np.nanargmax(self.errors_db))
        if self.errors_db[worst] > WORST_ERROR_DB:
            return (
                f"the take at {100 * self.takes[worst].distance_m:.1f} cm is "
                f"{self.errors_db[worst]:.1f} dB from what its neighbors predict, and "
                f"{WORST_ERROR_DB:g} dB is the limit; calibrate again with the loudspeaker level "
                "with the microphones, facing them, and with no hand near it"
            )
        return None

    @property
    def verdict(self) -> str:
        if self.problem:
            return f"Not fit to install: {self.problem}."
        nearest_m, furthest_m = self.bank.span_m
        whole = (nearest_m, furthest_m) == (NEAREST_M, FURTHEST_M)
        return (
            f"Fit to install: {len(self.takes)} positions cover {'' if whole else 'only '}"
            f"{100 * nearest_m:.3g} to {100 * furthest_m:.3g} cm, and predict one another "
            f"within {np.nanmax(self.errors_db):.2f} dB. {height_limit(self.bank) or ''}"
        ).rstrip()


def sonar_verdict(snr_db: float) -> str:
    return sonar_problem(snr_db) or f"The door carries the sonar, {snr_db:.0f} dB over the noise."


def level_ratio_db(bank: Bank, distance_m: float) -> NDArray[np.float64]:
    """Channel 0 over channel 1 at `VOICE_BAND_HZ`: the sound field of the bank's loudspeaker."""
    return np.asarray(20 * np.log10(np.abs(channel_ratio(bank, distance_m, VOICE_BAND_HZ))))
