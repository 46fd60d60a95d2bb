"""Listing, changing and removing people. Nothing here loads numpy or a model."""

from dataclasses import replace
from datetime import datetime

from softer.admin import requests
from softer.admin.accounts import account_exists
from softer.admin.ordering import QueuedChange, in_order
from softer.admin.requests import AccessChange, PersonStatus, Standing
from softer.admin.session import Operations, Session
from softer.door import retention
from softer.door.access import Access, Person, new_name
from softer.door.events import Kind
from softer.door.groups import SharedRules, group_name
from softer.door.validity import limit_text, needs_clock
from softer.errors import BadInput, Damaged, NotFound
from softer.replication.records import PersonRecord
from softer.store.people import LocalPerson


def check_change(session: Session, change: AccessChange) -> None:
    """Refuse a rule that could never be met at this door. It needs no disk."""
    now = session.clock.now()
    ends = change.applied_to(Access(), now).ends
    if ends and ends <= now.replace(tzinfo=None):
        raise BadInput(
            f"--until {limit_text(ends)} is in the past, as it is now {now:%Y-%m-%d %H:%M}; "
            "to keep someone out from now on, give --suspend"
        )
    if session.live:
        limits = (text for text in (change.valid_from, change.valid_until) if text)
        if any(needs_clock(str(text)) for text in limits) and not session.clock.trusted():
            raise BadInput("this door's clock is not set, so it cannot count from now; give a date")
        require_second_factor_source(session, change)
        if change.account and not account_exists(change.account):
            raise BadInput(f"this door has no account called {change.account!r}")


def changed_access(
    change: AccessChange, access: Access, now: datetime, shared: SharedRules
) -> Access:
    """A misspelled group would keep someone out, or leave them in, with no sign of it."""
    named = (*(change.groups or ()), *change.join, *change.leave)
    for name in map(group_name, named):
        if name not in (access.groups or ()) and shared.group(name) is None:
            raise BadInput(f"there is no group called {name!r}; make it with `softer groups set`")
    return change.applied_to(access, now)


def require_second_factor_source(session: Session, change: AccessChange) -> None:
    if change.second_factor and session.live and not session.live.can_supply_second_factor:
        raise BadInput(
            "nothing can supply a second factor at this door, so they could never get in; "
            'first set up a [reader], or add "open_window" to `allow` under [mqtt]'
        )


def _list_statuses(session: Session, _: requests.ListStatuses) -> tuple[PersonStatus, ...]:
    store, now = session.store, session.clock.now()
    shared, counted_s = store.shared_rules(), retention.counted_s(store)

    def status(person: Person) -> PersonStatus:
        so_far_s = counted_s.get(person.id, 0)
        erased_on = retention.erasure_date(person, now, session.keep_expired_days, so_far_s)
        return PersonStatus(
            person, _standing(person, now, shared), erased_on if session.live else None
        )

    return tuple(map(status, store.people()))


def _standing(person: Person, now: datetime, shared: SharedRules) -> Standing:
    access = person.access
    if retention.expired_for_s(person, now) >= 0:
        return "expired"
    if access.suspended:
        return "suspended"
    if access.entries == 0:
        return "no_entries_left"
    if access.groups is not None and not shared.groups_here(access.groups):
        return "no_group"
    if access.starts and now.replace(tzinfo=None) < access.starts:
        return "not_yet_valid"
    return "active"


def _change_person(session: Session, request: requests.ChangePerson) -> Person:
    store, change, now = session.store, request.change, session.clock.now()

    def write(queued: QueuedChange) -> Person:
        before = store.require_person(request.name)
        access = changed_access(change, before.access, now, store.shared_rules())
        if access.loosens(before.access):
            queued.loosens()
        record = store.record_of(before)
        if not record.has_seen(request.change_id):  # or a sync has brought it, and what followed
            record = record.with_access(access, request.change_id, change.rules)
        (person,) = store.put_local([LocalPerson(record, before.name, access.account)])
        if person != before:
            queued.log(Kind.CHANGED, person.name, str(person.access))
        return person

    check_change(session, change)
    return in_order(session, write)


def _rename_person(session: Session, request: requests.RenamePerson) -> Person:
    store, name = session.store, new_name(request.new_name)

    def write(queued: QueuedChange) -> Person:
        before = store.require_person(request.name)
        if (holder := store.person(name)) and holder.id != before.id:
            raise BadInput(f"someone else is called {holder.name}")
        queued.loosens()  # or a later command by the old name could miss them unnoticed
        queued.log(Kind.CHANGED, before.name, f"renamed to {name}")
        record = store.record_of(before).assigned(request.change_id, name=name)
        record = record.following(store.removed_as(name))
        return store.put_local([LocalPerson(record, name, before.access.account)])[0]

    return in_order(session, write)


def remove_people(session: Session, name: str, ids: tuple[str, ...]) -> list[Person]:
    """Whoever has the name or one of the ids, which may be nobody."""
    store = session.store

    def remove(queued: QueuedChange) -> list[Person]:
        removed = []
        for each in _to_remove(session, name, ids):
            try:
                person = store.require_person(each)
            except Damaged:
                person = Person(each, None, False, session.clock.now())
            removed.append(replace(person, id=store.remove_person(each)))
            queued.log(Kind.REMOVED, each, person_id=removed[-1].id)
        return removed

    return in_order(session, remove, "the removal is in effect")


def _to_remove(session: Session, typed: str, ids: tuple[str, ...]) -> list[str]:
    store = session.store
    id_of = store.ids() if ids else {}
    names = [name for name, person_id in id_of.items() if person_id in ids]
    try:
        name = store.require_name(typed)
    except NotFound:
        return names
    # A removal that arrives late spares whom the owner has enrolled under that name since.
    records = store.records([id_of.get(name) or ""]).values()
    is_successor = any(isinstance(r, PersonRecord) and r.follows.intersection(ids) for r in records)
    return names if name in names or is_successor else [name, *names]


def _remove_person(session: Session, request: requests.RemovePerson) -> Person:
    if not (removed := remove_people(session, request.name, request.ids)):
        raise NotFound(f"nobody called {request.name!r} is enrolled; see `softer people list`")
    return removed[0]


OPERATIONS: Operations = {
    requests.ListPeople: lambda session, _: tuple(session.store.people()),
    requests.ListStatuses: _list_statuses,
    requests.ListDamaged: lambda session, _: tuple(session.store.damaged_people()),
    requests.ChangePerson: _change_person,
    requests.RenamePerson: _rename_person,
    requests.RemovePerson: _remove_person,
}
