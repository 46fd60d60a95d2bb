"""Guided enrollment's steps that use the door's audio. Only levels and distances leave it."""

import math
from dataclasses import replace

from softer.acoustics.ranging import Presence, Range
from softer.admin import requests
from softer.admin.enrollment import draft_of
from softer.admin.requests import Progress
from softer.admin.session import Operations, Session
from softer.admin.verification import voices_of
from softer.audio.sound import Samples
from softer.door.audio_session import BETWEEN_PINGS_S, AudioSession
from softer.door.challenge import NO_FACE, verify_answer
from softer.door.events import Kind
from softer.door.prompts import Cue
from softer.door.trigger import Outcome
from softer.errors import BadAudio, BadInput
from softer.identity.decision import Reason
from softer.identity.digits.script import draw_challenge
from softer.identity.endpointer import EndpointState

_MOST_PINGS = 8  # about three seconds; after that, anywhere in range will do
_ADVICE = {
    Presence.EMPTY: "the door finds nobody in front of it; face it from a hand's length away",
    Presence.TOO_CLOSE: "too close to the door; lean back a little",
    Presence.TOO_FAR: "too far from the door; lean in",
    EndpointState.NOTHING: "the door heard no answer; speak up, after the tone",
    EndpointState.ENDLESS: "the sound never stopped; wait until it is quieter",
}


def _audio_for(session: Session) -> AudioSession:
    draft = draft_of(session)
    second_language = draft.plan.second_language
    prompts = session.require_live().runner.prompts
    if second_language and len(prompts) < 2:
        raise BadInput("this door has no second language in its configuration")
    if not draft.recording:
        session.log(Kind.RECORDED, detail=f"to enroll {draft.plan.name}; the sound stays here")
        draft.recording = True
    session.audio.prompts = prompts[-1 if second_language else 0]
    return session.audio


def _require_face_m(found: Range) -> float:
    if (distance_m := found.face_m) is None:
        raise BadAudio(_ADVICE[found.presence])
    return distance_m


def _await_face(session: Session, request: requests.AwaitFace) -> None:
    audio = _audio_for(session)
    for ping in range(_MOST_PINGS):
        found = audio.range()
        session.report(Progress(distance_m=(distance_m := found.face_m)))
        if distance_m is not None and request.nearest_m <= distance_m <= request.furthest_m:
            return
        if ping == 0 and distance_m is not None:  # they face the door, not the laptop
            audio.cue(Cue.FURTHER if distance_m < request.nearest_m else Cue.CLOSER)
        else:
            audio.record(BETWEEN_PINGS_S)


def _record_take(session: Session, request: requests.RecordTake) -> float:
    def show_level(block: Samples) -> None:
        session.report(Progress(level_db=10 * math.log10(float(block[0].var()) + 1e-12)))

    draft, audio = draft_of(session), _audio_for(session)
    _require_face_m(
        audio.find_face(lambda found: session.report(Progress(distance_m=found.face_m)))
    )
    ambient = audio.ambient()
    audio.invite(request.digits)
    answer = audio.listen(ambient, request.digits, on_block=show_level)
    if answer.state is not EndpointState.DONE:
        raise BadAudio(_ADVICE[answer.state])
    distance_m = _require_face_m(answer.closing)
    draft.add(replace(answer.speech(), digits=request.digits))
    return distance_m


def _try_enrollment(session: Session, _: requests.TryEnrollment) -> Outcome:
    draft, audio = draft_of(session), _audio_for(session)
    name = (session.store.person(draft.plan.name) or draft.plan).name
    roster = {**voices_of(session).roster(), name: draft.template()}  # as it will be
    challenged = session.require_live().controller.policy.challenge == "digits"
    challenge = draw_challenge() if challenged else None
    if (face := audio.find_face()).presence in NO_FACE:
        return Outcome.refused(NO_FACE[face.presence])
    session.report(Progress(say=challenge or "any few words"))
    outcome = verify_answer(audio, draft.verifier, roster, challenge, face.distance_m)[0]
    if outcome.decision.person not in (None, name):
        return Outcome.refused(Reason.UNKNOWN_VOICE, f"taken for {outcome.decision.person}")
    return outcome


OPERATIONS: Operations = {
    requests.AwaitFace: _await_face,
    requests.RecordTake: _record_take,
    requests.TryEnrollment: _try_enrollment,
}
