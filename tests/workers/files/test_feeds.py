import json
import re
from html import escape
from random import Random

import msgspec
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.workers.files.samples import ATOM, FEED_FORMS, JSON_FEED, RDF, RSS, long_feed
from unfurld.workers.extract.data_types import Document
from unfurld.workers.files import read_file
from unfurld.workers.files.sniff import sniff

URL = "https://example.test/news.xml"


def read(body, form="xml", content_type=""):
    body = body.encode() if isinstance(body, str) else body
    found = read_file(form, Document(URL, content_type, body))
    return found.kind, found


def entries(items):
    return read(f"<rss><channel>{items}</channel></rss>")[1].article.entries


@pytest.mark.parametrize(
    ("body", "form", "kind"),
    [(RSS, "xml", "rss"), (RDF, "xml", "rss"), (ATOM, "xml", "atom"), (JSON_FEED, "json", "json")],
    ids=["rss", "rdf", "atom", "json"],
)
def test_every_kind_of_feed_gives_its_card_and_entries(body, form, kind):
    found, extraction = read(body, form)

    card, (entry,) = extraction.card, extraction.article.entries
    assert (found, card.title, card.description) == (kind, "Café notes", "Weekly & short.")
    assert (entry.title, entry.description) == ("Slugs again", "They found the lettuce.")
    assert (entry.url, entry.published) == ("https://example.test/slugs", 1345766400000)
    assert [author.name for author in card.authors + entry.authors] == ["Ann Lee", "Bo Ray"]


@pytest.mark.parametrize(
    "body",
    [
        RSS.encode("utf-8-sig"),
        RSS.replace("UTF-8", "UTF-16").encode("utf-16"),
        RSS.replace("UTF-8", "ISO-8859-1").encode("latin-1"),
        "\r\n  " + RSS.replace("\n", "\r\n"),
        RSS.replace("&amp;", "&"),
        RSS.replace("é", "&eacute;").replace("Slugs ", "Slugs&nbsp;"),
        RSS.replace("é", "&amp;#233;"),
        RSS.replace("Café", "Ca\x0bfé"),
        RSS.replace("pubDate", "pubdate"),
        RSS.replace("ann@example.test (Ann Lee)", "Ann Lee &lt;ann@example.test&gt;"),
        RSS.replace('xmlns:dc="http://purl.org/dc/elements/1.1/"', ""),
        RSS.removesuffix("</channel>\n</rss>"),
        RSS + "<!-- cached -->junk",
    ],
    ids=range(13),
)
def test_a_feed_as_people_write_it_reads_like_a_clean_one(body):
    assert read(body) == read(RSS)


@pytest.mark.parametrize("given_id", ['"1"', "1", "1.0"])
def test_a_json_feed_may_number_its_entries(given_id):
    _, extraction = read(JSON_FEED.replace('"id": 1', f'"id": {given_id}'), "json")

    assert extraction.article.entries[0].id == "1"


def test_angle_brackets_in_a_title_stay_text():
    assert entries("<item><title>Why Vec&lt;T&gt;</title></item>")[0].title == "Why Vec<T>"


def test_an_unclosed_tag_does_not_lose_later_entries():
    found = entries("<item><description>a<br>b</description></item><item><title>c</title></item>")

    assert [(entry.title, entry.description) for entry in found] == [(None, "a b"), ("c", None)]


def test_an_entry_links_only_to_the_web_and_always_has_an_id():
    script, permalink, bare = entries(
        "<item><title>a</title><link>javascript:alert(1)</link></item>"
        "<item><guid>https://example.test/b</guid></item><item><guid>17</guid></item><item/>"
    )

    assert (script.url, permalink.url, bare.url) == (None, "https://example.test/b", None)
    assert script.id == entries("<item><title>a</title></item>")[0].id != ""


@pytest.mark.parametrize("step", [1, -1])
def test_a_long_feed_keeps_its_newest_hundred_entries(step):
    years = range(1850, 2000)[::step]

    found = entries(
        "".join(f"<item><guid>{y}</guid><pubDate>{y}-01-01</pubDate></item>" for y in years)
    )

    assert [int(entry.id) for entry in found] == list(range(1900, 2000)[::step])


def article(body):
    return read(body, "json" if body.startswith("{") else "xml")[1].article


def ids(found):
    return [int(entry.id) for entry in found.entries]


@pytest.mark.parametrize("form", FEED_FORMS)
@pytest.mark.parametrize(("count", "truncated"), [(100, []), (101, ["max_entries"])])
def test_an_unordered_feed_keeps_its_newest_entries_and_reports_the_cap(form, count, truncated):
    order = Random(1).sample(range(count), count)

    found = article(long_feed(form, order))

    assert (ids(found), found.truncated) == ([n for n in order if n >= count - 100], truncated)


@pytest.mark.parametrize("step", [1, -1])
def test_equal_and_missing_dates_follow_the_direction_of_the_feed(step):
    dates = ["2020-01-01"] * 75 + ["2020-01-02"] * 74 + [""]
    items = [f"<item><guid>{n}</guid><pubDate>{d}</pubDate></item>" for n, d in enumerate(dates)]

    found = entries("".join(items[::step]))

    assert [int(entry.id) for entry in found] == list(range(50, 150)[::step])


@pytest.mark.parametrize("form", ["rss", "rdf", "atom"])
@pytest.mark.parametrize(
    "html",
    [
        "a<br>" * 300,
        "<p>One (<b>two</b>)<p>three<ul><li>a<li>b</ul>",
        "<b><i>crossed</b></i> tags</div></span> and<BR>more</p>words",
        "<img src=a.png alt='a < b' hidden><a href=/a?b=1&c=2 x=1 x=2>link</a>",
        "1 < 2 > 0, I <3 AT&T &copy; &nbsp;&#151; ]]> &unknown;",
        "<o:p>Word</o:p><!-- a -- b --><![if x]><?php echo 1 ?> text",
        "<!DOCTYPE html><p>A page",
        "The <item> and <entry> tags, and </rss> or </feed>.",
        "<div>" * 200 + "deep" + "</div>" * 200,
    ],
    ids=range(9),
)
def test_unescaped_html_gives_the_same_entries_as_escaped_html(form, html):
    clean = article(long_feed(form, range(5), escape(html)))

    assert article(long_feed(form, range(5), html)) == clean
    assert ids(clean) == [0, 1, 2, 3, 4]


@pytest.mark.parametrize("count", [1, 0], ids=["first", "all"])
@pytest.mark.parametrize("tag", ["item", "guid", "title", "description", "pubDate", "channel"])
def test_a_missing_end_tag_loses_nothing(tag, count):
    clean = long_feed("rss", range(5))

    assert read(re.sub(f"</{tag}>", "", clean, count=count)) == read(clean)


@pytest.mark.parametrize("opener", ["<!--", "<![CDATA[", '<a href="'])
def test_markup_that_never_ends_loses_no_entries(opener):
    assert ids(article(long_feed("rss", range(5), opener))) == [0, 1, 2, 3, 4]


def test_nesting_too_deep_to_parse_is_reported():
    found = article(long_feed("rss", range(5), "<b>" * 5000 + "</b>" * 5000))

    assert found.truncated == ["syntax_error"]


@pytest.mark.parametrize("form", FEED_FORMS)
def test_a_feed_cut_anywhere_gives_only_whole_entries(form):
    feed = long_feed(form, range(3), "Thé <b>words</b>")
    whole, body = article(feed).entries, feed.encode()

    for end in range(body.index(b"Entry 1"), len(body)):
        document = Document(URL, "", body[:end])
        found = read_file("json" if form == "json" else "xml", document, over_limit=True).article
        assert found.entries in (whole[:1], whole[:2], whole)
        assert found.truncated == ["max_file_bytes"]


@pytest.mark.parametrize("form", FEED_FORMS)
def test_a_feed_that_ends_inside_an_entry_says_so(form):
    found = article(long_feed(form, range(3)).partition("Entry 2")[0])

    assert (ids(found), found.truncated) == ([0, 1], ["syntax_error"])


def test_a_json_feed_that_is_cut_before_its_version_keeps_its_entries():
    assert ids(article(JSON_FEED.partition('"version"')[0])) == [1]


def test_a_feed_offers_its_logo_and_icon():
    _, extraction = read("<feed><logo>/logo.png</logo><icon>/i.png</icon></feed>")

    assert [candidate.url for candidate in extraction.candidates] == [
        "https://example.test/logo.png"
    ]
    assert extraction.article.favicon_url == "https://example.test/i.png"


def test_entities_are_neither_expanded_nor_loaded(tmp_path, site):
    (secret := tmp_path / "secret").write_text("hunter2")
    laughs = "".join(f'<!ENTITY e{n + 1} "{f"&e{n};" * 10}">' for n in range(9))
    remote = site.page("hunter2")
    doctype = (
        f'<!DOCTYPE rss SYSTEM "{remote}" [<!ENTITY e0 "ha">{laughs}'
        f'<!ENTITY file SYSTEM "{secret.as_uri()}"><!ENTITY % far SYSTEM "{remote}">%far;]>'
    )

    _, extraction = read(f"{doctype}<rss><channel><title>a &e9; &file;</title></channel></rss>")

    assert extraction.card.title == "a &e9; &file;"
    assert site.connections == 0


@pytest.mark.parametrize(
    ("body", "form"),
    [
        ("<note><title>No feed</title></note>", "xml"),
        ("<a>" * 100_000, "xml"),
        ("not xml", "xml"),
        ('{"title": "No feed"}', "json"),
        ('{"version": "jsonfeed.org", "items": ' + "[" * 100_000, "json"),
    ],
    ids=range(5),
)
def test_other_data_is_titled_by_its_file_name(body, form):
    kind, extraction = read(body, form)

    assert (kind, extraction.card.title, extraction.article.entries) == (form, "news.xml", [])


@given(
    st.sampled_from([RSS, RDF, ATOM]), st.integers(0, 800), st.text('<>&;:/#x]![\0"= é', max_size=6)
)
def test_a_damaged_feed_still_gives_a_record(feed, at, junk):
    assert read(feed[:at] + junk + feed[at + 3 :])[1].card.title


VALUES = st.recursive(
    st.none() | st.integers() | st.sampled_from(["", "\ud800x", "<p>\1\ud800", "y" * 9000, "//["]),
    lambda inner: (
        st.lists(inner, max_size=2)
        | st.dictionaries(st.sampled_from(["id", "name", "url", "authors", "content_html"]), inner)
    ),
    max_leaves=6,
)


@given(st.dictionaries(st.sampled_from(["title", "items", "author", "icon"]), VALUES))
def test_a_json_feed_of_any_values_gives_a_small_record_that_can_be_stored(fields):
    _, extraction = read(json.dumps(fields | {"version": "https://jsonfeed.org/version/1"}), "json")

    assert len(msgspec.msgpack.encode(extraction)) < 9000


MEDIA = 'xmlns:m="http://search.yahoo.com/mrss/"'


@pytest.mark.parametrize(
    ("item", "field", "expected"),
    [
        ('<guid isPermaLink="false">4</guid><enclosure url="/4.mp3"/>', "url", "/4.mp3"),
        ('<link>/4</link><enclosure url="/4.mp3"/>', "url", "/4"),
        (f'<title>4</title><m:group {MEDIA}><m:content url="/4.mp4"/></m:group>', "url", "/4.mp4"),
        (f'<m:content {MEDIA} url="/4"><m:title>Launch</m:title></m:content>', "title", "Launch"),
        (f"<m:group {MEDIA}><m:description>Wet</m:description></m:group>", "description", "Wet"),
        (f"<m:title {MEDIA}>A photo</m:title><title>Launch</title>", "title", "Launch"),
    ],
)
def test_podcasts_and_media_rss_fill_only_what_an_entry_lacks(item, field, expected):
    (entry,) = entries(f"<item>{item}</item>")

    assert getattr(entry, field).removeprefix("https://example.test") == expected


def test_the_names_of_atom_0_3_are_read():
    _, found = read(
        '<feed version="0.3" xmlns="http://purl.org/atom/ns#"><tagline>Weekly</tagline><entry>'
        "<title>Slugs</title><modified>2012-08-24T00:00:00Z</modified></entry></feed>"
    )

    assert (found.card.description, found.article.entries[0].published) == ("Weekly", 1345766400000)


@pytest.mark.parametrize("feed", [RSS, RDF, ATOM, JSON_FEED], ids=["rss", "rdf", "atom", "json"])
@pytest.mark.parametrize("content_type", ["text/html", "application/rss+xml"])
@pytest.mark.parametrize(
    "warning",
    [
        "<br />\n<b>Warning</b>:  Old call in <b>/srv/feed.php</b> on line <b>9</b><br />",
        "\nDeprecated: strpos() in /srv/feed.php on line 9\n" * 100,
        "<div><pre>Notice: Undefined index in a.php on line 3</pre></div>",
    ],
    ids=["html", "plain", "styled"],
)
def test_a_warning_before_a_feed_changes_nothing(warning, content_type, feed):
    body = (warning + feed).encode()
    form = sniff(content_type, body)

    assert read(body, form, content_type) == read(feed, form)


@pytest.mark.parametrize(
    ("start", "content_type", "form"),
    [
        ("<b>Warning</b>: an old call on line 9<title>How to</title><pre>", "text/html", "html"),
        ("<p>Warning: feeds are hard</p><pre>", "text/html", "html"),
        ("Warning: do not edit.\n", "text/plain", "text"),
    ],
)
def test_a_page_that_quotes_a_feed_after_a_warning_is_still_a_page(start, content_type, form):
    assert sniff(content_type, (start + RSS).encode()) == form


def test_a_feeds_own_encoding_wins_after_a_warning():
    feed = '<?xml version="1.0" encoding="latin1"?><rss><channel><title>Café</title></rss>'
    body = f"Notice: an old call on line 9\n{feed}".encode("latin-1")

    assert read(body, content_type="text/html; charset=UTF-8")[1].card.title == "Café"


def test_a_photo_gives_its_entry_no_author_description_or_link():
    photo = '<m:content medium="image" url="/4.jpg"><m:credit>Ann</m:credit></m:content>'
    video = '<m:content url="/4.mp4"><m:description>Use a &lt;div&gt;</m:description></m:content>'

    (entry,) = entries(f"<item {MEDIA}>{photo}{video}</item>")

    assert (entry.authors, entry.url[-4:], entry.description) == ([], ".mp4", "Use a <div>")
