"""What a calibration needs: a door that records, and someone who moves the loudspeaker."""

from typing import Protocol

from softer.audio.sound import Samples


class Recorder(Protocol):
    def record(self, frames: int, play: Samples | None = None) -> Samples:
        """The next `(2, frames)` samples at the door, while its loudspeaker plays `play`."""


class Operator(Protocol):
    """A person with a laptop and a loudspeaker, or the simulator's stand-in for them."""

    def clear(self) -> None:
        """Return once the doorway is empty."""

    def place(self, target_m: float) -> None:
        """Start moving the loudspeaker to about there. Its echo tells when it has arrived."""

    def play(self, samples: Samples) -> None:
        """Start playing at `DOOR_RATE_HZ` through the loudspeaker, and return at once."""


class CalibrationProgress:
    """What there is to tell the operator along the way. This one prints nothing."""

    def say(self, message: str) -> None:
        """Something that stays on the screen."""

    def distance(self, distance_m: float, target_m: float) -> None:
        """The live reading, which is NaN while there is no echo."""
