"""The steps of a sync at one door. Each stores all or nothing, and may be repeated."""

from dataclasses import dataclass
from typing import Literal

from softer.admin.requests.base import Request
from softer.replication.records import SharedRecord


class ListRecords(Request[dict[str, str]], frozen=True):
    """The digest of each, by id."""


class ReadRecords(Request[tuple[SharedRecord, ...]], frozen=True):
    ids: tuple[str, ...]


@dataclass(frozen=True)
class Update:
    """One thing that a sync changes at a door."""

    action: Literal["add", "change", "remove", "erase"]
    subject: str  # a person's name, a group or the holidays
    detail: str = ""


@dataclass(frozen=True)
class Obstacle:
    """Why a door does not take something, and what the owner can do."""

    subject: str
    cause: str


@dataclass(frozen=True)
class Loss:
    """Access that a door gave, and that a sync takes away although nobody asked for that."""

    subject: str  # a person's name or a group
    detail: str
    remedy: str
    shuts_out: bool  # someone can no longer enter there at all


@dataclass(frozen=True)
class VoiceLabel:
    name: str
    engine: str
    version: str


@dataclass(frozen=True)
class Merged:
    updates: tuple[Update, ...]
    obstacles: tuple[Obstacle, ...]
    held: dict[str, VoiceLabel]  # by each person's id: the templates that the door has
    wanted: dict[str, VoiceLabel]  # and those that it lacks
    let_past: frozenset[str]  # the ids of those for whom `accept` lifted an obstacle
    losses: tuple[Loss, ...]
    superseded: frozenset[str]  # the ids among `wanted` whose old template this merge erased


class MergeRecords(Request[Merged], frozen=True):
    records: tuple[SharedRecord, ...]
    accept: tuple[str, ...] = ()  # names that the owner lets past an obstacle
    dry_run: bool = False


@dataclass(frozen=True)
class VoiceSetup:
    """What a template must share with a door. `None` where a state folder has yet to choose."""

    rig: str | None
    engine: str | None


class GetVoiceSetup(Request[VoiceSetup], frozen=True):
    pass


@dataclass(frozen=True)
class VoiceCopy:
    id: str
    version: str
    template: bytes  # as enrolled: what a door has learned since is its own


class ExportVoices(Request[tuple[VoiceCopy, ...]], frozen=True):
    ids: tuple[str, ...]


class FindSimilarVoices(Request[dict[str, tuple[str, ...]]], frozen=True):
    """For the id of each voice that matches any, the ids that it matches."""

    voices: tuple[VoiceCopy, ...]
    among: frozenset[str]


class PutVoices(Request[dict[str, str]], frozen=True):
    """Replies with why the door refused any, by id."""

    rig: str
    voices: tuple[VoiceCopy, ...]
    compared: frozenset[str]  # the ids whose voices need not be compared with these again
