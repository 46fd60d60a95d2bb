"""How many calibration takes are rejected, whole and broken, at simulated doors in real noise.

    python -m benchmarks.sweeps NOISE_FOLDER [TAKES_PER_NOISE] [SEED]

Each take draws its rig, room, distance, noise level and clock skew, and is then broken in each
way, for 1 to 50 ms, at a drawn frequency.
"""

import sys
from collections import Counter, defaultdict
from pathlib import Path

import numpy as np

from softer.acoustics.rig import RIGS
from softer.acoustics.sweep import SWEEP_HZ, SWEEP_S, measure_response, stimulus
from softer.audio.files import read_sound
from softer.audio.sound import DOOR_RATE_HZ
from softer.errors import BadAudio
from softer.identity.field.spectral_gate import FREQUENCIES_HZ
from softer_tools.calibration.session import POSITIONS_M
from softer_tools.calibration.takes import check_sweep
from softer_tools.evaluation.corpus import recordings
from softer_tools.evaluation.field import ROOMS
from softer_tools.simulation.calibration import SimulatedOperator
from softer_tools.simulation.door import SimulatedDoor
from softer_tools.simulation.site import Site
from tests.support.dropouts import DROPOUTS

NOISE_DBA = (45, 75)
BROKEN_HZ = (120, 14_000)  # a break higher up leaves the peak, and so the speech band, in place
PLAYED = stimulus()


def verdict(rig, recording, distance_m):
    try:
        check_sweep(rig, recording, PLAYED, distance_m)
    except BadAudio as error:
        return " ".join(str(error).split()[:5]).split(":")[0]
    return "accepted"


def ratio_db(measurement):
    """What the bank keeps of a take: the level between the channels."""
    turns = np.outer(np.arange(measurement.response.shape[1]), FREQUENCIES_HZ) / DOOR_RATE_HZ
    first, second = np.abs(measurement.response @ np.exp(-2j * np.pi * turns))
    return 20 * np.log10(first / second)


def main(noises: Path, takes: int = 12, seed: int = 0) -> None:
    rng, verdicts = np.random.default_rng(seed), defaultdict(Counter)
    harms_db = [0.0]
    usable = np.log(np.divide(BROKEN_HZ, SWEEP_HZ[0])) / np.log(SWEEP_HZ[1] / SWEEP_HZ[0])
    for noise in map(read_sound, recordings(noises)):
        for _ in range(takes):
            rig, distance_m = rng.choice(list(RIGS.values())), rng.choice(POSITIONS_M)
            site = Site(rig, rng.choice(ROOMS), noise, rng.uniform(*NOISE_DBA))
            door = SimulatedDoor(site, int(rng.integers(2**24)))
            operator = SimulatedOperator(door, int(rng.integers(2**24)))
            operator.place(distance_m)
            operator.play(np.pad(PLAYED, (DOOR_RATE_HZ // 2, 0)))
            whole = door.read(6 * DOOR_RATE_HZ)
            verdicts["whole"][found := verdict(rig, whole, distance_m)] += 1
            if found != "accepted":
                continue
            truth = measure_response(whole, PLAYED)
            for name, drop in DROPOUTS.items():
                length_ms = 50 ** rng.uniform()
                at_s = truth.delay_s + SWEEP_S * rng.uniform(*usable)
                found = verdict(rig, broken := drop(whole, at_s, length_ms / 1000), distance_m)
                if found == "accepted":
                    moved_db = ratio_db(measure_response(broken, PLAYED)) - ratio_db(truth)
                    harms_db.append(np.sqrt(np.mean(moved_db**2)))
                verdicts[f"{name}, {'1–3' if length_ms < 3 else '3–50'} ms"][found] += 1
    for name, counts in sorted(verdicts.items()):
        print(f"{name:20}", "; ".join(f"{found}: {count}" for found, count in counts.most_common()))
    print(f"An accepted broken take moved the level ratio by at most {max(harms_db):.2f} dB RMS.")


if __name__ == "__main__":
    main(Path(sys.argv[1]), *map(int, sys.argv[2:]))
