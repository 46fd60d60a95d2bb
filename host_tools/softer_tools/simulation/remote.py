"""What a simulated door takes on its control socket besides a real door's requests."""

from __future__ import annotations

import os
from typing import TYPE_CHECKING, Annotated, Literal

from msgspec import Meta, Struct

from softer.admin.requests import Request
from softer.door.credentials import Credential
from softer.door.events import Event
from softer.door.trigger import Outcome
from softer.errors import BadInput
from softer_tools.commissioning.steps import Step, StepKind
from softer_tools.simulation.pins import Button

if TYPE_CHECKING:
    from softer.audio.sound import Samples
    from softer_tools.client.connection import Door

NEAREST_CM, FURTHEST_CM = 3, 100  # wider than the door's range, so that its hints can be tried
MOST_HEIGHT_CM = 80  # either way; the simulated room has no space for much more
MOST_SEMITONES = 6
_LONGEST_SOUND_BYTES = 15 * 48_000 * 4

Distance = Annotated[float, Meta(ge=NEAREST_CM / 100, le=FURTHEST_CM / 100)]
Height = Annotated[float, Meta(ge=-MOST_HEIGHT_CM / 100, le=MOST_HEIGHT_CM / 100)]


def require_host() -> None:
    """Call before importing the daemon, which needs Unix sockets and accounts."""
    if os.name == "nt":
        raise BadInput("a simulated door runs the real daemon, so on Windows start it inside WSL")


class Visit(Struct, frozen=True):
    outcome: Outcome
    pulsed: bool  # as seen on the strike's pin


Loudspeaker = Literal["phone", "portable", "large"]


class SendVisitor(Request[Visit], frozen=True):
    """One of the synthetic voices rings, answers and leaves."""

    voice: str
    distance_m: Distance | None = None
    semitones: Annotated[float, Meta(ge=-MOST_SEMITONES, le=MOST_SEMITONES)] = 0.0
    replay: bool = False  # plays a recording of an earlier answer from a loudspeaker
    height_m: Height | None = None  # of the mouth over the rig
    loudspeaker: Loudspeaker | None = None  # on a stand, in the visitor's place


class StandVisitor(Request[None], frozen=True):
    """One of the synthetic voices stays at the door, and answers whenever it asks."""

    voice: str
    height_m: Height | None = None


class ClearDoorway(Request[None], frozen=True):
    pass


class PressButton(Request[None], frozen=True):
    button: Button


class UseReader(Request[Event], frozen=True):
    """Hold a badge to the reader, or type a PIN and `#`. Replies with the admission or refusal."""

    credential: Credential


class PlaceLoudspeaker(Request[None], frozen=True):
    distance_m: Distance


class PlaceFarLoudspeaker(Request[None], frozen=True):
    """With a silent face at the door."""

    distance_m: Annotated[float, Meta(ge=1, le=2)]
    bearing_deg: Annotated[float, Meta(ge=-80, le=80)]
    face_m: Distance


class PlayLoudspeaker(Request[None], frozen=True):
    samples: Annotated[bytes, Meta(min_length=4, max_length=_LONGEST_SOUND_BYTES)]  # "<f4"


class RemoteOperator:
    """The `Operator` of a calibration or a commissioning, at the door of `softer simulate`."""

    def __init__(self, door: Door, voice: str = "") -> None:
        self._door = door
        self._voice = voice

    def clear(self) -> None:
        self._door.ask(ClearDoorway())

    step_aside = clear

    def stage(self, step: Step) -> bool:
        if step.kind is StepKind.MOUTH:
            self._door.ask(StandVisitor(self._voice, step.height_m))
        elif step.kind is StepKind.NEAR:
            self.place(step.distance_m)
        else:
            self._door.ask(PlaceFarLoudspeaker(step.distance_m, step.bearing_deg, step.face_m))
        return True

    def place(self, target_m: float) -> None:
        self._door.ask(PlaceLoudspeaker(target_m))

    def again(self, step: Step) -> bool:
        return False

    def play(self, samples: Samples) -> None:
        self._door.ask(PlayLoudspeaker(samples.astype("<f4").tobytes()))
