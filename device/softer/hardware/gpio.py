"""The Pi's header through gpiod or RPi.GPIO. Both claim the outputs at their inactive level."""

from typing import Any

from softer.door.strike import Inputs
from softer.errors import Fault
from softer.hardware.libraries import pi_library
from softer.hardware.pins import Pin, Wiring

_CHIPS = [f"/dev/gpiochip{number}" for number in range(32)]  # a Pi 5 goes up to 13


class GpiodPins:
    """The kernel's character device, which every Pi has. The kernel applies polarity."""

    @staticmethod
    def library() -> Any:
        return pi_library("gpiod", needs="request_lines", package="gpiod>=2.2")

    def __init__(self, wiring: str) -> None:
        gpiod = self.library()
        self._wiring = Wiring.from_json(wiring)
        self._inputs = self._wiring.inputs
        line = gpiod.line
        self._values = {False: line.Value.INACTIVE, True: line.Value.ACTIVE}
        settings = {
            pin.gpio: gpiod.LineSettings(
                direction=line.Direction.INPUT if pin in self._inputs else line.Direction.OUTPUT,
                active_low=pin.active_low,
                output_value=line.Value.INACTIVE,
                # On an output too, for the pull is what holds it once the line is given up.
                bias=line.Bias.PULL_UP if pin.active_low else line.Bias.PULL_DOWN,
            )
            for pin in self._wiring.outputs + self._inputs
        }
        self._lines = claim_lines(gpiod, settings)

    def read(self) -> Inputs:
        values = self._lines.get_values([pin.gpio for pin in self._inputs]) if self._inputs else []
        readings = zip(self._inputs, values, strict=True)
        return self._wiring.interpret(
            {pin for pin, value in readings if value == self._values[True]}
        )

    def drive(self, released: bool, lit: bool) -> None:
        for pin, active in self._wiring.levels(released, lit):
            self._lines.set_value(pin.gpio, self._values[active])


class RpiGpioPins:
    """RPi.GPIO, for a Pi before the 5. It never calls `cleanup`, which would float the strike."""

    @staticmethod
    def library() -> Any:
        try:
            return pi_library("RPi.GPIO", needs="setup", package="RPi.GPIO")
        except RuntimeError as error:
            raise _wrong_board(error) from error

    def __init__(self, wiring: str) -> None:
        self._wiring = Wiring.from_json(wiring)
        try:
            self._gpio = gpio = self.library()
            gpio.setwarnings(False)  # about pins left as outputs, which is meant
            gpio.setmode(gpio.BCM)
            for pin in self._wiring.outputs:
                gpio.setup(pin.gpio, gpio.OUT, initial=_level(pin, active=False))
            for pin in self._wiring.inputs:
                pull = gpio.PUD_UP if pin.active_low else gpio.PUD_DOWN
                gpio.setup(pin.gpio, gpio.IN, pull_up_down=pull)
        except RuntimeError as error:
            raise _wrong_board(error) from error

    def read(self) -> Inputs:
        return self._wiring.interpret(
            {p for p in self._wiring.inputs if self._gpio.input(p.gpio) == _level(p, active=True)}
        )

    def drive(self, released: bool, lit: bool) -> None:
        for pin, active in self._wiring.levels(released, lit):
            self._gpio.output(pin.gpio, _level(pin, active))


BACK_ENDS: dict[str, type[GpiodPins | RpiGpioPins]] = {"gpiod": GpiodPins, "RPi.GPIO": RpiGpioPins}


def claim_lines(gpiod: Any, settings: dict[int, Any], **options: Any) -> Any:
    try:
        return gpiod.request_lines(_header_chip(gpiod), settings, consumer="softer", **options)
    except OSError as error:
        raise Fault(
            f"Cannot claim GPIO {', '.join(map(str, settings))}: {error.strerror}. "
            "Stop whatever else holds them (`gpioinfo` names it), softerd included."
        ) from error


def _wrong_board(error: RuntimeError) -> Fault:
    return Fault(f'RPi.GPIO cannot drive this board ({error}). Set library = "gpiod" under [gpio].')


def _level(pin: Pin, active: bool) -> int:
    return int(active != pin.active_low)


def _header_chip(gpiod: Any) -> str:
    """The header's chip by its label, since its number differs between Pis and kernels."""
    for path in filter(gpiod.is_gpiochip_device, _CHIPS):
        with gpiod.Chip(path) as chip:
            if chip.get_info().label.startswith("pinctrl-"):
                return str(path)
    raise Fault(
        "This machine has no Raspberry Pi GPIO header. "
        "For a terminal with no strike, remove the [gpio] table from the configuration."
    )
