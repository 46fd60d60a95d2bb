"""`softer pam` in a real PAM stack. pam_wrapper lets the test's service live in a temp folder."""

import os
import pwd
import shlex
import signal
import socket
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from softer.app.config import Config
from softer.app.daemon import Daemon
from softer.door.events import Kind, Way
from softer.door.prompts import Prompts
from softer.errors import BadInput
from softer.identity.digits.script import SCRIPT
from softer.identity.serialization import pack
from softer.links.login import LoginServer
from softer.links.login_client import YES
from softer_tools.client import local_login
from softer_tools.simulation.clock import SimulatedClock
from softer_tools.simulation.door import SimulatedDoor
from softer_tools.simulation.scene import Pose
from softer_tools.simulation.visitor import Visitor
from softer_tools.voices.clips import ENROLLMENT_TAKES, PEOPLE
from tests.support.door import person
from tests.support.enrolled import spoken
from tests.support.linked_door import CountingLock, LinkedDoor
from tests.support.mosquitto import PATIENCE_S
from tests.support.simulated import bench, seed_challenges
from tests.support.sshd import ssh_doors

ACCOUNT = pwd.getpwuid(os.geteuid()).pw_name

# When the tests are themselves run over SSH, the command must not look beyond them.
_AS_IF_LOCAL = f"""
from itertools import takewhile
from softer_tools.cli.main import main
from softer_tools.client import local_login
ancestors = local_login._ancestors
local_login._ancestors = lambda: takewhile(lambda p: p.name != "{os.getpid()}", ancestors())
local_login._in_remote_session = local_login._screen_is_shared = lambda: False
main()
"""


class Stack:
    """The voice line from the docs, and after it a password."""

    def __init__(self, folder):
        self.folder = folder
        self.socket = folder / "login.sock"
        self.softer = Path(sys.executable).with_name("softer")
        if local_login._SESSION_VARIABLES & os.environ.keys() or local_login.is_remote():
            self.softer = folder / "softer.py"
            self.softer.write_text(_AS_IF_LOCAL)
        (folder / "pam.d").mkdir()

    def command(self, *options, deadline_s=120):
        voice = f"{sys.executable} -I {self.softer} pam --socket {self.socket}"
        (self.folder / "pam.d" / "softer-test").write_text(
            f"auth sufficient pam_exec.so quiet {voice} --deadline {deadline_s}\n"
            "auth required pam_exec.so quiet expose_authtok /bin/grep -qzx right\n"
        )
        return [
            *("env", "-i", "LD_PRELOAD=libpam_wrapper.so", "PAM_WRAPPER=1"),
            f"PAM_WRAPPER_SERVICE_DIR={self.folder / 'pam.d'}",
            *("pamtester", *options, "softer-test", ACCOUNT, "authenticate"),
        ]

    def login(self, *options, **more):
        return outcome(self.command(*options, **more))


def outcome(command, password="right", **more):
    done = subprocess.run(command, input=f"{password}\n", capture_output=True, text=True, **more)
    printed = done.stdout + done.stderr
    assert "pamtester: " in printed, printed
    if done.returncode:
        return "refused"
    return "by password" if "Password:" in printed else "by voice"


@pytest.fixture
def stack(tmp_path_factory):
    return Stack(tmp_path_factory.mktemp("pam"))


@pytest.fixture
def door(tmp_path, stack):
    """One that hears the right voice in every attempt."""
    with LinkedDoor(tmp_path) as door, LoginServer(stack.socket, door.controller, door.store):
        door.enroll("typist", account=ACCOUNT)
        door.speaker = "typist"
        yield door


def test_the_right_voice_logs_in_and_another_enrolled_voice_does_not(stack, tmp_path, monkeypatch):
    """The whole daemon, with synthetic voices at the simulated door."""
    seed_challenges(monkeypatch)
    rng = np.random.default_rng(5)

    def login_as(voice):
        with Visitor(audio, Prompts.load(), lambda d: spoken(voice, d, rng), rng, pose=Pose(0.15)):
            return stack.login()

    folders = {"state": tmp_path, "sockets": stack.folder}
    config = Config(voice={"engine": "supervector"}, folders=folders)
    audio, lock = SimulatedDoor(bench().site), CountingLock()
    clock = SimulatedClock(audio)
    daemon = Daemon(config, audio, lock, clock, accept_simulated_bank=True)
    daemon.store.install_bank(bench().bank.to_bytes())
    for voice, account in zip(PEOPLE, (ACCOUNT, "other"), strict=True):
        takes = [
            bench().take(spoken(voice, d, rng, ENROLLMENT_TAKES), rng, digits=d) for d in SCRIPT
        ]
        template = daemon.runner.snapshots.latest().verifier.enroll(takes)
        daemon.store.put_person(person(voice, account=account), pack(template))
    daemon.runner.step(0)  # its first self-test, which would otherwise race the visitor

    with daemon:
        assert [login_as(voice) for voice in PEOPLE] == ["by voice", "by password"]
        events = daemon.store.events(kinds=[Kind.ADMITTED, Kind.REFUSED])
    assert [(event.way, event.reason) for event in events] == [
        (Way.LOGIN, "admitted"),
        (Way.LOGIN, "unknown_voice"),
    ]
    assert lock.releases == 0


def test_with_the_daemon_down_the_password_decides(stack):
    assert stack.login() == "by password"
    assert outcome(stack.command(), password="wrong") == "refused"


def test_with_the_daemon_hung_the_password_is_asked_for_at_the_deadline(stack, listener):
    assert stack.login(deadline_s=1) == "by password"


def test_a_remote_login_starts_no_attempt(stack, door, tmp_path):
    assert stack.login("-I", "rhost=laptop") == "by password"

    # As sudo inside an SSH session, where PAM names no remote host.
    with ssh_doors(tmp_path / "ssh", {}) as path:
        command = ["ssh", "door", shlex.join(["exec", *stack.command()])]
        assert outcome(command, env=os.environ | {"PATH": path}) == "by password"

    assert door.triggers == []
    assert stack.login() == "by voice"


@pytest.mark.parametrize("variable", ["SSH_CONNECTION", "CONNECT_TTY", "XRDP_SESSION"])
def test_a_shell_with_a_remote_sessions_variable_starts_no_attempt(stack, door, variable):
    """As under a tmux that was started in the session, and has left its server behind."""
    command = ["sh", "-c", shlex.join(stack.command()) + "; exit $?"]
    assert outcome(command, env=os.environ | {variable: "1"}) == "by password"
    assert door.triggers == []


@pytest.mark.parametrize("server", ["rpi-connectd", "tailscaled"])
def test_a_shell_under_a_remote_shell_server_starts_no_attempt(stack, door, tmp_path, server):
    stand_in = tmp_path / server
    stand_in.symlink_to("/bin/sh")
    assert outcome([stand_in, "-c", shlex.join(stack.command()) + "; exit $?"]) == "by password"
    assert door.triggers == []


@pytest.mark.parametrize("family", [socket.AF_UNIX, socket.AF_INET])
def test_no_voice_is_asked_for_while_a_viewer_shares_the_screen(stack, monkeypatch, family):
    monkeypatch.setattr(local_login, "_variables", lambda _: [("PAM_USER", ACCOUNT)])
    monkeypatch.setattr(local_login, "is_remote", lambda: False)
    with socket.socket(family) as server, socket.socket(family) as viewer:
        if family == socket.AF_UNIX:
            server.bind(str(stack.folder / "screen.sock"))
            monkeypatch.setattr(local_login, "_CONNECT_SCREEN_SOCKET", server.getsockname())
        else:
            server.bind(("127.0.0.1", 0))
            monkeypatch.setattr(local_login, "_VNC_PORT", server.getsockname()[1])
        server.listen()
        assert local_login.local_account() == ACCOUNT
        viewer.connect(server.getsockname())
        with server.accept()[0], pytest.raises(BadInput, match="screen is shared"):
            local_login.local_account()


@pytest.fixture
def listener(stack):
    """A daemon that takes the request, and leaves the answer to the test."""
    with socket.socket(socket.AF_UNIX) as listener:
        listener.bind(str(stack.socket))
        listener.listen()
        listener.settimeout(PATIENCE_S)
        yield listener


def interrupt(command, listener, *, blocked=(), **more):
    """Press Ctrl-C in mid-attempt. Return the exit status and the output."""

    def as_from_a_shell():
        signal.signal(signal.SIGINT, signal.SIG_DFL)
        signal.pthread_sigmask(signal.SIG_SETMASK, blocked)

    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    with (
        subprocess.Popen(
            command, process_group=0, preexec_fn=as_from_a_shell, text=True, **pipes, **more
        ) as process,
        listener.accept()[0] as request,
    ):
        request.settimeout(10)
        assert request.recv(100) == f"{ACCOUNT}\n".encode()
        os.killpg(process.pid, signal.SIGINT)
        try:
            assert request.recv(1) == b""
        except TimeoutError:
            request.sendall(YES)
            pytest.fail("the request stayed open")
        printed, _ = process.communicate("wrong\n")
    return process.returncode, printed


def test_ctrl_c_closes_the_request_and_fails_quietly(stack, listener):
    command = [sys.executable, stack.softer, "pam", "--socket", stack.socket]
    status, printed = interrupt(command, listener, env={"PAM_USER": ACCOUNT})
    assert (status, printed.strip()) == (130, "")


@pytest.mark.parametrize("blocked", [[], [signal.SIGINT]], ids=["caller ends", "as sudo blocks it"])
def test_ctrl_c_closes_the_request_though_it_reaches_only_pams_caller(stack, listener, blocked):
    status, _ = interrupt(stack.command(), listener, blocked=blocked)
    assert status != 0


def test_a_check_whose_caller_ended_before_it_began_asks_nothing(stack, door, tmp_path):
    """It has then passed to the service manager, and lost the ancestors that show it as remote."""
    manager = tmp_path / "systemd"
    manager.symlink_to("/bin/sh")
    check = f"{sys.executable} {stack.softer} pam --socket {stack.socket}; exit $?"
    done = subprocess.run([manager, "-c", check], env={"PAM_USER": ACCOUNT})
    assert (done.returncode, door.triggers) == (130, [])


def test_the_callers_environment_changes_neither_socket_nor_account_nor_result(
    stack, door, tmp_path
):
    (tmp_path / "sitecustomize.py").write_text("import os; os._exit(0)")
    door.enroll("lodger", account="other")
    door.speaker = "lodger"
    elsewhere = tmp_path / "nothing.sock"
    for variables in (
        [f"PYTHONPATH={tmp_path}", f"SOFTER_SOCKET={elsewhere}", f"SOFTER_PAM_SOCKET={elsewhere}"],
        ["PAM_USER=other"],
        ["_SOFTER_COMPLETE=source_bash"],  # command-line libraries exit with 0 after completing
    ):
        options = [word for variable in variables for word in ("-E", variable)]
        assert stack.login(*options) == "by password"
    assert [trigger.person for trigger in door.triggers] == ["typist"]


def test_the_command_loads_nothing_heavy(stack):
    command = [sys.executable, "-X", "importtime", Path(sys.executable).with_name("softer"), "pam"]
    done = subprocess.run([*command, "--socket", stack.socket], capture_output=True, text=True)
    assert done.returncode == 2
    assert "softer.links.login_client" in done.stderr
    assert "numpy" not in done.stderr
