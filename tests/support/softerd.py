"""The unmodified softerd, run by the unit's own commands, with this class standing for systemd."""

import os
import re
import shlex
import signal
import socket
import subprocess
import sys
import tempfile
import threading
from contextlib import suppress
from pathlib import Path

from softer.admin.requests import GetStatus
from softer.store.store import Store
from softer_tools.client.connection import over_socket
from softer_tools.installation.source import bundled
from tests.support.gpio import Header
from tests.support.mosquitto import wait_until

BIN = Path(sys.executable).parent
UNIT = (bundled("systemd") / "softer.service").read_text()

CONFIG = """
[audio]
board = "other"
device = "{device}"
[gpio]
strike = 12
exit = 13
call = 17
[strike]
pulse_s = {pulse_s}
[voice]
engine = "{engine}"
[folders]
state = "{folder}/state"
sockets = "{folder}"
"""


class Softerd:
    """With no `device` it has no sound card, and everything but voice entry works."""

    def __init__(
        self, device="absent", pulse_s=30, engine="supervector", more="", environment=None
    ):
        # Not pytest's folder, whose name can be too long for a socket.
        self._temporary = tempfile.TemporaryDirectory(prefix="softerd")
        self.folder = Path(self._temporary.name)
        self.state = self.folder / "state"
        self.header = Header(self.folder / "header")
        self.config = self.folder / "softer.toml"
        self.config.write_text(
            CONFIG.format(device=device, pulse_s=pulse_s, engine=engine, folder=self.folder) + more
        )
        (self.folder / "no-cards.conf").touch()
        self.environment = {
            **self.header.environment,
            "ALSA_CONFIG_PATH": str(self.folder / "no-cards.conf"),
            "NOTIFY_SOCKET": str(self.folder / "notify"),
            "SOFTER_CONFIG": str(self.config),
            "SOFTER_SOCKET": str(self.folder / "control.sock"),
            **(environment or {}),
        }
        self.wrapper = []  # a command to start the daemon through
        self.notices = []
        self.process = None

    def __enter__(self):
        self._notify = socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM)
        self._notify.bind(self.environment["NOTIFY_SOCKET"])
        self._listener = threading.Thread(target=self._listen)
        self._listener.start()
        return self

    def __exit__(self, *_):
        if self.process:
            self.kill()
        self._notify.shutdown(socket.SHUT_RD)
        self._listener.join()
        self._notify.close()
        self._temporary.cleanup()

    def _listen(self):
        while notice := self._notify.recv(4096):
            self.notices.append(notice.decode())

    def launch(self):
        subprocess.run(_command("ExecStartPre"), env=self.environment, check=True)
        self.notices.clear()
        self.process = subprocess.Popen(
            [*self.wrapper, *_command("ExecStart")], env=self.environment, start_new_session=True
        )

    def start(self):
        self.launch()
        wait_until(lambda: "READY=1" in self.notices or self.process.poll() is not None, "READY")
        assert self.process.poll() is None
        return self

    def kill(self):
        """Every process at once, so that none can tidy up after another."""
        with suppress(ProcessLookupError):
            os.killpg(self.process.pid, signal.SIGKILL)
        self.process.wait()
        self.process = None

    def stop(self):
        """What systemd does once the main process has ended, however it did."""
        self.kill()
        subprocess.run(_command("ExecStopPost"), env=self.environment, check=True)

    @property
    def strike_pid(self):
        pid = self.process.pid
        children = Path(f"/proc/{pid}/task/{pid}/children").read_text().split()
        return int(children[0]) if children else None

    def connect(self):
        return over_socket(self.folder / "control.sock")

    def ask(self, request):
        with self.connect() as door:
            return door.ask(request)

    def faults(self):
        return "; ".join(self.ask(GetStatus()).faults)

    def store(self):
        return Store(self.state, create=True)

    def softer(self, *arguments):
        command = [BIN / "softer", *arguments]
        return subprocess.run(command, env=self.environment, capture_output=True, text=True)


def _command(key):
    program, *arguments = shlex.split(re.search(rf"^{key}=(.*)", UNIT, re.M)[1])
    return [BIN / Path(program).name, *arguments]
