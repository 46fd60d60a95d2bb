"""Which account PAM is asking about, provided that whoever asks is at this machine and waiting.

The voice in the room says nothing of who typed a command from afar, so a login that came over
the network must never be answered with it.
"""

import ctypes
import os
import re
import signal
import threading
import time
from collections.abc import Iterator
from pathlib import Path

from softer.errors import BadInput

_LOGIN_SERVERS = {
    *(b"sshd", b"sshd-session", b"dropbear", b"mosh-server", b"in.telnetd", b"telnetd"),
    *(b"rpi-connectd", b"tailscaled", b"etterminal", b"tmate", b"xrdp-sesman", b"xrdp-sesexec"),
    *(b"cockpit-session", b"cockpit-bridge", b"ttyd", b"gotty", b"shellinaboxd"),  # in a browser
}
_SESSION_VARIABLES = {
    "SSH_CONNECTION",  # OpenSSH, Dropbear and Tailscale SSH
    "CONNECT_TTY",  # the remote shell of Raspberry Pi Connect
    "XRDP_SESSION",
    "VNCDESKTOP",
    "CHROME_REMOTE_DESKTOP_SESSION",
}
# Where a viewer of the local desktop is connected: by Raspberry Pi Connect, or by VNC.
_CONNECT_SCREEN_SOCKET = r"/run/user/\d+/rpi-connect-wayvnc\.sock"
_VNC_PORT = 5900

_POLL_S = 0.1
_CANCELED = 128 + signal.SIGINT  # the status that a shell gives after Ctrl-C


def local_account() -> str:
    """Raise `BadInput` outside PAM and for a remote login."""
    # pam_exec appends its own variables to a list that the user may have had a hand in, and
    # `os.environ` would keep the user's of two with the same name.
    variables = _variables(Path("/proc/self"))
    accounts = [value for name, value in variables if name == "PAM_USER"]
    if len(accounts) != 1:
        raise BadInput("PAM_USER must be set exactly once. This command is for pam_exec to run.")
    if any(name == "PAM_RHOST" and value for name, value in variables) or is_remote():
        raise BadInput("Voice login is not offered to remote logins.")
    if _screen_is_shared():
        raise BadInput("Voice login is not offered while the screen is shared.")
    return accounts[0]


def exit_with_caller() -> None:
    """End this process, and so close its socket, as soon as its parent ends or gets Ctrl-C.

    pam_exec starts a new session, which the terminal's signals do not reach.
    """
    parent = os.getppid()

    def exit_if_canceled() -> None:
        if os.getppid() != parent or _has_given_up(parent):
            os._exit(_CANCELED)

    def watch() -> None:
        while True:
            time.sleep(_POLL_S)
            exit_if_canceled()

    exit_if_canceled()
    threading.Thread(target=watch, daemon=True).start()


def is_remote() -> bool:
    """Whether this process was started from a login over the network."""
    return any(map(_came_over_network, _ancestors())) or _in_remote_session()


def _has_given_up(pid: int) -> bool:
    try:
        lines = Path(f"/proc/{pid}/status").read_bytes().splitlines()
    except OSError:
        return True
    status = dict(line.partition(b":\t")[::2] for line in lines)
    if pid == 1 or status[b"Name"] == b"systemd":  # the caller ended while Python was starting
        return True
    # sudo blocks these two during authentication, so they stay pending and it lives on.
    pending = int(status[b"ShdPnd"], 16)
    return any(pending >> (number - 1) & 1 for number in (signal.SIGINT, signal.SIGQUIT))


def _variables(process: Path) -> list[tuple[str, str]]:
    entries = os.fsdecode((process / "environ").read_bytes()).split("\0")
    return [entry.partition("=")[::2] for entry in entries]


def _ancestors() -> Iterator[Path]:
    """Raise `OSError` at a process that is hidden, which could be anything."""
    pid = os.getppid()
    while pid:
        process = Path(f"/proc/{pid}")
        yield process
        # The name is in brackets and may hold anything. The state and the parent follow it.
        pid = int((process / "stat").read_bytes().rpartition(b")")[2].split()[1])


def _came_over_network(process: Path) -> bool:
    """sudo sets no PAM_RHOST inside an SSH session, but it descends from the server.

    A tmux server that was started there does not, but it has kept the session's variables.
    """
    if (process / "comm").read_bytes().strip() in _LOGIN_SERVERS:
        return True
    try:
        return any(name in _SESSION_VARIABLES for name, _ in _variables(process))
    except PermissionError:
        return False


def _screen_is_shared() -> bool:
    """A viewer types into the local desktop's own processes, so only its connection shows."""
    # State 03 of a Unix socket and state 01 of a TCP socket both mean connected.
    patterns = {
        "unix": rf" 03 +\d+ {_CONNECT_SCREEN_SOCKET}$",
        "tcp*": rf"^ *\d+: \w+:{_VNC_PORT:04X} \w+:\w+ 01 ",
    }
    return any(
        re.search(pattern.encode(), table.read_bytes(), re.MULTILINE)
        for name, pattern in patterns.items()
        for table in Path("/proc/net").glob(name)
    )


def _in_remote_session() -> bool:
    """logind goes by control group, which a process keeps when it sheds parents and variables."""
    try:
        systemd = ctypes.CDLL("libsystemd.so.0")
    except OSError:
        return False
    return bool(systemd.sd_session_is_remote(None) > 0)  # None: the caller's own session
