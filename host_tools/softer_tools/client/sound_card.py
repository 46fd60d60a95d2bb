"""The laptop's own sound card."""

from importlib import import_module
from types import ModuleType

from softer.errors import Fault


def load_sounddevice() -> ModuleType:
    """Importing it starts PortAudio, which only its Windows and macOS wheels bring along."""
    try:
        return import_module("sounddevice")
    except OSError as error:
        raise Fault(f"{error}; install it, on Debian with `apt install libportaudio2`") from error
