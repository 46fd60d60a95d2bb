"""Listing, changing and removing people. Nothing here loads numpy or a model."""

from dataclasses import replace
from functools import partial
from typing import cast

from softer.admin import requests
from softer.admin.requests import AccessChange
from softer.admin.session import Operations, Session, await_stored
from softer.door.access import Access, Person
from softer.door.events import Kind
from softer.errors import BadInput, Damaged


def check_change(session: Session, change: AccessChange) -> None:
    """Refuse a rule that could never be met at this door. It needs no disk."""
    change.applied_to(Access())
    today = session.clock.now().date()
    if change.valid_until and change.valid_until < today:
        raise BadInput(
            f"--until {change.valid_until} is in the past, as today is {today}; "
            "to keep someone out from now on, give --suspend"
        )
    if live := session.live:
        if change.second_factor and not live.can_supply_second_factor:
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
    if live := session.live:
        queued = live.controller.restrictions.add(request, partial(write, may_loosen=False))
        if person := await_stored(queued, "if it only tightens access, the change"):
            return person
    return cast(Person, write(may_loosen=True))


def _remove_person(session: Session, request: requests.RemovePerson) -> Person:
    def write() -> Person:
        with session.store.transaction():
            name = session.store.require_name(request.name)
            try:
                person = session.store.require_person(name)
            except Damaged:
                person = Person(name, "unknown", False, session.clock.now())
            session.store.remove_person(name)
            session.log(Kind.REMOVED, person.name)
        return person

    if live := session.live:
        return await_stored(live.controller.restrictions.add(request, write), "the removal")
    return write()


OPERATIONS: Operations = {
    requests.ListPeople: lambda session, _: tuple(session.store.people()),
    requests.ListDamaged: lambda session, _: tuple(session.store.damaged_people()),
    requests.ChangePerson: _change_person,
    requests.RemovePerson: _remove_person,
}
