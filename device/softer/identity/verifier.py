"""The one verifier. The daemon, `softer verify` and the evaluation all decide through it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from softer.acoustics.bank import Bank
from softer.errors import BadAudio, Fault
from softer.identity.decision import Decision, Reason, Scores, judge
from softer.identity.digits import digit_check
from softer.identity.enrollment_checks import require_channel_order, require_one_talker
from softer.identity.field import field_check
from softer.identity.screening import check_amount, screen
from softer.identity.speaker.engines import VoiceEngine
from softer.identity.speaker.template import VoiceProbe
from softer.identity.take import Speech, Take
from softer.identity.template import Template

Roster = Mapping[str, Template]

LEAST_ENROLLMENT_S = 2.0  # one short sentence


@dataclass(frozen=True, eq=False)
class Evidence:
    """What can be measured from a take without knowing who is enrolled."""

    speech: Speech
    voice: VoiceProbe
    field: field_check.FieldProbe


@dataclass(frozen=True, eq=False)
class Verifier:
    engine: VoiceEngine
    bank: Bank

    def enroll(self, takes: Sequence[Take | Speech], earlier: Template | None = None) -> Template:
        """Make a template, or add takes to an `earlier` one."""
        speeches = [self.screen(take) for take in takes]
        if earlier is not None:
            self.require_same_model("this person", earlier)
        elif (total_s := sum(speech.voiced_s for speech in speeches)) < LEAST_ENROLLMENT_S:
            raise BadAudio(
                f"too little speech to enroll ({total_s:.1f} s); "
                f"give at least {LEAST_ENROLLMENT_S:g} s, and ten sentences for the best result"
            )
        require_one_talker(speeches)
        probes = [field_check.measure(speech, self.bank) for speech in speeches]
        require_channel_order(speeches, [probe.cues for probe in probes], self.bank.rig)
        return Template(
            voice=self.engine.enroll(speeches, earlier.voice if earlier else None),
            field=field_check.enroll(probes, earlier.field if earlier else None),
            digits=digit_check.enroll(speeches, earlier.digits if earlier else None),
        )

    def screen(self, take: Take | Speech) -> Speech:
        self.bank.require(take.distance_m)
        if isinstance(take, Take):
            return screen(take)
        check_amount(take)
        return take

    def measure(self, take: Take | Speech, voice: VoiceProbe | None = None) -> Evidence:
        """The door passes `voice` in, having probed it while it ranged the face again."""
        speech = self.screen(take)
        if voice is None:
            voice = self.engine.probe(speech)
        return Evidence(speech, voice, field_check.measure(speech, self.bank))

    def decide(self, evidence: Evidence, roster: Roster, challenge: str | None = None) -> Decision:
        """Judge the best-matching voice only, so that nobody gets a second person's chance.

        A roster of one is a one-to-one check, for a trigger that names the person.
        """
        if not roster:
            return Decision(Reason.NOT_ENROLLED)
        for name, template in roster.items():
            self.require_same_model(name, template)
        voices = [template.voice for template in roster.values()]
        margins = self.engine.margins(evidence.voice, voices, len(voices))
        best = int(np.argmax(margins))  # a NaN wins here, and then fails
        name, template = list(roster.items())[best]
        spoken = None
        if challenge is not None and template.digits is not None:
            spoken = float(digit_check.margin(evidence.speech, template.digits, challenge))
        scores = Scores(
            float(margins[best]), float(field_check.margin(evidence.field, template.field)), spoken
        )
        return judge(name, scores, challenged=challenge is not None)

    def verify(self, take: Take | Speech, roster: Roster, challenge: str | None = None) -> Decision:
        return self.decide(self.measure(take), roster, challenge)

    def require_same_model(self, name: str, template: Template) -> None:
        if template.voice.model_id != self.engine.model_id:
            raise Fault(
                f"{name} was enrolled with the voice model {template.voice.model_id}, but "
                f"{self.engine.model_id} is in use; go back to that model or enroll them again"
            )
