"""The supported sound boards: how each is found, which pins it takes and how its mixer is set.

Control names and scales are those of the kernel's wm8960 and tlv320aic3x drivers.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Final, Literal

SampleFormat = Literal["S16_LE", "S32_LE"]
MixerSettings = Mapping[str, str]  # a control's name, and its value as `amixer` prints it


@dataclass(frozen=True)
class Oscillator:
    node: str  # its name in the device tree
    frequency_hz: int


@dataclass(frozen=True)
class Board:
    card_id: str
    overlay: str
    sample_format: SampleFormat
    taken_pins: Mapping[int, str]
    mixer: Callable[[float], MixerSettings]  # from the microphones' gain in dB
    default_gain_db: float = 18
    highest_gain_db: float = 30  # the WM8960's
    # The pins that a HAT has sockets for. It covers the rest, which need a header splitter.
    socket_pins: frozenset[int] | None = None
    # Overlays that give a card, but declare another clock than the board's oscillator.
    wrong_overlays: tuple[str, ...] = ()
    oscillator: Oscillator | None = None


def _both(value: object) -> str:
    return f"{value},{value}"


def _wm8960(gain_db: float) -> MixerSettings:
    # Anything that follows the signal, or mixes the sides, would corrupt the level ratio.
    settings = {
        "ALC Function": "0",  # off
        "Noise Gate Switch": "off",
        "3D Switch": "off",
        "ADC Data Output Select": "0",  # left is left and right is right
        "ADC Polarity": "0",  # neither is inverted
        "Capture Switch": _both("on"),
        "Capture Volume": _both(23 + round(gain_db / 0.75)),  # 23 is 0 dB
        "ADC PCM Capture Volume": _both(195),  # 0 dB
        "Playback Volume": _both(255),  # 0 dB
        "Speaker Playback Volume": _both(121),  # 0 dB
    }
    for side, pin in (("Left", "LINPUT1"), ("Right", "RINPUT1")):
        settings |= {
            f"{side} Boost Mixer {pin} Switch": "on",
            f"{side} Input Mixer Boost Switch": "on",
            f"{side} Input Boost Mixer {pin} Volume": "0",  # 0 dB, where the vendor sets 29
            f"{side} Output Mixer PCM Playback Switch": "on",
            f"{side} Output Mixer Boost Bypass Switch": "off",  # microphone to loudspeaker
        }
    return settings


def _aic3104(gain_db: float) -> MixerSettings:
    settings = {
        "AGC Switch": _both("off"),
        "PGA Capture Switch": _both("on"),
        "PGA Capture Volume": _both(round(gain_db / 0.5)),
        "PCM Playback Volume": _both(127),  # 0 dB
        "Line DAC Playback Volume": _both(118),  # 0 dB
        "Line Playback Switch": _both("on"),
        "HP DAC Playback Volume": _both(118),  # 0 dB
        "HP Playback Switch": _both("on"),
    }
    # Each microphone is on its own side's Line1, and reaches that side's converter alone.
    for side, own in (("Left", "L"), ("Right", "R")):
        settings[f"{side} Line1{own} Mux"] = "0"  # single-ended
        for source in ("Line1L", "Line1R", "Mic2L", "Mic2R"):
            routed = source == f"Line1{own}"
            settings[f"{side} PGA Mixer {source} Switch"] = "on" if routed else "off"
        for output in ("Line", "HP"):
            settings[f"{side} {output} Mixer DAC{own}1 Switch"] = "on"
            for source in ("PGAL", "PGAR"):  # microphone to loudspeaker
                settings[f"{side} {output} Mixer {source} Bypass Switch"] = "off"
    return settings


_I2S = dict.fromkeys((18, 19, 20, 21), "I²S audio")
HAT_BUTTON_GPIO = 17  # within a visitor's reach, so it may be the call button and nothing else
_RESPEAKER = {
    **_I2S,
    **dict.fromkeys((2, 3), "the codec's I²C bus"),
    **dict.fromkeys((10, 11), "its LEDs"),
    HAT_BUTTON_GPIO: "its button",
}
_GROVE_PINS = frozenset({12, 13})

DEFAULT_BOARD: Final = "respeaker-v1"
BOARDS = {
    "respeaker-v1": Board(
        "seeed2micvoicec",
        "respeaker-2mic-v1_0",
        "S16_LE",
        _RESPEAKER,
        _wm8960,
        socket_pins=_GROVE_PINS,
        wrong_overlays=("wm8960-soundcard", "seeed-2mic-voicecard"),
        oscillator=Oscillator("wm8960_mclk", 24_000_000),
    ),
    "respeaker-v2": Board(
        "seeed2micvoicec",
        "respeaker-2mic-v2_0",
        "S16_LE",
        _RESPEAKER,
        _aic3104,
        # The least that its owners report using, since the loudspeaker is 3 cm away.
        default_gain_db=25,
        highest_gain_db=59.5,
        socket_pins=_GROVE_PINS,
    ),
    "i2s-pair": Board(
        "sndrpigooglevoi",
        "googlevoicehat-soundcard",
        "S32_LE",
        _I2S | {16: "the amplifier's shutdown line"},
        lambda _: {},
    ),
}
