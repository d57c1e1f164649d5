"""A card's author and date, where only the body has them."""

import pytest

from tests.workers.extract.reading import PROSE, URL, UTF_8, card, linked, page, tags
from unfurld.workers.extract.card import read_head
from unfurld.workers.extract.card.page import without_long_code
from unfurld.workers.extract.data_types import Document

MAY_4 = 1683158400000
TITLE = "Pruning pear trees"
FULL = tags(og_title=TITLE, og_description="Cut in winter.", og_image="/pear.jpg")
MENU = "<nav>" + '<a href="/x">A section of the site</a>' * 300 + "</nav>"
STORY = '{"@type": "Article", "author": {"name": "Ada Lind"}, "datePublished": "2023-05-04"}'
STAMP = '<time datetime="2023-05-04">4 May 2023</time>'
SIGNED = f'<a class="author" rel="author" href="/author/bo">Bo Ek</a> {STAMP}'


def story(top="", bottom="", before="", head=FULL):
    heading = f"<h1>Orchard</h1>{MENU}{before}<article><h1>{TITLE}</h1>"
    return page(head, f"{heading}{top}{PROSE * 20}{bottom}</article>{MENU}")


def byline(html, **options):
    found = card(html, **options).card
    return [author.name for author in found.authors], found.published


@pytest.mark.parametrize("head", [FULL, f"<title>{TITLE}</title>"], ids=["whole", "partial"])
@pytest.mark.parametrize(
    "parts",
    [
        {"bottom": linked('{"@type": "BreadcrumbList"}') + linked(STORY)},
        {"before": linked(STORY), "top": SIGNED},
        {"top": f'<p>By <a href="/ada">Ada Lind</a></p>{STAMP}'},
        {"top": f'<div class="post-byline">Ada Lind</div>{STAMP}'},
        {"top": f'{STAMP}<a href="/authors/ada">Ada Lind</a>'},
        {"top": f'<a class="username" href="/u/1">Ada Lind</a>{STAMP}'},
        {"bottom": tags(article_author="Ada Lind", article_published__time="2023-05-04")},
        {
            "bottom": '<p itemprop="author" itemscope itemtype="https://schema.org/Person">'
            '<b itemprop="name">Ada Lind</b></p>'
            '<meta itemprop="datePublished" content="2023-05-04">'
        },
    ],
    ids=range(8),
)
def test_the_author_and_the_date_are_found_in_the_body(head, parts):
    assert byline(story(head=head, **parts)) == (["Ada Lind"], MAY_4)


@pytest.mark.parametrize(
    "parts",
    [
        {"top": f'<section class="comments">{SIGNED}</section>'},
        {"top": f"<figure><img><figcaption>By Bo Ek, {STAMP}</figcaption></figure>"},
        {"top": "<p>By the river, the trees stood bare.</p>"},
        {"before": f"<aside>{SIGNED}</aside>"},
        {"bottom": f"<aside>{SIGNED}</aside>"},
        {"bottom": f"<!-- {linked(STORY)} -->"},
        {"bottom": f"<script>show('{tags(author='Bo Ek')}')</script>"},
        {
            "bottom": '<div itemscope itemtype="https://schema.org/Comment">'
            '<b itemprop="author">Bo Ek</b>'
            '<meta itemprop="datePublished" content="2023-05-04"></div>'
        },
        {"bottom": '<ol class="comment-list"><li><b itemprop="author">Bo Ek</b></ol>'},
        {"bottom": linked('{"@type": "Article", "author": "The Orchard"}')},
    ],
    ids=range(10),
)
def test_another_persons_name_or_date_is_not_taken(parts):
    assert byline(story(**parts)) == ([], None)


def test_what_the_head_declares_is_kept():
    head = FULL + tags(author="Bo Ek", og_type="article")
    assert byline(story(head=head, bottom=linked(STORY))) == (["Bo Ek"], MAY_4)


def test_a_headline_that_is_worded_differently_still_leads_to_its_byline():
    html = page(FULL, "<h1><a href=/>Orchard</a></h1><main><h1>Cut now</h1><p>By Ada Lind</p>")
    assert byline(html) == (["Ada Lind"], None)


@pytest.mark.parametrize(
    ("headline", "title"), [(TITLE, TITLE), (f"{TITLE} - Guides", f"{TITLE} - Guides")]
)
def test_the_headline_shows_whether_a_titles_last_part_is_a_section(headline, title):
    head = tags(og_title=f"{TITLE} - Guides") + FULL + linked(STORY)
    assert card(page(head, f"{MENU}<h1>{headline}</h1>{PROSE}")).card.title == title


def test_a_byline_is_decoded_as_the_head_says():
    html = story(head=f'<meta charset="koi8-r">{FULL}', top="<p class=x>By Ада Линд</p>")
    assert byline(html.encode("koi8-r"), content_type="text/html")[0] == ["Ада Линд"]


@pytest.mark.parametrize(
    ("head", "url", "is_read"),
    [
        ("", URL, True),
        (tags(author="Ada Lind", og_type="article"), URL, True),
        (tags(author="Ada Lind", article_published__time="2023-05-04"), URL, False),
        (linked('{"@type": "NewsArticle"}'), URL, False),
        (tags(og_type="product"), URL, False),
        ("", "https://orchard.test/", False),
    ],
)
def test_the_body_is_read_only_if_it_is_likely_to_add_something(head, url, is_read):
    found = read_head(Document(url, UTF_8, (FULL + head).encode()))
    assert (found.needs_body, found.needs_byline) == (False, is_read)


CODE = "a { b: c } " * 100


def test_long_scripts_and_styles_are_emptied_before_a_head_is_parsed():
    head = f"<style media=all>{CODE}</style>{FULL}<script>if (a<b) {CODE}</script>"
    assert without_long_code(head.encode()).decode() == head.replace(CODE, "").replace(
        "if (a<b) ", ""
    )


@pytest.mark.parametrize(
    "head",
    [
        linked(f'{{"text": "{CODE}"}}'),
        f"<title>The <style> tag</title>{FULL * 9}<style></style>",
        f"{tags(description='The <script> tag')}{FULL * 9}<script></script>",
        f"<!-- <script> -->{FULL * 9}<script></script>",
        f"<script>{CODE}",
    ],
    ids=range(5),
)
def test_no_metadata_is_lost_with_them(head):
    assert without_long_code(head.encode()).decode() == head
