"""Changes to who may come in. They are stored in the order given, and no entry overtakes one."""

import threading
from collections.abc import Callable
from concurrent.futures import Future
from functools import partial
from typing import TypeVar

from softer.admin.session import Session
from softer.door.audit import Log
from softer.door.events import Kind, Way
from softer.errors import BadInput, Fault

STORED_WITHIN_S = 5.0

Result = TypeVar("Result")


class QueuedChange:
    """Handed to a change when its turn comes, inside its transaction."""

    def __init__(self, session: Session, abandoned: threading.Event, write: Log) -> None:
        self._session = session
        self._abandoned = abandoned
        self._write = write

    def loosens(self) -> None:
        """Call first, if it does: it is then made only while the owner waits, and only logged."""
        if self._abandoned.is_set():
            raise BadInput("the change came too late")
        self._write = self._session.audit.write

    def log(
        self, kind: Kind, person: str | None = None, detail: str = "", person_id: str | None = None
    ) -> None:
        operator = self._session.operator
        self._write(kind, Way.OWNER, person, detail=detail, operator=operator, person_id=person_id)


def in_order(
    session: Session,
    change: Callable[[QueuedChange], Result],
    state: str = "the change is in effect if it only tightens access",
) -> Result:
    """Only the stored rules can tell whether a change is a restriction, so every one is queued."""
    abandoned = threading.Event()
    write = partial(
        session.audit.restrict, lambda log: change(QueuedChange(session, abandoned, log))
    )
    if session.live is None:
        return write()
    try:
        queued = session.live.controller.restrictions.add(write)
        return await_stored(queued, f"provided that the name is right, {state}")
    finally:
        abandoned.set()


def await_stored(queued: Future[Result], state: str) -> Result:
    """Acknowledge a restriction only once it would survive a power cut."""
    try:
        return queued.result(STORED_WITHIN_S)
    except TimeoutError:
        raise Fault(
            f"{state}, but the door cannot store it yet and would lose it in a "
            "restart; it keeps trying. See `softer door status`"
        ) from None
