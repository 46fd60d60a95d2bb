"""A process that records, plays and decides on a card whose clock waits for nobody.

It prints what was lost. `test_slow_machine` runs it with a tenth of a core.
"""

import errno
import sys
import time
from pathlib import Path
from types import SimpleNamespace

import numpy as np

from softer.app import service
from softer.audio.sound import DOOR_RATE_HZ, SPEECH_RATE_HZ
from softer.errors import Fault
from softer.hardware.alsa import AlsaAudio
from softer.hardware.card import PERIOD_FRAMES, Card
from softer.hardware.settings import AudioSettings
from softer.identity.speaker.engines import load_engine

HISS = b"\1\0\1\0\xff\xff\xff\xff" * (PERIOD_FRAMES // 2)


class ClockedStream:
    """Overruns and underruns when a card would, and gives up the GIL when pyalsaaudio does."""

    def __init__(self, direction, periods, **_):
        self._buffer_frames = periods * PERIOD_FRAMES
        self._began = None
        self._frames = 0

    def info(self):
        return {"rate": 48_000, "channels": 2, "format_name": "S16_LE", "period_size": 1024}

    def avail(self):
        self._began = self._began or time.monotonic()
        return (time.monotonic() - self._began) * DOOR_RATE_HZ - self._frames

    def read(self):
        time.sleep(max(PERIOD_FRAMES - self.avail(), 0) / DOOR_RATE_HZ)
        if self.avail() > self._buffer_frames:
            return -errno.EPIPE, b""
        self._frames += PERIOD_FRAMES
        return PERIOD_FRAMES, HISS

    def write(self, data):
        time.sleep(0)
        if self._frames and self.avail() > 0:
            self._began, self._frames = None, 0
            return -errno.EPIPE
        self.avail()
        self._frames += len(data) // 4
        return len(data) // 4

    def drop(self):
        pass

    close = drop


def main(model):
    sys.modules["alsaaudio"] = SimpleNamespace(
        PCM=ClockedStream,
        PCM_PLAYBACK=0,
        PCM_CAPTURE=1,
        PCM_FORMAT_S16_LE=2,
        ALSAAudioError=OSError,
    )
    engine = load_engine("neural", Path(model))
    voice = np.random.default_rng(0).normal(0, 0.1, 3 * SPEECH_RATE_HZ).astype(np.float32)
    sys.setswitchinterval(service._SWITCH_INTERVAL_S)
    print("ready", flush=True)
    lost = []
    with AlsaAudio(Card(AudioSettings(board="other", device="clocked"))) as audio:
        audio.read(DOOR_RATE_HZ)
        for _ in range(10):
            try:
                audio.discard()
                audio.play(np.full(DOOR_RATE_HZ, 0.1, np.float32))
                for _ in range(100):
                    audio.read(DOOR_RATE_HZ // 50)
                engine.embed(voice)
                until = time.thread_time() + 0.1  # pure Python, the worst case for the GIL
                while time.thread_time() < until:
                    sum(range(1000))
                audio.read(DOOR_RATE_HZ)
            except Fault as fault:
                lost.append(str(fault))
    print(lost)


if __name__ == "__main__":
    main(sys.argv[1])
