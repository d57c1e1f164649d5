"""Starts a temporary MongoDB replica set or sharded cluster on loopback."""

import secrets
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, suppress
from pathlib import Path

from pymongo import MongoClient
from pymongo.database import Database
from pymongo.errors import OperationFailure, PyMongoError

from unfurld.cache.drivers.mongodb import Document
from unfurld.ops.local_servers.processes import free_port, wait_until
from unfurld.ops.local_servers.stores import StoreServer

_TIMEOUT_SECONDS = 90


class MongoCluster:
    """A replica set of `members`, or with `shards`, a cluster of one-member sets behind mongos."""

    def __init__(self, folder: Path, mongod: str, members: int = 1, shards: int = 0) -> None:
        self.folder, self._mongod = folder, mongod
        self.servers: list[StoreServer] = []
        with ExitStack() as cleanup:
            cleanup.callback(self.kill)
            if shards:
                names = ["config", *(f"shard{number}" for number in range(shards))]
                roles = ["--configsvr", *["--shardsvr"] * shards]
                with ThreadPoolExecutor() as pool:
                    config, *sets = pool.map(self._replica_set, names, [1] * len(names), roles)
                mongos = str(Path(mongod).with_name("mongos"))
                self.hosts = self._start("mongos", mongos, "--configdb", f"config/{config}")
                self._options = ""
            else:
                self.hosts, self._options = self._replica_set("set", members), "?replicaSet=set"
            self.client: MongoClient[Document] = MongoClient(self.url("test"))
            for number in range(shards):
                self.client.admin.command("addShard", f"shard{number}/{sets[number]}")
            self.client.test.ready.insert_one({})
            cleanup.pop_all()

    def url(self, database: str | None = None) -> str:
        """Return the URL of a database, which by default is a new one."""
        return f"mongodb://{self.hosts}/{database or 'd' + secrets.token_hex(6)}{self._options}"

    def database(self, url: str) -> Database[Document]:
        return self.client[url.partition("?")[0].rpartition("/")[2]]

    def step_down(self) -> None:
        """Make another member the primary, and wait until it is."""
        admin = self.client.admin
        former = admin.command("hello")["me"]

        def try_step_down() -> object:
            with suppress(OperationFailure):  # No secondary has caught up yet.
                return admin.command("replSetStepDown", 15)
            return None

        wait_until(try_step_down, "MongoDB's primary to step down", _TIMEOUT_SECONDS)
        wait_until(
            lambda: admin.command("hello")["me"] != former, "a new primary", _TIMEOUT_SECONDS
        )

    def kill(self) -> None:
        if hasattr(self, "client"):
            self.client.close()
        for server in self.servers:
            server.kill()

    def _start(self, name: str, executable: str, *options: str) -> str:
        port = free_port()
        command = [executable, "--bind_ip", "127.0.0.1", "--nounixsocket", "--port", str(port)]
        quiet = "--setParameter", "diagnosticDataCollectionEnabled=false"
        self.servers.append(StoreServer([*command, *quiet, *options], port, self.folder / name, ""))
        return f"127.0.0.1:{port}"

    def _replica_set(self, name: str, size: int, *role: str) -> str:
        options = (
            f"--replSet {name} --dbpath . --wiredTigerCacheSizeGB 0.25 --oplogSize 200 "
            "--setParameter ttlMonitorSleepSecs=1 --setParameter periodicNoopIntervalSecs=1"
        )
        hosts = [
            self._start(f"{name}-{number}", self._mongod, *options.split(), *role)
            for number in range(size)
        ]
        config = {
            "_id": name,
            "configsvr": "--configsvr" in role,
            "members": [{"_id": number, "host": host} for number, host in enumerate(hosts)],
        }
        with closing(MongoClient[Document](hosts[0], directConnection=True)) as first:
            first.admin.command("replSetInitiate", config)

            def has_primary() -> object:
                with suppress(PyMongoError):  # A new set would wait ten seconds for its election.
                    first.admin.command("replSetStepUp")
                return first.admin.command("hello").get("primary")

            wait_until(has_primary, "MongoDB to elect a primary", _TIMEOUT_SECONDS)
        return ",".join(hosts)
