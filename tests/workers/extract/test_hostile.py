"""Pathological pages. Any super-linear work would run into the test's time limit."""

import json

import msgspec
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.workers.extract.reading import PROSE, card, linked, page, whole

MANY = 100_000
BODIES = {
    "nested": "<div>" * MANY + PROSE,
    "nested prose": "<div class=author>Some words that run on for long enough, 4 May 2023 "
    * 20_000,
    "nested inline": "<h1><a rel=author href=/a><b class=date><time>x" * 20_000,
    "siblings": "<p>A few words that are long enough to count.</p>" * MANY,
    "children": "<h1>Hostile</h1><p>" + "<b class=date>1</b>" * MANY,
    "images": "<figure><img src=/a.jpg>" * MANY,
    "metas": "<meta property=og:image content=/a><meta name=author content=A>" * 20_000,
    "attributes": "<p " + " ".join(f"a{n}=1" for n in range(MANY)) + ">",
    "meta attributes": "<meta " + " ".join(f"a{n}=1" for n in range(30_000)) + ">",
    "stray end tags": "<span>" * MANY + "</x>" * MANY,
    "nested formatting": "".join(f"<b a={n}>x" for n in range(MANY)),
    "formatting at the depth limit": "<div>" * 600
    + "".join(f"<b a={n}><table>" for n in range(MANY)),
    "overlapping tags": "<a " * MANY + "<a" * MANY + '<a b="' + "x" * 1_000_000,
    "comments": "<h1>Hostile</h1><p>" + "words<!---->" * MANY,
    "open tags": "<meta <link <script <svg <p " * MANY,
    "open links": "<link a_" * MANY,
    "open svgs": "<svg " * MANY,
    "open quotes": '<meta a="' * MANY,
    "open comments": "<!-- -" * MANY,
    "spaces": "<h1>Hostile</h1><p class=date>" + " " * 2_000_000 + "1",
    "one word": "<h1>" + "a" * 2_000_000 + "</h1><p>" + "1." * 500_000,
    "separators": '<meta name=title content="' + "a | " * MANY + '"><h1>' + "a - " * MANY,
    "long values": "".join(
        f'<meta name="{key}" content="{"<a " * 30_000}</p>">'
        for key in (
            "description",
            "author",
            "date",
            "keywords",
            "refresh",
            "og:site_name",
            "og:image",
        )
    ),
    "deep json": linked("[" * MANY) + linked('{"@graph":' * MANY),
    "wide json": linked(json.dumps([{"@type": "Article", "author": ["A B"] * 50}] * 500)),
    "circular json": linked(
        '{"@type": "Article", "@id": "a", "author": "a", "name": "a", "image": "a"}'
    ),
    "nested suspects": "<h1>Hostile</h1>" + PROSE + f"<div class=share>{PROSE}" * 3000,
    "nested sections": "<section id=sharing><h2>Sharing</h2><p>A few words of a section." * 3000,
    "nested tables": "<table><tr><th>A heading<td>Some words that run on for long enough" * 3000,
    "nested code": PROSE + "<pre><span class=lineno>1" * 3000,
    "nested formulas": PROSE + "<math><mrow>" * 3000 + "<mi>x",
    "nested posts": "<div class=post><b class=user>Al</b><time>1</time><p class=text>Some words "
    "that run on for long enough.</p>" * 3000,
    "controls": "<h1>Hostile\x01</h1><div>\x00\x0b&#1;&#xFFFF;&#xD800;" + PROSE + "<x:y\x02>",
}


@pytest.mark.parametrize("name", BODIES)
def test_a_hostile_page_gives_a_bounded_result_and_fails_no_rule(name, caplog):
    html = page('<meta property="og:title" content="Hostile">', BODIES[name])

    small, large = card(html), whole(html)

    assert small.card.title == "Hostile"
    assert len(msgspec.json.encode(small)) < 50_000
    assert len(msgspec.json.encode(large)) < 2_000_000
    assert not caplog.records


KEYS = """@type @id @graph @value name headline author image url publisher datePublished location
    address geo latitude startDate""".split()
VALUES = st.recursive(
    st.sampled_from([None, True, 1.5, 10**30, "", "Article", "Event", "Place", "a", "2024-01-02"]),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from(KEYS), inner),
    max_leaves=12,
)
PIECES = """<h1> </h1> <p> <div <article> <a href=/a> <time> <li> <table> <td> <img <form> <svg> >
    class=author class=date itemprop=author </div> </body> <frameset> By Ada 4.5.2023 \x01 " <!--"""
MARKUP = st.sampled_from([PROSE, *PIECES.split()])


@settings(derandomize=True, deadline=None, max_examples=200)
@given(
    st.sampled_from(["Article", "Event", "Store"]),
    st.dictionaries(st.sampled_from(KEYS), VALUES),
    st.lists(MARKUP, max_size=25).map(" ".join),
)
def test_any_markup_and_any_json_ld_can_be_read_and_stored(kind, node, body):
    html = page(linked(json.dumps(node | {"@type": kind})), body)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("logging.Logger.exception", lambda *failure: pytest.fail(str(failure)))
        assert msgspec.msgpack.encode([card(html), whole(html)])


@pytest.mark.parametrize("body", [b"", b" ", b"\x00\xff", b"<!-- -->", b"\xef\xbb\xbf"])
def test_an_empty_page_has_an_empty_card(body):
    assert card(body).card.title is None
    assert whole(body).article.content is None
