"""A connection to a disposable SQLite file, on a thread of its own. It outlives the file."""

import asyncio
import fcntl
import logging
import os
import sqlite3
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TypeVar

log = logging.getLogger(__name__)

Result = TypeVar("Result")

_LOCK_WAIT_SECONDS = 1.0
_PRAGMAS = """
    PRAGMA auto_vacuum = INCREMENTAL;
    PRAGMA journal_mode = WAL;
    PRAGMA journal_size_limit = 4000000;
    PRAGMA synchronous = NORMAL;
    PRAGMA cache_size = -500;
    PRAGMA temp_store = MEMORY;
    PRAGMA recursive_triggers = ON;  -- Or REPLACE would not fire the delete trigger.
"""


@contextmanager
def folder_lock(path: Path) -> Iterator[None]:
    """Keep other connections from making or replacing a database in the folder meanwhile."""
    folder = os.open(path, os.O_RDONLY)
    try:
        fcntl.flock(folder, fcntl.LOCK_EX)
        yield
    finally:
        os.close(folder)


class Line:
    def __init__(self, path: Path, schema: str) -> None:
        self._path, self._schema = path, schema
        self._thread = ThreadPoolExecutor(1, "sqlite")
        self._db: sqlite3.Connection | None = None
        self._inode: int | None = None

    async def run(
        self, work: Callable[[sqlite3.Connection], Result], verify: bool = False
    ) -> Result:
        """With `verify`, first see whether the file has been replaced, and follow if it has."""
        loop = asyncio.get_running_loop()
        return await loop.run_in_executor(self._thread, self._run, work, verify)

    async def close(self) -> None:
        closing = asyncio.get_running_loop().run_in_executor(self._thread, self._disconnect)
        self._thread.shutdown(wait=False)
        await closing

    def _run(self, work: Callable[[sqlite3.Connection], Result], verify: bool) -> Result:
        if verify and self._inode != self._current_inode():
            self._disconnect()
        try:
            return work(self._db or self._connect())
        except sqlite3.DatabaseError as error:
            code = getattr(error, "sqlite_errorcode", 0) & 0xFF
            if code in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB):
                self._set_aside(error)
            if code not in (sqlite3.SQLITE_BUSY, sqlite3.SQLITE_FULL):
                self._disconnect()
            raise

    def _connect(self) -> sqlite3.Connection:
        self._path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        with folder_lock(self._path.parent):
            if not self._path.exists():
                self._remove_journals()
                self._path.touch(0o600)
            self._inode = self._current_inode()
            db = sqlite3.connect(
                self._path, timeout=_LOCK_WAIT_SECONDS, isolation_level=None, cached_statements=32
            )
            try:
                db.executescript(_PRAGMAS + self._schema)
            except sqlite3.Error:
                db.close()
                raise
        self._db = db
        return db

    def _disconnect(self) -> None:
        db, self._db = self._db, None
        if db:
            db.close()

    def _set_aside(self, error: sqlite3.Error) -> None:
        """It is renamed, not deleted, in case the URL named some other file by mistake."""
        with folder_lock(self._path.parent):
            if self._inode == self._current_inode():  # Or another process has done it already.
                aside = self._path.replace(f"{self._path}.corrupt")
                self._remove_journals()
                log.warning("Moved a cache file to %s and began a new one: %s", aside, error)

    def _remove_journals(self) -> None:
        for suffix in "-wal", "-shm":
            Path(f"{self._path}{suffix}").unlink(missing_ok=True)

    def _current_inode(self) -> int | None:
        with suppress(FileNotFoundError):
            return self._path.stat().st_ino
        return None
