"""The door's own state machine, store and endpointer in a closed loop with the simulator.

It is the daemon without its threads, sockets and strike, so that every run gives the same figures.
"""

import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from softer.audio.sound import SPEECH_RATE_HZ, Samples, Sound
from softer.door.access import Person
from softer.door.attempt import run_attempt
from softer.door.audio_session import Answer, AudioSession
from softer.door.controller import Controller
from softer.door.events import Kind, Way
from softer.door.policy import Policy
from softer.door.prompts import Prompts
from softer.door.snapshot import Snapshots
from softer.door.trigger import Outcome, Trigger
from softer.errors import BadAudio, Fault
from softer.identity.decision import Reason
from softer.identity.digits.script import CHALLENGE_LENGTH, DIGITS
from softer.identity.serialization import pack
from softer.identity.speaker.engines import VoiceEngine
from softer.identity.take import Speech
from softer.identity.verifier import Roster
from softer.store.store import Store
from softer_tools.evaluation.utterances import draw_digits
from softer_tools.simulation.bench import Bench
from softer_tools.simulation.clock import SimulatedClock
from softer_tools.simulation.door import SimulatedDoor
from softer_tools.simulation.noise import LOOP_S
from softer_tools.simulation.scene import Pose, Scene, talker
from softer_tools.simulation.site import CALIBRATION_C, Site, active_rms, at_level, convolved
from softer_tools.simulation.visitor import Responder, Visitor


@dataclass(frozen=True, eq=False)
class HeardAnswer:
    speech: Speech
    challenge: str | None


class LiveDoor:
    def __init__(
        self, store: Store, engine: VoiceEngine, bench: Bench, policy: Policy, seed: int
    ) -> None:
        self._site = bench.site
        self._door = SimulatedDoor(bench.site, seed)
        self._prompts = english_prompts()
        self._controller = Controller(policy, store, None, SimulatedClock(self._door))
        self._snapshots = Snapshots(
            store, lambda: engine, [self._prompts], policy, accept_simulated_bank=True
        )
        self._audio = _Overheard(self._door, self._prompts, np.random.default_rng(seed))
        self._store = store

    @property
    def adaptations(self) -> int:
        return len(self._store.events(kinds=[Kind.ADAPTED]))

    def visit(
        self,
        reply: Responder,
        pose: Pose,
        rng: np.random.Generator,
        snr_db: float | None = None,
        make_scene: Callable[[Pose], Scene] = talker,
    ) -> tuple[Outcome, list[HeardAnswer]]:
        """A press of the button, after any lockout has ended. Also, each usable answer."""
        if snr_db is not None and (sample := reply(DIGITS[:CHALLENGE_LENGTH])):
            self._door.site = _at_snr(self._site, sample, pose, snr_db)
        self._controller.lockout.clear()
        self._audio.answers = []
        with Visitor(self._door, self._prompts, reply, rng, pose=pose, make_scene=make_scene):
            outcome = run_attempt(
                Trigger(Way.BUTTON),
                self._controller,
                self._snapshots,
                self._audio,
                lambda: draw_digits(rng),
            )
        self._door.skip(LOOP_S * rng.uniform(2, 3))  # so that nothing of this visit is left
        # Loud noise may be taken for a broken part, and a member is then refused.
        if outcome.decision.reason is Reason.FAULT and snr_db is None:
            raise Fault(f"the simulated door failed: {outcome.detail}")
        return outcome, self._audio.answers


@contextmanager
def live_door(
    engine: VoiceEngine, bench: Bench, roster: Roster, policy: Policy, seed: int
) -> Iterator[LiveDoor]:
    with tempfile.TemporaryDirectory() as folder, Store(Path(folder), create=True) as store:
        enrolled_at = SimulatedClock(SimulatedDoor(bench.site)).now()
        store.install_bank(bench.bank.to_bytes())
        store.put_people(
            [
                (
                    Person(name, engine.name, template.digits is not None, enrolled_at),
                    pack(template),
                )
                for name, template in roster.items()
            ]
        )
        yield LiveDoor(store, engine, bench, policy, seed)


english_prompts = cache(Prompts.load)


class _Overheard(AudioSession):
    answers: list[HeardAnswer]

    def listen(self, ambient: Samples, digits: str | None, *rest: Any, **hooks: Any) -> Answer:
        answer = super().listen(ambient, digits, *rest, **hooks)
        if answer.refusal is None:
            with suppress(BadAudio):
                self.answers.append(HeardAnswer(answer.speech(), digits))
        return answer


def _at_snr(site: Site, voice: Sound, pose: Pose, snr_db: float) -> Site:
    """With its background that far under this voice from this pose, unweighted, at channel 0."""
    response = site.voice_response(talker(pose), SPEECH_RATE_HZ, CALIBRATION_C)
    speech = convolved(at_level(voice, SPEECH_RATE_HZ), response[:1])[0]
    noise = site.background(0, LOOP_S * SPEECH_RATE_HZ, SPEECH_RATE_HZ)[0]
    found_db = 20 * np.log10(active_rms(speech, SPEECH_RATE_HZ) / noise.std())
    return replace(site, noise_dba=site.noise_dba + float(found_db) - snr_db)
