"""The real daemon and the real strike process, wired to a simulated door."""

import os
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path
from typing import Any, Self

import numpy as np

from softer.acoustics.rig import rig_named
from softer.admin.session import Operations
from softer.app.config import Config, Folders, VoiceSettings
from softer.app.daemon import Daemon
from softer.door.access import Person
from softer.door.credentials import Credential
from softer.door.events import Event, Kind, Way
from softer.door.runner import LONGEST_ATTEMPT_S
from softer.door.trigger import Trigger
from softer.errors import BadInput, Fault
from softer.hardware.settings import ReaderSettings
from softer.hardware.strike_process import StrikeProcess
from softer.identity import serialization
from softer.identity.decision import Reason
from softer.identity.speaker.model_file import cached_model_path, find_model
from softer.identity.take import Take
from softer.store.store import Store
from softer_tools.simulation import people, remote, synthetic_visitors
from softer_tools.simulation.bench import Bench
from softer_tools.simulation.calibration import SimulatedOperator
from softer_tools.simulation.clock import PacedAudio, SimulatedClock, WallClock
from softer_tools.simulation.door import SimulatedDoor
from softer_tools.simulation.pins import PinHarness, SimulatedPins
from softer_tools.simulation.reader import SimulatedReader
from softer_tools.simulation.scene import LOUDSPEAKERS, far_source, loudspeaker, moving, talker
from softer_tools.simulation.site import Site
from softer_tools.simulation.visitor import Responder, Visitor

_LOG_POLL_S = 0.05


def best_engine() -> tuple[VoiceSettings, str]:
    """The neural engine if its model is already here, and a sentence that says which it is."""
    try:
        return VoiceSettings(model=find_model().resolve()), "Voice engine: neural (CAM++)."
    except Fault:
        return VoiceSettings(engine="supervector"), (
            "Voice engine: the weaker built-in one (supervector), as the neural model is not at\n"
            f"{os.environ.get('SOFTER_MODEL') or cached_model_path()}. See "
            "docs/reference/configuration.md."
        )


class RunningDoor:
    """Serves from `folder`, which holds its state, sockets and pins, as a context manager.

    Folders and hardware in `config` are ignored. A new door starts with the bank of `bench`
    if it is `calibrated`. Audio is computed as fast as it can be unless it is `paced`.
    Rules follow the machine's clock if `wall_clock`, else the audio's.
    """

    def __init__(
        self,
        folder: Path,
        config: Config,
        bench: Bench | None = None,
        *,
        calibrated: bool = True,
        paced: bool = False,
        wall_clock: bool = False,
    ) -> None:
        folder = folder.resolve()
        folders = Folders(state=folder / "state", sockets=folder)
        strike = config.strike.model_copy(update={"continuous_duty": True})
        hardware = {"gpio": None, "strike": strike, "reader": ReaderSettings(d0=23, d1=24)}
        self.config = config.model_copy(update={"folders": folders, **hardware})
        self.reader = SimulatedReader()
        self.bench = bench or Bench(Site(rig_named(config.audio.rig)))
        self.door = SimulatedDoor(self.bench.site)
        self.pins = PinHarness(folder)
        self.rng = np.random.default_rng(0)
        self._calibrated = calibrated
        self._audio = PacedAudio(self.door) if paced else self.door
        self._clock = WallClock() if wall_clock else SimulatedClock(self.door)
        self._operator = SimulatedOperator(self.door)
        self._doorway = threading.Lock()
        self._standing = ExitStack()

    def __enter__(self) -> Self:
        with Store(self.config.folders.state, create=True) as store:
            if self._calibrated and store.bank() is None:
                store.install_bank(self.bench.bank.to_bytes())
        pin_folder = self.config.folders.sockets
        with ExitStack() as stack:
            self.strike = stack.enter_context(
                StrikeProcess(self.config.strike.rules, SimulatedPins, str(pin_folder))
            )
            self.daemon = Daemon(
                self.config,
                self._audio,
                self.strike,
                self._clock,
                reader=self.reader,
                accept_simulated_bank=True,
                operations=self._operations(),
            )
            # The first self-test, now, so that no visitor races it for the door's random draws.
            self.daemon.runner.step(0)
            stack.enter_context(self.daemon)
            self._stack = stack.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        self._stack.close()

    def enroll(self, name: str, takes: Sequence[Take]) -> None:
        template = self.daemon.runner.snapshots.latest().verifier.enroll(takes)
        has_digits = template.digits is not None
        person = Person(name, self.config.voice.engine, has_digits, self._clock.now())
        self.daemon.store.put_person(person, serialization.pack(template))

    def enroll_synthetic(self, voices: Sequence[str]) -> None:
        for voice in voices:
            self.enroll(voice, synthetic_visitors.enrollment_takes(voice, self.bench, self.rng))

    def visitor(self, reply: Responder, **options: Any) -> Visitor:
        return Visitor(self.door, self.daemon.runner.prompts[0], reply, self.rng, **options)

    def visit(self, visitor: Visitor) -> remote.Visit:
        """Start an attempt as the call button does, and wait for its end."""
        with self._cleared(), visitor:
            pulses, was_released = self.pins.pulses, self.pins.released
            outcome = self.daemon.controller.request(Trigger(Way.BUTTON)).result()
            # A grant within the last pulse only lengthens it.
            held = was_released and outcome.decision.accepted
            return remote.Visit(outcome, self.pins.pulses > pulses or held)

    def send(self, request: remote.SendVisitor) -> remote.Visit:
        responder = synthetic_visitors.replaying if request.replay else synthetic_visitors.answering
        size = request.loudspeaker or ("portable" if request.replay else None)
        make_scene = partial(loudspeaker, radiator=LOUDSPEAKERS[size]) if size else talker
        reply = responder(request.voice, self.rng, request.semitones)
        height_m = request.height_m
        person = people.draw_person(self.rng) if height_m is None else people.Person(height_m)
        pose = person.pose(self.rng, request.distance_m)
        return self.visit(self.visitor(reply, pose=pose, make_scene=make_scene))

    def stand(self, reply: Responder, height_m: float | None = None) -> None:
        """Leave someone at the door, who moves between answers, until the next visitor."""
        with self._cleared():
            pose = None if height_m is None else people.Person(height_m).pose(self.rng)
            self._standing.enter_context(self.visitor(reply, pose=pose, moves_between_answers=True))

    def use_reader(self, credential: Credential) -> Event:
        """Whoever stands at the door answers any challenge. Only the log tells what came of it."""
        store, deadline_s = self.daemon.store, time.monotonic() + LONGEST_ATTEMPT_S
        with self._doorway:
            before = store.last_event_id()
            self.reader.present(Credential.typed(credential.kind, credential.digits))
            while time.monotonic() < deadline_s:
                for event in store.events(before, kinds={Kind.ADMITTED, Kind.REFUSED}):
                    if event.way is Way.READER:
                        if event.reason is not Reason.BUSY:
                            self.await_voice_entry()
                        return event
                time.sleep(_LOG_POLL_S)
        raise Fault("the door logged nothing for it; see `softer door status`")

    def await_voice_entry(self) -> None:
        """Wait for an enrollment's connection to close, or an attempt to end."""
        with self.daemon.controller.attempts.pause(LONGEST_ATTEMPT_S):
            pass

    @contextmanager
    def _cleared(self) -> Iterator[None]:
        with self._doorway:
            self._standing.close()
            self._operator.clear()
            yield

    def _clear(self) -> None:
        with self._cleared():
            pass

    def _place(self, distance_m: float) -> None:
        with self._cleared():
            self._operator.place(distance_m)

    def _place_far(self, request: remote.PlaceFarLoudspeaker) -> None:
        with self._cleared():
            pose = moving(people.Person().pose(self.rng, request.face_m), self.rng)
            self.door.scene = far_source(pose, request.distance_m, request.bearing_deg)

    def _play(self, packed: bytes) -> None:
        with self._doorway:
            if self.door.scene.source is None:
                raise BadInput("place the loudspeaker before playing through it")
            self._operator.play(np.frombuffer(packed, "<f4", len(packed) // 4))

    def _operations(self) -> Operations:
        return {
            remote.SendVisitor: lambda _, ask: self.send(ask),
            remote.StandVisitor: lambda _, ask: self.stand(
                synthetic_visitors.answering(ask.voice, self.rng), ask.height_m
            ),
            remote.ClearDoorway: lambda *_: self._clear(),
            remote.PressButton: lambda _, ask: self.pins.press(ask.button),
            remote.UseReader: lambda _, ask: self.use_reader(ask.credential),
            remote.PlaceLoudspeaker: lambda _, ask: self._place(ask.distance_m),
            remote.PlaceFarLoudspeaker: lambda _, ask: self._place_far(ask),
            remote.PlayLoudspeaker: lambda _, ask: self._play(ask.samples),
        }
