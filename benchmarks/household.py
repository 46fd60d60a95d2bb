"""Five people enrolled at a simulated door, for every benchmark to use."""

from dataclasses import replace
from datetime import UTC, datetime
from functools import partial
from itertools import cycle, islice
from pathlib import Path

import numpy as np

from softer.door.people import Person
from softer.identity.digits.script import SCRIPT
from softer.identity.verifier import Verifier
from softer.identity.voice.engines import load_engine
from softer.records import pack
from softer.sound import SPEECH_RATE_HZ, Sound
from softer.store.store import Store
from softer_tools.evaluation.corpus import read_corpus, read_voice
from softer_tools.simulation.bench import Bench
from softer_tools.voices import clips

USUAL_PEOPLE = 5
USUAL_PAUSE_S = (0.03, 0.2)
SLOW_PAUSE_S = (0.6, 1.0)


class Household:
    """`words[name](digit)` lists a person's takes: the first five enroll, and the rest answer."""

    def __init__(self, model: Path, digits: Path | None, attempts: int) -> None:
        self.model = model
        self.attempts = attempts
        self.rng = np.random.default_rng(0)
        self.bench = Bench()
        self.bank = replace(self.bench.bank, simulated=False)  # softerd takes no other
        self.verifier = Verifier(load_engine("neural", model), self.bank)
        if digits is None:
            self.description = "Synthetic digits"
            self.words = {voice: partial(_synthetic, voice) for voice in clips.PEOPLE}
        else:
            self.description = f"Real digits from {digits.name}"
            speakers = read_corpus(digits).speakers[:USUAL_PEOPLE]
            self.words = {each.name: partial(_recorded, each.takes_of) for each in speakers}
        self.templates = {name: pack(self._enroll(name)) for name in self.words}

    def say(
        self,
        name: str,
        digits: str,
        pause_s: tuple[float, float] = USUAL_PAUSE_S,
        enrolling: bool = False,
    ) -> Sound:
        words = []
        for digit in digits:
            takes = self.words[name](digit)
            enrolled = min(5, len(takes) - 1)
            takes = takes[:enrolled] if enrolling else takes[enrolled:]
            words.append(takes[self.rng.integers(len(takes))])
        return Sound(clips.joined(words, self.rng, pause_s)[None], SPEECH_RATE_HZ)

    def roster(self, people: int) -> dict[str, bytes]:
        """Beyond the real people, copies of them: a copy costs as much to score as a stranger."""
        copies = islice(cycle(self.templates.values()), people - len(self.templates))
        return self.templates | {f"copy {number}": each for number, each in enumerate(copies)}

    def move_into(self, store: Store, people: int = USUAL_PEOPLE) -> None:
        with store.transaction():
            store.install_bank(self.bank.to_bytes())
            for name, template in self.roster(people).items():
                store.put_person(Person(name, "neural", True, datetime.now(UTC)), template)

    def _enroll(self, name: str):
        voices = {digits: self.say(name, digits, enrolling=True) for digits in SCRIPT}
        takes = [self.bench.take(voices[digits], self.rng, digits=digits) for digits in SCRIPT]
        return self.verifier.enroll(takes)


def _synthetic(voice, digit):
    takes = (*clips.ENROLMENT_TAKES, *clips.ANSWER_TAKES)
    return [clips.clip(voice, digit, take) for take in takes]


def _recorded(takes_of, digit):
    return [read_voice(path) for path in takes_of(digit)]
