"""The SQLite file: its permissions, its transactions and its checksummed records."""

import os
import sqlite3
import threading
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, closing, contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import Any, Self

from softer.errors import BadInput, Damaged, Fault
from softer.store import FILE_NAME, FORMAT_VERSION, schema
from softer.store.migrations import MIGRATIONS

REMEDY = "back it up to a new file if that works, move it aside, and restore"

_PRAGMAS = (
    "PRAGMA synchronous = EXTRA",  # a commit is on the disk when it returns
    "PRAGMA secure_delete = ON",  # a removed template is overwritten, not just unlinked
    "PRAGMA journal_mode = PERSIST",  # and so can its copy in the journal be
    "PRAGMA temp_store = MEMORY",  # and no copy is made in the temporary folder
    "PRAGMA cell_size_check = ON",
)
# A damaged file can put any bytes into SQLite's own messages, and any number into a length.
_FAILURES = (sqlite3.Error, OSError, UnicodeDecodeError, MemoryError)
_ZEROS = bytes(2**16)


class Database:
    """One connection, shared by all threads in turn.

    The file is opened on first use, and again after any failure. So a daemon starts on a broken
    disk, says so, and recovers when the disk does.
    """

    def __init__(self, folder: Path, *, create: bool = False) -> None:
        self.path = folder / FILE_NAME
        self.journal_path = folder / f"{FILE_NAME}-journal"
        self._create = create
        self._mutex = threading.RLock()
        self._connection: sqlite3.Connection | None = None
        self._depth = 0
        self._erasing = False
        self._watchers: list[Callable[[], None]] = []
        try:
            missing = not create and not self.path.exists()
        except OSError as error:
            raise Fault(f"cannot open {self.path}: {error.strerror}") from error
        if missing:
            raise BadInput(f"{folder} holds no Softer state; `softer enroll` creates it")

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        with self._mutex:
            if self._connection is not None:
                self._connection.close()
                self._connection = None

    def watch(self, callback: Callable[[], None]) -> None:
        """Call back after each commit that changed something. It must return at once."""
        self._watchers.append(callback)

    def transaction(self) -> AbstractContextManager[sqlite3.Connection]:
        """All of the block is stored, or none of it. An inner block joins the outer one."""
        # SQLite waits for another process's write lock only before a transaction has read
        # anything. Afterward it fails at once, so the lock is taken first.
        return self._within("BEGIN IMMEDIATE")

    @contextmanager
    def _within(self, begin: str) -> Iterator[sqlite3.Connection]:
        with self._mutex:
            outermost = self._depth == 0
            self._depth += 1
            try:
                connection = self._connection = self._connection or self._open()
                changes = connection.total_changes
                if outermost:
                    connection.execute(begin)
                elif not connection.in_transaction:
                    raise sqlite3.OperationalError("an earlier write failed")
                try:
                    yield connection
                    # After it has met a damaged page, SQLite fails even an empty commit.
                    if outermost and connection.total_changes != changes:
                        connection.execute("COMMIT")
                finally:
                    if outermost:
                        connection.rollback()
                changed = outermost and connection.total_changes != changes
                if outermost and self._erasing:
                    self._wipe_journal(connection)
            except _FAILURES as error:
                if outermost:
                    self.close()
                raise self._fault(error) from error
            finally:
                self._depth -= 1
        for callback in self._watchers if changed else ():
            callback()

    def check(self) -> None:
        """Read every page, and raise `Fault` if any is damaged."""
        if (verdict := self._value("PRAGMA quick_check(1)")) != "ok":
            raise Fault(f"{self.path} is damaged ({verdict}); {REMEDY}")

    def setting(self, key: str) -> str | None:
        """Raise `Damaged` if it cannot be trusted. Setting it again mends that."""
        value: str | None = self._get("settings", key, f"the stored setting {key}")
        if value is None and key in schema.REQUIRED_SETTINGS:
            raise Damaged(f"the stored setting {key} is missing")
        return value

    def set_setting(self, key: str, value: str) -> None:
        self._put("settings", key, value)

    def erase_traces(self) -> None:
        """Once the present transaction has ended, overwrite the journal's copies of old pages."""
        with self.transaction():
            self._erasing = True

    def rewrite_names(self) -> None:
        """Write each table that can hold a name to fresh pages, and overwrite the old ones.

        SQLite overwrites a row that is deleted, but not the copies that it left in the unused
        part of a page when it moved that row. `VACUUM` would hold every template in memory.
        """
        with self.transaction() as connection:
            for table in ("people", "records", "settings", "events"):
                connection.execute(f"CREATE TABLE rewritten AS SELECT * FROM {table}")
                connection.execute(f"DELETE FROM {table}")
                connection.execute(f"INSERT INTO {table} SELECT * FROM rewritten")
                connection.execute("DROP TABLE rewritten")
            self.erase_traces()

    def _get(self, table: str, key: str, description: str, rowid: int | None = None) -> Any:
        """A `rowid`, where it is known, saves scanning the table."""
        where, wanted = ("key", key) if rowid is None else ("rowid", rowid)
        with self._within("BEGIN") as connection:
            try:
                query = f"SELECT * FROM {table} WHERE {where} = ?"
                rows = connection.execute(query, [wanted]).fetchall()
            except sqlite3.DatabaseError as error:
                if not _is_corruption(error):
                    raise
                raise Damaged(f"{description} is damaged") from error
        match rows:
            case []:
                return None
            case [(_, checksum, value)] if checksum == schema.checksum(key, value):
                return value
        raise Damaged(f"{description} is damaged")

    def _put(self, table: str, key: str, value: object) -> None:
        with self.transaction() as connection:
            self._delete(table, key)
            schema.insert(connection, table, key, value)

    def _delete(self, table: str, key: str) -> None:
        self._rows(f"DELETE FROM {table} WHERE key = ?", key)

    def _rows(self, statement: str, *values: object) -> list[Any]:
        with self._within("BEGIN") as connection:
            return connection.execute(statement, values).fetchall()

    def _value(self, statement: str, *values: object) -> Any:
        rows = self._rows(statement, *values)
        return rows[0][0] if rows else None

    def _fault(self, error: Exception) -> Fault:
        if _is_corruption(error):
            return Fault(f"{self.path} is damaged ({error}); {REMEDY}")
        return Fault(f"cannot use {self.path}: {error}")

    def _wipe_journal(self, connection: sqlite3.Connection) -> None:
        """Under the write lock the journal is idle. If this fails, the next commit tries again."""
        with suppress(*_FAILURES), connection:
            connection.execute("BEGIN IMMEDIATE")
            with suppress(FileNotFoundError), self.journal_path.open("r+b") as journal:
                size = os.fstat(journal.fileno()).st_size
                for start in range(0, size, len(_ZEROS)):
                    journal.write(_ZEROS[: size - start])
                journal.flush()
                os.fsync(journal.fileno())
                journal.truncate(0)
            self._erasing = False

    def _open(self) -> sqlite3.Connection:
        if self._create and not self.path.exists():
            self._make_file()
        # `mode=rw` keeps SQLite from making an empty, world-readable file where one has vanished.
        connection = sqlite3.connect(
            f"{self.path.absolute().as_uri()}?mode=rw",
            uri=True,
            isolation_level=None,
            check_same_thread=False,
        )
        connection.text_factory = partial(bytes.decode, errors="replace")  # and fail the checksum
        try:
            for pragma in _PRAGMAS:
                connection.execute(pragma)
            if _version(connection) in MIGRATIONS:
                self._migrate(connection)
            if (version := _version(connection)) > FORMAT_VERSION:
                raise Fault(f"{self.path} has format {version}, from a newer Softer; upgrade")
            if version != FORMAT_VERSION or not schema.is_intact(connection):
                raise Fault(f"{self.path} is damaged or is not Softer's; {REMEDY}")
        except BaseException:
            connection.close()
            raise
        return connection

    def _migrate(self, connection: sqlite3.Connection) -> None:
        with connection:
            connection.execute("BEGIN IMMEDIATE")
            while (version := _version(connection)) in MIGRATIONS:  # another process may be first
                MIGRATIONS[version](connection)
                connection.execute(f"PRAGMA user_version = {version + 1}")
        self._erasing = True

    def _make_file(self) -> None:
        """Build it aside and move it in, so that no crash leaves half a store."""
        self.path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        draft = self.path.with_suffix(f".{os.getpid()}.new")
        draft.unlink(missing_ok=True)
        draft.touch(mode=0o600)
        try:
            with closing(sqlite3.connect(draft, isolation_level=None)) as connection, connection:
                connection.execute("BEGIN")
                schema.create(connection)
            if not self.path.exists():
                draft.replace(self.path)
        finally:
            draft.unlink(missing_ok=True)


def _version(connection: sqlite3.Connection) -> int:
    return int(connection.execute("PRAGMA user_version").fetchone()[0])


def _is_corruption(error: Exception) -> bool:
    code = getattr(error, "sqlite_errorcode", 0) & 0xFF  # without the extended part
    return code in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB)
