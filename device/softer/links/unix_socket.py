"""A Unix socket that serves each connection in a thread of its own."""

import socket
import socketserver
import struct
import threading
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Self

from softer.errors import Fault

MOST_CONNECTIONS = 16
_CREDENTIALS = struct.Struct("iII")  # struct ucred: process, user and group


def peer_user_id(connection: socket.socket) -> int | None:
    """As the kernel tells it. Only Linux does, and elsewhere a door can only be simulated."""
    if not hasattr(socket, "SO_PEERCRED"):
        return None
    peer = connection.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, _CREDENTIALS.size)
    return int(_CREDENTIALS.unpack(peer)[1])


class UnixServer:
    def __init__(self, path: Path, mode: int, serve: Callable[[socket.socket], None]) -> None:
        self._path = path
        self._mode = mode
        self._serve = serve
        self._connections: set[socket.socket] = set()

    @property
    def overloaded(self) -> bool:
        """Whether `serve` should refuse its caller."""
        return len(self._connections) > MOST_CONNECTIONS

    def __enter__(self) -> Self:
        self._server = socketserver.ThreadingUnixStreamServer(
            str(self._path),
            lambda connection, *_: self._handle(connection),  # type: ignore[arg-type]
            bind_and_activate=False,
        )
        self._server.request_queue_size = MOST_CONNECTIONS
        try:
            self._listen()
        except BaseException:
            self._server.server_close()
            raise
        self._thread = threading.Thread(target=self._server.serve_forever, name=self._path.stem)
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._server.shutdown()
        self._thread.join()
        self._path.unlink(missing_ok=True)
        for connection in list(self._connections):
            with suppress(OSError):
                connection.shutdown(socket.SHUT_RDWR)
        self._server.server_close()  # waits for the threads to end

    def _listen(self) -> None:
        with socket.socket(socket.AF_UNIX) as probe, suppress(OSError):
            probe.connect(str(self._path))
            raise Fault(f"another daemon is already serving {self._path}")
        try:
            if self._path.is_socket():
                self._path.unlink()  # left by a daemon that was killed
            self._server.server_bind()
            self._path.chmod(self._mode)  # before listening: nobody slips in under the umask
            self._server.server_activate()
        except OSError as error:
            raise Fault(f"cannot open the socket {self._path}: {error}") from error

    def _handle(self, connection: socket.socket) -> None:
        self._connections.add(connection)
        try:
            with suppress(OSError):  # the caller hung up, or fell silent
                self._serve(connection)
        finally:
            self._connections.discard(connection)
