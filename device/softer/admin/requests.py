"""Everything that an owner can ask of a door, and what each answer holds."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from datetime import date, datetime
from enum import StrEnum
from typing import Annotated, Any, Generic, TypeVar, get_args

from msgspec import UNSET, Meta, Struct, UnsetType, field
from msgspec.structs import asdict

from softer.door.access import Access, Person
from softer.door.events import Event, Kind
from softer.door.schedule import Window
from softer.door.status import Status
from softer.door.trigger import Outcome
from softer.identity.decision import Decision, Enforcement, Reason

LOG_PAGE = 10_000
LONGEST_RECORDING_S = 15.0
MOST_TAKES = 2_000
LONGEST_ENROLLMENT_S = 600.0  # held in memory until it is finished, at 8 MB a minute

Digits = Annotated[str, Meta(pattern=r"\A[0-9]{1,10}\Z")]
_ONE_A_PING = Meta(min_length=9, max_length=9)  # `pings.PINGS`, which would import NumPy
Reply = TypeVar("Reply")


class Request(
    Struct,
    Generic[Reply],
    frozen=True,
    tag=True,
    tag_field="request",
    forbid_unknown_fields=True,
    omit_defaults=True,
):
    """Something to ask of a door. A subclass names its answer's type: `Request[bytes]`."""

    @classmethod
    def reply_type(cls) -> Any:
        return get_args(vars(cls)["__orig_bases__"][0])[0]


class Progress(Struct, frozen=True, tag=True, omit_defaults=True):
    """News from the microphones while a request is still running."""

    level_db: float | None = None  # relative to full scale
    distance_m: float | None = None
    say: str | None = None  # digits that the person at the door should now repeat


Report = Callable[[Progress], None]


# People


class AccessChange(Struct, frozen=True, forbid_unknown_fields=True):
    """The rules to change. Those that are not set stay as they are."""

    allow: tuple[str, ...] | UnsetType = UNSET
    valid_from: date | UnsetType | None = UNSET
    valid_until: date | UnsetType | None = UNSET
    suspended: bool | UnsetType = UNSET
    second_factor: bool | UnsetType = UNSET
    account: str | UnsetType | None = UNSET

    def applied_to(self, access: Access) -> Access:
        given = {name: value for name, value in asdict(self).items() if value is not UNSET}
        if self.allow is not UNSET:
            given["allow"] = tuple(str(Window.typed(text)) for text in self.allow)
        return replace(access, **given)


class ListPeople(Request[tuple[Person, ...]], frozen=True):
    pass


class ListDamaged(Request[tuple[str, ...]], frozen=True):
    """The names of those whose stored rules or template cannot be trusted."""


class ChangePerson(Request[Person], frozen=True):
    name: str
    change: AccessChange


class RemovePerson(Request[Person], frozen=True):
    name: str


class ResetAdaptation(Request[Person], frozen=True):
    """Put a template back as it was enrolled."""

    name: str


# The log


@dataclass(frozen=True)
class LogPage:
    events: tuple[Event, ...]
    read_to: int  # the `after` that asks for what follows
    more: bool
    pruned_until: datetime | None = None  # if the query reaches back to events that are gone


class ReadLog(Request[LogPage], frozen=True):
    after: Annotated[int, Meta(ge=0, lt=2**62)] = 0
    last: Annotated[int, Meta(ge=1, le=LOG_PAGE)] | None = None
    kinds: frozenset[Kind] = frozenset()
    person: str | None = None
    since: Annotated[datetime, Meta(tz=True)] | None = None
    until: Annotated[datetime, Meta(tz=True)] | None = None


# The running door


class GetStatus(Request[Status], frozen=True):
    pass


class Unlock(Request[None], frozen=True):
    pass


class Relock(Request[None], frozen=True):
    pass


class SetLockdown(Request[None], frozen=True):
    on: bool


class SetVoiceEntry(Request[None], frozen=True):
    on: bool


class ClearLockout(Request[None], frozen=True):
    pass


class Pause(Request[None], frozen=True):
    """Borrow the microphones and loudspeaker. Voice entry is off until the connection ends."""


# Calibration


class Record(Request[bytes], frozen=True):
    """Both microphones, while the door plays `play`. One `Progress` says that it has begun."""

    duration_s: Annotated[float, Meta(gt=0, le=LONGEST_RECORDING_S)]
    play: bytes | None = None


class GetRig(Request[str | None], frozen=True):
    """The configured rig; for a state folder, that of its bank."""


class GetBank(Request[bytes | None], frozen=True):
    pass


class SetBank(Request[None], frozen=True):
    bank: bytes


class RollBackBank(Request[None], frozen=True):
    pass


# Enrollment: begin, give takes, finish. Only `FinishEnrollment` stores anything.
# The tags keep the spelling that version 1 of the protocol has on the wire.


class Existing(StrEnum):
    """What to do about someone who already has the name."""

    REFUSE = "refuse"
    ADD = "add"
    REPLACE = "replace"


class BeginEnrollment(Request[None], frozen=True, tag="BeginEnrolment"):
    name: str
    existing: Existing = Existing.REFUSE
    engine: str | None = None  # by default, the one in use
    change: AccessChange = AccessChange()
    second_language: bool = False  # of the door's prompts


@dataclass(frozen=True)
class PackedSpeech:
    """A `Speech` on its way to the door: see `packing`."""

    samples: bytes
    spans: tuple[tuple[int, int], ...]
    ambient: bytes
    distance_m: float
    digits: Digits | None
    label: str


class AddTake(Request[None], frozen=True):
    speech: PackedSpeech


class AwaitFace(Request[None], frozen=True):
    """Give someone a few seconds to stand between two distances, saying which way to move."""

    nearest_m: float
    furthest_m: float


class RecordTake(Request[float], frozen=True):
    """Have the door say `digits` and keep the answer, there. Replies with its distance."""

    digits: Digits


class DropMisspoken(Request[tuple[str, ...]], frozen=True):
    """Drop takes that do not say their digits. Replies with the digits to record again."""


class TryEnrollment(Request[Outcome], frozen=True, tag="TryEnrolment"):
    """An attempt against the takes so far. It never moves the strike."""


@dataclass(frozen=True)
class Enrolled:
    person: Person
    too_like: tuple[str, ...]


class FindSimilar(Request[tuple[str, ...]], frozen=True):
    """The names of others whose voice the takes match."""


class FinishEnrollment(Request[Enrolled], frozen=True, tag="FinishEnrolment"):
    consented: bool = False
    similar: tuple[str, ...] = ()  # whom the owner confirms to be someone else


class Verify(Request[Decision], frozen=True):
    speech: PackedSpeech
    challenge: Digits | None = None
    person: str | None = None  # for a one-to-one check


# Commissioning


@dataclass(frozen=True)
class CommissioningSetup:
    person: str
    engine: str
    false_accepts: float  # the setting that gives one person the threshold of the whole roster
    challenged: bool
    field_check: Enforcement  # in use; the trials always enforce it
    liveness: Enforcement  # likewise, unless it is off
    bank: bytes
    template: bytes | None


class BeginCommissioning(Request[CommissioningSetup], frozen=True):
    person: str
    export: bool = False  # their template too


@dataclass(frozen=True)
class Echo:
    refusal: Reason | None  # `None` for a face in range
    distance_m: float | None  # `None` for an empty doorway


class FindFace(Request[Echo], frozen=True):
    """Range the doorway. The door may `wait` for a face, as it does in a visit."""

    wait: bool = True


@dataclass(frozen=True)
class Ping:
    """A `PingTrain`, as it is sent and saved."""

    starts: Annotated[tuple[Annotated[int, Meta(ge=0, lt=48_000)], ...], _ONE_A_PING]
    signs: Annotated[tuple[float, ...], _ONE_A_PING]
    code: Annotated[tuple[float, ...], Meta(min_length=1, max_length=64)]


@dataclass(frozen=True)
class RecordedAnswer:
    """The door's decision on an answer, and the samples that it rests on: see `packing`."""

    outcome: Outcome
    digits: str | None
    asking_s: float  # from the request until the door began to listen
    ambient: bytes
    sound: bytes
    echo: bytes | None = None  # of the closing ping
    ping: Ping | None = None
    prompt: bytes | None = None  # what was heard just before `sound`, if the sonar ran
    sonar_m: float | None = None  # the distance that its level was set for


class TryAnswer(Request[RecordedAnswer], frozen=True):
    """Ask for these digits, or for drawn ones, and decide. It never moves the strike."""

    digits: Digits | None = None


# Backup and restore, a person at a time so that a small Pi never holds them all twice


@dataclass(frozen=True)
class Enrollment:
    person: Person
    template: bytes


class CheckStore(Request[None], frozen=True):
    """Fails if the file's structure is damaged, so that records could be missing unnoticed."""


class BeginBackup(Request[tuple[Person, ...]], frozen=True):
    pass


class ExportPerson(Request[Enrollment], frozen=True):
    name: str


class ListRemovals(Request[tuple[str, ...]], frozen=True):
    """A digest of the name of each person who was removed."""


class OfferPerson(Request[None], frozen=True):
    """Hold someone for `Restore`. `replaces` is who the owner was told has that name now."""

    enrollment: Enrollment = field(name="enrolment")
    replaces: Person | None = field()
    named: bool = False  # by the owner, who thereby lets them back in


class OfferEvents(Request[None], frozen=True):
    """Hold a page of a backup's log for `Restore`."""

    events: tuple[Event, ...]
    pruned_until: datetime | None = None


@dataclass(frozen=True)
class Review:
    """What stands in the way of restoring one person."""

    name: str
    objection: str | None  # why they must be named
    similar: tuple[str, ...]  # others at this door whose voice theirs matches


class ReviewOffers(Request[tuple[Review, ...]], frozen=True):
    pass


class Restore(Request[None], frozen=True):
    """Store all that was offered, and any `bank`, in one transaction."""

    rig: str
    bank: bytes | None = None
    leave_out: tuple[str, ...] = ()
    similar: tuple[str, ...] = ()  # whose match with another voice the owner has confirmed
    removals: tuple[str, ...] = ()
    last_event_id: Annotated[int, Meta(ge=0, lt=2**53)] = 0  # so that no id is given out again
