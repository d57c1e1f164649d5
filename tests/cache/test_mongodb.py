import asyncio
import subprocess
import time
from dataclasses import replace

import pytest

from tests.cache.conftest import entry, look, new_key
from tests.support.farm import UNFURLD
from tests.support.needs import program
from tests.support.waiting import eventually
from unfurld.cache.keys import url_prefix
from unfurld.ops.local_servers.processes import free_port
from unfurld.ops.local_servers.stores import StoreServer

pytest.importorskip("pymongo")

from unfurld.cache.drivers.mongodb import connect
from unfurld.cache.tiers.base import Item
from unfurld.cache.tiers.mongodb import ENTRIES, MongoDB, keys_filter
from unfurld.settings.cache import TierSettings


def unfurld(tmp_path, *words):
    command = [*UNFURLD, *words, "--state-dir", tmp_path / "state"]
    return subprocess.run(command, capture_output=True, text=True)


def renamed(document):
    document["title"] = document.pop("name")
    return document


def counted(document):
    return document | {"upgrades": document.get("upgrades", 0) + 1}


async def test_setup_shards_by_hash_and_every_lookup_asks_one_shard(
    mongo_sharded, open_coffer, tmp_path
):
    url = mongo_sharded.url()
    database = mongo_sharded.database(url)
    for _ in range(2):
        assert "sharded by the hash" in unfurld(tmp_path, "setup", "--tier", url).stdout
    coffer, keys = await open_coffer(url), [new_key() for _ in range(400)]
    for number, key in enumerate(keys):
        coffer.put(key, entry(kind="alias" if number % 2 else "feed"), target_kind="feed")
    await eventually(lambda: database.entries.count_documents({}) == 400)

    counts = [
        shard["count"] for shard in database.entries.aggregate([{"$collStats": {"count": {}}}])
    ]
    assert len(counts) == 2
    assert min(counts) > 140
    for key in keys[:10]:
        query = {"find": "entries", "filter": keys_filter([key, url_prefix(key)])}
        explained = database.command("explain", query, verbosity="executionStats")
        assert explained["queryPlanner"]["winningPlan"]["stage"] == "SINGLE_SHARD"
        assert explained["executionStats"]["totalDocsExamined"] <= 2
        assert await look(coffer, key)


async def test_setup_shards_a_collection_that_is_already_in_use(
    mongo_sharded, open_coffer, tmp_path
):
    url, key = mongo_sharded.url(), new_key()
    (await open_coffer(url)).put(key, entry())
    await eventually(mongo_sharded.database(url).entries.find_one)

    assert "sharded by the hash" in unfurld(tmp_path, "setup", "--tier", url).stdout
    assert await look(await open_coffer(url), key)


async def test_documents_expire_even_if_nobody_ran_setup(mongo, open_coffer):
    url, brief, durable = mongo.url(), new_key(), new_key()
    coffer, entries = await open_coffer(url), mongo.database(url).entries

    coffer.put(brief, entry(fresh=1, keep=1))
    coffer.put(durable, entry(kind="feed", fresh=1, keep=1))

    await eventually(lambda: entries.distinct("_id") == [durable])


async def test_writes_that_were_cut_short_end_the_same_when_replayed(mongo, open_coffer):
    change = {new_key(): entry(kind="feed"), new_key(): entry(kind="alias")}
    outcomes = []
    for attempts in [2], [1, 2, 2]:
        url = mongo.url()
        for count in attempts:
            coffer = await open_coffer(url)
            for key in list(change)[:count]:
                coffer.put(key, change[key], target_kind="feed")
            await coffer.delete([new_key()])  # It waits for the queue.
        hits = await (await open_coffer(url)).get_many(list(change))
        outcomes.append(
            ([hit.entry for hit in hits], mongo.database(url).entries.count_documents({}))
        )

    assert outcomes == [(list(change.values()), 2)] * 2


async def test_a_document_from_a_newer_release_is_a_miss(mongo, open_coffer):
    url, key = mongo.url(), new_key()
    writer, reader = await open_coffer(url), await open_coffer(url)
    writer.put(key, entry())
    await eventually(lambda: look(reader, key))

    mongo.database(url).entries.update_many({}, {"$inc": {"v": 1}})

    assert await look(reader, key) is None


async def test_documents_are_upgraded_once_whether_by_reading_or_by_migrating(mongo_sharded):
    schema, database = (
        replace(ENTRIES, upgrades=(renamed, counted)),
        connect(mongo_sharded.url(), 60),
    )
    await schema.set_up(database)
    old = [{"_id": number, "family": str(number), "v": 1, "name": "$x"} for number in range(10)]
    await database.entries.insert_many([*old, {"_id": 10, "family": "", "v": 4}])

    assert (await schema.upgraded(database, old[0]))["title"] == "$x"
    await database.entries.update_one({"_id": 1}, {"$set": {"name": "changed meanwhile"}})
    await schema.upgraded(database, old[1])
    assert [await schema.migrate(database) for _ in range(2)] == [9, 0]

    *upgraded, newer = await database.entries.find().sort("_id").to_list()
    await database.client.close()
    assert {(document["v"], document["upgrades"]) for document in upgraded} == {(3, 1)}
    assert (upgraded[1]["title"], newer["v"]) == ("changed meanwhile", 4)


def test_the_commands_report_what_they_did_or_why_they_cannot(mongo, tmp_path):
    url = mongo.url()

    assert "entries: ready, not sharded" in unfurld(tmp_path, "setup", "--tier", url).stdout
    assert "entries: 0 documents upgraded" in unfurld(tmp_path, "migrate", "--tier", url).stdout
    assert "No tier is MongoDB" in unfurld(tmp_path, "migrate").stderr
    refused = unfurld(tmp_path, "setup", "--tier", url.replace("//", "//u:hunter2@")).stderr
    assert "Authentication failed" in refused
    assert "hunter2" not in refused


async def test_of_boxes_that_write_a_new_key_at_once_none_fails_and_the_best_wins(mongo, tmp_path):
    settings = TierSettings(name="mongodb", url=mongo.url(), deadline_ms=20_000)
    boxes, until = [MongoDB(settings, tmp_path) for _ in range(4)], time.time() + 600

    async def write(rank, keys):
        await boxes[rank].put(
            [Item(key, b"%d" % rank, until, "record", rank, rank) for key in keys]
        )
        return await boxes[rank].tally(f"{keys[0]}-count", 1, until)

    try:
        for _ in range(10):
            keys = [new_key() for _ in range(100)]
            totals = await asyncio.gather(*(write(rank, keys) for rank in range(4)))
            assert set(await boxes[0].get(keys)) == {b"3"}
            assert sorted(totals) == [1, 2, 3, 4]
    finally:
        await asyncio.gather(*(box.close() for box in boxes))


@pytest.mark.parametrize(
    "options", ["?directConnection=true", pytest.param("", marks=pytest.mark.slow)]
)
def test_setup_says_that_a_replica_set_was_never_initiated(options, own_server):
    def start_member(folder):
        flags = f"--bind_ip 127.0.0.1 --nounixsocket --port {port} --replSet set --dbpath ."
        return StoreServer([program("mongod"), *flags.split()], port, folder, "")

    port = free_port()
    own_server(start_member)
    command = [*UNFURLD, "setup", "--tier", f"mongodb://127.0.0.1:{port}/{options}"]

    done = subprocess.run(command, capture_output=True, text=True)

    assert (done.returncode, "Run `rs.initiate()`" in done.stderr) == (1, True), done.stderr
