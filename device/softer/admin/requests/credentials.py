"""Badges and PINs. No reply holds one, or its hash."""

import secrets
from dataclasses import dataclass
from typing import Annotated

from msgspec import Meta, field

from softer.admin.requests.base import Request
from softer.admin.requests.people import Change, Id
from softer.door.access import Person
from softer.door.credentials import Credential, CredentialKind


@dataclass(frozen=True)
class HeldCredentials:
    person: Person
    badges: int
    pins: int  # more than one only if doors were given different ones while apart
    shared_with: tuple[str, ...] = ()  # who has one of the same, which then names nobody


class ListCredentials(Request[tuple[HeldCredentials, ...]], frozen=True):
    """Of everyone, whether or not they hold any."""


class IssueCredential(Change[Person], frozen=True):
    """Add a badge, or set the PIN. Doors that have no key yet take this `key`."""

    name: str
    credential: Credential
    new_id: Id | None = None  # to add them without a voice, if the name is unknown
    key: Annotated[str, Meta(pattern=r"\A[0-9a-f]{32}\Z")] = field(
        default_factory=lambda: secrets.token_hex(16)
    )


class RevokeCredentials(Change[Person], frozen=True):
    """Take away their PIN, or all their badges: the number of a lost one is seldom known."""

    name: str
    kind: CredentialKind
    if_any: bool = False  # having none is then no error
