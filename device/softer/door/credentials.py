"""Badges and PINs as they are presented. No message or `repr` here ever shows one."""

import re
from dataclasses import dataclass, field
from enum import StrEnum
from itertools import pairwise

from softer.errors import BadInput

SHORTEST_PIN = 6  # the lockout allows 98 guesses a day: one in 10,000 for each PIN
LONGEST_PIN = 12
CARD_NUMBER_BITS = 16  # in both Wiegand formats; the facility code is above them

_BADGE = re.compile(r"(?:([0-9]{1,5}) ?[:,] ?)?([0-9]{1,10})")
_KEYPAD_PATTERNS = ("147258369", "159753", "159357", "789456123", "741852963", "142536", "102030")


class CredentialKind(StrEnum):
    BADGE = "badge"
    PIN = "pin"

    @property
    def noun(self) -> str:
        return "badge" if self is CredentialKind.BADGE else "PIN"


@dataclass(frozen=True)
class Credential:
    kind: CredentialKind
    digits: str = field(repr=False)

    @classmethod
    def badge(cls, number: int) -> "Credential":
        """`number` is a frame's data bits, so a badge is the same at a 26- and a 34-bit reader."""
        return cls(CredentialKind.BADGE, str(number))

    @classmethod
    def typed(cls, kind: CredentialKind, text: str) -> "Credential":
        """A badge is written as one decimal number, or as `FACILITY:CARD`."""
        text = text.strip()
        if kind is CredentialKind.PIN:
            if not re.fullmatch(f"[0-9]{{1,{LONGEST_PIN}}}", text):
                raise BadInput(f"a PIN is {SHORTEST_PIN} to {LONGEST_PIN} digits")
            return cls(kind, text)
        if found := _BADGE.fullmatch(text):
            facility, card = int(found[1] or 0), int(found[2])
            number = facility << CARD_NUMBER_BITS | card
            if number < 2**32 and (found[1] is None or card < 2**CARD_NUMBER_BITS):
                return cls.badge(number)
        raise BadInput("write a badge as one decimal number of up to 32 bits, or as FACILITY:CARD")

    def require_hard_to_guess(self) -> None:
        if self.kind is CredentialKind.BADGE:
            if int(self.digits) in (0, 2**24 - 1, 2**32 - 1):
                raise BadInput("that is the number of a blank badge, which anyone can buy")
        elif len(self.digits) < SHORTEST_PIN:
            raise BadInput(f"a PIN needs at least {SHORTEST_PIN} digits")
        elif _is_trivial(self.digits):
            raise BadInput("that PIN is easy to guess; avoid runs, repeats and keypad patterns")


@dataclass(frozen=True)
class Holder:
    """Whom a credential names. If nobody, `remark` may tell the owner why."""

    name: str | None
    remark: str = ""


def _is_trivial(pin: str) -> bool:
    """Such as 112211, 123123, 123321, 112233, 456789 and 246802."""
    runs = re.sub(r"(.)\1+", r"\1", pin)
    steps = {(int(after) - int(before)) % 10 for before, after in pairwise(runs)}
    return (
        len(set(pin)) < 3
        or len(steps) == 1
        or pin in (pin + pin)[1:-1]
        or pin == pin[::-1]
        or any(pin in each or pin in each[::-1] for each in _KEYPAD_PATTERNS)
    )
