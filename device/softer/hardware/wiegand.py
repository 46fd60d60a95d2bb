"""Wiegand frames, from the times of pulses to badges and PINs. It touches no pins."""

import logging
import math
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Protocol

from softer.door.credentials import LONGEST_PIN, Credential, CredentialKind
from softer.errors import Fault

FRAME_GAP_S = 0.025  # readers commonly send a bit every 2 ms, and none is slower than 20 ms
KEY_TIMEOUT_S = 10.0  # so that a PIN left half typed is not the start of the next visitor's
STALE_S = 2.0  # a frame that waited for a stalled daemon: its visitor may have left
MOST_PULSES = 1024  # that the kernel keeps for one request
BADGE_BITS = (26, 34)
STAR, HASH = 10, 11

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Pulse:
    at_s: float  # on the monotonic clock
    bit: int  # 0 on the line D0, and 1 on D1


class ReaderLines(Protocol):
    def pulses(self, timeout_s: float) -> list[Pulse]:
        """Wait up to `timeout_s` for any. Raise `Fault` if the lines cannot be read."""


def decode_badge(bits: Sequence[int]) -> int | None:
    """The first half of a frame has even parity and the second odd, by the bit at each end."""
    half = len(bits) // 2
    if len(bits) in BADGE_BITS and sum(bits[:half]) % 2 == 0 and sum(bits[half:]) % 2 == 1:
        return _number(bits[1:-1])
    return None


def decode_key(bits: Sequence[int]) -> int | None:
    """A digit, `STAR` or `HASH`. An 8-bit frame starts with the complement of its key."""
    key = _number(bits[-4:])
    is_whole = len(bits) == 4 or (len(bits) == 8 and _number(bits[:4]) == key ^ 0b1111)
    return key if is_whole and key <= HASH else None


class WiegandReader:
    """A badge reader, a keypad or both. `#` ends a PIN, and `*` starts it again."""

    def __init__(self, lines: ReaderLines, monotonic: Callable[[], float] = time.monotonic) -> None:
        self._lines = lines
        self._monotonic = monotonic
        self._typed = ""
        self._last_frame_s = -math.inf

    def read(self, timeout_s: float) -> list[Credential]:
        """Wait up to `timeout_s` for frames, and return the credentials that they complete."""
        credentials = []
        for frame in _frames(self._read_until_quiet(timeout_s)):
            credential = self._take(frame)
            if credential and self._monotonic() - frame[-1].at_s <= STALE_S:
                credentials.append(credential)
        return credentials

    def _read_until_quiet(self, timeout_s: float) -> list[Pulse]:
        pulses: list[Pulse] = []
        while more := self._lines.pulses(FRAME_GAP_S if pulses else timeout_s):
            pulses += more
            if len(pulses) > MOST_PULSES:
                raise Fault("its lines pulse without a pause; check its cable and its ground")
        return pulses

    def _take(self, frame: Sequence[Pulse]) -> Credential | None:
        typed = self._typed if frame[0].at_s - self._last_frame_s <= KEY_TIMEOUT_S else ""
        self._typed, self._last_frame_s = "", frame[-1].at_s
        bits = [pulse.bit for pulse in frame]
        if (number := decode_badge(bits)) is not None:
            return Credential.badge(number)
        if (key := decode_key(bits)) is None:
            logger.warning("The reader sent %d bits that are neither a badge nor a key", len(bits))
        elif key == HASH and typed:
            return Credential(CredentialKind.PIN, typed)
        elif key < STAR:
            self._typed = f"{typed}{key}"[: LONGEST_PIN + 1]  # too long to be anyone's
        return None


def _frames(pulses: Sequence[Pulse]) -> Iterator[list[Pulse]]:
    """Each line has its own interrupt, so only the timestamps give the order."""
    frame: list[Pulse] = []
    for pulse in sorted(pulses, key=lambda each: each.at_s):
        if frame and pulse.at_s - frame[-1].at_s > FRAME_GAP_S:
            yield frame
            frame = []
        frame.append(pulse)
    if frame:
        yield frame


def _number(bits: Sequence[int]) -> int:
    return sum(bit << place for place, bit in enumerate(reversed(bits)))
