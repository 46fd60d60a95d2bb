"""Checks that need no running daemon, and take hold of no hardware."""

import os
from functools import partial
from pathlib import Path

from softer.app.config import Config, load
from softer.app.doctor.findings import Check, CheckWarning, Finding, run_checks
from softer.door.ports import Clock
from softer.door.prompts import Prompts
from softer.errors import BadInput, Fault
from softer.hardware import boot_config
from softer.hardware.card import Card
from softer.hardware.clock import SystemClock, rtc_times
from softer.hardware.gpio import BACK_ENDS
from softer.hardware.settings import GpioSettings
from softer.identity.speaker.model_file import find_model
from softer.links.control import group
from softer.links.mqtt.checkup import check_broker
from softer.links.mqtt.settings import MqttSettings

REINSTALL = "sudo softer-install"
_EDIT = "sudoedit /etc/softer/softer.toml"


def usable_config(path: Path) -> Config:
    """Raise `BadInput` if the daemon would refuse the file, or the prompts that it names."""
    config = load(path)
    for folder in config.voice.prompt_folders:
        Prompts.load(folder)
    return config


def without_daemon(path: Path) -> tuple[Finding, ...]:
    """Look for whatever keeps the daemon from starting, or would fail once it had."""
    try:
        config = usable_config(path)
    except BadInput as error:
        exists = os.path.exists(path)  # noqa: PTH110 (pathlib raises on a name that is too long)
        remedy = f"sudoedit {path}" if exists else "sudo systemd/install.sh --help"
        return (Finding("configuration", "failed", str(error), remedy),)
    checks = [
        Check("configuration", partial(str, path)),
        Check("card", lambda: Card(config.audio).device(), "sudo reboot"),
        *of_pins(config.gpio),
        Check("model", partial(_model_file, config), REINSTALL),
    ]
    return run_checks([*checks, *of_environment(config, SystemClock())])


def of_pins(gpio: GpioSettings | None) -> list[Check]:
    if gpio is None:
        return [Check("gpio", lambda: "no strike: this is a terminal")]
    return [
        Check("gpio", partial(_pins, gpio), REINSTALL),
        Check("gpio safety", partial(boot_safety, gpio, boot_config.BOOT_FOLDER), REINSTALL),
    ]


def of_environment(config: Config, clock: Clock) -> list[Check]:
    return [
        Check("clock", partial(_clock, clock), "timedatectl"),
        Check("broker", partial(_broker, config.mqtt)),
        Check("second factor", partial(second_factor, config), _EDIT),
        Check("voice login", partial(voice_login, Path("/")), REINSTALL),
    ]


def voice_login(root: Path) -> str:
    if not group.has_voice_login(root):
        return "not set up"
    group.check_empty(root)
    return "only root can link a voice to an account"


def second_factor(config: Config) -> str:
    """Not a reason to refuse the file: the owner's unlock and the log work on without one."""
    if config.can_supply_second_factor:
        return "MQTT can open a window" if config.can_open_window else "a badge or PIN is one"
    if config.door.second_factor:
        needs = 'it needs a [reader] or "open_window" in mqtt.allow'
        raise BadInput(
            "door.second_factor: nothing can supply one, so every voice is refused; "
            + (needs if config.mqtt else f"{needs}, and there is no [mqtt] table")
        )
    return "the door asks for none"


def boot_safety(gpio: GpioSettings, boot_folder: Path) -> str:
    path, strike = boot_folder / "config.txt", gpio.wiring.strike
    text = path.read_text(encoding="latin-1") if path.exists() else ""
    present = {line.strip() for line in text.splitlines()}
    if missing := [line for line in boot_config.safety_lines(strike) if line not in present]:
        raise Fault(
            f"{path} lacks {' and '.join(missing)}, so the strike could stay released at boot or "
            "after a crash. The installer adds them; then reboot."
        )
    if conflicts := boot_config.other_uses(text, strike):
        raise Fault(f"{path} also drives the strike's pin, with {conflicts[0]}. Remove that line.")
    if gpio.exit and (conflicts := boot_config.other_uses(text, gpio.pins["exit"])):
        raise Fault(f"{path} drives the exit button's pin, with {conflicts[0]}. Remove that line.")
    if strike.active_low:
        raise CheckWarning(
            "An active-low relay with a supply of its own can switch on while the Pi has no power. "
            "Prefer an active-high driver with a pull-down resistor."
        )
    return "the strike is held locked at boot and after a crash"


def _pins(gpio: GpioSettings) -> str:
    BACK_ENDS[gpio.library].library()
    pins = ", ".join(f"{role} {pin.gpio}" for role, pin in gpio.pins.items())
    return f"{gpio.library}: {pins}"


def _model_file(config: Config) -> str:
    return str(find_model(config.voice.model)) if config.voice.engine == "neural" else "built in"


def _clock(clock: Clock) -> str:
    now = f"{clock.now():%Y-%m-%d %H:%M %Z}"
    if clock.trusted():
        return now
    kept = list(rtc_times())
    if not kept:
        remedy = "Let the Pi reach a time server, or fit a real-time clock."
    elif kept[0] == "rtc0":
        remedy = "The real-time clock has another time. Let the Pi reach a time server."
    else:
        remedy = (
            f"{kept[0]} has kept a date, but Linux takes the time from rtc0 alone. "
            "`sudo softer-install` turns a Pi 5's own clock off; then reboot."
        )
    raise CheckWarning(
        f"{now}, but nothing vouches for that, so anyone with a time limit is refused. {remedy}"
    )


def _broker(mqtt: MqttSettings | None) -> str:
    if mqtt is None:
        return "none is configured"
    check_broker(mqtt)
    return f"{mqtt.broker_address} takes the door, and turns strangers away"
