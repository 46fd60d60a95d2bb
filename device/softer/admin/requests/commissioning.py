"""Trials of a door with one enrolled person."""

from dataclasses import dataclass
from typing import Annotated

from msgspec import Meta

from softer.admin.requests.base import Request
from softer.admin.requests.enrollment import Digits
from softer.door.trigger import Outcome
from softer.identity.decision import Enforcement, Reason

_ONE_A_PING = Meta(min_length=9, max_length=9)  # `pings.PINGS`, which would import NumPy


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
