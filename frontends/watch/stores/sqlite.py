"""The watch store of a single box. Its file holds users' data, so every commit is synced."""

import math
import secrets
import sqlite3
import time
from collections.abc import Mapping, Sequence
from contextlib import nullcontext
from pathlib import Path
from sqlite3 import Connection
from typing import TypeVar

from msgspec import json
from msgspec.structs import asdict

from unfurld.cache.drivers.sqlite import Operation, SQLiteThread
from unfurld.frontends.watch.stores.base import (
    Claim,
    RefreshResult,
    RefreshStatus,
    Snapshot,
    StoreDown,
    Watch,
    live_subscriber,
    over_quota,
    page_id,
    slot_of,
    watch_subscriber,
)

T = TypeVar("T")

_VERSION = 1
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
    PRAGMA user_version = {_VERSION};
    COMMIT;
"""
_MIN_INTERVAL = "(SELECT min(interval) FROM wishes WHERE page = id AND until > :now)"
_CLAIM = f"""
    UPDATE pages SET holder = :holder, due_at = :until, not_before = :until WHERE rowid IN (
        SELECT rowid FROM pages INDEXED BY pages_due
        WHERE slot IN (SELECT value FROM json_each(:slots)) AND due_at <= :now
        ORDER BY due_at LIMIT :limit
    ) RETURNING url, {_MIN_INTERVAL}, failures
"""
_RELEASE = f"""
    UPDATE pages SET holder = NULL, not_before = :not_before,
        due_at = max(:not_before, :now + :interval_factor * coalesce({_MIN_INTERVAL}, 0)),
        refreshed_at = iif(:attempted AND :error IS NULL, :now, refreshed_at),
        failures = iif(:attempted, iif(:error IS NULL, 0, failures + 1), failures),
        error = iif(:attempted, :error, error)
    WHERE id = :page AND holder = :holder
"""
_SNAPSHOTS = "SELECT url, home, made_at, policy, data FROM states"


class SQLiteWatchStore:
    def __init__(self, state_folder: Path) -> None:
        self._path = state_folder / "watches.sqlite"
        self._thread = SQLiteThread(self._path, _set_up, busy_timeout=5, disposable=False)

    @property
    def exists(self) -> bool:
        return self._path.exists()

    async def has_pages(self) -> bool:
        return bool(await self._select("SELECT 1 FROM pages LIMIT 1"))

    async def owners(self) -> list[str]:
        rows = await self._select("SELECT DISTINCT who FROM wishes WHERE who GLOB 'key:*'")
        return [who.removeprefix(watch_subscriber("")) for (who,) in rows]

    async def put(self, owner: str, watch: Watch, quota: int | None) -> None:
        def put(db: Connection) -> None:
            who, page = watch_subscriber(owner), page_id(watch.url)
            existing = db.execute("SELECT 1 FROM wishes WHERE page = ? AND who = ?", (page, who))
            if quota is not None and not existing.fetchall():
                (count,) = db.execute("SELECT count(*) FROM wishes WHERE who = ?", [who]).fetchone()
                if count >= quota:
                    raise over_quota(quota)
            now = time.time()
            _subscribe(db, who, watch, math.inf, now, now + watch.interval)

        await self.transaction(put)

    async def delete(self, owner: str, url: str) -> None:
        def delete(db: Connection) -> None:
            who, page = watch_subscriber(owner), page_id(url)
            db.execute("DELETE FROM wishes WHERE page = ? AND who = ?", (page, who))
            _delete_if_unsubscribed(db, page)

        if self.exists:
            await self.transaction(delete)

    async def get(self, owner: str, url: str) -> tuple[Watch, RefreshStatus] | None:
        query = """
            SELECT interval, due_at, refreshed_at, failures, error
            FROM wishes JOIN pages ON id = page WHERE page = ? AND who = ?
        """
        for interval, *status in await self._select(query, page_id(url), watch_subscriber(owner)):
            return Watch(url, interval), RefreshStatus(*status)
        return None

    async def list_watches(self, owner: str, after: str, limit: int) -> list[Watch]:
        query = """
            SELECT url, interval FROM wishes JOIN pages ON id = page
            WHERE who = ? AND page > ? ORDER BY page LIMIT ?
        """
        rows = await self._select(query, watch_subscriber(owner), after, limit)
        return [Watch(*row) for row in rows]

    async def heartbeat(self, name: str, until: float) -> list[str]:
        def heartbeat(db: Connection) -> list[str]:
            db.execute("REPLACE INTO schedulers VALUES (?, ?)", (name, until))
            db.execute("DELETE FROM schedulers WHERE until <= ?", [time.time()])
            return [name for (name,) in db.execute("SELECT name FROM schedulers ORDER BY name")]

        return await self.transaction(heartbeat) if self.exists else [name]

    async def claim(self, slots: Sequence[int], limit: int, until: float) -> list[Claim]:
        def claim(db: Connection) -> list[Claim]:
            claims, holder = [], secrets.token_hex(8)
            due = {"slots": _as_json(list(slots)), "limit": limit, "now": time.time()}
            rows = db.execute(_CLAIM, due | {"holder": holder, "until": until}).fetchall()
            for url, interval, failures in rows:
                if interval:
                    claims.append(Claim(url, interval, failures, holder))
                else:
                    db.execute("UPDATE pages SET not_before = 0 WHERE id = ?", [page_id(url)])
                    _delete_if_unsubscribed(db, page_id(url))
            return claims

        return await self.transaction(claim) if self.exists else []

    async def release(self, results: Sequence[RefreshResult]) -> None:
        rows = [
            asdict(r) | {"page": page_id(r.claim.url), "holder": r.claim.holder, "now": time.time()}
            for r in results
        ]
        await self.transaction(lambda db: db.executemany(_RELEASE, rows).close())

    async def clean_up(self) -> None:
        def clean_up(db: Connection) -> None:
            db.execute("DELETE FROM states WHERE until <= ?", [time.time()])
            expire = "DELETE FROM wishes WHERE who GLOB 'live:*' AND until <= ? RETURNING page"
            for (page,) in db.execute(expire, [time.time()]).fetchall():
                _delete_if_unsubscribed(db, page)

        if self.exists:
            await self.transaction(clean_up)

    async def subscribe(self, watches: Sequence[Watch], until: float, due_at: float | None) -> None:
        keep_snapshot = """
            INSERT INTO states (url, home, until) VALUES (:url, :url, :until)
            ON CONFLICT DO UPDATE SET until = max(until, :until)
        """

        def subscribe(db: Connection) -> None:
            for watch in watches:
                due_by = due_at or time.time() + watch.interval
                _subscribe(db, live_subscriber(watch.interval), watch, until, due_by, due_by)
                db.execute(keep_snapshot, {"url": watch.url, "until": until})

        await self.transaction(subscribe)

    async def subscribed(self, urls: Sequence[str]) -> list[Snapshot]:
        query = f"""
            WITH given AS (SELECT value FROM json_each(?))
            {_SNAPSHOTS} WHERE (url IN given OR home IN given) AND until > ?
        """
        return [Snapshot(*row) for row in await self._select(query, _as_json(urls), time.time())]

    async def publish(self, snapshots: Sequence[Snapshot]) -> None:
        update = """
            UPDATE states SET home = :final_url, made_at = :made_at, policy = :policy, data = :data
            WHERE url = :url AND made_at < :made_at
        """
        await self.transaction(lambda db: db.executemany(update, map(asdict, snapshots)).close())

    async def changed_since(self, times: Mapping[str, float]) -> list[Snapshot]:
        query = f"{_SNAPSHOTS} JOIN json_each(?) ON url = key WHERE made_at > CAST(value AS REAL)"
        # SQLite parses some decimals slightly too low, and would return the same snapshot forever.
        later = {url: made_at + 1e-6 for url, made_at in times.items()}
        return [Snapshot(*row) for row in await self._select(query, _as_json(later))]

    def tail(self, batch_size: int) -> nullcontext[None]:
        return nullcontext()

    async def close(self) -> None:
        await self._thread.close()

    async def transaction(self, operation: Operation[T], write: bool = True) -> T:
        def transact(db: Connection) -> T:
            with db:
                db.execute("BEGIN IMMEDIATE" if write else "BEGIN")
                return operation(db)

        try:
            # Without the check, a write to a deleted file would be acknowledged and then lost.
            return await self._thread.run(transact, check_file=True)
        except (sqlite3.Error, OSError) as error:
            raise StoreDown(f"{self._path}: {error}") from None

    async def _select(self, query: str, *values: object) -> list[sqlite3.Row]:
        if not self.exists:  # Connecting would create the file.
            return []
        return await self.transaction(lambda db: db.execute(query, values).fetchall(), write=False)


def _set_up(db: Connection) -> None:
    db.executescript("PRAGMA synchronous = FULL; PRAGMA journal_size_limit = 4000000")
    (version,) = db.execute("PRAGMA user_version").fetchone()
    if version > _VERSION:
        raise sqlite3.DatabaseError("it was written by a newer release")
    if not version:
        db.executescript(_SCHEMA)


def _as_json(values: object) -> str:
    return json.encode(values).decode()


def _subscribe(
    db: Connection, who: str, watch: Watch, until: float, first_due: float, due_by: float
) -> None:
    """A new page is due at `first_due`, and an existing one no later than `due_by`."""
    page = page_id(watch.url)
    schedule = """
        INSERT INTO pages (id, url, slot, due_at) VALUES (?, ?, ?, ?)
        ON CONFLICT DO UPDATE SET due_at = max(not_before, min(due_at, ?))
    """
    db.execute("REPLACE INTO wishes VALUES (?, ?, ?, ?)", (page, who, watch.interval, until))
    db.execute(schedule, (page, watch.url, slot_of(page), first_due, due_by))


def _delete_if_unsubscribed(db: Connection, page: str) -> None:
    """A page stays until its lease or backoff ends, so that a new watch cannot bypass either."""
    values = {"page": page, "now": time.time()}
    unsubscribed = f"id = :page AND {_MIN_INTERVAL} IS NULL"
    db.execute(f"UPDATE pages SET due_at = not_before WHERE {unsubscribed}", values)
    delete = f"DELETE FROM pages WHERE {unsubscribed} AND not_before <= :now RETURNING url"
    for (url,) in db.execute(delete, values).fetchall():
        db.execute("DELETE FROM wishes WHERE page = ?", [page])
        db.execute("DELETE FROM states WHERE url = ?", [url])
