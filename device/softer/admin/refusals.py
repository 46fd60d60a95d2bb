"""Why someone was refused, what to do about it, and to whom it happens often."""

import shlex
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import replace
from datetime import timedelta

from softer.admin import requests
from softer.admin.requests import VisitCount
from softer.admin.session import Session
from softer.door.events import Event, Kind
from softer.identity.decision import Reason, passes
from softer.store.store import Store

_ADD_TAKES = "If it was {name}, add takes with `softer enroll --add {argument}`."
_RULES = "`softer people list` shows the rules."
_CALIBRATE = "If it is frequent, run `softer calibrate` and `softer commission`."
_NOBODY_NEAR = (
    "The voice was near nobody who is enrolled. If it was a member, shield the rig from noise, "
    "or add takes with `softer enroll --add NAME`."
)
_NOT_AS_CLAIMED = (
    "The voice was compared only with the person claimed, and was not near theirs. If it was "
    "them, add takes with `softer enroll --add NAME`."
)
# The reason is the first check to fail, so these can hide a loudspeaker.
_BEFORE_LIVENESS = (
    Reason.UNKNOWN_VOICE,
    Reason.WRONG_FIELD,
    Reason.WRONG_DIGITS,
    Reason.NO_DIGITS_ENROLLED,
)
# A check cannot prove who was there, so no sentence takes that for granted.
_REMEDIES = {
    Reason.NO_FACE: "No face was found. Stand closer, and face the rig.",
    Reason.TOO_CLOSE: "Stand back a little, or clear away anything new in front of the rig.",
    Reason.TOO_FAR: "Stand closer, and face the rig.",
    Reason.FACE_LEFT: "Stay in front of the rig until the door has answered.",
    Reason.NO_ANSWER: "Nothing was said. To come in, repeat the digits right after the tone.",
    Reason.ENDLESS_NOISE: "The sound never stopped. Wait for quiet, or shield the rig from noise.",
    Reason.BAD_AUDIO: "Say all the digits at a normal level. If it recurs, run `softer doctor`.",
    Reason.OWN_PROMPT: "The door heard its own prompt in the answer. See who was at the door.",
    Reason.CANCELED: "The login was given up before the answer. Try again.",
    Reason.UNKNOWN_VOICE: f"The voice fell short. {_ADD_TAKES}",
    Reason.WRONG_FIELD: (
        "The sound did not seem to come from the face. If it was {name}, they should come closer, "
        f"and nearer the rig's height. {_CALIBRATE}"
    ),
    Reason.WRONG_DIGITS: f"The digits were wrong, unclear or from a recording. {_ADD_TAKES}",
    Reason.NO_DIGITS_ENROLLED: f"The voice was enrolled without digits. {_ADD_TAKES}",
    Reason.NOT_LIVE: (
        "It may have been a loudspeaker. If it was {name}, they should uncover their mouth, "
        "stand closer and not chew. If it is frequent, run `softer commission`."
    ),
    Reason.NO_SONAR: "The door could not hear its own sonar. `softer doctor` says what to change.",
    Reason.UNKNOWN_CREDENTIAL: "The badge or PIN names nobody. See `softer credentials list`.",
    Reason.NOT_ENROLLED: "Check the name or account against `softer people list`, or enroll them.",
    Reason.SUSPENDED: "To end the suspension, run `softer people set --resume {argument}`.",
    Reason.NOT_YET_VALID: "To start access now, run `softer people set --clear from {argument}`.",
    Reason.EXPIRED: "To extend access, run `softer people set --until DATE {argument}`.",
    Reason.OUTSIDE_SCHEDULE: f"It was outside their hours, or their group's. {_RULES}",
    Reason.HOLIDAY: "It was a holiday. To allow those, add a window such as `holidays 10am-2pm`.",
    Reason.NO_GROUP: (
        "None of their groups serves this door. To add one, run "
        "`softer people set --group GROUP {argument}`."
    ),
    Reason.NO_ENTRIES_LEFT: "To renew the pass, run `softer people set --entries N {argument}`.",
    Reason.CLOCK_UNTRUSTED: "The door's clock was not set. `softer doctor` says how to set it.",
    Reason.NO_SECOND_FACTOR: "The second factor was missing. Supply it just before speaking.",
    Reason.LOCKDOWN: "To end the lockdown, run `softer door lockdown off`.",
    Reason.VOICE_ENTRY_OFF: "To allow voice entry again, run `softer door voice on`.",
    Reason.LOCKED_OUT: "Too many attempts had failed. Wait, or run `softer door clear-lockout`.",
    Reason.BUSY: "The door was in use, or was being changed. Try again.",
    Reason.FAULT: "A part of the door failed. Run `softer doctor`.",
}


def remedy(event: Event) -> str | None:
    """What the owner can do about a refusal. Commands are in backticks; the rest is plain text."""
    if event.kind is not Kind.REFUSED or event.reason not in _REMEDIES:
        return None
    name = event.person or event.nearest
    argument = f"{'-- ' if name.startswith('-') else ''}{shlex.quote(name)}" if name else "NAME"
    sentence = _REMEDIES[event.reason].format(name=name or "a member", argument=argument)
    if event.reason is Reason.UNKNOWN_VOICE and event.measured and not name:
        sentence = _NOT_AS_CLAIMED if "claimed to be " in event.detail else _NOBODY_NEAR
    liveness = event.measured.scores.liveness if event.measured else None
    if event.reason in _BEFORE_LIVENESS and liveness is not None and not passes(liveness):
        return f"Liveness failed too, so it may have been a loudspeaker. {sentence}"
    return sentence


def with_nearest_named(store: Store, events: Sequence[Event]) -> tuple[Event, ...]:
    """By their present name, or else by their last in the log, which may be a pseudonym."""
    if not (ids := {event.nearest_id for event in events if event.nearest_id}):
        return tuple(events)
    names = {person_id: name for name, person_id in store.ids().items() if person_id}
    if ids - names.keys():
        names = store.names_of_removed() | names
    return tuple(
        replace(event, nearest=names.get(event.nearest_id)) if event.nearest_id else event
        for event in events
    )


def count_visits(session: Session, _: requests.CountVisits) -> dict[str, VisitCount]:
    since = session.clock.now() - timedelta(requests.RECENT_DAYS)
    reasons: dict[str, Counter[Reason]] = defaultdict(Counter)
    for person_id, reason, count in session.store.count_attempts(since):
        reasons[person_id][reason] = count
    counts = {}
    for person_id, each in reasons.items():
        visits = each.total()
        del each[Reason.ADMITTED]
        usual = max(sorted(each), key=each.__getitem__, default=None)
        counts[person_id] = VisitCount(visits, each.total(), usual)
    return counts
