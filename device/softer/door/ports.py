"""What the door needs from hardware and from the store. The daemon's wiring hands these in."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import AbstractContextManager
from datetime import datetime
from enum import StrEnum
from typing import TYPE_CHECKING, Protocol

if TYPE_CHECKING:
    from softer.audio.sound import Samples
    from softer.door.access import Person
    from softer.door.credentials import Credential, Holder
    from softer.door.events import Event
    from softer.door.groups import SharedRules


class Audio(Protocol):
    """One loudspeaker and two microphones, always running at `DOOR_RATE_HZ`.

    Playback reaches the microphones after a delay that is unknown, but under `LONGEST_LATENCY_S`.
    """

    def play(self, samples: Samples) -> None:
        """Queue one-dimensional samples behind whatever is playing, and return at once."""

    def loop(self, period: Samples | None) -> None:
        """Repeat a period under all that plays, or with `None` fade it out. Return at once."""

    def read(self, frames: int) -> Samples:
        """Wait for the next `(2, frames)` samples. Raise `Fault` on a gap or a stalled card."""

    def discard(self) -> None:
        """Forget unread capture, and any gap in it, so that the next read starts now."""


LONGEST_LATENCY_S = 0.2


class Signal(StrEnum):
    """What the strike's process reports, after it has already acted."""

    CALL = "call"
    LONG_CALL = "long_call"
    EXIT = "exit"
    RELEASED = "released"
    LOCKED = "locked"
    HOLD_ENDED = "hold_ended"
    OPENED = "opened"
    SHUT = "shut"
    HELD_OPEN = "held_open"
    FORCED_OPEN = "forced_open"


class Light(StrEnum):
    IDLE = "idle"
    LISTENING = "listening"
    FAULT = "fault"


class Lock(Protocol):
    """The strike, the buttons and the door contact. Safe to call from any thread."""

    def release(self) -> None:
        """Start one pulse, which ends by itself. Raise `Fault` if it did not start."""

    def hold(self, duration_s: float) -> None:
        """Likewise for this long, in place of any earlier hold, however often the door is used."""

    def relock(self) -> None:
        """End a hold, and a pulse unless the exit button began it."""

    def show(self, light: Light) -> None: ...

    def signals(self, timeout_s: float) -> list[Signal]:
        """Wait up to `timeout_s` for signals. Raise `Fault` if the strike's process is gone."""


class Clock(Protocol):
    def monotonic(self) -> float:
        """Seconds that never step. Every duration is measured on these."""

    def now(self) -> datetime:
        """The local time, with its zone. It may step."""

    def trusted(self) -> bool:
        """Whether `now` is synchronized or backed by a real-time clock."""


class Storage(Protocol):
    """The store, as the door uses it. A write that has returned survives a power cut.

    Any failure raises `Fault`, and a record that cannot be trusted raises `Damaged`.
    """

    def transaction(self) -> AbstractContextManager[object]: ...

    def append(self, event: Event) -> Event: ...

    def prune_events(self, before: datetime, now: datetime) -> None: ...

    def erase_traces(self) -> None: ...

    def setting(self, key: str) -> str | None: ...

    def set_setting(self, key: str, value: str) -> None: ...

    def damaged_people(self) -> list[str]: ...

    def people(self) -> list[Person]: ...

    def person(self, name: str) -> Person | None: ...

    def holder(self, credential: Credential) -> Holder: ...

    def shared_rules(self) -> SharedRules: ...

    def use_entry(self, name: str) -> None: ...

    def each_template(self) -> Iterator[tuple[str, bytes]]: ...

    def erase_template(self, name: str) -> None: ...

    def put_adapted(self, name: str, template: bytes) -> None: ...

    def bank(self) -> bytes | None: ...

    def revision(self) -> str: ...
