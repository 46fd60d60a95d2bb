"""Whether people's badges and PINs can do at this door what their rules ask of them."""

from functools import partial

from softer.admin.credentials import held_credentials
from softer.app.config import Config
from softer.app.doctor.findings import Check, CheckWarning
from softer.errors import Fault
from softer.store.store import Store


def of_credentials(store: Store, config: Config) -> Check:
    return Check("badges and PINs", partial(_credentials, store, config), "softer credentials list")


def _credentials(store: Store, config: Config) -> str:
    everyone = held_credentials(store)
    if shared := [each.person.name for each in everyone if each.shared_with]:
        raise Fault(
            f"{', '.join(shared)} have a badge or PIN in common, so it names nobody. Take it away "
            "from each, and give them their own."
        )
    lacking = []
    for each in everyone:
        person, access = each.person, each.person.access
        has_one = (each.badges and config.takes_badges) or (each.pins and config.reader)
        needs_two = config.door.second_factor or access.second_factor
        if needs_two and config.takes_badges and not config.can_open_window:
            lacking += [] if has_one and person.engine else [person.name]
    if lacking:
        raise CheckWarning(
            f"{', '.join(lacking)} must have a second factor, and so both a voice and a badge or "
            "PIN that this door can read. Without them they are refused."
        )
    return f"held by {sum(bool(each.badges or each.pins) for each in everyone)}"
