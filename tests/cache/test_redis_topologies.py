"""Sentinel, Valkey's URLs, and a plain URL that leads to something else."""

import pytest
import redis

from tests.support.needs import program
from tests.support.servers import start_redis
from tests.support.waiting import wait_until
from unfurld.ops.local_servers.processes import free_port
from unfurld.ops.local_servers.stores import StoreServer


def start_sentinel(folder, master):
    folder.mkdir()
    port, config = free_port(), folder / "sentinel.conf"
    config.write_text(
        f"bind 127.0.0.1\nport {port}\nrequirepass watchword\n"
        f"sentinel monitor cache 127.0.0.1 {master.port} 1\nsentinel auth-pass cache sesame\n"
        "sentinel down-after-milliseconds cache 1000\nsentinel failover-timeout cache 3000\n"
    )
    return StoreServer([program("redis-server"), config, "--sentinel"], port, folder, "")


def served_from(farm, site):
    url = site.page("<title>Tides</title>")
    return [farm.get("/1/oembed", url=url).headers["X-Cache-Tier"] for _ in range(2)][-1]


def test_a_valkey_url_is_a_redis_tier(redis_server, start_farm, site):
    farm = start_farm("--tier", f"valkey://127.0.0.1:{redis_server.port}")

    assert wait_until(lambda: served_from(farm, site) == "valkey")


@pytest.mark.slow
@pytest.mark.parametrize("fault", ["kill", "freeze"])
def test_the_tier_follows_sentinel_to_a_new_master(fault, own_server, start_farm, site):
    options = "--requirepass", "sesame", "--masterauth", "sesame", "--repl-diskless-sync-delay", "0"
    master = own_server(start_redis, *options)
    replica = own_server(start_redis, *options, "--replicaof", "127.0.0.1", str(master.port))
    client = redis.Redis("127.0.0.1", replica.port, db=2, password="sesame")
    wait_until(lambda: client.info("replication")["master_link_status"] == "up")
    hosts = f"127.0.0.1:{free_port()},127.0.0.1:{own_server(start_sentinel, master).port}"
    farm = start_farm(
        "--tier", f"redis+sentinel://:sesame@{hosts}/cache/2?sentinel_password=watchword"
    )
    wait_until(lambda: served_from(farm, site) == "redis-sentinel" and client.dbsize())

    getattr(master, fault)()
    wait_until(lambda: client.info("replication")["role"] == "master", 60)
    client.flushall()

    assert wait_until(lambda: served_from(farm, site) == "redis-sentinel" and client.dbsize())


def test_a_plain_url_to_a_cluster_says_what_to_change(own_server, start_farm, site):
    options = "--cluster-enabled", "yes", "--cluster-port", str(free_port())
    farm = start_farm("--tier", own_server(start_redis, *options).url)

    wait_until(lambda: "change redis:// to redis+cluster://" in farm.log.read_text())

    assert farm.oembed(site.page("<title>Tides</title>"))["title"] == "Tides"
