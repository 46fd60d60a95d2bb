"""A Wiegand reader with a keypad, as the pulses that it puts on its two lines."""

import time
from queue import Empty, SimpleQueue

from softer.door.credentials import Credential, CredentialKind
from softer.hardware.wiegand import Pulse

_BIT_S = 0.002
_FRAME_S = 0.1  # from the start of one to the next


def badge_frame(number: int) -> str:
    """26 bits, or 34 for a number that needs them."""
    data = f"{number:0{24 if number < 2**24 else 32}b}"
    half = len(data) // 2
    return f"{data[:half].count('1') % 2}{data}{1 - data[half:].count('1') % 2}"


def key_frames(keys: str) -> list[str]:
    return [f"{'0123456789*#'.index(key):04b}" for key in keys]


class SimulatedReader:
    """The daemon's `ReaderLines`."""

    def __init__(self) -> None:
        self._sent: SimpleQueue[list[Pulse]] = SimpleQueue()

    def present(self, credential: Credential) -> None:
        if credential.kind is CredentialKind.BADGE:
            self.send([badge_frame(int(credential.digits))])
        else:
            self.send(key_frames(f"{credential.digits}#"))

    def send(self, frames: list[str]) -> None:
        """As if the last had just ended."""
        start_s = time.monotonic() - len(frames) * _FRAME_S
        self._sent.put(
            [
                Pulse(start_s + number * _FRAME_S + place * _BIT_S, int(bit))
                for number, frame in enumerate(frames)
                for place, bit in enumerate(frame)
            ]
        )

    def pulses(self, timeout_s: float) -> list[Pulse]:
        try:
            return self._sent.get(timeout=timeout_s)
        except Empty:
            return []
