"""What a pin back end does, and how a door is wired to it."""

import json
from dataclasses import asdict, dataclass
from typing import Protocol

from softer.door.strike import Inputs

ROLES = ("strike", "light", "call", "exit", "contact")

# The firmware or the kernel drives these before Softer starts, by default or after one choice in
# raspi-config. A line that can open the door is never among them.
PERIPHERAL_PINS = {
    **dict.fromkeys((2, 3), "I²C"),
    4: "1-Wire",
    **dict.fromkeys((7, 8, 9, 10, 11), "SPI"),
    **dict.fromkeys((14, 15), "the serial console"),
    **dict.fromkeys((18, 19, 20, 21), "I²S audio"),
}


class Pins(Protocol):
    """Made inside the strike's process from one string, with the strike locked from the start."""

    def __init__(self, argument: str, /) -> None: ...

    def read(self) -> Inputs: ...

    def drive(self, released: bool, lit: bool) -> None:
        """Set the strike and the status light. Called when either changes, and before exit."""


@dataclass(frozen=True)
class Pin:
    """A line by its BCM number. An input is pulled to its inactive level."""

    gpio: int
    active_low: bool = False


@dataclass(frozen=True)
class Wiring:
    """The contact is active while the door is shut, so a cut wire reads as an open door."""

    strike: Pin
    light: Pin | None = None
    call: Pin | None = None
    exit: Pin | None = None
    contact: Pin | None = None

    @property
    def outputs(self) -> list[Pin]:
        return [pin for pin in (self.strike, self.light) if pin]

    @property
    def inputs(self) -> list[Pin]:
        return [pin for pin in (self.call, self.exit, self.contact) if pin]

    def levels(self, released: bool, lit: bool) -> list[tuple[Pin, bool]]:
        """Each output with whether it should be active."""
        return list(zip(self.outputs, (released, lit), strict=False))

    def interpret(self, active: set[Pin]) -> Inputs:
        door_open = None if self.contact is None else self.contact not in active
        return Inputs(self.call in active, self.exit in active, door_open)

    def to_json(self) -> str:
        return json.dumps(asdict(self))

    @classmethod
    def from_json(cls, text: str) -> "Wiring":
        return cls(**{role: Pin(**pin) for role, pin in json.loads(text).items() if pin})
