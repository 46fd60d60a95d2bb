"""An enrolled person, their name, and the rules for when they may come in."""

import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date, datetime

from softer.door.schedule import Window, minutes_of_week
from softer.errors import BadInput
from softer.identity.decision import Reason

LONGEST_NAME = 100
MOST_WINDOWS = 50

# Beside the format characters: Unicode's other default-ignorable code points, and blank braille.
_BLANKS = re.compile(
    "[\u034f\u115f\u1160\u17b4\u17b5\u180b-\u180f\u2065\u2800\u3164\ufe00-\ufe0f\uffa0"
    "\ufff0-\ufff8\U000e0000-\U000e0fff]"
)
# Joiners and variation selectors are part of the spelling in Persian, Indic scripts, CJK and emoji.
_SPELLING = re.compile(
    "(?<=[^\x00-\u058f])(?:[\u200c\u200d](?=[^\x00-\u058f])|[\ufe00-\ufe0f\U000e0100-\U000e01ef])"
)


def tidy_name(typed: str) -> str:
    """One spelling for each name, however a keyboard composed its accents or spaced its words."""
    if any(unicodedata.category(letter) in ("Cc", "Cs") for letter in typed):
        raise BadInput(f"the name {typed[:LONGEST_NAME]!r} holds a control character")
    name = unicodedata.normalize("NFC", " ".join(typed.split()))
    if not 0 < len(name) <= LONGEST_NAME:
        raise BadInput(f"a name needs 1 to {LONGEST_NAME} characters, not {len(name)}")
    return name


def visible(text: str) -> str:
    return _BLANKS.sub("", "".join(each for each in text if unicodedata.category(each) != "Cf"))


def new_name(typed: str) -> str:
    """A name to enroll under. An invisible character would make two people look like one."""
    name = tidy_name(typed)
    for letter in _SPELLING.sub("", name):
        if not visible(letter):
            raise BadInput(
                f"the name {visible(name)!r} holds the invisible character U+{ord(letter):04X}; "
                "type the name instead of pasting it"
            )
    return name


def name_key(name: str) -> str:
    """Names that differ only in case are one person."""
    return tidy_name(name).casefold()


@dataclass(frozen=True)
class Access:
    """The default lets a person in at any time. Both dates are whole local days, inclusive."""

    allow: tuple[str, ...] = ()  # weekly windows, kept in the form that `Window` prints
    valid_from: date | None = None
    valid_until: date | None = None
    suspended: bool = False
    second_factor: bool = False
    account: str | None = None

    def __post_init__(self) -> None:
        if len(self.allow) > MOST_WINDOWS:
            raise BadInput(f"a schedule has at most {MOST_WINDOWS} windows")
        object.__setattr__(self, "allow", tuple(str(Window.parse(text)) for text in self.allow))
        if self.valid_from and self.valid_until and self.valid_until < self.valid_from:
            raise BadInput(
                f"access would end on {self.valid_until}, before it starts on {self.valid_from}"
            )
        if self.account is not None and tidy_name(self.account) != self.account:
            raise BadInput(f"{self.account!r} is not the name of an account")

    @property
    def depends_on_clock(self) -> bool:
        return bool(self.allow or self.valid_from or self.valid_until)

    def loosens(self, other: "Access") -> bool:
        """Whether these rules let someone in when, or where, the `other` rules would not."""
        return not self.suspended and (
            other.suspended
            or other.second_factor > self.second_factor
            or self.account not in (None, other.account)
            or (self.valid_from or date.min) < (other.valid_from or date.min)
            or (self.valid_until or date.max) > (other.valid_until or date.max)
            or (
                self.allow != other.allow
                and not minutes_of_week(self.allow) <= minutes_of_week(other.allow)
            )
        )

    def __str__(self) -> str:
        rules = [
            self.suspended and "suspended",
            *self.allow,
            self.valid_from and f"from {self.valid_from}",
            self.valid_until and f"until {self.valid_until}",
            self.second_factor and "second factor",
            self.account and f"account {self.account}",
        ]
        return "; ".join(rule for rule in rules if isinstance(rule, str)) or "any time"


@dataclass(frozen=True)
class Person:
    name: str
    engine: str
    has_digits: bool
    enrolled_at: datetime
    consented_at: datetime | None = None
    access: Access = Access()

    def __post_init__(self) -> None:
        object.__setattr__(self, "name", tidy_name(self.name))


def damage_report(names: Sequence[str]) -> str:
    return (
        f"the stored record of {', '.join(names)} is damaged, so the door refuses them; run "
        "`softer restore FILE --person NAME`, or `softer people remove NAME` and enroll them again"
    )


def refusal_by_rules(access: Access, now: datetime, *, clock_trusted: bool) -> Reason | None:
    """The first rule that stands in the way, or `None`. `now` is local time."""
    if access.suspended:
        return Reason.SUSPENDED
    if access.depends_on_clock and not clock_trusted:
        return Reason.CLOCK_UNTRUSTED
    if access.valid_from and now.date() < access.valid_from:
        return Reason.NOT_YET_VALID
    if access.valid_until and now.date() > access.valid_until:
        return Reason.EXPIRED
    if access.allow and not any(Window.parse(text).holds(now) for text in access.allow):
        return Reason.OUTSIDE_SCHEDULE
    return None
