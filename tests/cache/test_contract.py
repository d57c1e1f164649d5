"""The contract that every tier must meet."""

import asyncio
import os
import time
from dataclasses import dataclass

import pytest
from msgspec.structs import replace

from tests.cache.conftest import entry, look, new_key
from tests.support.waiting import eventually
from unfurld.cache.keys import make_key

KINDS = ["page", "provider", "feed", "alias", "failure", "image"]
SERVERS = ["redis_server", "tls_redis", "redis_cluster", "memcached", "mongo", "mongo_sharded"]


@dataclass
class Store:
    """Reads and writes through separate coffers, so that only the store can carry an entry."""

    name: str
    url: str
    open_coffer: object
    memory: object = None

    async def open(self, **options):
        if self.name == "memory":
            self.memory = self.memory or await self.open_coffer({"url": self.url} | options)
            return self.memory
        return await self.open_coffer({"url": self.url, "kinds": KINDS} | options)

    async def write(self, entries, **options):
        coffer = await self.open(**options)
        for key, value in entries.items():
            coffer.put(key, value)
        await self.wait_for_writes(coffer, **options)

    async def wait_for_writes(self, coffer, **options):
        """Writes leave in order, so once a later one has arrived, all have."""
        last = new_key()
        await asyncio.sleep(0.02)
        coffer.put(last, entry())
        reader = await self.open(**options)
        await eventually(lambda: look(reader, last))

    async def read(self, *keys):
        hits = await (await self.open()).get_many(keys)
        return [hit and hit.entry for hit in hits]


@pytest.fixture(params=["memory", "sqlite", *SERVERS])
def store(request, open_coffer):
    name = request.param
    url = request.getfixturevalue(name).url if name in SERVERS else f"{name}://"
    return Store(name, url() if callable(url) else url, open_coffer)


async def test_entries_come_back_as_they_were_put_in_the_order_asked(store):
    values = [b"", b"\0\r\nEND\r\n", b"words " * 5000, os.urandom(300_000)]
    entries = {new_key(): entry(value) for value in values}
    entries |= {new_key(): entry(kind=kind) for kind in KINDS}
    first, *rest = entries

    await store.write(entries)

    found = await store.read(new_key(), *rest, first, first)
    assert found == [None, *(entries[key] for key in rest), entries[first], entries[first]]


async def test_many_callers_at_once_each_get_their_own_entry(store):
    entries = {new_key(): entry(str(number).encode()) for number in range(600)}
    await store.write(entries)
    coffer = await store.open()

    hits = await asyncio.gather(*(look(coffer, key) for key in entries))

    assert [hit.entry for hit in hits] == list(entries.values())


async def test_an_entry_is_stale_before_it_is_gone(store):
    stale, gone = new_key(), new_key()
    entries = {stale: entry(age=20, fresh=10), gone: entry(age=20, fresh=5, keep=10)}

    await store.write(entries)

    assert await store.read(stale, gone) == [entries[stale], None]


async def test_a_tiers_own_ttl_ends_an_entry_early(store):
    key = new_key()
    writer, reader = await store.open(ttl_seconds=1), await store.open()

    writer.put(key, entry())
    assert await look(writer, key)

    async def gone():
        return not await look(reader, key) and not await look(writer, key)

    await eventually(gone)


async def test_a_newer_entry_replaces_an_older_one(store):
    key, newer = new_key(), entry(b"newer")

    await store.write({key: entry(b"older", age=5)})
    await store.write({key: newer})

    assert await store.read(key) == [newer]


async def test_an_older_entry_does_not_replace_a_newer_one(store):
    key, newer = new_key(), entry(b"newer")

    await store.write({key: newer})
    await store.write({key: entry(b"older", age=5)})

    assert await store.read(key) == [newer]


async def test_a_failure_never_replaces_a_good_entry_but_gives_way_to_one(store):
    was_good, had_failed, good = new_key(), new_key(), entry(age=5)

    await store.write({was_good: good, had_failed: entry(kind="failure", age=9)})
    await store.write({was_good: entry(kind="failure"), had_failed: good})

    assert await store.read(was_good, had_failed) == [good, good]


async def test_a_failure_takes_the_place_of_an_invalidated_entry(store):
    key, failure = new_key(), entry(kind="failure")
    await store.write({key: entry(age=5)})
    coffer = await store.open()

    coffer.invalidate(key, failure.made_at, time.monotonic())
    await store.write({key: failure})

    assert await store.read(key) == [replace(failure, generation=failure.made_at)]


async def test_deleting_removes_only_the_keys_named(store):
    deleted, spared, kept = new_key(), new_key(), entry()
    await store.write({deleted: entry(), spared: kept})

    await (await store.open()).delete([deleted, new_key()])

    assert await store.read(deleted, spared) == [None, kept]


async def test_invalidating_hides_every_variant_of_a_url_from_every_box_that_shares_the_tier(store):
    url = new_key()
    card, french, later = (make_key(url, variant) for variant in ("card", "fr", "later"))
    unrelated, old, new = new_key(), entry(age=5), entry()
    await store.write({card: old, french: old, unrelated: old})
    coffer = await store.open()

    coffer.invalidate(card, new.made_at, time.monotonic())
    await store.write({later: new})

    new = replace(new, generation=new.made_at)
    assert await store.read(card, french, later, unrelated) == [None, None, new, old]
    if store.name in SERVERS:
        await store.wait_for_writes(coffer)
        elsewhere = await store.open_coffer(store.url, box="elsewhere")
        hits = await elsewhere.get_many([card, french, later, unrelated])
        assert [hit and hit.entry for hit in hits] == [None, None, new, old]


async def test_images_keep_to_their_share_and_evict_no_record(store):
    size = {"size_bytes": 40_000_000, "image_share": 0.02}
    records = {new_key(): entry(os.urandom(500)) for _ in range(50)}
    images = {new_key(): entry(os.urandom(50_000), "image") for _ in range(40)}

    await store.write(records, **size)
    await store.write(images, **size)

    assert await store.read(*records) == list(records.values())
    assert 0 < sum(len(found.value) for found in await store.read(*images) if found) <= 800_000


async def test_an_entry_too_large_for_the_store_is_skipped_without_harm(store):
    small, kept = new_key(), entry()

    await store.write({new_key(): entry(os.urandom(1_500_000)), small: kept})

    assert await store.read(small) == [kept]


async def test_an_entry_may_contain_the_keywords_of_a_stores_own_protocol(store):
    # Packets end anywhere, so some of these end as a reply would.
    entries = {new_key(): entry(bytes(n) + b"END\r\n" * 40_000, kind="image") for n in range(10)}
    await store.write(entries, image_share=0.9)

    assert [(await store.read(key))[0] for key in entries] == list(entries.values())


async def test_status_gives_the_fill_and_the_entry_size_but_no_password(store):
    coffer = await store.open()
    coffer.put(new_key(), entry(os.urandom(1000)))
    await store.wait_for_writes(coffer)

    (status,) = coffer.status()

    assert (status["state"], status["breaker"]) == ("ok", "closed")
    assert 0 <= status["fill"] < 0.6
    assert 500 < status["entry_bytes"] < 1600
    assert "sesame" not in str(status)
