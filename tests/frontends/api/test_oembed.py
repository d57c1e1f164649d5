import json
from urllib.parse import quote
from xml.etree import ElementTree

import pytest

from tests.frontends.api.conftest import card

SENTENCES = " ".join(f"Word{' word' * (count - 1)}." for count in (8, 4, 7, 10, 4))


def test_a_page_is_a_link_whose_unknown_fields_are_left_out(api, origin):
    url = origin.page(card())

    assert api.oembed(url) == {
        "type": "link",
        "version": "1.0",
        "url": url,
        "title": "Tide tables",
        "description": "When the sea comes in.",
        "provider_name": "127.0.0.1",
        "provider_url": origin.base,
    }


def test_a_photo_keeps_its_size_whatever_the_maximum(api, origin):
    url = origin.image(800, 420)
    reply = api.oembed(url, maxwidth=100)

    assert (reply["type"], reply["url"], reply["width"]) == ("photo", url, 800)


def test_each_caller_gets_their_own_fragment_and_tracking_back(api, origin):
    url = origin.page(card())

    for ending in ("?utm_source=a#one", "?utm_source=b#two", "") * 3:
        assert api.oembed(url + ending)["url"] == url + ending
    assert origin.hits(url) == 1


@pytest.mark.parametrize("path", ["/v1/api/oembed", "/oembed/api/v1", "/1/oembed/"])
def test_legacy_paths_are_served_without_a_redirect(api, origin, path):
    assert api.get(path, url=origin.page(card())).json["title"] == "Tide tables"


@pytest.mark.parametrize("separator", [",", "&urls="])
def test_a_batch_has_one_item_for_each_input_in_order(api, origin, separator):
    comma = origin.page(card("Comma"), "/a,b")
    urls = [comma, origin.base + "/missing", "", origin.base.replace("http", "ftp"), comma]
    query = separator.join(quote(url, safe="/") for url in urls)

    for _ in range(3):  # From the origin, from the coffer, and from the render cache.
        reply = api.get(f"/1/oembed?urls={query}&")
        assert reply.status == 200
        assert [item.get("error_code") for item in reply.json] == [None, 404, 400, 400, None]
        assert [item["url"] for item in reply.json] == urls
        assert reply.json[1]["original_url"] == urls[1]


def test_a_batch_of_one_is_an_array_and_wins_over_url(api, origin):
    reply = api.get("/1/oembed", url=origin.page(card("No")), urls=origin.page(card("Yes")))

    assert [item["title"] for item in reply.json] == ["Yes"]


def test_twenty_long_urls_fit_and_twenty_one_do_not(api, origin):
    url = origin.page(card()) + "?" + "/" * 2000

    assert len(api.get("/1/oembed", urls=[url] * 20).json) == 20
    assert api.get("/1/oembed", urls=[url] * 21).status == 400


@pytest.mark.parametrize(
    ("written", "meant"),
    [("c+d%2B%C3%A9", "c d+é"), ("%E9", "é"), ("%u4E2D%E9%uD83C%uDF0A", "中é🌊"), ("%zz%", "%zz%")],
)
def test_a_url_is_decoded_once_however_it_was_escaped(api, origin, written, meant):
    url = origin.page(card())

    assert api.get(f"/1/extract?url={url}%3F{written}").json["original_url"] == f"{url}?{meant}"


@pytest.mark.parametrize(
    ("arguments", "status", "named"),
    [
        ({"url": []}, 400, "url="),
        ({"url": "http://"}, 400, "malformed"),
        ({"url": "javascript:alert(1)"}, 400, "http"),
        ({"url": "/" + "a" * 8192}, 400, "8192"),
        ({"maxwidth": "wide"}, 400, "maxwidth"),
        ({"maxheight": "-1"}, 400, "maxheight"),
        ({"autoplay": "perhaps"}, 400, "autoplay"),
        ({"lang": "en\r\nCookie: a"}, 400, "lang"),
        ({"callback": "alert(1)"}, 400, "callback"),
        ({"callback": "show", "format": "xml"}, 400, "callback"),
        ({"image_method": "crop", "image_width": 5}, 400, "image_height"),
        ({"format": "yaml"}, 501, "format"),
    ],
)
def test_bad_input_gets_a_json_error_that_names_it(api, origin, arguments, status, named):
    reply = api.get("/1/oembed", **{"url": origin.base, "ignored": "yes"} | arguments)

    assert (reply.status, reply.json["type"], reply.json["error_code"]) == (status, "error", status)
    assert named in reply.json["error_message"]


@pytest.mark.parametrize(("theirs", "ours"), [(404, 404), (410, 404), (403, 401), (502, 500)])
def test_a_failing_origin_gives_a_real_status(api, origin, theirs, ours):
    url = origin.page("No", status=theirs)
    reply = api.get("/1/oembed", url=url)

    assert (reply.status, reply.json["url"]) == (ours, url)
    assert reply.headers["Cache-Control"] == "no-store"


def test_an_error_does_not_repeat_a_password(api, origin):
    reply = api.get("/1/oembed", url=origin.base.replace("//", "//ada:sesame@"))

    assert reply.status == 400
    assert b"sesame" not in reply.body


@pytest.mark.parametrize(("words", "kept"), [(20, 19), (25, 29), (1, 8), (32, 33), ("", 33)])
def test_words_cuts_at_the_nearest_sentence_end(api, origin, words, kept):
    reply = api.oembed(origin.page(card(description=SENTENCES)), words=words)

    assert len(reply["description"].split()) == kept


def test_chars_cuts_at_a_word_and_overrides_words(api, origin):
    url = origin.page(card())

    assert api.oembed(url, chars=17, words=1)["description"] == "When the sea ..."
    assert api.oembed(url, chars=22)["description"] == "When the sea comes in."


def test_xml_holds_the_same_fields_as_text(api, origin):
    url = origin.page(card("&lt;dialog&gt; &amp; é"))
    reply = api.get("/1/oembed", url=url, format="xml")

    assert reply.headers["Content-Type"].startswith("text/xml")
    assert reply.body.startswith(b"<?xml ")
    root = ElementTree.fromstring(reply.body)
    assert (root.tag, {child.tag: child.text for child in root}) == ("oembed", api.oembed(url))


def test_batches_and_errors_are_well_formed_xml(api, origin):
    batch = api.get("/1/oembed", urls=[origin.page(card()), "/<\x00\ufffe"], format="xml")
    error = api.get("/1/oembed", url=origin.base + "/missing", format="xml")

    root = ElementTree.fromstring(batch.body)
    assert (root.tag, [item.findtext("type") for item in root]) == ("oembeds", ["link", "error"])
    assert (error.status, ElementTree.fromstring(error.body).findtext("error_code")) == (404, "404")
    assert api.get("/1/extract", url=origin.base, format="xml").status == 501


def test_jsonp_is_a_call_with_status_200_even_for_an_error(api, origin):
    reply = api.get("/1/oembed", url="/\u2028", callback="$.show[0]")

    assert reply.status == 200
    assert reply.headers["Content-Type"].startswith("application/javascript")
    assert reply.headers["X-Content-Type-Options"] == "nosniff"
    assert reply.body.startswith(b"$.show[0](")
    assert reply.body.isascii()
    assert json.loads(reply.body[10:-1])["error_code"] == 400


def test_lang_reaches_the_origin_and_has_answers_of_its_own(api, origin):
    url = origin.route(lambda asked: asked.reply(card(asked.headers["Accept-Language"][:5])))

    for _ in range(3):
        assert api.oembed(url, lang="pt_br")["title"] == "pt-BR"
        assert api.oembed(url, lang="de-AT")["title"] == "de-AT"


def test_force_and_purge_invalidate_the_render_cache(api, origin):
    url = origin.page(card("Old"), "/changing")
    for _ in range(3):
        api.oembed(url)

    origin.page(card("Purged"), "/changing")
    api.command("purge", url)
    assert [api.oembed(url)["title"] for _ in range(3)] == ["Purged"] * 3

    origin.page(card("Forced"), "/changing")
    assert api.oembed(url, force="True")["title"] == "Forced"
    assert api.oembed(url)["title"] == "Forced"
