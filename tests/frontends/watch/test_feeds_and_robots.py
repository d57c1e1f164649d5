"""Feeds that a caller has asked for are refreshed without asking robots.txt."""

import json

import pytest

from tests.frontends.watch.support import config
from tests.support.waiting import wait_until

RSS = '<rss version="2.0"><channel><title>News</title></channel></rss>', "application/rss+xml"
JSON_FEED = json.dumps({"version": "https://jsonfeed.org/version/1.1", "title": "News"})


@pytest.fixture(autouse=True)
def forbid_robots(site):
    site.file("User-agent: *\nDisallow: /", "text/plain", "/robots.txt")


def watch(farm, url):
    farm.request("PUT", "/1/watch", url=url, interval=1, key="alice")


def status(farm, url):
    return farm.get("/1/watch", url=url, key="alice").json


def test_a_feed_is_exempt_from_a_callers_request_until_it_stops_being_a_feed(
    start_farm, store_url, site
):
    farm = start_farm("--no-cache", config=config(store=store_url))
    url = site.file(*RSS, "/feed")
    farm.request("PUT", "/1/watch", url=url, interval=3600)
    wait_until(lambda: status(farm, url)["error"] == "robots")
    assert site.hits(url) == 0

    farm.oembed(url)
    wait_until(lambda: status(farm, url)["refreshed_at"])

    watch(farm, url)
    farm.stop()
    hits = site.hits(url)
    farm.start()
    wait_until(lambda: site.hits(url) >= hits + 2)

    served = []
    site.route(lambda exchange: served.append(exchange.reply("<title>A page</title>")), "/feed")
    wait_until(lambda: status(farm, url)["error"] == "robots")
    assert len(served) == 1


@pytest.mark.parametrize(
    ("body", "content_type", "error"),
    [
        (*RSS, None),
        (JSON_FEED, "application/feed+json", None),
        ('{"title": "News"}', "application/json", "robots"),
        ("<news><title>News</title></news>", "application/rss+xml", "robots"),
        ("<title>News</title>", "text/html", "robots"),
    ],
)
def test_a_request_before_the_watch_exempts_only_a_feed(box, site, body, content_type, error):
    url = site.file(body, content_type)
    box.oembed(url, key="alice")

    watch(box, url)

    wait_until(lambda: (found := status(box, url))["error"] or found["refreshed_at"])
    assert status(box, url)["error"] == error
    box.request("DELETE", "/1/watch", url=url, key="alice")


def test_a_live_stream_is_a_callers_request(box, site, listen):
    url = site.file(*RSS, "/feed")
    events = listen(box, url, interval=1, key="alice")

    site.file(RSS[0].replace("News", "Later news"), RSS[1], "/feed")

    assert events.next_title() == "Later news"


def test_the_operator_can_make_feeds_obey(start_farm, site):
    farm, url = start_farm(config=config()), site.file(*RSS)
    watch(farm, url)
    farm.oembed(url)
    wait_until(lambda: status(farm, url)["refreshed_at"])

    farm.config.write_text(config(more="[fetch]\nobey_robots = true"))
    farm.command("reload")

    wait_until(lambda: status(farm, url)["error"] == "robots")
