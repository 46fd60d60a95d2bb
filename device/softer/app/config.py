"""The daemon's one configuration file, checked as a whole before anything starts."""

import difflib
import os
import re
import tomllib
import unicodedata
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Literal, Self, TypeVar

from pydantic import AfterValidator, BaseModel, ConfigDict, ValidationError, model_validator
from pydantic_core import ErrorDetails

from softer.door.policy import Policy
from softer.errors import BadInput
from softer.hardware.boards import BOARDS, HAT_BUTTON_GPIO
from softer.hardware.pins import PERIPHERAL_PINS
from softer.hardware.settings import (
    AudioSettings,
    GpioSettings,
    ReaderSettings,
    SettingsTable,
    StrikeSettings,
)
from softer.links.control.protocol import DEFAULT_SOCKET
from softer.links.mqtt.settings import MqttSettings

_LONGEST_FILE_CHARACTERS = 100_000
_LONGEST_VALUE_CHARACTERS = 1000
_LONGEST_SOCKET_BYTES = 107  # unix(7)

_Model = TypeVar("_Model", bound=BaseModel)


def _absolute(path: Path) -> Path:
    if not path.is_absolute():
        raise ValueError("give the whole path, starting with /")
    return path


AbsolutePath = Annotated[Path, AfterValidator(_absolute)]


class VoiceSettings(SettingsTable):
    engine: Literal["neural", "supervector"] = "neural"
    model: AbsolutePath | None = None
    prompts: AbsolutePath | None = None
    second_prompts: AbsolutePath | None = None

    @property
    def prompt_folders(self) -> list[Path | None]:
        """One for each language. None stands for the shipped English."""
        return [self.prompts, self.second_prompts] if self.second_prompts else [self.prompts]


class Folders(SettingsTable):
    state: AbsolutePath = Path("/var/lib/softer")
    sockets: AbsolutePath = DEFAULT_SOCKET.parent

    @property
    def control_socket(self) -> Path:
        return self.sockets / DEFAULT_SOCKET.name


class Config(SettingsTable):
    """Without `gpio` there is no strike, and the machine is a terminal."""

    audio: AudioSettings = AudioSettings()
    gpio: GpioSettings | None = None
    reader: ReaderSettings | None = None
    strike: StrikeSettings = StrikeSettings()
    voice: VoiceSettings = VoiceSettings()
    door: Policy = Policy()
    mqtt: MqttSettings | None = None
    folders: Folders = Folders()

    @property
    def can_open_window(self) -> bool:
        return self.mqtt is not None and "open_window" in self.mqtt.allow

    @property
    def takes_badges(self) -> bool:
        return self.reader is not None or (self.mqtt is not None and "badge" in self.mqtt.allow)

    @property
    def can_supply_second_factor(self) -> bool:
        return self.can_open_window or self.takes_badges

    @model_validator(mode="after")
    def _the_system_takes_every_text(self) -> Self:
        for key, value in _texts(self):
            text = str(value)
            if len(text) > _LONGEST_VALUE_CHARACTERS:
                raise ValueError(f"{key}: longer than {_LONGEST_VALUE_CHARACTERS:,} characters")
            if controls := [each for each in text if unicodedata.category(each) == "Cc"]:
                raise ValueError(f"{key}: remove the control character U+{ord(controls[0]):04X}")
            try:
                if isinstance(value, Path):
                    os.fsencode(value)
            except UnicodeError:
                raise ValueError(
                    f"{key}: this locale cannot name that file; run with LC_ALL=C.UTF-8"
                ) from None
        if len(os.fsencode(self.folders.control_socket)) > _LONGEST_SOCKET_BYTES:
            raise ValueError("folders.sockets: too long for a socket's address; shorten it")
        return self

    @model_validator(mode="after")
    def _pins_are_free(self) -> Self:
        pins = self.gpio.pins if self.gpio else {}
        board = self.audio.profile
        for role, pin in pins.items():
            use = board.taken_pins.get(pin.gpio) if board else None
            if use and (role, pin.gpio) != ("call", HAT_BUTTON_GPIO):
                raise ValueError(
                    f"gpio.{role}: the {self.audio.board} board uses GPIO{pin.gpio} for {use}"
                )
            if role in ("strike", "exit") and pin.gpio in PERIPHERAL_PINS:
                advice = "GPIO13" if role == "exit" else "GPIO5" if pin.active_low else "GPIO12"
                raise ValueError(
                    f"gpio.{role}: GPIO{pin.gpio} is also for {PERIPHERAL_PINS[pin.gpio]}, "
                    f"which could open the door: use {advice}"
                )
        if self.strike.every_exit_sensed and not {"exit", "contact"} <= pins.keys():
            raise ValueError("strike.every_exit_sensed: it needs gpio.exit and gpio.contact")
        return self

    @model_validator(mode="after")
    def _reader_pins_are_free(self) -> Self:
        if self.reader is None:
            return self
        if self.gpio is None:
            raise ValueError("reader: it needs a strike, under [gpio]")
        board = self.audio.profile
        taken = {**PERIPHERAL_PINS, **(board.taken_pins if board else {})}
        taken |= {pin.gpio: f"gpio.{role}" for role, pin in self.gpio.pins.items()}
        for line, gpio in self.reader:
            if gpio in taken:
                raise ValueError(f"reader.{line}: GPIO{gpio} is also for {taken[gpio]}")
            taken[gpio] = f"reader.{line}"
        return self


def _texts(config: Config) -> Iterator[tuple[str, str | Path]]:
    for name, table in config:
        for key, value in table or ():
            if isinstance(value, str | Path):
                yield f"{name}.{key}", value


class _GpioAlone(BaseModel):
    model_config = ConfigDict(extra="ignore")

    gpio: GpioSettings | None = None


def load(path: Path) -> Config:
    """Raise `BadInput` that names every key which cannot be used."""
    return _read(path, Config)


def load_outputs(path: Path) -> GpioSettings | None:
    """What a relock needs. Neither a mistake in another table nor a refused pin prevents one."""
    gpio = _read(path, _GpioAlone).gpio
    return gpio and gpio.model_copy(update={"call": None, "exit": None, "contact": None})


def load_exit_only(path: Path) -> GpioSettings | None:
    """The pins that let people out, if they can be trusted in a file that was refused.

    The mistake may be the board's name, so they have to be free on every board. A strike on a
    peripheral's pin is safer held than left to the peripheral; an exit button there is not.
    """
    gpio = _read(path, _GpioAlone).gpio
    if gpio is None or gpio.exit is None or gpio.exit in PERIPHERAL_PINS:
        return None
    taken = {number for board in BOARDS.values() for number in board.taken_pins}
    if taken & {gpio.strike, gpio.exit, gpio.light}:
        return None
    return gpio.model_copy(update={"call": None, "contact": None})


def _read(path: Path, model: type[_Model]) -> _Model:
    try:
        with path.open(encoding="utf-8-sig") as file:
            text = file.read(_LONGEST_FILE_CHARACTERS + 1)
        if len(text) > _LONGEST_FILE_CHARACTERS:
            raise BadInput(f"{path} is longer than {_LONGEST_FILE_CHARACTERS:,} characters.")
        tables = tomllib.loads(text)
        if not tables:
            raise BadInput(f"{path} holds no settings. It needs at least `board` under [audio].")
        return model.model_validate(tables)
    except OSError as error:
        raise BadInput(f"Cannot read the configuration {path}: {error.strerror}.") from error
    except UnicodeError as error:
        raise BadInput(f"{path} is not UTF-8 text. Save it again as UTF-8.") from error
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise BadInput(f"{path} is not valid TOML: {error}.{_lookalike(text)}") from error
    except ValidationError as error:
        problems = "".join(f"\n  {_describe(problem)}" for problem in error.errors())
        raise BadInput(f"{path} cannot be used:{problems}") from None
    except ValueError as error:  # Python's own limit on digits, which tomllib lets through
        raise BadInput(f"{path} holds a number with thousands of digits. Shorten it.") from error


def _lookalike(text: str) -> str:
    """Name what a web page or a word processor puts in place of a space or a quotation mark."""
    for number, line in enumerate(text.split("\n"), 1):
        if found := re.match("[^#]*?([\u00a0\u200b‘’“”])", line):
            return f" Line {number} has a {unicodedata.name(found[1]).lower()}: type it again."
    return ""


def _describe(problem: ErrorDetails) -> str:
    """One line that starts with the key. It never quotes the value, which could be a secret."""
    key = ".".join(str(part) if str(part).isprintable() else repr(part) for part in problem["loc"])
    if problem["type"] == "extra_forbidden":
        known = _known_keys()
        misplaced = [other for other in known if other.endswith(f".{problem['loc'][-1]}")]
        alike = misplaced or difflib.get_close_matches(key.lower(), known, n=1)
        return f"{key}: unknown key" + (f"; did you mean {alike[0]}?" if alike else "")
    message = problem["msg"].removeprefix("Value error, ")
    return f"{key}: {message}" if key else message


def _known_keys() -> list[str]:
    tables: dict[str, type[BaseModel]] = {
        "audio": AudioSettings,
        "gpio": GpioSettings,
        "reader": ReaderSettings,
        "strike": StrikeSettings,
        "voice": VoiceSettings,
        "door": Policy,
        "mqtt": MqttSettings,
        "folders": Folders,
    }
    return [*tables, *(f"{name}.{key}" for name in tables for key in tables[name].model_fields)]
