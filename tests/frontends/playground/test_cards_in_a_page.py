"""Cards in another website's page. These tests are here to share the playground's browser."""

from urllib.parse import parse_qs, urlsplit

import pytest
from playwright.sync_api import expect

from tests.frontends.playground.support import tagged
from tests.support.farm import Farm

CONFIG = """
[api]
max_batch_urls = 3

[[api.keys]]
name = "site"
key = "public-key"
referrers = ["127.0.0.1*"]
"""
RECORD_SHIFTS = """
window.shifts = [];
new PerformanceObserver((list) => shifts.push(...list.getEntries().map((each) => each.value)))
  .observe({ type: "layout-shift", buffered: true });
"""


@pytest.fixture(scope="module")
def farm(tmp_path_factory):
    farm = Farm(tmp_path_factory.mktemp("farm"), config=CONFIG)
    yield farm
    farm.stop()


@pytest.fixture
def publish(visit, farm, start_site):
    """Open a page of another website, which has loaded /embed.js."""
    website = start_site()

    def open_page(body, source="embed.js?key=public-key", headers=None, **options):
        script = f'<script src="{farm.base}/{source}"></script>'
        url = website.page(f"<!doctype html><meta charset=utf-8>{script}{body}", headers=headers)
        return visit(website, url.removeprefix(website.base), **options)

    return open_page


def batches(reader):
    queries = (parse_qs(urlsplit(url).query) for url in reader.requests if "/1/card?" in url)
    return [query["urls"][0].split(",") for query in queries]


def test_cards_load_lazily_in_batches_with_no_third_party_and_no_layout_shift(publish, farm, site):
    pages = [
        tagged(title="Tides", description="Twice a day. " * 30, image=site.image()),
        tagged(title="W" * 300, site_name="S" * 90, image=site.image(200, 200)),
        tagged(title="満潮が毎日五十分ずつ遅れるのはなぜか" * 5),
        tagged(title="لماذا يتأخر المد كل يوم", image=site.image()),
    ]
    urls, far = [site.page(page) for page in pages], site.page("<title>Far</title>")
    cards = [f'<unfurld-card url="{url}"></unfurld-card>' for url in urls]
    cards += [f'<unfurld-card layout="large" url="{url}"></unfurld-card>' for url in urls[::2]]
    reader = publish(
        f'<body style="margin:0">{"".join(cards)}<p style="height:4000px">After</p>'
        f'<unfurld-card url="{far}"></unfurld-card>',
        viewport={"width": 280, "height": 1400},
    )

    expect(reader.card).to_have_count(6)
    for picture in reader.picture.all():
        expect(picture).not_to_have_js_property("naturalWidth", 0)

    assert sorted(map(len, batches(reader))) == [1, 2, 3]
    assert not [url for url in reader.requests if url.startswith(site.base)]
    reader.page.evaluate(RECORD_SHIFTS + "new Promise(requestAnimationFrame)")
    assert reader.page.evaluate("shifts") == []
    sizes = reader.card.evaluate_all("all => all.map(a => [a.scrollWidth, a.offsetHeight])")
    assert sizes == [[278, 156]] * 4 + [[278, 303]] * 2
    expect(reader.card.nth(3)).to_have_css("direction", "rtl")
    expect(reader.card.first).to_match_aria_snapshot(
        """
        - article:
          - link "Tides"
          - paragraph: /Twice a day/
        """
    )
    reader.page.keyboard.press("End")
    expect(reader.title.last).to_have_text("Far")


def test_older_markup_is_upgraded_and_themed_under_a_strict_policy(publish, farm, site):
    url = site.page("<title>Tides</title>")
    policy = f"default-src {farm.base}; require-trusted-types-for 'script'"
    reader = publish(
        f'<a class="embedly-card" data-card-theme="dark" href="{url}">Old</a>'
        f'<figure><oembed url="{url}"></oembed></figure>'
        f'<blockquote class="embedly-card"><h4><a href="{url}">Old</a></h4></blockquote>',
        "key/public-key/embed.js",
        headers={"Content-Security-Policy": policy},
    )

    expect(reader.title).to_have_text(["Tides"] * 3)

    dark, automatic, _ = reader.card.all()
    expect(dark).to_have_css("background-color", "rgb(25, 29, 34)")
    expect(automatic).to_have_css("background-color", "rgb(255, 255, 255)")
    reader.page.emulate_media(color_scheme="dark")
    expect(automatic).to_have_css("background-color", "rgb(25, 29, 34)")
    reader.page.evaluate("document.body.style.setProperty('--unfurld-background', 'red')")
    expect(automatic).to_have_css("background-color", "rgb(255, 0, 0)")
    reader.page.evaluate(
        """url => {
          const later = document.createElement("oembed");
          later.setAttribute("url", url);
          document.body.append(later);
        }""",
        site.page("<title>Later</title>"),
    )
    expect(reader.title.last).to_have_text("Later")
    assert reader.console == []


@pytest.mark.parametrize("key", ["public-key", "wrong"])
def test_a_failure_leaves_a_plain_link(publish, site, key):
    url = site.page(status=404)

    reader = publish(
        f'<unfurld-card url="{url}"></unfurld-card><a class="embedly-card" href="{url}">Mine</a>'
        f'<unfurld-card url="javascript:alert(1)"></unfurld-card><oembed url="{url}?old"></oembed>',
        f"embed.js?key={key}",
    )

    expect(reader.page.locator(".failed")).to_have_count(4)
    expect(reader.page.get_by_role("link")).to_have_count(3)
    for name, href in (url, url), ("Mine", url), (f"{url}?old", f"{url}?old"):
        expect(reader.page.get_by_role("link", name=name, exact=True)).to_have_attribute(
            "href", href
        )


def test_the_playgrounds_snippets_show_its_card(playground, publish, site):
    playground.key.fill("public-key")
    playground.unfurl(site.page(tagged(title='Tides "high" & <low>', image=site.image())) + "?a&b")
    title, snippets = playground.title.text_content(), []
    for kind in "script", "iframe":
        playground.page.get_by_role("tab", name=kind).click()
        snippets.append(playground.page.locator("#snippet").text_content())
    assert "public-key" not in "".join(snippets)

    reader = publish("".join(snippets).replace("YOUR_KEY", "public-key"))

    framed = reader.page.locator("iframe").content_frame.get_by_role("article")
    for card in reader.card, framed:
        expect(card.get_by_role("link")).to_have_text(title)
        expect(card.locator("div > img")).to_have_js_property("naturalWidth", 800)
        expect(card).to_have_js_property("offsetHeight", 470)


def test_older_markup_has_its_space_before_the_page_is_drawn(publish, site):
    url = site.page(tagged(title="Tides", image=site.image()))
    heights = "[...document.querySelectorAll('unfurld-card')].map((each) => each.offsetHeight)"
    reader = publish(
        f'<a class="embedly-card" href="{url}">Old</a><oembed url="{url}"></oembed>'
        f'<unfurld-card layout="auto" url="{site.page("<title>Plain</title>")}"></unfurld-card>'
        f"<script>window.whileParsing = {heights}</script>"
    )

    expect(reader.card).to_have_count(3)

    assert reader.page.evaluate("whileParsing") == reader.page.evaluate(heights) == [156, 470, 156]
    expect(reader.page.locator("oembed")).to_have_attribute("url", url)


def test_a_farm_without_keys_names_the_setting_that_another_page_needs(visit, start_farm, site):
    farm, url = start_farm(), site.page("<title>Tides</title>")
    page = site.page(
        f'<script src="{farm.base}/embed.js"></script><unfurld-card url="{url}"></unfurld-card>'
    )
    reader = visit(site, page.removeprefix(site.base))

    expect(reader.page.locator(".failed")).to_have_count(1)
    assert any("api.cors = true" in message for message in reader.console)
    in_iframe = {"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Dest": "iframe"}
    refusal = farm.get("/1/card", in_iframe, url=url)
    assert refusal.status == 403
    assert f'<a href="{url}"'.encode() in refusal.body
    assert b"api.cors = true" in refusal.body
