"""A purge hides its own URL's entries and no others, whatever happens to clocks and files."""

import shutil
import time

import pytest

from tests.cache.conftest import entry, look, new_key
from tests.support.waiting import eventually

DAY = 86_400


def purge(coffer, key, clock_error=0):
    coffer.invalidate(key, time.time() + clock_error, time.monotonic())


def neighbour_of(key):
    """Another URL's key, in the same slot of the index."""
    return key[:4] + new_key()[4:]


async def test_a_purge_reaches_other_frontends_at_once_and_outlasts_a_restart(open_coffer):
    first, second, key, began = (
        await open_coffer(),
        await open_coffer(),
        new_key(),
        time.monotonic(),
    )
    first.put(key, entry())
    await eventually(lambda: look(second, key))

    purge(first, key)
    second.put(key, entry(), began=began)

    assert await look(second, key) is None
    assert await look(await open_coffer(), key) is None


async def test_purges_hide_no_other_url(open_coffer):
    coffer, keys = await open_coffer("memory://"), [new_key() for _ in range(200)]
    for key in keys:
        coffer.put(key, entry())

    for key in keys * 10:
        purge(coffer, neighbour_of(key))

    assert all(await coffer.get_many(keys))


@pytest.mark.parametrize("step", [-DAY, DAY])
@pytest.mark.parametrize("tier", ["memory://", "sqlite://"])
async def test_a_step_of_the_clock_defeats_neither_a_purge_nor_caching(open_coffer, tier, step):
    coffer, key = await open_coffer(tier), new_key()

    async def read_through():
        """Store the new entry after every miss, as a frontend does.

        The old entry blocks that write until a read has found and deleted it. A read that times
        out does neither, so one write may not be enough.
        """
        return await look(coffer, key) or coffer.put(key, entry(b"new"))

    purge(coffer, key, clock_error=step)
    coffer.put(key, entry(age=-step, keep=2 * DAY))
    await eventually(lambda: look(coffer, key))

    purge(coffer, key)

    assert await look(coffer, key) is None
    assert (await eventually(read_through)).entry.value == b"new"


async def test_a_purge_reaches_a_box_whose_clock_is_ahead(open_coffer, redis_server):
    here, ahead = [await open_coffer(redis_server.url, box=box) for box in ("here", "ahead")]
    purge(ahead, key := new_key(), clock_error=DAY)
    ahead.put(key, entry(age=-DAY))
    await eventually(lambda: look(here, key))

    purge(here, key)

    async def is_hidden():
        return await look(ahead, key) is None

    await eventually(is_hidden)


@pytest.mark.parametrize("damage", ["deleted", "corrupted", "unwritable"])
async def test_a_purge_holds_even_if_its_record_is_lost(open_coffer, tmp_path, damage):
    purger, reader = await open_coffer("memory://"), await open_coffer("memory://")
    key, database = new_key(), tmp_path / "box/tombstones.sqlite"
    reader.put(key, entry())
    if damage == "unwritable":
        database.mkdir()

    purge(purger, key)
    await purger.close()
    if damage == "unwritable":
        database.rmdir()
    elif damage == "deleted":
        database.unlink()
    else:
        database.write_bytes(b"junk" * 2000)
    purge(await open_coffer("memory://"), neighbour_of(key))

    assert await look(reader, key) is None
    reader.put(key, entry())
    assert await look(reader, key)


async def test_without_the_index_ttls_are_short_and_purges_are_shared_later(open_coffer, tmp_path):
    (obstacle := tmp_path / "box/tombstones.index").mkdir(parents=True)
    coffer, key = await open_coffer("memory://"), new_key()
    purge(coffer, key)
    coffer.put(key, entry())
    assert (await look(coffer, key)).expires_at <= time.time() + 2

    obstacle.rmdir()

    other = await open_coffer("memory://")
    await eventually(lambda: other.tombstone(key) == coffer.tombstone(key))
    await eventually(lambda: coffer.status()[0]["ttl_seconds"]["page"] > 60)


async def test_purges_outlast_the_deletion_of_the_state_folder(open_coffer, tmp_path):
    first, second = await open_coffer("memory://"), await open_coffer("memory://")
    before, meanwhile, after = keys = [new_key() for _ in range(3)]
    for key in keys:
        second.put(key, entry())
    purge(first, before)

    shutil.rmtree(tmp_path / "box")
    new = await open_coffer("memory://")
    purge(new, neighbour_of(before))
    purge(first, meanwhile)
    purge(new, after)

    await eventually(lambda: all(c.tombstone(k).generation for c in (new, second) for k in keys))
    assert await second.get_many(keys) == [None] * 3
    second.put(before, entry())
    assert await look(second, before)
