"""Checks of what doors share: the records, and the groups that people rely on."""

from functools import partial

from softer.app.doctor.findings import Check, CheckWarning
from softer.errors import Fault
from softer.store.store import Store


def of_records(store: Store) -> list[Check]:
    return [
        Check("shared records", partial(_records, store), "softer sync"),
        Check("groups", partial(_groups, store), "softer groups list"),
    ]


def _records(store: Store) -> str:
    if store.damaged_records() or store.shared_rules().holidays is None:
        raise Fault(
            "A record of a person, a removal, a group or the holidays is damaged, which admits "
            "nobody. Sync with another door, or set that group or the holidays again."
        )
    return "every checksum is right"


def _groups(store: Store) -> str:
    shared = store.shared_rules()
    if shared.door is None and any(group.doors for group in shared.groups):
        raise CheckWarning(
            "This door has no name, so a group with a list of doors admits nobody here. Name it "
            "with `softer door name NAME`."
        )
    for person in store.people():
        if person.access.groups is not None and not any(map(shared.group, person.access.groups)):
            raise CheckWarning(f"{person.name} is in no group that exists, and is kept out.")
    return f"{len(shared.groups)} set"
