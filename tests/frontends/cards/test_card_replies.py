"""The replies that carry a card. tests/frontends/playground tries them in a browser."""

import gzip
from urllib.parse import urlsplit

import pytest
from lxml import html

from tests.frontends.playground.support import tagged
from tests.support.waiting import wait_until

MARKUP = "\"'><img src=x onerror=alert(1)></template></title><script>alert(1)</script>"


def card(farm, url, **arguments):
    return farm.get("/1/card", url=url, format="json", **arguments).json


def test_card_true_turns_a_link_into_self_contained_html(farm, site):
    image = site.image()
    url = site.page(
        tagged(title="Tides", description="Twice a day.", site_name="Log", image=image)
        + '<meta name="author" content="Ann Lee"><link rel="icon" href="/icon.png">'
        + '<meta property="article:published_time" content="2026-03-14">'
    )

    plain, rich = farm.oembed(url), farm.oembed(url, card="true", maxwidth=400)

    assert plain["type"] == "link"
    assert rich == plain | {"type": "rich", "width": 400, "height": 365, "html": rich["html"]}
    tree = html.fromstring(rich["html"])
    assert list(tree.itertext()) == ["Log", "Tides", "Twice a day.", "Ann Lee", "·", "14 Mar 2026"]
    assert tree.xpath("//@href | //@src") == [f"{site.base}/icon.png", url, image]
    assert not tree.xpath("//script | //style | //link")


def test_card_true_leaves_a_photo_as_it_is(farm, site):
    url = site.image()

    assert farm.oembed(url, card="true") == farm.oembed(url)


@pytest.mark.parametrize(
    ("size", "arguments", "layout"),
    [
        ((800, 420), {}, "large"),
        ((600, 600), {}, "compact"),
        ((300, 150), {}, "compact"),
        (None, {}, "compact"),
        ((800, 420), {"maxheight": 300}, "compact"),
        ((800, 420), {"layout": "compact"}, "compact"),
        (None, {"layout": "large"}, "large"),
    ],
)
def test_the_layout_follows_the_picture_unless_it_is_given(farm, site, size, arguments, layout):
    url = site.page(tagged(title="Tides", **({"image": site.image(*size)} if size else {})))

    assert card(farm, url, **arguments)["layout"] == layout


@pytest.mark.parametrize(
    "published", ["2026-03-14", "2026-03-14T23:30:00-08:00", "2026-03-14T00:30:00+09:00"]
)
def test_the_date_is_the_day_that_the_page_states(farm, site, published):
    url = site.page(f'<title>T</title><meta property="article:published_time" content={published}>')

    assert html.fromstring(card(farm, url)["html"]).xpath("//time/@datetime") == ["2026-03-14"]


@pytest.mark.parametrize(
    ("title", "direction"), [("iPhone لماذا يتأخر المد كل يوم", "rtl"), ("שלום means peace", "ltr")]
)
def test_most_letters_decide_the_direction(farm, site, title, direction):
    reply = card(farm, site.page(tagged(title=title)))

    assert html.fromstring(reply["html"]).get("dir") == direction


def test_text_from_the_page_stays_text(farm, site):
    url = site.page(tagged(title=MARKUP, description=MARKUP, site_name=MARKUP)) + "#" + MARKUP
    failing = site.page(status=404) + "#" + MARKUP

    page, failure = (html.fromstring(farm.get("/1/card", url=each).body) for each in (url, failing))

    title = farm.oembed(url)["title"]
    assert "<img" in title
    assert page.xpath("string(//a)") == page.xpath("string(//title)") == title
    assert failure.xpath("//a/@href") == [failing]
    for tree in page, failure:
        assert not tree.xpath("//*[@onerror] | //main//script")


def test_the_page_proxies_its_images_and_is_served_from_the_cache(farm, site):
    url = site.page(tagged(title="Tides", image=site.image()))

    first, _, third = (farm.get("/1/card", url=url) for _ in range(3))

    assert (third.body, third.headers["X-Cache-Tier"]) == (first.body, "memory")
    assert third.headers["Content-Type"].startswith("text/html")
    assert third.headers["Referrer-Policy"] == "strict-origin"
    assert card(farm, url)["html"] in third.body.decode()
    (source,) = html.fromstring(third.body).xpath("//img[not(ancestor::header)]/@src")
    assert source.startswith(farm.base)
    assert farm.get(source.removeprefix(farm.base)).headers["Content-Type"] == "image/jpeg"


def test_a_batch_is_json_with_an_error_for_each_failure(farm, site):
    urls = [site.page("<title>Tides</title>"), site.page(status=404)]

    good, bad = farm.get("/1/card", urls=urls, format="json").json

    assert (good["title"], bad["error_code"]) == ("Tides", 404)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"layout": "huge"}, "layout must be auto, compact or large"),
        ({"theme": "blue"}, "theme must be auto, light or dark"),
        ({"urls": "javascript:alert(1)"}, "For a batch, add format=json"),
        ({"url": "javascript:alert(1)"}, "Only http and https"),
    ],
)
def test_a_bad_request_gets_a_page_that_names_the_cause(farm, arguments, message):
    reply = farm.get("/1/card", **{"url": "ftp://127.0.0.1/"} | arguments)

    assert reply.status == 400
    assert message in html.fromstring(reply.body).xpath("string(//main)")
    assert b"href" not in reply.body


def test_a_player_page_needs_its_signature_and_has_an_opaque_origin(farm, site):
    url = site.file(b"ID3" + bytes(2000), "audio/mpeg")
    (source,) = html.fromstring(card(farm, url)["html"]).xpath("//iframe/@src")

    page = farm.get(source.removeprefix(farm.base))

    assert html.fromstring(page.body).xpath("//audio/@src") == [url]
    assert page.headers["Content-Security-Policy"].startswith("sandbox allow-scripts")
    assert "allow-same-origin" not in page.headers["Content-Security-Policy"]
    assert farm.get(urlsplit(source).path, url=url).status == 403


def test_the_script_is_under_5_kb_as_it_is_sent(farm):
    reply = farm.get("/embed.js", {"Accept-Encoding": "gzip"})

    assert b"customElements.define" in gzip.decompress(reply.body)
    assert len(reply.body) < 5000


def test_explain_gives_every_reply_from_one_lookup(farm, site):
    url = site.page(tagged(title="Tides", description="Twice a day, on most coasts."))
    paths = {"card": "/1/card", "oembed": "/1/oembed", "objectify": "/2/objectify"}

    explanation = farm.get("/1/explain", url=url, replies="true", chars=15).json

    assert explanation["values"]["card"]["description"] == "Twice a day, on most coasts."
    assert site.hits(url) == 1
    for name, path in paths.items():
        reply = farm.get(path, url=url, chars=15, format="json").json
        assert explanation["replies"][name] | {"cache_age": 0} == reply | {"cache_age": 0}


def test_a_url_on_a_blocklist_gets_no_link_and_is_explained_as_answered(start_farm, site, tmp_path):
    url, blocklist = site.page("<title>Tides</title>"), tmp_path / "malware.txt"
    blocklist.write_text(url)
    farm = start_farm(config=f'fetch.malware_lists = ["{blocklist}"]')
    wait_until(lambda: farm.get("/1/card", url=url).status == 404, 30, "the list to be read")

    replies = farm.get("/1/explain", url=url, replies="true").json["replies"]

    assert b"href" not in farm.get("/1/card", url=url).body
    assert (replies["oembed"], replies["extract"]) == (farm.oembed(url), farm.extract(url))


@pytest.mark.parametrize(("path", "shown"), [("/mar%C3%A9e", "/marée"), ("/a%E2%80%AEb",) * 2])
def test_a_page_without_a_title_is_named_by_its_decoded_address(farm, site, path, shown):
    reply = farm.get("/1/card", url=site.page("<p>Hello", path), format="json")

    assert reply.json["title"] == f"127.0.0.1{shown}"
