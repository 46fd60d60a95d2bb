"""The real process and pin back ends, over fake GPIO libraries."""

import os
import signal
import subprocess
import sys
from contextlib import nullcontext
from pathlib import Path
from types import SimpleNamespace

import pytest

from softer.door.ports import Light, Signal
from softer.door.strike import StrikeRules
from softer.errors import Fault
from softer.hardware import strike_process
from softer.hardware.gpio import BACK_ENDS, GpiodPins
from softer.hardware.pins import Pin, Wiring
from softer.hardware.strike_process import StrikeProcess
from tests.support.gpio import CALL, CONTACT, EXIT, FAKE_LIBRARIES, LIGHT, STRIKE, Header
from tests.support.mosquitto import wait_until

SWITCHES = {"call": Pin(CALL, True), "exit": Pin(EXIT, True), "contact": Pin(CONTACT, True)}
each_library = pytest.mark.parametrize("library", BACK_ENDS)


@pytest.fixture
def header(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(FAKE_LIBRARIES)
    monkeypatch.setenv("FAKE_HEADER", str(tmp_path))
    return Header(tmp_path)


def strike(library="gpiod", pulse_s=30, active_low=False):
    wiring = Wiring(Pin(STRIKE, active_low), Pin(LIGHT), **SWITCHES)
    return StrikeProcess(StrikeRules(pulse_s), BACK_ENDS[library], wiring.to_json())


def await_signal(lock, wanted):
    wait_until(lambda: wanted in lock.signals(0.1))


@each_library
def test_an_active_low_relay_never_reaches_its_active_level_across_restarts(header, library):
    for _ in range(3):
        with strike(library, active_low=True):
            pass
    assert header.levels() == [1]


@each_library
@pytest.mark.parametrize(("active_low", "levels"), [(False, [0, 1, 0]), (True, [1, 0, 1])])
def test_a_pulse_ends_by_itself(header, library, active_low, levels):
    with strike(library, pulse_s=0.3, active_low=active_low) as lock:
        lock.release()
        header.wait_for(levels)


@each_library
def test_the_switches_and_the_light_are_wired_to_their_roles(header, library):
    with strike(library) as lock:
        await_signal(lock, Signal.OPENED)  # which is how a cut contact wire reads
        with header.closed(CONTACT):
            await_signal(lock, Signal.SHUT)
        with header.closed(CALL):
            await_signal(lock, Signal.LONG_CALL)
        lock.show(Light.LISTENING)
        header.wait_for([0, 1], LIGHT)
        assert header.levels() == [0]
        header.press_exit()
        await_signal(lock, Signal.EXIT)


def test_stopping_in_mid_pulse_locks(header):
    with strike() as lock:
        lock.release()
        assert header.levels() == [0, 1]
    assert header.levels() == [0, 1, 0]


@pytest.mark.parametrize("how", [signal.SIGTERM, signal.SIGKILL, signal.SIGSTOP])
def test_a_process_lost_in_mid_pulse_is_a_fault_and_ends_locked(header, monkeypatch, how):
    with strike() as lock:
        lock.release()
        monkeypatch.setattr(strike_process, "RELEASE_WITHIN_S", 0.1)
        monkeypatch.setattr(strike_process, "_STOP_WITHIN_S", 0.1)
        os.kill(lock.pid, how)
        with pytest.raises(Fault, match="strike's process"):
            wait_until(lock.check)
    assert header.levels() == [0, 1, 0]


def test_it_locks_when_its_parent_is_killed(header):
    parent = (
        "import os; from softer.app.service import *\n"
        "with strike_process(GpioSettings(strike=12), StrikeRules(30)) as lock:\n"
        "    lock.release(); os.kill(os.getpid(), 9)"
    )
    subprocess.run([sys.executable, "-c", parent], env=header.environment, check=False)
    header.wait_for([0, 1, 0])
    (released_at, _), (locked_at, _) = header.changes()[1:]
    assert locked_at - released_at < 30


def test_a_release_that_was_delayed_is_not_obeyed_late(header, monkeypatch):
    with strike() as lock:
        os.kill(lock.pid, signal.SIGSTOP)
        os.waitid(os.P_PID, lock.pid, os.WSTOPPED)
        with monkeypatch.context() as patch:
            patch.setattr(strike_process, "RELEASE_WITHIN_S", 0.05)
            with pytest.raises(Fault, match="does not answer"):
                lock.release()
        os.kill(lock.pid, signal.SIGCONT)
        lock.check()
    assert header.levels() == [0]


def test_the_exit_button_works_while_nobody_reads_the_reports(header):
    command = strike(pulse_s=0.3)._argv
    environment = {**header.environment, "PYTHONPATH": os.pathsep.join(sys.path)}
    with subprocess.Popen(
        command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, env=environment
    ) as process:
        process.stdin.write(f"check {'9' * 40} 0\n".encode() * 3000)  # twice what a pipe holds
        process.stdin.write(b"show listening\n")
        process.stdin.flush()
        header.wait_for([0, 1], LIGHT)
        header.press_exit()
        header.wait_for([0, 1, 0])
        process.stdin.close()
        assert process.wait() == 0


def test_it_loads_no_heavy_library(header):
    with strike() as lock:
        mapped = Path(f"/proc/{lock.pid}/maps").read_text()
    assert "numpy" not in mapped
    assert "pydantic" not in mapped


@pytest.mark.parametrize(
    ("library", "module"), [("gpiod", "gpiod.py"), ("RPi.GPIO", "RPi/GPIO.py")]
)
def test_a_gpio_module_that_imports_but_is_empty_is_named_at_start(
    tmp_path, monkeypatch, library, module
):
    (tmp_path / "RPi").mkdir()
    (tmp_path / "RPi/__init__.py").touch()
    (tmp_path / module).touch()
    monkeypatch.syspath_prepend(tmp_path)
    with pytest.raises(Fault, match=f"{library} imports but is empty"), strike(library):
        pass


def test_the_real_gpiod_takes_the_claim_with_the_strike_inactive(monkeypatch):
    import gpiod

    claims = []
    chip = SimpleNamespace(
        get_info=lambda: SimpleNamespace(label="pinctrl-bcm2711"),
        request_lines=lambda config, **_: claims.append(config),
    )
    monkeypatch.setattr(gpiod, "is_gpiochip_device", lambda path: True)
    monkeypatch.setattr(gpiod, "Chip", lambda path: nullcontext(chip))
    GpiodPins(Wiring(Pin(STRIKE, active_low=True), exit=Pin(EXIT, True)).to_json())
    (claim,) = claims
    assert claim[STRIKE].direction is gpiod.line.Direction.OUTPUT
    assert claim[STRIKE].output_value is gpiod.line.Value.INACTIVE
    assert claim[STRIKE].active_low
    assert claim[EXIT].bias is gpiod.line.Bias.PULL_UP


def test_a_hold_outlasts_the_pulse_and_ends_by_itself_or_with_the_daemon(header):
    with strike(pulse_s=0.01) as lock:
        lock.hold(0.3)
        await_signal(lock, Signal.HOLD_ENDED)
        lock.hold(3600)
    assert header.levels() == [0, 1, 0, 1, 0]
    (released_s, _), (locked_s, _) = header.changes()[1:3]
    assert locked_s - released_s > 0.2
