"""Descriptions hold no markup or footnote marks, and fall back to the lead paragraph."""

from html import escape

import pytest

from tests.workers.extract.reading import PARAGRAPHS, PROSE, card, page, tags

LEAD = "A pear is a fruit that grows on a tree in an orchard, and ripens in the autumn."
LINKED_LEAD = (
    "<p>A <b>pear</b> is a <a href=/f>fruit that grows</a> on a <a href=/t>tree in an orchard</a>,"
    " and <a href=/r>ripens in the autumn</a>.</p>"
)


def declared(text):
    return card(page(tags(og_description=escape(text)))).card.description


def lead(body):
    return card(page("<title>Pear</title>", f"<main><h1>Pear</h1>{body}</main>")).card.description


@pytest.mark.parametrize(
    ("text", "description"),
    [
        ('Cut in winter. <a class="more" href="/p">Read More</a>', "Cut in winter."),
        ("Cut in <strong>late</strong> winter.<br>Not in May.", "Cut in late winter. Not in May."),
        ('<p>Cut in winter, says <a href="https://orch', "Cut in winter, says"),
        ("&lt;p&gt;Cut &amp; burn.&lt;/p&gt;", "Cut & burn."),
        ("Menu &gt; Trees -&gt; Save", "Menu > Trees -> Save"),
        ('[caption id="a1"]A pear[/caption] Cut in winter.', "A pear Cut in winter."),
        ("Cut in [winter](https://orchard.test/w).", "Cut in winter."),
        ("Cut in winter.[1][2] Not in May.[citation needed]", "Cut in winter. Not in May."),
    ],
)
def test_markup_is_removed(text, description):
    assert declared(text) == description


@pytest.mark.parametrize(
    "text",
    [
        "Why <dialog> beats a <div>, if a < b and Vec<T> is empty",
        "The <b>bold</b> tag and the <br/> element",
        "In HTML, write &lt; for a less-than sign",
        "Read items[1] and f(x)[0] first [updated]",
    ],
)
def test_text_about_markup_stays(text):
    assert declared(text) == text


@pytest.mark.parametrize(
    "mark",
    [
        '<sup class="reference"><a href="#n1">[1]</a></sup><sup>[<i>who?</i>]</sup>',
        '<sup id="fnref:1"><a href="#fn:1">1</a></sup>',
        '<a href="#fn1"><sup>1</sup></a>',
        '<a role="doc-noteref" href="#fn1">*</a>',
    ],
)
def test_footnote_marks_are_removed_from_the_lead(mark):
    assert lead(f"<p>{LEAD.replace(' orchard', ' orchard' + mark)}</p>") == LEAD


def test_an_exponent_is_no_footnote_mark():
    assert lead(f"<p>{LEAD} It needs 9 m<sup>2</sup>.</p>") == f"{LEAD} It needs 9 m2."


@pytest.mark.parametrize(
    "box",
    [
        f"<table><tr><td><p>{PARAGRAPHS[3] * 2}</p>{'<tr><th>Kind<td>Fruit' * 300}</table>",
        f'<div class="infobox"><p>{PARAGRAPHS[3]}</p></div>',
        "<p>" + "<a href=/s>Another section of the site</a> | " * 4 + "</p>",
    ],
    ids=["table", "box", "links"],
)
def test_a_lead_full_of_links_beats_what_stands_above_it(box):
    assert lead(box + LINKED_LEAD + PROSE * 60) == LEAD


def test_a_page_that_is_laid_out_in_a_table_has_its_lead():
    assert lead(f"<table><tr><td>{PROSE}</table><p>{LEAD}</p>") == PARAGRAPHS[0]
