"""The simulated door as a sound card that runs on while the product computes."""

import time
from contextlib import contextmanager

import numpy as np

from softer.audio.sound import DOOR_RATE_HZ, Samples
from softer_tools.simulation.door import SimulatedDoor

_LONG_WAIT_S = 0.2  # the prompt and the ambient sample, which are not worth sleeping through


class RealTimeAudio:
    """Its clock is the wall's, less the time spent simulating, which no real door spends."""

    def __init__(self, door: SimulatedDoor) -> None:
        self.simulating_cpu_s = 0.0
        self.tape: list[Samples] = []  # everything captured
        self._door = door
        self._origin_s = time.perf_counter() - door.elapsed_s
        self._unread = np.zeros((2, 0), np.float32)

    def now_s(self) -> float:
        return time.perf_counter() - self._origin_s

    def play(self, samples: Samples) -> None:
        self._capture_until(self.now_s())
        with self._simulating():
            self._door.play(samples)

    def loop(self, period: Samples | None) -> None:
        self._capture_until(self.now_s())
        with self._simulating():
            self._door.loop(period)

    def read(self, frames: int) -> Samples:
        due_s = self._door.elapsed_s + (frames - self._unread.shape[1]) / DOOR_RATE_HZ
        self._capture_until(due_s)
        if (wait_s := due_s - self.now_s()) > _LONG_WAIT_S:
            self._origin_s -= wait_s
        elif wait_s > 0:
            time.sleep(wait_s)
        samples, self._unread = np.split(self._unread, [frames], axis=1)
        return samples

    def discard(self) -> None:
        self._capture_until(self.now_s())
        self._unread = self._unread[:, :0]

    def _capture_until(self, moment_s: float) -> None:
        with self._simulating():
            frames = round((moment_s - self._door.elapsed_s) * DOOR_RATE_HZ)
            if frames > 0:
                self.tape.append(self._door.read(frames))
                self._unread = np.concatenate([self._unread, self.tape[-1]], axis=1)

    @contextmanager
    def _simulating(self):
        began_s, began_cpu_s = time.perf_counter(), time.process_time()
        yield
        self._origin_s += time.perf_counter() - began_s
        self.simulating_cpu_s += time.process_time() - began_cpu_s
