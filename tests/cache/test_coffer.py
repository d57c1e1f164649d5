"""How the tiers work together."""

import asyncio
import os
import time

import pytest
import redis

from tests.cache.conftest import entry, look, new_key, settings_for
from tests.support.servers import start_redis
from tests.support.waiting import eventually
from unfurld.metrics.names import TIER_DROPPED

LOCAL = "memory://", "sqlite://"


async def stored_in(open_coffer, tier, key, value, **options):
    writer, reader = await open_coffer(tier), await open_coffer(tier)
    writer.put(key, value, **options)

    async def arrived():
        hit = await look(reader, key)
        return hit and hit.entry == value and hit

    return await eventually(arrived)


async def test_by_default_frontends_share_entries_through_a_private_file(open_coffer, tmp_path):
    first, second, key = await open_coffer(), await open_coffer(), new_key()

    first.put(key, entry())

    assert (await look(first, key)).tier == "memory"
    assert (await eventually(lambda: look(second, key))).tier == "sqlite"
    assert (await look(second, key)).tier == "memory"
    assert {path.stat().st_mode & 0o077 for path in tmp_path.glob("box/*.*")} == {0}


async def test_with_no_cache_nothing_is_kept(open_coffer):
    coffer, key = await open_coffer(no_cache=True), new_key()

    coffer.put(key, entry())

    assert (await look(coffer, key), coffer.status(), coffer.memory_tier) == (None, [], None)


async def test_a_hit_in_memory_does_not_yield_to_the_loop(open_coffer):
    coffer, key = await open_coffer(), new_key()
    coffer.put(key, entry())

    with pytest.raises(StopIteration) as finished:
        coffer.get_many([key]).send(None)

    assert finished.value.value[0].tier == "memory"


async def test_filling_a_faster_tier_does_not_extend_an_entrys_life(open_coffer):
    key = new_key()
    below = await stored_in(open_coffer, {"url": "sqlite://", "ttl_seconds": 30}, key, entry())
    coffer = await open_coffer(*LOCAL)

    await look(coffer, key)

    above = await look(coffer, key)
    assert (above.tier, above.entry, above.expires_at) == ("memory", below.entry, below.expires_at)


async def test_a_stale_entry_gives_way_to_a_fresher_one_further_down(open_coffer):
    key, fresher = new_key(), entry(b"fresher")
    coffer = await open_coffer("memory://", {"url": "sqlite://", "write": False})
    coffer.put(key, entry(age=20, fresh=10))
    assert (await look(coffer, key)).tier == "memory"

    await stored_in(open_coffer, "sqlite://", key, fresher)

    assert (await look(coffer, key)).entry == fresher


async def test_a_batch_is_one_round_trip_to_a_tier(open_coffer, own_server):
    server = own_server(start_redis)
    coffer = await open_coffer("memory://", server.url)

    await asyncio.gather(*(coffer.get_many([new_key() for _ in range(20)]) for _ in range(5)))

    with redis.Redis.from_url(server.url) as client:
        assert client.info("commandstats")["cmdstat_mget"]["calls"] == 1


async def test_a_tier_keeps_only_its_kinds(open_coffer):
    coffer = await open_coffer({"url": "memory://", "kinds": ["feed"]})
    page, feed = new_key(), new_key()

    coffer.put(page, entry())
    coffer.put(feed, entry(kind="feed"))

    assert [bool(hit) for hit in await coffer.get_many([page, feed])] == [False, True]


async def test_a_durable_tier_keeps_feeds_and_their_aliases_for_days_but_not_for_ever(open_coffer):
    durable, day = {"url": "sqlite://", "durable": True}, 86_400
    writer, reader = await open_coffer(durable), await open_coffer("memory://", durable)
    page, page_alias, ancient, feed, feed_alias = keys = [new_key() for _ in range(5)]

    writer.put(page, entry(age=2 * day))
    writer.put(page_alias, entry(kind="alias", age=2 * day), target_kind="page")
    writer.put(ancient, entry(kind="provider", age=8 * day))
    writer.put(feed, entry(kind="feed", age=2 * day))
    writer.put(feed_alias, entry(kind="alias", age=2 * day), target_kind="feed")

    await eventually(lambda: look(reader, feed_alias))
    assert [hit and hit.tier for hit in await reader.get_many(keys)] == [None] * 3 + ["sqlite"] * 2


async def test_local_tiers_hold_for_a_minute_what_a_shared_tier_has_too(open_coffer, redis_server):
    shared = {"url": redis_server.url, "kinds": ["page"]}
    coffer, page, feed = await open_coffer(*LOCAL), new_key(), new_key()
    coffer.put(page, entry())
    coffer.put(feed, entry(kind="feed"))

    await coffer.apply(settings_for(*LOCAL, shared))

    left = [hit.expires_at - time.time() for hit in await coffer.get_many([page, feed])]
    assert left[0] <= 60 < 600 < left[1]


async def test_switches_apply_live_and_keep_the_contents(open_coffer):
    coffer, before, during = await open_coffer("memory://"), new_key(), new_key()
    coffer.put(before, entry())

    await coffer.apply(settings_for({"url": "memory://", "read": False, "write": False}))
    coffer.put(during, entry())
    assert (await look(coffer, before), coffer.memory_tier) == (None, None)
    await coffer.apply(settings_for({"url": "memory://", "size_bytes": 10**6}))

    assert [bool(hit) for hit in await coffer.get_many([before, during])] == [True, False]


async def test_a_tier_that_is_removed_or_closed_first_gets_what_was_queued(open_coffer):
    coffer, reader, key = await open_coffer(*LOCAL), await open_coffer("sqlite://"), new_key()

    coffer.put(key, entry())
    await coffer.apply(settings_for("memory://"))
    await coffer.close()

    assert await look(reader, key)


@pytest.mark.parametrize("url", LOCAL)
async def test_failures_evict_no_record(open_coffer, url):
    coffer, key = await open_coffer({"url": url, "size_bytes": 400_000}), new_key()
    coffer.put(key, entry(keep=30))

    for _ in range(1000):
        coffer.put(new_key(), entry(os.urandom(1000), "failure"))
    await coffer.delete([new_key()])

    assert await look(coffer, key)


async def test_the_write_queue_is_bounded(open_coffer):
    coffer = await open_coffer({"url": "sqlite://", "name": "flooded"})

    for _ in range(100):
        coffer.put(new_key(), entry(bytes(1_000_000)))

    assert TIER_DROPPED.totals["flooded"] > 75
