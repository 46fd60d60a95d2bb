"""The machine's clocks, and whether its date can be trusted."""

import ctypes
import sys
import time
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path

_TIME_ERROR = 5  # adjtimex(2): no NTP client has synchronized the kernel's clock
_TIMEX_BYTES = 512  # more than `struct timex` takes on any architecture
# A real-time clock that has lost its battery restarts in 1970 or 2000.
_EARLIEST_TRUE_DATE = datetime(2026, 1, 1, tzinfo=UTC)
_RTC_AGREES_S = 600  # years of drift in a DS3231
RTC_FOLDER = Path("/sys/class/rtc")


class SystemClock:
    def __init__(self) -> None:
        self._was_synchronized = False

    def monotonic(self) -> float:
        return time.monotonic()

    def now(self) -> datetime:
        if sys.platform != "win32":
            time.tzset()  # or the zone would stay as it was when the daemon started
        return datetime.now().astimezone()

    def trusted(self) -> bool:
        # Once set, the clock stays good through a network outage, though the kernel's flag lapses.
        self._was_synchronized = self._was_synchronized or _synchronized()
        return self._was_synchronized or self._rtc_agrees()

    def _rtc_agrees(self) -> bool:
        """Whether a real-time clock confirms the date. Having one is not enough: every Pi 5
        does, with or without a battery."""
        return any(abs(kept - time.time()) < _RTC_AGREES_S for kept in rtc_times().values())


def rtc_times() -> dict[str, int]:
    """Each real-time clock that has kept a date. On a Pi 5, a fitted one is the second."""
    times = {}
    for rtc in sorted(RTC_FOLDER.glob("rtc*")):
        with suppress(OSError, ValueError):
            if (kept := int((rtc / "since_epoch").read_text())) > _EARLIEST_TRUE_DATE.timestamp():
                times[rtc.name] = kept
    return times


def _synchronized() -> bool:
    """Ask the kernel, which timesyncd, chrony and ntpd all tell. A zeroed request sets nothing."""
    if sys.platform != "linux":
        return False
    state: int = ctypes.CDLL(None).adjtimex(ctypes.create_string_buffer(_TIMEX_BYTES))
    return 0 <= state < _TIME_ERROR
