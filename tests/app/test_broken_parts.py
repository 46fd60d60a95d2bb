"""Whatever is broken or hung, the door stays locked, says why, and lets people out."""

import os
import resource
import signal
import socket
import sqlite3
import subprocess
from contextlib import closing, contextmanager
from dataclasses import replace
from pathlib import Path

import pytest

from softer.acoustics.rig import DEFAULT_RIG
from softer.admin.requests import Unlock
from softer.errors import Fault
from softer_tools.calibration.banks import starter_bank
from tests.support.mosquitto import wait_until
from tests.support.softerd import BIN, Softerd

PULSE_S = 0.5
# Root ignores file permissions unless it gives this up.
AS_ANY_USER = ["setpriv", "--bounding-set=-dac_override"] if os.geteuid() == 0 else []


def pulse_by_exit_button(softerd):
    """Return how long the strike was released."""
    levels = softerd.header.levels()
    assert levels[-1] == 0
    softerd.header.press_exit()
    softerd.header.wait_for([*levels, 1, 0])
    (released_at, _), (locked_at, _) = softerd.header.changes()[-2:]
    return locked_at - released_at


def refuses_entry_but_not_exit(softerd, cause):
    with pytest.raises(Fault, match=cause):
        softerd.ask(Unlock())
    wait_until(lambda: any(n.startswith("STATUS=") and "store: " in n for n in softerd.notices))
    assert softerd.header.levels() == [0]
    pulse_by_exit_button(softerd)


def test_a_full_disk_is_a_clear_fault_that_ends_when_there_is_room():
    with Softerd(pulse_s=PULSE_S) as softerd:
        pid, unlimited = softerd.start().process.pid, resource.RLIM_INFINITY
        resource.prlimit(pid, resource.RLIMIT_FSIZE, (0, unlimited))
        refuses_entry_but_not_exit(softerd, "softer.db: disk I/O error")
        resource.prlimit(pid, resource.RLIMIT_FSIZE, (unlimited, unlimited))
        softerd.ask(Unlock())
        softerd.header.wait_for([0, 1, 0, 1, 0])


def test_it_starts_on_a_read_only_store():
    with Softerd(pulse_s=PULSE_S) as softerd:
        with softerd.store() as store:
            store.check()
        store.path.chmod(0o400)
        softerd.wrapper = AS_ANY_USER
        refuses_entry_but_not_exit(softerd.start(), "readonly")


def test_it_starts_on_a_damaged_store_and_leaves_it_as_found():
    with Softerd(pulse_s=PULSE_S) as softerd:
        softerd.state.mkdir()
        (softerd.state / "softer.db").write_bytes(b"rubble" * 1000)
        refuses_entry_but_not_exit(softerd.start(), "not a database")
        assert (softerd.state / "softer.db").read_bytes() == b"rubble" * 1000


@pytest.mark.long
@pytest.mark.parametrize(
    ("spoil", "cause"),
    [("fill", "disk is full"), ("remount", "readonly|unable to open|Read-only")],
)
def test_on_a_real_file_system(spoil, cause):
    """A small tmpfs, in a mount namespace of the daemon's own."""
    scripts = {"fill": 'cat /dev/zero > "$0/filler"', "remount": 'mount -o remount,ro "$0"'}
    with Softerd(pulse_s=PULSE_S) as softerd:
        with softerd.store() as store:
            store.check()
        prepare = 'cp "$0/softer.db" "$0.db"; mount -t tmpfs -o size=1m none "$0"'
        script = f'{prepare}; cp "$0.db" "$0/softer.db"; {scripts[spoil]}; exec "$@"'
        softerd.wrapper = ["unshare", "--map-root-user", "--mount", "sh", "-c", script]
        softerd.wrapper.append(softerd.state)
        refuses_entry_but_not_exit(softerd.start(), cause)


def test_a_missing_card_model_and_password_are_each_named():
    mqtt = '[mqtt]\nhost = "127.0.0.1"\ndoor = "a"\nusername = "a"\npassword_file = "/absent"'
    environment = {"SOFTER_MODEL": "/absent.onnx"}
    with Softerd(pulse_s=PULSE_S, engine="neural", more=mqtt, environment=environment) as softerd:
        bank = starter_bank(DEFAULT_RIG.name)
        with softerd.store() as store:
            store.install_bank(bank.to_bytes())
            softerd.start()
            wait_until(lambda: "simulated, not measured" in softerd.faults())
            store.install_bank(replace(bank, simulated=False).to_bytes())
        for cause in ("/absent.onnx", "audio: The sound card failed", "MQTT password"):
            wait_until(lambda cause=cause: cause in softerd.faults(), cause)
        pulse_by_exit_button(softerd)
        wait_until(lambda: "WATCHDOG=1" in softerd.notices)


def with_mistake(softerd, right, wrong):
    softerd.config.write_text(softerd.config.read_text().replace(right, wrong))
    return softerd


@pytest.mark.parametrize(
    ("right", "wrong", "named"),
    [
        ("[strike]", "[door]\nchalenge = 'off'\n[strike]", "door.chalenge: unknown key"),
        ("[voice]", "[voice]\nprompts = '/absent'", "/absent"),
    ],
)
def test_under_refused_settings_nothing_but_the_exit_button_works(right, wrong, named):
    with Softerd() as softerd:
        with_mistake(softerd, right, wrong).start()
        assert named in softerd.notices[0]
        with pytest.raises(Fault, match="no daemon answers"):
            softerd.ask(Unlock())
        wait_until(lambda: "WATCHDOG=1" in softerd.notices)
        softerd.header.press_exit()
        softerd.process.terminate()
        assert softerd.process.wait(60) == 0
        assert softerd.header.levels() == [0, 1, 0]


@pytest.mark.parametrize(
    ("right", "wrong", "named"),
    [
        ("exit = 13", "exit = 13\nstrike_activelow = true", "gpio.strike_activelow: unknown key"),
        # On a ReSpeaker, GPIO17 is a button on the visitor's side.
        ("exit = 13\ncall = 17", "exit = 17\n[dor]", "dor: unknown key"),
    ],
)
def test_settings_that_leave_the_pins_in_doubt_are_refused_before_any_moves(right, wrong, named):
    with Softerd() as softerd:
        with_mistake(softerd, right, wrong)
        run = subprocess.run(
            [BIN / "softerd", "run"], env=softerd.environment, capture_output=True, text=True
        )
        assert (run.returncode, softerd.header.levels()) == (2, [])
        assert named in run.stderr


def fed_from(fifo):
    os.mkfifo(fifo)
    alsa = fifo.with_name("asound.conf")
    alsa.write_text(
        f'pcm.fed {{ type file; slave.pcm {{ type null }}; file "/dev/null"; infile "{fifo}" }}'
    )
    return Softerd("fed", PULSE_S, environment={"ALSA_CONFIG_PATH": str(alsa)})


@contextmanager
def hung_audio(folder):
    """Opening a FIFO that nobody writes never returns, and pyalsaaudio holds the GIL meanwhile."""
    with fed_from(folder / "never") as softerd:
        softerd.launch()
        tasks = Path(f"/proc/{softerd.process.pid}/task")
        wait_until(lambda: len(list(tasks.iterdir())) > 2)  # the audio thread has begun
        yield softerd


@contextmanager
def hung_disk(_):
    """Every use of the store blocks, on a lock held here."""
    with Softerd(pulse_s=PULSE_S) as softerd:
        softerd.start()
        with closing(sqlite3.connect(softerd.state / "softer.db")) as database:
            database.execute("BEGIN EXCLUSIVE")
            yield softerd


@contextmanager
def hung_broker(_):
    """It takes the connection and never says a word."""
    with socket.create_server(("127.0.0.1", 0)) as broker:
        port = broker.getsockname()[1]
        mqtt = f'[mqtt]\nhost = "127.0.0.1"\nport = {port}\ndoor = "a"\ntls = false'
        with Softerd(pulse_s=PULSE_S, more=mqtt) as softerd:
            softerd.start()
            with broker.accept()[0]:
                softerd.ask(Unlock())
                softerd.header.wait_for([0, 1, 0])
                yield softerd


@contextmanager
def frozen_daemon(_):
    with Softerd(pulse_s=PULSE_S) as softerd:
        softerd.start().ask(Unlock())
        softerd.process.send_signal(signal.SIGSTOP)
        softerd.header.wait_for([0, 1, 0])
        yield softerd


each_hang = pytest.mark.parametrize("hang", [hung_audio, hung_disk, hung_broker, frozen_daemon])


@each_hang
def test_the_strike_releases_and_drops_in_spite_of(hang, tmp_path):
    with hang(tmp_path) as softerd:
        pulse_by_exit_button(softerd)
        assert softerd.process.poll() is None


@pytest.mark.long
@each_hang
def test_the_strike_drops_within_100_ms_of_its_time_in_spite_of(hang, tmp_path):
    with hang(tmp_path) as softerd:
        late_s = max(pulse_by_exit_button(softerd) for _ in range(10)) - PULSE_S
    print(f"{hang.__name__}: at most {late_s * 1000:.0f} ms late")
    assert abs(late_s) < 0.1


@pytest.mark.long
def test_the_watchdog_goes_unfed_once_the_audio_loop_is_stuck(tmp_path):
    with fed_from(tmp_path / "silent") as softerd, (tmp_path / "silent").open("r+b", 0):
        softerd.start()
        wait_until(lambda: "stalled" in softerd.faults())
        wait_until(lambda: "WATCHDOG=1" not in softerd.notices[-4:])
