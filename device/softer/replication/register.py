"""A multi-value register: one field that doors may change while they are apart.

Each write has a tag, and replaces only the tags that its door could see. So writes that did not
know of each other all survive a merge, and the reader chooses among them. Tags are random and not
counted, so a restored backup or a cloned card can never use one twice.
"""

import hashlib
import secrets
from collections.abc import Callable, Iterable
from typing import Generic, TypeVar

import msgspec

Value = TypeVar("Value")


def new_id() -> str:
    return secrets.token_hex(8)


def canonical(value: object) -> bytes:
    """JSON that is the same for equal values."""
    return msgspec.json.encode(value, order="deterministic")


def digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:16]


class Register(msgspec.Struct, Generic[Value], frozen=True):
    values: dict[str, Value] = {}  # by tag
    replaced: frozenset[str] = frozenset()

    def merged(self, other: "Register[Value]") -> "Register[Value]":
        """Commutative, associative and idempotent, as both parts are unions."""
        replaced = self.replaced | other.replaced
        both = self.values | other.values
        return Register({tag: both[tag] for tag in both.keys() - replaced}, replaced)

    def assigned(self, value: Value, change_id: str) -> "Register[Value]":
        return Register({self._tag(value, change_id): value}, self.replaced.union(self.values))

    def added(self, values: Iterable[Value], change_id: str) -> "Register[Value]":
        """With `without`, this makes the register a set in which an addition beats a removal."""
        added = {self._tag(value, change_id): value for value in values}
        return Register(self.values | added, self.replaced)

    def without(self, unwanted: Callable[[Value], bool]) -> "Register[Value]":
        gone = frozenset(tag for tag, value in self.values.items() if unwanted(value))
        return self.merged(Register(replaced=gone))

    def resolved(self, choose: Callable[[Iterable[Value]], Value], default: Value) -> Value:
        """`choose` picks among conflicting values, and must not depend on their order."""
        distinct = set(self.values.values())
        return choose(distinct) if len(distinct) > 1 else next(iter(distinct), default)

    def has_seen(self, change_id: str) -> bool:
        return any(change_of(tag) == change_id for tag in (*self.values, *self.replaced))

    def _tag(self, value: Value, change_id: str) -> str:
        """One command leaves doors that agreed in agreement: they all make the same tag.

        It covers what it replaces, so two commands that reach two doors in opposite orders
        cannot replace each other.
        """
        return f"{change_id}.{digest(canonical([value, sorted(self.values)]))[:8]}"


def change_of(tag: str) -> str:
    return tag.partition(".")[0]
