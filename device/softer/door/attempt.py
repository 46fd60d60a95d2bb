"""One attempt: a visit from the trigger to the strike. `run_attempt` is all of it, in order."""

import logging
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import partial

from softer.acoustics.ranging import Presence, Range
from softer.door.access import Person, refusal_by_rules
from softer.door.audio_session import AudioSession
from softer.door.challenge import NO_FACE, verify_answer
from softer.door.controller import Controller
from softer.door.events import Kind, Way
from softer.door.lockout import DOOR, login_key, person_key
from softer.door.prompts import Cue
from softer.door.snapshot import Snapshot, Snapshots
from softer.door.trigger import Outcome, Refused, Trigger
from softer.errors import Fault, SofterError
from softer.identity.decision import Reason
from softer.identity.digits.script import draw_challenge
from softer.identity.speaker.adaptation import adapted
from softer.identity.verifier import Match, Roster

# Whichever check or rule refused, the visitor hears the same sound.
_CUES = {
    Reason.ADMITTED: Cue.ADMITTED,
    Reason.LOCKED_OUT: Cue.LOCKED_OUT,
    Reason.FAULT: Cue.FAULT,
    Reason.NO_ANSWER: Cue.BELL,
    **dict.fromkeys(NO_FACE.values(), Cue.BELL),
}

logger = logging.getLogger(__name__)


def run_attempt(
    trigger: Trigger,
    door: Controller,
    snapshots: Snapshots,
    audio: AudioSession,
    draw: Callable[[], str] = draw_challenge,
) -> Outcome:
    """Any step may end it, by raising `Refused` or any error. Only the last step opens the door."""
    outcome = Outcome.refused(Reason.FAULT)
    try:
        # 1. Voice entry is allowed, and someone is enrolled.
        door.require_voice_entry(trigger, trigger.person)
        snapshot = snapshots.checked()
        roster = _candidates(snapshot.roster, trigger)

        def ask(face: Range, first: Match | None = None) -> tuple[Outcome, Match | None]:
            challenge = draw() if door.policy.challenge == "digits" else None
            refusal = _rules(trigger, door)
            eligible = {person.name for person in door.store.people() if not refusal(person)}
            checked, match = verify_answer(
                audio, snapshot.verifier, roster, challenge, face.distance_m, eligible, first
            )
            return _apply_rules(checked, trigger, door), match

        # 2. An echo finds a face.
        audio.use_bank(snapshot.verifier.bank)
        with audio.until(trigger.canceled):
            face = audio.find_face()
            if face.presence in NO_FACE:
                if face.presence is not Presence.EMPTY:
                    outcome = replace(outcome, distance_m=face.distance_m)
                raise Refused(NO_FACE[face.presence])

            # 3. The attempt counts as a failure in advance. Then come challenge, checks and rules.
            door.lockout.count_in_advance()
            outcome, match = ask(face)

            # 4. Every refused answer gets a second challenge, which therefore reveals nothing.
            if outcome.decision.gets_second_chance:
                outcome = replace(outcome, first_answer=outcome)
                door.require_voice_entry(trigger, trigger.person)
                face = audio.find_face()
                if face.presence is Presence.FACE:
                    second, match = ask(face, match)
                    outcome = _after_second_answer(outcome, second)
        decided_s = door.clock.monotonic()
        if trigger.canceled():
            raise Refused(Reason.CANCELED)
        if (name := outcome.decision.person) is None:
            raise Refused(outcome.decision.reason, outcome.detail)

        # 5. The rules still allow it. No change can come between them and the log.
        received_before = door.restrictions.received  # commands that tighten access
        door.restrictions.store()
        with door.audit.transaction():
            _require_access(name, trigger, door)
            if door.store.revision() != snapshot.revision:
                outcome = replace(outcome, recognized=None)
                raise Refused(Reason.BUSY, "people or the bank changed during the attempt")
            door.store.use_entry(name)
            door.store.set_setting("last_person", name)
            about = trigger.way, name, Reason.ADMITTED, "; ".join(outcome.notes)
            door.log(Kind.ADMITTED, *about, measured=outcome.measured)
            door.require_fresh(decided_s)
        door.use_second_factor(name)

        # 6. The entry is on disk, and nothing has revoked it. A login needs no strike.
        if door.restrictions.received != received_before:
            raise Refused(Reason.BUSY, "access was restricted while the entry was being logged")
        door.require_fresh(decided_s)
        if trigger.way is not Way.LOGIN:
            door.release(decided_s)
    except Exception as error:
        # Bugs count as failures too, or audio that triggers one would give unlimited challenges.
        outcome = _as_refusal(outcome, error)
        _record_refusal(trigger, outcome, door)
    else:
        door.lockout.succeed(name)
        with suppress(Fault):
            door.lockout.save()
    door.refresh()
    with suppress(Fault):
        audio.cue(_cue_for(outcome))

    # 7. A confident answer moves the template, once nobody is waiting for the disk.
    if outcome.decision.accepted and match:
        _adapt(match, snapshot, snapshots, door)
    return outcome


def _candidates(roster: Roster, trigger: Trigger) -> Roster:
    if trigger.person is not None:
        named = trigger.person.casefold()
        roster = {name: template for name, template in roster.items() if name.casefold() == named}
    if not roster:
        raise Refused(Reason.NOT_ENROLLED)
    return roster


def _apply_rules(outcome: Outcome, trigger: Trigger, door: Controller) -> Outcome:
    """This never raises, or only a voice that matched could end an attempt after one answer."""
    if (name := outcome.decision.person) is None:
        return outcome
    outcome = replace(outcome, recognized=name)
    try:
        _require_access(name, trigger, door)
    except Exception as error:
        return _as_refusal(outcome, error)
    return outcome


def _after_second_answer(first: Outcome, second: Outcome) -> Outcome:
    """Whoever passed the checks the first time gets no try at another person's voice."""
    first_stands = (
        first.decision.reason is Reason.FAULT
        or second.decision.reason is Reason.NO_ANSWER
        or first.recognized not in (None, second.recognized)
    )
    return first if first_stands else replace(second, first_answer=first.first_answer)


def _require_access(name: str, trigger: Trigger, door: Controller) -> None:
    door.require_voice_entry(trigger, name)
    person = door.store.person(name)
    if reason := (_rules(trigger, door)(person) if person else Reason.NOT_ENROLLED):
        raise Refused(reason)


def _rules(trigger: Trigger, door: Controller) -> Callable[[Person], Reason | None]:
    """What would refuse a person at this moment, if anything."""
    now, trusted, shared = door.clock.now(), door.clock.trusted(), door.store.shared_rules()

    def refusal(person: Person) -> Reason | None:
        if trigger.account not in (None, person.access.account):
            return Reason.NOT_ENROLLED
        if reason := refusal_by_rules(person.access, now, clock_trusted=trusted, shared=shared):
            return reason
        needed = door.policy.second_factor or person.access.second_factor
        missing = needed and not door.has_second_factor(person.name)
        return Reason.NO_SECOND_FACTOR if missing else None

    return refusal


def _adapt(match: Match, snapshot: Snapshot, snapshots: Snapshots, door: Controller) -> None:
    """Without a challenge, the answer may be a recording. The entry stands whatever fails here."""
    if door.policy.adaptation and door.policy.challenge == "digits" and match.is_confident:
        voice = adapted(snapshot.roster[match.name].voice, match.voice)
        log = partial(door.log, Kind.ADAPTED, Way.DOOR, match.name)
        with suppress(SofterError):
            snapshots.store_adapted(snapshot, match.name, voice, log)


def _as_refusal(outcome: Outcome, error: Exception) -> Outcome:
    if isinstance(error, Refused):
        reason, detail = error.reason, error.detail
    elif isinstance(error, SofterError):
        reason, detail = Reason.FAULT, str(error)
    else:
        logger.error("An attempt failed", exc_info=error)
        reason, detail = Reason.FAULT, type(error).__name__
    return replace(outcome, decision=replace(outcome.decision, reason=reason), detail=detail)


def _record_refusal(trigger: Trigger, outcome: Outcome, door: Controller) -> None:
    """Count it against the door, unless only one person can have caused it."""
    with suppress(Fault):  # someone who was erased meanwhile must not be named again
        outcome = outcome.naming_only(lambda name: door.store.person(name) is not None)
    # Or a suspended person could hide any number of guesses behind second answers of their own.
    failed_a_check = outcome.first_answer is not None and outcome.first_answer.recognized is None
    unanswered = outcome.decision.reason in (Reason.NO_ANSWER, Reason.CANCELED)
    unanswered = unanswered and not failed_a_check
    name = outcome.recognized
    if name is not None and not failed_a_check:
        key = person_key(name)
    elif unanswered and trigger.way is Way.LOGIN and trigger.person:
        key = login_key(trigger.person)
    else:
        key = DOOR
    pending = door.lockout.pending
    wait_s = door.lockout.fail(key, silent=unanswered)
    with suppress(Fault), door.audit.transaction():
        door.log_refusal(trigger, outcome)
        if wait_s:
            whose = None if key == DOOR else name or trigger.person
            door.log(Kind.LOCKOUT, trigger.way, whose, detail=f"{wait_s:.0f} s")
        if pending:
            door.lockout.save()


def _cue_for(outcome: Outcome) -> Cue:
    decision = outcome.decision
    # Any other cue would reveal whether the voice matched.
    if (decision.speaker or outcome.first_answer) and not decision.accepted:
        return Cue.REFUSED
    return _CUES.get(decision.reason, Cue.REFUSED)
