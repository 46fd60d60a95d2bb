"""The control socket. Whoever may open its file is the owner."""

import logging
import operator
import socket
import time
from collections.abc import Callable
from functools import reduce
from pathlib import Path

import msgspec

from softer.admin.accounts import account_name
from softer.admin.operations import OPERATIONS
from softer.admin.session import Operations, Session
from softer.errors import BadInput, Fault, SofterError
from softer.links.control import protocol
from softer.links.control.protocol import Done, Failed, Greeting
from softer.links.unix_socket import UnixServer, peer_user_id

ABANDONED_S = 15 * 60.0  # a laptop left at a question must not keep the door paused all night

logger = logging.getLogger(__name__)


class ControlServer(UnixServer):
    """Each connection is one `Session`, of its peer. `extra` adds the wiring's operations."""

    def __init__(
        self,
        path: Path,
        new_session: Callable[[str | None], Session],
        extra: Operations | None = None,
    ) -> None:
        super().__init__(path, 0o660, self._serve_session)
        self._new_session = new_session
        self._operations = {**OPERATIONS, **(extra or {})}
        self._requests = msgspec.json.Decoder(reduce(operator.or_, self._operations))

    def _serve_session(self, connection: socket.socket) -> None:
        def send(message: object) -> None:
            connection.sendall(protocol.line(message))

        connection.settimeout(protocol.SILENCE_LIMIT_S)
        send(Greeting(protocol.VERSION))
        if self.overloaded:
            send(Failed.of(Fault("too many commands are connected to this door")))
            return
        user_id = peer_user_id(connection)
        peer = None if user_id is None else account_name(user_id)
        with connection.makefile("rb") as lines, self._new_session(peer) as session:
            session.report = send
            asked_s = time.monotonic()
            while time.monotonic() - asked_s < ABANDONED_S:
                line = lines.readline(protocol.LONGEST_LINE_BYTES)
                if not line.endswith(b"\n"):  # never act on part of a request
                    if len(line) == protocol.LONGEST_LINE_BYTES:
                        send(Failed.of(BadInput(f"a request may be {len(line):,} bytes at most")))
                    return
                if not line.isspace():
                    send(self._answer(session, line))
                    asked_s = time.monotonic()

    def _answer(self, session: Session, line: bytes) -> Done | Failed:
        try:
            try:
                request = self._requests.decode(line)
            except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
                raise BadInput(f"not a request that this door knows: {error!s:.200}") from error
            reply = self._operations[type(request)](session, request)
            return Done(msgspec.Raw(msgspec.json.encode(reply)))
        except SofterError as error:
            return Failed.of(error)
        except (ConnectionError, TimeoutError):  # while reporting progress: the laptop has gone
            raise
        except Exception as error:
            logger.exception("A control request failed")
            return Failed.of(Fault(f"the door failed with {type(error).__name__}; see its journal"))
