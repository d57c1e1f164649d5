"""What real sites get slightly wrong, from the origin to the reply."""

import json
import secrets

import pytest

from tests.workers.extract.reading import linked, page, tags

SIZE = tags(og_image_width="1200", og_image_height="630")
STORY = '{"@type": "Article", "headline": "Pears", "author": {"name": "Ada Pell"}}'


@pytest.fixture
def home():
    return f"https://{secrets.token_hex(6)}.test"


@pytest.fixture
def announce(web, web_farm, home):
    def answer(kind="application/json+oembed", **reply):
        web.file(json.dumps(reply), "application/json", f"{home}/oembed")
        link = f'<link rel="alternate" type="{kind}" href="/oembed">'
        return web_farm.oembed(web.page(page(link), f"{home}/post"))

    return answer


def test_a_broken_image_with_a_declared_size_yields_to_the_next(web, web_farm, home):
    spare = web.image(path=f"{home}/spare.jpg")
    head = tags(og_image="/gone.jpg") + SIZE + tags(og_image=spare)

    assert web_farm.oembed(web.page(page(head), f"{home}/post"))["thumbnail_url"] == spare


def test_an_article_lists_no_image_or_guessed_favicon_that_is_missing(web, web_farm, home):
    answer = web_farm.extract(web.page(page(tags(og_image="/gone.jpg") + SIZE), f"{home}/post"))

    assert (answer["images"], answer["favicon_url"]) == ([], None)


def test_a_refresh_header_is_followed_unless_the_page_has_a_card(web, web_farm, home):
    web.page("<title>Pears</title>", f"{home}/new")
    headers = {"Refresh": "0; url=/new"}
    stub = web.page("<title>Moved</title>", f"{home}/old", headers=headers)
    shared = web.page(page(tags(og_title="Plums")), f"{home}/share", headers=headers)

    assert [web_farm.oembed(url)["title"] for url in (stub, shared)] == ["Pears", "Plums"]


def test_a_shortener_that_hides_its_refresh_in_noscript_is_followed(web, web_farm, home):
    target = web.page("<title>Pears</title>", f"{home}/new")
    refresh = f'<noscript><META http-equiv="refresh" content="0;URL={target}"></noscript>'
    stub = web.page(f"<head>{refresh}<title>{target}</title></head>", f"{home}/x")

    assert web_farm.oembed(stub)["url"] == target


@pytest.mark.parametrize(
    ("disposition", "title"),
    [
        ('attachment; filename="Tides; 2024.pdf"', "Tides; 2024.pdf"),
        ("inline; filename=Tides.pdf; size=9", "Tides.pdf"),
        ("attachment; filename=Maree.pdf; filename*=UTF-8''Mar%C3%A9e.pdf", "Marée.pdf"),
        ("attachment", "download"),
    ],
)
def test_a_download_is_titled_by_the_name_it_is_saved_as(web, web_farm, home, disposition, title):
    url = web.page("%PDF-1.4", f"{home}/download", headers={"Content-Disposition": disposition})

    assert web_farm.oembed(url)["title"] == title


def test_a_providers_photo_is_measured_or_dropped(web, announce, home):
    found = announce(type="photo", url=web.image(path=f"{home}/a.jpg"))

    assert (found["type"], found["width"], found["height"]) == ("photo", 800, 420)
    assert announce(type="photo", url=f"{home}/gone.jpg")["type"] == "link"
    sized = {"type": "photo", "width": 500, "height": 500}
    assert announce(url=web.image(path=f"{home}/b.jpg"), **sized)["width"] == 800
    assert announce(url=f"{home}/gone-too.jpg", **sized)["type"] == "link"


def test_escapes_in_a_discovery_link_and_in_its_title_are_decoded(announce):
    found = announce("application/json&#x2B;oembed", type="link", title="Salt &amp; rye")

    assert found["title"] == "Salt & rye"


@pytest.mark.parametrize(
    "script",
    [
        STORY.replace('"', "&quot;"),
        STORY.replace("Pears", "Ada\\'s pears"),
        STORY.replace(", ", ",\n  // Filled in by the theme\n", 1),
        f"[[{STORY}]]",
        '[{"@type": "Article", "author": {"@id": "#a"}},'
        ' {"@type": "Organization", "founder": {"@id": "#a", "name": "Ada Pell"}}]',
    ],
)
def test_json_ld_is_read_as_templates_write_it(web, web_farm, home, script):
    url = web.page(page(linked(script)), f"{home}/post")

    assert web_farm.oembed(url)["author_name"] == "Ada Pell"


def test_an_xhtml_title_loses_its_cdata_and_a_description_keeps_its_subject(web, web_farm, home):
    head = "<title><![CDATA[Tags]]></title>" + tags(og_description="<b> and </b> are tags.")

    found = web_farm.oembed(web.page(page(head), f"{home}/post"))

    assert (found["title"], found["description"]) == ("Tags", "<b> and </b> are tags.")


@pytest.mark.parametrize(
    "feed",
    [
        "<rss><channel><language>de-DE</language></channel></rss>",
        '<feed xmlns="http://www.w3.org/2005/Atom" xml:lang="de"></feed>',
        '{"version": "https://jsonfeed.org/version/1.1", "language": "de"}',
    ],
)
def test_a_feed_tells_its_language(web, web_farm, home, feed):
    assert web_farm.extract(web.file(feed, "text/plain", f"{home}/feed"))["language"] == "German"


def test_a_description_with_no_capitals_is_still_cut_at_a_sentence(web, web_farm, home):
    url = web.page(page(tags(og_description="pears are in. plums are not yet.")), f"{home}/post")

    assert web_farm.oembed(url, words=3)["description"] == "pears are in."
