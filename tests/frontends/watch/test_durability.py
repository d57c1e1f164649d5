"""Backups, files from the first release, and the move from SQLite to MongoDB."""

import asyncio
import math
import shutil
import sqlite3
import time
from contextlib import closing

import pytest

from tests.frontends.watch.support import claim_due, config
from unfurld.frontends.watch.stores import open_store
from unfurld.frontends.watch.stores.base import Watch, assigned_slots, page_id, slot_of
from unfurld.frontends.watch.stores.sqlite import SQLiteWatchStore
from unfurld.settings import Settings
from unfurld.settings.watch import WatchSettings

URLS = [f"http://127.0.0.1/{number}" for number in range(50)]
FIRST_RELEASE_SCHEMA = """
    PRAGMA journal_mode = WAL;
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
    PRAGMA user_version = 1;
"""


async def restored_urls(state_folder, target, owner="a"):
    """Copy only the database file, and list the watches that the copy has."""
    target.mkdir()
    shutil.copy(state_folder / "watches.sqlite", target)
    store = SQLiteWatchStore(target)
    watches = await store.list_watches(owner, "", 99)
    await store.close()
    return {watch.url for watch in watches}


async def test_a_copy_of_the_file_has_every_watch(start_farm, site, tmp_path):
    farm, urls = start_farm(config=config()), {site.page() for _ in range(50)}
    for url in urls:
        farm.request("PUT", "/1/watch", url=url)

    with closing(sqlite3.connect(farm.state_dir / "watches.sqlite", timeout=10)) as db:
        db.execute("VACUUM INTO ?", [str(tmp_path / "watches.sqlite")])  # As the docs advise.
    assert await restored_urls(tmp_path, tmp_path / "backup", "") == urls

    while any(not farm.get("/1/watch", url=url).json["refreshed_at"] for url in urls):
        await asyncio.sleep(0.1)  # A plain copy is whole only if no write is under way.
    assert await restored_urls(farm.state_dir, tmp_path / "copy", "") == urls


@pytest.mark.parametrize("still_open", [False, True])
async def test_a_file_that_the_first_release_left_in_wal_mode_becomes_whole(tmp_path, still_open):
    (folder := tmp_path / "released").mkdir()
    with closing(sqlite3.connect(folder / "watches.sqlite", isolation_level=None)) as old:
        old.executescript(FIRST_RELEASE_SCHEMA)
        for url in URLS[1:]:
            page = page_id(url)
            row = page, url, slot_of(page)
            old.execute("INSERT INTO pages (id, url, slot, due_at) VALUES (?, ?, ?, 0)", row)
            old.execute("INSERT INTO wishes VALUES (?, 'key:a', 60, ?)", (page, math.inf))
        if not still_open:  # The copy has what a crash would leave, with the watches in the log.
            folder = shutil.copytree(folder, tmp_path / "crashed")

        store = SQLiteWatchStore(folder)
        await store.put("a", Watch(URLS[0], 60), None)

        assert await restored_urls(folder, tmp_path / "copy") == set(URLS)
        assert len(await claim_due(store, assigned_slots(0, 1), 99, time.time() + 60)) == 50
        await store.close()


async def test_pages_that_the_first_release_wrote_to_mongodb_are_refreshed(sharded, tmp_path):
    tomorrow, page = time.time() + 86_400, page_id(URLS[0])
    sharded.database.pages.insert_one(
        {"_id": page, "v": 1, "url": URLS[0], "slot": slot_of(page), "holder": None}
        | {"due_at": tomorrow, "not_before": tomorrow, "refreshed_at": tomorrow}
        | {"wishes": [{"who": "key:a", "interval": 60, "until": math.inf}]}
    )
    store = open_store(Settings(watch=WatchSettings(store=sharded.url)), tmp_path)

    await store.correct_future_times(time.time() + 30)

    (claim,) = await claim_due(store, assigned_slots(0, 1), 9, time.time() + 60)
    assert (claim.url, claim.interval, claim.feed) == (URLS[0], 60, False)
    await store.close()


async def test_a_watch_that_is_deleted_before_or_during_the_move_stays_deleted(sharded, tmp_path):
    local, settings = SQLiteWatchStore(tmp_path), Settings(watch=WatchSettings(store=sharded.url))
    for url in URLS:
        await local.put("a", Watch(url, 60), None)
    in_order = [watch.url for watch in await local.list_watches("a", "", 99)]
    await local.mark_feeds(in_order[-1:], True)
    frontend, scheduler = open_store(settings, tmp_path), open_store(settings, tmp_path)
    assert len(await frontend.list_watches("a", "", 99)) == 50

    async def delete_most():
        for url in in_order[1:40]:  # They go in the order of the move, so that the two collide.
            await frontend.delete("a", url)

    await frontend.delete("a", in_order[0])
    await asyncio.gather(scheduler.move_watches(), delete_most())

    assert await local.owners() == []
    assert [watch.url for watch in await frontend.list_watches("a", "", 99)] == in_order[40:]
    assert sharded.database.pages.distinct("url", {"feed": True}) == in_order[-1:]
    for store in local, frontend, scheduler:
        await store.close()
