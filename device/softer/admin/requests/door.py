"""The running door, and its log."""

from dataclasses import dataclass
from datetime import datetime
from typing import Annotated

from msgspec import Meta

from softer.admin.requests.base import Request
from softer.door.events import Event, Kind
from softer.door.status import Status

LOG_PAGE = 10_000


@dataclass(frozen=True)
class LogPage:
    events: tuple[Event, ...]
    read_to: int  # the `after` that asks for what follows
    more: bool
    pruned_until: datetime | None = None  # if the query reaches back to events that are gone


class ReadLog(Request[LogPage], frozen=True):
    after: Annotated[int, Meta(ge=0, lt=2**62)] = 0
    last: Annotated[int, Meta(ge=1, le=LOG_PAGE)] | None = None
    kinds: frozenset[Kind] = frozenset()
    person: str | None = None
    since: Annotated[datetime, Meta(tz=True)] | None = None
    until: Annotated[datetime, Meta(tz=True)] | None = None


class GetStatus(Request[Status], frozen=True):
    pass


class Unlock(Request[None], frozen=True):
    hold_s: int | None = None  # in place of one pulse


class Relock(Request[None], frozen=True):
    pass


class SetLockdown(Request[None], frozen=True):
    on: bool


class SetVoiceEntry(Request[None], frozen=True):
    on: bool


class ClearLockout(Request[None], frozen=True):
    pass


class Pause(Request[None], frozen=True):
    """Borrow the microphones and loudspeaker. Voice entry is off until the connection ends."""
