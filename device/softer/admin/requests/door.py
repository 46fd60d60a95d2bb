"""The running door, and its log."""

from dataclasses import dataclass
from datetime import datetime
from typing import Annotated

from msgspec import Meta

from softer.admin.requests.base import Request
from softer.door.events import Event, Kind
from softer.door.status import Status
from softer.identity.decision import Reason

LOG_PAGE = 10_000
RECENT_DAYS = 30
# Refused often: more than a stray mishap or two, and enough for the person to notice.
_OFTEN_REFUSALS, _OFTEN_SHARE = 3, 0.2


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
    reasons: frozenset[Reason] = frozenset()


@dataclass(frozen=True)
class VisitCount:
    """Someone's visits in the last `RECENT_DAYS`, with the refusals in which they were nearest."""

    visits: int = 0
    refusals: int = 0
    usual_reason: Reason | None = None

    @property
    def refused_often(self) -> bool:
        return self.refusals >= _OFTEN_REFUSALS and self.refusals / self.visits >= _OFTEN_SHARE


class CountVisits(Request[dict[str, VisitCount]], frozen=True):
    """By person id."""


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
