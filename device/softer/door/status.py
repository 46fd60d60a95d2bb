"""The door at one moment, as its owner may see it."""

import threading
from dataclasses import dataclass, replace
from datetime import datetime
from typing import Any

from softer.door.ports import Light, Lock, Signal

CONNECTED = "connected"


@dataclass(frozen=True)
class Status:
    locked: bool | None = True  # a terminal has no strike
    open: bool | None = None  # unknown without a door contact
    held_open: bool = False
    forced_open: bool = False
    lockdown: bool = False
    voice_entry: bool = True
    paused: bool = False  # lent out for calibration or enrollment
    attending: bool = False  # an attempt is under way
    locked_out: bool = False
    clock_trusted: bool = False
    last_person: str | None = None
    broker: str | None = None  # `CONNECTED`, or else what is wrong; `None` without a broker
    not_enforced: tuple[str, ...] = ()  # checks, each with its setting
    faults: tuple[str, ...] = ()
    unlocked_until: datetime | None = None  # during a timed unlock


_SENSED = {
    Signal.RELEASED: {"locked": False},
    Signal.LOCKED: {"locked": True},
    Signal.OPENED: {"open": True},
    Signal.SHUT: {"open": False, "held_open": False, "forced_open": False},
    Signal.HELD_OPEN: {"held_open": True},
    Signal.FORCED_OPEN: {"forced_open": True},
}


class StatusDisplay:
    """Keeps the status, and the visitor's light in step with it. It never waits for the disk."""

    def __init__(self, lock: Lock | None) -> None:
        self.status = Status(locked=True if lock else None)
        self._lock = lock
        self._mutex = threading.RLock()
        self._faults: dict[str, str] = {}
        self._light: Light | None = None

    def update(self, **changes: Any) -> None:
        with self._mutex:
            self.status = replace(self.status, **changes)
            resting = Light.FAULT if self.status.faults else Light.IDLE
            light = Light.LISTENING if self.status.attending else resting
            if self._lock and light is not self._light:
                self._light = light
                self._lock.show(light)

    def sense(self, signal: Signal) -> None:
        self.update(**_SENSED.get(signal, {}))

    def set_fault(self, part: str, message: str | None) -> bool:
        """Return whether the fault came or went. Its message alone may differ at each report."""
        with self._mutex:
            before = self._faults.pop(part, None)
            if message is not None:
                self._faults[part] = message
            self.update(faults=tuple(f"{p}: {text}" for p, text in sorted(self._faults.items())))
        return (before is None) != (message is None)
