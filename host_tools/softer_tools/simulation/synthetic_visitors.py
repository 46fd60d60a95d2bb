"""The synthetic voices as visitors: how they enroll, answer, and are imitated."""

import numpy as np

from softer.audio.sound import SPEECH_RATE_HZ, Samples, Sound
from softer.errors import BadInput
from softer.identity.digits.script import CHALLENGE_LENGTH, DIGITS, SCRIPT
from softer.identity.take import Take
from softer_tools.simulation.bench import Bench
from softer_tools.simulation.visitor import Responder
from softer_tools.simulation.voice_changes import shift_pitch
from softer_tools.voices import clips

VOICES = (*clips.PEOPLE, clips.STRANGER)
_CONNECTED_LINES = 3


def enrollment_takes(voice: str, bench: Bench, rng: np.random.Generator) -> list[Take]:
    """The script digit by digit, and its first lines again in one breath."""
    lines = [(clips.say(voice, digits, rng, clips.ENROLLMENT_TAKES), digits) for digits in SCRIPT]
    lines += [(clips.clip(voice, digits), digits) for digits in SCRIPT[:_CONNECTED_LINES]]
    return [bench.take(_sound(samples), rng, digits=digits) for samples, digits in lines]


def answering(voice: str, rng: np.random.Generator, semitones: float = 0.0) -> Responder:
    """Repeats the door's digits, in takes that no enrollment used; if it asks none, says any."""
    _require(voice)

    def reply(digits: str) -> Sound:
        takes = clips.ENROLLMENT_TAKES if digits in SCRIPT else clips.ANSWER_TAKES
        samples = clips.say(voice, digits or _any_digits(rng), rng, takes)
        return shift_pitch(_sound(samples), semitones)

    return reply


def replaying(voice: str, rng: np.random.Generator, semitones: float = 0.0) -> Responder:
    """Whatever is asked, gives this voice's answer to an earlier challenge."""
    recording = answering(voice, rng, semitones)(_any_digits(rng))
    return lambda _: recording


def _sound(samples: Samples) -> Sound:
    return Sound(samples[None], SPEECH_RATE_HZ)


def _any_digits(rng: np.random.Generator) -> str:
    return "".join(rng.choice(list(DIGITS), CHALLENGE_LENGTH))


def _require(voice: str) -> None:
    if voice not in VOICES:
        raise BadInput(f"no synthetic voice is called {voice!r}; choose from {', '.join(VOICES)}")
