"""The three connections to a door: its socket, SSH to that socket, or a local state folder."""

import os
import re
import subprocess
import threading
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Protocol, cast

import msgspec

from softer.admin.requests import ActFor, Progress, Reply, Report, Request
from softer.errors import BadInput, Fault
from softer.links.control import protocol
from softer.links.control.bridge import open_socket
from softer.links.control.protocol import Done, Failed, Greeting
from softer.store import FILE_NAME

# Only what a user, a host name, an alias or an IPv6 address needs. ssh would take a leading dash
# for an option, and may hand the rest to a ProxyCommand's shell.
_HOST = re.compile(r"\w[\w.@:%+-]*")
_SSH_OPTIONS = (
    "-T",
    "-oConnectTimeout=10",
    "-oServerAliveInterval=5",  # with the default of three tries, a dead link ends in 15 s
)


class Unreachable(Fault):
    """The door could not be reached, or the connection was lost."""


class Door(Protocol):
    def ask(self, request: Request[Reply], report: Report | None = None) -> Reply:
        """Carry out a request, raising here whatever it raised on the door."""


@dataclass(frozen=True)
class Target:
    """A door over SSH, a state folder, a socket, or with none of them the local daemon."""

    host: str | None = None
    state: Path | None = None
    socket: Path | None = None
    name: str | None = None  # in the saved list

    def __post_init__(self) -> None:
        if self.host is not None and not _HOST.fullmatch(self.host):
            raise BadInput(f"--door takes [USER@]HOST or an alias from ssh's config: {self.host!r}")

    def __str__(self) -> str:
        return self.name or self.host or str(self.state or self.socket or "local")

    @property
    def address(self) -> str | None:
        """The same from any working folder, and under any name. The local daemon has none."""
        path = self.state or self.socket
        return str(path.resolve()) if path else self.host

    @property
    def file_name(self) -> str:
        return re.sub(r"\W+", "-", self.name or self.host or "local")

    @property
    def is_new(self) -> bool:
        """Whether this is a state folder that has yet to be created."""
        return self.state is not None and not (self.state / FILE_NAME).exists()

    @contextmanager
    def connect(self, *, create: bool = False) -> Iterator[Door]:
        """`create` lets a state folder come into being, if all goes well."""
        with self._open(create) as door:
            if not self.host and (sudo_user := os.environ.get("SUDO_USER")):
                door.ask(ActFor(sudo_user))  # or the log would name only root
            yield door

    def _open(self, create: bool) -> AbstractContextManager[Door]:
        if self.state:
            from softer_tools.client.state_folder import open_folder

            return open_folder(self.state, create=create)
        if self.host:
            return _over_ssh(self.host, str(self))
        return over_socket(self.socket or protocol.socket_path())


def ssh_command(host: str, *words: str) -> list[str]:
    """The system's ssh, so that the user's own keys, aliases and host checks apply."""
    return ["ssh", *_SSH_OPTIONS, "--", host, *words]


@contextmanager
def over_socket(path: Path) -> Iterator[Door]:
    if os.name == "nt":
        raise BadInput("no daemon runs on Windows; use --door HOST or --state DIR")
    with (
        open_socket(path) as connection,
        connection.makefile("rb") as incoming,
        _StreamDoor(str(path), incoming, connection.makefile("wb")) as door,
    ):
        yield door


@contextmanager
def _over_ssh(host: str, name: str) -> Iterator[Door]:
    # ssh keeps our terminal, for its own questions and its reasons for failing.
    command = ssh_command(host, "softerd", "connect")
    try:
        ssh = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
    except FileNotFoundError as error:
        raise Unreachable("--door needs the ssh command; install an OpenSSH client") from error
    with ssh:
        try:
            with _StreamDoor(name, cast(IO[bytes], ssh.stdout), cast(IO[bytes], ssh.stdin)) as door:
                yield door
        finally:
            ssh.terminate()


class _StreamDoor:
    """The laptop's end of the protocol. Heartbeats tell the door that it is still there."""

    def __init__(self, name: str, incoming: IO[bytes], outgoing: IO[bytes]) -> None:
        self._name = name
        self._incoming = incoming
        self._outgoing = outgoing
        self._writing = threading.Lock()
        self._closed = threading.Event()

    def __enter__(self) -> "_StreamDoor":
        try:
            self._await_greeting()
        except BaseException:
            self._outgoing.close()
            raise
        threading.Thread(target=self._send_heartbeats, daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        self._closed.set()
        with self._writing, suppress(OSError):
            self._outgoing.close()

    def ask(self, request: Request[Reply], report: Report | None = None) -> Reply:
        with suppress(OSError):  # the door's last reply, or the lack of one, says more than EPIPE
            self._send(protocol.line(request))
        while True:
            match self._receive():
                case Progress() as progress if report:
                    report(progress)
                case Failed() as failed:
                    raise failed.error()
                case Done(reply):
                    return cast(Reply, msgspec.json.decode(reply, type=request.reply_type()))

    def _await_greeting(self) -> None:
        # A shell's start-up files may print first.
        while received := self._read_line():
            with suppress(msgspec.DecodeError, UnicodeError):
                version = msgspec.json.decode(received, type=Greeting).softer
                if version != protocol.VERSION:
                    raise Unreachable(
                        f"{self._name} speaks control protocol {version} and this command "
                        f"{protocol.VERSION}; install the same release of Softer on both"
                    )
                return
        raise Unreachable(f"could not reach the door at {self._name}")

    def _receive(self) -> Progress | Done | Failed:
        try:
            return _ANSWERS.decode(self._read_line())
        except msgspec.DecodeError as error:  # nothing, or half a line
            raise Unreachable(f"lost the connection to {self._name}") from error

    def _read_line(self) -> bytes:
        with suppress(OSError):
            return self._incoming.readline(protocol.LONGEST_LINE_BYTES)
        return b""

    def _send(self, line: bytes) -> None:
        with self._writing:
            self._outgoing.write(line)
            self._outgoing.flush()

    def _send_heartbeats(self) -> None:
        with suppress(OSError, ValueError):  # ValueError: closed between the wait and the write
            while not self._closed.wait(protocol.HEARTBEAT_S):
                self._send(b"\n")


_ANSWERS: msgspec.json.Decoder[Progress | Done | Failed] = msgspec.json.Decoder(
    Progress | Done | Failed
)
