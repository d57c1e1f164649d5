"""Authors and publication dates."""

import pytest

from tests.workers.extract.reading import PROSE, article, card, linked, page, tags

MAY_4 = 1683158400000
HOUR = 3_600_000


def story(head="", top="", bottom="", after=""):
    return page(
        f"<title>Pears</title>{head}",
        f"<article><h1>Pears</h1>{top}{PROSE}{bottom}</article>{after}",
    )


def names(html):
    return [author.name for author in article(html).authors]


@pytest.mark.parametrize(
    "html",
    [
        story(
            linked(
                '{"@graph": [{"@type": "Person", "@id": "#a", "name": "No One"},'
                '{"@type": "Article", "author": {"@id": "#b"}},'
                '{"@id": "#b", "name": "Ada Lind"}]}'
            )
        ),
        story(
            linked('{"@type": "Article", "author": "#b"}')
            + linked('{"@id": "#b", "name": "Ada Lind"}')
        ),
        story(linked('[{"@type": ["NewsArticle"], "author": ["By Ada Lind"]}]')),
        story(linked('/*<![CDATA[*/{"@type": "BlogPosting", "author": "Ada Lind"}/*]]>*/')),
        story(linked('<!-- {"@type": "Article", "x": "a\nb", "author": "Ada Lind",}; -->')),
        story(
            linked("{broken")
            + linked('{"@type": "Article", "author": {"givenName": "Ada", "familyName": "Lind"}}')
        ),
        story(
            linked('{"@type": "WebPage", "mainEntity": {"@type": "Recipe", "author": "Ada Lind"}}')
        ),
        story(tags(article_author="https://social.test/ada", author="Ada Lind")),
        story('<meta name="DC.creator" content="Lind, Ada">'),
        story(top="<p itemprop=author itemscope>Our <span itemprop=name>Ada Lind</span></p>"),
        story(top='<a rel="author" href="/ada">Ada Lind</a>'),
        story(top="<p>By Ada Lind, Garden Correspondent</p>"),
        story(top="<p>4. Mai 2023 | von Ada Lind</p>"),
        story(top='<div class="byline">Ada Lind</div>', head=tags(author="Web Agency")),
        story(bottom="<p><b>Text:</b> Ada Lind</p>"),
    ],
    ids=range(15),
)
def test_the_author_is_found(html):
    assert names(html) == ["Ada Lind"]


def test_several_authors_keep_their_order_and_links():
    found = article(story(top='<p>By <a href="/a">Ada Lind</a> and <a href="/b">Bo Ek</a></p>'))
    assert [(author.name, author.url) for author in found.authors] == [
        ("Ada Lind", "https://orchard.test/a"),
        ("Bo Ek", "https://orchard.test/b"),
    ]


def test_a_card_has_the_declared_author():
    assert card(story(tags(author="Ada Lind & Bo Ek"))).card.authors[1].name == "Bo Ek"


@pytest.mark.parametrize(
    ("html", "published", "offset"),
    [
        (
            story(
                tags(
                    article_modified__time="2024-01-01",
                    article_published__time="2023-05-04T01:00+02:00",
                )
            ),
            MAY_4 - HOUR,
            2 * HOUR,
        ),
        (story(linked('{"@type": "Article", "datePublished": "2023-05-04T00:00:00Z"}')), MAY_4, 0),
        (
            story(
                tags(article_published__time="soon")
                + '<meta name="DC.date.issued" content="2023-05-04">'
            ),
            MAY_4,
            None,
        ),
        (
            story(
                tags(article_published__time="2023-05-04T00:00Z"),
                '<time datetime="2023-05-03T20:00-04:00">',
            ),
            MAY_4,
            -4 * HOUR,
        ),
        (story(bottom='<meta itemprop="datePublished" content="2023-05-04">'), MAY_4, None),
        (
            story(top="<p>Updated <time>9 May 2023</time></p><p>Published 4 May 2023</p>"),
            MAY_4,
            None,
        ),
        (story(top="<p>By Ada Lind on May 4, 2023</p>"), MAY_4, None),
        (
            story(top="<p>Berlin, 4. Mai 2023 – Die Birnen sind reif, und die Ernte beginnt.</p>"),
            MAY_4,
            None,
        ),
        (
            story(bottom='<footer>Posted on <time datetime="2023-05-04">Thursday</time></footer>'),
            MAY_4,
            None,
        ),
    ],
    ids=range(9),
)
def test_the_publication_time_is_found_with_its_offset(html, published, offset):
    found = article(html)
    assert (found.published, found.offset) == (published, offset)


def test_an_old_page_with_no_heading_has_its_byline_and_its_one_date():
    body = f"<b>Pruning pear trees</b><p>By Ada Lind</p>{PROSE * 9}<p>4 May 2023</p>"
    found = article(page("<title>Pruning pear trees</title>", body))
    assert ([author.name for author in found.authors], found.published) == (["Ada Lind"], MAY_4)


@pytest.mark.parametrize(("shown", "offset"), [("4 May 2023", 2 * HOUR), ("3 May 2023", 0)])
def test_local_midnight_given_in_utc_stays_on_the_day_that_readers_see(shown, offset):
    found = article(story(tags(article_published__time="2023-05-03T22:00Z"), f"<p>{shown}</p>"))
    assert (found.published, found.offset) == (MAY_4 - 2 * HOUR, offset)


def test_a_date_in_the_url_counts():
    assert article(story(), "https://orchard.test/2023/05/04/pears").published == MAY_4


STAMP = '<time datetime="2023-05-04">4 May 2023</time>'
SIGNED = f'<a class="author" rel="author" href="/author/bo">Bo Ek</a> {STAMP}'


@pytest.mark.parametrize(
    "html",
    [
        story(),
        story(tags(author="admin", twitter_creator="@ada", article_modified__time="2023-05-04")),
        story(
            tags(
                author="Fruit Weekly",
                og_site__name="Fruit Weekly",
                article_published__time="1970-01-01T00:00Z",
            )
        ),
        story(
            linked(
                '{"@type": "Article", "publisher": {"name": "Bo Ek"}, "dateModified": "2023-05-04"}'
            )
        ),
        story(
            linked('{"@type": "Person", "name": "Bo Ek"}')
            + linked('{"@type": "Comment", "author": "Bo Ek", "datePublished": "2023-05-04"}')
        ),
        story(
            linked(
                '{"@type": "Product", "review": {"@type": "Review", "author": "Bo Ek",'
                '"datePublished": "2023-05-04"}}'
            )
        ),
        story(linked('{"@type": "Event", "name": "Pears", "startDate": "2023-05-04"}'), STAMP),
        story(top="<p>By the river, the trees stood bare.</p><p>By Monday it had snowed.</p>"),
        story(top=f"<p>The mill burned down on {STAMP} and was never rebuilt.</p>"),
        story(top="<p>The book was written by Bo Ek and came out on 4 May 2023.</p>"),
        story(top="<p>Next meeting: 4 May 2023</p><h2>The flood of 4 May 2023</h2>"),
        story(top=f"<p>Last updated {STAMP}</p>"),
        story(top="<p>01/02/2023</p>"),
        story(top="<figure><img><figcaption>By Bo Ek, <b>4 May 2023</b></figcaption></figure>"),
        story(bottom='<blockquote>Plant pears.<footer class="author">Bo Ek</footer></blockquote>'),
        story(bottom=f'<ul><li><a href="/plums">Pruning plums</a> {STAMP}</li></ul>'),
        story(after=f'<section id="comments"><article>{SIGNED}<p>Thanks!</p></article></section>'),
        story(
            after='<div itemscope itemtype="https://schema.org/Review">'
            "<b itemprop=author>Bo Ek</b><meta itemprop=datePublished content=2023-05-04></div>"
        ),
        story(after=f"<aside><h2>Latest</h2>{SIGNED}</aside>"),
        story(after=f'<article><h2><a href="/plums">Plums</a></h2>{SIGNED}</article>'),
        story(after="<footer>© 4 May 2023 Bo Ek. <p>By Bo Ek</p></footer>"),
        page("<title>Pears</title>", f"<header>Thursday, {STAMP}</header><h1>Pears</h1>{PROSE}"),
    ],
    ids=range(22),
)
def test_no_author_or_date_is_invented(html):
    found = article(html)
    assert (found.authors, card(html).card.authors, found.published) == ([], [], None)


def test_the_date_in_a_link_to_another_story_is_ignored():
    link = '<div><a href="/other">19.01.2021 - The Best Pears Of The Year Are Here</a></div>'
    assert article(story(top=link)).published is None


def meta(name, *contents):
    return "".join(f'<meta name="{name}" content="{content}">' for content in contents)


def written_by(*nodes):
    return linked(f'{{"@type": "Article", "author": [{", ".join(nodes)}]}}')


@pytest.mark.parametrize(
    ("head", "expected"),
    [
        (meta("citation_author", "Lind Ek, Ada Luz", "Ek, Bo"), ["Ada Luz Lind Ek", "Bo Ek"]),
        (meta("citation_author", "Ada Lind; Bo Ek"), ["Ada Lind", "Bo Ek"]),
        (meta("DC.creator", "van der Lind, Ada Luz"), ["Ada Luz van der Lind"]),
        (meta("DC.creator", "Lind Ek, Ada"), ["Ada Lind Ek"]),
        (meta("DC.creator", "Ada Lind, Bo Ek"), ["Ada Lind", "Bo Ek"]),
        (meta("authors", "Ada Lind, Bo Ek"), ["Ada Lind", "Bo Ek"]),
        (meta("twitter:label1", "Written by") + meta("twitter:data1", "Ada Lind"), ["Ada Lind"]),
        (meta("twitter:label1", "Reading time") + meta("twitter:data1", "One minute"), []),
        (meta("author", "Mary Ann (Molly) Lind"), ["Mary Ann (Molly) Lind"]),
        (meta("author", "Ada “Addie” Lind"), ["Ada “Addie” Lind"]),
        (meta("author", "Ada Lind (Reuters)"), ["Ada Lind"]),
        (meta("author", "Ada Lind (dpa), Bo Ek (AFP)"), ["Ada Lind", "Bo Ek"]),
        (meta("author", "Ada Lind for Fruit Weekly"), ["Ada Lind"]),
        (meta("author", "Ada Lind at the Centre for Pears"), ["Ada Lind"]),
        (
            meta("author", "Royal Society for Pears and Plums"),
            ["Royal Society for Pears and Plums"],
        ),
        (
            meta("author", "Ada Lind, Fruit Weekly") + tags(og_site__name="Fruit Weekly"),
            ["Ada Lind"],
        ),
        (written_by('{"@type": "Organization", "name": "Women in Fruit"}'), ["Women in Fruit"]),
        (written_by('{"@type": "NGO", "name": "Pears for All"}'), ["Pears for All"]),
        (written_by('{"@type": "Organization", "name": "Ada Lind, Bo Ek"}'), ["Ada Lind", "Bo Ek"]),
        (written_by('{"@type": "Person", "name": "Ada Lind for Fruit Weekly"}'), ["Ada Lind"]),
    ],
)
def test_names_are_neither_cut_nor_joined(head, expected):
    assert names(story(head)) == expected


@pytest.mark.parametrize(
    "teaser",
    [
        f'<a href="/plums"><div>New plums</div>{STAMP}</a>',
        f'<div><h3><a href="/plums">Plums</a></h3><span>{STAMP}</span></div>',
    ],
)
def test_a_teasers_date_is_not_the_pages(teaser):
    assert article(story(bottom=teaser)).published is None
    assert article(story(top="<p>5 May 2023</p>", bottom=teaser)).published == MAY_4 + 24 * HOUR


def test_a_date_that_links_to_its_own_post_counts():
    assert article(story(top=f'<a href="/pears">Posted on {STAMP}</a>')).published == MAY_4
