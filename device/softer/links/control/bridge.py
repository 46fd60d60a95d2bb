"""`softerd connect`: joins standard input and output, and so an SSH channel, to the socket."""

import os
import socket
import sys
import threading
from contextlib import suppress
from pathlib import Path

from softer.errors import Fault
from softer.links.control.protocol import socket_path

_BLOCK_BYTES = 2**16


def open_socket(path: Path) -> socket.socket:
    """Connect to the daemon, or say why that failed."""
    connection = socket.socket(socket.AF_UNIX)
    try:
        connection.connect(str(path))
    except OSError as error:
        connection.close()
        remedy = (
            "use sudo; on a door without voice login, you may instead join the group softer"
            if isinstance(error, PermissionError)
            else "check `systemctl status softer`, or use --door HOST or --state DIR"
        )
        raise Fault(f"no daemon answers at {path} ({error.strerror or error}); {remedy}") from error
    return connection


def bridge() -> None:
    """Copy bytes both ways until the daemon hangs up, which it does when the laptop has."""
    with open_socket(socket_path()) as connection, suppress(ConnectionError):
        threading.Thread(target=_forward_input, args=(connection,), daemon=True).start()
        while block := connection.recv(_BLOCK_BYTES):
            sys.stdout.buffer.write(block)
            sys.stdout.buffer.flush()


def _forward_input(connection: socket.socket) -> None:
    with suppress(OSError):
        # Not sys.stdin.buffer: Python aborts at exit if a thread still holds its lock.
        while block := os.read(sys.stdin.fileno(), _BLOCK_BYTES):
            connection.sendall(block)
        connection.shutdown(socket.SHUT_WR)
