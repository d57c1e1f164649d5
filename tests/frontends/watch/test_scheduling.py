"""Refreshes go on beside a bad neighbour, a step of the clock, and a failed shard."""

import os
import signal
import time
from textwrap import dedent

import pytest

from tests.frontends.watch.support import config, statuses
from tests.support.servers import start_mongo
from tests.support.waiting import wait_until
from unfurld.frontends.watch.scheduler.fair_queue import FairQueue
from unfurld.frontends.watch.stores.base import DuePage, page_id

# No fetch times out during a test, so a refresh that waited for a dead host would never happen.
NO_DEADLINE = "[fetch]\ndeadline_seconds = 600"


def dead_url(site):
    return site.route(lambda exchange: site.closing.wait() and exchange.reply())


def refreshing(farm):
    return sum(each["refreshing"] for each in statuses(farm, "scheduler"))


@pytest.fixture
def dead_sites(start_site):
    sites = []

    def start(count):
        sites.extend(start_site(f"127.0.1.{number + 1}") for number in range(count))
        return sites

    yield start
    for site in sites:
        site.closing.set()


def watch_dead_urls(farm, sites, count, **key):
    for number in range(count):
        farm.request("PUT", "/1/watch", url=dead_url(sites[number % len(sites)]), **key)
    wait_until(lambda: refreshing(farm) >= 6)


@pytest.mark.parametrize(("keys", "hosts"), [(True, 1), (True, 12), (False, 1)])
def test_watches_on_dead_hosts_do_not_stop_another_key_or_host(
    start_farm, store_url, page, dead_sites, keys, hosts
):
    farm = start_farm(config=config(keys, NO_DEADLINE, store=store_url, refreshes_at_once=8))
    watch_dead_urls(farm, dead_sites(hosts), 40, key="alice")

    farm.request("PUT", "/1/watch", url=page.url, interval=1, key="bob")

    wait_until(lambda: page.not_modified >= 2)


def test_many_dead_hosts_do_not_stop_a_fast_host_of_the_same_key(start_farm, page, dead_sites):
    farm = start_farm(config=config(more=NO_DEADLINE, refreshes_at_once=8))
    farm.request("PUT", "/1/watch", url=page.url, interval=1)
    wait_until(lambda: page.not_modified)

    watch_dead_urls(farm, dead_sites(12), 40)

    before = page.not_modified
    wait_until(lambda: page.not_modified >= before + 2)


def test_live_streams_are_refreshed_in_the_share_of_their_key(start_farm, page, dead_sites, listen):
    farm = start_farm(config=config(True, NO_DEADLINE, refreshes_at_once=8))
    sites = dead_sites(12)
    urls = [site.page("<title>Up for now</title>", "/page") for site in sites]
    for url in urls:
        farm.extract(url, key="alice")
    for site in sites:
        site.route(lambda exchange, site=site: site.closing.wait() and exchange.reply(), "/page")
    listen(farm, *urls, interval=1, key="alice")
    wait_until(lambda: refreshing(farm) >= 6)

    listen(farm, page.url, interval=1, key="bob")

    wait_until(lambda: page.not_modified >= 2)


def test_keys_that_want_more_than_there_is_end_up_with_equal_shares():
    queue = FairQueue()
    pages = {
        owner: [DuePage(f"http://{owner}{number}.test/", number, [owner]) for number in range(200)]
        for owner in "abc"
    }
    queue.replace(pages["a"])
    running = queue.take(32)
    queue.replace([page for each in pages.values() for page in each])

    for _ in range(100):
        queue.release(running.pop(0), seconds=10)
        running += queue.take(32)

    owners = [permit.account.owner for permit in running]
    assert [owners.count(owner) for owner in "abc"] == [10, 10, 10]


def test_a_lease_lasts_for_as_long_as_its_job_is_retried(start_farm, store_url, dead_sites):
    more = "[fetch]\ndeadline_seconds = 20"
    farm = start_farm(config=config(more=more, store=store_url, lease_seconds=2))
    (site,) = dead_sites(1)
    farm.request("PUT", "/1/watch", url=(url := dead_url(site)))
    wait_until(lambda: site.hits(url))

    killed_at = time.time()
    os.kill(farm.pids("workers")[0], signal.SIGKILL)
    wait_until(lambda: site.hits(url) == 2)

    wait_until(lambda: farm.get("/1/watch", url=url).json["due_at"] > killed_at + 23, 15)
    assert farm.get("/1/watch", url=url).json["failures"] == 0


@pytest.fixture
def stepped_clock(tmp_path):
    """The environment of a farm whose wall clock a test can step, and the function that does it."""
    offset = tmp_path / "offset"
    source = f"""
        import os, time
        real_time = time.time
        time.time = lambda: real_time() + os.stat({str(offset)!r}).st_mtime
    """
    (tmp_path / "sitecustomize.py").write_text(dedent(source))
    offset.touch()

    def set_offset(seconds):
        os.utime(offset, (seconds, seconds))

    set_offset(0)
    path = os.pathsep.join(filter(None, [str(tmp_path), os.environ.get("PYTHONPATH")]))
    return {"PYTHONPATH": path}, set_offset


def test_refreshes_and_events_go_on_after_the_clock_steps_forward_and_back(
    start_farm, store_url, stepped_clock, page, listen
):
    env, set_offset = stepped_clock
    farm = start_farm(config=config(store=store_url, lease_seconds=3), env=env)
    events = listen(farm, page.url, interval=1)

    for offset in 0, 86_400, 0:
        set_offset(offset)
        for _ in range(2):
            title = page.edit()
            assert events.next_title() == title


def test_a_step_of_the_clock_while_the_farm_is_stopped_parks_no_watch(
    start_farm, stepped_clock, page
):
    env, set_offset = stepped_clock
    set_offset(86_400)
    farm = start_farm("--no-cache", config=config(), env=env)
    farm.request("PUT", "/1/watch", url=page.url, interval=1)
    wait_until(lambda: farm.get("/1/watch", url=page.url).json["refreshed_at"])
    farm.stop()

    set_offset(0)
    started_at = time.time()
    farm.start()

    def refreshed_at():
        return farm.get("/1/watch", url=page.url).json["refreshed_at"]

    first = wait_until(lambda: started_at < (at := refreshed_at()) < time.time() and at)
    wait_until(lambda: refreshed_at() > first)


@pytest.mark.slow
def test_a_shard_that_is_down_does_not_stop_the_refreshes_of_the_other(
    own_server, start_farm, site
):
    cluster = own_server(start_mongo, shards=2)
    store = cluster.url()
    database, settings = cluster.database(store), config(store=store, lease_seconds=6)
    farm = start_farm(config=settings)
    farm.command("setup", "--config", str(farm.config))
    urls = [site.page("<title>One of many</title>") for _ in range(20)]
    for url in urls:
        farm.request("PUT", "/1/watch", url=url, interval=1)
    wait_until(lambda: all(map(site.hits, urls)))

    def shard_of(url):
        plan = database.pages.find({"_id": page_id(url)}).explain()["queryPlanner"]["winningPlan"]
        return plan["shards"][0]["shardName"]

    def refreshed_twice_more(urls):
        before = {url: site.hits(url) for url in urls}
        wait_until(lambda: all(site.hits(url) >= before[url] + 2 for url in urls), 90)

    # The primary shard is the worst to lose, because it also has the schedulers' registrations.
    primary = cluster.client.config.databases.find_one({"_id": database.name})["primary"]
    (server,) = [each for each in cluster.servers if each.folder.name.startswith(primary)]
    survivors = [url for url in urls if shard_of(url) != primary]
    assert survivors
    server.kill()

    refreshed_twice_more(survivors)
    assert wait_until(lambda: statuses(farm, "scheduler")[0]["trouble"])
    farm.stop()
    farm.start()
    refreshed_twice_more(survivors)
    server.start()
    refreshed_twice_more(urls)
