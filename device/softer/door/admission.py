"""What every entry goes through, by voice or by credential: the rules, the log, then the strike."""

from collections.abc import Callable

from softer.door.access import Person, refusal_by_rules
from softer.door.controller import Controller
from softer.door.credentials import Credential
from softer.door.events import Kind, Way
from softer.door.lockout import CREDENTIAL_KEYS
from softer.door.trigger import Outcome, Refused, Trigger
from softer.identity.decision import Reason


class Outdated(Refused):
    """The snapshot that recognized someone is no longer the store's."""


def admit(
    name: str,
    outcome: Outcome,
    trigger: Trigger,
    door: Controller,
    decided_s: float,
    revision: str | None = None,
) -> None:
    """No change can come between the rules and the log. Raise `Refused` or `Fault`, or let them in.

    `revision` is that of the snapshot which recognized their voice, and `None` if none did.
    """
    received_before = door.restrictions.received  # commands that tighten access
    door.restrictions.store()
    with door.audit.transaction():
        require_access(name, trigger, door, by_voice=revision is not None)
        if revision not in (None, door.store.revision()):
            raise Outdated(Reason.BUSY, "people or the bank changed during the attempt")
        door.store.use_entry(name)
        door.store.set_setting("last_person", name)
        about = trigger.way, name, Reason.ADMITTED, "; ".join(outcome.notes)
        door.log(Kind.ADMITTED, *about, measured=outcome.measured)
        door.require_fresh(decided_s)
    door.use_second_factor(name)

    # The entry is on disk, and nothing has revoked it. A login needs no strike.
    if door.restrictions.received != received_before:
        raise Refused(Reason.BUSY, "access was restricted while the entry was being logged")
    door.require_fresh(decided_s)
    if trigger.way is not Way.LOGIN:
        door.release(decided_s)


def require_access(name: str, trigger: Trigger, door: Controller, by_voice: bool = True) -> None:
    door.require_voice_entry(trigger, name)
    person = door.store.person(name)
    if reason := (rules_now(trigger, door, by_voice)(person) if person else Reason.NOT_ENROLLED):
        raise Refused(reason)
    if trigger.credential and _require_holder(trigger.credential, door).name != name:
        raise Refused(Reason.BUSY, "the credential changed hands during the attempt")


def rules_now(
    trigger: Trigger, door: Controller, by_voice: bool = True
) -> Callable[[Person], Reason | None]:
    """What would refuse a person at this moment, if anything."""
    now, trusted, shared = door.clock.now(), door.clock.trusted(), door.store.shared_rules()

    def refusal(person: Person) -> Reason | None:
        if trigger.account not in (None, person.access.account):
            return Reason.NOT_ENROLLED
        if reason := refusal_by_rules(person.access, now, clock_trusted=trusted, shared=shared):
            return reason
        if not (by_voice or person.access.credential_alone):
            return Reason.NOT_ENROLLED
        has_two = (by_voice and trigger.credential) or door.has_second_factor(person.name)
        return Reason.NO_SECOND_FACTOR if _needs_two(person, door) and not has_two else None

    return refusal


def identify(credential: Credential, trigger: Trigger, door: Controller) -> Person:
    """Nothing is looked up until the guess is counted, so no refusal tells of one for free."""
    door.require_voice_entry(trigger, None)
    key = CREDENTIAL_KEYS[credential.kind]
    if door.lockout.remaining_s(key):
        raise Refused(Reason.LOCKED_OUT)
    door.restrictions.store()
    door.lockout.count_in_advance(key)
    holder = _require_holder(credential, door)
    door.lockout.withdraw()
    return holder


def _require_holder(credential: Credential, door: Controller) -> Person:
    holder = door.store.holder(credential)
    if holder.name is None or (person := door.store.person(holder.name)) is None:
        noun = credential.kind.noun
        detail = f"a {noun} that {holder.remark}" if holder.remark else f"an unknown {noun}"
        raise Refused(Reason.UNKNOWN_CREDENTIAL, detail)
    return person


def enters_alone(person: Person, door: Controller) -> bool:
    """A credential is one factor. Whoever needs two and has a voice is asked for it."""
    return person.access.credential_alone and not (person.engine and _needs_two(person, door))


def _needs_two(person: Person, door: Controller) -> bool:
    return door.policy.second_factor or person.access.second_factor
