"""Measures how long a scheduler takes to claim a batch when very many watches are all due."""

import itertools
import math
import random
import time
from collections.abc import Iterator
from sqlite3 import Connection
from statistics import median

from unfurld.frontends.watch.stores.base import (
    WatchStore,
    assigned_slots,
    page_id,
    slot_of,
    watch_subscriber,
)
from unfurld.frontends.watch.stores.sqlite import SQLiteWatchStore
from unfurld.ops.bench.harness import Row
from unfurld.settings.watch import WatchSettings

_ROUNDS = 30
_INTERVAL_SECONDS = 900
_SUBSCRIPTION = watch_subscriber(""), _INTERVAL_SECONDS, math.inf

_PageRow = tuple[str, str, int, float]


def _batches(numbers: range) -> Iterator[list[_PageRow]]:
    """Generate rows to insert in bulk, because a million PUT requests would take an hour."""
    urls = (f"http://127.0.0.1/{number}" for number in numbers)
    while batch := [(page_id(url), url) for url in itertools.islice(urls, 20_000)]:
        now = time.time()
        yield [
            (page, url, slot_of(page), now - random.uniform(1, _INTERVAL_SECONDS))
            for page, url in batch
        ]


async def fill_sqlite(store: SQLiteWatchStore, numbers: range) -> None:
    def fill(db: Connection) -> None:
        for batch in _batches(numbers):
            db.executemany("INSERT INTO pages (id, url, slot, due_at) VALUES (?, ?, ?, ?)", batch)
            db.executemany(
                "INSERT INTO wishes VALUES (?, ?, ?, ?)", [(p[0], *_SUBSCRIPTION) for p in batch]
            )

    await store.transaction(fill)


async def fill_mongodb(url: str, numbers: range) -> None:
    from unfurld.cache.drivers.mongodb import connect
    from unfurld.frontends.watch.stores.mongodb_schemas import PAGES

    shared_fields = {
        "v": PAGES.version,
        "wishes": [dict(zip(("who", "interval", "until"), _SUBSCRIPTION, strict=True))],
    }
    database = connect(url, 600)
    async with database.client:
        for batch in _batches(numbers):
            pages = [dict(zip(("_id", "url", "slot", "due_at"), p, strict=True)) for p in batch]
            await database.pages.insert_many(
                [page | shared_fields for page in pages], ordered=False
            )


async def time_claims(store: WatchStore, name: str, count: int) -> list[Row]:
    rows, batch = [], WatchSettings().refreshes_at_once
    for total in 1, 3:
        timings = []
        for _ in range(min(_ROUNDS, max(1, count // batch // 8))):
            start = time.perf_counter()
            due = await store.due(assigned_slots(0, total), batch)
            claims = await store.claim([page.url for page in due], time.time() + 3600)
            timings.append((time.perf_counter() - start) * 1000)
        work = f"claim {len(claims)} of {count:,} watches, {name}, 1 scheduler of {total}"
        rows.append(Row(work, "ms", median(timings), note=f"worst {max(timings):.3g}"))
    return rows
