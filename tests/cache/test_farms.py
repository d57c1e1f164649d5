"""The cache's guarantees, as the callers and the operator of a real farm see them."""

import os
import secrets
import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

import pytest
import redis

from tests.support import farm as farms
from tests.support.servers import RedisCluster, start_redis
from tests.support.waiting import wait_until


def tiers(*tables):
    """A config file. A long deadline keeps a busy machine from causing misses."""
    return "".join(
        f"[[tiers]]\nurl = '{url}'\ndeadline_ms = 5000\n{more}\n" for url, more in tables
    )


def titled(title):
    return f"<title>{title}</title>"


def serving_tier(farm, url, **arguments):
    reply = farm.get("/1/oembed", url=url, **arguments)
    assert reply.status == 200, reply.body
    return reply.headers["X-Cache-Tier"]


def wait_for_state(farm, state):
    """Wait until every frontend sees its last tier in that state."""
    wait_until(
        lambda: {one["tiers"][-1]["state"] for one in farm.status()["frontends"]} == {state},
        60,
        f"the tier to be {state}",
    )


def echo(site):
    """A page whose title is the query that it is asked with."""
    return site.route(lambda exchange: exchange.reply(titled(exchange.path.partition("=")[2])))


def wait_for_hit(farm, site, tier):
    url = site.page(titled("New"))
    wait_until(lambda: serving_tier(farm, url) == tier, 60, f"a hit in {tier}")
    return url


@contextmanager
def under_load(farm, site):
    """Request cached and new URLs while the block runs, and check every answer."""
    page, done = echo(site), threading.Event()

    def client():
        count = 0
        while not done.wait(0.02) or count < 20:
            count += 1
            word = f"known{count % 7}" if count % 3 else secrets.token_hex(4)
            reply = farm.get("/1/oembed", url=f"{page}?word={word}")
            assert (reply.status, reply.json.get("title")) == (200, word)

    with ThreadPoolExecutor() as pool:
        clients = [pool.submit(client) for _ in range(4)]
        try:
            yield
        finally:
            done.set()
        for finished in clients:
            finished.result()


@pytest.mark.slow
def test_redis_stopped_killed_filled_and_brought_back_fails_no_request(
    own_server, start_farm, site
):
    server = own_server(start_redis, "--maxmemory", "30mb")
    farm = start_farm("--tier", server.url, frontends=2)

    with under_load(farm, site):
        wait_for_hit(farm, site, "redis")
        for fault, recover in (server.freeze, server.thaw), (server.kill, server.start):
            fault()
            wait_for_state(farm, "sick")
            recover()
            wait_for_state(farm, "ok")
            kept = wait_for_hit(farm, site, "redis")

        with redis.Redis.from_url(server.url) as client:
            client.setrange("ballast", 32_000_000, "x")
            wait_for_state(farm, "full")
            assert "writes have stopped" in farm.command("status").stdout
            wait_until(lambda: serving_tier(farm, kept) == "redis")
            client.delete("ballast")
        wait_for_state(farm, "ok")
        wait_for_hit(farm, site, "redis")

    log = farm.log.read_text()
    assert all(f"Tier redis is {state}" in log for state in ("sick", "full", "well again"))
    assert "Traceback" not in log


@pytest.mark.slow
def test_a_cluster_master_killed_fails_no_request(own_server, start_farm, site):
    cluster = own_server(RedisCluster)
    farm = start_farm("--tier", cluster.url)

    with under_load(farm, site):
        wait_for_hit(farm, site, "redis-cluster")
        cluster.masters[1].kill()
        wait_for_state(farm, "partial")

        def a_new_page_is_cached():
            url = site.page(titled("New"))
            return [serving_tier(farm, url) for _ in range(2)] == ["origin", "redis-cluster"]

        wait_until(a_new_page_is_cached)


def test_two_boxes_serve_each_others_entries_and_obey_each_others_purges(
    own_server, start_farm, site
):
    server = own_server(start_redis)
    config = tiers(("memory://", "ttl_seconds = 1"), (server.url, ""))
    here, there = start_farm(config=config), start_farm(config=config)
    url = site.page(titled("Old"), "/news")
    for lang in "en", "fr":
        assert serving_tier(here, url, lang=lang) == "origin"
    with redis.Redis.from_url(server.url) as client:
        wait_until(lambda: client.dbsize() == 2)

    assert [serving_tier(there, url, lang="fr") for _ in range(2)] in (
        ["redis", "memory"],
        ["redis"] * 2,
    )
    assert site.hits(url) == 2

    site.page(titled("New"), "/news")
    here.command("purge", url)
    assert here.oembed(url, lang="en")["title"] == "New"
    wait_until(lambda: there.oembed(url, lang="fr")["title"] == "New")


def test_a_purge_holds_in_every_frontend_while_the_store_is_stopped(own_server, start_farm, site):
    server = own_server(start_redis)
    farm = start_farm(
        "--tier", "memory://", "--tier", "sqlite://", "--tier", server.url, frontends=2
    )
    url = site.page(titled("Old"), "/news")
    assert {farm.oembed(url)["title"] for _ in range(20)} == {"Old"}
    site.page(titled("New"), "/news")

    server.freeze()
    farm.command("purge", url)

    assert {farm.oembed(url)["title"] for _ in range(20)} == {"New"}
    server.thaw()
    wait_for_state(farm, "ok")
    assert {farm.oembed(url)["title"] for _ in range(20)} == {"New"}


def test_a_farm_is_warm_after_a_restart_and_outlives_a_corrupt_file(start_farm, site):
    farm, url = (
        start_farm(config=tiers(("memory://", ""), ("sqlite://", ""))),
        site.page(titled("A")),
    )
    serving_tier(farm, url)

    farm.stop()
    farm.start()
    assert (serving_tier(farm, url), site.hits(url)) == ("sqlite", 1)

    farm.stop()
    with (farm.state_dir / "cache.sqlite").open("r+b") as file:
        file.seek(4096)
        file.write(os.urandom(20_000))
    farm.start()
    farm.command("tier", "memory", "--read", "off")
    with under_load(farm, site):
        wait_for_hit(farm, site, "sqlite")
    assert (farm.state_dir / "cache.sqlite.corrupt").exists()


@pytest.mark.slow
def test_a_full_disk_fails_no_request(start_farm, site, tmp_path, monkeypatch):
    (disk := tmp_path / "disk").mkdir()
    mounting = [
        "unshare",
        "-rm",
        "sh",
        "-c",
        'mount -t tmpfs -o size=4m none "$0" && exec "$@"',
        disk,
    ]
    if subprocess.run(["env", *mounting, "true"], capture_output=True).returncode:
        pytest.skip("this system does not let a user mount a small disk")
    with monkeypatch.context() as patch:
        patch.setattr(farms, "UNFURLD", [*mounting, *farms.UNFURLD])
        farm = start_farm(config=tiers((f"sqlite://{disk}/cache", "")))
    ballast = Path(f"/proc/{farm.process.pid}/root{disk}/ballast")
    kept = wait_for_hit(farm, site, "sqlite")

    with under_load(farm, site):
        with pytest.raises(OSError, match="No space"):
            ballast.write_bytes(bytes(5_000_000))
        wait_for_state(farm, "sick")
        assert serving_tier(farm, kept) == "sqlite"
        ballast.unlink()
        wait_for_state(farm, "ok")
        wait_for_hit(farm, site, "sqlite")


@pytest.mark.slow
def test_tiers_are_switched_and_reloaded_under_load(redis_server, start_farm, site):
    local = ("memory://", ""), ("sqlite://", "")
    farm = start_farm(config=tiers(*local), frontends=2)

    with under_load(farm, site):
        url = wait_for_hit(farm, site, "memory")
        farm.command("tier", "memory", "--read", "off", "--write", "off")
        assert {serving_tier(farm, url) for _ in range(10)} == {"sqlite"}

        farm.config.write_text(tiers(*local, ("couchbase://127.0.0.1", "")))
        assert "couchbase" in farm.command("reload", check=False).stderr
        assert serving_tier(farm, url) == "sqlite"

        farm.config.write_text(tiers(("memory://", ""), (redis_server.url, "")))
        farm.command("reload")
        farm.command("tier", "memory", "--read", "off")
        wait_for_hit(farm, site, "redis")


def test_capacity_is_estimated_from_what_is_given_or_measured(farm, site):
    given = farm.command("capacity", "--memory", "10 GB", "--uups", "100", "--entry-bytes", "870")
    with under_load(farm, site):
        wait_for_hit(farm, site, "memory")
        measured = farm.command("capacity", "--memory", "1GiB", "--seconds", "1")

    assert "60,000 seconds (16.7 hours)" in given.stdout
    assert "Longest TTL" in measured.stdout
    assert "such as 512MB" in farm.command("capacity", "--memory", "lots", check=False).stderr
