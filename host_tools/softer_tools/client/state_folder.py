"""`--state`: the door's own operations, run in this process on a local folder."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import cast

from softer.admin import light_operations
from softer.admin.accounts import own_account
from softer.admin.requests import Reply, Report, Request
from softer.admin.session import Session
from softer.errors import BadInput, Fault
from softer.hardware.clock import SystemClock
from softer.store.store import Store


class StateFolder:
    def __init__(self, session: Session) -> None:
        self._session = session

    def ask(self, request: Request[Reply], report: Report | None = None) -> Reply:
        operation = light_operations.OPERATIONS.get(type(request))
        if operation is None:
            from softer.admin.operations import OPERATIONS  # slow: it loads the verifier

            if (operation := OPERATIONS.get(type(request))) is None:
                raise BadInput("this needs a running door, and --state is only a folder")
        return cast(Reply, operation(self._session, request))


@contextmanager
def open_folder(path: Path, *, create: bool = False) -> Iterator[StateFolder]:
    """With `create`, a missing store is made, and is removed again if the block fails.

    It is made in place. Anywhere else, a killed command would leave voices where nobody looks.
    """
    if path.exists() and not path.is_dir():
        raise BadInput(f"{path} is a file; --state takes a folder")
    store = Store(path, create=create)
    is_new = not store.path.exists()
    new_folders = [folder for folder in (path, *path.parents) if not folder.exists()]
    try:
        with store, Session(store, SystemClock(), peer=own_account()) as session:
            yield StateFolder(session)
    except BaseException:
        with suppress(Fault, OSError):
            if is_new and store.path.exists():
                store.discard_if_empty()
            for folder in new_folders:
                folder.rmdir()
        raise
