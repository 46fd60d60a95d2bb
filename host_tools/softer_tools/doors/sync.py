"""Brings doors into agreement: first the records, in one transaction at each door, then the voices.

It keeps nothing between runs, and may be cut off at any point. The next one finishes the work.
"""

from collections.abc import Sequence
from dataclasses import dataclass

from softer.admin import requests
from softer.admin.requests import Loss, Merged, Obstacle, Update
from softer.door.access import tidy_name
from softer.replication.records import SharedRecord, merge_all
from softer.replication.register import canonical, digest
from softer_tools.client.connection import Door, Target
from softer_tools.doors.connections import Connections
from softer_tools.doors.sync_voices import VoiceSync


@dataclass(frozen=True)
class DoorSync:
    """What a sync did at one door, or would do."""

    updates: tuple[Update, ...]
    voices: tuple[str, ...]  # the names of those whose voice it got
    obstacles: tuple[Obstacle, ...]
    losses: tuple[Loss, ...]


def sync(
    doors: Connections, *, accept: Sequence[str] = (), dry_run: bool = False
) -> dict[Target, DoorSync]:
    """A door that fails is in `doors.failures`, and also in the result if it got the records.

    `accept` names those whom the owner lets past an obstacle. A dry run moves no voice, and so
    cannot tell which are too alike.
    """
    accept = tuple(map(tidy_name, accept))
    if not dry_run:
        doors.deliver_pending(before_restore=True)
    misnamed = doors.each(lambda target, door: _check_name(target, door, dry_run))
    merged = _merge_records(doors, accept, dry_run)
    if not dry_run:
        doors.deliver_pending(before_restore=True)  # the merge may have mended a damaged row
    voices = VoiceSync(doors, merged, accept)
    voices.run(dry_run)
    return {
        target: DoorSync(
            each.updates,
            tuple(voices.copied[target]),
            (*misnamed[target], *each.obstacles, *voices.obstacles[target]),
            (*each.losses, *voices.losses(target)),
        )
        for target, each in merged.items()
    }


def _check_name(target: Target, door: Door, dry_run: bool) -> list[Obstacle]:
    """A door is never renamed unasked, as its name decides which groups it admits."""
    if target.name is None or (own := door.ask(requests.GetSharedRules()).door) == target.name:
        return []
    if own is None:
        if not dry_run:
            door.ask(requests.NameDoor(target.name))
        return []
    cause = f"it calls itself {own}, and admits that door's groups; `softer door name` renames it"
    return [Obstacle("its name", cause)]


def _merge_records(
    doors: Connections, accept: tuple[str, ...], dry_run: bool
) -> dict[Target, Merged]:
    digests = doors.ask(requests.ListRecords())
    versions = [set(each.items()) for each in digests.values()]
    agreed = set.intersection(*versions) if versions else set()

    def read(target: Target, door: Door) -> tuple[SharedRecord, ...]:
        differing = tuple(id_ for id_, _ in set(digests[target].items()) - agreed)
        return door.ask(requests.ReadRecords(differing)) if differing else ()

    records = merge_all(record for each in doors.each(read).values() for record in each)
    latest = {id_: digest(canonical(record)) for id_, record in records.items()}

    def merge(target: Target, door: Door) -> Merged:
        news = tuple(records[id_] for id_ in records if digests[target].get(id_) != latest[id_])
        return door.ask(requests.MergeRecords(news, accept, dry_run))

    return doors.each(merge)
