"""The one verifier. The daemon, `softer verify` and the evaluation all decide through it."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from softer.acoustics.bank import Bank
from softer.acoustics.sonar import SonarTake
from softer.errors import BadAudio, Fault
from softer.identity.decision import (
    FALSE_ACCEPTS_PER_VISIT,
    Decision,
    Enforcement,
    Reason,
    Scores,
    judge,
    passes,
)
from softer.identity.digits import digit_check
from softer.identity.digits.likelihood import digit_ratio, shipped_background
from softer.identity.digits.stray_speech import without_stray_speech
from softer.identity.digits.template import DigitTemplate
from softer.identity.enrollment_checks import require_channel_order, require_one_talker
from softer.identity.field import field_check
from softer.identity.liveness import liveness_check
from softer.identity.screening import check_amount, screen
from softer.identity.speaker.adaptation import CONFIDENT_LLR, CONFIDENT_MARGIN
from softer.identity.speaker.backend import threshold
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
    liveness: liveness_check.LivenessProbe | None  # None without a usable sonar


@dataclass(frozen=True, eq=False)
class Match:
    """One answer, checked against the person whose voice it fits best."""

    name: str
    voice: VoiceProbe  # of the digits alone, where they were found
    digit_ratio: float | None
    llr: float  # of this answer by itself
    threshold: float
    liveness: float | None  # the margin of this answer by itself
    from_face: bool  # as far as the field check is enforced
    decision: Decision

    @property
    def is_confident(self) -> bool:
        """Enough to adapt a template to: far over the threshold, however low that is set."""
        # By itself, and even where these checks only report.
        margins = (self.decision.scores.field, self.liveness)
        clear = all(each is None or passes(each) for each in margins)
        return clear and self.llr >= max(CONFIDENT_LLR, self.threshold + CONFIDENT_MARGIN)

    @property
    def can_be_pooled(self) -> bool:
        """It said its own digits from the face, so it is no recording, and it favors the person."""
        scores = self.decision.scores
        fresh = scores.digits is None or passes(scores.digits)
        return fresh and self.from_face and passes(self.llr)


@dataclass(frozen=True, eq=False)
class Verifier:
    engine: VoiceEngine
    bank: Bank
    false_accepts_per_visit: float = FALSE_ACCEPTS_PER_VISIT
    field_enforcement: Enforcement = Enforcement.ENFORCE
    liveness_enforcement: Enforcement = Enforcement.OFF  # only a door has a sonar, and sets this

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

    def measure(
        self, take: Take | Speech, voice: VoiceProbe | None = None, sonar: SonarTake | None = None
    ) -> Evidence:
        """The door passes `voice` in, having probed it while it ranged the face again."""
        speech = self.screen(take)
        if voice is None:
            voice = self.engine.probe(speech)
        liveness = liveness_check.measure(speech, sonar) if sonar else None
        return Evidence(speech, voice, field_check.measure(speech, self.bank), liveness)

    def match(
        self,
        evidence: Evidence,
        roster: Roster,
        challenge: str | None = None,
        eligible: Collection[str] | None = None,
        first: Match | None = None,
    ) -> Match:
        """Judge the best-matching voice only, so that nobody gets a second person's chance.

        The threshold rises with the number of the `eligible`, who can enter now: by default, all.
        The rest compete for the best match, or they would be taken for someone like them.
        A second answer passes by itself, or pooled with the `first`.
        """
        for name, template in roster.items():
            self.require_same_model(name, template)
        voices = [template.voice for template in roster.values()]
        counted = np.array([eligible is None or name in eligible for name in roster])
        llrs = partial(self.engine.backend.llrs, people=voices)
        # With no cohort of the eligible, which would favor them. A NaN wins here, and then fails.
        best = int(np.argmax(llrs(evidence.voice)))
        name, template = list(roster.items())[best]

        def llr_of(voice: VoiceProbe, ratio: float | None) -> float:
            """Negative if, once it is cut down or pooled, the voice fits someone else better."""
            plain = llrs(voice)
            behind = float(plain[best] - plain.max())
            return behind or float(llrs(voice, eligible=counted, digit_ratio=ratio)[best])

        voice, ratio, spoken = evidence.voice, None, None
        if challenge is not None and template.digits is not None:
            voice, ratio, spoken = self._digits(evidence, template.digits, challenge)
        llr = llr_of(voice, ratio)
        # Someone whose rules change during the answer must not get the threshold of fewer people.
        people = int(counted.sum()) if counted[best] else len(roster)
        least = threshold(self.false_accepts_per_visit, people, digits=ratio is not None)
        field = liveness = None
        if self.field_enforcement is not Enforcement.OFF:
            field = field_check.margin(evidence.field, template.field)
        if evidence.liveness:
            liveness = liveness_check.margin(evidence.liveness, template.digits)
        field_enforced = self.field_enforcement is Enforcement.ENFORCE
        liveness_enforced = self.liveness_enforcement is Enforcement.ENFORCE
        decide = partial(
            judge,
            name,
            challenged=challenge is not None,
            field_enforced=field_enforced,
            liveness_enforced=liveness_enforced,
        )
        from_face = passes(field) or not field_enforced
        scores = Scores(llr - least, field, spoken, liveness)
        alone = Match(name, voice, ratio, llr, least, liveness, from_face, decide(scores))
        if alone.decision.accepted or first is None or first.name != name:
            return alone
        if not (first.can_be_pooled and alone.can_be_pooled):
            return alone

        if ratio is not None and first.digit_ratio is not None:
            ratio = (ratio + first.digit_ratio) / 2
        pooled = llr_of(voice.pooled(first.voice), ratio)
        both_live = liveness_check.pooled(first.liveness, liveness)
        together = replace(scores, voice=max(llr, pooled) - least, liveness=both_live)
        return replace(alone, decision=decide(together))

    def verify(
        self,
        take: Take | Speech,
        roster: Roster,
        challenge: str | None = None,
        eligible: Collection[str] | None = None,
    ) -> Decision:
        """One answer. A roster of one is a one-to-one check, for a trigger that names someone."""
        evidence = self.measure(take)
        if not roster:
            return Decision(Reason.NOT_ENROLLED)
        return self.match(evidence, roster, challenge, eligible).decision

    def require_same_model(self, name: str, template: Template) -> None:
        if template.voice.model_id != self.engine.model_id:
            raise Fault(
                f"{name} was enrolled with the voice model {template.voice.model_id}, but "
                f"{self.engine.model_id} is in use; go back to that model or enroll them again"
            )

    def _digits(
        self, evidence: Evidence, template: DigitTemplate, challenge: str
    ) -> tuple[VoiceProbe, float | None, float]:
        """The voice that said the digits, their likelihood ratio, and the digit check's margin.

        Other speech is left out, and so is the one digit that may be wrong, so that a recording
        cannot lend its voice to a stranger's digits.
        """
        transcript = digit_check.transcribe(evidence.speech, template)
        margin = digit_check.margin_of(transcript, challenge)
        if transcript is None:
            return evidence.voice, None, margin
        if passes(margin):
            asked = zip(transcript.words, map(int, challenge), strict=True)
            transcript = replace(
                transcript, words=tuple(w for w, digit in asked if w.digit == digit)
            )
        voice = evidence.voice
        if words := without_stray_speech(evidence.speech, transcript.words):
            check_amount(words)
            voice = self.engine.probe(words)
        return voice, digit_ratio(transcript, template, shipped_background()), margin
