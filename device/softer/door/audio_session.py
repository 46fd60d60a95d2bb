"""The door's use of its loudspeaker and microphones: ranging, prompting and listening."""

import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace

import numpy as np

from softer.acoustics.bank import Bank
from softer.acoustics.ranging import PingTrain, Presence, Range, Ranger, ping_train, train_recorded
from softer.acoustics.sonar import sonar_period, steady_sonar
from softer.audio.sound import DOOR_RATE_HZ, Samples
from softer.door.ports import LONGEST_LATENCY_S, Audio
from softer.door.prompts import Cue, Prompts
from softer.door.trigger import Refused
from softer.errors import Fault
from softer.identity.decision import Reason
from softer.identity.digits.template import DigitTemplate
from softer.identity.endpointer import Endpointer, EndpointState
from softer.identity.liveness.liveness_check import LEAST_LISTENING_S
from softer.identity.screening import check_amount, check_channels
from softer.identity.take import Speech

BLOCK_S = 0.02  # how often the end of an answer or of an echo is looked for
AMBIENT_S = 0.5
APPROACH_S = 6.0  # time to lean in after pressing the button
BETWEEN_PINGS_S = 0.2
BETWEEN_HINTS_S = 2.0
RANGE_RETRIES = 2  # a crackle or a raindrop can hide a face from one ping train

_STEADY_BLOCKS = 3  # of the sonar, just before a ping. A block is a whole number of its periods.
UNCALIBRATED = "this door is not calibrated; run `softer calibrate`"
_NO_ANSWER = {EndpointState.NOTHING: Reason.NO_ANSWER, EndpointState.ENDLESS: Reason.ENDLESS_NOISE}


@dataclass(frozen=True, eq=False)
class Answer:
    state: EndpointState
    endpointer: Endpointer
    recording: Samples
    closing: Range  # people lean in as the door speaks, so this is where they answered from

    @property
    def refusal(self) -> Reason | None:
        """Why there is nothing to check, if so."""
        left = None if self.closing.presence is Presence.FACE else Reason.FACE_LEFT
        return _NO_ANSWER.get(self.state, left)

    def speech(self) -> Speech:
        """What was said, screened like any file. Raise `BadAudio` if it cannot be used."""
        speech = self.endpointer.speech(self.closing.distance_m)
        check_channels(self.recording, speech.label)
        check_amount(speech)
        return speech


class AudioSession:
    """Every deadline is counted in captured samples, so each step ends even if the clock jumps."""

    def __init__(self, audio: Audio, prompts: Prompts, rng: np.random.Generator) -> None:
        self.device = audio
        self.prompts = prompts
        self._rng = rng
        self._bank: Bank | None = None
        self._ranger: Ranger | None = None
        self.elapsed_s = 0.0
        self._canceled: Callable[[], bool] = lambda: False
        self._sonar_until_s = 0.0  # infinite while it runs

    def use_bank(self, bank: Bank) -> None:
        if bank is not self._bank:
            self._bank, self._ranger = bank, Ranger(bank.rig, bank.empty_scene)

    @contextmanager
    def until(self, canceled: Callable[[], bool]) -> Iterator[None]:
        """Within the block, any step raises `Refused` once `canceled` is true."""
        self._canceled = canceled
        try:
            yield
        finally:
            self._canceled = lambda: False

    @contextmanager
    def sonar(self, distance_m: float) -> Iterator[None]:
        """Within the block, the sonar sounds at the level for a face at this distance."""
        self._sonar_until_s = math.inf
        self.device.loop(sonar_period(distance_m))
        try:
            yield
        finally:
            self._stop_sonar()

    def let_sonar_end(self) -> None:
        """Stop it, and wait for the last of it to pass the microphones."""
        self._stop_sonar()
        if self.elapsed_s < self._sonar_until_s:
            self.device.discard()
            self.record(LONGEST_LATENCY_S)

    def record(self, duration_s: float) -> Samples:
        if self._canceled():
            raise Refused(Reason.CANCELED)
        self.elapsed_s += duration_s
        return self.device.read(round(duration_s * DOOR_RATE_HZ))

    def ambient(self) -> Samples:
        return self.record(AMBIENT_S)

    def say(self, samples: Samples) -> Samples:
        """Play, and let it pass the microphones, so that it is no part of what is heard next."""
        self.device.discard()
        self.device.play(samples)
        return self.record(len(samples) / DOOR_RATE_HZ + LONGEST_LATENCY_S)

    def cue(self, cue: Cue) -> None:
        self.say(self.prompts.cue(cue))

    def invite(self, digits: str | None) -> Samples:
        """Ask for an answer, and return what was recorded meanwhile."""
        least_s = LEAST_LISTENING_S if self._sonar_on else 0.0
        return self.say(self.prompts.invitation(digits, least_s))

    def ping(self) -> PingTrain:
        self.let_sonar_end()
        self.device.discard()
        return self._send_ping()

    def range(self) -> Range:
        train = self.ping()
        return self.measure(self._await_echo(train, []), train)

    def find_face(self, on_range: Callable[[Range], None] = lambda _: None) -> Range:
        """Ping until a face is in range or time is up, saying "closer" or "further" meanwhile."""
        began_s = self.elapsed_s
        next_hint_s = began_s + BETWEEN_HINTS_S / 2
        while True:
            found = self.range()
            on_range(found)
            if found.presence is Presence.FACE or self.elapsed_s - began_s > APPROACH_S:
                return found
            if self.elapsed_s >= next_hint_s:
                self.cue(Cue.FURTHER if found.presence is Presence.TOO_CLOSE else Cue.CLOSER)
                next_hint_s = self.elapsed_s + BETWEEN_HINTS_S
            else:
                self.record(BETWEEN_PINGS_S)

    def listen(
        self,
        ambient: Samples,
        digits: str | None,
        templates: Sequence[DigitTemplate] = (),
        on_block: Callable[[Samples], None] = lambda _: None,
        on_ending: Callable[[Speech], object] = lambda _: None,
    ) -> Answer:
        """Hear an answer out, and range the face that gave it.

        The closing ping, which ranges the face again, is sent as soon as the answer seems over.
        Until its echo is back and the end is confirmed, `on_ending` may work on the speech.
        """
        endpointer = Endpointer(ambient, digits, templates)
        blocks: list[Samples] = []
        state, train, pinged_at = EndpointState.MORE, None, 0
        while state is EndpointState.MORE:
            blocks.append(self.record(BLOCK_S))
            on_block(blocks[-1])
            state = endpointer.feed(blocks[-1])
            if not endpointer.ending:
                train = None
            elif train is None:
                train, pinged_at = self._send_ping(), len(blocks)
                on_ending(endpointer.speech(math.nan))
        recording = np.concatenate(blocks, axis=1)
        if train is None:
            return Answer(state, endpointer, recording, Range(Presence.EMPTY, math.nan))
        return Answer(state, endpointer, recording, self._closing_range(train, blocks, pinged_at))

    def _closing_range(self, train: PingTrain, blocks: list[Samples], pinged_at: int) -> Range:
        """The sonar goes on in case the visitor does, so it is taken out of the ping's echo."""
        sonar: Samples | float = 0.0
        if self._sonar_on:
            before = np.concatenate(blocks[pinged_at - _STEADY_BLOCKS : pinged_at], axis=1)
            sonar = steady_sonar(before, blocks[0].shape[1])
        echo = self._await_echo(train, blocks[pinged_at:], sonar)
        # On a slow machine the endpointer lags the card, and the ping lands later than sought.
        found = self.measure(echo, train) if train_recorded(echo, train) else self.range()
        for _ in range(RANGE_RETRIES):
            if found.presence is Presence.EMPTY:
                found = self.range()
        return found

    @property
    def _sonar_on(self) -> bool:
        return self._sonar_until_s == math.inf

    def _stop_sonar(self) -> None:
        if self._sonar_on:
            self.device.loop(None)
            self._sonar_until_s = self.elapsed_s + LONGEST_LATENCY_S

    def _send_ping(self) -> PingTrain:
        train = ping_train(self._rng)
        self.device.play(train.samples)
        return train

    def _await_echo(
        self, train: PingTrain, blocks: list[Samples], sonar: Samples | float = 0.0
    ) -> Samples:
        """Add to the `blocks` captured since a ping until they hold it, or it is overdue."""
        shortest = math.ceil(len(train.samples) / DOOR_RATE_HZ / BLOCK_S)
        while True:
            if len(blocks) >= shortest:
                recording = np.concatenate([block - sonar for block in blocks], axis=1)
                overdue = (len(blocks) - shortest) * BLOCK_S > LONGEST_LATENCY_S
                if overdue or train_recorded(recording, train):
                    return recording
            blocks.append(self.record(BLOCK_S))

    def measure(self, recording: Samples, train: PingTrain) -> Range:
        if self._bank is None or self._ranger is None:
            raise Fault(UNCALIBRATED)
        return within_span(self._ranger.measure(recording, train), self._bank)


def within_span(found: Range, bank: Bank) -> Range:
    """A face beyond what the bank serves is out of range."""
    nearest_m, furthest_m = bank.span_m
    if found.presence is Presence.FACE and not nearest_m <= found.distance_m <= furthest_m:
        outside = Presence.TOO_CLOSE if found.distance_m < nearest_m else Presence.TOO_FAR
        return replace(found, presence=outside)
    return found
