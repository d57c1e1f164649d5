"""A SQLite tier that a box's frontends share. To stay in size, it evicts what expires first."""

import asyncio
import sqlite3
import time
from collections.abc import Sequence
from pathlib import Path
from urllib.parse import unquote, urlsplit

from unfurld.cache.drivers.sqlite import SQLiteThread
from unfurld.cache.tiers.base import Item, Pool, Tier, Usage, budgets
from unfurld.settings.cache import TierSettings

_ROW_OVERHEAD_BYTES = 200
_EVICT_BATCH = 2000
_SWEEP_BATCH = 2000

_SET_UP = f"""
    PRAGMA auto_vacuum = INCREMENTAL;
    PRAGMA journal_mode = WAL;
    PRAGMA journal_size_limit = 4000000;
    PRAGMA synchronous = NORMAL;
    PRAGMA cache_size = -500;
    PRAGMA temp_store = MEMORY;
    PRAGMA recursive_triggers = ON;  -- Without this, REPLACE does not fire the delete trigger.
    BEGIN IMMEDIATE;
    CREATE TABLE IF NOT EXISTS coffer_entries (
        key TEXT NOT NULL UNIQUE, pool TEXT NOT NULL, rank REAL NOT NULL,
        expires_at REAL NOT NULL, data BLOB NOT NULL
    );
    CREATE INDEX IF NOT EXISTS coffer_expiry ON coffer_entries (pool, expires_at);
    CREATE TABLE IF NOT EXISTS coffer_pools (pool TEXT PRIMARY KEY, bytes INTEGER) WITHOUT ROWID;
    INSERT OR IGNORE INTO coffer_pools VALUES ('record', 0), ('failure', 0), ('image', 0);
    CREATE TRIGGER IF NOT EXISTS coffer_added AFTER INSERT ON coffer_entries BEGIN
        UPDATE coffer_pools SET bytes = bytes + length(new.data) + {_ROW_OVERHEAD_BYTES}
        WHERE pool = new.pool;
    END;
    CREATE TRIGGER IF NOT EXISTS coffer_removed AFTER DELETE ON coffer_entries BEGIN
        UPDATE coffer_pools SET bytes = bytes - length(old.data) - {_ROW_OVERHEAD_BYTES}
        WHERE pool = old.pool;
    END;
    COMMIT;
"""
_PUT = """
    INSERT OR REPLACE INTO coffer_entries
    SELECT column1, column2, column3, column4, column5 FROM (VALUES {rows}) WHERE NOT EXISTS (
        SELECT 1 FROM coffer_entries WHERE key = column1 AND rank > column6 AND expires_at > ?
    )
"""
_USED = """
    SELECT (page_count - freelist_count) * page_size, page_count * page_size,
        (SELECT bytes FROM coffer_pools WHERE pool = 'record'),
        (SELECT bytes FROM coffer_pools WHERE pool = 'failure'),
        (SELECT bytes FROM coffer_pools WHERE pool = 'image')
    FROM pragma_page_count, pragma_freelist_count, pragma_page_size
"""
# The statement works out the excess itself, or frontends that evict at once would each remove it.
_EVICT = f"""
    DELETE FROM coffer_entries WHERE rowid IN (
        SELECT id FROM (
            SELECT id, sum(bytes) OVER (ROWS UNBOUNDED PRECEDING) - bytes AS freed FROM (
                SELECT rowid AS id, length(data) + {_ROW_OVERHEAD_BYTES} AS bytes
                FROM coffer_entries WHERE pool = :pool ORDER BY expires_at LIMIT {_EVICT_BATCH}
            )
        ) WHERE freed < (SELECT bytes FROM coffer_pools WHERE pool = :pool) - :keep
    )
"""
_EXPIRED = """
    SELECT rowid FROM coffer_entries
    WHERE pool IN ('record', 'failure', 'image') AND expires_at <= ? LIMIT ?
"""


class SQLite(Tier):
    """Each batch is one statement, because every call into SQLite has to reacquire the GIL."""

    lanes = 1
    has_pools = True

    def __init__(self, settings: TierSettings, state: Path) -> None:
        super().__init__(settings, state)
        path = Path(unquote(urlsplit(settings.url).path) or state / "cache.sqlite")
        # Reads have their own thread, so they never queue behind a write that waits for a lock.
        self._reads, self._writes = _open(path), _open(path)

    async def get(self, keys: Sequence[str]) -> list[bytes | None]:
        query = f"SELECT key, CAST(data AS BLOB) FROM coffer_entries WHERE key IN ({_params(keys)})"
        found = dict(await self._reads.run(lambda db: db.execute(query, keys).fetchall()))
        return [found.get(key) for key in keys]

    async def put(self, items: Sequence[Item]) -> None:
        limits = budgets(self.settings)
        if fitting := [item for item in items if len(item.data) < limits[item.pool]]:
            await self._writes.run(lambda db: self._put(db, fitting))

    async def delete(self, keys: Sequence[str]) -> None:
        query = f"DELETE FROM coffer_entries WHERE key IN ({_params(keys)})"
        await self._writes.run(lambda db: db.execute(query, keys).close())

    async def usage(self) -> Usage:
        await self._reads.run(lambda _: None, check_file=True)
        used = await self._writes.run(self._sweep, check_file=True)
        return Usage(used, self._size, evicts=True)

    async def close(self) -> None:
        await asyncio.gather(self._reads.close(), self._writes.close())

    @property
    def _size(self) -> int:
        return self.settings.size_bytes or 0

    def _put(self, db: sqlite3.Connection, items: Sequence[Item]) -> None:
        rows = [(i.key, i.pool, i.rank, i.expires_at, i.data, i.beats) for i in items]
        query = _PUT.format(rows=",".join([f"({_params(rows[0])})"] * len(rows)))
        db.execute(query, [*(value for row in rows for value in row), time.time()])
        self._evict(db)

    def _evict(self, db: sqlite3.Connection) -> int:
        """Bring each pool within its budget, and return how many bytes of the file are in use."""
        used, file_bytes, records, failures, images = db.execute(_USED).fetchall()[0]
        # Half-empty pages count too, so the limit holds for the file and not just for its rows.
        overhead = min(2, max(1, used / max(1, records + failures + images)))
        pools: dict[Pool, int] = {"record": records, "failure": failures, "image": images}
        for pool, budget in budgets(self.settings).items():
            if pools[pool] * overhead > budget:
                headroom = min(budget * 0.05, 200_000)  # Otherwise every write would have to evict.
                db.execute(_EVICT, {"pool": pool, "keep": (budget - headroom) / overhead})
        if file_bytes > self._size:
            db.executescript(f"PRAGMA incremental_vacuum({_EVICT_BATCH})")
        return int(used)

    def _sweep(self, db: sqlite3.Connection) -> int:
        try:
            if self.settings.write and db.execute(_EXPIRED, (time.time(), 1)).fetchall():
                sweep = f"DELETE FROM coffer_entries WHERE rowid IN ({_EXPIRED})"
                db.execute(sweep, (time.time(), _SWEEP_BATCH))
            return self._evict(db)
        except sqlite3.OperationalError:  # A locked or full file can still serve reads.
            return int(db.execute(_USED).fetchall()[0][0])


def _open(path: Path) -> SQLiteThread:
    return SQLiteThread(path, lambda db: db.executescript(_SET_UP), busy_timeout=1, disposable=True)


def _params(values: Sequence[object]) -> str:
    return ",".join("?" * len(values))
