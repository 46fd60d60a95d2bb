"""Which messages count as commands. Whoever can publish to the broker is not thereby trusted."""

from collections import deque
from enum import StrEnum
from typing import Annotated, Literal, Self, get_args

from pydantic import (
    AfterValidator,
    AwareDatetime,
    BaseModel,
    ConfigDict,
    PlainValidator,
    ValidationError,
    model_validator,
)

from softer.door.access import tidy_name
from softer.door.credentials import Credential, CredentialKind
from softer.door.ports import Clock
from softer.errors import BadInput, Damaged
from softer.links.mqtt.settings import Loosening
from softer.links.rate_limit import RateLimit
from softer.store.store import Store

# The longest command, with every character of the longest name escaped, takes under 1,400.
LARGEST_COMMAND_BYTES = 2048
# Ample for two synchronized clocks and a slow network; too short for the sender to have left.
FRESH_S = 10.0
# More than the rate limit lets through, of all commands together, while one stays fresh.
REMEMBERED = 128
MOST_WAITING = 1024  # bounds the memory that a flood takes while the disk hangs
_PASSED = "mqtt_commands_passed"

Tightening = Literal["lock", "lockdown", "voice_off", "suspend"]
# A whole site can be restricted and have that lifted, but its doors are never opened at once.
SITE_WIDE = (*get_args(Tightening), "end_lockdown", "voice_on", "resume")


class Refusal(StrEnum):
    RETAINED = "retained"
    OVERSIZED = "oversized"
    MALFORMED = "malformed"
    NOT_ALLOWED = "not_allowed"
    UNDATED = "undated"
    CLOCK_NOT_SET = "clock_not_set"
    STALE = "stale"
    REPLAYED = "replayed"
    FLOODING = "flooding"
    FAILED = "failed"  # an unknown name, no strike, a failed disk, or a later tightening command


class CommandRefused(BadInput):
    def __init__(self, refusal: Refusal) -> None:
        super().__init__(refusal)
        self.refusal = refusal


def _badge(number: object) -> Credential:
    return Credential.typed(CredentialKind.BADGE, str(number))


class Command(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)

    command: Literal["start"] | Tightening | Loosening
    sent_at: AwareDatetime | None = None
    person: Annotated[str, AfterValidator(tidy_name)] | None = None
    number: Annotated[Credential, PlainValidator(_badge)] | None = None

    @model_validator(mode="before")
    @classmethod
    def _ignore_date_of_tightening(cls, fields: object) -> object:
        """Its age does not matter, so a sender's broken clock or date format must not either."""
        if isinstance(fields, dict) and fields.get("command") in get_args(Tightening):
            return fields | {"sent_at": None}
        return fields

    @model_validator(mode="after")
    def _check_person(self) -> Self:
        if self.command in ("suspend", "resume"):
            if self.person is None:
                raise ValueError("this command needs a person")
        # An unlock "for" someone would seem to be checked against their schedule, and is not.
        elif self.person is not None and self.command not in ("start", "open_window"):
            raise ValueError("this command takes no person")
        return self

    @model_validator(mode="after")
    def _check_number(self) -> Self:
        if (self.number is None) == (self.command == "badge"):
            raise ValueError("`badge` needs a number, and no other command takes one")
        return self

    @property
    def tightens(self) -> bool:
        return self.command in get_args(Tightening)

    @property
    def loosens(self) -> bool:
        return self.command in get_args(Loosening)


def parse(payload: bytes | bytearray) -> Command:
    """Raise `CommandRefused` for anything but a well-formed command."""
    if len(payload) > LARGEST_COMMAND_BYTES:
        raise CommandRefused(Refusal.OVERSIZED)
    try:
        return Command.model_validate_json(payload)
    except (ValidationError, BadInput):
        raise CommandRefused(Refusal.MALFORMED) from None


class CommandFilter:
    """Passes a command that the owner allows, that is fresh, and that has not passed before.

    It may wait for the disk, so it is not for the commands that tighten access.
    """

    def __init__(self, allowed: frozenset[Loosening], store: Store, clock: Clock) -> None:
        self._allowed = allowed
        self._store = store
        self._clock = clock
        self._started_s = clock.monotonic()
        self._passed: deque[str] = deque(maxlen=REMEMBERED)
        self._loaded = False
        self._rate = RateLimit()

    def check(self, command: Command) -> None:
        """Raise `CommandRefused` unless it is to be obeyed, and `Fault` if the store fails."""
        if command.loosens:
            if command.command not in self._allowed:
                raise CommandRefused(Refusal.NOT_ALLOWED)
            if command.sent_at is None:
                raise CommandRefused(Refusal.UNDATED)
            if not self._clock.trusted():
                raise CommandRefused(Refusal.CLOCK_NOT_SET)
            self._load_passed()

        key = None
        if command.sent_at is not None:
            age_s = (self._clock.now() - command.sent_at).total_seconds()
            if self._clock.trusted() and abs(age_s) > FRESH_S:
                raise CommandRefused(Refusal.STALE)
            # By id, so that no name is stored which an erasure would have to find.
            person = self._store.person(command.person) if command.person else None
            whom = person.id if person else command.person and "unknown"
            key = f"{command.command} {command.sent_at.timestamp()} {whom}"
            if key in self._passed:
                raise CommandRefused(Refusal.REPLAYED)

        if not self._rate.admits(command.command, self._clock.monotonic()):
            raise CommandRefused(Refusal.FLOODING)
        if key:
            self._passed.append(key)
        if command.loosens:  # on disk first, so that a restart does not make it good again
            self._store.set_setting(_PASSED, "\n".join(self._passed))

    def _load_passed(self) -> None:
        if self._loaded:
            return
        try:
            self._passed.extend((self._store.setting(_PASSED) or "").splitlines())
        except Damaged:
            # A command that passed before the start was dated at most FRESH_S ahead, and is stale
            # FRESH_S after that. From then on a damaged record can be overwritten.
            if self._clock.monotonic() - self._started_s <= 2 * FRESH_S:
                raise
        self._loaded = True
