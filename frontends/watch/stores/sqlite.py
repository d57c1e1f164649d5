"""Watches for one box."""

import math
import secrets
import time
from collections.abc import Mapping, Sequence
from contextlib import nullcontext
from pathlib import Path
from sqlite3 import Connection

from msgspec import json

from unfurld.frontends.watch.stores.base import (
    Claim,
    Progress,
    Report,
    State,
    Watch,
    listener,
    over_quota,
    page_id,
    slot_of,
    watch_subscriber,
)
from unfurld.frontends.watch.stores.sqlite_file import File

DUE = """
    SELECT rowid FROM pages INDEXED BY pages_due
    WHERE slot IN (SELECT value FROM json_each(:slots)) AND due_at <= :now
    ORDER BY due_at LIMIT :most
"""
_INTERVAL = "(SELECT min(interval) FROM wishes WHERE page = id AND until > :now)"
_LEASE = f"""
    UPDATE pages SET holder = :holder, due_at = :until, not_before = :until WHERE rowid IN ({DUE})
    RETURNING url, {_INTERVAL}, failures
"""
_FINISH = f"""
    UPDATE pages SET holder = NULL, not_before = :not_before,
        due_at = max(:not_before, :now + :intervals * coalesce({_INTERVAL}, 0)),
        refreshed_at = iif(:tried AND :error IS NULL, :now, refreshed_at),
        failures = iif(:tried, iif(:error IS NULL, 0, failures + 1), failures),
        error = iif(:tried, :error, error)
    WHERE id = :page AND holder = :holder
"""
_STATES = "SELECT url, home, made_at, policy, data FROM states"


class SQLiteWatchStore:
    def __init__(self, state: Path) -> None:
        self.file = File(state / "watches.sqlite")
        self.transaction = self.file.write

    @property
    def exists(self) -> bool:
        return self.file.path.exists()

    async def has_pages(self) -> bool:
        return bool(await self.file.read("SELECT 1 FROM pages LIMIT 1"))

    async def owners(self) -> list[str]:
        rows = await self.file.read("SELECT DISTINCT who FROM wishes WHERE who GLOB 'key:*'")
        return [who.removeprefix(watch_subscriber("")) for (who,) in rows]

    async def put(self, owner: str, watch: Watch, quota: int | None) -> None:
        def put(db: Connection) -> None:
            who, page = watch_subscriber(owner), page_id(watch.url)
            held = db.execute("SELECT 1 FROM wishes WHERE page = ? AND who = ?", (page, who))
            if quota is not None and not held.fetchall():
                (count,) = db.execute("SELECT count(*) FROM wishes WHERE who = ?", [who]).fetchone()
                if count >= quota:
                    raise over_quota(quota)
            now = time.time()
            _wish(db, who, watch, math.inf, now, now + watch.interval)

        await self.file.write(put)

    async def delete(self, owner: str, url: str) -> None:
        def delete(db: Connection) -> None:
            page = page_id(url)
            db.execute(
                "DELETE FROM wishes WHERE page = ? AND who = ?", (page, watch_subscriber(owner))
            )
            _drop_if_unwanted(db, page)

        if self.exists:
            await self.file.write(delete)

    async def get(self, owner: str, url: str) -> tuple[Watch, Progress] | None:
        query = """
            SELECT interval, due_at, refreshed_at, failures, error
            FROM wishes JOIN pages ON id = page WHERE page = ? AND who = ?
        """
        for interval, *progress in await self.file.read(
            query, page_id(url), watch_subscriber(owner)
        ):
            return Watch(url, interval), Progress(*progress)
        return None

    async def list_watches(self, owner: str, after: str, most: int) -> list[Watch]:
        query = """
            SELECT url, interval FROM wishes JOIN pages ON id = page
            WHERE who = ? AND page > ? ORDER BY page LIMIT ?
        """
        return [
            Watch(*row) for row in await self.file.read(query, watch_subscriber(owner), after, most)
        ]

    async def attend(self, name: str, until: float) -> list[str]:
        def attend(db: Connection) -> list[str]:
            db.execute("REPLACE INTO schedulers VALUES (?, ?)", (name, until))
            db.execute("DELETE FROM schedulers WHERE until <= ?", [time.time()])
            return [name for (name,) in db.execute("SELECT name FROM schedulers ORDER BY name")]

        return await self.file.write(attend) if self.exists else [name]

    async def claim(self, slots: Sequence[int], most: int, until: float) -> list[Claim]:
        def claim(db: Connection) -> list[Claim]:
            holder = secrets.token_hex(8)
            terms = {"slots": _as_json(list(slots)), "most": most, "until": until, "holder": holder}
            rows = db.execute(_LEASE, terms | {"now": time.time()}).fetchall()
            for url, interval, _ in rows:
                if not interval:
                    db.execute("UPDATE pages SET not_before = 0 WHERE id = ?", [page_id(url)])
                    _drop_if_unwanted(db, page_id(url))
            return [Claim(url, every, failures, holder) for url, every, failures in rows if every]

        return await self.file.write(claim) if self.exists else []

    async def finish(self, reports: Sequence[Report]) -> None:
        rows = [
            {
                "page": page_id(report.claim.url),
                "holder": report.claim.holder,
                "now": time.time(),
                "intervals": report.intervals,
                "not_before": report.not_before,
                "tried": report.tried,
                "error": report.error,
            }
            for report in reports
        ]
        await self.file.write(lambda db: db.executemany(_FINISH, rows).close())

    async def tidy(self) -> None:
        def tidy(db: Connection) -> None:
            db.execute("DELETE FROM states WHERE until <= ?", [time.time()])
            lapsed = "DELETE FROM wishes WHERE who GLOB 'live:*' AND until <= ? RETURNING page"
            for (page,) in db.execute(lapsed, [time.time()]).fetchall():
                _drop_if_unwanted(db, page)

        if self.exists:
            await self.file.write(tidy)

    async def listen(self, watches: Sequence[Watch], until: float, due_at: float | None) -> None:
        keep = """
            INSERT INTO states (url, home, until) VALUES (:url, :url, :until)
            ON CONFLICT DO UPDATE SET until = max(until, :until)
        """

        def listen(db: Connection) -> None:
            for watch in watches:
                by = due_at or time.time() + watch.interval
                _wish(db, listener(watch.interval), watch, until, by, by)
                db.execute(keep, {"url": watch.url, "until": until})

        await self.file.write(listen)

    async def listened(self, urls: Sequence[str]) -> list[State]:
        query = f"""
            WITH given AS (SELECT value FROM json_each(?))
            {_STATES} WHERE (url IN given OR home IN given) AND until > ?
        """
        return [State(*row) for row in await self.file.read(query, _as_json(urls), time.time())]

    async def publish(self, states: Sequence[State]) -> None:
        update = """
            UPDATE states SET home = ?, made_at = ?, policy = ?, data = ?
            WHERE url = ? AND made_at < ?
        """
        rows = [(s.home, s.made_at, s.policy, s.data, s.url, s.made_at) for s in states]
        await self.file.write(lambda db: db.executemany(update, rows).close())

    async def newer(self, known: Mapping[str, float]) -> list[State]:
        query = f"{_STATES} JOIN json_each(?) ON url = key WHERE made_at > CAST(value AS REAL)"
        # SQLite reads some decimals a last bit too low, which would return a state for ever.
        later = {url: made_at + 1e-6 for url, made_at in known.items()}
        return [State(*row) for row in await self.file.read(query, _as_json(later))]

    def tail(self, batch: int) -> nullcontext[None]:
        return nullcontext()

    async def close(self) -> None:
        await self.file.close()


def _as_json(values: object) -> str:
    return json.encode(values).decode()


def _wish(db: Connection, who: str, watch: Watch, until: float, first: float, by: float) -> None:
    """A new page is due at `first`, and one that is there already no later than `by`."""
    page = page_id(watch.url)
    db.execute("REPLACE INTO wishes VALUES (?, ?, ?, ?)", (page, who, watch.interval, until))
    db.execute(
        """
        INSERT INTO pages (id, url, slot, due_at) VALUES (?, ?, ?, ?)
        ON CONFLICT DO UPDATE SET due_at = max(not_before, min(due_at, ?))
        """,
        (page, watch.url, slot_of(page), first, by),
    )


def _drop_if_unwanted(db: Connection, page: str) -> None:
    """A lease or a back-off is waited out, or watching anew would get round it."""
    terms = {"page": page, "now": time.time()}
    db.execute(
        f"UPDATE pages SET due_at = not_before WHERE id = :page AND {_INTERVAL} IS NULL", terms
    )
    drop = f"DELETE FROM pages WHERE id = :page AND not_before <= :now AND {_INTERVAL} IS NULL"
    for (url,) in db.execute(f"{drop} RETURNING url", terms).fetchall():
        db.execute("DELETE FROM wishes WHERE page = ?", [page])
        db.execute("DELETE FROM states WHERE url = ?", [url])
