"""The daemon's handle on the strike's process, whose side is `strike_loop`."""

import json
import os
import subprocess
import sys
import threading
import time
from collections import deque
from contextlib import suppress
from dataclasses import asdict
from typing import Self

from softer.door.ports import Light, Signal
from softer.door.strike import StrikeRules
from softer.errors import Fault
from softer.hardware.pins import Pins

# A release that is older than this is dropped: the visitor may have given up and left.
RELEASE_WITHIN_S = 2.0
_ANSWER_GRACE_S = 1.0
_START_WITHIN_S = 30.0  # a cold start from a slow SD card
_STOP_WITHIN_S = 3.0
_MOST_UNREAD_SIGNALS = 1000


class StrikeProcess:
    """A `Lock`, while used as a context manager. The strike is locked on entry and on exit.

    The process imports `back_end` by name and calls it with `argument`.
    """

    def __init__(self, rules: StrikeRules, back_end: type[Pins], argument: str) -> None:
        self._argv = [
            *(sys.executable, "-S", "-m", "softer.hardware.strike_loop"),
            json.dumps(asdict(rules)),
            f"{back_end.__module__}:{back_end.__qualname__}",
            argument,
        ]
        self._environment = {
            **os.environ,
            "PYTHONPATH": os.pathsep.join(sys.path),
            "PYTHONSAFEPATH": "1",
        }
        self._changed = threading.Condition()
        self._asking = threading.Lock()
        self._signals: deque[Signal] = deque(maxlen=_MOST_UNREAD_SIGNALS)
        self._asked = 0
        self._answered: int | None = None
        self._fault: str | None = None

    def __enter__(self) -> Self:
        commands, self._command_pipe = os.pipe()
        reports, child_reports = os.pipe()
        self._process = subprocess.Popen(
            self._argv, stdin=commands, stdout=child_reports, env=self._environment
        )
        os.close(commands)
        os.close(child_reports)
        self._sending = threading.Lock()
        self._open = True
        self._reader = threading.Thread(
            target=self._receive, args=(reports,), name="strike reports", daemon=True
        )
        self._reader.start()
        try:
            self._await_answer(_START_WITHIN_S)
        except BaseException:
            self._stop()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        if not self._stop():
            # A killed process leaves its pin driven. A new one with no commands locks it and ends.
            subprocess.run(
                self._argv,
                stdin=subprocess.DEVNULL,
                stdout=subprocess.DEVNULL,
                env=self._environment,
                timeout=_START_WITHIN_S,
                check=False,
            )

    @property
    def pid(self) -> int:
        return self._process.pid

    def release(self) -> None:
        self._ask_to_release("release")

    def hold(self, duration_s: float) -> None:
        self._ask_to_release("hold", str(duration_s))

    def check(self) -> None:
        """Raise `Fault` unless the strike's loop is running."""
        try:
            self._ask("check")
        except Fault:
            self._ask("check")  # it may be this process that stood still, and missed the answer

    def relock(self) -> None:
        self._send("relock")

    def show(self, light: Light) -> None:
        self._send(f"show {light}")

    def signals(self, timeout_s: float) -> list[Signal]:
        with self._changed:
            self._changed.wait_for(lambda: self._signals or self._fault, timeout_s)
            if self._fault and not self._signals:
                raise Fault(self._fault)
            signals = list(self._signals)
            self._signals.clear()
            return signals

    def _ask_to_release(self, verb: str, argument: str = "") -> None:
        try:
            self._ask(verb, argument)
        except Fault:
            self.relock()  # in case it was carried out, and only the answer is late
            raise

    def _ask(self, verb: str, argument: str = "") -> None:
        deadline = time.monotonic() + RELEASE_WITHIN_S  # every process reads the same clock
        with self._asking:
            self._asked += 1
            self._send(f"{verb} {self._asked} {deadline} {argument}")
            self._await_answer(RELEASE_WITHIN_S + _ANSWER_GRACE_S)

    def _await_answer(self, timeout_s: float) -> None:
        with self._changed:
            self._changed.wait_for(lambda: self._answered == self._asked or self._fault, timeout_s)
            if self._answered != self._asked:
                raise Fault(self._fault or "the strike's process does not answer")

    def _send(self, command: str) -> None:
        with self._sending, suppress(OSError):  # a dead process is reported by `signals`
            if self._open:
                os.write(self._command_pipe, f"{command}\n".encode())

    def _receive(self, reports: int) -> None:
        with os.fdopen(reports, encoding="utf-8") as lines:
            for line in lines:
                kind, _, detail = line.rstrip().partition(" ")
                with self._changed:
                    if kind == "signal":
                        self._signals.append(Signal(detail))
                    elif kind == "done":
                        self._answered = int(detail)
                    elif kind == "fault":
                        self._fault = detail
                    self._changed.notify_all()
        with self._changed:
            self._fault = self._fault or "the strike's process has ended"
            self._changed.notify_all()

    def _stop(self) -> bool:
        """End the process, and say whether it locked the strike itself."""
        with self._sending:
            self._open = False
            os.close(self._command_pipe)
        try:
            self._process.wait(_STOP_WITHIN_S)
        except subprocess.TimeoutExpired:
            self._process.kill()
            self._process.wait()
        self._reader.join()
        return self._process.returncode == 0
