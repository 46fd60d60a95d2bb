"""What is kept of a voice: vectors and statistics, never audio."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from softer.audio.sound import Floats
from softer.identity.serialization import stored_as
from softer.identity.speaker.backend import CohortStats

WARPS_SEMITONES = (-2, -1, 0, 1, 2)  # about as far as a cold or a morning moves a voice
UNWARPED = WARPS_SEMITONES.index(0)


@dataclass(frozen=True, eq=False)
class VoiceProbe:
    """One utterance's embedding, before any projection or scoring."""

    embedding: Floats
    speech_s: float
    dynamic_range_db: float = 0.0  # high where there was little noise; measured only if it is used


@dataclass(frozen=True, eq=False)
class VoiceTemplate:
    model_id: str
    sums: Floats  # (warps, dimensions): of the segments' unit vectors, so that more can be added
    segments: int = stored_as("chunks")  # how many are in the sums
    centroids: Floats = stored_as("centres")  # the sums at unit length
    cohort: CohortStats = stored_as("crowd")  # of the unwarped centroid
    # Enrolled on single words or on narrowband speech, either of which raises impostors' scores.
    text_dependent: bool = stored_as("scripted")

    @cached_property
    def consistency(self) -> float:
        """The cosine that one more segment like the others would have with the centroid.

        The length of a sum of n unit vectors gives their mean cosine p with each other, and a new
        one then scores p·n / length. One segment says nothing, which gives zero.
        """
        length = float(np.linalg.norm(self.sums[UNWARPED]))
        return (length**2 - self.segments) / max(self.segments - 1, 1) / length
