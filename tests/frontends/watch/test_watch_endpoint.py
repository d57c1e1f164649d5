"""/1/watch and its refreshes on one box, with SQLite."""

import os
import signal
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress

import pytest

from tests.frontends.watch.support import config, statuses
from tests.support.waiting import wait_until


@pytest.fixture
def watch(box):
    """Watch a URL until the test ends."""
    with ExitStack() as stack:

        def put(url, key="alice", **arguments):
            stack.callback(box.request, "DELETE", "/1/watch", url=url, key=key)
            return box.request("PUT", "/1/watch", url=url, key=key, **arguments)

        yield put


def refresh_status(farm, url):
    return farm.get("/1/watch", url=url, key="alice").json


def test_a_watch_belongs_to_its_key(box, page, watch):
    made = watch(f"{page.url}?utm_source=mail#top", interval=600).json
    assert made == {"url": page.url, "interval": 600}

    assert box.get("/1/watch", key="alice").json == {"watches": [made], "next": None, "quota": 5}
    assert box.get("/1/watch", key="bob").json["watches"] == []
    assert box.get("/1/watch", url=page.url, key="bob").status == 404
    assert box.get("/1/watch").status == 403
    box.request("DELETE", "/1/watch", url=page.url, key="bob")
    assert refresh_status(box, page.url)["interval"] == 600

    assert box.request("DELETE", "/1/watch", url=page.url, key="alice").status == 204
    assert box.get("/1/watch", url=page.url, key="alice").status == 404


def test_the_operator_ends_the_watches_of_one_key(box, page, watch):
    for key, day in ("alice", 1), ("bob", 1), ("bob", 2):
        watch(f"{page.url}?day={day}", key)

    assert box.command("unwatch", "bob-app").stdout == "Watches ended: 2\n"

    assert box.get("/1/watch", key="bob").json["watches"] == []
    assert len(box.get("/1/watch", key="alice").json["watches"]) == 1


def test_a_watch_that_finds_its_page_gone_drops_the_card(box, page, watch):
    assert box.oembed(page.url, key="alice")["title"] == "First"
    page.status = 404

    watch(page.url)

    wait_until(lambda: box.oembed(page.url, key="alice").get("error_code") == 404)


@pytest.mark.parametrize("interval", ["0", "-5", "soon", "1.5", "9999999999"])
def test_a_bad_interval_is_refused(page, watch, interval):
    reply = watch(page.url, interval=interval)
    assert (reply.status, reply.json["error_message"].split()[0]) == (400, "interval")


def test_a_quota_holds_against_concurrent_requests(site, watch):
    urls = [site.page("<title>One of many</title>") for _ in range(20)]
    with ThreadPoolExecutor(20) as pool:
        replies = list(pool.map(lambda url: watch(url, key="carol"), urls))

    assert sorted(reply.status for reply in replies) == [200] * 5 + [403] * 15


def test_a_watched_page_is_kept_fresh_with_conditional_requests(box, page, watch):
    assert box.oembed(page.url, key="alice")["title"] == "First"
    watch(page.url, interval=1)
    wait_until(lambda: page.not_modified)

    title = page.edit()

    wait_until(lambda: box.oembed(page.url, key="alice")["title"] == title)
    assert refresh_status(box, page.url)["refreshed_at"] > time.time() - 60


def test_keys_that_watch_one_url_share_its_refreshes(box, site, page, watch):
    for key in "alice", "bob", "dave":
        watch(page.url, key, interval=3600)

    wait_until(lambda: refresh_status(box, page.url)["refreshed_at"])
    assert site.hits(page.url) == 1
    assert 3000 < refresh_status(box, page.url)["due_at"] - time.time() < 4000


def test_failures_back_off(box, page, watch):
    page.status = 500
    watch(page.url, interval=1000)

    wait_until(lambda: refresh_status(box, page.url)["failures"])
    assert refresh_status(box, page.url)["error"] == "origin"
    assert 1700 < refresh_status(box, page.url)["due_at"] - time.time() < 2200


def test_retry_after_is_obeyed_even_by_a_new_watch(box, site, page, watch):
    page.status, page.headers = 429, {"Retry-After": "50000"}
    watch(page.url, interval=1)
    wait_until(lambda: refresh_status(box, page.url)["failures"])

    box.request("DELETE", "/1/watch", url=page.url, key="alice")
    watch(page.url, interval=1)

    assert refresh_status(box, page.url)["due_at"] - time.time() > 49_900
    assert site.hits(page.url) == 1


def test_robots_txt_is_obeyed(box, site, page, watch):
    site.file("User-agent: *\nDisallow: /", "text/plain", "/robots.txt")
    watch(page.url)

    wait_until(lambda: refresh_status(box, page.url)["error"] == "robots")
    assert site.hits(page.url) == 0


def test_refreshes_yield_to_callers_without_counting_as_failures(start_farm, start_site, page):
    settings = config(more="[farm]\nmax_jobs = 2\n[fetch]\ndeadline_seconds = 35")
    farm, slow = start_farm(config=settings), start_site()
    stalled = slow.route(lambda exchange: slow.closing.wait() and exchange.reply())

    with ThreadPoolExecutor() as pool:
        for number in range(2):  # These requests take all of the worker's job slots.
            pool.submit(farm.oembed, f"{stalled}?number={number}")
        wait_until(lambda: len(slow.requests) == 2)
        farm.request("PUT", "/1/watch", url=page.url)
        try:
            wait_until(lambda: any(each["declined"] for each in statuses(farm, "scheduler")))
            assert refresh_status(farm, page.url)["failures"] == 0
        finally:
            slow.closing.set()

    wait_until(lambda: refresh_status(farm, page.url)["refreshed_at"])


def test_watches_are_bound_by_the_guard_and_the_host_lists(start_farm, start_site):
    forbidden, denied = start_site("127.0.0.2"), start_site("127.0.0.3")
    settings = config(more='[fetch]\ndeny_hosts = ["127.0.0.3"]')
    farm = start_farm(config=settings, allow="127.0.0.1/32")

    assert farm.request("PUT", "/1/watch", url=denied.page()).status == 404
    assert farm.get("/1/live", urls=denied.page()).status == 404
    farm.request("PUT", "/1/watch", url=(url := forbidden.page()))

    wait_until(lambda: refresh_status(farm, url)["error"] == "refused")
    assert forbidden.connections == denied.connections == 0


def test_the_store_is_created_on_first_use_and_survives_a_crash(start_farm, site, page):
    farm = start_farm(config=config())
    farm.oembed(page.url, force="true")
    farm.request("DELETE", "/1/watch", url=page.url)
    assert farm.get("/1/watch").json["watches"] == []
    assert farm.status()["schedulers"] == []
    assert not [*farm.state_dir.rglob("watches*"), *farm.state_dir.rglob("published*")]

    farm.request("PUT", "/1/watch", url=page.url, interval=1)
    farm.command("purge", page.url)
    wait_until(lambda: [each for each in statuses(farm, "scheduler") if not each["refreshing"]])
    assert "index 0 of 1" in farm.command("status").stdout
    farm.request("PUT", "/1/watch", url=(last := site.page("<title>Last</title>")), interval=1)
    for pid in farm.process.pid, *(each["pid"] for each in statuses(farm, "frontend")):
        with suppress(ProcessLookupError):
            os.kill(pid, signal.SIGKILL)
    farm.process.wait()
    farm.flags.append("--no-cache")
    hits = site.hits(page.url) + site.hits(last)
    farm.start()

    assert {each["url"] for each in farm.get("/1/watch").json["watches"]} == {page.url, last}
    wait_until(lambda: site.hits(page.url) + site.hits(last) > hits + 2, 60)


def test_a_damaged_store_is_left_alone_and_breaks_only_watching(start_farm, page, listen):
    farm = start_farm(config=config())
    store = farm.state_dir / "watches.sqlite"
    store.write_bytes(b"Not a database. " * 100)

    assert farm.request("PUT", "/1/watch", url=page.url).status == 503
    assert farm.oembed(page.url, force="true")["title"] == "First"
    assert listen(farm, page.url).title == "First"
    assert store.read_bytes() == b"Not a database. " * 100
    assert "watches.sqlite: file is not a database" in farm.log.read_text()
