"""Cut and join enrollment takes into pieces about as long as an answer."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import soxr

from softer.audio.sound import SPEECH_RATE_HZ, Samples
from softer.identity.take import Speech

LONGEST_CHUNK_S = 5.0  # a sentence
SHORTEST_CHUNK_S = 1.0  # five digits from the quickest talkers
WORDS_PER_CHUNK = 5  # as in a challenge
SHORTEST_PART_S = 1.2  # of a split chunk; less says too little about who is speaking
LONGEST_WORD_S = 1.2  # between pauses: digits said one by one last 0.5–0.8 s, read speech 1–3.6 s


@dataclass(frozen=True, eq=False)
class Piece:
    samples: Samples
    label: str  # of the take that it came from


def voice_of(speech: Speech) -> Samples:
    """The nearer microphone alone: the sum of both would be comb-filtered."""
    voice: Samples = speech.voiced[0]
    return voice


def chunks(speeches: Sequence[Speech]) -> list[Samples]:
    """Long takes are cut. Single words are shuffled and joined, as files come sorted by digit."""
    words = [voice_of(speech) for speech in speeches if is_word(speech)]
    found = [chunk for speech in speeches if not is_word(speech) for chunk in cut(voice_of(speech))]
    if words:
        order = np.random.default_rng(0).permutation(len(words))
        groups = np.array_split(order, max(1, len(words) // WORDS_PER_CHUNK))
        found += [np.concatenate([words[index] for index in group]) for group in groups]
    return found


def parts(speeches: Sequence[Speech]) -> list[Piece]:
    """The shortest pieces that still tell voices apart. None spans two takes."""
    found = []
    for speech in speeches:
        for chunk in cut(voice_of(speech)):
            halved = len(chunk) >= 2 * SHORTEST_PART_S * SPEECH_RATE_HZ and not is_word(speech)
            found += [Piece(part, speech.label) for part in np.array_split(chunk, 1 + halved)]
    return found


def are_words(speeches: Sequence[Speech]) -> bool:
    """Whether any take is known to be digits, or the takes sound like a list of single words."""
    lengths = np.array([stop - start for speech in speeches for start, stop in speech.spans])
    typical_s = float(np.average(lengths, weights=lengths)) / SPEECH_RATE_HZ
    return typical_s < LONGEST_WORD_S or any(speech.digits for speech in speeches)


def cut(samples: Samples, longest_s: float = LONGEST_CHUNK_S) -> list[Samples]:
    return np.array_split(samples, math.ceil(len(samples) / SPEECH_RATE_HZ / longest_s))


def warped(samples: Samples, semitones: float) -> Samples:
    """Resampled, so that the formants move along with the pitch."""
    faster: Samples = soxr.resample(samples, SPEECH_RATE_HZ * 2 ** (semitones / 12), SPEECH_RATE_HZ)
    return faster


def is_word(speech: Speech) -> bool:
    return len(speech.digits or "") == 1 or speech.voiced_s < SHORTEST_CHUNK_S
