"""The simulated door as an ALSA device, so that the unmodified daemon can run against it.

libasound's `file` plugin writes playback to one FIFO and takes capture from another. The client
must read a period and then write one, in S16_LE stereo, as the daemon does.
"""

import os
import select
import threading
import time
from pathlib import Path
from typing import Self

import numpy as np

from softer.audio.sound import DOOR_RATE_HZ
from softer_tools.simulation.door import SimulatedDoor
from softer_tools.simulation.transducers import STEPS

DEVICE = "simulated_door"
PERIOD_FRAMES = 1024  # 4096 bytes, the most that a pipe delivers in one piece
PERIOD_BYTES = 4 * PERIOD_FRAMES
_LATENCY_S = (0.01, 0.06)  # on top of the three periods that the plugin holds back
_WAKE_S = 0.05

_CONFIGURATION = """\
pcm.{device} {{
    type asym
    playback.pcm {{ type file; slave.pcm {{ type null }}; format raw; file "{playback}" }}
    capture.pcm {{
        type file; slave.pcm {{ type null }}; format raw; file "/dev/null"; infile "{capture}"
    }}
}}
"""


class AlsaBridge:
    """Serves the PCM `DEVICE`, in real time, to a process that is started with `environment`.

    Stop that process first: without the bridge its reads return junk at full speed.
    """

    def __init__(self, door: SimulatedDoor, folder: Path) -> None:
        self._door = door
        self._folder = folder
        self._stopping = threading.Event()
        self.environment = {"ALSA_CONFIG_PATH": str(folder / "asound.conf")}

    def __enter__(self) -> Self:
        fifos = {name: self._folder / f"{name}.fifo" for name in ("playback", "capture")}
        (self._folder / "asound.conf").write_text(_CONFIGURATION.format(device=DEVICE, **fifos))
        for path in fifos.values():
            os.mkfifo(path)
        # Open for both reading and writing, so that neither end waits for the other to appear.
        self._playback, self._capture = (os.open(path, os.O_RDWR) for path in fifos.values())
        self._door.latency_s = _LATENCY_S
        # Build the room and the noise now: later, the wait would look like a stalled card.
        self._door.record(PERIOD_FRAMES, np.full(1, 1 / STEPS, np.float32))
        self._thread = threading.Thread(target=self._run, name="alsa bridge")
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._stopping.set()
        self._thread.join()
        os.close(self._playback)
        os.close(self._capture)

    def _run(self) -> None:
        due = time.monotonic()
        while True:
            heard = self._door.read(PERIOD_FRAMES)
            while _readable(self._playback, 0):  # flushed by a client that has closed
                os.read(self._playback, PERIOD_BYTES)
            os.write(self._capture, (heard.T * STEPS).astype("<i2").tobytes())
            while (period := self._await_playback()) is None:
                if self._stopping.is_set():
                    return
                if _readable(self._capture, 0):  # nobody has the card open, so it owes no time
                    due = time.monotonic()
            self._door.play((np.frombuffer(period, "<i2")[::2] / STEPS).astype(np.float32))
            due += PERIOD_FRAMES / DOOR_RATE_HZ
            if self._stopping.wait(due - time.monotonic()):
                return

    def _await_playback(self) -> bytes | None:
        if not _readable(self._playback, _WAKE_S):
            return None
        period = os.read(self._playback, PERIOD_BYTES)
        # What a closing client flushes follows no capture. Keeping it would delay the next client.
        return None if _readable(self._capture, 0) else period


def _readable(descriptor: int, timeout_s: float) -> bool:
    return bool(select.select([descriptor], [], [], timeout_s)[0])
