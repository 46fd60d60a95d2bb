"""People's rules, the log and the door's switches. Nothing here loads numpy or a model."""

from concurrent.futures import Future
from dataclasses import replace
from functools import partial
from typing import TypeVar, cast

from softer.door.events import Kind, Way
from softer.door.people import Access, Person, name_key
from softer.errors import BadInput, Damaged, Fault
from softer.links.control import requests
from softer.links.control.requests import LOG_PAGE, AccessChange, LogPage
from softer.links.control.session import Operations, Session
from softer.reasons import Reason

STORED_WITHIN_S = 5.0

_Result = TypeVar("_Result")


def check_change(session: Session, change: AccessChange) -> None:
    """Refuse a rule that could never be met at this door. It needs no disk."""
    change.applied_to(Access())
    today = session.parts.clock.now().date()
    if change.valid_until and change.valid_until < today:
        raise BadInput(
            f"--until {change.valid_until} is in the past, as today is {today}; "
            "to keep someone out from now on, give --suspend"
        )
    if running := session.parts.running:
        if change.second_factor and not running.can_supply_second_factor:
            raise BadInput(
                "nothing can supply a second factor at this door, so they could never get in; "
                'first add "open_window" to `allow` under [mqtt]'
            )
        if change.account and not account_exists(change.account):
            raise BadInput(f"this door has no account called {change.account!r}")


def account_exists(account: str) -> bool:
    try:
        import pwd  # which Windows lacks

        return bool(pwd.getpwnam(account))
    except (ImportError, KeyError):
        return False


def _change_person(session: Session, request: requests.ChangePerson) -> Person:
    def write(*, may_loosen: bool) -> Person | None:
        with session.store.transaction():
            before = session.store.require_person(request.name)
            person = replace(before, access=request.change.applied_to(before.access))
            if person.access.loosens(before.access) and not may_loosen:
                return None
            if person != before:
                session.store.put_person(person)
                session.log(Kind.CHANGED, person.name, str(person.access))
        return person

    check_change(session, request.change)
    # Only the stored rules can tell whether this is a restriction, and the disk may be failing.
    if running := session.parts.running:
        queued = running.controller.restrictions.add(request, partial(write, may_loosen=False))
        if person := _stored(queued, "if it only tightens access, the change"):
            return person
    return cast(Person, write(may_loosen=True))


def _remove_person(session: Session, request: requests.RemovePerson) -> Person:
    def write() -> Person:
        with session.store.transaction():
            name = session.store.require_name(request.name)
            try:
                person = session.store.require_person(name)
            except Damaged:
                person = Person(name, "unknown", False, session.parts.clock.now())
            session.store.remove_person(name)
            session.log(Kind.REMOVED, person.name)
        return person

    if running := session.parts.running:
        return _stored(running.controller.restrictions.add(request, write), "the removal")
    return write()


def _stored(queued: Future[_Result], what: str) -> _Result:
    """Acknowledge a restriction only once it would survive a power cut."""
    try:
        return queued.result(STORED_WITHIN_S)
    except TimeoutError:
        raise Fault(
            f"{what} is in effect, but the door cannot store it yet and would lose it in a "
            "restart; it keeps trying. See `softer door status`"
        ) from None


def _read_log(session: Session, request: requests.ReadLog) -> LogPage:
    with session.store.transaction():
        if request.person and not request.after and not _is_known(session, request.person):
            raise BadInput(f"nobody called {request.person!r} is enrolled, or is in the log")
        events = session.store.events(
            request.after,
            limit=request.last or LOG_PAGE,
            newest=request.last is not None,
            kinds=request.kinds,
            person=request.person,
            since=request.since,
            until=request.until,
        )
        more = request.last is None and len(events) == LOG_PAGE
        read_to = events[-1].id if more else session.store.last_event_id()
        pruned_until = session.store.pruned_until(request.kinds)
    reaches_back = not request.after and len(events) != request.last
    if not reaches_back or (pruned_until and request.since and request.since > pruned_until):
        pruned_until = None
    return LogPage(tuple(events), read_to, more, pruned_until)


def _is_known(session: Session, name: str) -> bool:
    enrolled = name_key(name) in map(str.casefold, session.store.names())
    return enrolled or bool(session.store.logged_spellings(name))


def _unlock(session: Session, _: requests.Unlock) -> None:
    if session.running.controller.unlock(Way.OWNER) is Reason.LOCKDOWN:
        raise BadInput("the door is in lockdown; end that first with `softer door lockdown off`")


def _set_lockdown(session: Session, request: requests.SetLockdown) -> None:
    if queued := session.running.controller.set_lockdown(request.on, Way.OWNER):
        _stored(queued, "the lockdown")


def _set_voice_entry(session: Session, request: requests.SetVoiceEntry) -> None:
    if queued := session.running.controller.set_voice_entry(request.on, Way.OWNER):
        _stored(queued, "the end of voice entry")


OPERATIONS: Operations = {
    requests.ListPeople: lambda session, _: tuple(session.store.people()),
    requests.ListDamaged: lambda session, _: tuple(session.store.damaged_people()),
    requests.ChangePerson: _change_person,
    requests.RemovePerson: _remove_person,
    requests.ReadLog: _read_log,
    requests.GetStatus: lambda session, _: session.running.controller.status(),
    requests.Unlock: _unlock,
    requests.Relock: lambda session, _: session.running.controller.relock(),
    requests.SetLockdown: _set_lockdown,
    requests.SetVoiceEntry: _set_voice_entry,
    requests.ClearLockout: lambda session, _: session.running.controller.clear_lockout(Way.OWNER),
}
