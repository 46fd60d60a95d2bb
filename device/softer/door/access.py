"""An enrolled person, their name, and the rules for when they may come in."""

import operator
import re
import unicodedata
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from datetime import date, datetime, time
from typing import Any

from softer.door.groups import NO_SHARED_RULES, SharedRules
from softer.door.schedule import stored_schedule, widens
from softer.door.validity import limit_text
from softer.errors import BadInput
from softer.identity.decision import Reason

LONGEST_NAME = 100
MOST_ENTRIES = 1000  # on one pass, as each entry leaves a mark in the person's record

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
    """The default lets a person in at any time. Dates and times are the door's local ones."""

    allow: tuple[str, ...] = ()  # weekly windows, kept in the form that `Window` prints
    valid_from: date | None = None
    valid_until: date | None = None  # that day included
    suspended: bool = False
    second_factor: bool = False
    account: str | None = None  # at this door alone
    from_time: time | None = None  # on `valid_from`
    until_time: time | None = None  # on `valid_until`, that minute not included
    groups: tuple[str, ...] | None = None  # one of which must admit them; so with none, none does
    entries: int | None = None  # that are left on their pass
    credential_alone: bool = False  # whether their badge or PIN admits them without their voice

    def __post_init__(self) -> None:
        object.__setattr__(self, "allow", stored_schedule(self.allow))
        if self.account is not None and tidy_name(self.account) != self.account:
            raise BadInput(f"{self.account!r} is not the name of an account")

    @property
    def starts(self) -> datetime | None:
        day = self.valid_from
        return datetime.combine(day, self.from_time or time.min) if day else None

    @property
    def ends(self) -> datetime | None:
        day = self.valid_until
        return datetime.combine(day, self.until_time or time.max) if day else None

    def between(self, starts: datetime | None, ends: datetime | None) -> "Access":
        return replace(
            self,
            valid_from=starts and starts.date(),
            from_time=starts.time() if starts and starts.time() != time.min else None,
            valid_until=ends and ends.date(),
            until_time=ends.time() if ends and ends.time() != time.max else None,
        )

    def loosens(self, other: "Access") -> bool:
        """Whether these rules let someone in when, or where, the `other` rules would not."""

        def exceeds(own: Any, limit: Any, beyond: Callable[[Any, Any], bool]) -> bool:
            return limit is not None and (own is None or beyond(own, limit))

        return not self.suspended and (
            other.suspended
            or other.second_factor > self.second_factor
            or self.credential_alone > other.credential_alone
            or self.account not in (None, other.account)
            or exceeds(self.starts, other.starts, operator.lt)
            or exceeds(self.ends, other.ends, operator.gt)
            or exceeds(self.entries, other.entries, operator.gt)
            or exceeds(self.groups, other.groups, lambda own, limit: bool({*own} - {*limit}))
            or widens(self.allow, other.allow)
        )

    def __str__(self) -> str:
        rules = [
            self.suspended and "suspended",
            self.groups is not None and f"in {', '.join(self.groups) or 'no group, so kept out'}",
            *self.allow,
            self.starts and f"from {limit_text(self.starts)}",
            self.ends and f"until {limit_text(self.ends)}",
            self.entries is not None
            and f"{self.entries} {'entry' if self.entries == 1 else 'entries'} left",
            self.second_factor and "second factor",
            self.credential_alone and "badge or PIN alone",
            self.account and f"account {self.account}",
        ]
        return "; ".join(rule for rule in rules if isinstance(rule, str)) or "any time"


@dataclass(frozen=True)
class Person:
    """Someone as one door knows them."""

    name: str
    engine: str | None  # `None` while this door holds no template of their voice
    has_digits: bool
    enrolled_at: datetime
    consented_at: datetime | None = None  # of their first consent
    access: Access = Access()
    id: str = field(default="", compare=False)  # given by the store; the same at every door

    def __post_init__(self) -> None:
        object.__setattr__(self, "name", tidy_name(self.name))


def damage_report(names: Sequence[str]) -> str:
    return (
        f"the stored record of {', '.join(names)} is damaged, so the door refuses them; run "
        "`softer restore FILE --person NAME`, or `softer people remove NAME` and enroll them again"
    )


def refusal_by_rules(
    access: Access, now: datetime, *, clock_trusted: bool, shared: SharedRules = NO_SHARED_RULES
) -> Reason | None:
    """The first rule that stands in the way, or `None`. `now` is local time."""
    if access.suspended:
        return Reason.SUSPENDED
    if access.entries is not None and access.entries < 1:
        return Reason.NO_ENTRIES_LEFT
    starts, ends = access.starts, access.ends
    if (starts or ends) and not clock_trusted:
        return Reason.CLOCK_UNTRUSTED
    if starts and now.replace(tzinfo=None) < starts:
        return Reason.NOT_YET_VALID
    if ends and now.replace(tzinfo=None) >= ends:
        return Reason.EXPIRED
    trusted_now = now if clock_trusted else None
    return shared.refusal_by_schedule(access.allow, trusted_now) or shared.refusal_by_groups(
        access.groups, trusted_now
    )
