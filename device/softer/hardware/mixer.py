"""Keep a card's mixer as set, with `amixer`, which reaches controls that pyalsaaudio cannot."""

import re
import subprocess
import threading

from softer.errors import Fault
from softer.hardware.boards import MixerSettings

_CONTROL = re.compile(r"name='(?P<name>[^']*)'.*?^ +: values=(?P<value>\S*)", re.M | re.S)
_TIMEOUT_S = 10
COMPETING_PROGRAMS = (
    "a sound server (PipeWire, PulseAudio), which `sudo softer-install` and a reboot keep off the "
    "card, or the vendor's seeed-voicecard service, which has to be disabled"
)


class Mixer:
    """Any thread may use it."""

    def __init__(self) -> None:
        self._mutex = threading.Lock()
        self._device = ""
        self._settings: MixerSettings = {}

    def set(self, device: str, settings: MixerSettings) -> None:
        """Set every control, and raise `Fault` unless each reads back as set."""
        with self._mutex:
            self._device, self._settings = device, settings
            self._apply()

    def release(self) -> None:
        with self._mutex:
            self._settings = {}

    def restore(self) -> str | None:
        """Undo what another program has changed, and say what that was."""
        with self._mutex:
            if change := self._change():
                self._apply()
            return change

    def _apply(self) -> None:
        if self._settings:
            lines = (f"cset \"name='{name}'\" {value}\n" for name, value in self._settings.items())
            _amixer(self._device, "--stdin", "".join(lines))
        if change := self._change():
            raise Fault(f"The mixer does not stay as set: {change}. Look for {COMPETING_PROGRAMS}.")

    def _change(self) -> str | None:
        found = dict(_CONTROL.findall(_amixer(self._device, "contents"))) if self._settings else {}
        for name, wanted in self._settings.items():
            if name not in found:
                raise Fault(
                    f"The card has no mixer control '{name}'. Check `board` under [audio]: "
                    "the ReSpeaker v1 has a WM8960 codec and the v2 a TLV320AIC3104."
                )
            if found[name] != wanted:
                return f"'{name}' was {found[name]} instead of {wanted}"
        return None


def _amixer(device: str, command: str, script: str = "") -> str:
    try:
        return subprocess.run(
            ["amixer", "--device", device, command],
            input=script,
            capture_output=True,
            text=True,
            timeout=_TIMEOUT_S,
            check=False,  # a control that could not be set shows when it is read back
        ).stdout
    except (OSError, subprocess.TimeoutExpired) as error:
        raise Fault(f"Cannot run amixer ({error}). It is in the package alsa-utils.") from error
