"""From cosines to margins. docs/voice.md says how each number was chosen."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from softer.identity.speaker.template import (
    UNWARPED,
    WARPS_SEMITONES,
    Crowd,
    Vectors,
    VoiceTemplate,
)

# The bars were set on answers up to this long. Longer speech gives a cleaner embedding, and so a
# higher cosine with strangers too: by a factor that `noise_s` describes, which is taken back out.
ANSWER_S = 4.0
CONTRASTS_DB = (26.0, 30.0)  # speech at a door is nearly all under these, studio speech mostly over
WORD_CONTRASTS_DB = (29.0, 33.0)  # the same for single words, which swing further
FEWEST_CHUNKS = 6  # fewer say too little of a person's consistency to lower their bar by it


@dataclass(frozen=True)
class Thresholds:
    """An engine's settings. Bars and steps are in the units of its score."""

    nearest_strangers: int  # how much of the cohort a voice is measured against
    attempt_weight: float  # of the attempt's own crowd in the score; the rest is the person's
    crowd_share: float  # how much of a crowd's mean cosine is subtracted
    by_spread: bool  # whether to divide by the crowd's spread too, as s-norm does
    semitone_price: float  # of matching a warped center
    noise_s: float  # speech this long gives an embedding that is half noise
    warped_chunks: int  # how many chunks of an enrollment are warped
    free_bar: float  # after enrollment on sentences
    quiet_step: float  # added to any bar for speech with no noise, in which all voices score higher
    # After enrollment on single words, the bar rises between these points with consistency.
    scripted_consistencies: tuple[float, float]
    scripted_bars: tuple[float, float]
    roster_step: float  # added each time the roster grows e-fold
    same_person: float  # the least score of added takes against the earlier ones
    typical_likeness: float  # these four: see two_voices.py
    least_kinship: float
    odd_piece_allowance: float
    word_allowance: float

    def scores(self, cosines: Vectors, attempt: Crowd, people: Sequence[VoiceTemplate]) -> Vectors:
        """For `(people, warps)` cosines: each person's score at their best warp."""
        means, spreads = np.array([(each.crowd.mean, each.crowd.spread) for each in people]).T
        as_attempt = cosines - self.crowd_share * attempt.mean
        as_person = cosines - self.crowd_share * means[:, None]
        if self.by_spread:
            as_attempt, as_person = as_attempt / attempt.spread, as_person / spreads[:, None]
        scores = self.attempt_weight * as_attempt + (1 - self.attempt_weight) * as_person
        best: Vectors = (scores - self.semitone_price * np.abs(WARPS_SEMITONES)).max(axis=1)
        return best

    def bars(
        self, people: Sequence[VoiceTemplate], roster_size: int, contrast_db: float = 0.0
    ) -> Vectors:
        """The least score that passes as each person."""
        consistencies = [p.consistency if p.chunks >= FEWEST_CHUNKS else 1.0 for p in people]
        scripted = np.interp(consistencies, self.scripted_consistencies, self.scripted_bars)
        scripted += np.interp(contrast_db, WORD_CONTRASTS_DB, (0, self.quiet_step))
        free = self.free_bar + np.interp(contrast_db, CONTRASTS_DB, (0, self.quiet_step))
        bars: Vectors = np.where([each.scripted for each in people], scripted, free)
        return bars + self.roster_step * math.log(roster_size)

    def likeness(self, speaker: VoiceTemplate, person: VoiceTemplate) -> float:
        """The score of the mean of all that `speaker` said, against `person`."""
        cosines = person.centers @ speaker.centers[UNWARPED]
        return float(self.scores(cosines[None], speaker.crowd, [person])[0])

    def too_alike(self, voice: VoiceTemplate, others: Sequence[VoiceTemplate]) -> list[bool]:
        """For each of the `others`: whether one of the two would pass as the other now and then."""
        bars = np.minimum(self.bars(others, roster_size=1), self.bars([voice], roster_size=1))
        return [
            bool(max(self.likeness(voice, other), self.likeness(other, voice)) >= bar)
            for other, bar in zip(others, bars, strict=True)
        ]

    def length_discount(self, speech_s: float) -> float:
        longer_s = max(speech_s, ANSWER_S)
        return math.sqrt((1 + self.noise_s / longer_s) / (1 + self.noise_s / ANSWER_S))


THRESHOLDS = {
    "neural": Thresholds(
        nearest_strangers=20,
        attempt_weight=0.2,
        crowd_share=0.5,
        by_spread=False,
        semitone_price=0.0,
        noise_s=1.0,
        warped_chunks=4,
        free_bar=0.515,
        quiet_step=0.0,
        scripted_consistencies=(0.80, 0.87),
        scripted_bars=(0.55, 0.61),
        roster_step=0.02,
        same_person=0.4,
        typical_likeness=0.6,
        least_kinship=0.62,
        odd_piece_allowance=0.2,
        word_allowance=0.14,
    ),
    "supervector": Thresholds(
        nearest_strangers=200,
        attempt_weight=0.5,
        crowd_share=1.0,
        by_spread=True,
        semitone_price=0.3,
        noise_s=4.0,
        warped_chunks=10,
        free_bar=6.6,
        quiet_step=2.6,
        scripted_consistencies=(0.63, 0.69),
        scripted_bars=(10.0, 13.8),
        roster_step=0.6,
        same_person=4.0,
        typical_likeness=0.3,
        least_kinship=0.65,
        odd_piece_allowance=0.72,
        word_allowance=0.3,
    ),
}
