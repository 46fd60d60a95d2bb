"""What is kept of a voice: vectors and statistics, never audio."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from softer.identity.serialization import stored_as

Vectors = NDArray[np.float32]

WARPS_SEMITONES = (-2, -1, 0, 1, 2)  # about as far as a cold or a morning moves a voice
UNWARPED = WARPS_SEMITONES.index(0)


@dataclass(frozen=True, eq=False)
class VoiceProbe:
    """One utterance as the embedder heard it, before any projection or scoring."""

    embedding: Vectors
    speech_s: float
    contrast_db: float = 0.0  # high where there was little noise; measured only if it is used


@dataclass(frozen=True)
class Crowd:
    """The cosines between one voice and the nearest strangers in the cohort."""

    mean: float
    spread: float


@dataclass(frozen=True, eq=False)
class VoiceTemplate:
    model_id: str
    chunks: int  # answer-length pieces of speech so far
    sums: Vectors  # (warps, dimensions): of their unit vectors, so that more can be added
    centers: Vectors = stored_as("centres")  # the same at unit length
    crowd: Crowd = stored_as("crowd")  # of the unwarped center
    scripted: bool = stored_as(
        "scripted"
    )  # on single words or on telephone-band sound, which an impostor could share

    @cached_property
    def consistency(self) -> float:
        """The cosine that one more chunk like the others would have with the center.

        The length of a sum of n unit vectors gives their mean cosine p with each other, and a new
        one then scores p·n / length. One chunk says nothing, which gives zero.
        """
        length = float(np.linalg.norm(self.sums[UNWARPED]))
        return (length**2 - self.chunks) / max(self.chunks - 1, 1) / length
