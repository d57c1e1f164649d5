import asyncio
import os
import sqlite3
from contextlib import closing

import pytest

from tests.cache.conftest import entry, in_state, look, new_key, settings_for
from tests.support.waiting import eventually
from unfurld.cache.tiers.sqlite import SQLite


async def shares_entries(writer, reader):
    key = new_key()

    async def shared():
        writer.put(key, entry())
        return await look(reader, key)

    return await eventually(shared)


async def fill(coffer, count, size):
    keys = [new_key() for _ in range(count)]
    for number, key in enumerate(keys, 1):
        coffer.put(key, entry(os.urandom(size)))
        if number % 50 == 0:
            await coffer.delete([new_key()])  # It waits for the queue.
    return keys


def file_bytes(path):
    with closing(sqlite3.connect(path)) as db:
        return db.execute("PRAGMA page_count").fetchone()[0] * 4096


@pytest.mark.parametrize("size", [300, 2100, 20_000])
async def test_the_file_keeps_to_its_size_by_evicting_the_oldest(open_coffer, tmp_path, size):
    tier = {"url": f"sqlite://{tmp_path}/my%20cache.db", "size_bytes": 10**6, "image_share": 0}
    coffer = await open_coffer(tier)

    keys = await fill(coffer, 3_000_000 // size // 50 * 50, size)

    assert [bool(hit) for hit in await coffer.get_many([keys[0], keys[-1]])] == [False, True]
    assert 500_000 < file_bytes(tmp_path / "my cache.db") <= 1_100_000
    assert coffer.status()[0]["state"] == "ok"


async def test_the_file_shrinks_when_its_size_is_lowered(open_coffer, tmp_path):
    coffer = await open_coffer("sqlite://")
    await fill(coffer, 200, 10_000)

    await coffer.apply(settings_for({"url": "sqlite://", "size_bytes": 500_000}))

    await eventually(lambda: file_bytes(tmp_path / "box/cache.sqlite") <= 500_000)


async def test_expired_entries_leave_the_file(open_coffer, tmp_path):
    coffer = await open_coffer({"url": "sqlite://", "ttl_seconds": 0.5})
    await fill(coffer, 50, 100)

    with closing(sqlite3.connect(tmp_path / "box/cache.sqlite")) as db:
        await eventually(lambda: not db.execute("SELECT 1 FROM coffer_entries").fetchall())


async def test_a_file_that_is_no_database_is_set_aside(open_coffer, tmp_path):
    path = tmp_path / "notes.txt"
    path.write_text("Named by mistake. " * 100)

    first, second = [await open_coffer(f"sqlite://{path}") for _ in range(2)]

    await shares_entries(first, second)
    assert (tmp_path / "notes.txt.corrupt").read_text().startswith("Named by mistake.")


async def test_frontends_meet_in_a_new_file_when_theirs_is_deleted(open_coffer, tmp_path):
    first = await open_coffer("sqlite://")
    await fill(first, 50, 100)

    (tmp_path / "box/cache.sqlite").unlink()

    await shares_entries(first, await open_coffer("sqlite://"))


async def test_a_locked_file_can_still_be_read(open_coffer, tmp_path):
    coffer = await open_coffer("sqlite://")
    keys = await fill(coffer, 50, 100)

    with closing(sqlite3.connect(tmp_path / "box/cache.sqlite")) as db:
        db.execute("BEGIN IMMEDIATE")
        coffer.put(new_key(), entry())
        assert "locked" in (await in_state(coffer, "sick"))["note"]
        assert all(await coffer.get_many(keys))

    await in_state(coffer, "ok")


async def test_frontends_that_evict_at_once_remove_the_excess_only_once(open_coffer, tmp_path):
    coffer = await open_coffer("sqlite://")
    keys = await fill(coffer, 300, 20_000)
    (smaller,) = settings_for({"url": "sqlite://", "size_bytes": 3_000_000, "image_share": 0}).tiers
    tiers = [SQLite(smaller, tmp_path / "box") for _ in range(8)]
    await asyncio.gather(*(tier.delete([new_key()]) for tier in tiers))  # This connects them.

    await asyncio.gather(*(tier.usage() for tier in tiers))
    await asyncio.gather(*(tier.close() for tier in tiers))

    kept = [bool(hit) for hit in await coffer.get_many(keys)]
    assert not any(kept[:100]) and all(kept[-50:])
