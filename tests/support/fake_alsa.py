"""pyalsaaudio with a card that a test can break, and whose clock the test turns."""

import errno
import queue
from contextlib import contextmanager

import numpy as np

from softer.audio.sound import DOOR_RATE_HZ
from softer.errors import Fault
from softer.hardware.alsa import AlsaAudio
from softer.hardware.card import PERIOD_FRAMES, Card
from softer.hardware.settings import AudioSettings

SETTLING = 50  # periods
CLICK = np.array([0.5], np.float32)


class FakeAlsa:
    """The left microphone hears the loudspeaker, and the right hears half of it."""

    PCM_PLAYBACK, PCM_CAPTURE = 0, 1
    PCM_FORMAT_S16_LE, PCM_FORMAT_S32_LE = "S16_LE", "S32_LE"

    class ALSAAudioError(Exception):
        pass

    def __init__(self):
        self.card_ids = ["vc4hdmi", "sndrpigooglevoi"]
        self.grants = {}  # what the card gives in place of what was asked for
        self.room = lambda frame: (
            np.full((2, PERIOD_FRAMES), 0.001) * (-1) ** np.arange(PERIOD_FRAMES)
        )
        self.opened = []
        self.in_air = np.zeros(0)
        self.underrun = False
        self.backlog_frames = 0
        self.ticks = queue.Queue()
        self.holding = False
        self.busy = False  # another program has it open
        self.on_start = lambda: None  # of the converter

    def cards(self):
        return self.card_ids

    def PCM(self, direction, **request):
        if self.busy:
            raise self.ALSAAudioError(f"Device or resource busy [{request['device']}]")
        self.opened.append((direction, request))
        if direction == self.PCM_PLAYBACK:
            self.in_air = np.zeros(0)
        return _FakePcm(self, request)

    def turn(self, periods=1, result=None):
        """Let periods pass. An exception or an error number as `result` is what `read` gives."""
        for _ in range(periods):
            self.ticks.put(result)
        self.ticks.join()


class _FakePcm:
    def __init__(self, card, request):
        self._card, self._request = card, request
        self._integer = np.dtype("<i2" if request["format"] == "S16_LE" else "<i4")
        self._scale = np.iinfo(self._integer).max + 1.0
        self._frame = 0

    def info(self):
        asked = self._request
        return {
            "rate": asked["rate"],
            "channels": asked["channels"],
            "format_name": asked["format"],
            "period_size": asked["periodsize"],
            **self._card.grants,
        }

    def read(self):
        card = self._card
        # A tick is done only when the next is asked for, by which time it has been dealt with.
        if card.holding:
            card.ticks.task_done()
        result = card.ticks.get()
        card.holding = True
        if isinstance(result, Exception):
            raise result
        if result is not None:
            return result, b""
        if not self._frame:
            card.on_start()
        played, card.in_air = card.in_air[:PERIOD_FRAMES], card.in_air[PERIOD_FRAMES:]
        heard = card.room(self._frame) + np.outer(
            [1, 0.5], np.pad(played, (0, PERIOD_FRAMES - len(played)))
        )
        self._frame += PERIOD_FRAMES
        return PERIOD_FRAMES, np.rint(heard.T * self._scale).astype(self._integer).tobytes()

    def write(self, data):
        card = self._card
        if card.underrun:
            card.underrun, card.in_air = False, np.zeros(0)
            return -errno.EPIPE
        card.in_air = np.append(card.in_air, np.frombuffer(data, self._integer)[::2] / self._scale)
        return len(data) // (2 * self._integer.itemsize)

    def avail(self):
        return self._card.backlog_frames

    def drop(self):
        pass

    def close(self):
        pass


@contextmanager
def running(card, **settings):
    with AlsaAudio(Card(AudioSettings(**(settings or {"board": "i2s-pair"})))) as audio:
        yield audio
        audio._stopping.set()
        card.ticks.put(None)


def echo_of_click(card, audio):
    audio.discard()
    audio.play(CLICK)
    card.turn(12)
    heard = audio.read(12 * PERIOD_FRAMES)
    at = int(heard[0].argmax())
    return at / DOOR_RATE_HZ, heard[:, at]


def fault_of(audio):
    try:
        audio.check()
    except Fault as fault:
        return str(fault)
    return ""
