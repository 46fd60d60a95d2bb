"""Giving people badges and PINs, and taking them away."""

from collections import defaultdict

from softer.admin import requests
from softer.admin.ordering import QueuedChange, in_order
from softer.admin.requests import HeldCredentials
from softer.admin.session import Operations, Session
from softer.door.access import Person, new_name
from softer.door.credentials import Credential, CredentialKind
from softer.door.events import Kind
from softer.errors import BadInput
from softer.replication.credentials import Issued, KeyedHash
from softer.replication.holders import hashes_in_force, holders_of, keys_in_use, revocations_of
from softer.replication.records import PersonRecord
from softer.store.people import LocalPerson
from softer.store.store import Store


def held_credentials(store: Store) -> tuple[HeldCredentials, ...]:
    with store.transaction():
        people, records = store.people(), store.records().values()
    in_force = hashes_in_force(records)
    holders: dict[KeyedHash, list[PersonRecord]] = defaultdict(list)
    for record in (each for each in records if isinstance(each, PersonRecord)):
        for each in in_force[record.id]:
            holders[each].append(record)

    def held(person: Person) -> HeldCredentials:
        hashes = in_force.get(person.id, set())
        badges = sum(each.kind is CredentialKind.BADGE for each in hashes)
        others = {r.current_name for each in hashes for r in holders[each] if r.id != person.id}
        return HeldCredentials(person, badges, len(hashes) - badges, tuple(sorted(others)))

    return tuple(map(held, people))


def _issue(session: Session, request: requests.IssueCredential) -> Person:
    store, change_id = session.store, request.change_id
    credential = Credential.typed(request.credential.kind, request.credential.digits)
    credential.require_hard_to_guess()

    def write(queued: QueuedChange) -> Person:
        queued.loosens()
        if request.new_id and store.person(request.name) is None:
            _add_without_voice(session, queued, request.name, request.new_id, change_id)
        person = store.require_person(request.name)
        record, records = store.record_of(person), store.records().values()
        holders = holders_of(credential, records)
        revocations = revocations_of(credential, records)
        if record.credentials.has_seen(change_id) or holders == [record]:
            return person
        if credential.kind is CredentialKind.PIN:
            if holders or revocations:  # whose it is would let the person who chose it pose as them
                raise BadInput("that PIN is or was in use; choose another")
            record = record.without_credentials(CredentialKind.PIN, change_id)
        elif others := [each.current_name for each in holders if each.id != person.id]:
            raise BadInput(f"that badge belongs to {', '.join(others)}; take it away first")
        key = min(keys_in_use(records), default=request.key)
        issued = Issued(KeyedHash.of(credential, key), revocations)
        queued.log(Kind.CHANGED, person.name, f"{credential.kind.noun} given")
        record = record.with_credential(issued, change_id)
        return store.put_local([LocalPerson.of(person, record)])[0]

    return in_order(session, write)


def _add_without_voice(
    session: Session, queued: QueuedChange, name: str, person_id: str, change_id: str
) -> None:
    if session.store.records([person_id]):  # or a repeat would overwrite a removal or a rename
        return
    now = session.clock.now().replace(microsecond=0)
    person = Person(new_name(name), None, False, now, id=person_id)
    session.store.put_local([LocalPerson.of(person, session.store.new_record(person, change_id))])
    queued.log(Kind.CHANGED, person.name, f"added without a voice; {person.access}")


def _revoke(session: Session, request: requests.RevokeCredentials) -> Person:
    store, noun = session.store, request.kind.noun

    def write(queued: QueuedChange) -> Person:
        person = store.require_person(request.name)
        before = store.record_of(person)
        if before.revoked.has_seen(request.change_id):
            return person
        if (record := before.without_credentials(request.kind, request.change_id)) == before:
            if request.if_any:
                return person
            raise BadInput(
                f"{person.name} has no {noun} here; if another door gave one, take it away there"
            )
        queued.log(Kind.CHANGED, person.name, f"{noun} taken away")
        return store.put_local([LocalPerson.of(person, record)])[0]

    return in_order(session, write, f"the {noun} is taken away")


OPERATIONS: Operations = {
    requests.ListCredentials: lambda session, _: held_credentials(session.store),
    requests.IssueCredential: _issue,
    requests.RevokeCredentials: _revoke,
}
