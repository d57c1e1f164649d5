"""Real stores on loopback. Tests share the session fixtures, so they must not change them."""

import secrets
from contextlib import ExitStack
from importlib.util import find_spec

import pytest
import redis

from tests.support.needs import missing, program
from tests.support.waiting import wait_until
from unfurld.ops.local_servers import stores
from unfurld.ops.local_servers.certificates import CertificateAuthority
from unfurld.ops.local_servers.processes import free_port
from unfurld.ops.local_servers.stores import StoreServer


def start_redis(folder, *options):
    return stores.start_redis(folder, *options, program=program("redis-server"))


def start_memcached(folder, *options):
    return stores.start_memcached(folder, *options, program=program("memcached"))


def start_tls_redis(folder):
    """Its URL carries a password and names the CA to trust."""
    pem, port = CertificateAuthority(folder).files("127.0.0.1"), free_port()
    options = f"--bind 127.0.0.1 --port 0 --tls-port {port} --tls-auth-clients no"
    files = "--tls-cert-file", pem, "--tls-key-file", pem
    command = [program("redis-server"), *options.split(), *files, "--requirepass", "sesame"]
    url = f"rediss://:sesame@127.0.0.1:{port}?ssl_ca_certs={folder}/ca.pem"
    return StoreServer([*command, "--save", ""], port, folder, url)


class RedisCluster:
    """Three masters, without replicas."""

    def __init__(self, folder):
        options = "--cluster-enabled", "yes", "--cluster-require-full-coverage", "no"
        bus_ports = [free_port() for _ in range(3)]
        self.masters = [
            start_redis(folder / str(bus), *options, "--cluster-port", str(bus))
            for bus in bus_ports
        ]
        self.url = f"redis+cluster://127.0.0.1:{self.masters[0].port}"
        self.clients = [redis.Redis("127.0.0.1", master.port) for master in self.masters]
        for number, client in enumerate(self.clients):
            slots = 16384 * number // 3, 16384 * (number + 1) // 3 - 1
            client.execute_command("CLUSTER", "ADDSLOTSRANGE", *slots)
            client.execute_command("CLUSTER", "SET-CONFIG-EPOCH", number + 1)
        for client in self.clients[1:]:
            client.execute_command(
                "CLUSTER", "MEET", "127.0.0.1", self.masters[0].port, bus_ports[0]
            )
        wait_until(self._is_formed, 60, "the cluster to form")

    def _is_formed(self):
        reports = [client.cluster("INFO") for client in self.clients]
        return all(
            report["cluster_state"] == "ok" and int(report["cluster_slots_ok"]) == 16384
            for report in reports
        )

    def kill(self):
        for master in self.masters:
            master.kill()


def start_mongo(folder, **topology):
    """A replica set of `members`, or with `shards`, a cluster."""
    if not find_spec("pymongo"):
        missing("pymongo")
    from unfurld.ops.local_servers.mongodb_cluster import MongoCluster

    return MongoCluster(folder, program("mongod"), **topology)


def _session_fixture(name, start, **options):
    @pytest.fixture(scope="session", name=name)
    def fixture(tmp_path_factory):
        server = start(tmp_path_factory.mktemp(name), **options)
        yield server
        server.kill()

    return fixture


redis_server = _session_fixture("redis_server", start_redis)
tls_redis = _session_fixture("tls_redis", start_tls_redis)
redis_cluster = _session_fixture("redis_cluster", RedisCluster)
memcached = _session_fixture("memcached", start_memcached)
mongo = _session_fixture("mongo", start_mongo)
mongo_trio = _session_fixture("mongo_trio", start_mongo, members=3)
mongo_sharded = _session_fixture("mongo_sharded", start_mongo, shards=2)


@pytest.fixture
def own_server(tmp_path):
    """Start a store that the test may disturb: `own_server(start_redis, "--maxmemory", "9mb")`."""
    with ExitStack() as stack:

        def start(starter, *arguments, **options):
            server = starter(tmp_path / secrets.token_hex(4), *arguments, **options)
            stack.callback(server.kill)
            return server

        yield start
