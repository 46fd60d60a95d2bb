"""Measure the rate at which a card really runs, which a wrong overlay or crystal can change."""

from collections import deque

from softer.audio.sound import DOOR_RATE_HZ
from softer.errors import Fault

_WINDOW_S = 2.0
_WINDOWS = 4
MEASURES_IN_S = (_WINDOWS + 1) * _WINDOW_S  # the first window is spoiled by the stream's start
# A crystal is steady, right or wrong. Windows that disagree by more measure a busy machine.
_STEADY = 0.003
# The nearest likely mistake is a 12 MHz clock taken for 12.288 MHz, which is 2.3 % out.
_TOLERANCE = 0.01


class RateMeter:
    def __init__(self) -> None:
        self.rate_hz: float | None = None  # the latest steady measurement
        self._rates: deque[float] = deque(maxlen=_WINDOWS)
        self._began: float | None = None
        self._frames = 0

    def count(self, frames: int, now: float) -> None:
        """Take note that `frames` have just arrived."""
        if self._began is None:
            self._began = now
            return
        self._frames += frames
        if now - self._began < _WINDOW_S:
            return
        self._rates.append(self._frames / (now - self._began))
        self._began, self._frames = now, 0
        if len(self._rates) == _WINDOWS and max(self._rates) <= min(self._rates) * (1 + _STEADY):
            self.rate_hz = sum(self._rates) / _WINDOWS

    def check(self) -> None:
        if self.rate_hz and abs(self.rate_hz / DOOR_RATE_HZ - 1) > _TOLERANCE:
            raise Fault(
                f"The sound card reports {DOOR_RATE_HZ} Hz but delivers {self.rate_hz:.0f} frames "
                "a second. Its overlay in config.txt is for another board or clock."
            )
