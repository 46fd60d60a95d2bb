"""Badges and PINs as doors store and share them: keyed hashes, issued and revoked.

A revocation is of the badge or PIN itself, whoever holds it, and is never dropped. Only an issue
that knew of it outranks it. So no copy that another door or a backup has can bring one back.
Removing a person revokes all that they held.

The first credential brings a random key, and later ones use it too. Doors that each began with
their own before they synced have several, so a hash keeps its key with it.
"""

import hmac
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from functools import cache

from softer.door.credentials import Credential, CredentialKind
from softer.replication.register import Register


@dataclass(frozen=True)
class KeyedHash:
    kind: CredentialKind
    key: str
    mac: str  # HMAC-SHA-256

    @classmethod
    def of(cls, credential: Credential, key: str) -> "KeyedHash":
        message = f"{credential.kind} {credential.digits}".encode()
        return cls(credential.kind, key, hmac.digest(key.encode(), message, "sha256").hex())


@dataclass(frozen=True)
class Issued:
    hash: KeyedHash
    despite: frozenset[str] = frozenset()  # the tags of its revocations, when it was issued


@dataclass(frozen=True)
class CredentialHistory:
    """What one person holds, and what was taken from them."""

    held: Register[Issued] = field(default_factory=Register)
    revoked: Register[KeyedHash] = field(default_factory=Register)

    def all_revoked(self) -> Register[KeyedHash]:
        """Each under the tag of its issue, so doors that remove someone apart agree."""
        held = {tag: each.hash for tag, each in self.held.values.items()}
        return self.revoked.merged(Register(held))

    def changes_since(self, earlier: "CredentialHistory") -> list[str]:
        """In words, with no number."""
        held, held_before = ({i.hash for i in h.held.values.values()} for h in (self, earlier))
        revoked = set(self.revoked.values.values()) - set(earlier.revoked.values.values())
        hashes = {"taken away": revoked | (held_before - held), "given": held - held_before}
        return [
            f"{kind.noun} {how}"
            for how, changed in hashes.items()
            for kind in sorted({each.kind for each in changed})
        ]


Matcher = Callable[[KeyedHash], bool]


def matcher(credential: Credential) -> Matcher:
    """Tells whether a hash is of this credential, under any key."""
    mac = cache(lambda key: KeyedHash.of(credential, key).mac)
    return lambda stored: hmac.compare_digest(mac(stored.key), stored.mac)


def is_in_force(issues: Iterable[Issued], matches: Matcher, revocations: frozenset[str]) -> bool:
    """Whether one person's `issues` give them the credential, despite these revocations of it."""
    known = [each.despite for each in issues if matches(each.hash)]
    return bool(known) and revocations <= frozenset().union(*known)
