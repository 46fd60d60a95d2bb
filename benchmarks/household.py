"""Five people enrolled at a simulated door, for every benchmark to use."""

from dataclasses import replace
from datetime import UTC, datetime
from itertools import cycle, islice, product
from pathlib import Path

import numpy as np

from softer.audio.sound import SPEECH_RATE_HZ, Sound
from softer.door.access import Person
from softer.identity.digits.script import DIGITS, SCRIPT
from softer.identity.serialization import pack
from softer.identity.speaker.engines import load_engine
from softer.identity.verifier import Verifier
from softer.store.store import Store
from softer_tools.evaluation.corpus import Speaker, read_corpus, read_voice
from softer_tools.evaluation.endpointing import words_of
from softer_tools.evaluation.utterances import answer_takes, script_takes
from softer_tools.simulation.bench import Bench
from softer_tools.voices import clips

USUAL_PEOPLE = 5
USUAL_PAUSE_S = (0.03, 0.2)
SLOW_PAUSE_S = (0.6, 1.0)


class Household:
    """Five speakers from a corpus of digits or, without one, the two synthetic voices."""

    def __init__(self, model: Path, digits: Path | None, attempts: int) -> None:
        self.model = model
        self.attempts = attempts
        self.rng = np.random.default_rng(0)
        self.bench = Bench()
        self.bank = replace(self.bench.bank, simulated=False)  # softerd takes no other
        self.verifier = Verifier(load_engine("neural", model), self.bank)
        if digits is None:
            self.description = "Synthetic digits"
            speakers = map(_synthetic, clips.PEOPLE)
        else:
            self.description = f"Real digits from {digits.name}"
            speakers = read_corpus(digits).speakers[:USUAL_PEOPLE]
        self.speakers = {speaker.name: speaker for speaker in speakers}
        self.templates = {name: pack(self._enroll(each)) for name, each in self.speakers.items()}

    def say(self, name: str, digits: str, pause_s: tuple[float, float] = USUAL_PAUSE_S) -> Sound:
        return self._joined(answer_takes(self.speakers[name], digits, self.rng), pause_s)

    def roster(self, people: int) -> dict[str, bytes]:
        """Beyond the real people, copies of them: a copy costs as much to score as a stranger."""
        copies = islice(cycle(self.templates.values()), people - len(self.templates))
        return self.templates | {f"copy {number}": each for number, each in enumerate(copies)}

    def move_into(self, store: Store, people: int = USUAL_PEOPLE) -> None:
        with store.transaction():
            store.install_bank(self.bank.to_bytes())
            for name, template in self.roster(people).items():
                store.put_person(Person(name, "neural", True, datetime.now(UTC)), template)

    def _enroll(self, speaker: Speaker):
        voices = {line: self._joined(script_takes(speaker, line), USUAL_PAUSE_S) for line in SCRIPT}
        takes = [self.bench.take(voices[line], self.rng, digits=line) for line in SCRIPT]
        return self.verifier.enroll(takes)

    def _joined(self, takes: list[Path], pause_s: tuple[float, float]) -> Sound:
        # Without the silence around each take, so that `pause_s` alone sets the pace.
        words = [np.concatenate(words_of(read_voice(take))) for take in takes]
        return Sound(clips.joined(words, self.rng, pause_s)[None], SPEECH_RATE_HZ)


def _synthetic(voice: str) -> Speaker:
    takes = product(DIGITS, (*clips.ENROLLMENT_TAKES, *clips.ANSWER_TAKES))
    return Speaker(voice, tuple(clips.clip_path(voice, digit, take) for digit, take in takes))
