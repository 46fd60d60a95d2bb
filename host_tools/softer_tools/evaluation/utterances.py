"""What each speaker of a corpus says, to enroll and to get in. No clip serves for both."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from softer.identity.digits.script import CHALLENGE_LENGTH, DIGITS, SCRIPT
from softer.sound import SPEECH_RATE_HZ, Sound
from softer_tools.evaluation.corpus import Speaker, read_voice
from softer_tools.evaluation.run import Run
from softer_tools.voices.clips import joined

ANSWERS = 300  # from a corpus of digits, shared among its speakers
FEWEST_ANSWERS = 10  # from each of them
_ENROLLMENT_TAKES = "".join(SCRIPT).count("0")  # the door's script asks for each digit this often


@dataclass(frozen=True, eq=False)
class Utterance:
    voice: Sound
    digits: str | None = None


def enrolment_utterances(run: Run, speaker: Speaker) -> list[Utterance]:
    """The first clips or, in a corpus of digits, the door's own script from the first takes."""
    if not run.corpus.of_digits:
        return [_spoken([clip], run.rng()) for clip in speaker.enrolment_clips]
    takes = {digit: _split(speaker, digit)[0] for digit in DIGITS}
    utterances = []
    for line, digits in enumerate(SCRIPT):
        said = "".join(SCRIPT[:line])
        clips = [takes[digit][said.count(digit) % len(takes[digit])] for digit in digits]
        utterances.append(_spoken(clips, run.rng("script", speaker.name, line), digits))
    return utterances


def attempt_utterances(run: Run, speaker: Speaker, most: int | None = None) -> list[Utterance]:
    """The other clips or, in a corpus of digits, random answers made of the other takes."""
    if not run.corpus.of_digits:
        return [_spoken([clip], run.rng()) for clip in speaker.test_clips[:most]]
    takes = {digit: _split(speaker, digit)[1] for digit in DIGITS}
    utterances = []
    for answer in range(most or max(ANSWERS // len(run.corpus.speakers), FEWEST_ANSWERS)):
        rng = run.rng("answer", speaker.name, answer)
        digits = "".join(rng.choice(list(DIGITS), CHALLENGE_LENGTH))
        clips = [takes[digit][int(rng.integers(len(takes[digit])))] for digit in digits]
        utterances.append(_spoken(clips, rng, digits))
    return utterances


def _split(speaker: Speaker, digit: str) -> tuple[Sequence[Path], Sequence[Path]]:
    """A third of the takes, or at least one, are held out."""
    takes = speaker.takes_of(digit)
    enrolled = min(_ENROLLMENT_TAKES, len(takes) - max(1, len(takes) // 3))
    return takes[:enrolled], takes[enrolled:]


def _spoken(
    clips: Sequence[Path], rng: np.random.Generator, digits: str | None = None
) -> Utterance:
    voice = joined([read_voice(clip) for clip in clips], rng)
    return Utterance(Sound(voice[None], SPEECH_RATE_HZ), digits)
