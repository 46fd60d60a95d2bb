"""The strike's own process. It imports little, and its loop never waits on the daemon.

Commands arrive on standard input and reports leave on standard output, a line each:

    release NUMBER DEADLINE    answered by `done NUMBER`, unless the monotonic deadline has passed
    hold NUMBER DEADLINE S     likewise, and released for S seconds
    check NUMBER DEADLINE      answered likewise, to show that the loop is running
    relock
    show LIGHT

Unasked it reports `done 0` once the pins are claimed, `signal SIGNAL` and `fault MESSAGE`. The end
of its input, which is also what the daemon's death looks like, locks the strike and ends it.
"""

import json
import os
import pkgutil
import signal
import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from queue import Empty, Full, Queue, SimpleQueue

from softer.door.ports import Light
from softer.door.strike import Strike, StrikeRules
from softer.errors import Fault
from softer.hardware.pins import Pins

# Polled, because RPi.GPIO's edge detection fails on current kernels. A press spans two readings.
POLL_S = 0.025
_MOST_UNSENT_REPORTS = 1000
_STOP = "stop"


def run(
    strike: Strike, pins: Pins, commands: SimpleQueue[str], report: Callable[[str], None]
) -> None:
    """Loop until told to stop. However it ends, the strike is left locked."""
    driven = (False, False)
    answer: str | None = "0"
    try:
        while True:
            signals = strike.step(time.monotonic(), pins.read())
            if (strike.released, strike.lit) != driven:
                driven = (strike.released, strike.lit)
                pins.drive(*driven)
            for raised in signals:
                report(f"signal {raised}")
            if answer is not None:
                report(f"done {answer}")
            try:
                command = commands.get(timeout=POLL_S)
            except Empty:
                answer = None
                continue
            if command == _STOP:
                return
            answer = _execute(strike, command)
    finally:
        pins.drive(False, False)


def _execute(strike: Strike, command: str) -> str | None:
    """Carry out a command, and return the number to answer once the pins have followed."""
    now = time.monotonic()
    match command.split():
        case ["release", number, deadline] if now < float(deadline):
            strike.grant(now)
            return number
        case ["hold", number, deadline, duration_s] if now < float(deadline):
            strike.hold(now, float(duration_s))
            return number
        case ["check", number, _]:
            return number
        case ["relock"]:
            strike.relock()
        case ["show", light]:
            strike.light = Light(light)
    return None


def _receive(commands: SimpleQueue[str]) -> None:
    # Unbuffered: the interpreter aborts at exit if a thread still holds a buffered stream.
    with os.fdopen(sys.stdin.fileno(), "rb", buffering=0, closefd=False) as lines:
        for line in lines:
            commands.put(line.decode())
    commands.put(_STOP)


def _write(report: str) -> None:
    with suppress(OSError):  # the daemon is gone, which `_receive` sees too
        os.write(sys.stdout.fileno(), f"{report}\n".encode())


def _send(reports: Queue[str]) -> None:
    while True:
        _write(reports.get())


def main(rules: str, back_end: str, argument: str) -> int:
    commands: SimpleQueue[str] = SimpleQueue()
    reports: Queue[str] = Queue(_MOST_UNSENT_REPORTS)

    def report(line: str) -> None:
        with suppress(Full):  # a frozen daemon loses reports, and the exit button works on
            reports.put_nowait(line)

    signal.signal(signal.SIGTERM, lambda *_: commands.put(_STOP))
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C reaches the daemon, which ends this
    threading.Thread(target=_receive, args=(commands,), daemon=True).start()
    threading.Thread(target=_send, args=(reports,), daemon=True).start()
    try:
        strike = Strike(StrikeRules(**json.loads(rules)))
        run(strike, pkgutil.resolve_name(back_end)(argument), commands, report)
    except (Fault, OSError) as error:
        _write(f"fault {error}")
        return 1
    return 0


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
