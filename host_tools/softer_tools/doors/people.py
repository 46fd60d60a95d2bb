"""Changing people by name at many doors. What a door misses of a revocation is kept for it."""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import Any, Generic, TypeVar

from softer.admin.requests import (
    AccessChange,
    ChangePerson,
    ErasePerson,
    Erasure,
    ListPeople,
    ReadRecords,
    RemovePerson,
    RenamePerson,
    Request,
    RevokeCredentials,
)
from softer.door.access import Person, name_key
from softer.door.credentials import CredentialKind
from softer.errors import BadInput, Fault, NotFound, SofterError
from softer.replication.records import PersonRecord
from softer.replication.register import new_id
from softer_tools.client.connection import Door, Target, Unreachable
from softer_tools.doors import pending
from softer_tools.doors.connections import Connections
from softer_tools.doors.pending import Pending, Revocation

Reply = TypeVar("Reply")
Key = tuple[Target, str]  # a door, and a name as it was given


@dataclass(frozen=True)
class Answers(Generic[Reply]):
    """A door that was not reached is in neither of the first two."""

    replies: dict[Key, Reply]
    errors: dict[Key, SofterError]
    kept: dict[Key, Pending]  # for the next sync


def ask_by_name(doors: Connections, requests: Mapping[str, Request[Reply]]) -> Answers[Reply]:
    """One bad name does not stop the rest."""
    return _ask(doors, {(t, name): each for t in doors.targets for name, each in requests.items()})


def change_people(
    doors: Connections, names: Sequence[str], change: AccessChange
) -> Answers[Person]:
    change_id = new_id()
    if change.suspended is not True:  # which must wait for nothing
        prepare_to_loosen(doors, names)
    requests = {name: ChangePerson(name, change, change_id=change_id) for name in names}
    answers = ask_by_name(doors, requests)
    if change.suspended is False:
        pending.drop_suspensions(doors.targets, (name for _, name in answers.replies))
    if change.suspended is True:
        _keep_missed(doors, answers, {name: suspension(name, change_id) for name in names})
    return answers


def rename_person(doors: Connections, name: str, new_name: str) -> Answers[Person]:
    prepare_to_loosen(doors, [name])
    return ask_by_name(doors, {name: RenamePerson(name, new_name)})


def prepare_to_loosen(doors: Connections, names: Collection[str]) -> None:
    """Deliver earlier revocations, and refuse a name that a door still has for its last holder."""
    doors.deliver_pending()
    if len(doors.targets) == 1:
        return
    holders: dict[str, dict[str, str]] = {name_key(name): {} for name in names}
    for person in chain.from_iterable(doors.ask(ListPeople()).values()):
        holders.get(name_key(person.name), {})[person.id] = person.name
    doubted = {i: name for each in holders.values() if len(each) > 1 for i, name in each.items()}
    found = doors.ask(ReadRecords(tuple(doubted))).values() if doubted else ()
    for record in chain.from_iterable(found):
        name = doubted[record.id]
        if not isinstance(record, PersonRecord) or name_key(record.current_name) != name_key(name):
            raise BadInput(
                f"{name} is not the same person at all these doors; run `softer sync` first"
            )


def suspension(name: str, change_id: str) -> ChangePerson:
    return ChangePerson(name, AccessChange(suspended=True), change_id=change_id)


def revoke_credentials(doors: Connections, name: str, kind: CredentialKind) -> Answers[Person]:
    change_id = new_id()
    answers = ask_by_name(doors, {name: RevokeCredentials(name, kind, change_id=change_id)})
    late = RevokeCredentials(name, kind, if_any=True, change_id=change_id)
    _keep_missed(doors, answers, {name: late})
    return answers


def remove_people(doors: Connections, names: Sequence[str]) -> Answers[Person]:
    return _revoke(doors, names, RemovePerson, lambda person: [person.id])


def erase_people(doors: Connections, names: Sequence[str]) -> Answers[Erasure]:
    return _revoke(doors, names, ErasePerson, lambda erasure: erasure.ids)


def _revoke(
    doors: Connections,
    names: Sequence[str],
    request: Callable[[str, tuple[str, ...]], Any],
    ids_in: Callable[[Reply], Iterable[str]],
) -> Answers[Reply]:
    """A door that does not know the name is asked again by id, as it may have missed a rename."""
    first: Answers[Reply] = ask_by_name(doors, {name: request(name, ()) for name in names})
    ids: dict[str, set[str]] = {name: set() for name in names}
    for (_, name), reply in first.replies.items():
        ids[name].update(ids_in(reply))
    with_ids = {name: request(name, tuple(sorted(ids[name]))) for name in names}
    unknown = [key for key, error in first.errors.items() if isinstance(error, NotFound)]
    second: Answers[Reply] = _ask(doors, {key: with_ids[key[1]] for key in unknown if ids[key[1]]})
    errors = {key: error for key, error in first.errors.items() if key not in second.replies}
    answers = Answers(first.replies | second.replies, errors | second.errors, {})
    _keep_missed(doors, answers, with_ids)
    return answers


def _ask(doors: Connections, requests: Mapping[Key, Request[Reply]]) -> Answers[Reply]:
    answers: Answers[Reply] = Answers({}, {}, {})

    def work(target: Target, door: Door) -> None:
        for key in (key for key in requests if key[0] == target):
            try:
                answers.replies[key] = door.ask(requests[key])
            except Unreachable:
                raise
            except SofterError as error:
                answers.errors[key] = error

    doors.each(work, {target for target, _ in requests})
    return Answers(_ordered(answers.replies, requests), _ordered(answers.errors, requests), {})


def _ordered(found: Mapping[Key, Reply], order: Collection[Key]) -> dict[Key, Reply]:
    return {key: found[key] for key in order if key in found}


def _keep_missed(
    doors: Connections, answers: Answers[Reply], revocations: Mapping[str, Revocation]
) -> None:
    for target in doors.targets:
        for name, request in revocations.items():
            key = target, name
            unanswered = key not in answers.replies and key not in answers.errors
            if target.address and (unanswered or isinstance(answers.errors.get(key), Fault)):
                answers.kept[key] = pending.keep(target.address, request)
