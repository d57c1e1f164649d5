"""Real stores on loopback. The session fixtures are shared, so leave them as you found them."""

import secrets
import subprocess
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, suppress

import pytest
import redis

from tests.support.needs import missing, program
from tests.support.waiting import free_port, wait_until
from unfurld.ops import servers
from unfurld.ops.servers import Server


def start_redis(folder, *options):
    return servers.start_redis(folder, *options, program=program("redis-server"))


def start_memcached(folder, *options):
    return servers.start_memcached(folder, *options, program=program("memcached"))


def start_tls_redis(folder):
    """Its URL carries a password and names the certificate to trust."""
    cert, key, port = folder / "cert.pem", folder / "key.pem", free_port()
    request = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=redis"
    names = "-addext", "subjectAltName=IP:127.0.0.1"
    subprocess.run(
        [program("openssl"), *request.split(), *names, "-keyout", key, "-out", cert],
        check=True,
        capture_output=True,
    )
    options = f"--bind 127.0.0.1 --port 0 --tls-port {port} --tls-auth-clients no"
    files = "--tls-cert-file", cert, "--tls-key-file", key
    command = [program("redis-server"), *options.split(), *files, "--requirepass", "sesame"]
    url = f"rediss://:sesame@127.0.0.1:{port}?ssl_ca_certs={cert}"
    return Server([*command, "--save", ""], port, folder, url)


class RedisCluster:
    """Three masters, without replicas."""

    def __init__(self, folder):
        options = "--cluster-enabled", "yes", "--cluster-require-full-coverage", "no"
        buses = [free_port() for _ in range(3)]
        self.masters = [
            start_redis(folder / str(bus), *options, "--cluster-port", str(bus)) for bus in buses
        ]
        self.url = f"redis+cluster://127.0.0.1:{self.masters[0].port}"
        self.clients = [redis.Redis("127.0.0.1", master.port) for master in self.masters]
        for number, client in enumerate(self.clients):
            slots = 16384 * number // 3, 16384 * (number + 1) // 3 - 1
            client.execute_command("CLUSTER", "ADDSLOTSRANGE", *slots)
            client.execute_command("CLUSTER", "SET-CONFIG-EPOCH", number + 1)
        for client in self.clients[1:]:
            client.execute_command("CLUSTER", "MEET", "127.0.0.1", self.masters[0].port, buses[0])
        wait_until(self._whole, 60, "the cluster to form")

    def _whole(self):
        reports = [client.cluster("INFO") for client in self.clients]
        return all(
            report["cluster_state"] == "ok" and int(report["cluster_slots_ok"]) == 16384
            for report in reports
        )

    def kill(self):
        for master in self.masters:
            master.kill()


class Mongo:
    """A replica set of `members`, or with `shards`, a cluster of one-member sets behind mongos."""

    def __init__(self, folder, members=1, shards=0):
        try:
            import pymongo
        except ImportError:
            missing("pymongo")
        self.pymongo, self.folder, self.servers = pymongo, folder, []
        self.mongod, mongos = program("mongod"), program("mongos")
        with ExitStack() as undo:
            undo.callback(self.kill)
            if shards:
                names = ["config", *(f"shard{number}" for number in range(shards))]
                roles = ["--configsvr", *["--shardsvr"] * shards]
                with ThreadPoolExecutor() as pool:
                    config, *sets = pool.map(self._replica_set, names, [1] * len(names), roles)
                self.hosts = self._start("mongos", mongos, "--configdb", f"config/{config}")
                self.options = ""
            else:
                self.hosts, self.options = self._replica_set("set", members), "?replicaSet=set"
            self.client = pymongo.MongoClient(self.url("test"))
            for number in range(shards):
                self.client.admin.command("addShard", f"shard{number}/{sets[number]}")
            self.client.test.ready.insert_one({})
            undo.pop_all()

    def url(self, database=None):
        """By default, of a database that nobody has used."""
        return f"mongodb://{self.hosts}/{database or 'd' + secrets.token_hex(6)}{self.options}"

    def database(self, url):
        return self.client[url.partition("?")[0].rpartition("/")[2]]

    def step_down(self):
        """Make another member the primary, and wait until it is."""
        former = self.client.admin.command("hello")["me"]

        def stepped():
            with suppress(self.pymongo.errors.OperationFailure):  # Nobody has caught up yet.
                return self.client.admin.command("replSetStepDown", 15)

        wait_until(stepped, 60, "the primary to step down")
        wait_until(lambda: self.client.admin.command("hello")["me"] != former, 60, "a new primary")

    def kill(self):
        if hasattr(self, "client"):
            self.client.close()
        for server in self.servers:
            server.kill()

    def _start(self, name, executable, *options):
        port = free_port()
        command = [executable, "--bind_ip", "127.0.0.1", "--nounixsocket", "--port", str(port)]
        quiet = "--setParameter", "diagnosticDataCollectionEnabled=false"
        self.servers.append(Server([*command, *quiet, *options], port, self.folder / name, ""))
        return f"127.0.0.1:{port}"

    def _replica_set(self, name, size, *role):
        options = (
            f"--replSet {name} --dbpath . --wiredTigerCacheSizeGB 0.25 --oplogSize 200 "
            "--setParameter ttlMonitorSleepSecs=1 --setParameter periodicNoopIntervalSecs=1"
        )
        hosts = [
            self._start(f"{name}-{number}", self.mongod, *options.split(), *role)
            for number in range(size)
        ]
        config = {
            "_id": name,
            "configsvr": "--configsvr" in role,
            "members": [{"_id": number, "host": host} for number, host in enumerate(hosts)],
        }
        with closing(self.pymongo.MongoClient(hosts[0], directConnection=True)) as first:
            first.admin.command("replSetInitiate", config)

            def elected():  # Asking saves the ten seconds that a new set waits before it votes.
                with suppress(self.pymongo.errors.PyMongoError):
                    first.admin.command("replSetStepUp")
                return first.admin.command("hello").get("primary")

            wait_until(elected, 90, "a primary")
        return ",".join(hosts)


def _shared(name, start, **options):
    @pytest.fixture(scope="session", name=name)
    def fixture(tmp_path_factory):
        server = start(tmp_path_factory.mktemp(name), **options)
        yield server
        server.kill()

    return fixture


redis_server = _shared("redis_server", start_redis)
tls_redis = _shared("tls_redis", start_tls_redis)
redis_cluster = _shared("redis_cluster", RedisCluster)
memcached = _shared("memcached", start_memcached)
mongo = _shared("mongo", Mongo)
mongo_trio = _shared("mongo_trio", Mongo, members=3)
mongo_sharded = _shared("mongo_sharded", Mongo, shards=2)


@pytest.fixture
def own_server(tmp_path):
    """Start a store that the test may disturb: `own_server(start_redis, "--maxmemory", "9mb")`."""
    with ExitStack() as stack:

        def start(starter, *arguments, **options):
            server = starter(tmp_path / secrets.token_hex(4), *arguments, **options)
            stack.callback(server.kill)
            return server

        yield start
