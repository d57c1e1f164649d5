"""The Redis Cluster tier while a slot migrates from one master to another."""

import time

import pytest
import redis
from redis.crc import key_slot

from tests.cache.conftest import entry, look, new_key
from tests.support.servers import RedisCluster, start_redis
from tests.support.waiting import eventually
from unfurld.cache.tiers.redis import redis_key
from unfurld.ops.local_servers.processes import free_port


def slot_of(key):
    return key_slot(redis_key(key).encode())


class Migration:
    """Moves a key's slot to a new master, which has no slots and so is in no slot map."""

    def __init__(self, own_server):
        self.cluster, bus = own_server(RedisCluster), free_port()
        options = "--cluster-enabled yes --cluster-require-full-coverage no --cluster-port"
        self.server = own_server(start_redis, *options.split(), str(bus))
        self.source, self.target = self.cluster.clients[0], redis.Redis.from_url(self.server.url)
        for client in self.cluster.clients:
            client.execute_command("CLUSTER", "MEET", "127.0.0.1", self.server.port, bus)
        self.key = next(key for key in iter(new_key, None) if slot_of(key) < 5000)
        self.slot = slot_of(self.key)

    async def begin(self):
        await eventually(self._has_joined)
        self._set_slot(self.target, "IMPORTING", self.source)
        self._set_slot(self.source, "MIGRATING", self.target)

    def move_keys(self):
        for key in self.source.execute_command("CLUSTER", "GETKEYSINSLOT", self.slot, 100):
            self.source.migrate("127.0.0.1", self.server.port, key, 0, 5000)

    def finish(self):
        self.move_keys()
        for client in self.target, *self.cluster.clients:
            self._set_slot(client, "NODE", self.target)

    def _has_joined(self):
        clients = self.target, *self.cluster.clients
        nodes = [node for client in clients for node in client.cluster("NODES").values()]
        met = sum("master" in node["flags"] for node in nodes) == 16
        info = self.target.cluster("INFO")
        return met and (info["cluster_state"], int(info["cluster_slots_ok"])) == ("ok", 16384)

    def _set_slot(self, client, state, peer):
        client.execute_command("CLUSTER", "SETSLOT", self.slot, state, peer.cluster("MYID"))


@pytest.fixture
def migration(own_server):
    return Migration(own_server)


async def shows(coffer, key, value):
    """Wait until the key has that value, or is a miss if the value is None."""

    async def matches():
        hit = await look(coffer, key)
        return (hit and hit.entry.value) == value

    await eventually(matches, 10)


async def test_reads_writes_and_purges_work_while_a_slot_migrates(open_coffer, migration):
    here, there = [await open_coffer(migration.cluster.url, box=box) for box in ("here", "there")]
    key = migration.key
    here.put(key, entry(b"before"))
    await shows(there, key, b"before")
    await migration.begin()

    here.invalidate(key, time.time(), time.monotonic())
    await shows(there, key, None)
    here.put(key, entry(b"on the source"))
    await shows(there, key, b"on the source")

    migration.move_keys()
    assert (await look(there, key)).entry.value == b"on the source"
    here.put(key, entry(b"on the target"))
    await shows(there, key, b"on the target")

    migration.finish()
    assert (await look(there, key)).entry.value == b"on the target"
    await here.delete([key])
    await shows(there, key, None)


@pytest.mark.parametrize("fault", ["kill", "freeze"])
async def test_a_failed_target_costs_only_the_migrating_keys(open_coffer, migration, fault):
    writer = await open_coffer(migration.cluster.url)
    reader = await open_coffer({"url": migration.cluster.url, "deadline_ms": 500})
    other = next(key for key in iter(new_key, None) if slot_of(key) != migration.slot)
    writer.put(other, entry(b"kept"))
    await shows(reader, other, b"kept")
    await migration.begin()

    getattr(migration.server, fault)()

    async def only_the_other_is_found():
        return [bool(hit) for hit in await reader.get_many([migration.key, other])] == [False, True]

    await eventually(only_the_other_is_found)


async def test_a_frontend_that_starts_beside_a_frozen_master_uses_the_others(
    open_coffer, own_server
):
    cluster, keys = own_server(RedisCluster), [new_key() for _ in range(60)]
    cluster.masters[0].freeze()

    coffer = await open_coffer(f"{cluster.url},127.0.0.1:{cluster.masters[1].port}")
    for key in keys:
        coffer.put(key, entry())

    await eventually(lambda: all(client.dbsize() for client in cluster.clients[1:]))
