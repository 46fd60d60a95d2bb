"""A guided calibration: levels, the empty scene, then a sweep at each position."""

from collections import deque

import numpy as np

from softer.acoustics.pings import PingTrain, ping_train
from softer.acoustics.ranging import EmptyScene, Range, Ranger
from softer.acoustics.rig import Rig
from softer.acoustics.sonar import SonarTake, sonar_test
from softer.acoustics.sweep import stimulus
from softer.audio.sound import DOOR_RATE_HZ, Samples
from softer.door.ports import LONGEST_LATENCY_S
from softer.errors import BadAudio, Fault
from softer_tools.calibration.draft import CalibrationDraft
from softer_tools.calibration.ports import CalibrationProgress, Operator, Recorder
from softer_tools.calibration.results import Calibration
from softer_tools.calibration.takes import Levels, SweepTake, check_levels, check_sweep

# Closer together near the rig, where the sound field changes fastest. With
# interpolation they do as well as Li et al.'s 31 (`python -m benchmarks.acoustics`).
POSITIONS_M = (0.06, 0.085, 0.12, 0.16, 0.21, 0.27, 0.335, 0.41, 0.485)
TOLERANCE_M = 0.01

_EMPTY_TAKES = 8
_STEADY_READINGS = 4  # well over a second, for the hand to let go
_STEADY_M = 0.002
_MOVED_M = 0.004
_MOST_READINGS = 400  # a little over two minutes at one position
_MOST_TAKES = 5

_LEAD_S = 0.5  # of silence: the door starts recording, and a Bluetooth loudspeaker wakes
_TRAIL_S = 1.3  # covers a Bluetooth loudspeaker's delay, and leaves some noise to measure
_ECHO_S = 0.02


def calibrate(
    rig: Rig,
    recorder: Recorder,
    operator: Operator,
    *,
    simulated: bool,
    progress: CalibrationProgress | None = None,
    draft: CalibrationDraft | None = None,
    positions_m: tuple[float, ...] = POSITIONS_M,
) -> Calibration:
    """Measure a bank. Nothing is installed; `draft` keeps each take for an interrupted run."""
    session = GuidedRun(rig, recorder, operator, progress)
    scene, levels = session.empty_scene()
    kept = draft.resume(rig, scene) if draft else []
    ranger = Ranger(rig, scene)
    takes = []
    for number, target_m in enumerate(positions_m, 1):
        step = f"Position {number} of {len(positions_m)}"
        take = next((take for take in kept if on_target(take.distance_m, target_m)), None)
        if take:
            session.progress.say(f"{step}: kept from the unfinished run.")
        else:
            session.progress.say(f"{step}: put the loudspeaker at {100 * target_m:g} cm.")
            take = session.take(ranger, target_m)
            if draft:
                draft.keep(number, take)
        takes.append(take)
    return Calibration.of(rig, scene, takes, levels, simulated)


def measure_sonar(recorder: Recorder) -> float:
    """Its signal-to-noise ratio, in decibels."""
    test = sonar_test()
    return SonarTake.of_test(recorder.record(len(test), test)).snr_db


class GuidedRun:
    def __init__(
        self,
        rig: Rig,
        recorder: Recorder,
        operator: Operator,
        progress: CalibrationProgress | None = None,
    ) -> None:
        self.progress = progress or CalibrationProgress()
        self._rig = rig
        self._recorder = recorder
        self._operator = operator
        self._rng = np.random.default_rng(0)  # jitter need not be secret, and runs then repeat

    def empty_scene(self) -> tuple[EmptyScene, Levels]:
        self._operator.clear()
        takes = [self._ping() for _ in range(_EMPTY_TAKES)]
        # One take may hold a slammed door; the levels are those of a typical one.
        typical = sorted(takes, key=lambda take: float(take[0].std()))[_EMPTY_TAKES // 2]
        levels = check_levels(self._rig, *typical)
        self.progress.say(
            f"Levels are good: the ping peaks at {levels.peak_dbfs:.0f} dBFS, "
            f"{levels.snr_db:.0f} dB over the noise."
        )
        scene = EmptyScene.measure(takes)
        self.progress.say("Measured the empty doorway.")
        return scene, levels

    def take(self, ranger: Ranger, target_m: float) -> SweepTake:
        for _ in range(_MOST_TAKES):
            before = self._await_loudspeaker(ranger, target_m)
            try:
                take = self._sweep(ranger, before)
            except BadAudio as error:
                self.progress.say(f"Take rejected: {error}.")
                rejection = error
            else:
                self.progress.say(f"Measured at {100 * take.distance_m:.1f} cm.")
                return take
        raise BadAudio(f"{_MOST_TAKES} takes at {100 * target_m:g} cm were rejected: {rejection}")

    def _await_loudspeaker(self, ranger: Ranger, target_m: float) -> Range:
        self._operator.place(target_m)
        recent_m: deque[float] = deque(maxlen=_STEADY_READINGS)
        for _ in range(_MOST_READINGS):
            reading = self._range(ranger)
            self.progress.distance(reading.distance_m, target_m)
            recent_m.append(reading.distance_m)
            if len(recent_m) == _STEADY_READINGS and np.ptp(recent_m) <= _STEADY_M:
                if on_target(reading.distance_m, target_m):
                    return reading
                self._operator.place(target_m)
                recent_m.clear()
        raise BadAudio(
            f"the loudspeaker never came to rest at {100 * target_m:g} cm; put it on a stand, "
            "level with the microphones and square to them, and next time keep it out of the "
            "doorway until the first position is called"
        )

    def _sweep(self, ranger: Ranger, before: Range) -> SweepTake:
        sweep = stimulus()
        played = np.pad(sweep, (round(_LEAD_S * DOOR_RATE_HZ), 0))
        self._operator.play(played)
        recording = self._recorder.record(played.size + round(_TRAIL_S * DOOR_RATE_HZ))
        after = self._range(ranger)
        take = check_sweep(self._rig, recording, sweep, before.distance_m, before.trace)
        if not abs(after.distance_m - before.distance_m) <= _MOVED_M:
            raise BadAudio("the loudspeaker moved during the sweep; put it on a stand and let go")
        return take

    def _range(self, ranger: Ranger) -> Range:
        """Retry, since moving the loudspeaker causes brief faults."""
        for _ in range(_STEADY_READINGS):
            recording, train = self._ping()
            try:
                return ranger.measure(recording, train)
            except Fault:
                continue
        return ranger.measure(*self._ping())

    def _ping(self) -> tuple[Samples, PingTrain]:
        train = ping_train(self._rng)
        samples = np.pad(train.samples, (round(_ECHO_S * DOOR_RATE_HZ), 0))
        frames = samples.size + round((LONGEST_LATENCY_S + _ECHO_S) * DOOR_RATE_HZ)
        return self._recorder.record(frames, samples), train


def on_target(distance_m: float, target_m: float) -> bool:
    # Strictly inside: a reading of exactly 5 cm may stand for one a little nearer.
    return abs(distance_m - target_m) < TOLERANCE_M - 1e-6
