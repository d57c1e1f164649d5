"""A SQLite connection on its own thread, because SQLite's calls would block the event loop."""

import asyncio
import fcntl
import logging
import os
import sqlite3
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

from unfurld.runtime.rundir import inode_of

log = logging.getLogger(__name__)

type Operation[T] = Callable[[sqlite3.Connection], T]


class SQLiteThread:
    """Connects on first use and after errors, and calls `set_up` on each new connection.

    A `disposable` file holds only a cache, so a corrupt file or a missing folder is replaced.
    """

    def __init__(
        self, path: Path, set_up: Operation[object], *, busy_timeout: float, disposable: bool
    ) -> None:
        self._path, self._set_up = path, set_up
        self._busy_timeout, self._disposable = busy_timeout, disposable
        self._executor = ThreadPoolExecutor(1, "sqlite")
        self._db: sqlite3.Connection | None = None
        self._inode: int | None = None

    async def run[T](self, operation: Operation[T], check_file: bool = False) -> T:
        """With `check_file`, reconnect first if the file has been deleted or replaced."""
        loop = asyncio.get_running_loop()
        return await loop.run_in_executor(self._executor, self._run, operation, check_file)

    async def close(self) -> None:
        closing = asyncio.get_running_loop().run_in_executor(self._executor, self._disconnect)
        self._executor.shutdown(wait=False)
        await closing

    def _run[T](self, operation: Operation[T], check_file: bool) -> T:
        if check_file and self._inode != inode_of(self._path):
            self._disconnect()
        try:
            return operation(self._db or self._connect())
        except sqlite3.Error as error:
            code = getattr(error, "sqlite_errorcode", 0) & 0xFF
            if self._disposable and code in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB):
                self._quarantine(error)
            if code not in (sqlite3.SQLITE_BUSY, sqlite3.SQLITE_FULL):
                self._disconnect()
            raise

    def _connect(self) -> sqlite3.Connection:
        if self._disposable:
            self._path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        # SQLite ignores its busy timeout when it switches a new file to WAL, so we need a lock.
        with _folder_lock(self._path.parent):
            if not self._path.exists():
                self._remove_journals()
                self._path.touch(0o600)
            self._inode = inode_of(self._path)
            db = sqlite3.connect(
                self._path, timeout=self._busy_timeout, isolation_level=None, cached_statements=32
            )
            try:
                self._set_up(db)
            except sqlite3.Error:
                db.close()
                raise
        self._db = db
        return db

    def _disconnect(self) -> None:
        db, self._db = self._db, None
        if db:
            db.close()

    def _quarantine(self, error: sqlite3.Error) -> None:
        """The file is renamed, not deleted, in case the URL named some other file by mistake."""
        with _folder_lock(self._path.parent):
            if self._inode == inode_of(self._path):  # Another process may have moved it already.
                moved = self._path.replace(f"{self._path}.corrupt")
                self._remove_journals()
                log.warning("Moved a cache file to %s and began a new one: %s", moved, error)

    def _remove_journals(self) -> None:
        for suffix in "-wal", "-shm", "-journal":
            Path(f"{self._path}{suffix}").unlink(missing_ok=True)


@contextmanager
def _folder_lock(path: Path) -> Iterator[None]:
    """Stop other connections from creating or replacing a database in the folder."""
    folder = os.open(path, os.O_RDONLY)
    try:
        fcntl.flock(folder, fcntl.LOCK_EX)
        yield
    finally:
        os.close(folder)
