"""The daemon on real hardware, under systemd."""

import ctypes
import logging
import os
import signal
import sys
import time
from contextlib import ExitStack, nullcontext, suppress
from pathlib import Path
from queue import Empty, SimpleQueue

from softer.app.config import Config, load, load_exit_only
from softer.door.ports import Light
from softer.door.strike import StrikeRules
from softer.errors import BadInput, SofterError
from softer.hardware.gpio import BACK_ENDS
from softer.hardware.settings import GpioSettings
from softer.hardware.strike_process import StrikeProcess
from softer.links import systemd

_POLL_S = 1.0
_AUDIO_HUNG_S = 20.0  # longer than ALSA itself waits for a dead card, and than setting the mixer
# The audio thread needs the interpreter twice a period. At the usual 5 ms it would fall behind
# a busy thread on a slow machine.
_SWITCH_INTERVAL_S = 0.0005
_M_ARENA_MAX = -8  # malloc.h

_log = logging.getLogger(__name__)


def strike_process(gpio: GpioSettings, rules: StrikeRules | None = None) -> StrikeProcess:
    return StrikeProcess(rules or StrikeRules(), BACK_ENDS[gpio.library], gpio.wiring.to_json())


def run(config_path: Path) -> None:
    """Serve until told to stop. Raise `Fault` if the strike's process is lost, to be restarted."""
    stop: SimpleQueue[int] = SimpleQueue()  # unlike an Event, safe to use in a signal handler
    for number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(number, lambda number, _: stop.put(number))
    try:
        config = load(config_path)
        gpio = config.gpio
        with strike_process(gpio, config.strike.rules) if gpio else nullcontext() as strike:
            _serve(config, strike, stop)
    except BadInput as refusal:
        _serve_exit_only(config_path, refusal, stop)


def _serve_exit_only(config_path: Path, refusal: BadInput, stop: SimpleQueue[int]) -> None:
    """Keep the exit button working under refused settings, or else raise the refusal."""
    with ExitStack() as stack:
        try:
            gpio = load_exit_only(config_path)
            strike = stack.enter_context(strike_process(gpio)) if gpio else None
        except SofterError:
            strike = None
        if strike is None:
            raise refusal
        fault = f"Only the exit button works: {refusal}"
        _log.error("%s", fault)
        strike.show(Light.FAULT)
        systemd.notify(f"STATUS={fault}")
        systemd.notify("READY=1")
        while not _stop_requested(stop):
            strike.check()
            systemd.notify("WATCHDOG=1")


def _serve(config: Config, strike: StrikeProcess | None, stop: SimpleQueue[int]) -> None:
    # The arrays are small, so a pool of BLAS threads would only spin and take memory.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # With a heap for each thread, what one has freed is of no use to the next: 15 MB in all.
    with suppress(AttributeError):  # a C library other than glibc
        ctypes.CDLL(None).mallopt(_M_ARENA_MAX, 1)
    # These take seconds on a small Pi, and the exit button already works.
    from softer.app.daemon import Daemon
    from softer.app.doctor import card_checks, checks
    from softer.hardware.alsa import AlsaAudio
    from softer.hardware.card import Card
    from softer.hardware.clock import SystemClock
    from softer.hardware.reader_lines import GpiodReaderLines

    sys.setswitchinterval(_SWITCH_INTERVAL_S)
    with AlsaAudio(Card(config.audio)) as audio:
        hardware = [*card_checks.of_card(audio), *checks.of_pins(config.gpio)]
        reader = GpiodReaderLines(config.reader.d0, config.reader.d1) if config.reader else None
        with Daemon(
            config, audio, strike, SystemClock(), reader=reader, hardware_checks=hardware
        ) as daemon:
            daemon.watch("audio", audio.check)
            systemd.notify("READY=1")
            # Nothing in this loop touches the disk or the network. Were either hung, a restart
            # would mend nothing and could lose the exit button.
            while not _stop_requested(stop):
                if strike:
                    strike.check()
                if time.monotonic() - audio.last_loop_at < _AUDIO_HUNG_S:
                    systemd.notify("WATCHDOG=1")
                faults = daemon.controller.status().faults
                systemd.notify(f"STATUS={'; '.join(faults) or 'Ready'}")
            systemd.notify("STOPPING=1")


def _stop_requested(stop: SimpleQueue[int]) -> bool:
    try:
        stop.get(timeout=_POLL_S)
    except Empty:
        return False
    return True
