"""Calibration of a simulated door, by the product's own pings and sweeps."""

from collections import Counter
from dataclasses import replace
from functools import cache

import numpy as np
import soxr

from softer.acoustics.bank import Bank
from softer.acoustics.empty_scene import EmptyScene
from softer.acoustics.sonar import sonar_problem
from softer.audio.sound import DOOR_RATE_HZ, Samples, Sound
from softer_tools.calibration import session
from softer_tools.simulation.door import SimulatedDoor
from softer_tools.simulation.scene import EMPTY, Pose, loudspeaker
from softer_tools.simulation.site import Site

SWEEP_DB = 66.0  # SPL at 1 m: a raised voice, which does not clip at 5 cm
PLACING_M = 0.004  # standard deviation, on each axis, of a loudspeaker placed by hand
# A misplaced part biases the echo. After this many tries, the operator searches this much wider.
PATIENCE, SEARCH = 40, 4
AIM_DEG = 3.0
LONGEST_LAG_S = 0.4  # of a Bluetooth loudspeaker
_OTHER_PARTS = 1000  # added to a seed
WORST_SKEW = 200e-6  # between the laptop's clock and the door's


class SimulatedOperator:
    """Someone with a laptop and a small loudspeaker, who follows calibration's instructions."""

    def __init__(self, door: SimulatedDoor, seed: int = 0) -> None:
        self._door = door
        self._rng = np.random.default_rng(seed)
        self._skew = self._rng.choice([-WORST_SKEW, WORST_SKEW])
        self._tries: Counter[float] = Counter()

    def clear(self) -> None:
        self._door.scene = EMPTY

    def place(self, target_m: float) -> None:
        along_m, sideways_m, up_m = self._rng.normal(0, PLACING_M, 3)
        self._tries[target_m] += 1
        if self._tries[target_m] > PATIENCE:
            along_m *= SEARCH
        pose = Pose(target_m + along_m, sideways_m, up_m, self._rng.normal(0, AIM_DEG))
        self._door.scene = loudspeaker(pose)

    def play(self, samples: Samples) -> None:
        skewed = soxr.resample(samples, DOOR_RATE_HZ, DOOR_RATE_HZ * (1 + self._skew))
        lag_s = self._rng.uniform(0, LONGEST_LAG_S)
        self._door.say(Sound(skewed[None], DOOR_RATE_HZ), SWEEP_DB, lag_s)


def measure_empty_scene(door: SimulatedDoor) -> EmptyScene:
    """The first step of `calibrate`, alone."""
    return session.GuidedRun(door.site.rig, door, SimulatedOperator(door)).empty_scene()[0]


@cache
def sonar_snr_db(site: Site) -> float:
    """As `softer calibrate` and `softer doctor` would measure it."""
    return session.measure_sonar(SimulatedDoor(site))


def fit_for_sonar(site: Site) -> Site:
    """The site or, if `softer doctor` would find fault with its sonar, one with other parts."""
    while sonar_problem(sonar_snr_db(site)):
        site = replace(site, seed=site.seed + _OTHER_PARTS)
    return site


def calibrate(door: SimulatedDoor, positions_m: tuple[float, ...] = session.POSITIONS_M) -> Bank:
    """Measure the door's bank as `softer calibrate` would, and leave its doorway empty."""
    operator = SimulatedOperator(door)
    calibration = session.calibrate(
        door.site.rig, door, operator, simulated=True, positions_m=positions_m
    )
    operator.clear()
    return calibration.bank
