"""People, records and the log leaving a door for a backup, and coming back from one."""

from dataclasses import dataclass, field, replace

from softer.admin import requests
from softer.admin.calibration import install_bank, require_rig, usable_bank
from softer.admin.groups import name_door
from softer.admin.privacy import erase_names
from softer.admin.requests import Enrollment, OfferPerson, Review
from softer.admin.session import Operations, Session
from softer.admin.verification import require_one_engine, require_usable_here, similar_to
from softer.door.access import Person, name_key
from softer.door.events import Kind
from softer.door.snapshot import read_roster
from softer.errors import BadInput
from softer.identity.serialization import unpack
from softer.identity.template import Template
from softer.replication.records import (
    PersonRecord,
    SharedRecord,
    Tombstone,
    merge_all,
    name_digest,
)
from softer.replication.register import new_id
from softer.store import FORMAT_VERSION
from softer.store.migrations import first_record
from softer.store.people import LocalPerson
from softer.store.store import Store


@dataclass
class _Held:
    backing_up: set[str] = field(default_factory=set)  # whose export the log already covers
    people: list[OfferPerson] = field(default_factory=list)  # offered for a restore
    events: list[requests.OfferEvents] = field(default_factory=list)


def _held(session: Session) -> _Held:
    return session.state(_Held)


def _begin_backup(session: Session, request: requests.BeginBackup) -> tuple[Person, ...]:
    if request.store_format < FORMAT_VERSION:
        raise BadInput("a backup by this command would lose rules; upgrade Softer where it runs")
    damaged = set(session.store.damaged_people())
    people = tuple(person for person in session.store.people() if person.name not in damaged)
    session.log(Kind.BACKED_UP, detail=f"people: {len(people)}")
    _held(session).backing_up = {person.name for person in people}
    return people


def _export_person(session: Session, request: requests.ExportPerson) -> Enrollment:
    """A backup's one event covers one copy of each template. Any other copy is logged itself."""
    with session.store.transaction():
        person = session.store.require_person(request.name)
        if template := session.store.template(person.name) if person.engine else None:
            unpack(Template, template)  # what would not restore is no backup
        if person.name not in _held(session).backing_up:
            session.log(Kind.EXPORTED, person.name)
        record = session.store.record_of(person)
    _held(session).backing_up.discard(person.name)
    return Enrollment(person, template, record)


def _export_shared(session: Session, _: requests.ExportSharedRecords) -> tuple[SharedRecord, ...]:
    records = session.store.records().values()
    return tuple(each for each in records if not isinstance(each, PersonRecord))


def _record_in(offer: OfferPerson) -> PersonRecord:
    saved = offer.enrollment
    return saved.record or first_record(saved.person, saved.template or b"")


class _Here:
    """What the door knows about a person that a backup does not."""

    def __init__(self, store: Store) -> None:
        people = store.people()
        self.records = store.records()
        self.tombstones = [each for each in self.records.values() if isinstance(each, Tombstone)]
        self._by_id = {person.id: person for person in people}
        self._by_name = {name_key(person.name): person for person in people}
        self._listed = set(map(name_key, store.names()))
        self._has_damaged_records = bool(store.damaged_records())

    def counterpart(self, offer: OfferPerson) -> Person | None:
        """The same person under any name, or else whoever has their name."""
        name = offer.enrollment.person.name
        return self._by_id.get(_record_in(offer).id) or self._by_name.get(name_key(name))

    def objection(self, offer: OfferPerson) -> str | None:
        person, record = offer.enrollment.person, _record_in(offer)
        if present := self.counterpart(offer):
            if present.enrolled_at != person.enrolled_at:  # perhaps someone else, by that name
                return f"that name has another enrollment here, of {present.enrolled_at:%Y-%m-%d}"
            if person.access.loosens(present.access):
                return f"their rules here are stricter ({present.access})"
        elif name_key(person.name) in self._listed:
            return "their rules here are damaged, and may have been stricter"
        elif any(self._is_removal(each, person.name, record) for each in self.tombstones):
            return "they were removed here"
        elif record.id in self.records:
            return "a sync has held them back here"
        elif self._has_damaged_records:
            return "the record of who was removed here is damaged"
        elif offer.enrollment.record is None and any(each.erased for each in self.tombstones):
            return "someone was erased here, and this backup is too old to show who"
        return None

    @staticmethod
    def _is_removal(tombstone: Tombstone, name: str, record: PersonRecord) -> bool:
        of_namesake = tombstone.id not in record.follows and tombstone.had_name(name)
        return tombstone.id == record.id or of_namesake


def _review(session: Session) -> tuple[Review, ...]:
    store, reviews = session.store, []
    with store.transaction():
        roster, here = read_roster(store), _Here(store)
        for offer in _held(session).people:
            person, template = offer.enrollment.person, offer.enrollment.template
            present = here.counterpart(offer)
            similar: tuple[str, ...] = ()
            if roster and template and person.engine:
                voice, name = unpack(Template, template).voice, (present or person).name
                if not (name in roster and roster[name].voice.same_enrollment(voice)):
                    similar = similar_to(name, voice, person.engine, roster)
            objection = None if offer.named else here.objection(offer)
            reviews.append(Review(person.name, objection, similar))
    return tuple(reviews)


def _restore(session: Session, request: requests.Restore) -> None:
    store, held = session.store, _held(session)
    try:
        held.people = [o for o in held.people if o.enrollment.person.name not in request.leave_out]
        for saved in (offer.enrollment for offer in held.people):
            if saved.template:
                voice = unpack(Template, saved.template).voice
                require_usable_here(session, saved.person.name, voice)
        with store.transaction():
            require_rig(session, request.rig, "the backup")
            for review in _review(session):
                _require_consent_to(review, request)
            store.skip_event_ids(request.last_event_id)
            for page in held.events:
                store.restore_events(page.events, page.pruned_until)
            if count := sum(len(page.events) for page in held.events):
                session.log(Kind.RESTORED, detail=f"the log: {count} events")
            if request.bank is not None:
                install_bank(session, request.bank)
            elif usable_bank(session) is None:
                raise BadInput("this door is not calibrated; run `softer calibrate` first")
            if request.door_name and store.shared_rules().door is None:
                name_door(session, request.door_name)
            _store_people(session)
            _store_shared(session, request)
            erase_names(session, {}, log_restored=bool(held.events))
    finally:
        held.people, held.events = [], []


def _require_consent_to(review: Review, request: requests.Restore) -> None:
    if review.objection:
        raise BadInput(
            f"{review.name} is restored only by name, as {review.objection}; nothing was restored"
        )
    if review.similar and review.name not in request.similar:
        raise BadInput(
            f"the voice of {review.name} matches that of {', '.join(review.similar)}, and the "
            "owner has not confirmed that they are different people; nothing was restored"
        )


def _store_people(session: Session) -> None:
    store, held = session.store, _held(session)
    store.records_of(store.people())  # which mends any that are damaged
    here, restored = _Here(store), []
    for offer in held.people:
        saved, present = offer.enrollment, here.counterpart(offer)
        if present != offer.replaces:
            raise BadInput(
                f"another command changed {saved.person.name} meanwhile; nothing was restored"
            )
        name, record = (present or saved.person).name, _restored_record(offer, present, here)
        if offer.named:
            record = record.following(each.id for each in here.tombstones if each.had_name(name))
        restored.append(LocalPerson(record, name, saved.person.access.account, saved.template))
    for engine_name in {offer.enrollment.person.engine for offer in held.people}:
        require_one_engine(store, engine_name, {each.name for each in restored if each.template})
    for person in store.put_local(restored):
        session.log(Kind.RESTORED, person.name, str(person.access), person.id)


def _restored_record(offer: OfferPerson, present: Person | None, here: _Here) -> PersonRecord:
    """Where the door knows nothing of them it is the backup's own, which a sync will update.

    Anywhere else the owner has chosen the backup over what the door knew, which is a new change.
    """
    person, saved, change_id = offer.enrollment.person, _record_in(offer), new_id()
    known = here.records.get(present.id if present else saved.id)
    if known is None:
        return saved
    if isinstance(known, PersonRecord):
        record = known.merged(saved) if known.id == saved.id else known
    else:  # a removal is final, so they return as someone new
        record = PersonRecord.of(replace(person, consented_at=None, id=new_id()), change_id)
    if offer.enrollment.template and record.current_voice != saved.current_voice:
        record = record.assigned(change_id, voice=saved.current_voice)
    return record.with_consents_of(saved).with_access(person.access, change_id)


def _store_shared(session: Session, request: requests.Restore) -> None:
    """A restore removes nobody, so it leaves out the tombstones of those who are here."""
    store = session.store
    known, enrolled = store.records(), store.ids()
    incoming = [each for each in request.records if each.id not in enrolled.values()]
    digests = set(map(name_digest, enrolled))
    digests.update(*(each.name_digests for each in known.values() if isinstance(each, Tombstone)))
    incoming += [Tombstone(new_id(), frozenset([each])) for each in {*request.removals} - digests]
    merged = merge_all([*known.values(), *incoming]).values()
    changed = [each for each in merged if each != known.get(each.id)]
    store.put_records(changed)
    store.drop_superseded_damage()
    if not all(isinstance(each, Tombstone) for each in changed):
        session.log(Kind.RESTORED, detail="groups and holidays")


OPERATIONS: Operations = {
    requests.CheckStore: lambda session, _: session.store.check(),
    requests.BeginBackup: _begin_backup,
    requests.ExportPerson: _export_person,
    requests.ExportSharedRecords: _export_shared,
    requests.OfferPerson: lambda session, request: _held(session).people.append(request),
    requests.OfferEvents: lambda session, request: _held(session).events.append(request),
    requests.ReviewOffers: lambda session, _: _review(session),
    requests.Restore: _restore,
}
