import codecs

import pytest

from tests.workers.extract.reading import PARAGRAPHS, PROSE, URL, UTF_8, card, linked, page, tags
from unfurld.workers.extract.card import read_head
from unfurld.workers.extract.data_types import Document
from unfurld.workers.extract.page import Page
from unfurld.workers.extract.parser import parse
from unfurld.workers.extract.rules import Field, Rule, meta

FULL = tags(og_title="Pears", og_description="Cut in winter.", og_image="/pear.jpg")
MENU = "<nav>" + '<a href="/x">A section of the site</a>' * 800 + "</nav>"


def test_a_head_with_title_description_and_image_is_enough():
    def needs_body(head):
        return read_head(Document(URL, UTF_8, head.encode())).needs_body

    assert not needs_body(FULL)
    assert needs_body(tags(og_title="Pears", og_description="Cut in winter."))


@pytest.mark.parametrize(
    ("html", "rule"),
    [
        (page(tags(twitter_title="No", og_title="Pears") + "<title>No</title>"), "og:title"),
        (page('<META NAME=" OG:Title " CONTENT=Pears>'), "og:title"),
        (page(tags(og_title="Pears") + tags(og_title="No")), "og:title"),
        (page(tags(og_title=" ") + tags(og_title="Pears")), "og:title"),
        (page("<title>No</title><div></div><img>" + tags(og_title="Pears")), "og:title"),
        (page("<title>No</title>", MENU + f"<div hidden>{FULL}</div>"), "og:title"),
        (page(f"<script>{'x' * 900_000}</script>{FULL}"), "og:title"),
        (page(f"<!-- {tags(og_title='No')} --><title>Pears</title>"), "title"),
        (page(f"<script>'{tags(og_title='No')}'</script><title>Pears</title>"), "title"),
        (page(tags(og_title="{{ title }}", twitter_title="Pears")), "twitter:title"),
        (page('<meta name="twitter:title" value="Pears">'), "twitter:title"),
        (page(linked('{"@type": "Article", "headline": "Pears"}')), "json-ld:headline"),
        (page(linked('{"@type": "Product", "name": "Pears"}')), "json-ld:name"),
        (page('<meta name="DC.Title" content="Pears"><title>No</title>'), "dc.title"),
        (page("<title>No</title>", '<b itemprop="headline">Pears</b>'), "microdata:headline"),
        (page("<title>\n  Pe&shy;ars\u202e\x07\t</title>"), "title"),
        (page("", "<svg><title>Menu</title></svg><svg/><h1>Pears</h1>"), "h1"),
        (page("", "<svg><svg></svg><title>Menu</title></svg><h1>Pears</h1>"), "h1"),
        ('<?xml version="1.0"?><html><head><script src="a"/><title>Pears</title></head>', "title"),
        ("<title>Pears</title>", "title"),
    ],
    ids=lambda value: value[:60],
)
def test_the_title_comes_from_the_best_source_which_is_recorded(html, rule):
    found = card(html).card
    assert (found.title, found.rules["title"]) == ("Pears", rule)


@pytest.mark.parametrize(
    ("head", "title"),
    [
        ("<title>Pruning pears - Orchard</title>", "Pruning pears"),
        ("<title>The Orchard Blog » Pruning pears</title>", "Pruning pears"),
        ("<title>Pruning pears | Fruit Weekly</title>", "Pruning pears"),
        (tags(og_title="Pears – Fruit Weekly", og_site__name="Fruit Weekly"), "Pears"),
        (tags(og_title="Pears · A - B", og_site__name="A - B"), "Pears"),
        (tags(og_title="Fruit Weekly: Pears", og_site__name="Fruit Weekly"), "Pears"),
        (tags(og_title="Fruit", og_site__name="Fruit") + "<title>Pears - Fruit</title>", "Pears"),
        (tags(og_title="Fruit", og_site__name="Fruit"), "Fruit"),
        ("<title>Pears - a short history</title>", "Pears - a short history"),
        ("<title>Orchard 2.0 - what is new</title>", "Orchard 2.0 - what is new"),
        (tags(og_title="Either | or"), "Either | or"),
    ],
)
def test_the_sites_name_is_taken_off_the_title_and_nothing_else_is(head, title):
    assert card(page(head)).card.title == title


@pytest.mark.parametrize(
    ("head", "title"),
    [
        ("<title>Why &lt;dialog&gt; beats Vec<T></title>", "Why <dialog> beats Vec<T>"),
        (tags(og_title="<script> and <!-- in HTML"), "<script> and <!-- in HTML"),
        (tags(og_title="Rye&colon; it&#8217;s &#x1F35E; &#150;"), "Rye: it’s 🍞 –"),
        (tags(og_title="Salt &amp;amp; rye&amp;#8217;s"), "Salt & rye’s"),
        (tags(og_title="Use &amp;amp;") + "<title>Use &amp;amp;</title>", "Use &amp;"),
        (linked('{"@type":"Article","headline":"Salt &amp; rye \\ud800"}'), "Salt & rye"),
    ],
)
def test_text_is_decoded_and_stays_text(head, title):
    assert card(page(head)).card.title == title


@pytest.mark.parametrize(
    ("title", "encoding", "mark", "header", "declaration"),
    [
        ("Паром", "cp1251", b"", "text/html; charset=windows-1251", '<meta charset="utf-8">'),
        ("予定表①", "cp932", b"", "text/html", '<meta charset="shift_jis">'),
        ("“Crème” €", "cp1252", b"", 'text/html; charset="ISO-8859-1"', ""),
        ("Żurek", "utf-8", codecs.BOM_UTF8, "text/html; charset=iso-8859-1", ""),
        ("Żurek", "utf-16-le", codecs.BOM_UTF16_LE, "text/html; charset=utf-8", ""),
        ("Żurek", "utf-16-be", b"", "text/html; charset=utf-16be", ""),
        ("Żurek", "utf-8", b"", "text/html; charset=nonsense", ""),
        ("Маяк", "koi8-r", b"", "", f"<style>{' ' * 5000}</style><meta charset=koi8-r>"),
        (
            "灯塔",
            "gbk",
            b"",
            "",
            '<meta http-equiv=Content-Type content="text/html; charset=gb2312">',
        ),
    ],
)
def test_bytes_are_decoded_as_a_browser_would(title, encoding, mark, header, declaration):
    body = mark + page(f"{declaration}<title>{title}</title>", MENU).encode(encoding)
    assert card(body, content_type=header).card.title == title


def test_an_xml_declaration_names_the_encoding():
    html = '<?xml version="1.0" encoding="iso-8859-2"?>' + page(
        "<title>Příliš</title>" + FULL[-50:]
    )
    assert card(html.encode("iso-8859-2"), content_type="").card.title == "Příliš"


def test_one_bad_byte_costs_one_character():
    assert card(b"<title>f\xc3\xbcr \xff</title>").card.title == "für \ufffd"


def test_the_first_paragraph_describes_a_page_that_does_not_describe_itself():
    banner = f'<div class="cookie-bar"><p>{"We ask for your choice. " * 5}</p></div>'
    found = card(page("<title>Pears</title>", f"{banner}{MENU}<h1>Pears</h1><p>By Ada</p>{PROSE}"))
    assert found.card.description == PARAGRAPHS[0]
    assert found.card.rules["description"] == "paragraph"


def test_an_empty_app_shell_has_no_description():
    shell = (
        '<noscript><p>Please enable JavaScript to go on.</p></noscript><div id="app">Loading</div>'
    )
    assert card(page("<title>App</title>", shell)).card.description is None


@pytest.mark.parametrize(
    ("head", "name"),
    [
        (tags(og_site__name="Fruit Weekly"), "Fruit Weekly"),
        (linked('{"@type": "Article", "publisher": {"name": "Fruit Weekly"}}'), "Fruit Weekly"),
        ("<title>Pears | The Orchard</title>", "The Orchard"),
        ("<title>Pears - a history</title>" + tags(twitter_site="@fruit"), None),
    ],
)
def test_the_site_is_named_only_if_the_page_names_it(head, name):
    assert card(page(head)).card.site_name == name


def test_json_discovery_is_preferred_and_resolved():
    xml = '<link rel="alternate" type="text/xml+oembed" href="o.xml">'
    json = '<LINK href="/o?a=1&amp;url=x%2Fy" TYPE="Application/JSON+oEmbed" rel=alternate>'
    assert card(page(xml + json)).oembed_url == "https://orchard.test/o?a=1&url=x%2Fy"
    assert card(page(xml)).oembed_url == "https://orchard.test/notes/o.xml"


@pytest.mark.parametrize(
    "content", ["0; URL='/new'", "0;url=/new", " 1 , url = /new ", "0;/new", "3; Url=../new"]
)
def test_a_redirect_page_leads_to_its_target(content):
    stub = page(f'<title>Moved</title><meta http-equiv="Refresh" content="{content}">')
    assert card(stub).refresh_url == "https://orchard.test/new"


@pytest.mark.parametrize(
    "html",
    [
        page('<noscript><meta http-equiv="refresh" content="0; url=/no-js"></noscript>'),
        page('<meta http-equiv="refresh" content="0">'),
        page('<meta http-equiv="refresh" content="30">'),
        page('<meta http-equiv="refresh" content="600; url=/timeout">'),
        page('<meta http-equiv="refresh" content="0; url=#top">'),
        page('<meta http-equiv="refresh" content="0; url=javascript:go()">'),
        page('<meta http-equiv="refresh" content="8; url=/next">', PROSE * 2),
        page('<meta http-equiv="refresh" content="0; url=/app">' + FULL),
    ],
)
def test_other_refreshes_are_not_followed(html):
    assert card(html).refresh_url is None


@pytest.mark.parametrize(
    ("head", "start", "size"),
    [
        (
            tags(twitter_player="/p", twitter_player_width="640", twitter_player_height="360"),
            "<iframe",
            (640, 360),
        ),
        (tags(og_video="/a.swf") + tags(og_video="/p"), "<iframe", (800, 450)),
        (
            tags(
                og_video_url="/p",
                og_video_type="video/mp4",
                og_video_width="9px",
                og_video_height="6",
            ),
            "<video",
            (9, 6),
        ),
        ('<link rel="video_src" href="/p.webm">', "<video", (800, 450)),
    ],
)
def test_a_declared_player_is_kept_apart_from_the_embed(head, start, size):
    found = card(page(head)).card
    assert found.declared_player.html.startswith(start)
    assert 'src="https://orchard.test/p' in found.declared_player.html
    assert (found.declared_player.width, found.declared_player.height) == size
    assert found.embed is None


def test_a_player_must_be_on_the_web():
    assert card(page(tags(twitter_player="javascript:alert(1)"))).card.declared_player is None


def test_a_rule_that_fails_falls_back_to_the_next():
    field = Field("title", lambda _, text: text, (Rule("bad", lambda _: 1 / 0), meta("og:title")))
    winners = {}
    document = Document(URL, UTF_8, FULL.encode())
    assert field.read(Page(document, parse(document, scripting=True)), winners) == "Pears"
    assert winners == {"title": "og:title"}


@pytest.mark.parametrize(
    ("head", "published", "offset"),
    [
        (tags(article_published__time="2023-05-04T02:00:00+02:00"), 1683158400000, 7_200_000),
        (linked('{"@type": "Article", "datePublished": "2023-05-04"}'), 1683158400000, None),
        ('<meta name="DC.date" content="4 May 2023">', 1683158400000, None),
        (
            tags(article_published__time="2023-05-04T00:00:00Z")
            + linked('{"@type": "Article", "datePublished": "2023-05-03T20:00:00-04:00"}'),
            1683158400000,
            -14_400_000,
        ),
        (tags(article_modified__time="2023-05-04T00:00:00Z"), None, None),
    ],
)
def test_a_card_has_the_declared_date(head, published, offset):
    found = card(page(FULL + head)).card
    assert (found.published, found.offset) == (published, offset)


@pytest.mark.parametrize(
    ("html", "language"),
    [
        ('<html lang="pt-br">' + tags(og_locale="en_US"), "pt-BR"),
        ('<html lang="zh-hant-tw">', "zh-Hant-TW"),
        ('<html lang="{{ lang }}">' + tags(og_locale="es_419"), "es-419"),
        ('<meta http-equiv="Content-Language" content="de, en">', "de"),
        ('<meta name="language" content="Polish">', "pl"),
        ('<html lang="und">', None),
        ('<html lang="default">', None),
    ],
)
def test_a_card_has_the_declared_language_as_a_bcp_47_tag(html, language):
    assert card(html + FULL).card.language == language


@pytest.mark.parametrize(
    ("head", "path"),
    [
        ('<link rel="Shortcut Icon" href="/a.ico">', "/a.ico"),
        ('<link rel=icon href="/a.svg"><link rel=icon href="/a.png">', "/a.png"),
        ('<link rel=apple-touch-icon href="/t.png"><link rel=icon href="/a.svg">', "/a.svg"),
        ('<link rel=icon href="data:,"><link rel=apple-touch-icon href="/t.png">', "/t.png"),
        ('<link rel=mask-icon href="/m.svg"><link rel=icon href="javascript:go()">', None),
    ],
)
def test_a_card_has_the_declared_favicon(head, path):
    assert card(page(FULL + head)).card.favicon_url == (path and "https://orchard.test" + path)
