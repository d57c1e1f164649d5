"""The file behind the SQLite watch store. Unlike a cache's, it is synced and never replaced."""

import asyncio
import sqlite3
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import TypeVar

from unfurld.cache.tiers.sqlite_file import folder_lock
from unfurld.frontends.watch.stores.base import StoreDown

T = TypeVar("T")
Work = Callable[[sqlite3.Connection], T]

VERSION = 1

_LOCK_WAIT_SECONDS = 5
_SCHEMA = f"""
    PRAGMA journal_mode = WAL;
    BEGIN IMMEDIATE;
    CREATE TABLE pages (
        id TEXT PRIMARY KEY, url TEXT NOT NULL, slot INTEGER NOT NULL, due_at REAL NOT NULL,
        not_before REAL NOT NULL DEFAULT 0, holder TEXT,
        refreshed_at REAL, failures INTEGER NOT NULL DEFAULT 0, error TEXT
    );
    CREATE INDEX pages_due ON pages (slot, due_at);
    CREATE TABLE wishes (
        page TEXT, who TEXT, interval INTEGER NOT NULL, until REAL NOT NULL,
        PRIMARY KEY (page, who)
    ) WITHOUT ROWID;
    CREATE INDEX wishes_who ON wishes (who, page);
    CREATE TABLE states (
        url TEXT PRIMARY KEY, until REAL NOT NULL, home TEXT NOT NULL,
        made_at REAL NOT NULL DEFAULT 0, policy TEXT NOT NULL DEFAULT '',
        data BLOB NOT NULL DEFAULT x''
    );
    CREATE INDEX states_home ON states (home);
    CREATE TABLE schedulers (name TEXT PRIMARY KEY, until REAL NOT NULL);
    PRAGMA user_version = {VERSION};
    COMMIT;
"""


class File:
    """One connection on a thread of its own. Each piece of work is one transaction."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._thread = ThreadPoolExecutor(1, "watches")
        self._db: sqlite3.Connection | None = None

    async def read(self, query: str, *arguments: object) -> list[sqlite3.Row]:
        """Reading makes no file."""
        if not self.path.exists():
            return []
        return await self._run("BEGIN", lambda db: db.execute(query, arguments).fetchall())

    async def write(self, work: Work[T]) -> T:
        return await self._run("BEGIN IMMEDIATE", work)

    async def close(self) -> None:
        if self._db:
            await asyncio.get_running_loop().run_in_executor(self._thread, self._disconnect)
        self._thread.shutdown(wait=False)

    async def _run(self, begin: str, work: Work[T]) -> T:
        loop = asyncio.get_running_loop()
        return await loop.run_in_executor(self._thread, self._transact, begin, work)

    def _transact(self, begin: str, work: Work[T]) -> T:
        try:
            if not self.path.exists():  # Or writes would be acknowledged into a deleted file.
                self._disconnect()
            with self._db or self._connect() as db:
                db.execute(begin)
                return work(db)
        except (sqlite3.Error, OSError) as error:
            self._disconnect()
            raise StoreDown(f"{self.path}: {error}") from None

    def _connect(self) -> sqlite3.Connection:
        # SQLite does not wait its turn to switch a new file to WAL.
        with folder_lock(self.path.parent):
            if not self.path.exists():
                self.path.touch(0o600)
            db = self._db = sqlite3.connect(
                self.path, timeout=_LOCK_WAIT_SECONDS, isolation_level=None
            )
            db.executescript("PRAGMA synchronous = FULL; PRAGMA journal_size_limit = 4000000")
            (version,) = db.execute("PRAGMA user_version").fetchone()
            if version > VERSION:
                raise sqlite3.DatabaseError("it was written by a newer release")
            if not version:
                db.executescript(_SCHEMA)
        return db

    def _disconnect(self) -> None:
        db, self._db = self._db, None
        if db:
            db.close()
