"""Which of the people in its records a door takes on, and under what name.

Names are unique at a door, and the owner revokes by name. So a door never takes on a second person
of one name, not even under another: it may be one human, enrolled twice.
"""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass
from enum import StrEnum

from softer.replication.records import PersonRecord, Tombstone, name_digest


class Clash(StrEnum):
    NAME_TAKEN = "name_taken"
    NAME_REMOVED = "name_removed"


@dataclass(frozen=True)
class Naming:
    names: dict[str, str]  # by id: all whom the door takes on or keeps
    clashes: dict[str, Clash]  # by id: who is left out, or keeps their old name


def assign_names(
    people: Collection[PersonRecord],
    tombstones: Iterable[Tombstone],
    present: Mapping[str, str],
    reserved: Collection[str] = (),
) -> Naming:
    """`present` gives the name of each id that the door has now. `reserved` names are not free."""
    removed: dict[str, set[str]] = defaultdict(set)
    for tombstone in tombstones:
        for digest in tombstone.name_digests:
            removed[digest].add(tombstone.id)
    names = {record.id: record.current_name for record in people}
    clashes = {
        record.id: Clash.NAME_REMOVED
        for record in people
        if record.id not in present and removed[name_digest(record.current_name)] - record.follows
    }
    names = {id_: name for id_, name in names.items() if id_ not in clashes}
    while True:  # as someone who keeps their old name may thereby block another's rename
        claims = Counter(name.casefold() for name in (*names.values(), *reserved))
        losers = [
            id_
            for id_, name in names.items()
            if claims[name.casefold()] > 1 and name != present.get(id_)
        ]
        if not losers:
            return Naming(names, clashes)
        for id_ in losers:
            clashes[id_] = Clash.NAME_TAKEN
            del names[id_]
        names |= {id_: present[id_] for id_ in losers if id_ in present}
