"""Erases the template of someone whose access ended long ago. Their name and rules stay.

An erasure cannot be undone, so no date alone causes one. The door counts, on monotonic time, how
long it has run with the person expired by a trusted clock. A clock that jumps adds nothing.
"""

import math
from contextlib import suppress
from datetime import date, datetime, timedelta

import msgspec

from softer.door.access import Person
from softer.door.audit import AuditLog
from softer.door.events import Kind, Way
from softer.door.ports import Clock, Storage
from softer.errors import Damaged

KEEP_EXPIRED_DAYS = 30  # by default: long enough to renew a lapsed membership
COUNT_EVERY_S = 3600.0  # the most that a restart adds to the wait

_DAY_S = 24 * 3600
_COUNTED = "expired_for_s"  # a setting, by each person's id


def expired_for_s(person: Person, now: datetime) -> float:
    """By the date alone. It is negative until their access ends."""
    ends = person.access.ends
    return (now.replace(tzinfo=None) - ends).total_seconds() if ends else -math.inf


def is_past_keeping(person: Person, now: datetime, keep_days: int) -> bool:
    return expired_for_s(person, now) >= keep_days * _DAY_S


def counted_s(store: Storage) -> dict[str, float]:
    """Damage only starts the counts again."""
    with suppress(Damaged, msgspec.DecodeError):
        return msgspec.json.decode(store.setting(_COUNTED) or "{}", type=dict[str, float])
    return {}


def erasure_date(person: Person, now: datetime, keep_days: int, so_far_s: float) -> date | None:
    """The day on which their template goes, if the door runs until then."""
    if person.engine is not None:
        with suppress(OverflowError):  # access that never ends, or ends with the calendar
            left_s = keep_days * _DAY_S - min(so_far_s, expired_for_s(person, now))
            return (now + timedelta(seconds=left_s + 1)).date()
    return None


class Retention:
    def __init__(self, store: Storage, audit: AuditLog, clock: Clock, keep_days: int) -> None:
        self._store = store
        self._audit = audit
        self._clock = clock
        self._keep_days = keep_days
        self._counted_at_s = clock.monotonic()

    def step(self) -> None:
        """Call often."""
        elapsed_s = self._clock.monotonic() - self._counted_at_s
        if elapsed_s < COUNT_EVERY_S:
            return
        self._counted_at_s += elapsed_s
        if not self._clock.trusted():
            return
        with self._audit.transaction():
            now, before, after = self._clock.now(), counted_s(self._store), {}
            for person in self._store.people():
                total_s = min(before.get(person.id, 0) + elapsed_s, expired_for_s(person, now))
                if person.engine is None or total_s <= 0:
                    continue
                if total_s < self._keep_days * _DAY_S:
                    after[person.id] = total_s
                else:
                    self._store.erase_template(person.name)
                    detail = f"expired for {self._keep_days} days"
                    self._audit.write(Kind.VOICE_ERASED, Way.DOOR, person.name, detail=detail)
            if after != before:
                self._store.set_setting(_COUNTED, msgspec.json.encode(after).decode())
