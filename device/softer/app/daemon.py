"""The one wiring of a door. `softerd` hands in real hardware; anything else may hand in its own."""

import logging
import threading
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from functools import partial
from typing import Self

from softer.admin.session import LiveDoor, Operations, Session
from softer.app.config import Config
from softer.app.doctor import checks, credential_checks, live_checks, record_checks
from softer.app.doctor.findings import Check, Diagnose, Finding, run_checks
from softer.door.controller import Controller
from softer.door.events import Way
from softer.door.ports import Audio, Clock, Lock
from softer.door.prompts import Prompts
from softer.door.runner import AttemptRunner
from softer.errors import BadInput, SofterError
from softer.hardware.wiegand import ReaderLines, WiegandReader
from softer.identity.speaker.engines import VoiceEngine, load_engine
from softer.identity.speaker.model_file import find_model
from softer.links.control.server import ControlServer
from softer.links.login import LoginServer
from softer.links.login_client import LOGIN_SOCKET
from softer.links.mqtt.link import MqttLink
from softer.store.store import Store

_POLL_S = 0.5  # work wakes a loop at once; this is only how soon an idle one notices a stop
_AFTER_FAILURE_S = 2.0
_STOP_WITHIN_S = 5.0

_log = logging.getLogger(__name__)


class Daemon:
    """Serves the door from its own threads, while used as a context manager.

    A broken store, model, bank or broker does not keep it from starting: each is reported as a
    fault and tried again. A terminal passes no `lock`.
    """

    def __init__(
        self,
        config: Config,
        audio: Audio,
        lock: Lock | None,
        clock: Clock,
        *,
        reader: ReaderLines | None = None,
        accept_simulated_bank: bool = False,
        hardware_checks: Sequence[Check] = (),
        operations: Operations | None = None,
    ) -> None:
        self._config = config
        self._clock = clock
        self._hardware_checks = hardware_checks
        self._operations = operations or {}
        self._stopping = threading.Event()
        prompts = [Prompts.load(folder) for folder in config.voice.prompt_folders]
        self.store = Store(config.folders.state, create=True)
        self.controller = Controller(config.door, self.store, lock, clock)
        self.runner = AttemptRunner(
            self.controller,
            audio,
            self._load_engine,
            prompts,
            accept_simulated_bank=accept_simulated_bank,
        )
        self._has_lock = lock is not None
        self._reader = WiegandReader(reader) if reader else None

    def __enter__(self) -> Self:
        folders = self._config.folders
        live = LiveDoor(
            self.controller,
            self.runner,
            self._config.audio.rig,
            self._config.can_supply_second_factor,
            self._config.strike.continuous_duty,
        )
        new_session = partial(Session, self.store, self._clock, live)
        operations: Operations = {Diagnose: lambda *_: self.diagnose(), **self._operations}
        with ExitStack() as stack:
            stack.enter_context(self.store)
            stack.callback(self.controller.refresh)  # stores any restriction that came last
            self._start_mqtt(stack)
            stack.enter_context(ControlServer(folders.control_socket, new_session, operations))
            login_socket = folders.sockets / LOGIN_SOCKET.name
            stack.enter_context(LoginServer(login_socket, self.controller, self.store))
            self._stack = stack.pop_all()
        self._keep_running("buttons", self._poll)
        self._keep_running("restrictions", self._store_restrictions)
        self._keep_running("runner", lambda: self.runner.step(_POLL_S))
        if self._reader:
            self._keep_running("reader", partial(self._read_credentials, self._reader))
        return self

    def __exit__(self, *_: object) -> None:
        self._stopping.set()
        self.controller.relock()
        self._stack.close()

    def watch(self, part: str, check: Callable[[], None]) -> None:
        """Keep calling `check`, and show what it raises as a fault of `part`."""

        def step() -> None:
            check()
            self._stopping.wait(_POLL_S)

        self._keep_running(part, step)

    def _keep_running(self, part: str, step: Callable[[], None]) -> None:
        thread = threading.Thread(target=self._loop, args=(part, step), name=part, daemon=True)
        thread.start()
        self._stack.callback(thread.join, _STOP_WITHIN_S)

    def diagnose(self) -> tuple[Finding, ...]:
        return run_checks(
            [
                *self._hardware_checks,
                *live_checks.of_door(self.store, self.runner, self._config),
                *record_checks.of_records(self.store),
                credential_checks.of_credentials(self.store, self._config),
                live_checks.of_sonar(self.controller, self.runner),
                *checks.of_environment(self._config, self._clock),
                live_checks.of_status(self.controller),
            ]
        )

    def _loop(self, part: str, step: Callable[[], None]) -> None:
        """No failure ends a loop, or the door would stop working with no fault to show."""
        failing = False
        while not self._stopping.is_set():
            try:
                step()
            except Exception as error:
                if not isinstance(error, SofterError):
                    _log.exception("The %s loop failed", part)
                failing = True
                self.controller.report_fault(part, str(error) or type(error).__name__)
                self._stopping.wait(_AFTER_FAILURE_S)
            else:
                if failing:
                    failing = False
                    self.controller.report_fault(part, None)

    def _poll(self) -> None:
        self.controller.poll(_POLL_S)
        if not self._has_lock:
            self._stopping.wait(_POLL_S)

    def _read_credentials(self, reader: WiegandReader) -> None:
        for credential in reader.read(_POLL_S):
            self.controller.present(credential, Way.READER)

    def _store_restrictions(self) -> None:
        self.controller.restrictions.wait(_POLL_S)
        self.controller.restrictions.store()

    def _start_mqtt(self, stack: ExitStack) -> None:
        if self._config.mqtt is None:
            return
        try:
            link = MqttLink(self._config.mqtt, self.controller, self.store, self._clock)
        except BadInput as error:  # a credential is unreadable, and the door works without it
            self.controller.report_broker(str(error))
            self.controller.report_fault("mqtt", str(error))
        else:
            stack.enter_context(link)

    def _load_engine(self) -> VoiceEngine:
        voice = self._config.voice
        return load_engine(
            voice.engine, find_model(voice.model) if voice.engine == "neural" else None
        )
