"""The login socket. Anyone may open it, so it offers one check and answers only yes or no."""

import os
import pwd
import select
import socket
import threading
import time
from concurrent.futures import wait
from contextlib import suppress
from functools import partial
from pathlib import Path

from softer.door.controller import Controller
from softer.door.events import Way
from softer.door.trigger import Trigger
from softer.errors import Fault
from softer.links.login_client import NO, YES
from softer.links.rate_limit import RateLimit
from softer.links.unix_socket import UnixServer, peer_user_id
from softer.store.store import Store

_LONGEST_ACCOUNT_BYTES = 256  # LOGIN_NAME_MAX
_REQUEST_DEADLINE_S = 5.0


class LoginServer(UnixServer):
    def __init__(self, path: Path, controller: Controller, store: Store) -> None:
        super().__init__(path, 0o666, self._answer)
        self._controller = controller
        self._store = store
        self._rate = RateLimit()
        self._stopping = threading.Event()

    def __exit__(self, *details: object) -> None:
        self._stopping.set()
        super().__exit__(*details)

    def _answer(self, connection: socket.socket) -> None:
        if self.overloaded:
            return
        connection.settimeout(_REQUEST_DEADLINE_S)
        request = connection.recv(_LONGEST_ACCOUNT_BYTES + 1)
        user_id, account = peer_user_id(connection), os.fsdecode(request[:-1])
        entitled = user_id is not None and user_id in (0, _user_id_of(account))
        passed = False
        if request.endswith(b"\n") and entitled:
            with suppress(Fault):
                passed = self._verify(account, connection)
        connection.sendall(YES if passed else NO)

    def _verify(self, account: str, connection: socket.socket) -> bool:
        name = self._linked_to(account)
        if name is None or not self._rate.admits(account, time.monotonic()):
            return False
        trigger = Trigger(Way.LOGIN, name, account=account, canceled=partial(_hung_up, connection))
        attempt = self._controller.request(trigger)
        while wait([attempt], timeout=0.2).not_done:
            if self._stopping.is_set():
                return False
        return attempt.result().decision.person == name

    def _linked_to(self, account: str) -> str | None:
        return next((p.name for p in self._store.people() if p.access.account == account), None)


def _hung_up(connection: socket.socket) -> bool:
    watch = select.poll()
    try:
        watch.register(connection, select.POLLHUP)
    except ValueError:  # closed on this side
        return True
    return bool(watch.poll(0))


def _user_id_of(account: str) -> int | None:
    try:
        return pwd.getpwnam(account).pw_uid
    except (KeyError, ValueError):
        return None
