"""`softer simulate`: a simulated door that stays up until it is interrupted."""

import shlex
import signal
import threading
from collections.abc import Callable
from contextlib import ExitStack, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

from softer.app import config
from softer.errors import BadInput
from softer.links.mqtt.messages import Topics
from softer.links.mqtt.settings import MqttSettings
from softer_tools.simulation.running import RunningDoor, best_engine
from softer_tools.voices.clips import PEOPLE, STRANGER

_SIMULATED = "simulated"
_MARKER_FILE = "simulated-door"


def serve(
    folder: Path | None,
    config_path: Path | None,
    say: Callable[[str], None],
    *,
    empty: bool,
    paced: bool,
) -> None:
    settings = _settings(config_path, say)
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with suppress(KeyboardInterrupt), ExitStack() as stack:
        folder = folder or Path(stack.enter_context(TemporaryDirectory(prefix="softer-")))
        is_new = _claim(folder)
        running = stack.enter_context(
            RunningDoor(folder, settings, calibrated=not empty, paced=paced, wall_clock=True)
        )
        if is_new and not empty:
            say(f"Enrolling the synthetic voices {' and '.join(PEOPLE)}...")
            running.enroll_synthetic(PEOPLE)
        if settings.mqtt:
            say(
                f"Publishing to {settings.mqtt.host} under softer/{settings.mqtt.door}/, "
                f"and obeying {Topics(settings.mqtt).orders}."
            )
        calibrated = running.daemon.store.bank() is not None
        hints = [
            f"export SOFTER_SOCKET={shlex.quote(str(running.config.folders.control_socket))}",
            *([] if calibrated else ["softer calibrate --simulated"]),
            *(
                [f"softer simulate stand {PEOPLE[0]}", f"softer enroll {PEOPLE[0]}"]
                if empty
                else []
            ),
            f"softer simulate visit {PEOPLE[0]}",
            f"softer simulate visit {STRANGER}",
            "softer log",
        ]
        say("\n  ".join(["Ready. Ctrl-C stops the door. In another terminal:", *hints]))
        threading.Event().wait()


def _settings(path: Path | None, say: Callable[[str], None]) -> config.Config:
    settings = config.load(path) if path else config.Config()
    if not settings.voice.model_fields_set & {"engine", "model"}:
        best, notice = best_engine()
        say(notice)
        voice = settings.voice.model_copy(update={"engine": best.engine, "model": best.model})
        settings = settings.model_copy(update={"voice": voice})
    return settings.model_copy(update={"mqtt": settings.mqtt and as_simulated(settings.mqtt)})


def as_simulated(mqtt: MqttSettings) -> MqttSettings:
    """So that even with a real door's file it neither passes for one, nor joins a real site."""

    def marked(name: str) -> str:
        return name if name.partition("-")[0] == _SIMULATED else f"{_SIMULATED}-{name}"

    return mqtt.model_copy(update={"door": marked(mqtt.door), "site": marked(mqtt.site)})


def _claim(folder: Path) -> bool:
    """Whether the folder is new. Synthetic voices, which anyone has, stay out of real doors."""
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    if (folder / _MARKER_FILE).exists():
        return False
    if any(folder.iterdir()):
        raise BadInput(f"{folder} holds other files; give a new or empty folder")
    (folder / _MARKER_FILE).touch()
    return True
