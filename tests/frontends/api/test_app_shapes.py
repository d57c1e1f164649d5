"""The replies of Iframely, summaly and Editor.js, and replays of the apps that read them."""

from urllib.parse import quote
from xml.etree import ElementTree

import pytest

from tests.frontends.api.conftest import PLAYER, PUBLIC, article, repeated
from tests.frontends.api.test_render import URL, render
from unfurld.errors import Cause, Failure
from unfurld.frontends.render.apps.editorjs import EditorJsFormat
from unfurld.frontends.render.apps.iframely import IframelyFormat
from unfurld.records import Card, Embed, Image

PLAYER_URL = "https://player.example/1?a=1&b=2"
NO_PLAYER = {"url": None, "width": None, "height": None, "allow": []}
MIDNIGHT = 1_773_446_400_000  # 14 March 2026, in UTC.


@pytest.fixture(scope="module")
def page(origin):
    return origin.page(article(origin))


def encoded(url):
    return quote(url, safe="")


def test_replay_of_outline(keyed, origin, page):
    """It sends no `group`, ignores the status, and takes a key named `error` for a failure."""

    def unfurl(url, key="s3cret", path="/iframely"):
        return keyed.get(f"{path}?url={encoded(url)}&api_key={key}").json

    data = unfurl(page)

    assert "error" not in data
    assert (data["url"], data["meta"]["title"]) == (page, "Tide tables")
    assert data["meta"]["description"].startswith("The tide turns")
    assert data["meta"]["site"]
    for rel in "thumbnail", "icon":
        assert data["links"][rel][0]["href"].startswith(origin.base)
    assert unfurl(origin.base + "/missing")["error"]["code"] == 404
    assert unfurl(page, key="undefined")["error"]["code"] == 403
    for older_path in "/oembed", "/api/oembed":
        assert unfurl(page, path=older_path) == keyed.oembed(page, key="s3cret")


def test_replay_of_nodebb(keyed, origin, page):
    """It keeps its setting's query, and needs `rel` whenever there is an image or `html`."""

    def query(url):
        reply = keyed.get(f"/iframely?api_key=s3cret&url={encoded(url)}&group=true")
        assert reply.status == 200
        return reply.json

    image_url = origin.image()
    link, video, image = query(page), query(origin.embed()), query(image_url)

    assert (link["rel"], "html" in link) == ([], False)
    assert (link["meta"]["author"], link["meta"]["canonical"]) == ("Ada Marsh", page)
    assert link["meta"]["date"] == "2012-08-24T00:00:00-04:00"
    assert ("player" in video["rel"], video["html"]) == (True, PLAYER)
    assert (image["rel"], image["meta"]["medium"]) == (["image", "file"], "image")
    assert image["links"]["image"][0]["href"] == image["links"]["file"][0]["href"] == image_url
    assert image["html"].startswith(f'<img src="{image_url}"')


def test_replay_of_misskey(keyed, origin, page):
    """It always appends `?` to its setting, so the key is in the path."""

    def summary(url):
        return keyed.get(
            f"/key/s3cret/summaly?url={encoded(url)}&lang=ja-JP&followRedirects=true"
            "&userAgent=SummalyBot%2F5&operationTimeout=10000&contentLengthLimit=10485760"
            "&contentLengthRequired=false",
            {"Accept": "application/json, */*"},
        )

    link, video = summary(page).json, summary(origin.embed()).json

    assert (link["url"], link["title"], link["player"]) == (page, "Tide tables", NO_PLAYER)
    assert (link["thumbnailStyle"], link["sensitive"]) == ("summary_large_image", False)
    assert link["icon"].startswith(origin.base)
    assert link["thumbnail"].startswith(origin.base)
    assert origin.asked(page)[-1]["Accept-Language"].startswith("ja-JP")
    assert video["player"] == {"url": PLAYER_URL, "width": 1280, "height": 720, "allow": []}
    assert summary(origin.base + "/missing").status == 404


def test_every_shape_is_rendered_from_one_fetch_and_then_cached(api, origin):
    url = origin.page(article(origin))
    paths = "/1/oembed", "/oembed", "/iframely", "/api/iframely", "/summaly", "/editorjs"
    replies = [repeated(api, path, url=url) for path in paths]

    assert {reply.headers["X-Cache-Tier"] for reply in replies} == {"memory"}
    assert len({reply.body for reply in replies}) == 4
    assert origin.hits(url) == 1


@pytest.mark.parametrize("path", ["/iframely", "/api/oembed", "/summaly", "/editorjs"])
def test_every_shape_needs_a_key_and_is_in_the_openapi_document(keyed, page, path):
    assert keyed.get(path, url=page).status == 403
    assert {"bearer": []} in keyed.get("/openapi.json").json["paths"][path]["get"]["security"]


def test_iframely_takes_uri_group_and_refresh(api, origin):
    url = origin.embed()
    grouped = repeated(api, "/iframely", uri=url).json["links"]
    flat = repeated(api, "/iframely", uri=url, group="false").json["links"]

    assert flat == [link for links in grouped.values() for link in links]
    assert grouped["player"][0] == {
        "href": PLAYER_URL,
        "type": "text/html",
        "rel": ["player", "ssl"],
        "media": {"width": 1280, "height": 720, "aspect-ratio": 1.7778},
        "html": PLAYER,
    }
    assert api.get("/iframely", uri=url, refresh="true").headers["X-Cache-Tier"] == "origin"
    assert api.get("/1/oembed", url=url, refresh="true").headers["X-Cache-Tier"] != "origin"


def test_card_gives_iframely_s_reply_the_html_that_oembed_has(api, page):
    reply = api.get("/iframely", url=page, card="true").json

    assert reply["html"] == reply["links"]["summary"][0]["html"]
    assert reply["html"] == api.oembed(page, card="true")["html"]


def test_secure_reaches_every_shape_s_images(api, origin, page):
    for path in "/iframely", "/summaly", "/editorjs":
        body = api.get(path, url=page, secure="true").body.decode()

        assert f'"{PUBLIC}/1/display?' in body
        assert body.count(f'"{origin.base}/') == body.count(f'"{page}"')


def test_iframely_s_errors_keep_their_shape_in_a_batch_in_jsonp_and_in_xml(api, origin, page):
    missing = origin.base + "/missing"
    found, failed = api.get("/iframely", urls=[page, missing]).json
    xml = ElementTree.fromstring(api.get("/oembed", url=missing, format="xml").body)

    assert (found["url"], failed["error"]["source"]) == (page, "iframely")
    assert api.get("/oembed", url=missing, callback="f").body.startswith(b'f({"error":{')
    assert xml.findtext("error/code") == "404"
    assert api.get("/iframely").json["error"]["code"] == 400


@pytest.mark.parametrize(
    ("cause", "iframely", "editorjs"),
    [
        (Cause.BAD_REQUEST, 400, 400),
        (Cause.BAD_URL, 400, 200),
        (Cause.WRONG_KEY, 403, 401),
        (Cause.PRIVATE, 403, 200),
        (Cause.NOT_FOUND, 404, 200),
        (Cause.TIMEOUT, 408, 200),
        (Cause.ORIGIN, 417, 200),
        (Cause.RATE_LIMITED, 429, 429),
        (Cause.INTERNAL, 500, 500),
        (Cause.OVERLOADED, 503, 503),
    ],
)
def test_each_api_has_its_own_statuses(cause, iframely, editorjs):
    failure = Failure(cause, "It failed")

    assert IframelyFormat().error_status(failure) == iframely
    assert EditorJsFormat().error_status(failure) == editorjs
    assert EditorJsFormat().error_fields(failure, None)["success"] == 0


@pytest.mark.parametrize(
    ("published", "offset", "date"),
    [
        (MIDNIGHT, None, "2026-03-14"),
        (MIDNIGHT + 60_000, None, "2026-03-14T00:01:00"),
        (MIDNIGHT, 0, "2026-03-14T00:00:00+00:00"),
        (MIDNIGHT, -18_000_000, "2026-03-13T19:00:00-05:00"),
        (None, None, None),
    ],
)
def test_iframely_s_date_is_the_one_that_the_page_gave(published, offset, date):
    meta = render(Card(published=published, offset=offset), endpoint="iframely")["meta"]

    assert meta.get("date") == date


@pytest.mark.parametrize(
    ("html", "link"),
    [
        (
            "<blockquote></blockquote><script src='https://a.example/'></script>",
            {"type": "text/html", "rel": ["app", "inline"]},
        ),
        (
            '<audio src="http://a.example/1.mp3?x=1"></audio>',
            {"href": "http://a.example/1.mp3?x=1", "type": "audio/mpeg", "rel": ["player"]},
        ),
    ],
)
def test_an_embed_without_an_iframe_is_a_link_for_iframely_but_no_player_for_misskey(html, link):
    card = Card(embed=Embed(type="rich", html=html))

    assert render(card, query="group=0", endpoint="iframely")["links"] == [link | {"html": html}]
    assert render(card, endpoint="summaly")["player"] == NO_PLAYER


def test_misskey_is_given_only_safe_features():
    html = '<iframe src="//p.example/" allow="camera; autoplay *" allowfullscreen></iframe>'
    player = render(Card(embed=Embed(type="video", html=html)), endpoint="summaly")["player"]

    assert (player["url"], player["allow"]) == ("https://p.example/", ["autoplay", "fullscreen"])


def test_an_image_s_url_cannot_end_the_css_that_editor_js_puts_it_in():
    thumbnail = Image(url="https://a.example/tide_(sea)'s.jpg", width=9, height=9)
    reply = render(Card(thumbnail=thumbnail), endpoint="editorjs")

    assert (reply["success"], reply["link"]) == (1, URL)
    assert reply["meta"]["image"] == {"url": "https://a.example/tide_%28sea%29%27s.jpg"}
