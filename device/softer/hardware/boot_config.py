"""The lines of the Pi's config.txt that keep the strike locked while Softer is not running."""

import re
from pathlib import Path

from softer.hardware.pins import Pin

BOOT_FOLDER = Path("/boot/firmware")

# Stock overlays that drive a pin which Softer allows, unless a parameter names another.
_DEFAULT_PINS = {
    "audremap": {12, 13},
    "gpio-fan": {12},
    "gpio-poweroff": {26},
    "spi1-2cs": {17},
    "spi1-3cs": {16, 17},
    "uart3": {5},
    "uart4-pi5": {12, 13},
    "uart5": {12, 13},
}


def safety_lines(strike: Pin) -> list[str]:
    return [
        # The firmware drives the pin to locked seconds before Linux starts.
        f"gpio={strike.gpio}=op,{'dh,pu' if strike.active_low else 'dl,pd'}",
        # The kernel stops driving a line whose process has died, and the pull takes over.
        "dtparam=strict_gpiod",
    ]


def other_uses(text: str, pin: Pin) -> list[str]:
    """The lines of a config.txt that drive `pin`, other than to hold it inactive."""
    lines = (line.partition("#")[0].strip() for line in text.splitlines())
    return [line for line in lines if pin.gpio in _driven_by(line, pin.active_low)]


def _driven_by(line: str, active_low: bool) -> set[int]:
    if directive := re.fullmatch(r"gpio=([\d,-]+)=(.*)", line):
        if not re.search(r"a\d|dl|pd" if active_low else r"a\d|dh|pu", directive[2]):
            return set()
        spans = re.findall(r"(\d{1,2})(?:-(\d{1,2}))?", directive[1])
        return {gpio for first, last in spans for gpio in range(int(first), int(last or first) + 1)}
    if overlay := re.fullmatch(r"dtoverlay=([\w-]+)(.*)", line):
        named = re.findall(r"[,:]\w*(?:gpio|pin)[^,]*", overlay[2])
        numbers = {int(n) for each in named for n in re.findall(r"(?<=[=_])\d{1,2}(?!\d)", each)}
        return numbers or _DEFAULT_PINS.get(overlay[1], set())
    return set()
