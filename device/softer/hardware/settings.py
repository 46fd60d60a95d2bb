"""The `[audio]`, `[strike]`, `[gpio]` and `[reader]` tables of the configuration file."""

from typing import Annotated, Literal, Self

from pydantic import (
    BaseModel,
    ConfigDict,
    Field,
    StrictBool,
    ValidationInfo,
    field_validator,
    model_validator,
)

from softer.acoustics.rig import DEFAULT_RIG, RIGS
from softer.door.strike import LONGEST_PULSE_S, StrikeRules
from softer.hardware.boards import BOARDS, DEFAULT_BOARD, Board, SampleFormat
from softer.hardware.pins import ROLES, Pin, Wiring

Gpio = Annotated[int, Field(ge=2, le=27, strict=True)]  # 0 and 1 belong to a HAT's EEPROM


class SettingsTable(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)


class AudioSettings(SettingsTable):
    board: Literal["respeaker-v1", "respeaker-v2", "i2s-pair", "other"] = DEFAULT_BOARD
    rig: str = DEFAULT_RIG.name
    near_microphone: Literal["left", "right"] = "left"
    microphone_gain_db: float = Field(default=Board.default_gain_db, ge=0, strict=True)
    speaker_gain_db: float = Field(default=0, ge=-40, le=0, strict=True)
    device: str | None = Field(default=None, min_length=1)
    sample_format: SampleFormat | None = None

    @model_validator(mode="before")
    @classmethod
    def _gain_defaults_to_the_boards(cls, table: object) -> object:
        if isinstance(table, dict) and isinstance(name := table.get("board"), str):
            return {"microphone_gain_db": BOARDS.get(name, Board).default_gain_db, **table}
        return table

    @field_validator("microphone_gain_db")
    @classmethod
    def _gain_is_within_the_boards(cls, gain_db: float, others: ValidationInfo) -> float:
        highest_db = BOARDS.get(others.data.get("board", ""), Board).highest_gain_db
        if gain_db > highest_db:
            raise ValueError(f"at most {highest_db:g} on this board")
        return gain_db

    @field_validator("rig")
    @classmethod
    def _rig_is_known(cls, name: str) -> str:
        if name not in RIGS:
            raise ValueError(f"choose from {', '.join(RIGS)}")
        return name

    @model_validator(mode="after")
    def _other_cards_alone_are_named(self) -> Self:
        if self.board == "other" and self.device is None:
            raise ValueError('`board = "other"` needs `device`, such as "hw:CARD=Device"')
        if self.board != "other" and (self.device or self.sample_format):
            raise ValueError('`device` and `sample_format` are only for `board = "other"`')
        return self

    @property
    def profile(self) -> Board | None:
        return BOARDS.get(self.board)


class StrikeSettings(SettingsTable):
    pulse_s: float = Field(default=StrikeRules.pulse_s, gt=0, le=LONGEST_PULSE_S, strict=True)
    held_open_s: float = Field(default=StrikeRules.held_open_s, gt=0, strict=True)
    every_exit_sensed: bool = StrikeRules.every_exit_sensed
    continuous_duty: StrictBool = False  # whether the coil may be powered for hours

    @property
    def rules(self) -> StrikeRules:
        return StrikeRules(**self.model_dump(exclude={"continuous_duty"}))


class ReaderSettings(SettingsTable):
    """The two data lines of a Wiegand reader or keypad."""

    d0: Gpio
    d1: Gpio


class GpioSettings(SettingsTable):
    library: Literal["gpiod", "RPi.GPIO"] = "gpiod"
    strike: Gpio
    light: Gpio | None = None
    call: Gpio | None = None
    exit: Gpio | None = None
    contact: Gpio | None = None
    strike_active_low: StrictBool = False  # the installer reads it too, and converts nothing
    light_active_low: bool = False
    call_active_low: bool = True
    exit_active_low: bool = True
    contact_active_low: bool = True

    @model_validator(mode="after")
    def _each_pin_has_one_job(self) -> Self:
        roles: dict[int, str] = {}
        for role, pin in self.pins.items():
            if roles.setdefault(pin.gpio, role) != role:
                raise ValueError(f"`{roles[pin.gpio]}` and `{role}` are both GPIO{pin.gpio}")
        # Until the firmware has read config.txt, GPIO2 to 8 are pulled up and the rest down.
        if (self.strike <= 8) != self.strike_active_low:
            level, safe = ("low", 5) if self.strike_active_low else ("high", 12)
            raise ValueError(
                f"`strike` is GPIO{self.strike}, which is pulled {level} at power-on and would "
                f"release an active-{level} strike: use GPIO{safe}"
            )
        return self

    @property
    def pins(self) -> dict[str, Pin]:
        """The connected pins by their role."""
        return {
            role: Pin(gpio, getattr(self, f"{role}_active_low"))
            for role in ROLES
            if (gpio := getattr(self, role)) is not None
        }

    @property
    def wiring(self) -> Wiring:
        return Wiring(**self.pins)
