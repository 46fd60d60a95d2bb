"""One door's share of a sync: merging records. Nothing here loads numpy; `sync_voices` does."""

from collections.abc import Collection, Iterator, Mapping
from contextlib import suppress

from softer.admin import requests
from softer.admin.losses import Rules, group_losses, person_loss, standing_loss
from softer.admin.privacy import erase_names, pseudonym
from softer.admin.requests import Loss, Merged, Obstacle, Update, VoiceLabel
from softer.admin.session import Operations, Session
from softer.door.access import Person, name_key
from softer.door.events import Kind
from softer.door.retention import is_past_keeping
from softer.replication.credentials import CredentialHistory
from softer.replication.naming import Clash, Naming, assign_names
from softer.replication.records import (
    HOLIDAYS,
    GroupRecord,
    HolidayRecord,
    PersonRecord,
    SharedRecord,
    Tombstone,
    merge_all,
)
from softer.store.people import LocalPerson

Records = Mapping[str, SharedRecord]

_CAUSES = {
    Clash.NAME_TAKEN: (
        "the name belongs to two enrollments, and each door keeps its own; rename one of them "
        "at their door, or if they are one person, remove one and give --accept NAME"
    ),
    Clash.NAME_REMOVED: (
        "someone of that name was removed; remove this one too, or give --accept NAME"
    ),
}
_DAMAGED = "the record here is damaged, and may have been stricter; give --accept NAME to mend it"


class _DryRun(Exception):
    """Rolls the transaction back, so that a dry run reports just what a real one would do."""


def _list_records(session: Session, _: requests.ListRecords) -> dict[str, str]:
    store = session.store
    with store.transaction():
        digests = store.record_digests()
        mended = store.records_of([each for each in store.people() if each.id not in digests])
        return store.record_digests() if mended else digests


def _merge_records(session: Session, request: requests.MergeRecords) -> Merged:
    store = session.store
    with suppress(_DryRun), store.transaction():
        before, shared = store.records(), store.shared_rules()
        had_voice = {person.id for person in store.people() if person.engine}
        accepted = set(map(name_key, request.accept))
        doubted = set().union(*store.damaged_records())
        incoming, obstacles = _past_damage(request.records, doubted, accepted)
        after = merge_all([*before.values(), *incoming])
        following = _accepting(after, accepted)
        let_past = frozenset(i for i in following if following[i] != after[i] or i in doubted)
        after |= following
        updates = list(_store_shared(session, before, after))
        naming, changed = _store_people(session, before, after)
        obstacles += [Obstacle(_subject(after[i]), _CAUSES[c]) for i, c in naming.clashes.items()]
        store.drop_superseded_damage()
        losses = tuple(_losses(session, Rules(before, shared), Rules(after, store.shared_rules())))
        held, wanted = _voices(session, after)
        voiceless = {person.id for person in store.people() if not person.engine}
        superseded = frozenset(had_voice & voiceless & wanted.keys())
        merged = Merged(
            (*updates, *changed), tuple(obstacles), held, wanted, let_past, losses, superseded
        )
        if request.dry_run:
            raise _DryRun
    if not request.dry_run:
        replaced = (each for each in before.values() if each != after[each.id])
        erase_names(session, {each.id: _names_in(each) for each in replaced})
    return merged


def _past_damage(
    records: Collection[SharedRecord], doubted: Collection[str], accepted: Collection[str]
) -> tuple[list[SharedRecord], list[Obstacle]]:
    """A damaged record may have held a removal that no other door has heard of."""
    withheld = {
        each.id: Obstacle(_subject(each), _DAMAGED)
        for each in records
        if each.id in doubted and not isinstance(each, Tombstone)
        if name_key(_subject(each)) not in accepted
    }
    return [each for each in records if each.id not in withheld], list(withheld.values())


def _accepting(records: Records, accepted: Collection[str]) -> Records:
    """The owner's word goes into the record, so that it holds at every door from now on."""
    tombstones = [each for each in records.values() if isinstance(each, Tombstone)]
    return {
        each.id: each.following(t.id for t in tombstones if t.had_name(each.current_name))
        for each in records.values()
        if isinstance(each, PersonRecord) and name_key(each.current_name) in accepted
    }


def _store_shared(session: Session, before: Records, after: Records) -> Iterator[Update]:
    """Tombstones, groups and holidays."""
    store = session.store
    changed = [each for each in after.values() if each != before.get(each.id)]
    names = {person_id: name for name, person_id in store.ids().items()}
    if tombstones := [each for each in changed if isinstance(each, Tombstone)]:
        store.put_tombstones(tombstones)
    store.put_records(each for each in changed if isinstance(each, GroupRecord | HolidayRecord))
    for record in changed:
        old = before.get(record.id)
        if isinstance(record, Tombstone):
            if name := names.get(record.id):
                session.log(Kind.REMOVED, name, "by sync", record.id)
                yield Update("erase" if record.erased else "remove", name)
            elif record.erased and old:
                yield Update("erase", pseudonym(record.id))
        elif update := _shared_update(old, record):
            detail = f"{update.subject}: {update.detail or 'removed'}"
            session.log(Kind.CHANGED, detail=f"by sync; {detail}")
            yield update


def _shared_update(old: SharedRecord | None, new: SharedRecord) -> Update | None:
    if isinstance(new, HolidayRecord):
        changes = new.changes_since(old if isinstance(old, HolidayRecord) else HolidayRecord(""))
        return Update("change", HOLIDAYS, changes) if changes else None
    if not isinstance(new, GroupRecord):
        return None
    earlier = old.group if isinstance(old, GroupRecord) and not old.is_removed else None
    if new.is_removed:
        return Update("remove", new.id) if earlier else None
    if new.group == earlier:
        return None
    return Update("change" if earlier else "add", new.id, str(new.group))


def _store_people(session: Session, before: Records, after: Records) -> tuple[Naming, list[Update]]:
    store = session.store
    records = [each for each in after.values() if isinstance(each, PersonRecord)]
    ids, sound = store.ids(), {person.id: person for person in store.people()}
    naming = assign_names(
        records,
        (each for each in after.values() if isinstance(each, Tombstone)),
        {person_id: name for name, person_id in ids.items() if person_id},
        reserved=[name for name, person_id in ids.items() if person_id is None],
    )
    revised, left_out = [], []
    for record in records:
        old, name = sound.get(record.id), naming.names.get(record.id)
        is_new = record != before.get(record.id)
        if name is None:
            left_out += [record] if is_new else []
        elif is_new or not old or old.name != name:
            revised.append(LocalPerson(record, name, old.access.account if old else None))
    store.put_records(left_out)
    updates = []
    for each, person in zip(revised, store.put_local(revised), strict=True):
        old = sound.get(person.id)
        if update := _person_update(old, person, before.get(person.id), each.record):
            kind = Kind.CHANGED if old else Kind.ENROLLED
            session.log(kind, (old or person).name, f"by sync; {update.detail}", person.id)
            updates.append(update)
    return naming, updates


def _person_update(
    old: Person | None, new: Person, earlier: SharedRecord | None, record: PersonRecord
) -> Update | None:
    known = earlier.credential_history if old and isinstance(earlier, PersonRecord) else None
    credentials = record.credential_history.changes_since(known or CredentialHistory())
    if old is None:
        return Update("add", new.name, "; ".join([str(new.access), *credentials]))
    changes = [
        old.name != new.name and f"renamed to {new.name}",
        old.access != new.access and str(new.access),
        old.engine and not new.engine and "voice replaced",
        new.consented_at and not old.consented_at and "consent recorded",
        *credentials,
    ]
    if not any(changes):
        return None
    return Update("change", old.name, "; ".join(each for each in changes if isinstance(each, str)))


def _losses(session: Session, before: Rules, after: Rules) -> Iterator[Loss]:
    """The log keeps the earlier rules, in case the reply never arrives."""
    people, now = session.store.people(), session.clock.now()
    for loss in group_losses(people, before, after, now):
        session.log(Kind.CHANGED, detail=f"by sync; {loss.subject}: {loss.detail}")
        yield loss
    for person in people:
        if new := person_loss(person, before, after, now):
            session.log(Kind.CHANGED, person.name, f"by sync; {new.detail}", person.id)
            yield new
        elif standing := standing_loss(person, after, now):
            yield standing


def _voices(
    session: Session, records: Records
) -> tuple[dict[str, VoiceLabel], dict[str, VoiceLabel]]:
    """Those that are held and whole, and those that are wanted."""
    held, wanted = {}, {}
    # Finding damage reads every template, which a running door does by itself every few minutes.
    in_doubt = session.live is None or session.live.runner.found_damage
    damaged, now = set(session.store.damaged_people() if in_doubt else ()), session.clock.now()
    for person in session.store.people():
        record = records.get(person.id)
        if isinstance(record, PersonRecord) and (voice := record.current_voice).engine:
            label = VoiceLabel(person.name, voice.engine, voice.version)
            if person.engine and person.name not in damaged:
                held[person.id] = label
            elif not is_past_keeping(person, now, session.keep_expired_days):
                wanted[person.id] = label
    return held, wanted


def _names_in(record: SharedRecord) -> Collection[str]:
    return record.name.values.values() if isinstance(record, PersonRecord) else ()


def _subject(record: SharedRecord) -> str:
    return record.current_name if isinstance(record, PersonRecord) else record.id


OPERATIONS: Operations = {
    requests.ListRecords: _list_records,
    requests.ReadRecords: lambda session, ask: tuple(session.store.records(ask.ids).values()),
    requests.MergeRecords: _merge_records,
}
