"""The logs of many doors, read as one."""

import heapq
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime

from msgspec import structs

from softer.admin.requests import ReadLog
from softer.door.events import Event
from softer.errors import NotFound
from softer_tools.client.connection import Door, Target
from softer_tools.doors.connections import Connections

DoorEvent = tuple[str, Event]


@dataclass(frozen=True)
class LogRound:
    events: list[DoorEvent]
    pruned_until: dict[Target, datetime]  # where the query reaches back to events that are gone


def read_log(doors: Connections, query: ReadLog) -> Iterator[LogRound]:
    """Each round is what is new at all doors, merged by time. They end when no door is left."""
    queries = dict.fromkeys(doors.targets, query)
    pruned_until: dict[Target, datetime] = {}
    unknown: dict[Target, NotFound] = {}

    def read(target: Target, door: Door) -> list[DoorEvent]:
        events: list[DoorEvent] = []
        while True:
            try:
                page = door.ask(queries[target])
            except NotFound as error:  # a person whom only other doors know
                unknown[target] = error
                return events
            if page.pruned_until:
                pruned_until[target] = page.pruned_until
            events += [(str(target), event) for event in page.events]
            queries[target] = structs.replace(queries[target], after=page.read_to, last=None)
            if not page.more:
                return events

    while found := doors.each(read):
        if unknown.keys() >= found.keys():
            raise next(iter(unknown.values()))
        # Merged, not sorted: each door's own order is true even if its clock has stepped.
        events = list(heapq.merge(*found.values(), key=lambda each: each[1].at))
        yield LogRound(events, dict(pruned_until))
        pruned_until.clear()
        unknown.clear()
