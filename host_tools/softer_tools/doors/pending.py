"""Revocations that a door has missed, kept on this machine until it answers.

They are removals, erasures, suspensions, and badges or PINs taken away, which carry no number.
Another door may never have heard of the person, and every door may have been off. So they are kept
by name, each in a file of its own, which two commands can share without a lock.
"""

from collections.abc import Iterable
from dataclasses import dataclass, field
from itertools import chain
from pathlib import Path
from typing import Any

import msgspec

from softer.admin.requests import (
    ChangePerson,
    ErasePerson,
    RemovePerson,
    Request,
    RevokeCredentials,
)
from softer.door.access import Person, name_key
from softer.errors import Damaged, Fault, NotFound
from softer.replication.register import new_id
from softer_tools.client.connection import Door, Target
from softer_tools.client.private_files import write_private
from softer_tools.doors.saved import config_folder

Revocation = RemovePerson | ErasePerson | RevokeCredentials | ChangePerson  # the last only suspends

_NOUNS = {RemovePerson: "removal", ErasePerson: "erasure", ChangePerson: "suspension"}


@dataclass(frozen=True)
class Pending:
    address: str
    request: Revocation
    id: str = field(default_factory=new_id)

    def __str__(self) -> str:
        if isinstance(self.request, RevokeCredentials):
            return f"the revocation of {self.request.name}'s {self.request.kind.noun}"
        return f"the {_NOUNS[type(self.request)]} of {self.request.name}"

    @property
    def only_suspends(self) -> bool:
        return isinstance(self.request, ChangePerson)

    def concerns(self, person: Person) -> bool:
        """Whether it keeps them out. Someone who loses a badge or PIN stays enrolled."""
        if isinstance(self.request, RevokeCredentials):
            return False
        ids = () if isinstance(self.request, ChangePerson) else self.request.ids
        return person.id in ids or name_key(person.name) == name_key(self.request.name)


@dataclass(frozen=True)
class Delivery:
    pending: Pending
    found: bool  # whether the door knew that name


def waiting(target: Target | None = None) -> list[Pending]:
    """For that door, or for any."""
    found = []
    for path in sorted(_folder().glob("*.json")):
        try:
            found.append(msgspec.json.decode(path.read_bytes(), type=Pending))
        except FileNotFoundError:  # just delivered
            continue
        except msgspec.DecodeError as error:
            raise Fault(
                f"{path} is damaged ({error}); repeat the removal that it held, and delete it"
            ) from error
    return [each for each in found if target is None or each.address == target.address]


def keep(address: str, request: Revocation) -> Pending:
    pending = Pending(address, request)
    _folder().mkdir(mode=0o700, parents=True, exist_ok=True)
    write_private(_path(pending), msgspec.json.encode(pending))
    return pending


def drop(pending: Pending) -> None:
    _path(pending).unlink(missing_ok=True)


def drop_suspensions(targets: Iterable[Target], names: Iterable[str]) -> None:
    """After a resume that was meant for these doors, which they would otherwise undo."""
    keys = set(map(name_key, names))
    for each in chain.from_iterable(map(waiting, targets)):
        if each.only_suspends and name_key(each.request.name) in keys:
            drop(each)


def deliver(target: Target, door: Door, *, keep_unknown: bool = False) -> list[Delivery]:
    """Call before any change that loosens access, so that the later change stands.

    `keep_unknown` is for a restore, which may yet bring someone whom a new SD card does not know.
    """
    deliveries = []
    for each in waiting(target):
        request: Request[Any] = each.request
        try:
            door.ask(request)
            deliveries.append(Delivery(each, found=True))
        except NotFound:
            if keep_unknown:
                continue
            deliveries.append(Delivery(each, found=False))
        except Damaged:  # the door refuses them meanwhile
            continue
        drop(each)
    return deliveries


def _folder() -> Path:
    return config_folder() / "pending"


def _path(pending: Pending) -> Path:
    return _folder() / f"{pending.id}.json"
