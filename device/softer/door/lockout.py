"""The waits that make guessing slow.

An attempt is stored as one failure before a challenge is spoken, so neither walking away nor
cutting the power draws a new one for free. Counts age out, and waits run down, on monotonic time.
Both are saved as they go, and a restart takes them up from there.

The door has one count, against strangers. An attempt that is known to be wholly one person's goes
to a count of their own, and shuts out nobody else. Unknown badges have a count too, and wrong PINs
another. No entry resets those: whoever guesses gains nothing from the people who come and go.
"""

import math
import threading
from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace

import msgspec

from softer.door.audit import AuditLog
from softer.door.credentials import CredentialKind
from softer.door.ports import Clock, Storage
from softer.errors import Damaged

FREE_FAILURES = 4  # in a row; the fifth starts the first wait
FIRST_WAIT_S = 30.0
MOST_FAILURES = 10  # where the doubling reaches the longest wait
LONGEST_WAIT_S = 15 * 60.0
FAILURE_AGES_S = 30 * 60.0  # one failure is forgotten in this time
FREE_SILENCES = 3  # a courier's presses
SILENCE_AGES_S = 20 * 60.0
# A leaky bucket of all attempts that let nobody in. No entry empties it, so no strategy gets
# more than 30 + 68 = 98 of them in a day, however often the household comes and goes.
BUCKET_SIZE = 30
BUCKET_LEAKS_S = 24 * 3600 / 68
SAVE_WAIT_EVERY_S = 10.0  # the most that a restart adds to a wait
SAVE_COUNTS_EVERY_S = 10 * 60.0

DOOR = "door"
CREDENTIAL_KEYS = {kind: f"{kind.noun}s" for kind in CredentialKind}
SHARED_KEYS = (DOOR, *CREDENTIAL_KEYS.values())  # the counts that are no one person's


def person_key(name: str) -> str:
    return f"person {name.casefold()}"


def login_key(name: str) -> str:
    """Unanswered logins have a count of their own, so that they do not keep anyone outside."""
    return f"login {name.casefold()}"


def wait_after(failures: int) -> float:
    if failures <= FREE_FAILURES:
        return 0.0
    doublings = min(failures, MOST_FAILURES) - FREE_FAILURES - 1
    return min(FIRST_WAIT_S * 2.0**doublings, LONGEST_WAIT_S)


@dataclass(frozen=True)
class FailureCount:
    failures: float = 0.0  # since the last entry
    silences: float = 0.0  # that were not counted as failures
    bucket: float = 0.0
    wait_s: float = 0.0

    def aged(self, elapsed_s: float) -> "FailureCount":
        return FailureCount(
            max(self.failures - elapsed_s / FAILURE_AGES_S, 0.0),
            max(self.silences - elapsed_s / SILENCE_AGES_S, 0.0),
            max(self.bucket - elapsed_s / BUCKET_LEAKS_S, 0.0),
            max(self.wait_s - elapsed_s, 0.0),
        )

    def failed(self, *, silent: bool = False) -> "FailureCount":
        bucket = self.bucket + 1
        wait_s = max((bucket + 1 - BUCKET_SIZE) * BUCKET_LEAKS_S, 0.0)  # until there is room
        if silent and self.silences + 1 <= FREE_SILENCES:
            return FailureCount(self.failures, self.silences + 1, bucket, wait_s)
        failures = min(self.failures + 1, MOST_FAILURES)
        wait_s = max(wait_s, wait_after(math.ceil(failures)))
        return FailureCount(failures, self.silences, bucket, wait_s)


_NONE = FailureCount()
_WORST = FailureCount(MOST_FAILURES, FREE_SILENCES, BUCKET_SIZE, LONGEST_WAIT_S)


class Lockout:
    """The counts in memory are the true ones, so a wait begins even if it cannot be saved."""

    def __init__(self, store: Storage, audit: AuditLog, clock: Clock) -> None:
        self.pending: str | None = None  # the count that holds an attempt which is not yet decided
        self._store = store
        self._audit = audit
        self._clock = clock
        self._mutex = threading.RLock()  # never held while waiting for the store
        self._state: tuple[Mapping[str, FailureCount], float] | None = None  # counts, and when
        self._saved: tuple[Mapping[str, FailureCount], float] = {}, clock.monotonic()

    def remaining_s(self, key: str = DOOR) -> float:
        return self._counts().get(key, _NONE).wait_s

    def count_in_advance(self, key: str = DOOR) -> None:
        """Store an attempt as failed, until shown otherwise. Raise `Fault` if that fails."""
        self.pending = key
        try:
            self.save()
        except BaseException:
            self.pending = None
            raise

    def withdraw(self) -> None:
        """The pending attempt was no guess. Earlier failures stand."""
        self.pending = None
        self.save()

    def fail(self, key: str, *, silent: bool) -> float:
        """Put any pending attempt on the count of `key`. Return the wait that it earns."""
        if not self.pending:
            return 0.0
        with self._mutex:
            count = self._counts().get(key, _NONE)
            if not count.wait_s:  # trying during a wait does not lengthen it
                self._set({**self._counts(), key: count.failed(silent=silent)})
            self.pending = None
            return 0.0 if count.wait_s else self.remaining_s(key)

    def succeed(self, name: str) -> None:
        with self._mutex:
            counts = dict(self._counts())
            for key in counts.keys() & {DOOR, person_key(name), login_key(name)}:
                counts[key] = replace(_NONE, bucket=counts[key].bucket)
            self._set(counts)
            self.pending = None

    def clear(self) -> None:
        self._set({})

    def forget(self, names: Collection[str]) -> None:
        """Drop the counts that are kept under these names."""
        keys = {key(name) for name in names for key in (person_key, login_key)}
        self._counts()  # the first call waits for the store
        with self._mutex:
            self._set({key: count for key, count in self._counts().items() if key not in keys})
        self.save()

    def save(self) -> None:
        with self._audit.transaction():
            counts, now_s = dict(self._counts()), self._clock.monotonic()
            if pending := self.pending:
                counts[pending] = counts.get(pending, _NONE).failed()
            self._store.set_setting("lockout", msgspec.json.encode(counts).decode())
        self._saved = counts, now_s

    def save_progress(self) -> None:
        """Call often."""
        saved, saved_s = self._saved
        waits_s = [min(count.wait_s, SAVE_WAIT_EVERY_S) for count in saved.values() if count.wait_s]
        due_s = saved_s + min(waits_s, default=SAVE_COUNTS_EVERY_S)
        if saved and self._clock.monotonic() >= due_s:
            self.save()

    def _counts(self) -> Mapping[str, FailureCount]:
        counts, at_s = self._state or self._load()
        elapsed_s = self._clock.monotonic() - at_s
        return {key: aged for key in counts if (aged := counts[key].aged(elapsed_s)) != _NONE}

    def _set(self, counts: Mapping[str, FailureCount]) -> None:
        with self._mutex:
            self._state = counts, self._clock.monotonic()

    def _load(self) -> tuple[Mapping[str, FailureCount], float]:
        try:
            text = self._store.setting("lockout") or ""
            counts = msgspec.json.decode(text, type=dict[str, FailureCount])
        except (Damaged, msgspec.DecodeError):
            counts = dict.fromkeys(SHARED_KEYS, _WORST)
        with self._mutex:
            if self._state is None:
                self._state = self._saved = counts, self._clock.monotonic()
            return self._state
