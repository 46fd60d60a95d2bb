"""Putting a door on the saved list, and taking it off."""

from softer.admin.requests import GetSharedRules, NameDoor
from softer.errors import BadInput, Fault, NotFound
from softer_tools.client.connection import Target
from softer_tools.doors import pending, saved
from softer_tools.doors.pending import Pending


def join(target: Target) -> Fault | None:
    """Save it, and tell it its name. A door that is off is saved too, and the cause returned."""
    saved.require_new(target)
    unreached = None
    try:
        with target.connect() as door:
            if (own := door.ask(GetSharedRules()).door) not in (None, target.name):
                option = "--state" if target.state else "--door"
                raise BadInput(
                    f"that door is called {own}, and groups know it so; save it as {own}, or first "
                    f"run `softer {option} {target.address} door name {target.name}`"
                )
            door.ask(NameDoor(str(target)))
    except Fault as fault:
        unreached = fault
    saved.add(target)
    return unreached


def leave(name_or_address: str) -> tuple[Target, list[Pending]]:
    """Returns the door, and what was waiting for it."""
    listed = saved.saved_as(name_or_address)
    target = listed or saved.target_at(name_or_address)
    if not (dropped := pending.waiting(target)) and not listed:
        raise NotFound(f"no door called {name_or_address!r} is saved; see `softer doors list`")
    if listed:
        saved.remove(listed)
    for each in dropped:
        pending.drop(each)
    return target, dropped
