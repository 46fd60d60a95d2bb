"""Compare two enrollments: are they of one person, and could the door confuse them?"""

from collections.abc import Sequence

import numpy as np

from softer.audio.sound import Floats
from softer.identity.decision import FALSE_ACCEPTS_PER_VISIT
from softer.identity.speaker.backend import ScoringBackend, threshold
from softer.identity.speaker.template import UNWARPED, VoiceProbe, VoiceTemplate

_ANSWER_S, _ANSWER_SNR_DB = 2.5, 25.0  # five digits at a quiet door


def could_be_one_person(backend: ScoringBackend, new: VoiceTemplate, old: VoiceTemplate) -> bool:
    """Whether that is likelier than not."""
    return bool(backend.llrs(_as_answer(new), [old])[0] >= 0)


def too_alike(
    backend: ScoringBackend, voice: VoiceTemplate, others: Sequence[VoiceTemplate]
) -> list[bool]:
    """For each of the `others`: whether one of the two would pass as the other now and then."""
    alike = too_alike_pairs(backend, [voice], others) if others else []
    return [(0, column) in alike for column in range(len(others))]


def too_alike_pairs(
    backend: ScoringBackend, rows: Sequence[VoiceTemplate], columns: Sequence[VoiceTemplate]
) -> list[tuple[int, int]]:
    """The indices of each pair that is `too_alike`. Neither list may be empty."""
    llrs = np.maximum(_llrs(backend, rows, columns), _llrs(backend, columns, rows).T)
    return [(i, j) for i, j in np.argwhere(llrs >= threshold(FALSE_ACCEPTS_PER_VISIT)).tolist()]


def _llrs(
    backend: ScoringBackend, speakers: Sequence[VoiceTemplate], people: Sequence[VoiceTemplate]
) -> Floats:
    return np.array([backend.llrs(_as_answer(each), people) for each in speakers])


def _as_answer(template: VoiceTemplate) -> VoiceProbe:
    """The mean of all that they said, which matches better than most single answers do."""
    return VoiceProbe(template.centroids[UNWARPED], _ANSWER_S, _ANSWER_SNR_DB, narrowband=0.0)
