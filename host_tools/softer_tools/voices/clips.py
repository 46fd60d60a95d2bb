"""Synthetic spoken digits from three Piper voices, for the demo and the tests."""

from collections.abc import Sequence
from functools import cache
from pathlib import Path

import numpy as np

from softer.audio.files import read_sound
from softer.audio.sound import SPEECH_RATE_HZ, Samples
from softer.identity.digits.script import SCRIPT

PEOPLE = ("ljspeech", "john")
STRANGER = "cori"  # also speaks the door's prompts, so cannot be enrolled
ENROLLMENT_TAKES = range(5)
ANSWER_TAKES = range(5, 8)
# Spoken in one breath, as is each string of the enrollment script.
CONNECTED_ANSWERS = (
    "38150", "77294", "60413", "91826", "45507", "28869", "13942", "06731", "84665", "52078",
    "99310", "41184", "67253", "20096", "75438", "32267", "89701", "16549", "04823", "53396",
)  # fmt: skip


def clip_path(voice: str, digits: str, take: int) -> Path:
    return Path(__file__).with_name(voice) / f"{digits}_{take}.opus"


@cache
def clip(voice: str, digits: str, take: int = 0) -> Samples:
    """One digit, or one connected string, as one channel at `SPEECH_RATE_HZ`."""
    sound = read_sound(clip_path(voice, digits, take))
    samples: Samples = sound.resampled(SPEECH_RATE_HZ).samples[0]
    samples.flags.writeable = False
    return samples


def say(
    voice: str, digits: str, rng: np.random.Generator, takes: Sequence[int] = ANSWER_TAKES
) -> Samples:
    """Any string, digit by digit with short pauses, each from one of `takes`."""
    if takes == ENROLLMENT_TAKES and digits in SCRIPT:
        return joined([clip(voice, digit, script_take(digits, digit)) for digit in digits], rng)
    return joined([clip(voice, digit, int(rng.choice(takes))) for digit in digits], rng)


def script_take(line: str, digit: str) -> int:
    """Which take of a digit a line of the script gets: a new one, as nobody repeats a waveform."""
    return "".join(SCRIPT[: SCRIPT.index(line)]).count(digit)


def joined(
    words: Sequence[Samples], rng: np.random.Generator, pause_s: tuple[float, float] = (0.03, 0.2)
) -> Samples:
    """Words at `SPEECH_RATE_HZ` in a row, with each pause drawn from the range `pause_s`."""
    parts = [words[0]]
    for word in words[1:]:
        parts += [np.zeros(round(rng.uniform(*pause_s) * SPEECH_RATE_HZ), np.float32), word]
    return np.concatenate(parts)
