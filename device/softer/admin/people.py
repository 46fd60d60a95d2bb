"""Listing, changing and removing people. Nothing here loads numpy or a model."""

import threading
from collections.abc import Callable
from dataclasses import replace
from functools import partial

from softer.admin import requests
from softer.admin.requests import AccessChange
from softer.admin.session import Operations, Session, await_stored
from softer.door.access import Access, Person
from softer.door.audit import Log
from softer.door.events import Kind, Way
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
    """Only the stored rules can tell whether a change is a restriction, so every change is queued.

    One that loosens access is made only while the owner is still waiting for the answer.
    """
    abandoned = threading.Event()

    def change(log: Log) -> Person:
        before = session.store.require_person(request.name)
        person = replace(before, access=request.change.applied_to(before.access))
        if person.access.loosens(before.access):
            if abandoned.is_set():
                raise BadInput("the change came too late")
            log = session.audit.write  # it is never made without its event
        if person != before:
            session.store.put_person(person)
            log(Kind.CHANGED, Way.OWNER, person.name, detail=str(person.access))
        return person

    check_change(session, request.change)
    try:
        return _in_order(session, change, "the change is in effect if it only tightens access")
    finally:
        abandoned.set()


def _remove_person(session: Session, request: requests.RemovePerson) -> Person:
    def remove(log: Log) -> Person:
        name = session.store.require_name(request.name)
        try:
            person = session.store.require_person(name)
        except Damaged:
            person = Person(name, "unknown", False, session.clock.now())
        session.store.remove_person(name)
        log(Kind.REMOVED, Way.OWNER, person.name)
        return person

    return _in_order(session, remove, "the removal is in effect")


def _in_order(session: Session, change: Callable[[Log], Person], state: str) -> Person:
    write = partial(session.audit.restrict, change)
    if session.live is None:
        return write()
    queued = session.live.controller.restrictions.add(write)
    return await_stored(queued, f"provided that the name is right, {state}")


OPERATIONS: Operations = {
    requests.ListPeople: lambda session, _: tuple(session.store.people()),
    requests.ListDamaged: lambda session, _: tuple(session.store.damaged_people()),
    requests.ChangePerson: _change_person,
    requests.RemovePerson: _remove_person,
}
