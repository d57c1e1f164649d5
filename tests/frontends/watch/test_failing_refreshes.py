"""What subscribers are told when a refresh fails, wholly or in part."""

import json
import time
from types import SimpleNamespace

import pytest

from tests.frontends.watch.support import config
from tests.support.site import picture
from tests.support.waiting import wait_until
from unfurld.frontends.resolve.lookup import FetchEvent, LookupOptions, Resolved
from unfurld.frontends.watch.publishing.publisher import Publisher
from unfurld.frontends.watch.stores import open_store
from unfurld.frontends.watch.stores.base import Watch
from unfurld.records import Card, Record, Redirects
from unfurld.runtime.rundir import RunDir
from unfurld.settings import Settings
from unfurld.settings.watch import WatchSettings

NO_POLLS = {"polling_interval": 3600}


class VideoPage:
    """A page with an oEmbed endpoint and an image, either of which a test can break."""

    def __init__(self, site):
        self.broken, self.published = None, "2020-01-01"
        self._image = site.route(self._serve_image)
        self._endpoint = site.route(self._serve_oembed)
        self.url = site.route(self._serve)

    def _serve(self, exchange):
        exchange.reply(
            f'<title>Tides</title><meta property="og:image" content="{self._image}">'
            f'<meta property="article:published_time" content="{self.published}T12:00:00Z">'
            f'<link rel="alternate" type="application/json+oembed" href="{self._endpoint}">'
        )

    def _serve_image(self, exchange):
        status = 503 if self.broken == "image" else 200
        exchange.reply(picture(), status, {"Content-Type": "image/jpeg"})

    def _serve_oembed(self, exchange):
        player = '<iframe src="https://player.test/1" width="640" height="360"></iframe>'
        reply = {"version": "1.0", "type": "video", "html": player, "width": 640, "height": 360}
        status = 503 if self.broken == "provider" else 200
        exchange.reply(json.dumps(reply), status, {"Content-Type": "application/json"})


def test_a_part_that_is_lost_for_a_moment_is_no_change(start_farm, store_url, site, listen):
    farm = start_farm("--no-cache", config=config(store=store_url))
    for part in "provider", "image":
        video = VideoPage(site)
        events = listen(farm, video.url, **NO_POLLS)
        fields = events.first[0][1]["fields"]
        assert "iframe" in fields["media"]["html"] and fields["images"]

        video.broken, video.published = part, "2021-01-01"
        farm.extract(video.url, force="true")

        name, change = events.next()
        assert (name, list(change), list(change["fields"])) == (
            "changed",
            ["url", "fields"],
            ["published"],
        )
        # Other polling options make another observer, which has only the snapshot to go by.
        later = listen(farm, video.url, polling_interval=1800).first[0][1]["fields"]
        assert later == fields | change["fields"]


def test_a_page_that_is_lost_beside_its_provider_is_no_change(start_farm, site, listen):
    title = ["First"]
    endpoint = site.route(
        lambda exchange: exchange.reply(
            json.dumps({"version": "1.0", "type": "link", "title": title[0]}),
            headers={"Content-Type": "application/json"},
        )
    )
    url = site.page('<title>Page</title><meta name="description" content="Kept.">', "/videos/1")
    provider = f'[[embeds.providers]]\nname = "Videos"\nendpoint = "{endpoint}"\n'
    provider += f'schemes = ["{site.base}/videos/*"]'
    farm = start_farm("--no-cache", config=config(more=provider))
    events = listen(farm, url, endpoint="oembed", **NO_POLLS)
    assert events.first[0][1]["fields"]["description"] == "Kept."

    title[0] = "Second"
    site.page("", "/videos/1", status=503)
    farm.extract(url, force="true")

    assert events.next() == ("changed", {"url": url, "fields": {"title": "Second"}})


def test_subscribers_are_told_that_refreshes_fail_and_recover(start_farm, store_url, page, listen):
    settings = config(store=store_url, max_backoff_seconds=1)
    farm = start_farm(config=settings)
    streams = [listen(farm, page.url, interval=1, **NO_POLLS)]
    if store_url != "sqlite://":  # Another box learns of it by tailing.
        other = start_farm(config=settings)
        streams.append(listen(other, page.url, **NO_POLLS))
    failing = "failing", {"url": page.url, "cause": "origin"}

    page.status = 503
    assert [events.next() for events in streams] == [failing] * len(streams)
    for polling_interval in 3600, 1800:  # One shares the first observer, and one has a new one.
        streams.append(listen(farm, page.url, polling_interval=polling_interval))
        assert (streams[-1].title, streams[-1].next()) == ("First", failing)

    page.status = 200
    for events in streams:
        assert events.next() == ("recovered", {"url": page.url})


def test_a_subscriber_learns_that_robots_txt_has_long_forbidden_refreshes(box, site, page, listen):
    site.file("User-agent: *\nDisallow: /", "text/plain", "/robots.txt")
    box.request("PUT", "/1/watch", url=page.url, key="alice")
    wait_until(lambda: box.get("/1/watch", url=page.url, key="alice").json["error"])

    events = listen(box, page.url, key="bob")

    assert events.title == "First"
    assert events.next() == ("failing", {"url": page.url, "cause": "robots"})


def test_a_page_that_is_gone_is_removed_and_not_failing(box, page, listen):
    events = listen(box, page.url, interval=1, key="bob")

    page.status = 404
    assert events.next()[0] == "removed"
    page.status = 200
    assert events.next()[0] == "added"


@pytest.mark.parametrize("title", ["\ud800", "x" * 17_000_000], ids=["unencodable", "too large"])
async def test_a_change_that_cannot_be_published_blocks_no_other(store_url, tmp_path, title):
    store = open_store(Settings(watch=WatchSettings(store=store_url)), tmp_path)
    bad, good = "http://127.0.0.1/bad", "http://127.0.0.1/good"
    await store.subscribe([Watch(bad, 60), Watch(good, 60)], time.time() + 60, None)
    resolver = SimpleNamespace(listeners=[])
    publisher = Publisher(store, resolver, RunDir(str(tmp_path)))

    for url, text in (bad, title), (good, "Fine"):
        record, now = Record(url=url, kind="html", card=Card(title=text)), time.time()
        found = Resolved(record, Redirects(), "origin", now, 0)
        resolver.listeners[0](FetchEvent(url, LookupOptions("article", force=True), found, now, ""))

    deadline = time.monotonic() + 30
    while not (published := await store.changed_since({bad: 0, good: 0})):
        assert time.monotonic() < deadline
    assert [snapshot.url for snapshot in published] == [good]
    await publisher.close()
    await store.close()
