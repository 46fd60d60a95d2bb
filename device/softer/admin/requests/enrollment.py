"""Enrollment: begin, give takes, finish. Only `FinishEnrollment` stores anything.

The tags keep the spelling that version 1 of the protocol has on the wire.
"""

from dataclasses import dataclass
from enum import StrEnum
from typing import Annotated

from msgspec import Meta

from softer.admin.requests.base import Request
from softer.admin.requests.people import AccessChange
from softer.admin.requests.privacy import NOTICE, Notice
from softer.door.access import Person
from softer.door.trigger import Outcome
from softer.identity.decision import Decision

MOST_TAKES = 2_000
LONGEST_ENROLLMENT_S = 600.0  # held in memory until it is finished, at 8 MB a minute

Digits = Annotated[str, Meta(pattern=r"\A[0-9]{1,10}\Z")]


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
    notice: Notice = NOTICE  # what they consented to


class Verify(Request[Decision], frozen=True):
    speech: PackedSpeech
    challenge: Digits | None = None
    person: str | None = None  # for a one-to-one check
