"""Several boxes and schedulers on one store."""

import itertools
import os
import signal
import subprocess
import threading
import time
from collections import Counter, defaultdict
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import pytest

from tests.frontends.watch.support import config, statuses
from tests.support.farm import UNFURLD, Farm
from tests.support.servers import start_mongo
from tests.support.waiting import wait_until

MODES = {
    "tail": {"polling_interval": 3600},
    "poll": {"disable_oplog": "true", "polling_interval": 1},
}


def tiers(url):
    return "--tier", "memory://", "--tier", url


@pytest.fixture(scope="class")
def boxes(sharded_database, tmp_path_factory):
    with ExitStack() as stack:
        boxes = []
        for name in "source", "sink":
            folder = tmp_path_factory.mktemp(name)
            boxes.append(Farm(folder, *tiers(sharded_database.url), config=config()))
            stack.callback(boxes[-1].stop)
        yield boxes


class TestTwoBoxes:
    @pytest.mark.parametrize("mode", MODES)
    def test_a_change_through_one_reaches_a_subscriber_of_the_other(
        self, boxes, site, page, listen, mode
    ):
        source, sink = boxes
        wait_until(lambda: listen(sink, page.url, **MODES[mode]).ready["mode"] == mode)
        events = listen(sink, page.url, **MODES[mode])

        for force in source.extract, source.oembed:
            title = page.edit()
            force(page.url, force="true")
            assert events.next() == ("changed", {"url": page.url, "fields": {"title": title}})
        assert site.hits(page.url) == 4  # The card caused an article fetch; `sink` fetched once.

    def test_a_box_that_has_sent_a_change_no_longer_serves_the_old_record(
        self, boxes, page, listen
    ):
        source, sink = boxes
        events = listen(sink, page.url, **MODES["poll"])
        assert sink.oembed(page.url)["title"] == "First"

        title = page.edit()
        source.extract(page.url, force="true")

        assert events.next_title() == title
        assert sink.oembed(page.url)["title"] == sink.extract(page.url)["title"] == title

    def test_a_scheduled_refresh_reaches_both(self, boxes, page, listen):
        streams = [listen(box, page.url, interval=1) for box in boxes]

        title = page.edit()

        assert [events.next_title() for events in streams] == [title, title]

    def test_a_tail_that_loses_its_position_misses_nothing(
        self, boxes, sharded_database, page, listen
    ):
        source, sink = boxes
        events = listen(sink, page.url, **MODES["tail"])
        wait_until(lambda: statuses(sink, "frontend")[0]["live"]["tailing"])
        admin = sharded_database.database.client.admin
        tails = {"ns": f"{sharded_database.database.name}.states", "command.getMore": {"$gt": 0}}

        def interrupted():
            for running in admin.aggregate([{"$currentOp": {"localOps": True}}, {"$match": tails}]):
                admin.command("killOp", op=running["opid"])
            return statuses(sink, "frontend")[0]["live"]["fallbacks"]

        wait_until(interrupted)
        title = page.edit()
        source.extract(page.url, force="true")

        assert events.next_title() == title
        wait_until(lambda: statuses(sink, "frontend")[0]["live"]["tailing"])

    def test_a_stricter_box_shows_nothing_that_it_could_not_fetch(
        self, boxes, sharded_database, start_farm, start_site, page, listen
    ):
        strict = start_farm(*tiers(sharded_database.url), config=config(), allow="127.0.0.9/32")
        loose = listen(boxes[0], page.url)
        open_url = (open_site := start_site("127.0.0.9")).page("<title>Open</title>", "/open")
        events = listen(strict, page.url, open_url, **MODES["poll"])
        assert "First" not in str(events.first)

        title = page.edit()
        boxes[0].extract(page.url, force="true")
        assert loose.next_title() == title
        open_site.page("<title>Still open</title>", "/open")
        boxes[0].extract(open_url, force="true")

        assert events.next() == ("changed", {"url": open_url, "fields": {"title": "Still open"}})
        assert open_site.hits(open_url) == 3  # It fetched the change for itself.


class SlowSite:
    """Counts the requests for each page that are under way at once, and holds them on demand."""

    def __init__(self, site, pages):
        self.open = threading.Event()
        self.running, self.peak, self.began = Counter(), Counter(), defaultdict(list)
        self._lock = threading.Lock()
        self.paths = [site.route(self._serve).removeprefix(site.base) for _ in range(pages)]

    def _serve(self, exchange):
        with self._lock:
            self.began[exchange.path].append(time.time())
            self.running[exchange.path] += 1
            self.peak[exchange.path] = max(self.peak[exchange.path], self.running[exchange.path])
        self.open.wait(60)
        with self._lock:
            self.running[exchange.path] -= 1
        exchange.reply("<title>Slow</title>")


@pytest.mark.parametrize("store", ["sqlite", "sharded"])
@pytest.mark.slow
def test_of_three_schedulers_one_dies_mid_batch_and_no_watch_is_lost_or_run_twice_at_once(
    request, start_farm, site, store
):
    url = "sqlite://" if store == "sqlite" else request.getfixturevalue("sharded").url
    # The site holds the first fetches until every watch is stored and a scheduler has died.
    deadline = 35
    more = f'allow_network = ["127.0.0.0/8"]\n[fetch]\ndeadline_seconds = {deadline}'
    # Of a scheduler's four refreshes, one host gets three.
    settings = config(more=more, store=url, lease_seconds=4, refreshes_at_once=4)
    farm, slow = start_farm(config=settings, allow=None), SlowSite(site, 48)
    with ExitStack() as stack:
        stack.callback(slow.open.set)
        others = []
        for _ in range(2):
            command = [*UNFURLD, "scheduler", "--config", farm.config]
            others.append(stack.enter_context(subprocess.Popen(command, env=farm.env)))
            stack.callback(others[-1].kill)
        farm.request("PUT", "/1/watch", url=site.page("<title>Makes the store</title>"))

        def places():
            return sorted((each["index"], each["total"]) for each in statuses(farm, "scheduler"))

        wait_until(lambda: places() == [(0, 3), (1, 3), (2, 3)], 90)
        urls = [site.base + path for path in slow.paths]
        with ThreadPoolExecutor(6) as pool:
            list(pool.map(lambda url: farm.request("PUT", "/1/watch", url=url), urls))
        victim = others[-1].pid
        wait_until(lambda: slow.running.total() == 9)
        os.kill(victim, signal.SIGKILL)
        wait_until(lambda: places() == [(0, 2), (1, 2)])
        slow.open.set()

        for url in urls:
            wait_until(lambda url=url: farm.get("/1/watch", url=url).json["refreshed_at"], 90)

        # A worker coalesces identical fetches, so the origin alone would not see a duplicate.
        assert sum(each["refreshed"] for each in statuses(farm, "scheduler")) <= len(urls) + 1

    assert set(slow.peak.values()) == {1}
    again = [times for times in slow.began.values() if len(times) > 1]
    assert len(again) == 3
    assert all(second - first > deadline for first, second in again)


@pytest.mark.slow
def test_a_step_down_loses_no_acknowledged_watch_and_fails_no_embed(own_server, start_farm, site):
    trio = own_server(start_mongo, members=3)
    farm, page = start_farm(*tiers(trio.url()), config=config()), site.page("<title>Up</title>")
    numbers, acknowledged, embeds, done = itertools.count(), [], [], threading.Event()

    def put():
        while not done.is_set():
            url = f"{page}?watch={next(numbers)}"
            if farm.request("PUT", "/1/watch", url=url).status == 200:
                acknowledged.append(url)

    def embed():
        while not done.wait(0.02):
            embeds.append(farm.get("/1/oembed", url=f"{page}?embed={next(numbers)}").status)

    with ThreadPoolExecutor() as pool:
        callers = [pool.submit(caller) for caller in (put, put, embed)]
        try:
            wait_until(lambda: acknowledged, 90, "the first watch, which creates the indexes")
            wait_until(lambda: len(acknowledged) > 10, 60)
            trio.step_down()
            before = len(acknowledged)
            wait_until(lambda: len(acknowledged) > before + 10, 60)
        finally:
            done.set()
    for caller in callers:
        caller.result()

    assert set(embeds) == {200}
    for url in acknowledged:
        wait_until(lambda url=url: farm.get("/1/watch", url=url).json["refreshed_at"], 90)


def test_watches_follow_a_box_from_sqlite_to_mongodb(sharded, start_farm, page):
    farm = start_farm(config=config())
    farm.request("PUT", "/1/watch", url=page.url, interval=1)

    farm.config.write_text(config(more=f'[[tiers]]\nurl = "{sharded.url}"'))
    farm.command("reload")

    wait_until(lambda: sharded.database.pages.find_one({"refreshed_at": {"$gt": 0}}), 60)
    farm.command("tier", "mongodb", "--read", "off", "--write", "off")
    farm.command("purge", page.url)
    assert farm.get("/1/watch").json["watches"] == [{"url": page.url, "interval": 1}]
