"""Behaviour that is specific to one store: query plans, crash recovery and change streams."""

import time

import pytest

from tests.frontends.watch.support import claim_due
from tests.support.waiting import eventually
from unfurld.cache.drivers.mongodb import connect
from unfurld.frontends.watch.delivery.change_stream import ChangeStream
from unfurld.frontends.watch.stores.base import Snapshot, Watch, assigned_slots, page_id
from unfurld.frontends.watch.stores.mongodb import MongoWatchStore
from unfurld.frontends.watch.stores.mongodb_outbox import stage_delete, stage_put, watch_filter
from unfurld.frontends.watch.stores.mongodb_schemas import due
from unfurld.frontends.watch.stores.sqlite import SQLiteWatchStore
from unfurld.ops.bench.watch_claims import fill_mongodb, fill_sqlite

URL = "http://127.0.0.1/page"


@pytest.fixture
async def store(sharded):
    store = MongoWatchStore(sharded.url)
    yield store
    await store.close()


def explain(database, collection, query, **options):
    find = {"find": collection, "filter": query, **options}
    return database.command("explain", find, verbosity="executionStats")["executionStats"]


async def test_every_lookup_asks_one_shard(sharded, store):
    urls = [f"{URL}/{number}" for number in range(16)]
    for number, url in enumerate(urls):
        await store.put(f"key{number}", Watch(url, 60), 9)
    await store.subscribe([Watch(url, 60) for url in urls], time.time() + 60, None)

    lookups = [
        ("watches", lambda owner, url: watch_filter(owner, url)),
        ("watches", lambda owner, url: {"owner": owner, "page": {"$gt": ""}}),
        ("pages", lambda owner, url: {"_id": page_id(url)}),
        ("states", lambda owner, url: {"_id": {"$in": [page_id(url)]}}),
    ]
    for collection, query in lookups:
        used = set()
        for number, url in enumerate(urls):
            stats = explain(sharded.database, collection, query(f"key{number}", url))
            (shard,) = stats["executionStages"]["shards"]
            assert stats["nReturned"] == stats["totalDocsExamined"] == 1
            used.add(shard["shardName"])
        assert len(used) == 2


async def test_mongodb_examines_only_a_schedulers_slots(sharded):
    await fill_mongodb(sharded.url, range(6000))
    query, oldest = due(assigned_slots(1, 3), time.time()), {"due_at": 1}

    whole = explain(sharded.database, "pages", query, sort=oldest)
    batch = explain(sharded.database, "pages", query, sort=oldest, limit=32)

    assert 1800 < whole["nReturned"] == whole["totalDocsExamined"] < 2200
    assert whole["totalKeysExamined"] < 2300
    assert batch["totalKeysExamined"] <= 2 * (32 + len(assigned_slots(1, 3)))


async def test_the_cost_of_a_sqlite_claim_does_not_grow_with_the_table(tmp_path):
    store, steps = SQLiteWatchStore(tmp_path), []
    await store.transaction(lambda db: db.set_progress_handler(lambda: steps.append(1), 100))

    costs = []
    for numbers in range(3000), range(3000, 30_000):
        await fill_sqlite(store, numbers)
        steps.clear()
        assert len(await claim_due(store, assigned_slots(1, 3), 32, time.time() + 60)) == 32
        costs.append(len(steps))

    await store.close()
    assert costs[1] < 1.5 * costs[0]


async def test_a_change_that_a_crash_interrupted_is_completed(sharded, store):
    await store.put("a", Watch(f"{URL}/old", 60), 9)
    database = connect(sharded.url, 30)
    async with database.client:
        await stage_put(database, "a", Watch(URL, 60), 9)
        await stage_delete(database, "a", f"{URL}/old")

    for _ in range(2):
        await store.clean_up()

    assert [page["url"] for page in sharded.database.pages.find()] == [URL]
    assert [(w["url"], "pending" in w) for w in sharded.database.watches.find()] == [(URL, False)]


async def test_tailing_falls_back_when_far_behind_and_then_goes_on(sharded, store):
    urls, seen = [f"{URL}/{number}" for number in range(2100)], []
    for start in range(0, len(urls), 100):  # One large write can time out on a busy machine.
        watches = [Watch(url, 60) for url in urls[start : start + 100]]
        await store.subscribe(watches, time.time() + 600, None)
    stream = ChangeStream(store, 2000, seen.append)
    await stream.first_attempt_done.wait()

    # These calls block the event loop, so events pile up as they would in a stalled process.
    for made_at in 1, 2:
        sharded.database.states.update_many({}, {"$set": {"made_at": made_at}})
    with sharded.database.states.watch() as later:
        sharded.database.states.update_one({"_id": page_id(urls[0])}, {"$set": {"data": b"."}})
        later.next()
    await eventually(lambda: stream.fallbacks and stream.connected)
    assert len(list(filter(None, seen))) < 4200
    assert seen.count(None) >= 2  # Each None asks for a poll.

    seen.clear()
    await store.publish([Snapshot(urls[7], urls[7], 3, "", b"new")])
    await eventually(lambda: page_id(urls[7]) in seen)
    stream.close()
