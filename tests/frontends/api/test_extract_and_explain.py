import pytest

from tests.frontends.api.conftest import article, card
from tests.support.waiting import wait_until

COMMON = (
    "original_url url type cache_age safe safe_checked provider_name provider_url "
    "provider_display favicon_url title description images embeds "
)
KEYS = {
    "/1/extract": "favicon_colors media authors published offset language content lead keywords "
    "entities related app_links entries",
    "/1/preview": "object author_name author_url content place event",
    "/2/objectify": "place event oembed meta open_graph microformats entry payload",
    "/1/objectify": "place event oembed meta open_graph microformats entry payload",
}


@pytest.mark.parametrize("path", KEYS)
def test_every_key_is_there_even_for_an_empty_page(api, origin, path):
    reply = api.get(path, url=origin.page("<p>")).json

    assert set(reply) == set((COMMON + KEYS[path]).split())
    assert (reply["title"], reply["images"], reply["safe"]) == (None, [], True)


def test_extract_gives_the_article(api, origin):
    url = origin.page(article(origin))
    asked = origin.redirect(url)
    reply = api.extract(asked)

    assert (reply["original_url"], reply["url"], reply["type"]) == (asked, url, "html")
    assert reply["authors"] == [{"name": "Ada Marsh", "url": None}]
    assert (reply["published"], reply["offset"]) == (1345780800000, -14400000)
    assert "harbour master" in reply["content"]
    assert (reply["images"][0]["width"], reply["media"]) == (800, {})
    assert set(reply["keywords"][0]) == {"name", "score"}


def test_a_player_is_media_object_and_oembed(api, origin):
    url = origin.embed()
    oembed = api.oembed(url, maxwidth=500)
    player = {name: oembed[name] for name in ("type", "html", "width", "height")}

    assert api.extract(url, maxwidth=500)["media"] == player
    assert api.get("/1/preview", url=url, maxwidth=500).json["object"] == player
    assert api.get("/2/objectify", url=url, maxwidth=500).json["oembed"] == oembed


def test_a_feed_lists_its_entries(api, origin):
    item = "<item><guid>1</guid><title>High water</title></item>"
    feed = f'<rss version="2.0"><channel><title>Tides</title>{item}</channel></rss>'
    reply = api.extract(origin.file(feed, "application/rss+xml"))

    assert (reply["type"], reply["entries"][0]["title"]) == ("rss", "High water")


def test_cache_age_counts_down_without_changing_the_etag(api, origin):
    url = origin.page(card())
    first = api.get("/1/extract", url=url)
    assert 0 < first.json["cache_age"] <= 10_800

    wait_until(lambda: api.extract(url)["cache_age"] < first.json["cache_age"])
    assert api.get("/1/extract", {"If-None-Match": first.headers["ETag"]}, url=url).status == 304


def test_explain_gives_hops_rules_and_the_tier(api, origin):
    url = origin.page(card())
    asked = origin.redirect(url)
    first, second = (api.get("/1/explain", url=asked).json for _ in range(2))

    assert (first["hops"], first["failure"]) == ([url], None)
    assert "og:title" in first["rules"]["card"]["title"]
    assert (first["source"], second["source"]) == ("origin", "memory")
    assert first["timings"]


def test_explain_gives_the_cause_of_a_failure(api, origin):
    reply = api.get("/1/explain", url=origin.base + "/missing")

    assert (reply.status, reply.json["failure"]["cause"]) == (200, "not_found")
    assert api.get("/1/explain").status == 400
