import json

import msgspec
import pytest
from hypothesis import given
from hypothesis import strategies as st
from lxml import html

from unfurld.workers.extract.data_types import Document
from unfurld.workers.extract.links import from_link_header, is_usable_endpoint
from unfurld.workers.providers.replies import read_reply

FRAME = '<iframe src="https://clips.test/e/1?a=1&amp;b=2" width="560" height="315"></iframe>'


def read(body, trusted=False):
    document = Document("https://clips.test/oembed?token=secret", "text/html", body.encode())
    return read_reply(document, trusted=trusted)


def reply(trusted=False, **fields):
    return read(json.dumps({"version": 1, "type": "video", "html": FRAME} | fields), trusted)


def test_json_and_xml_say_the_same_whatever_their_content_type():
    fields = {
        "type": "photo",
        "title": "Café <b>",
        "author_name": "Ann",
        "url": "/1.jpg",
        "width": "640",
        "height": "480",
        "cache_age": "3600",
    }
    elements = "".join(f"<{name}><![CDATA[{value}]]></{name}>" for name, value in fields.items())

    extraction = read(json.dumps(fields, ensure_ascii=False))

    assert extraction == read(f'\ufeff<?xml version="1.0"?><oembed><!-- x -->{elements}</oembed>')
    assert (extraction.card.title, extraction.card.authors[0].name, extraction.max_age) == (
        "Café <b>",
        "Ann",
        3600,
    )
    assert (extraction.card.embed.url, extraction.card.embed.width) == (
        "https://clips.test/1.jpg",
        640,
    )
    assert extraction.candidates[0].height == 480


@pytest.mark.parametrize(
    ("given", "width"),
    [
        ("640", 640),
        (640.4, 640),
        ("640px", 640),
        *((bad, 560) for bad in ("100%", None, True, -1, 0, 1e30)),
    ],
)
def test_a_size_is_coerced_or_else_taken_from_the_iframe(given, width):
    assert reply(width=given).card.embed.width == width


def test_a_trusted_provider_writes_its_own_html_and_names_its_own_site():
    script = '<blockquote>Hi</blockquote><script src="https://clips.test/w.js"></script>'

    card = reply(True, type="rich", html=script, provider_url="https://clips.test/").card

    assert (card.embed.html, card.embed.height, card.site_url) == (
        script,
        None,
        "https://clips.test/",
    )
    assert reply(provider_url="https://bank.test/").card.site_url is None


def test_a_known_player_can_be_started_from_its_providers_html():
    embed = reply(True, html='<iframe src="https://player.vimeo.com/video/1"></iframe>').card.embed

    assert (embed.autoplay, embed.seek) == ("autoplay=1", "#t={}s")


@pytest.mark.parametrize("kind", ["video", "rich"])
def test_an_untrusted_iframe_is_rebuilt_in_a_sandbox(kind):
    untrusted_html = (
        "<div><iframe onload=x() srcdoc=x allow=camera src='//clips.test/\"?a&b'></iframe></div>"
    )

    embed = reply(type=kind, html=untrusted_html).card.embed

    frame = html.fromstring(embed.html)
    assert (embed.type, frame.tag, frame.get("src")) == (
        kind,
        "iframe",
        "https://clips.test/%22?a&b",
    )
    assert "navigation" not in frame.attrib["sandbox"]
    assert not any(word in embed.html for word in ("onload", "srcdoc", "camera"))


@pytest.mark.parametrize(
    "untrusted_html",
    [
        "",
        FRAME * 2,
        FRAME + "<script>x()</script>",
        FRAME + "<img src=x onerror=x()>",
        FRAME.replace("https:", "http:"),
        '<iframe src="javascript:x()//https://"></iframe>',
        '<iframe src="/relative"></iframe>',
        '<iframe srcdoc="x"></iframe>',
        FRAME.replace("<iframe", '<iframe class="wp-embedded-content"'),
    ],
)
def test_any_other_html_from_an_untrusted_site_gives_no_embed(untrusted_html):
    card = reply(html=untrusted_html, title="Kept").card

    assert (card.embed, card.title) == (None, "Kept")


@pytest.mark.parametrize(
    "body",
    [
        "",
        "[]",
        '{"title": "Denied"}',
        '{"type": "error"}',
        "<html><type>link</type>",
        '{"a":' * 50_000,
    ],
    ids=range(6),
)
def test_what_is_not_oembed_is_no_reply(body):
    assert read(body) is None


def test_an_entity_in_a_reply_is_not_loaded(tmp_path):
    (secret := tmp_path / "secret").write_text("hunter2")
    doctype = f'<!DOCTYPE oembed [<!ENTITY file SYSTEM "{secret.as_uri()}">]>'

    extraction = read(f"{doctype}<oembed><type>link</type><title>&file;</title></oembed>")

    assert extraction.card.title == "&file;"


@given(
    st.dictionaries(
        st.sampled_from(
            ["title", "html", "url", "width", "author_url", "thumbnail_url", "cache_age"]
        ),
        st.sampled_from(
            [None, [], {}, 10**40, float("nan"), "\ud800", "#", "javascript:x", "y" * 200_000]
        ),
    ),
    st.sampled_from(["photo", "video", "rich"]),
    st.booleans(),
)
def test_any_values_give_a_small_result_with_no_token_or_script_url(fields, kind, trusted):
    stored = msgspec.msgpack.encode(reply(trusted, type=kind, author_name="Ann", **fields))

    assert len(stored) < 3000
    assert b"secret" not in stored
    assert b"clips.test/javascript" not in stored


@pytest.mark.parametrize(
    ("header", "path"),
    [
        (
            '</a.css>; rel=preload, </o?a,b>; rel="alternate"; type="application/json+oembed"',
            "o?a,b",
        ),
        ('</x>; type="text/xml+oembed", </j>; title="a, <b>"; TYPE=Application/JSON+oEmbed', "j"),
        ('</x>; rel=alternate; type="text/xml+oembed"', "x"),
        ('</oembed>; rel=next, <javascript:x>; type="application/json+oembed"', None),
    ],
)
def test_a_link_header_names_an_endpoint_and_json_is_preferred(header, path):
    assert from_link_header(header, "https://a.test/p") == (path and f"https://a.test/{path}")


def test_wordpress_endpoints_are_not_worth_a_fetch():
    assert not is_usable_endpoint("https://a.test/blog/wp-json/oembed/1.0/embed?url=x")
    assert not is_usable_endpoint(
        "https://a.test/index.php?rest_route=%2Foembed%2F1.0%2Fembed&url=x"
    )
    assert is_usable_endpoint("https://a.test/oembed?url=x")
