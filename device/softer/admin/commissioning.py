"""The door's share of commissioning: it decides on answers, and hands over what it heard."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from softer.acoustics.pings import PingTrain
from softer.acoustics.ranging import Presence, Range
from softer.acoustics.rig import NEAREST_M
from softer.admin import requests
from softer.admin.packing import pack_samples
from softer.admin.requests import CommissioningSetup, Echo, Ping, RecordedAnswer
from softer.admin.session import Operations, Session
from softer.admin.verification import one_to_one
from softer.audio.sound import Samples
from softer.door.audio_session import Answer, AudioSession
from softer.door.challenge import NO_FACE, verify_answer
from softer.door.events import Kind
from softer.errors import BadInput
from softer.identity.decision import Enforcement
from softer.identity.digits.script import draw_challenge
from softer.identity.serialization import pack
from softer.identity.verifier import Roster, Verifier


@dataclass
class _Begun:
    verifier: Verifier | None = None
    roster: Roster | None = None
    face_m: float = NEAREST_M  # where the face last was, which sets the sonar's level


class _RecordingSession(AudioSession):
    """For one answer. Its ranger has learned nothing, so a replay can range just as it did."""

    asking_s: float
    listening: Samples
    heard: tuple[Samples, Answer]
    echo: tuple[Samples, PingTrain] | None = None

    def invite(self, digits: str | None) -> Samples:
        self.listening = super().invite(digits)
        return self.listening

    def listen(self, ambient: Samples, *rest: Any, **hooks: Any) -> Answer:
        self.asking_s = self.elapsed_s
        answer = super().listen(ambient, *rest, **hooks)
        self.heard = ambient, answer
        return answer

    def measure(self, recording: Samples, train: PingTrain) -> Range:
        self.echo = recording, train
        return super().measure(recording, train)


def _begin(session: Session, request: requests.BeginCommissioning) -> CommissioningSetup:
    """One person is tried alone, so that nobody else's template is needed to replay it."""
    live = session.require_live()
    snapshot, policy = live.runner.snapshots.checked(), live.controller.policy
    roster = one_to_one(session.store, snapshot.roster, request.person)
    ((name, template),) = roster.items()
    false_accepts = policy.false_accepts_per_visit / len(snapshot.roster)  # the same threshold
    session.audio.device.discard()
    with session.store.transaction():
        session.log(Kind.RECORDED, name, "to commission the door; the sound goes to the owner")
        if request.export:
            session.log(Kind.EXPORTED, name, "with the recordings of a commissioning")
    begun = session.state(_Begun)
    begun.roster = roster
    begun.verifier = replace(
        snapshot.verifier,
        false_accepts_per_visit=false_accepts,
        field_enforcement=Enforcement.ENFORCE,
        # An owner who turned the sonar off may have done so for someone's ears.
        liveness_enforcement=policy.liveness
        if policy.liveness is Enforcement.OFF
        else Enforcement.ENFORCE,
    )
    return CommissioningSetup(
        name,
        snapshot.verifier.engine.name,
        false_accepts,
        policy.challenge == "digits",
        policy.field_check,
        policy.liveness,
        snapshot.verifier.bank.to_bytes(),
        pack(template) if request.export else None,
    )


def _find_face(session: Session, request: requests.FindFace) -> Echo:
    found = session.audio.find_face() if request.wait else session.audio.range()
    distance_m = None if found.presence is Presence.EMPTY else float(found.distance_m)
    session.state(_Begun).face_m = found.face_m or NEAREST_M
    return Echo(NO_FACE.get(found.presence), distance_m)


def _try_answer(session: Session, request: requests.TryAnswer) -> RecordedAnswer:
    begun = session.state(_Begun)
    if begun.verifier is None or begun.roster is None:
        raise BadInput("no commissioning has been begun")
    challenged = session.require_live().controller.policy.challenge == "digits"
    digits = (request.digits or draw_challenge()) if challenged else None
    audio = _RecordingSession(session.audio.device, session.audio.prompts, np.random.default_rng(0))
    audio.use_bank(begun.verifier.bank)
    audio.device.discard()
    outcome, _ = verify_answer(audio, begun.verifier, begun.roster, digits, begun.face_m)
    audio.let_sonar_end()
    ambient, answer = audio.heard
    recorded = RecordedAnswer(
        outcome, digits, audio.asking_s, pack_samples(ambient), pack_samples(answer.recording)
    )
    if begun.verifier.liveness_enforcement is not Enforcement.OFF:
        recorded = replace(recorded, prompt=pack_samples(audio.listening), sonar_m=begun.face_m)
    if audio.echo is None:
        return recorded
    echo, train = audio.echo
    ping = Ping(tuple(train.starts.tolist()), tuple(train.signs.tolist()), train.code)
    return replace(recorded, echo=pack_samples(echo), ping=ping)


OPERATIONS: Operations = {
    requests.BeginCommissioning: _begin,
    requests.FindFace: _find_face,
    requests.TryAnswer: _try_answer,
}
