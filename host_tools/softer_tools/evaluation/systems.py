"""Four systems on the same takes: the sound field alone, plain CAM++, and the two engines."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from enum import StrEnum

import numpy as np
from numpy.typing import NDArray

from softer.acoustics.bank import Bank
from softer.audio.sound import Floats
from softer.errors import BadInput
from softer.identity.decision import Reason, passes
from softer.identity.digits import digit_check
from softer.identity.field import field_check
from softer.identity.speaker.backend import unit
from softer.identity.take import Speech
from softer.identity.template import Template
from softer.identity.verifier import Evidence, Verifier
from softer_tools.evaluation.run import Run


class System(StrEnum):
    FIELD = "SFF alone"
    SUPERVECTOR = "supervector"
    PLAIN = "plain CAM++"
    SOFTER = "Softer"


# These two are the whole door, with every check and the shipped thresholds.
ENGINES = {System.SOFTER: "neural", System.SUPERVECTOR: "supervector"}


@dataclass(frozen=True, eq=False)
class EnrolledSpeaker:
    templates: dict[System, Template]  # lacks an engine that refused the enrollment
    field: field_check.FieldTemplate
    mean_embedding: Floats


@dataclass(frozen=True, eq=False)
class ScoredAttempt:
    speaker: int
    scores: dict[System, NDArray[np.float64]]  # against each person, one to one
    reason: Reason  # Softer's answer when the speaker claims to be who they are
    probe: field_check.FieldProbe | None = None
    # By engine and roster size: the chance of getting in as a stranger, and as a member.
    rosters: dict[tuple[System, int], tuple[float, float]] = field(default_factory=dict)


class SystemComparison:
    def __init__(self, run: Run, bank: Bank) -> None:
        self._verifiers = {
            system: Verifier(run.engine(name), bank) for system, name in ENGINES.items()
        }
        self._softer = self._verifiers[System.SOFTER]

    def enroll(self, speeches: Sequence[Speech]) -> EnrolledSpeaker:
        evidence = [self._softer.measure(speech) for speech in speeches]
        field_template = field_check.enroll([each.field for each in evidence])
        digit_template = digit_check.enroll(speeches, None)
        templates = {}
        for system, verifier in self._verifiers.items():
            try:
                voice = verifier.engine.enroll(speeches, None)
            except BadInput:
                continue  # this person is then turned away every time, and so counted
            templates[system] = Template(voice, field_template, digit_template)
        mean = unit(np.mean([unit(each.voice.embedding) for each in evidence], axis=0))
        return EnrolledSpeaker(templates, field_template, mean)

    def attempt(
        self,
        speech: Speech,
        speaker: int,
        people: Sequence[EnrolledSpeaker],
        challenge: str | None = None,
        roster_sizes: Sequence[int] = (),
    ) -> ScoredAttempt:
        neural = self._softer.measure(speech)
        likelihoods = [field_check.likelihood(neural.field, each.field) for each in people]
        cosines = [each.mean_embedding @ unit(neural.voice.embedding) for each in people]
        scores = {System.FIELD: np.array(likelihoods), System.PLAIN: np.array(cosines, float)}
        rosters, reason = {}, Reason.NOT_ENROLLED
        for system, verifier in self._verifiers.items():
            evidence = neural
            if verifier is not self._softer:
                evidence = replace(neural, voice=verifier.engine.probe(speech))
            templates = {
                i: p.templates[system] for i, p in enumerate(people) if system in p.templates
            }
            scorer = RosterScorer(verifier, evidence, templates, challenge)
            scores[system] = scorer.margins(len(people), 1)
            # The voice margin orders the trials. The other checks can veto a true trial, or a
            # false one that the voice would admit; the rest are refused already.
            for person in {speaker, *np.flatnonzero(scores[system] >= 0)} & templates.keys():
                decision = verifier.decide(evidence, {"claimed": templates[person]}, challenge)
                said = challenge is None or passes(decision.scores.digits)
                if not (said and passes(decision.scores.field)):
                    scores[system][person] = -np.inf
                if person == speaker and system is System.SOFTER:
                    reason = decision.reason
            for size in roster_sizes:
                rosters[system, size] = scorer.roster_chances(speaker, len(people), size)
        return ScoredAttempt(speaker, scores, reason, neural.field, rosters)


def refused(
    speaker: int, people: int, reason: Reason, roster_sizes: Sequence[int] = ()
) -> ScoredAttempt:
    """An attempt that never reached the checks is a refusal by all four systems."""
    scores = {system: np.full(people, -np.inf) for system in System}
    rosters = {(system, size): (0.0, 0.0) for system in ENGINES for size in roster_sizes}
    return ScoredAttempt(speaker, scores, reason, None, rosters)


@dataclass(frozen=True, eq=False)
class RosterScorer:
    """One attempt against everyone whom one engine enrolled."""

    verifier: Verifier
    evidence: Evidence
    templates: dict[int, Template]
    challenge: str | None

    def margins(self, people: int, roster_size: int) -> NDArray[np.float64]:
        margins = np.full(people, -np.inf)
        if self.templates:
            voices = [template.voice for template in self.templates.values()]
            found = self.verifier.engine.margins(self.evidence.voice, voices, roster_size)
            margins[list(self.templates)] = found
        return margins

    def roster_chances(self, speaker: int, people: int, size: int) -> tuple[float, float]:
        """Over all rosters of that size: without the speaker, and with them.

        The door judges only the best match. So it is enough to ask it once for each person who
        could pass, and count the rosters in which that person would be the best match.
        """
        margins = self.margins(people, size)
        others = [person for person in self.templates if person != speaker]
        if len(others) < size:
            return math.nan, math.nan
        chances = [0.0, 0.0]
        for best in np.flatnonzero(margins >= 0).tolist():
            worse = [other for other in others if margins[other] < margins[best]]
            roster = {str(each): self.templates[each] for each in [best, *worse[: size - 1]]}
            if self.verifier.decide(self.evidence, roster, self.challenge).accepted:
                member = int(best == speaker)
                rosters = math.comb(len(others), size - member)
                chances[member] += math.comb(len(worse), size - 1) / rosters
        return chances[0], chances[1]
