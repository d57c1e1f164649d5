import re

import pytest

from tests.workers.extract.reading import PARAGRAPHS, PROSE, article, linked, page, tags

LINKS = "".join(f'<li><a href="/{n}">Another story, number {n}</a></li>' for n in range(9))
CHATTER = "<p>I have grown pears for thirty years and I do not agree with a word of this.</p>" * 9
SUMMARY = (
    "Winter is the time to shape a pear tree, and an afternoon with a sharp saw is all it takes."
)


def story(inside=PROSE, head=""):
    return page(
        f"<title>Pruning pear trees</title>{head}",
        f"""<nav><ul>{LINKS}</ul></nav><div class="has-sidebar">
        <article><h1>Pruning pear trees</h1><div class="text">{inside}</div></article>
        <aside>{CHATTER[:200]}</aside><div id="comments">{CHATTER}</div></div>
        <footer><p>All of this is the work of the orchard and may not be copied.</p></footer>""",
    )


def test_the_content_is_the_article_in_one_div_and_nothing_else():
    extras = f"""<div class="share-bar">Share this with a friend</div><p hidden>Unseen words</p>
        <p>Advertisement</p><h3>More from us</h3><ul>{LINKS}</ul><script>track()</script>"""
    content = article(story(PROSE + extras)).content
    assert re.sub(r">\s+<", "><", content) == f"<div>{PROSE}</div>"


def test_the_content_keeps_structure_links_and_pictures():
    rich = """<h2 id=a>Tools</h2><ul><li>A <em>sharp</em> saw</li></ul><pre>cut()\n  rest()</pre>
        <p>See <a href="../saws" class=x>saws</a> for the kinds that suit old wood.</p>
        <figure><img data-src="/saw.jpg" alt=x></figure>
        <table><tr><td>Age</td><td>Cuts</td></table>"""
    content = article(story(PROSE + rich + PROSE)).content
    for part in (
        "<h2>Tools</h2><ul><li>A <em>sharp</em> saw</li></ul>",
        "<pre><code>cut()\n  rest()</code></pre>",
        '<a href="https://orchard.test/saws">saws</a>',
        '<img src="https://orchard.test/saw.jpg" alt="x">',
        "<td>Age</td><td>Cuts</td>",
    ):
        assert part in content


def test_nothing_in_the_content_can_run():
    attack = """<p onclick="alert(1)" style="x">Some words,
        <a href=" javascript:alert(1)">a link</a>,
        &lt;script&gt; and <img src=x onerror=alert(1)><svg onload=alert(1)></svg> a few more.</p>
        <iframe srcdoc="<script>alert(1)</script>"></iframe><math><style><img onerror=alert(1)>"""
    content = article(story(PROSE + attack)).content
    assert "alert" not in content
    assert "&lt;script&gt;" in content


def test_a_summary_above_the_body_is_its_lead():
    found = article(page("", f"<h1>Pears</h1><p>{SUMMARY}</p><div>{PROSE * 3}</div>"))
    assert found.lead == f"<p>{SUMMARY}</p>"
    assert found.description == SUMMARY


def test_a_declared_description_is_left_to_the_card():
    found = article(story(head=tags(description="Cut in winter.")))
    assert (found.description, found.lead) == (None, f"<p>{PARAGRAPHS[0]}</p>")


@pytest.mark.parametrize(
    "body",
    [
        "<p>Notes from the workshop.</p>",
        f"<ul>{LINKS}</ul>",
        f'<div><h2><a href="/a">A story</a></h2><p>{SUMMARY}</p></div>' * 12,
    ],
)
def test_a_page_that_is_no_article_has_no_content(body):
    found = article(page("<title>Orchard</title>", body))
    assert (found.content, found.lead, found.keywords) == (None, None, {})


@pytest.mark.parametrize(
    ("declared", "shown", "title"),
    [
        (
            "How to prune pear trees (2024)",
            "How to prune your pear trees",
            "How to prune your pear trees",
        ),
        (
            "Pruning pear trees",
            "<span>Garden</span> <span>Pruning pear trees</span>",
            "Pruning pear trees",
        ),
        ("Pruning pear trees", "Welcome to our garden pages", None),
    ],
)
def test_only_a_headline_like_the_declared_title_takes_its_place(declared, shown, title):
    assert article(page(tags(og_title=declared), f"<h1>{shown}</h1>{PROSE}")).title == title


def test_keywords_are_lower_case_and_ranked():
    keywords = article(story(PROSE * 2)).keywords
    assert len(keywords) == 10
    assert list(keywords.values()) == sorted(keywords.values(), reverse=True)
    assert {"pear", "tree"} <= keywords.keys()
    assert "the" not in keywords


GERMAN = "<p>Die Birnen werden im Winter geschnitten, wenn der Baum nicht mehr im Saft ist.</p>" * 6


@pytest.mark.parametrize(
    ("html", "language"),
    [
        ('<html lang="pt-BR"><p>Olá', "Portuguese"),
        (page(tags(og_locale="ja_JP")), "Japanese"),
        (story(), "English"),
        (f'<html lang="en-US"><body>{GERMAN}', "German"),
        ('<html lang="{{lang}}"><p>Hm', None),
    ],
)
def test_the_language_has_its_english_name(html, language):
    assert article(html).language == language


def test_players_in_the_text_are_listed_and_other_frames_are_not():
    frames = """<iframe src="//video.test/embed/7" width=560 height=315></iframe>
        <iframe src="https://ads.test/slot"></iframe><video><source src="/cut.mp4"></video>"""
    first, second = article(story(PROSE + frames)).embeds
    assert 'src="https://video.test/embed/7"' in first.html
    assert "sandbox" in first.html
    assert second.html.startswith("<video")


def test_the_favicon_is_the_declared_one_or_the_usual_one():
    icons = '<link rel="icon" href="a.svg"><link rel="Shortcut Icon" href="a.png">'
    assert article(page(icons)).favicon_url == "https://orchard.test/notes/a.png"
    assert article(page()).favicon_url == "https://orchard.test/favicon.ico"


def test_app_links_are_grouped_by_platform():
    head = tags(
        al_ios_url="pears://1",
        al_ios_app__store__id="12",
        al_web_url="javascript:alert(1)",
        twitter_app_id_googleplay="test.pears",
    )
    found = article(page(head + '<link rel=alternate href="android-app://test.pears/p/1">'))
    assert found.app_links == [
        {"namespace": "ai", "type": "ios", "url": "pears://1", "app_store_id": "12"},
        {"namespace": "twitter", "type": "googleplay", "id": "test.pears"},
        {"namespace": "google", "type": "android", "package": "test.pears", "path": "p/1"},
    ]


def test_tags_are_listed_as_they_stand():
    head = tags(
        keywords="a, b,", og_site__name="Fruit", og_image="/a", og_image_width="8", og_x="y"
    )
    head += '<link rel=canonical href="/c"><link rel=alternate type="application/rss+xml" href=/f>'
    found = article(page(head, '<a rel="tag" href="/t">Fruit</a><a rel="me" href="/me">Me</a>'))
    assert found.open_graph == {
        "site_name": "Fruit",
        "image": "https://orchard.test/a",
        "image_width": 8,
    }
    assert found.meta == {
        "content_type": "text/html; charset=utf-8",
        "keywords": ["a", "b"],
        "rss": "https://orchard.test/f",
        "canonical": "https://orchard.test/c",
    }
    assert found.microformats == {
        "tags": {"Fruit": "https://orchard.test/t"},
        "xfn": {"me": [{"href": "https://orchard.test/me", "title": "Me"}]},
    }


def test_an_event_has_its_time_and_its_place():
    event = """{"@type": "MusicEvent", "name": "Wassail", "startDate": "2024-01-17T19:00+01:00",
        "location": {"name": "The barn", "address": {"addressLocality": "Perry"},
        "geo": {"latitude": 52.1, "longitude": "NaN"}}}"""
    found = article(page(linked(event)))
    assert found.event == {"title": "Wassail", "start": 1705514400000, "offset": 3_600_000}
    assert found.place == {"title": "The barn", "locality": "Perry", "latitude": 52.1}
