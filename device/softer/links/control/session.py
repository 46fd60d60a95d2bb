"""One owner's conversation with a door. What it has not stored when it ends is forgotten."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Self

from softer.door.events import AuditLog, Kind, Way
from softer.door.ports import Clock
from softer.errors import BadInput
from softer.links.control.protocol import Report, Request
from softer.store.store import Store

if TYPE_CHECKING:
    from softer.door.attendant import Attendant
    from softer.door.booth import Booth
    from softer.door.controller import Controller
    from softer.links.control.enrolment import Draft
    from softer.links.control.requests import OfferEvents, OfferPerson
    from softer.links.control.voices import Voices


@dataclass(frozen=True)
class Running:
    """What a daemon has and a state folder lacks."""

    controller: Controller
    attendant: Attendant
    rig: str
    can_supply_second_factor: bool


@dataclass(frozen=True)
class Parts:
    store: Store
    clock: Clock
    running: Running | None = None


class Session:
    def __init__(self, parts: Parts) -> None:
        self.parts = parts
        self.store = parts.store
        self.report: Report = lambda _: None
        self.draft: Draft | None = None
        self.offered: list[OfferPerson] = []
        self.offered_events: list[OfferEvents] = []
        self.backing_up: set[str] = set()  # whose export the log already covers
        self.voices: Voices | None = None  # a folder's, once loaded
        self._audit = AuditLog(parts.store, parts.clock)
        self._booth: Booth | None = None
        self._borrowed = ExitStack()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._borrowed.close()

    @property
    def running(self) -> Running:
        if self.parts.running is None:
            raise BadInput("this needs a running door, and --state is only a folder")
        return self.parts.running

    @property
    def booth(self) -> Booth:
        """The door's audio. From the first use to the session's end, voice entry is paused."""
        if self._booth is None:
            self._booth = self._borrowed.enter_context(self.running.attendant.borrow())
        return self._booth

    def log(self, kind: Kind, person: str | None = None, detail: str = "") -> None:
        """Call inside the transaction of the change, so that both are stored or neither."""
        self._audit.write(kind, Way.OWNER, person, detail=detail)


Operation = Callable[[Session, Any], object]
Operations = dict[type[Request[Any]], Operation]
