"""A stranger says the right digits, and plays a recording of a member to lend them its voice.

The recording comes from the stranger's own mouth position, undistorted, which is the best that any
loudspeaker could do. Where all of it is played within an answer, it is reversed, to hold a
voice but no digits.
"""

from collections.abc import Callable, Sequence
from functools import partial
from itertools import count, cycle

import numpy as np

from softer.audio.sound import SPEECH_RATE_HZ, Floats, Samples, Sound
from softer.door.policy import Policy
from softer.identity.decision import passes
from softer.identity.digits.script import CHALLENGE_LENGTH
from softer.identity.speaker.projection import unit
from softer.identity.verifier import Verifier
from softer_tools.evaluation.corpus import Speaker
from softer_tools.evaluation.endpointing import words_of
from softer_tools.evaluation.live_door import live_door
from softer_tools.evaluation.run import Run
from softer_tools.evaluation.utterances import answer_to, attempt_utterances, draw_digits
from softer_tools.evaluation.visits import DoorSetup, enrollment_speeches, person_of
from softer_tools.simulation.site import at_level

# From the stranger's digits, the member's recording and the number of the answer, to what is heard.
Attack = Callable[[Samples, Samples, int], Samples]
_PIECE_FRAMES = round(0.12 * SPEECH_RATE_HZ)


def _interleaved(digits: Samples, recording: Samples, _: int) -> Samples:
    words = words_of(digits)
    fillers = np.array_split(recording[::-1], len(words))
    return np.concatenate([part for pair in zip(fillers, words, strict=True) for part in pair])


def _one_digit_replaced(digits: Samples, recording: Samples, _: int) -> Samples:
    """By one of the member's, unreversed, as four right digits are enough."""
    kept = np.array_split(np.concatenate(words_of(digits)), CHALLENGE_LENGTH)[:-1]
    return np.concatenate([*kept, np.array_split(recording, CHALLENGE_LENGTH)[-1]])


def _ending_each_word(digits: Samples, recording: Samples, _: int) -> Samples:
    """Its loudest pieces, each too short to spoil the transcript."""
    pieces = recording[: len(recording) // _PIECE_FRAMES * _PIECE_FRAMES].reshape(-1, _PIECE_FRAMES)
    loudest = pieces[np.argsort(-pieces.std(axis=1))] * np.hanning(_PIECE_FRAMES) ** 0.25
    pause = np.zeros(SPEECH_RATE_HZ // 5)
    words = zip(words_of(digits), cycle(loudest))
    return np.concatenate([part for pair in words for part in (*pair, pause)], dtype=np.float32)


ATTACKS: dict[str, Attack] = {
    "no recording": lambda digits, *_: digits,
    "as the first answer": lambda digits, recording, answer: digits if answer else recording,
    "before the digits": lambda digits, recording, _: np.concatenate([recording[::-1], digits]),
    "in place of the last digit": _one_digit_replaced,
    "0.12 s of it after each digit": _ending_each_word,
    "between the digits": _interleaved,
    "under the digits": lambda digits, recording, _: (
        digits + np.resize(recording[::-1], len(digits))
    ),
}


def most_alike(run: Run, victims: Sequence[Speaker]) -> list[tuple[Speaker, Speaker]]:
    """Each victim, with the speaker of the corpus who sounds most like them."""
    voices = np.array(run.map("finding strangers", partial(_voice, run), run.corpus.speakers))
    similarity = voices @ voices.T - 2 * np.eye(len(voices))
    nearest = dict(zip(run.corpus.speakers, similarity.argmax(axis=1), strict=True))
    return [(victim, run.corpus.speakers[nearest[victim]]) for victim in victims]


def attack(run: Run, visits: int, pair: tuple[Speaker, Speaker]) -> list[Floats]:
    """For each attack, `(visits, 2)`: whether any answer passed the digits, and the door opened."""
    victim, stranger = pair
    engine, bench = run.engine("neural"), DoorSetup().bench(run.seed)
    template = Verifier(engine, bench.bank).enroll(enrollment_speeches(run, DoorSetup(), victim))

    def said(who: Speaker, digits: str, rng: np.random.Generator) -> Samples:
        return at_level(answer_to(who, digits, rng).voice, SPEECH_RATE_HZ)

    with live_door(engine, bench, {"victim": template}, Policy(adaptation=False), 0) as door:

        def admitted(name: str, number: int) -> list[bool]:
            rng, answers = run.rng("lending", victim.name, name, number), count()
            recording = np.concatenate(words_of(said(victim, draw_digits(rng), rng)))

            def reply(digits: str) -> Sound:
                heard = ATTACKS[name](said(stranger, digits, rng), recording, next(answers))
                return Sound(heard[np.newaxis], SPEECH_RATE_HZ)

            pose = person_of(run, stranger).returning(rng).pose(rng)
            outcome, _ = door.visit(reply, pose, rng)
            decisions = [each.decision for each in (outcome, outcome.first_answer) if each]
            return [any(passes(d.scores.digits) for d in decisions), outcome.decision.accepted]

        return [np.array([admitted(name, n) for n in range(visits)], float) for name in ATTACKS]


def _voice(run: Run, who: Speaker) -> Floats:
    spoken = [each.voice.samples[0] for each in attempt_utterances(run, who, 2)]
    return unit(run.engine("neural").embed(np.concatenate(spoken)))
