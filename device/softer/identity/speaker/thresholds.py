"""From cosines to margins. The thresholds aim at 0.1 % false accepts at the simulated door."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from softer.audio.sound import Floats
from softer.identity.speaker.backend import CohortStats
from softer.identity.speaker.template import UNWARPED, WARPS_SEMITONES, VoiceTemplate

# The thresholds were set on answers up to this long. Longer speech gives a cleaner embedding, and
# so a higher cosine with impostors too. `length_discount` takes that back out.
ANSWER_S = 4.0
CLEAN_RANGE_DB = (26.0, 30.0)  # dynamic range: a door is under these, a studio mostly over
CLEAN_WORD_RANGE_DB = (29.0, 33.0)  # the same for single words, whose range is wider
FEWEST_SEGMENTS = 6  # fewer say too little of a person's consistency to lower their threshold


@dataclass(frozen=True)
class Thresholds:
    """An engine's settings. Thresholds and offsets are in the units of its score."""

    top_k: int  # how many of the most similar cohort voices normalize a score
    probe_weight: float  # of the probe's cohort statistics; the rest is the template's
    cohort_weight: float  # how much of the cohort's mean cosine is subtracted
    divide_by_std: bool  # as in s-norm; with the neural engine that makes the scale vary by corpus
    warp_penalty: float  # per semitone, for matching a warped centroid
    embedding_noise_s: float  # speech this long gives an embedding that is half noise; not fitted
    warped_segments: int  # how many segments of an enrollment are warped; fewer save time
    text_independent: float  # after enrollment on sentences
    clean_speech_offset: float  # added for speech with no noise, in which all voices score higher
    # After enrollment on single words, impostors say the same words, so the threshold is higher.
    # It rises between these points with consistency.
    text_dependent_consistencies: tuple[float, float]
    text_dependent: tuple[float, float]
    comparison_offset: float  # added each time the comparisons in an attempt grow e-fold
    same_person: float  # the least score of added takes against the earlier ones
    prior_similarity: float  # these four: see `segments.second_speaker`
    least_between_within: float
    small_cluster_allowance: float
    word_allowance: float

    def scores(
        self, cosines: Floats, probe: CohortStats, people: Sequence[VoiceTemplate]
    ) -> Floats:
        """For `(people, warps)` cosines: each person's score at their best warp."""
        means, stds = np.array([(each.cohort.mean, each.cohort.std) for each in people]).T
        t_norm = cosines - self.cohort_weight * probe.mean
        z_norm = cosines - self.cohort_weight * means[:, None]
        if self.divide_by_std:
            t_norm, z_norm = t_norm / probe.std, z_norm / stds[:, None]
        scores = self.probe_weight * t_norm + (1 - self.probe_weight) * z_norm
        best: Floats = (scores - self.warp_penalty * np.abs(WARPS_SEMITONES)).max(axis=1)
        return best

    def for_people(
        self, people: Sequence[VoiceTemplate], comparisons: int, dynamic_range_db: float = 0.0
    ) -> Floats:
        """The least score that passes as each person. Each comparison is a stranger's chance."""
        consistencies = [p.consistency if p.segments >= FEWEST_SEGMENTS else 1.0 for p in people]
        dependent = np.interp(consistencies, self.text_dependent_consistencies, self.text_dependent)
        dependent += np.interp(dynamic_range_db, CLEAN_WORD_RANGE_DB, (0, self.clean_speech_offset))
        independent = self.text_independent + np.interp(
            dynamic_range_db, CLEAN_RANGE_DB, (0, self.clean_speech_offset)
        )
        thresholds: Floats = np.where(
            [each.text_dependent for each in people], dependent, independent
        )
        return thresholds + self.comparison_offset * math.log(comparisons)

    def similarity(self, speaker: VoiceTemplate, person: VoiceTemplate) -> float:
        """The score of the mean of all that `speaker` said, against `person`."""
        cosines = person.centroids @ speaker.centroids[UNWARPED]
        return float(self.scores(cosines[None], speaker.cohort, [person])[0])

    def too_alike(self, voice: VoiceTemplate, others: Sequence[VoiceTemplate]) -> list[bool]:
        """For each of the `others`: whether one of the two would pass as the other now and then."""
        thresholds = np.minimum(
            self.for_people(others, comparisons=1), self.for_people([voice], comparisons=1)
        )
        return [
            bool(max(self.similarity(voice, other), self.similarity(other, voice)) >= threshold)
            for other, threshold in zip(others, thresholds, strict=True)
        ]

    def length_discount(self, speech_s: float) -> float:
        longer_s = max(speech_s, ANSWER_S)
        return math.sqrt(
            (1 + self.embedding_noise_s / longer_s) / (1 + self.embedding_noise_s / ANSWER_S)
        )


THRESHOLDS = {
    "neural": Thresholds(
        top_k=20,
        probe_weight=0.2,
        cohort_weight=0.5,
        divide_by_std=False,
        warp_penalty=0.0,
        embedding_noise_s=1.0,
        warped_segments=4,
        text_independent=0.515,
        clean_speech_offset=0.0,
        text_dependent_consistencies=(0.80, 0.87),
        text_dependent=(0.55, 0.61),
        comparison_offset=0.02,
        same_person=0.4,
        prior_similarity=0.6,
        least_between_within=0.62,
        small_cluster_allowance=0.2,
        word_allowance=0.14,
    ),
    "supervector": Thresholds(
        top_k=200,
        probe_weight=0.5,
        cohort_weight=1.0,
        divide_by_std=True,
        warp_penalty=0.3,
        embedding_noise_s=4.0,
        warped_segments=10,
        text_independent=6.6,
        clean_speech_offset=2.6,
        text_dependent_consistencies=(0.63, 0.69),
        text_dependent=(10.0, 13.8),
        comparison_offset=0.6,
        same_person=4.0,
        prior_similarity=0.3,
        least_between_within=0.65,
        small_cluster_allowance=0.72,
        word_allowance=0.3,
    ),
}
