"""Continuous full duplex. One thread moves bytes between the card and two buffers."""

import logging
import threading
import time
from typing import Self

import numpy as np

from softer.audio.loop import Loop
from softer.audio.sound import DOOR_RATE_HZ, Samples
from softer.errors import Fault
from softer.hardware.card import Card, Overrun
from softer.hardware.rate_meter import RateMeter

STALL_S = 5.0
RETRY_S = 3.0
MIXER_EVERY_S = 5.0
_SETTLE_FRAMES = DOOR_RATE_HZ  # the codec pops as it starts, and its DC offset takes time to rest
_MOST_UNREAD_FRAMES = 10 * DOOR_RATE_HZ
_MOST_SILENT_FRAMES = 2 * DOOR_RATE_HZ  # a live microphone never gives exact zeros for long
_OFFSET_EVERY_FRAMES = DOOR_RATE_HZ // 4
_OFFSET_SMOOTHING = 0.1

_NOTHING = np.zeros(0, np.float32)
_log = logging.getLogger(__name__)


class AlsaAudio:
    """An `Audio`, while used as a context manager. A broken card is reported and opened again.

    Playback never stops, since stopping pops. Capture is kept only while somebody reads it.
    """

    def __init__(self, card: Card) -> None:
        self.card = card
        self.meter = RateMeter()
        # For the watchdog: retries count, a hung call does not.
        self.last_loop_at = time.monotonic()
        self._changed = threading.Condition()
        self._stopping = threading.Event()
        self._thread = threading.Thread(target=self._run, name="audio", daemon=True)
        # Apart, because amixer takes longer than playback is written ahead.
        self._mixer_thread = threading.Thread(target=self._watch_mixer, name="mixer", daemon=True)
        self._mixer_fault: str | None = None
        self.mixer_change: tuple[float, str] | None = None  # the latest that was undone, and when
        self._unplayed: Samples = _NOTHING
        self._loop: Loop | None = None
        self._looped_frames = 0  # the place in the stream that the loop counts by
        self._unread = bytearray()
        self._wanted_bytes = 0
        self._gap: str | None = None
        self._broken: str | None = None
        # The microphones' DC offset. What is subtracted changes only between recordings.
        self._latest_offset: Samples = np.zeros((2, 1), np.float32)
        self._offset: Samples | None = None

    def __enter__(self) -> Self:
        self._thread.start()
        if self.card.controls:
            self._mixer_thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._stopping.set()
        self._thread.join(timeout=1)  # a dead card may never return from a read

    def play(self, samples: Samples) -> None:
        with self._changed:
            if not self._broken:
                self._unplayed = np.concatenate([self._unplayed, samples], dtype=np.float32)

    def loop(self, period: Samples | None) -> None:
        with self._changed:
            if period is not None:
                self._loop = Loop(period, self._looped_frames)
            elif self._loop:
                self._loop = self._loop.faded_from(self._looped_frames)

    def read(self, frames: int) -> Samples:
        size = frames * self.card.frame_bytes
        with self._changed:
            self._wanted_bytes = size
            try:
                self._check_recording()
                while len(self._unread) < size:
                    self._changed.wait(STALL_S / 10)
                    self._check_recording()
            finally:
                self._wanted_bytes = 0
            data = self._unread[:size]
            del self._unread[:size]
            if self._offset is None:
                self._offset = self._latest_offset
            return self.card.decode(data) - self._offset

    def discard(self) -> None:
        with self._changed:
            self._unread.clear()
            self._gap = self._offset = None

    def check(self) -> None:
        """Raise `Fault` if the card cannot be used at present."""
        self.check_stream()
        self.meter.check()
        if self._mixer_fault:
            raise Fault(self._mixer_fault)

    def restore_mixer(self) -> None:
        """Undo another program's change. The recording that it may have spoiled is dropped."""
        if change := self.card.mixer.restore():
            self.mixer_change = time.monotonic(), change
            _log.warning("Another program changed the mixer, which is set again: %s", change)
            self._drop_recording(f"Audio was lost: another program changed the mixer ({change}).")

    def _watch_mixer(self) -> None:
        while not self._stopping.wait(MIXER_EVERY_S):
            try:
                self.restore_mixer()
            except Fault as fault:
                self._mixer_fault = str(fault)
            else:
                self._mixer_fault = None

    def check_stream(self) -> None:
        if self._broken:
            raise Fault(self._broken)
        if time.monotonic() - self.last_loop_at > STALL_S:
            raise Fault("The sound card has stalled: it is open but delivers no audio.")

    def _check_recording(self) -> None:
        self.check()
        if self._gap:
            raise Fault(self._gap)

    def _run(self) -> None:
        while not self._stopping.is_set():
            try:
                try:
                    self.card.open()
                    self._stream()
                finally:
                    self.card.close()
            except Overrun as error:
                # Both streams start afresh, since an overrun can also swap left and right.
                _log.warning("%s", error)
                self._drop_recording(str(error))
            except Fault as error:
                self._fail_and_wait(str(error))
            except Exception as error:  # pyalsaaudio's, which cannot be named if it is missing
                self._fail_and_wait(
                    f"The sound card failed: {error}. Check that the board is seated, and that "
                    "config.txt loads its own overlay (`dmesg` shows a wrong clock)."
                )
            self.last_loop_at = time.monotonic()

    def _stream(self) -> None:
        total_frames = silent_frames = offset_due = 0
        while not self._stopping.is_set():
            data = self.card.read()
            frames = len(data) // self.card.frame_bytes
            total_frames += frames
            silent_frames = silent_frames + frames if data == bytes(len(data)) else 0
            if silent_frames > _MOST_SILENT_FRAMES:
                raise Fault(
                    "The sound card is listed but delivers only zeros. Power the Pi off and on."
                )
            self.last_loop_at = time.monotonic()
            self.meter.count(frames, self.last_loop_at)
            settled = total_frames > _SETTLE_FRAMES + frames
            if settled and frames:
                if total_frames >= offset_due:
                    self._track_offset(data, _OFFSET_SMOOTHING if offset_due else 1.0)
                    offset_due = total_frames + _OFFSET_EVERY_FRAMES
                if not silent_frames:
                    self._broken = None
                self._buffer_capture(data)
            self._write(self.card.writable_frames() if settled else 0)

    def _track_offset(self, data: bytes, weight: float) -> None:
        mean = self.card.decode(data).mean(axis=1, keepdims=True)
        self._latest_offset = self._latest_offset + weight * (mean - self._latest_offset)

    def _buffer_capture(self, data: bytes) -> None:
        with self._changed:
            if self._gap:
                return
            self._unread += data
            limit = _MOST_UNREAD_FRAMES * self.card.frame_bytes + self._wanted_bytes
            if len(self._unread) > limit:
                self._drop_recording("Audio was lost: it was left unread for too long.")
            elif 0 < self._wanted_bytes <= len(self._unread):
                self._changed.notify_all()

    def _write(self, most_frames: int) -> None:
        with self._changed:
            sound, self._unplayed = self._unplayed[:most_frames], self._unplayed[most_frames:]
            mixed = self._with_loop(sound)
        unbroken = self.card.write(self.card.encode(mixed) if len(mixed) else b"")
        # Running out of silence loses nothing, and whoever uses a loop can hear a gap in it.
        if not unbroken and len(sound):
            self._drop_recording(
                "Audio was lost: the card underran because the machine was too busy."
            )

    def _with_loop(self, sound: Samples) -> Samples:
        """The loop takes the place of the silence that is written ahead, and goes no further."""
        if self._loop is None or self._looped_frames >= self._loop.stop:
            return sound
        mixed = self._loop.samples(self._looped_frames, max(len(sound), self.card.due_frames))
        mixed[: len(sound)] += sound
        self._looped_frames += len(mixed)
        return mixed

    def _drop_recording(self, reason: str) -> None:
        with self._changed:
            self._gap = reason
            self._unread.clear()
            self._changed.notify_all()

    def _fail_and_wait(self, reason: str) -> None:
        with self._changed:
            self._broken = reason
            self._unplayed = _NOTHING
            self._drop_recording(reason)
        self.last_loop_at = time.monotonic()
        self._stopping.wait(RETRY_S)
