"""Titles lose the site's name, and a brand or a tagline is no title."""

import pytest

from tests.workers.extract.reading import PROSE, article, card, linked, page, tags

REST = tags(og_description="Cut in winter.", og_image="/pear.jpg")


def title_of(head, h1=None, url="https://orchard.test/notes/pears"):
    return card(page(head + REST, f"<h1>{h1}</h1>{PROSE}" if h1 else PROSE), url).card.title


@pytest.mark.parametrize(
    ("declared", "site", "title"),
    [
        ("梨树修剪方法_园艺频道_果园在线", "果园在线", "梨树修剪方法"),
        ("冬季梨树修剪的三种方法_园艺_果园网", "", "冬季梨树修剪的三种方法"),
        ("梨树修剪方法-果园在线", "果园在线", "梨树修剪方法"),
        ("冬季梨树修剪的方法！-果园网", "", "冬季梨树修剪的方法！"),
        ("梨树修剪方法丨果园在线", "果园在线", "梨树修剪方法"),
        ("【果园在线】梨树修剪方法", "果园在线", "梨树修剪方法"),
        ("梨の木を冬に剪定する方法：果樹園通信", "果樹園通信", "梨の木を冬に剪定する方法"),
        ("梨の木を冬に剪定する方法（果樹園通信）", "果樹園通信", "梨の木を冬に剪定する方法"),
        ("배나무 가지치기 방법 : 과수원", "과수원", "배나무 가지치기 방법"),
        ("Обрезка груши — Садовод", "Садовод", "Обрезка груши"),
        ("تقليم الكمثرى \u200f- البستان", "البستان", "تقليم الكمثرى"),
        ("नाशपाती की छँटाई | बाग़", "बाग़", "नाशपाती की छँटाई"),
        ("Pruning pears * Fruit Weekly * by Ada", "Fruit Weekly", "Pruning pears"),
        ("Pruning pears | RFS", "Royal Fruit Society", "Pruning pears"),
        ("Pruning pears | The latest from Fruit Weekly", "Fruit Weekly", "Pruning pears"),
        ("Pruning pears |", "", "Pruning pears"),
    ],
)
def test_the_sites_name_is_removed_in_every_script(declared, site, title):
    assert title_of(tags(og_title=declared, og_site__name=site)) == title


@pytest.mark.parametrize(
    ("title", "site"),
    [
        ("北京-上海高铁今日开通", "果园在线"),
        ("北京—上海", "果园在线"),
        ("详解构造函数__初始化", "果园在线"),
        ("如何使用变量user_name", "果园在线"),
        ("专访：梨树的一年", "果园在线"),
        ("Ростов-на-Дону встречает весну", "Дону"),
        ("Why snake_case beats kebab-case", "case"),
        ("Review: Fruit Weekly", "Fruit Weekly"),
        ("Ten years on - why I left Fruit Weekly", "Fruit Weekly"),
        ("A farewell - Leaving Fruit Weekly", "Fruit Weekly"),
        ("Pears - UK", "Fruit Weekly"),
    ],
)
def test_a_mark_within_a_title_is_no_separator(title, site):
    assert title_of(tags(og_title=title, og_site__name=site)) == title


@pytest.mark.parametrize(
    ("head", "h1"),
    [
        (tags(og_title="The Orchard") + "<title>Pruning pears</title>", None),
        (tags(og_title="Fruit Co") + "<title>Pruning pears | Fruit Co</title>", "Pruning pears"),
        (tags(og_title="Orchard") + "<title>Orchard | Pruning pears</title>", "Pruning pears"),
        (tags(og_title="Orchard") + "<title>Orchard</title>", "Pruning pears"),
        (tags(og_title="Orchard – Grow your own") + "<title>Pruning pears</title>", None),
        (
            tags(og_title="Grow your own")
            + linked('{"@type": "WebSite", "description": "Grow your own"}')
            + "<title>Pruning pears</title>",
            None,
        ),
        (
            linked(
                '{"@type": "Article", "name": "Pruning pears", "headline": "cutting pears back"}'
            )
            + "<title>Pruning pears - Openpedia</title>",
            "Pruning pears",
        ),
        (
            linked('{"@type": "Article", "headline": "A winter job in the garden"}')
            + "<title>Pruning pears</title>",
            "Pruning pears",
        ),
        (
            tags(og_title="Pruning pears: 9 tips you need")
            + linked('{"@type": "Article", "headline": "Pruning pears"}'),
            None,
        ),
        (
            tags(og_title="Pruning pears - Guides")
            + linked('{"@type": "Article", "headline": "Pruning pears"}'),
            None,
        ),
    ],
)
def test_a_brand_a_tagline_or_a_section_gives_way_to_the_pages_own_title(head, h1):
    assert title_of(head, h1) == "Pruning pears"


@pytest.mark.parametrize(
    ("head", "h1", "url", "title"),
    [
        ("<title>Welcome</title>", "Welcome", "https://orchard.test/", "Orchard"),
        ("<title>Welcome</title>", "Welcome", "https://orchard.test/en/", "Orchard"),
        ("<title>Orchard - grow your own</title>", "Orchard", "https://orchard.test/a", "Orchard"),
        ("<title>Pruning pears</title>", "Pruning pears", "https://orchard.test/a", "Cut now"),
        ("<title>Fruit Co Weekly | Pears</title>", "Pears", "https://orchard.test/a", "Pears"),
    ],
)
def test_a_declared_title_that_is_meant_stays(head, h1, url, title):
    assert title_of(tags(og_title=title) + head, h1, url) == title


def test_a_word_that_json_ld_lacks_stays_in_the_title():
    head = tags(og_title="Easy pear tart") + linked('{"@type": "Recipe", "name": "pear tart"}')
    assert title_of(head) == "Easy pear tart"


def test_a_declared_subtitle_stays_although_the_headline_lacks_it():
    title = "Pruning pear trees - a short guide"
    assert card(page(tags(og_title=title), "<h1>Pruning pear trees</h1>")).card.title == title


def test_a_json_ld_headline_beats_a_generic_title_tag():
    head = linked('{"@type": "Article", "headline": "Pruning pears"}') + "<title>Blog</title>"
    assert title_of(head, "Pruning pears") == "Pruning pears"


def test_the_name_of_a_book_does_not_replace_its_chapters_title():
    html = page(
        "<title>Pruning - The Big Book of Pears</title>",
        f"<h1>The Big Book of Pears</h1><main><h2>Pruning</h2>{PROSE}</main>",
    )
    assert article(html).title == "Pruning"


def test_rejected_values_are_listed_once_with_a_reason():
    head = tags(og_title="Orchard", twitter_title="Orchard", og_description="{{ summary }}")
    head += tags(author="admin", article_published__time="1970-01-01T00:00:00Z")
    rejected = card(page(f"<title>Pruning pears</title>{head}", PROSE)).card.rejected
    assert [(each.field, each.rule, each.value) for each in rejected] == [
        ("title", "og:title", "Orchard"),
        ("description", "og:description", "{{ summary }}"),
        ("authors", "author", "admin"),
        ("published", "article:published_time", "1970-01-01T00:00:00Z"),
    ]
    assert "site's name" in rejected[0].reason


def test_rejections_are_bounded_and_an_ordinary_page_has_none():
    head = "".join(tags(og_title=f"%%title{n}%%") for n in range(20))
    assert len(card(page(head)).card.rejected) == 3
    assert card(page(tags(og_title="Pears", author="Ada Lind") + REST)).card.rejected == []


@pytest.mark.parametrize(
    ("headline", "head", "title"),
    [
        ("Pruning pears", tags(og_title="Greenleaf - Fruit for all") + REST, "Pruning pears"),
        ("Pruning pears", tags(og_title="Winter work - a guide"), "Winter work - a guide"),
        ("Pears", linked('{"@type": "Article", "name": "Pears"}'), "Pears"),
    ],
)
def test_the_end_of_the_title_tag_is_a_brand_if_the_headline_is_the_rest(headline, head, title):
    html = page(f"<title>{headline} - Greenleaf</title>{head}", f"<h1>{headline}</h1>")

    assert card(html).card.title == title
