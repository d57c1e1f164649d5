"""Tests `content_format`, which converts the one stored HTML of an article."""

import pytest

from unfurld.frontends.render import render_one
from unfurld.frontends.resolve.lookup import Resolved
from unfurld.records import Article, Card, Record, Redirects

URL = "https://orchard.test/pears"


def convert(html, content_format):
    record = Record(url=URL, kind="html", card=Card(), article=Article(content=html))
    resolved = Resolved(record, Redirects(), "origin", 0, 0, ())
    return render_one("extract", URL, resolved, f"content_format={content_format}")["content"]


@pytest.mark.parametrize(
    ("html", "markdown", "text"),
    [
        ("<h2>Tools</h2><p>A <em>saw</em></p>", "## Tools\n\nA *saw*", "Tools\n\nA saw"),
        ('<a href="https://a.test/b">Saws</a>', "[Saws](https://a.test/b)", "Saws"),
        ('<img src="https://a.test/i" alt="A saw">', "![A saw](https://a.test/i)", ""),
        ('<ol start="4"><li>Cut</li><li>Rest</li></ol>', "4. Cut\n5. Rest", "4. Cut\n5. Rest"),
        (
            '<pre><code class="language-c">a *b;\n\n  ```</code></pre>',
            "````c\na *b;\n\n  ```\n````",
            "a *b;\n\n  ```",
        ),
        (
            "<table><tr><th>A</th><th>B|C</th></tr><tr><td></td><td>1</td></tr></table>",
            "| A | B\\|C |\n| --- | --- |\n|  | 1 |",
            "A  B|C\n   1",
        ),
        (
            '<table><tr><th colspan="2">A</th><th>B</th></tr><tr><td rowspan="2">1</td><td>2</td>'
            "</tr><tr><td>3</td><td>4</td></tr></table>",
            "| A |  | B |\n| --- | --- | --- |\n| 1 | 2 |  |\n|  | 3 | 4 |",
            "A     B\n1  2  \n   3  4",
        ),
        ("<ruby>梨<rp>(</rp><rt>なし</rt><rp>)</rp></ruby>", "梨(なし)", "梨(なし)"),
        ('So <math alttext="a_1"><mi>a</mi><mn>1</mn></math>.', "So $`a_1`$.", "So a_1."),
        ('<math display="block"><mi>x</mi></math>', "```math\nx\n```", "x"),
        ("10<sup>2</sup>", "10^2^", "102"),
    ],
)
def test_each_structure_has_its_form_in_each_format(html, markdown, text):
    assert convert(html, "html") == html
    assert convert(html, "markdown") == markdown
    assert convert(html, "text") == text


def test_text_that_looks_like_markup_stays_text_in_markdown():
    html = "<p># &lt;img onerror=a&gt; [b](javascript:c) *d*</p>"

    assert convert(html, "markdown") == (r"\# \<img onerror=a> \[b\](javascript:c) \*d\*")


@pytest.mark.parametrize(
    "rows",
    [
        '<tr><td colspan="99" rowspan="99">a</td></tr>' * 1000,
        "<tr>" + "<td>a</td>" * 1000 + "</tr>" + "<tr><td>a</td></tr>" * 1000,
        "<tr><td>" + "a " * 10_000 + "</td><td>b</td></tr>" + "<tr><td>a</td><td>b</td></tr>" * 999,
    ],
    ids=["merged", "uneven", "wide"],
)
@pytest.mark.parametrize("content_format", ["markdown", "text"])
def test_padding_a_table_does_not_multiply_its_size(rows, content_format):
    assert len(convert(f"<table>{rows}</table>", content_format)) < 2 * len(rows)


@pytest.mark.parametrize("content_format", ["html", "markdown", "text"])
def test_a_page_without_content_has_none_in_any_format(content_format):
    assert convert(None, content_format) is None
