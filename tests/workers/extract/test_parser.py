"""What the parser does with hostile markup, and which parts of a page are parsed."""

import subprocess
import sys

import pytest

from tests.workers.extract.reading import PARAGRAPHS, PROSE, URL, UTF_8, article, card, linked, page
from unfurld.workers.extract.data_types import Document
from unfurld.workers.extract.dom import ancestors
from unfurld.workers.extract.parser import parse

CROWD = " ".join(f"a{n}" for n in range(20_000))


def tree(html):
    return parse(Document(URL, UTF_8, html.encode()), scripting=True)


def test_thousands_of_attributes_hide_nothing_after_them():
    assert tree(f"<p {CROWD}><h1>After</h1>").find("h1").text == "After"


def test_the_content_of_a_template_is_not_part_of_the_page():
    parsed = tree("<template><h1>Hidden</h1></template><h1>Shown</h1>")

    assert [heading.text for heading in parsed.select("h1")] == ["Shown"]


MEASURE_MEMORY = """
import re, sys
from unfurld.workers.extract.data_types import Document
from unfurld.workers.extract.parser import parse
parse(Document("https://a.test/", "text/html", sys.stdin.buffer.read()), scripting=True)
print(re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1])
"""
COPIED = {
    "many elements": "".join(f"<b a={n}>" for n in range(3000)),
    "upper case": "".join(f"<FONT\na={n}>" for n in range(3000)),
    "hidden end tags": "".join(f'<b a="{n}></b>">' for n in range(3000)),
    "a long value": f'<i class="{"x" * 300_000}">',
    "a long link": f'<a href="{"x" * 300_000}">',
}


@pytest.mark.skipif(sys.platform != "linux", reason="It reads the peak memory from /proc.")
@pytest.mark.parametrize("name", COPIED)
def test_unclosed_formatting_elements_do_not_multiply_into_gigabytes(name):
    html = "<p>" + COPIED[name] + "<p>x" * 4000
    command = [sys.executable, "-c", MEASURE_MEMORY]

    kilobytes = subprocess.run(command, input=html.encode(), capture_output=True, check=True).stdout

    assert int(kilobytes) < 250_000


def test_endless_nesting_is_cut_short_and_what_came_before_is_kept():
    parsed = tree("<h1>Before</h1>" + "<div>" * 500_000)

    assert parsed.find("h1").text == "Before"
    assert len(divs := parsed.select("div")) < 120_000
    assert len(ancestors(divs[-1])) <= 512


def test_a_long_ordinary_page_is_parsed_to_its_end():
    assert len(tree("<p>A <b>row</b></p>" * 10_000).select("p")) == 10_000


def test_text_that_looks_like_a_tag_is_kept():
    head = linked('{"@type": "Article", "headline": "Why i<n; and a<b matter"}')

    assert card(page(head)).card.title == "Why i<n; and a<b matter"


def test_thousands_of_unclosed_tags_lose_no_text():
    assert PARAGRAPHS[-1] in article(page(body="<div><font>" * 1500 + PROSE)).content


def test_metadata_at_the_end_of_a_long_page_is_found():
    body = f"<h1>Pears</h1>{PROSE}{'<hr>' * 1000}<meta property=og:image content=/late.jpg>"

    assert card(page(body=body)).candidates[0].url == "https://orchard.test/late.jpg"


def test_an_image_far_below_the_lead_is_no_thumbnail():
    body = f"<h1>Pears</h1>{PROSE}{'<hr>' * 1000}<img src=/teaser.jpg>"

    assert not card(page(body=body)).candidates
    assert not card(page(body=body + linked("{}"))).candidates


def test_a_headline_in_a_script_does_not_start_the_lead():
    script = "<script>show('<h1>Hello</h1><img src=/script.jpg>')</script>"
    body = f"{script}{'<hr>' * 1000}<h1>Pears</h1><img src=/lead.jpg>{PROSE}"

    assert [image.url for image in card(page("<title>A</title>", body)).candidates] == [
        "https://orchard.test/lead.jpg"
    ]


def test_noscript_is_read_only_if_the_page_is_empty_without_it():
    post = f'<noscript><h1>Pears</h1><b itemprop="author">Ada Lind</b>{PROSE * 10}</noscript>'

    assert [author.name for author in article(page(body=post)).authors] == ["Ada Lind"]
    assert not article(page(body=PROSE * 2 + post)).authors
