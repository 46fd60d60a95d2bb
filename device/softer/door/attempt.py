"""One attempt: a visit from the trigger to the strike. `run_attempt` is all of it, in order."""

import logging
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import partial

from softer.acoustics.ranging import Presence, Range
from softer.door.admission import Outdated, admit, enters_alone, identify, require_access, rules_now
from softer.door.audio_session import AudioSession
from softer.door.challenge import NO_FACE, verify_answer
from softer.door.controller import Controller
from softer.door.credentials import Credential
from softer.door.events import Kind, Way
from softer.door.lockout import CREDENTIAL_KEYS, DOOR, login_key, person_key
from softer.door.prompts import Cue
from softer.door.snapshot import Snapshot, Snapshots
from softer.door.trigger import Outcome, Refused, Trigger
from softer.errors import Fault, SofterError
from softer.identity.decision import Decision, Reason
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
        # 1. Any badge or PIN names someone, voice entry is allowed, and someone is enrolled.
        if credential := trigger.credential:
            holder = identify(credential, trigger, door)
            trigger = replace(trigger, person=holder.name)
            if enters_alone(holder, door):
                return _admit_alone(credential, holder.name, trigger, door, audio)
            if not holder.engine:
                raise Refused(Reason.NOT_ENROLLED, "no voice here, and `credentials alone` is off")
        door.require_voice_entry(trigger, trigger.person)
        snapshot = snapshots.checked()
        roster = _candidates(snapshot.roster, trigger)

        def ask(face: Range, first: Match | None = None) -> tuple[Outcome, Match | None]:
            challenge = draw() if door.policy.challenge == "digits" else None
            refusal = rules_now(trigger, door)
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

        # 5. The rules still allow it, the entry is logged, and only then the strike moves.
        admit(name, outcome, trigger, door, decided_s, snapshot.revision)
    except Exception as error:
        # Bugs count as failures too, or audio that triggers one would give unlimited challenges.
        outcome = _as_refusal(outcome, error)
        _record_refusal(trigger, outcome, door)
    else:
        door.lockout.succeed(name)
        with suppress(Fault):
            door.lockout.save()
    _conclude(outcome, door, audio)

    # 6. A confident answer moves the template, once nobody is waiting for the disk.
    if outcome.decision.accepted and match:
        _adapt(match, snapshot, snapshots, door)
    return outcome


def _admit_alone(
    credential: Credential, name: str, trigger: Trigger, door: Controller, audio: AudioSession
) -> Outcome:
    """It resets no count of failures, or a guest could earn fresh tries at someone's voice."""
    detail = f"by {credential.kind.noun} alone"
    outcome = Outcome(Decision(Reason.ADMITTED, speaker=name), detail=detail, recognized=name)
    try:
        admit(name, outcome, trigger, door, trigger.asked_s or door.clock.monotonic())
    except Exception as error:
        outcome = _as_refusal(outcome, error)
        _record_refusal(trigger, outcome, door)
    _conclude(outcome, door, audio)
    return outcome


def _conclude(outcome: Outcome, door: Controller, audio: AudioSession) -> None:
    door.refresh()
    with suppress(Fault):
        audio.cue(_cue_for(outcome))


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
        require_access(name, trigger, door)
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


def _adapt(match: Match, snapshot: Snapshot, snapshots: Snapshots, door: Controller) -> None:
    """Without a challenge, the answer may be a recording. The entry stands whatever fails here."""
    if door.policy.adaptation and door.policy.challenge == "digits" and match.is_confident:
        voice = adapted(snapshot.roster[match.name].voice, match.voice)
        log = partial(door.log, Kind.ADAPTED, Way.DOOR, match.name)
        with suppress(SofterError):
            snapshots.store_adapted(snapshot, match.name, voice, log)


def _as_refusal(outcome: Outcome, error: Exception) -> Outcome:
    if isinstance(error, Outdated):
        outcome = replace(outcome, recognized=None)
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
    pending = door.lockout.pending
    scope = ""
    if pending and pending in CREDENTIAL_KEYS.values():
        key, scope = pending, f", for all {pending}"
    elif name is not None and not failed_a_check:
        key = person_key(name)
    elif unanswered and trigger.way is Way.LOGIN and trigger.person:
        key = login_key(trigger.person)
    else:
        key = DOOR
    wait_s = door.lockout.fail(key, silent=unanswered)
    with suppress(Fault), door.audit.transaction():
        door.log_refusal(trigger, outcome)
        if wait_s:
            whose = None if key == DOOR else name or trigger.person
            door.log(Kind.LOCKOUT, trigger.way, whose, detail=f"{wait_s:.0f} s{scope}")
        if pending:
            door.lockout.save()


def _cue_for(outcome: Outcome) -> Cue:
    decision = outcome.decision
    # Any other cue would reveal whether the voice matched.
    if (decision.speaker or outcome.first_answer) and not decision.accepted:
        return Cue.REFUSED
    return _CUES.get(decision.reason, Cue.REFUSED)
