"""One sound card opened in both directions with pyalsaaudio, and moved a period at a time."""

import errno
import os
import re
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from softer.audio.sound import DOOR_RATE_HZ, Samples
from softer.errors import Fault
from softer.hardware.boards import Board, SampleFormat
from softer.hardware.libraries import pi_library
from softer.hardware.mixer import COMPETING_PROGRAMS, Mixer
from softer.hardware.settings import AudioSettings

PERIOD_FRAMES = 1024  # 21 ms: shorter periods wake the idle daemon too often
_LONGEST_BUFFER_PERIODS = 64  # 1.4 s, which is all of a Pi's 512 KiB of DMA memory at 32 bits
DEVICE_TREE = Path("/sys/firmware/devicetree/base")
PROC_ASOUND = Path("/proc/asound")


@dataclass(frozen=True)
class _Buffering:
    lead_periods: int  # how far silence is written ahead, and so how long a sound waits
    buffer_periods: int  # how far a sound may be written ahead


# Each ping waits out the lead, so it starts short. The first underrun shows a machine that needs
# the larger buffer, whose lead is still under LONGEST_LATENCY_S.
_LOW_LATENCY = _Buffering(3, 3)
_UNDERRUN_SAFE = _Buffering(7, _LONGEST_BUFFER_PERIODS)


class Overrun(Fault):
    """Capture was lost."""


class Card:
    """Call `read` and `write` in turn, which keeps the delay from one to the other constant."""

    def __init__(self, settings: AudioSettings) -> None:
        self._settings = settings
        board = settings.profile
        self._format: SampleFormat = (
            board.sample_format if board else settings.sample_format or "S16_LE"
        )
        self.mixer = Mixer()
        self.controls = board.mixer(settings.microphone_gain_db) if board else {}
        self._integer = np.dtype("<i2" if self._format == "S16_LE" else "<i4")
        self._full_scale = float(np.iinfo(self._integer).max) + 1
        self.frame_bytes = 2 * self._integer.itemsize
        self._buffering = _LOW_LATENCY
        self._ahead_bytes = 0  # written and not yet played, going by how much has been read
        self._playback: Any = None
        self._capture: Any = None
        self._playing = False

    def device(self) -> str:
        board = self._settings.profile
        if board is None:
            return str(self._settings.device)
        _check_oscillator(board)
        present = _alsa().cards()
        if board.card_id in present:
            return f"hw:CARD={board.card_id}"  # the vendor's `default` device resamples
        raise Fault(
            f"No {self._settings.board} sound card (found: {', '.join(present) or 'none'}). Check "
            f"that the board is seated and config.txt loads {board.overlay}."
        )

    def open(self) -> None:
        self._open_playback()
        self._capture = self._open(_alsa().PCM_CAPTURE, _LONGEST_BUFFER_PERIODS)
        if (board := self._settings.profile) and self.controls:
            self._start_converter(board)
        self._start_playback()

    def _start_converter(self, board: Board) -> None:
        """Set the gain only once the converter runs, since its start can undo an earlier one.

        The kernel skips a write of the value that it last wrote, so the start has another gain.
        """
        gain_db = self._settings.microphone_gain_db
        self.mixer.set(self.device(), board.mixer(0 if gain_db >= 1 else 2))
        self.read()
        self.mixer.set(self.device(), self.controls)
        while self._capture.avail() >= PERIOD_FRAMES:  # or it would add to the delay
            self.read()

    def close(self) -> None:
        self.mixer.release()
        for stream in (self._playback, self._capture):
            _close(stream)
        self._playback = self._capture = None

    def read(self) -> bytes:
        frames, data = self._capture.read()
        if frames == -errno.EPIPE:
            raise Overrun("Audio was lost: the card overran because the machine was too busy.")
        self._ahead_bytes -= len(data)
        return bytes(data)

    def writable_frames(self) -> int:
        """How much sound `write` can take without waiting.

        After an underrun there is none until capture has caught up, since each period still to be
        read would add to the delay.
        """
        if not self._playing:
            if self._capture.avail() >= PERIOD_FRAMES:
                return 0
            if self._buffering is not _UNDERRUN_SAFE:
                self._buffering = _UNDERRUN_SAFE
                self._open_playback()
            self._start_playback()
        return self._frames_short_of(self._buffering.buffer_periods)

    @property
    def due_frames(self) -> int:
        """How much the next `write` plays at least, to keep the lead."""
        return self._frames_short_of(self._buffering.lead_periods)

    def write(self, sound: bytes) -> bool:
        """Play `sound`, then silence up to the lead. Return false if playback underran."""
        data = sound.ljust(self.due_frames * self.frame_bytes, b"\0")
        if data and self._playing:
            self._playing = self._playback.write(data) != -errno.EPIPE
            self._ahead_bytes += len(data)
        return self._playing

    def encode(self, samples: Samples) -> bytes:
        gain = 10 ** (self._settings.speaker_gain_db / 20) * self._full_scale
        scaled = np.rint(samples.astype(np.float64) * gain)
        clipped = np.clip(scaled, -self._full_scale, self._full_scale - 1)
        return np.repeat(clipped.astype(self._integer), 2).tobytes()

    def decode(self, data: bytes | bytearray) -> Samples:
        """`(2, frames)`, with the microphone nearer the visitor first."""
        channels = np.frombuffer(data, self._integer).reshape(-1, 2).T
        if self._settings.near_microphone == "right":
            channels = channels[::-1]
        return channels.astype(np.float32, order="C") / np.float32(self._full_scale)

    def _frames_short_of(self, periods: int) -> int:
        return max(periods * PERIOD_FRAMES - self._ahead_bytes // self.frame_bytes, 0)

    def _start_playback(self) -> None:
        self._ahead_bytes, self._playing = 0, True
        self.write(b"")

    def _open_playback(self) -> None:
        _close(self._playback)
        self._playback = self._open(_alsa().PCM_PLAYBACK, self._buffering.buffer_periods)

    def _open(self, direction: int, periods: int) -> Any:
        try:
            stream = _alsa().PCM(
                direction,
                device=self.device(),
                rate=DOOR_RATE_HZ,
                channels=2,
                format=getattr(_alsa(), f"PCM_FORMAT_{self._format}"),
                periodsize=PERIOD_FRAMES,
                periods=periods,
            )
        except _alsa().ALSAAudioError as error:
            if os.strerror(errno.EBUSY) not in str(error):  # it carries no error number
                raise
            raise Fault(
                f"{_holder(self.device())} has the sound card open. Look for {COMPETING_PROGRAMS}."
            ) from error
        # pyalsaaudio settles silently for the nearest thing that the card can do.
        wanted = {
            "rate": DOOR_RATE_HZ,
            "channels": 2,
            "format_name": self._format,
            "period_size": PERIOD_FRAMES,
        }
        granted = stream.info()
        for name, value in wanted.items():
            if granted[name] != value:
                _close(stream)
                raise Fault(
                    f"The sound card offers {name} {granted[name]}, and Softer needs {value}. "
                    "Check `board` under [audio], and that no other program has the card open."
                )
        return stream


def _check_oscillator(board: Board) -> None:
    """Under a wrong overlay the Pi makes the frame clock, so the rate measures true regardless."""
    if (oscillator := board.oscillator) is None:
        return
    for parent in (DEVICE_TREE, DEVICE_TREE / "clocks"):
        with suppress(OSError):
            declared_hz = int.from_bytes(
                (parent / oscillator.node / "clock-frequency").read_bytes()
            )
            if declared_hz != oscillator.frequency_hz:
                raise Fault(
                    f"The overlay in config.txt declares a {declared_hz / 1e6:g} MHz clock, and "
                    f"this board has {oscillator.frequency_hz / 1e6:g} MHz, which distorts the "
                    f"sound. It needs {board.overlay}: run `sudo softer-install`."
                )


def _holder(device: str) -> str:
    """By number, since the unit hides other users' processes."""
    card_id = re.search(r"CARD=(\w+)", device)
    for status in sorted(PROC_ASOUND.glob(f"{card_id[1]}/pcm*/sub*/status")) if card_id else ():
        with suppress(OSError):
            owner = re.search(r"owner_pid\s*:\s*(\d+)", status.read_text("ascii"))
            if owner and not Path(f"/proc/self/task/{owner[1]}").exists():
                return f"Process {owner[1]} (`ps {owner[1]}` names it)"
    return "Another program"


def _alsa() -> Any:
    return pi_library("alsaaudio", needs="PCM", package="pyalsaaudio")


def _close(stream: Any) -> None:
    if stream is not None:
        with suppress(_alsa().ALSAAudioError):  # the card may have gone
            stream.drop()  # or `close` would wait for playback to drain
        stream.close()
