"""Real stores on loopback. The session fixtures are shared, so leave them as you found them."""

import secrets
import subprocess
from contextlib import ExitStack
from importlib.util import find_spec

import pytest
import redis

from tests.support.needs import missing, program
from tests.support.waiting import wait_until
from unfurld.ops.local_servers import stores
from unfurld.ops.local_servers.processes import free_port
from unfurld.ops.local_servers.stores import StoreServer


def start_redis(folder, *options):
    return stores.start_redis(folder, *options, program=program("redis-server"))


def start_memcached(folder, *options):
    return stores.start_memcached(folder, *options, program=program("memcached"))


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
    return StoreServer([*command, "--save", ""], port, folder, url)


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


def start_mongo(folder, **shape):
    """A replica set of `members`, or with `shards`, a cluster."""
    if not find_spec("pymongo"):
        missing("pymongo")
    from unfurld.ops.local_servers.mongodb_cluster import MongoCluster

    return MongoCluster(folder, program("mongod"), **shape)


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
mongo = _shared("mongo", start_mongo)
mongo_trio = _shared("mongo_trio", start_mongo, members=3)
mongo_sharded = _shared("mongo_sharded", start_mongo, shards=2)


@pytest.fixture
def own_server(tmp_path):
    """Start a store that the test may disturb: `own_server(start_redis, "--maxmemory", "9mb")`."""
    with ExitStack() as stack:

        def start(starter, *arguments, **options):
            server = starter(tmp_path / secrets.token_hex(4), *arguments, **options)
            stack.callback(server.kill)
            return server

        yield start
