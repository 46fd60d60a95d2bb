"""The door at one moment, as its owner may see it."""

from dataclasses import dataclass

CONNECTED = "connected"


@dataclass(frozen=True)
class Status:
    locked: bool | None = True  # a terminal has no strike
    open: bool | None = None  # unknown without a door contact
    held_open: bool = False
    forced_open: bool = False
    lockdown: bool = False
    voice_entry: bool = True
    paused: bool = False  # lent out for calibration or enrolment
    attending: bool = False  # an attempt is under way
    locked_out: bool = False
    clock_trusted: bool = False
    last_person: str | None = None
    broker: str | None = None  # `CONNECTED`, or else what is wrong; `None` without a broker
    faults: tuple[str, ...] = ()
