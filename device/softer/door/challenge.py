"""One challenge: ask for the digits, listen, and check the answer."""

from collections.abc import Collection
from contextlib import nullcontext
from dataclasses import replace

from softer.acoustics.ranging import Presence
from softer.acoustics.sonar import SonarTake
from softer.door.audio_session import AudioSession
from softer.door.own_prompt import played_back
from softer.door.trigger import Outcome
from softer.errors import BadAudio
from softer.identity.decision import Decision, Enforcement, Reason
from softer.identity.screening import LEAST_SPEECH_S
from softer.identity.speaker.template import VoiceProbe
from softer.identity.take import Speech
from softer.identity.vad import Spans
from softer.identity.verifier import Match, Roster, Verifier

NO_SONAR = "the door could not hear its own sonar; run `softer doctor`"
NO_FACE = {
    Presence.EMPTY: Reason.NO_FACE,
    Presence.TOO_CLOSE: Reason.TOO_CLOSE,
    Presence.TOO_FAR: Reason.TOO_FAR,
}


def verify_answer(
    audio: AudioSession,
    verifier: Verifier,
    roster: Roster,
    challenge: str | None,
    distance_m: float,
    eligible: Collection[str] | None = None,
    first: Match | None = None,
) -> tuple[Outcome, Match | None]:
    """Speak the challenge, listen, range the face again, and run the checks.

    With no `challenge`, any phrase will do. It moves nothing and stores nothing. The match is for
    a second answer to be pooled with, or a template to be adapted to.
    """
    analyzed: dict[Spans, tuple[VoiceProbe | None, bool]] = {}

    def analyze(speech: Speech) -> tuple[VoiceProbe | None, bool]:
        """The slowest steps need no distance, so they overlap the ranging after the answer."""
        if speech.spans not in analyzed:
            voice = verifier.engine.probe(speech) if speech.voiced_s >= LEAST_SPEECH_S else None
            echoed = challenge is not None and played_back(speech, audio.prompts, challenge)
            analyzed[speech.spans] = voice, echoed
        return analyzed[speech.spans]

    ambient = audio.ambient()
    templates = [template.digits for template in roster.values() if template.digits]
    with_sonar = verifier.liveness_enforcement is not Enforcement.OFF
    with audio.sonar(distance_m) if with_sonar else nullcontext():
        listening = audio.invite(challenge)
        answer = audio.listen(ambient, challenge, templates, on_ending=analyze)
    if reason := answer.refusal:
        return Outcome(Decision(reason), distance_m), None

    sonar = SonarTake.of(listening, answer.recording, distance_m) if with_sonar else None
    distance_m = answer.closing.distance_m
    try:
        speech = answer.speech()
        voice, echoed = analyze(speech)
        evidence = verifier.measure(speech, voice, sonar)
        match = verifier.match(evidence, roster, challenge, eligible, first)
    except BadAudio as error:
        return Outcome(Decision(Reason.BAD_AUDIO), distance_m, str(error)), None
    if echoed:
        return Outcome(replace(match.decision, reason=Reason.OWN_PROMPT), distance_m), None
    detail = NO_SONAR if with_sonar and evidence.liveness is None else ""
    return Outcome(match.decision, distance_m, detail), match
