"""One owner's connection to a door. What it has not stored when it ends is forgotten."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Self, TypeVar, cast

from softer.admin.requests import Report, Request
from softer.door.audit import AuditLog
from softer.door.events import Kind, Way
from softer.door.ports import Clock
from softer.door.retention import KEEP_EXPIRED_DAYS
from softer.errors import BadInput
from softer.store.store import Store

if TYPE_CHECKING:  # these load the models, which most commands do not need
    from softer.door.audio_session import AudioSession
    from softer.door.controller import Controller
    from softer.door.runner import AttemptRunner

_State = TypeVar("_State")


@dataclass(frozen=True)
class LiveDoor:
    """What a daemon has and a state folder lacks."""

    controller: Controller
    runner: AttemptRunner
    rig: str
    can_supply_second_factor: bool
    continuous_duty: bool = False  # of the strike


class Session:
    def __init__(
        self, store: Store, clock: Clock, live: LiveDoor | None = None, peer: str | None = None
    ) -> None:
        """`peer` is the account that has connected, as the system tells it."""
        self.peer = self.operator = peer
        self.store = store
        self.clock = clock
        self.live = live
        self.report: Report = lambda _: None
        self._states: dict[type, Any] = {}
        self.audit = AuditLog(store, clock)
        self._audio: AudioSession | None = None
        self._borrowed = ExitStack()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._borrowed.close()

    def require_live(self) -> LiveDoor:
        if self.live is None:
            raise BadInput("this needs a running door, and --state is only a folder")
        return self.live

    @property
    def keep_expired_days(self) -> int:
        return self.live.controller.policy.keep_expired_days if self.live else KEEP_EXPIRED_DAYS

    @property
    def audio(self) -> AudioSession:
        """The door's audio. From the first use to the session's end, voice entry is paused."""
        if self._audio is None:
            self._audio = self._borrowed.enter_context(self.require_live().runner.borrow())
        return self._audio

    def state(self, kind: type[_State]) -> _State:
        """What a group of operations keeps between requests. It is made when first needed."""
        return cast(_State, self._states.setdefault(kind, kind()))

    def log(
        self, kind: Kind, person: str | None = None, detail: str = "", person_id: str | None = None
    ) -> None:
        """Call inside the transaction of the change, so that both are stored or neither."""
        self.audit.write(
            kind, Way.OWNER, person, detail=detail, operator=self.operator, person_id=person_id
        )


Operation = Callable[[Session, Any], object]
Operations = dict[type[Request[Any]], Operation]
