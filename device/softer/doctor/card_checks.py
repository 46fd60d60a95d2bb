"""Checks of the sound card, which only the running daemon can make, since it holds the card."""

import time
from functools import partial

from softer.doctor.checks import RESTART
from softer.doctor.findings import Check, Doubt
from softer.hardware.alsa import AlsaAudio
from softer.hardware.rate_meter import MEASURES_IN_S


def of_card(audio: AlsaAudio) -> list[Check]:
    def card() -> str:
        audio.check_stream()
        return audio.card.device()

    def mixer() -> str:
        controls = audio.card.check_mixer()
        return f"{controls} controls are as Softer set them" if controls else "nothing to set"

    return [
        Check("card", card, "sudo reboot"),
        Check("rate", partial(_rate, audio), "sudo softer-install"),
        Check("mixer", mixer, RESTART),
    ]


def _rate(audio: AlsaAudio) -> str:
    deadline = time.monotonic() + MEASURES_IN_S  # in case the daemon has only just started
    while audio.meter.rate_hz is None and time.monotonic() < deadline:
        audio.check_stream()
        time.sleep(0.2)
    audio.meter.check()
    if audio.meter.rate_hz is None:
        raise Doubt("The machine is too busy for a steady measurement. Try again in a minute.")
    return f"{audio.meter.rate_hz:.0f} frames a second, measured"
