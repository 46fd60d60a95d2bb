"""Consent, a copy of what is kept about someone, and the erasure of their name."""

import re
import sys
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace

from softer.admin import requests
from softer.admin.credentials import held_credentials
from softer.admin.mentions import Mentions, names_of_others, replace_names
from softer.admin.people import remove_people
from softer.admin.requests import Erasure, PersonalData
from softer.admin.session import Operations, Session
from softer.door.access import Person, name_key, tidy_name
from softer.door.events import Event, Kind
from softer.door.lockout import Lockout
from softer.errors import Damaged, NotFound
from softer.replication.records import Consent, PersonRecord, Tombstone
from softer.replication.register import canonical, digest, new_id
from softer.store.events import LoggedName
from softer.store.people import LocalPerson

_DONE = "erasures_done"  # a setting: a digest of their ids, which saves reading the log again
_ACCOUNT = re.compile(r"(?<=account )[^;]+")


def pseudonym(person_id: str) -> str:
    """The same at every door."""
    return f"erased-{person_id[:8]}"


def _record_consent(session: Session, request: requests.RecordConsent) -> Person:
    store = session.store
    consent = Consent(session.clock.now().replace(microsecond=0), request.notice, session.operator)
    with store.transaction():
        person = store.require_person(request.name)
        record = store.record_of(person).with_consents([consent], request.change_id)
        session.log(Kind.CONSENTED, person.name)
        return store.put_local([LocalPerson.of(person, record)])[0]


def _export(session: Session, request: requests.ExportPersonalData) -> PersonalData:
    """Of whoever has that name now, or else of the last who was removed under it."""
    store = session.store
    with store.transaction():
        person, logged = store.person(request.name), store.logged_names()
        ids = [person.id] if person else _removed_ids(session, request.name, logged)[-1:]
        if not ids:
            raise _unknown(request.name)
        name = person.name if person else tidy_name(request.name)
        events = _own_events(session, ids[0], name, logged)
        if person is None:
            session.log(Kind.EXPORTED, name, "their data", ids[0])
            return PersonalData(name, None, (), (), events, None)
        template = store.template(name) if request.template and person.engine else None
        session.log(Kind.EXPORTED, name, f"their data{', with the template' if template else ''}")
        groups = tuple(filter(None, map(store.shared_rules().group, person.access.groups or ())))
        consents = tuple(store.record_of(person).consent_history)
        held = next(each for each in held_credentials(store) if each.person.id == person.id)
    return PersonalData(name, person, groups, consents, events, template, held.badges, held.pins)


def _own_events(
    session: Session, person_id: str, name: str, logged: Sequence[LoggedName]
) -> tuple[Event, ...]:
    """Theirs, and those of nobody's that mention them, such as a refusal that sounded like them."""
    others = frozenset(names_of_others([person_id], session.store.ids(), logged))
    mentions = Mentions.find(person_id, [name], logged, others)
    if person_id in _ids(session):  # the name is theirs from their first event on
        mentions = replace(mentions, event_ids=range(mentions.event_ids.start, sys.maxsize))
    own_keys = {each.casefold() for each in mentions.names}
    hidden = frozenset(each for each in others if each.casefold() not in own_keys)

    def own_part(event: Event) -> Event:
        if event.nearest_id == person_id:
            event = replace(event, nearest=name)
        elif event.nearest_id:  # the margins are of someone else's voice too
            event = replace(event, nearest_id=None, measured=None)
        detail = replace_names(event.detail, hidden, "someone else", mentions.names)
        return replace(event, detail=detail)

    return tuple(
        own_part(event)
        for event in session.store.events_about([person_id], mentions.names)
        if event.person_id in (None, person_id)
        if event.nearest_id == person_id or mentions.replaced(event, "") != event
    )


def _erase(session: Session, request: requests.ErasePerson) -> Erasure:
    """The removal comes first and by itself, so that it never waits for the log to be rewritten."""
    store, name = session.store, tidy_name(request.name)
    removed = [person.id for person in remove_people(session, name, request.ids)]
    with store.transaction():
        ids = {*removed, *_removed_ids(session, name, store.logged_names())}
        ids.update(store.removed_as(name), store.records(request.ids))
        ids.update(_held_back_ids(session, name, request.ids))
        ids -= _ids(session)
        if not ids and not _is_only_mentioned(session, name):
            raise _unknown(name)
        ids = ids or {new_id()}
        store.put_tombstones([Tombstone(each, erased=True) for each in ids])
        store.drop_superseded_damage()
        erase_names(session, dict.fromkeys(ids, (name,)))
    return Erasure(tuple(sorted(ids)), tuple(sorted(map(pseudonym, ids))))


def erase_names(
    session: Session, known: Mapping[str, Collection[str]], *, log_restored: bool = False
) -> None:
    """Take every erased person's names out of this door's files, wherever they were erased.

    The log itself shows what is left to do, so a crash only puts it off until the next call.
    `known` gives names by id that the log may lack.
    """
    store = session.store
    with store.transaction():
        erased = {each.id for each in store.records_of_type(Tombstone) if each.erased}
        done = digest(canonical(erased))
        with suppress(Damaged):
            if not erased or (
                store.setting(_DONE) == done and not log_restored and erased.isdisjoint(known)
            ):
                return
        store.set_setting(_DONE, done)
        logged = [
            each for each in store.logged_names() if each.name != pseudonym(each.person_id or "")
        ]
        if not (ids := erased & {*known, *(each.person_id for each in logged)}):
            return
        others = names_of_others(ids, store.ids(), logged)
        found = [Mentions.find(each, known.get(each, ()), logged, others) for each in sorted(ids)]

        def redact(event: Event) -> Event:
            for mentions in found:
                event = mentions.replaced(event, pseudonym(mentions.person_id))
            if event.person_id in ids:
                return replace(event, detail=_ACCOUNT.sub("erased", event.detail))
            return event

        store.redact_events(ids, [name for each in found for name in each.names], redact)
        _lockout(session).forget([name for each in found for name in each.sole_names])
        for each in sorted(ids):
            session.log(Kind.ERASED, pseudonym(each), person_id=each)
        store.rewrite_names()


def _removed_ids(session: Session, name: str, logged: Sequence[LoggedName]) -> list[str]:
    """Of those who are not enrolled, and whom the log last knew by that name. Oldest first."""
    last, enrolled = {each.person_id: each for each in logged}, _ids(session)
    return [
        each.person_id
        for each in logged
        if each.person_id and each.person_id not in enrolled
        if each is last[each.person_id] and each.name.casefold() == name_key(name)
    ]


def _held_back_ids(session: Session, name: str, erased_elsewhere: Collection[str]) -> set[str]:
    """Of records by that name that a sync brought, and whom the door did not take on.

    An erasure leaves no name to hold them back by, so the next sync would let them in. One that
    arrives late spares whom the owner has enrolled under that name since.
    """
    return {
        each.id
        for each in session.store.records_of_type(PersonRecord)
        if name_key(each.current_name) == name_key(name)
        if each.follows.isdisjoint(erased_elsewhere)
    } - _ids(session)


def _is_only_mentioned(session: Session, name: str) -> bool:
    """As after an enrollment that was never finished, or a visitor's false claim."""
    store = session.store
    mentions = Mentions.find("", [name], [], names_of_others([], store.ids(), store.logged_names()))
    return any(
        mentions.replaced(event, "") != event
        for event in store.events_about([], [name])
        if event.person or event.kind in (Kind.RECORDED, Kind.REFUSED)
        if event.person_id is None
    )


def _ids(session: Session) -> set[str]:
    return set(filter(None, session.store.ids().values()))


def _lockout(session: Session) -> Lockout:
    if session.live:
        return session.live.controller.lockout
    return Lockout(session.store, session.audit, session.clock)


def _unknown(name: str) -> NotFound:
    return NotFound(f"nobody called {name!r} is enrolled, or was removed")


OPERATIONS: Operations = {
    requests.RecordConsent: _record_consent,
    requests.ExportPersonalData: _export,
    requests.ErasePerson: _erase,
}
