"""The watch store of a single box. Its file holds users' data, so every commit is synced."""

import math
import secrets
import sqlite3
import time
from collections.abc import Mapping, Sequence
from contextlib import nullcontext
from pathlib import Path
from sqlite3 import Connection

from msgspec import json
from msgspec.structs import asdict

from unfurld.cache.drivers.sqlite import Operation, SQLiteThread
from unfurld.errors import Cause
from unfurld.frontends.watch.stores.base import (
    MAX_CLOCK_SKEW_SECONDS,
    Claim,
    DuePage,
    RefreshResult,
    RefreshStatus,
    Snapshot,
    StoreDown,
    Watch,
    live_subscriber,
    over_quota,
    owner_of,
    page_id,
    slot_of,
    supersedes,
    watch_subscriber,
)

_VERSION = 1
_SCHEMA = f"""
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
# Earlier releases ignore these columns and can still use the file, so its version stays the same.
_ADDED_COLUMNS = """
    BEGIN IMMEDIATE;
    ALTER TABLE pages ADD COLUMN feed INTEGER NOT NULL DEFAULT 0;
    ALTER TABLE pages ADD COLUMN scheduled_at REAL;
    COMMIT;
"""
_MIN_INTERVAL = "(SELECT min(interval) FROM wishes WHERE page = id AND until > :now)"
_DUE = """
    SELECT url, due_at, (SELECT json_group_array(who) FROM wishes WHERE page = id) FROM pages
    WHERE rowid IN (
        SELECT rowid FROM pages INDEXED BY pages_due
        WHERE slot IN (SELECT value FROM json_each(?)) AND due_at <= ?
        ORDER BY due_at {order} LIMIT ?
    ) ORDER BY due_at {order}
"""
_LEASE = "due_at = :until, not_before = :until, scheduled_at = :now"
_CLAIM = f"""
    UPDATE pages SET holder = :holder, {_LEASE}
    WHERE id IN (SELECT value FROM json_each(:pages)) AND due_at <= :now
    RETURNING url, {_MIN_INTERVAL}, failures, feed, refreshed_at
"""
_SCHEDULED_AT = "coalesce(scheduled_at, refreshed_at)"
_CORRECT_PAGES = f"""
    UPDATE pages SET scheduled_at = :now, refreshed_at = min(refreshed_at, :now),
        due_at = due_at - ({_SCHEDULED_AT} - :now),
        not_before = not_before - ({_SCHEDULED_AT} - :now)
    WHERE {_SCHEDULED_AT} > :now + {MAX_CLOCK_SKEW_SECONDS}
"""
_RELEASE = f"""
    UPDATE pages SET holder = NULL, not_before = :now + :min_delay, scheduled_at = :now,
        due_at = :now + max(:min_delay, :interval_factor * coalesce({_MIN_INTERVAL}, 0)),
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

    async def is_feed(self, url: str) -> bool:
        return bool(await self._select("SELECT 1 FROM pages WHERE id = ? AND feed", page_id(url)))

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

    async def due(self, slots: Sequence[int], limit: int, newest: bool = False) -> list[DuePage]:
        query = _DUE.format(order="DESC" if newest else "ASC")
        rows = await self._select(query, _as_json(list(slots)), time.time(), limit)
        return [
            DuePage(url, due_at, [owner_of(who) for who in json.decode(subscribers)])
            for url, due_at, subscribers in rows
        ]

    async def claim(self, urls: Sequence[str], until: float) -> list[Claim]:
        def claim(db: Connection) -> list[Claim]:
            claims, holder = [], secrets.token_hex(8)
            values = {"pages": _page_ids(urls), "holder": holder, "until": until}
            rows = db.execute(_CLAIM, values | {"now": time.time()}).fetchall()
            for url, interval, failures, feed, refreshed_at in rows:
                if interval:
                    refreshed = refreshed_at is not None
                    claims.append(Claim(url, interval, failures, holder, bool(feed), refreshed))
                else:
                    db.execute("UPDATE pages SET not_before = 0 WHERE id = ?", [page_id(url)])
                    _delete_if_unsubscribed(db, page_id(url))
            return claims

        return await self.transaction(claim) if self.exists else []

    async def renew(self, claims: Sequence[Claim], until: float) -> None:
        renew = f"UPDATE pages SET {_LEASE} WHERE id = :page AND holder = :holder"
        times = {"until": until, "now": time.time()}
        rows = [times | {"page": page_id(each.url), "holder": each.holder} for each in claims]
        await self.transaction(lambda db: db.executemany(renew, rows).close())

    async def release(self, results: Sequence[RefreshResult]) -> None:
        rows = [
            asdict(r) | {"page": page_id(r.claim.url), "holder": r.claim.holder, "now": time.time()}
            for r in results
        ]
        await self.transaction(lambda db: db.executemany(_RELEASE, rows).close())

    async def mark_feeds(self, urls: Sequence[str], feed: bool) -> None:
        def mark_feeds(db: Connection) -> None:
            changed = "id IN (SELECT value FROM json_each(:pages)) AND feed != :feed"
            resume = f"""
                UPDATE pages SET due_at = :now, not_before = 0, scheduled_at = :now
                WHERE {changed} AND :feed AND error = '{Cause.ROBOTS}' AND holder IS NULL
            """
            values = {"pages": _page_ids(urls), "feed": feed, "now": time.time()}
            db.execute(resume, values)
            db.execute(f"UPDATE pages SET feed = :feed WHERE {changed}", values)

        if self.exists:
            await self.transaction(mark_feeds)

    async def errors(self, urls: Sequence[str]) -> dict[str, str]:
        query = """
            SELECT url, error FROM pages
            WHERE id IN (SELECT value FROM json_each(?)) AND error IS NOT NULL
        """
        return {row[0]: row[1] for row in await self._select(query, _page_ids(urls))}

    async def correct_future_times(self, max_until: float) -> None:
        def correct(db: Connection) -> None:
            values = {"now": time.time(), "until": max_until}
            db.execute(_CORRECT_PAGES, values)
            limit = "SET until = :until WHERE until > :until"
            db.execute(f"UPDATE wishes {limit} AND who GLOB 'live:*'", values)
            db.execute(f"UPDATE states {limit}", values)
            db.execute(f"UPDATE schedulers {limit}", values)

        if self.exists:
            await self.transaction(correct)

    async def clean_up(self) -> None:
        def clean_up(db: Connection) -> None:
            db.execute("DELETE FROM states WHERE until <= ?", [time.time()])
            expire = "DELETE FROM wishes WHERE who GLOB 'live:*' AND until <= ? RETURNING page"
            for (page,) in db.execute(expire, [time.time()]).fetchall():
                _delete_if_unsubscribed(db, page)

        if self.exists:
            await self.transaction(clean_up)

    async def subscribe(
        self, watches: Sequence[Watch], until: float, due_at: float | None, owner: str = ""
    ) -> None:
        keep_snapshot = """
            INSERT INTO states (url, home, until) VALUES (:url, :url, :until)
            ON CONFLICT DO UPDATE SET until = max(until, :until)
        """

        def subscribe(db: Connection) -> None:
            for watch in watches:
                due_by = due_at or time.time() + watch.interval
                _subscribe(db, live_subscriber(watch.interval, owner), watch, until, due_by, due_by)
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
            WHERE url = :url AND (made_at < :made_at OR made_at > :future)
        """
        future = time.time() + MAX_CLOCK_SKEW_SECONDS
        rows = [asdict(snapshot) | {"future": future} for snapshot in snapshots]
        await self.transaction(lambda db: db.executemany(update, rows).close())

    async def changed_since(self, times: Mapping[str, float]) -> list[Snapshot]:
        # Few will have changed, so it is cheaper to read only their times first.
        given = "WHERE url IN (SELECT value FROM json_each(?))"
        stored = await self._select(f"SELECT url, made_at FROM states {given}", _as_json([*times]))
        urls = [url for url, made_at in stored if supersedes(made_at, times[url])]
        rows = await self._select(f"{_SNAPSHOTS} {given}", _as_json(urls)) if urls else []
        return [Snapshot(*row) for row in rows]

    def tail(self, batch_size: int) -> nullcontext[None]:
        return nullcontext()

    async def close(self) -> None:
        await self._thread.close()

    async def transaction[T](self, operation: Operation[T], write: bool = True) -> T:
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
    # With a rollback journal, only EXTRA makes the last commit survive a loss of power.
    db.execute("PRAGMA synchronous = EXTRA")
    (version,) = db.execute("PRAGMA user_version").fetchone()
    if version > _VERSION:
        raise sqlite3.DatabaseError("it was written by a newer release")
    _leave_wal_mode(db)
    if not version:
        db.executescript(_SCHEMA)
    if not db.execute("SELECT 1 FROM pragma_table_info('pages') WHERE name = 'feed'").fetchall():
        db.executescript(_ADDED_COLUMNS)


def _leave_wal_mode(db: Connection) -> None:
    """A write-ahead log keeps commits in a second file, which a copy of the database would lack."""
    try:
        db.execute("PRAGMA journal_mode = DELETE").fetchall()
    except sqlite3.OperationalError as error:
        if error.sqlite_errorcode != sqlite3.SQLITE_BUSY:
            raise
        # A process of an earlier release has the file open, so the mode cannot change until the
        # next start. Until then, each commit is copied from the log to the database at once.
        db.executescript("PRAGMA wal_autocheckpoint = 1; PRAGMA wal_checkpoint")


def _page_ids(urls: Sequence[str]) -> str:
    return _as_json([page_id(url) for url in urls])


def _as_json(values: object) -> str:
    return json.encode(values).decode()


def _subscribe(
    db: Connection, who: str, watch: Watch, until: float, first_due: float, due_by: float
) -> None:
    """A new page is due at `first_due`, and an existing one no later than `due_by`."""
    page = page_id(watch.url)
    schedule = """
        INSERT INTO pages (id, url, slot, due_at, scheduled_at) VALUES (?, ?, ?, ?, ?)
        ON CONFLICT DO UPDATE SET due_at = max(not_before, min(due_at, ?))
    """
    db.execute("REPLACE INTO wishes VALUES (?, ?, ?, ?)", (page, who, watch.interval, until))
    db.execute(schedule, (page, watch.url, slot_of(page), first_due, time.time(), due_by))


def _delete_if_unsubscribed(db: Connection, page: str) -> None:
    """A page stays until its lease or backoff ends, so that a new watch cannot bypass either."""
    values = {"page": page, "now": time.time()}
    unsubscribed = f"id = :page AND {_MIN_INTERVAL} IS NULL"
    db.execute(f"UPDATE pages SET due_at = not_before WHERE {unsubscribed}", values)
    delete = f"DELETE FROM pages WHERE {unsubscribed} AND not_before <= :now RETURNING url"
    for (url,) in db.execute(delete, values).fetchall():
        db.execute("DELETE FROM wishes WHERE page = ?", [page])
        db.execute("DELETE FROM states WHERE url = ?", [url])
