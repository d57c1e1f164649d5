"""Tests rendering directly, with records and hosts that a farm on loopback cannot produce."""

from urllib.parse import parse_qsl, urlsplit

import lxml.html
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.frontends.api.conftest import FRAMES, PUBLIC
from unfurld.errors import Failure
from unfurld.frontends.access.signed_urls import Signer
from unfurld.frontends.endpoints.openapi import RENDER_PARAMETERS
from unfurld.frontends.render import RENDERERS, render_one
from unfurld.frontends.resolve.lookup import Resolved
from unfurld.records import Article, Card, Embed, Record, Redirects
from unfurld.settings.api import ApiSettings

URL = "https://video.example/1"


def render(card, url=URL, query="", endpoint="oembed"):
    record = Record(url=url.partition("#")[0], kind="html", card=card)
    return render_one(endpoint, url, Resolved(record, Redirects(), "origin", 0, 0, ()), query)


def player(source="https://player.example/1", **fields):
    html = f'<iframe class="embedly-embed" style="border:0" src="{source}"></iframe>'
    return Card(embed=Embed(type="video", html=html, **fields))


def iframe(reply):
    return lxml.html.fromstring(reply["html"])


@pytest.mark.parametrize(
    ("host", "name"),
    [
        ("www.geek.com", "Geek"),
        ("news.bbc.co.uk", "Bbc"),
        ("blog.t3n.de", "T3n"),
        ("xn--bcher-kva.example", "Bücher"),
        ("intranet", "Intranet"),
        ("[::1]", "[::1]"),
    ],
)
def test_a_site_with_no_name_is_named_for_its_domain(host, name):
    assert render(Card(), f"https://{host}/")["provider_name"] == name


def test_autoplay_replaces_the_player_s_own_argument():
    card = player("https://player.example/?autoplay=false&amp;v=1#x", autoplay="autoplay=true")
    started = iframe(render(card, query="autoplay=1"))

    assert started.get("src") == "https://player.example/?v=1&autoplay=true#x"
    assert started.get("allow") == "autoplay"


@pytest.mark.parametrize(
    ("seek", "fragment", "ending"),
    [("start={}", "t=1h2m3s", "?start=3723"), ("#t={}s", "t=90", "#t=90s"), ("s={}", "top", "")],
)
def test_the_caller_s_fragment_says_where_to_start(seek, fragment, ending):
    reply = render(player(seek=seek), f"{URL}#{fragment}")

    assert iframe(reply).get("src") == f"https://player.example/1{ending}"


def test_nostyle_and_secure_alter_the_player():
    altered = iframe(render(player("http://player.example/1"), query="nostyle=1&secure=1"))

    assert (altered.get("style"), altered.get("src")) == (None, "https://player.example/1")


def test_a_player_of_unknown_width_takes_the_maximum_and_keeps_its_height():
    reply = render(player(height=152), query="maxwidth=300")

    assert (reply["width"], reply["height"], iframe(reply).get("width")) == (300, 152, "300")


def test_secure_and_frame_reach_inside_an_article(tmp_path):
    content = '<div><img src="http://images.example/?a=1&amp;b=2"></div>'
    article = Article(content=content, embeds=[player(height=90).embed])
    resolved = Resolved(
        Record(url=URL, kind="html", card=Card(), article=article), Redirects(), "", 0, 0, ()
    )
    addresses = {
        "public_url": PUBLIC,
        "frame_url": FRAMES,
        "signing_secret": "a shared secret text",
    }
    one_box, another = (Signer(ApiSettings(**addresses), tmp_path / name) for name in "ab")

    reply = render_one("extract", URL, resolved, "secure=1&frame=1", one_box)

    image = dict(parse_qsl(urlsplit(lxml.html.fromstring(reply["content"])[0].get("src")).query))
    assert image["url"] == "http://images.example/?a=1&b=2"
    assert another.verifies("/1/display", image)
    frame = iframe(reply["embeds"][0])
    assert "&embed=1&" in frame.get("src")
    assert frame.get("allow") == "autoplay; encrypted-media; fullscreen; picture-in-picture"


def test_an_abbreviation_does_not_end_a_sentence():
    text = "We met Dr. Marsh of the U.S. Navy at noon. Then we left."

    assert render(Card(description=text), query="words=3")["description"].endswith("noon.")


@given(st.text(min_size=1), st.integers(1, 200))
def test_chars_is_never_exceeded(text, chars):
    assert len(render(Card(description=text), query=f"chars={chars}")["description"]) <= chars


@given(*[st.integers(1, 5000)] * 4)
def test_a_player_fits_both_maximums_and_never_grows(width, height, maxwidth, maxheight):
    query = f"maxwidth={maxwidth}&maxheight={maxheight}"
    reply = render(player(width=width, height=height), query=query)

    assert 1 <= reply["width"] <= min(width, maxwidth)
    assert 1 <= reply["height"] <= min(height, maxheight)


@given(
    st.dictionaries(
        st.sampled_from(RENDER_PARAMETERS.split()), st.text("01-+%uD8fe²٣ ", max_size=8), max_size=3
    ),
    st.text("<>\"'= /iframe", max_size=40),
    st.sampled_from(sorted(RENDERERS)),
)
def test_any_arguments_give_a_reply_or_a_400(arguments, html, endpoint):
    card = Card(description="One. Two.", embed=Embed(type="rich", html=html, width=9, height=9))
    query = "&".join(f"{name}={value}" for name, value in arguments.items())
    try:
        assert URL in render(card, query=query, endpoint=endpoint).values()
    except Failure as failure:
        assert failure.status == 400
