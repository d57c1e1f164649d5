"""How the coffer behaves when a store stalls, dies or fills."""

import asyncio
import time

import pytest
import redis
from redis.crc import key_slot

from tests.cache.conftest import entry, in_state, look, new_key
from tests.support.servers import RedisCluster, start_memcached, start_mongo, start_redis
from tests.support.waiting import eventually
from unfurld.cache.tiers.redis import redis_key
from unfurld.metrics.names import TIER_ERRORS


async def put_until_visible(writer, reader, key=None, value=None):
    key = key or new_key()

    async def seen():
        writer.put(key, value or entry())
        return await look(reader, key)

    return await eventually(seen)


@pytest.mark.parametrize("start", [start_redis, start_memcached, start_mongo])
async def test_a_stopped_store_is_waited_for_briefly_then_skipped_then_used_again(
    open_coffer, own_server, start
):
    store = own_server(start)
    url, server = (store.url(), store.servers[0]) if start is start_mongo else (store.url, store)
    coffer = await open_coffer({"url": url, "deadline_ms": 50})
    await put_until_visible(coffer, await open_coffer(url))
    server.freeze()

    # A timer on the same loop is as late as the coffer's on a busy machine, step for step.
    waiting = asyncio.ensure_future(look(coffer, new_key()))
    for _ in range(10):
        await asyncio.sleep(0.006)
    await asyncio.sleep(0.005)
    assert waiting.done()

    async def skipped():
        await look(coffer, new_key())
        return "skipped" in coffer.status()[0]["note"]

    await eventually(skipped)
    with pytest.raises(StopIteration):  # It answers without yielding to the loop.
        coffer.get_many([new_key()]).send(None)
    server.thaw()
    await in_state(coffer, "ok")
    await put_until_visible(coffer, await open_coffer(url))


@pytest.mark.parametrize("start", [start_redis, start_memcached])
async def test_a_store_that_is_down_at_the_start_is_used_once_it_is_up(
    open_coffer, own_server, start
):
    server = own_server(start)
    server.kill()
    coffer = await open_coffer("memory://", {"url": server.url, "deadline_ms": 200}, up=False)
    key = new_key()
    coffer.put(key, entry())
    assert await look(coffer, key)
    await in_state(coffer, "sick")

    server.start()

    await in_state(coffer, "ok")
    await put_until_visible(coffer, await open_coffer(server.url))


@pytest.mark.parametrize("tier", ["sqlite", "redis"])
async def test_a_busy_loop_is_not_mistaken_for_a_sick_tier(open_coffer, redis_server, tier):
    url, name, key = "sqlite://" if tier == "sqlite" else redis_server.url, f"busy{tier}", new_key()
    coffer = await open_coffer({"url": url, "name": name, "deadline_ms": 50})
    await put_until_visible(await open_coffer(url), coffer, key)
    errors = TIER_ERRORS.totals[name]

    async def hog():
        while True:
            until = time.monotonic() + 0.08
            while time.monotonic() < until:
                pass
            await asyncio.sleep(0)

    hogging = asyncio.create_task(hog())
    hits = [await look(coffer, key) for _ in range(4)]
    hogging.cancel()

    assert all(hits)
    assert TIER_ERRORS.totals[name] == errors


async def test_a_purge_made_while_a_store_was_sick_reaches_it_afterwards(open_coffer, own_server):
    server, key = (
        own_server(start_redis, "--appendonly", "yes", "--appendfsync", "always"),
        new_key(),
    )
    here, elsewhere = await open_coffer(server.url), await open_coffer(server.url, box="other")
    unpurged = new_key()
    await put_until_visible(here, elsewhere, key)
    await put_until_visible(here, elsewhere, unpurged)
    server.kill()
    await in_state(here, "sick")

    here.invalidate(key, time.time(), time.monotonic())
    server.start()

    async def purged():
        hits = await elsewhere.get_many([key, unpurged])
        return [bool(hit) for hit in hits] == [False, True]

    await eventually(purged)


async def test_a_failure_is_soon_forgotten_if_a_tier_could_not_be_read(open_coffer, own_server):
    server, key = own_server(start_redis), new_key()
    coffer = await open_coffer("memory://", server.url)
    server.kill()

    await look(coffer, key)
    coffer.put(key, entry(kind="failure"))

    assert (await look(coffer, key)).expires_at <= time.time() + 3


async def test_a_wrong_password_is_reported_but_not_shown(open_coffer, tls_redis, caplog):
    coffer = await open_coffer(tls_redis.url.replace("sesame", "hunter2"), up=False)

    status = await in_state(coffer, "sick")

    assert "Authentication" in status["note"]
    assert "hunter2" not in f"{status} {caplog.text}"


async def test_a_certificate_that_is_not_trusted_is_refused(open_coffer, tls_redis):
    coffer = await open_coffer(tls_redis.url.partition("?")[0], up=False)

    assert "certificate" in (await in_state(coffer, "sick"))["note"].lower()


async def test_junk_in_a_store_is_a_miss_and_can_be_replaced(open_coffer, own_server):
    server, keys = own_server(start_redis), [new_key() for _ in range(3)]
    writer, reader = await open_coffer(server.url), await open_coffer(server.url)
    for key in keys:
        await put_until_visible(writer, reader, key)

    with redis.Redis.from_url(server.url) as client:
        first, second, third = client.keys()
        client.set(first, b"\x7f" * 100)
        client.set(second, b"")
        client.delete(third)
        client.hset(third, "wrong", "type")

    assert await reader.get_many(keys) == [None] * 3
    for key in keys:
        await put_until_visible(writer, reader, key)


async def test_a_filling_store_gets_shorter_ttls_and_then_no_writes(open_coffer, own_server):
    server, early = own_server(start_redis), new_key()
    writer, reader = await open_coffer(server.url), await open_coffer(server.url)
    client = redis.Redis.from_url(server.url)
    client.setrange("ballast", 20_000_000, "x")
    await put_until_visible(writer, reader, early)

    def fill_to(share, policy="noeviction"):
        client.config_set("maxmemory-policy", policy)
        client.config_set("maxmemory", int(client.info("memory")["used_memory"] / share))

    fill_to(0.7)
    await in_state(writer, "filling")
    assert 400 < (await put_until_visible(writer, reader)).expires_at - time.time() < 800

    fill_to(0.9)
    await in_state(writer, "full")
    writer.put(refused := new_key(), entry())
    assert [bool(hit) for hit in await writer.get_many([early, refused])] == [True, False]

    fill_to(0.9, "allkeys-lru")
    await in_state(writer, "ok")


@pytest.mark.parametrize("fault", ["kill", "freeze"])
async def test_a_sick_master_costs_a_cluster_only_its_own_keys(open_coffer, own_server, fault):
    cluster, keys = own_server(RedisCluster), [new_key() for _ in range(90)]
    writer = await open_coffer(cluster.url)
    coffer = await open_coffer({"url": cluster.url, "deadline_ms": 500})
    for key in keys:
        writer.put(key, entry())

    async def found():
        return sum(map(bool, await coffer.get_many(keys)))

    async def all_found():
        return await found() == 90

    await eventually(all_found)
    lost, master = cluster.clients[0].dbsize(), cluster.masters[0]  # The one that the URL names.

    getattr(master, fault)()

    assert str(master.port) in (await in_state(coffer, "partial"))["note"]
    assert await found() == 90 - lost
    master.start() if fault == "kill" else master.thaw()
    await in_state(coffer, "ok")


async def test_a_cluster_follows_slots_that_move_and_reports_writes_that_are_refused(
    open_coffer, own_server
):
    cluster = own_server(RedisCluster)
    writer, reader = await open_coffer(cluster.url), await open_coffer(cluster.url)
    key = new_key()
    slot = key_slot(redis_key(key).encode())
    new_owner = cluster.clients[1 if slot < 5000 else 0 if slot > 6000 else 2].cluster("MYID")

    for client in cluster.clients:
        client.execute_command("CLUSTER", "SETSLOT", slot, "NODE", new_owner)
    await put_until_visible(writer, reader, key)

    for client in cluster.clients:
        client.execute_command("ACL", "SETUSER", "default", "-eval")
    writer.put(new_key(), entry())
    assert "permission" in (await in_state(writer, "sick"))["note"]


async def test_local_tiers_have_their_long_ttl_back_while_the_shared_tier_is_down(
    open_coffer, own_server
):
    server, key = own_server(start_redis), new_key()
    coffer = await open_coffer("memory://", {"url": server.url, "deadline_ms": 50})

    async def stays_long():
        return (await look(coffer, key)).expires_at > time.time() + 600

    async def stays_briefly():
        return not await stays_long()

    server.freeze()
    await look(coffer, key)
    await eventually(lambda: coffer.status()[0]["ttl_seconds"]["page"] > 60)
    coffer.put(key, entry())
    assert await stays_long()

    server.thaw()
    await eventually(stays_briefly)
