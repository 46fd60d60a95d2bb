"""Checks of the sound card, which only the running daemon can make, since it holds the card."""

import time
from functools import partial

from softer.app.doctor.checks import REINSTALL
from softer.app.doctor.findings import Check, CheckWarning
from softer.hardware.alsa import AlsaAudio
from softer.hardware.mixer import COMPETING_PROGRAMS
from softer.hardware.rate_meter import MEASURES_IN_S

_RECENT_S = 3600.0


def of_card(audio: AlsaAudio) -> list[Check]:
    def card() -> str:
        audio.check_stream()
        return audio.card.device()

    return [
        Check("card", card, "sudo reboot"),
        Check("rate", partial(_rate, audio), REINSTALL),
        Check("mixer", partial(_mixer, audio), REINSTALL),
    ]


def _mixer(audio: AlsaAudio) -> str:
    if not audio.card.controls:
        return "nothing to set"
    audio.check_stream()
    audio.restore_mixer()
    if audio.mixer_change:
        at, change = audio.mixer_change
        if (ago_s := time.monotonic() - at) < _RECENT_S:
            raise CheckWarning(
                f"Another program changed the mixer {ago_s / 60:.0f} min ago, and Softer set it "
                f"again: {change}. Look for {COMPETING_PROGRAMS}."
            )
    return f"{len(audio.card.controls)} controls are as Softer set them"


def _rate(audio: AlsaAudio) -> str:
    deadline = time.monotonic() + MEASURES_IN_S  # in case the daemon has only just started
    while audio.meter.rate_hz is None and time.monotonic() < deadline:
        audio.check_stream()
        time.sleep(0.2)
    audio.meter.check()
    if audio.meter.rate_hz is None:
        raise CheckWarning(
            "The machine is too busy for a steady measurement. Try again in a minute."
        )
    return f"{audio.meter.rate_hz:.0f} frames a second, measured"
