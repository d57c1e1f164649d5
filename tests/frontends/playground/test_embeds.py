"""Checks that players work, and that no other script from a page runs."""

import io
import json
import wave
from contextlib import closing
from html import escape
from urllib.parse import urlencode

import pytest
from playwright.sync_api import expect

from tests.frontends.playground.support import feed, tagged
from tests.support.farm import Farm
from tests.support.site import Site
from tests.support.web import Authority

# Real players need script and an origin of their own. This one also tests the sandbox.
PLAYER = """<body><script>
const attempt = (act) => { try { act(); return "done" } catch { return "refused" } };
document.body.append(
  `${origin}, parent ${attempt(() => parent.document.title)}, `
  + `leaving ${attempt(() => top.location = "/away")}`);
</script>"""


@pytest.fixture(scope="module")
def provider():
    with closing(Site()) as site:
        yield site


@pytest.fixture(scope="module")
def farm(provider, tmp_path_factory):
    config = f"""
        [[embeds.providers]]
        name = "Trusted"
        endpoint = "{provider.base}/oembed"
        schemes = ["{provider.base}/page/*"]
    """
    farm = Farm(tmp_path_factory.mktemp("farm"), config=config)
    yield farm
    farm.stop()


@pytest.fixture
def secure_site(start_site, tmp_path):
    return start_site(tls=Authority(tmp_path).context("player.test"))


def oembed(html, **fields):
    reply = {"version": "1.0", "type": "video", "title": "Clip", "width": 640, "height": 360}
    return json.dumps(reply | fields | {"html": html})


def trusted(provider, html, **fields):
    provider.file(oembed(html, **fields), "application/json", "/oembed")
    return provider.page()


def discovered(site, html, page="", **fields):
    reply = site.file(oembed(html, **fields), "application/json")
    return site.page(f'{page}<link rel="alternate" type="application/json+oembed" href="{reply}">')


def markup(site):
    """Return HTML in which each script logs to the console if it runs."""
    run = "console.log('RAN')"
    script = site.file(run, "text/javascript", "/run.js")
    page = site.page(f"<script>{run}</script>", "/run.html")
    return (
        f'"><img src=x onerror="{run}"><script>{run}</script><svg onload="{run}"></svg>'
        f'<script src="{script}"></script><meta http-equiv="refresh" content="0;url={page}">'
        f'<a href="javascript:{run}">Click</a><iframe srcdoc="<script>{run}</script>"></iframe>'
    )


def assert_nothing_ran(playground, site):
    for endpoint in "oembed", "extract", "preview", "objectify", "explain":
        playground.json(endpoint)
    assert "RAN" not in playground.console
    assert not [path for path, _ in site.requests if path.startswith("/run.")]
    links = playground.page.locator("main a").evaluate_all("all => all.map(a => a.protocol)")
    assert set(links) <= {"http:", "https:"}
    expect(playground.page.locator("main :is(script, meta, [onerror], [onload])")).to_have_count(0)


# It also runs with the CSP off, so that the CSP cannot hide a bug in the escaping.
@pytest.mark.parametrize("bypass_csp", [False, True])
def test_markup_in_a_title_description_or_discovered_embed_stays_text(
    visit, farm, site, bypass_csp
):
    text = "<img src=x onerror=console.log('RAN')> <script>console.log('RAN')</script>"
    page = tagged(title=text, description=text, site_name=text, url="javascript:console.log('RAN')")
    url = discovered(site, markup(site), page, title=text, author_name=text)
    playground = visit(farm, bypass_csp=bypass_csp)

    playground.unfurl(url)

    answer = farm.oembed(url)
    assert "<img" in answer["title"]
    expect(playground.title).to_have_text(answer["title"])
    expect(playground.card).to_contain_text(answer["description"])
    expect(playground.page.locator("iframe")).to_have_count(0)
    assert_nothing_ran(playground, site)


def test_markup_in_a_feed_stays_text(playground, farm, site):
    entries = feed(escape(markup(site)), link="javascript:console.log('RAN')")
    url = site.file(entries, "application/rss+xml")

    playground.unfurl(url)

    expect(playground.entries).to_contain_text("<img")
    assert_nothing_ran(playground, site)


def test_a_shared_address_cannot_carry_script(visit, farm, site):
    url = "javascript:console.log('RAN')//" + markup(site)

    playground = visit(farm, f"/?{urlencode({'url': url})}")

    expect(playground.failure).to_contain_text("Only http and https")
    assert_nothing_ran(playground, site)


def test_the_policy_stops_even_the_farms_own_jsonp(playground, farm):
    source = f"{farm.base}/1/services?callback=console.log"

    refused = playground.page.evaluate(
        "source => import(source).then(() => false, () => true)", source
    )

    assert refused
    assert any("script-src" in line for line in playground.console)


def play(card):
    """Click the card's play button, and return the inside of the player's frame."""
    expect(card.locator("iframe")).to_have_count(0)
    card.get_by_role("button", name="Load the player").click()
    return card.locator("iframe").content_frame


def test_a_player_loads_on_a_click_and_runs_in_its_own_origin_only(
    playground, farm, provider, site, secure_site
):
    player = f'<iframe src="{secure_site.page(PLAYER)}"></iframe>'

    for url in trusted(provider, f"<div>{player}</div>"), discovered(site, player):
        secure_site.requests.clear()
        playground.unfurl(url)
        assert not secure_site.requests
        inside = play(playground.card).locator("body")

        expect(inside).to_have_text(f"{secure_site.base}, parent refused, leaving refused")
        assert secure_site.requests[0][1]["Referer"] == farm.base + "/"
    assert not [line for line in playground.console if "Content Security Policy" in line]


def test_the_card_page_gives_a_provider_neither_our_origin_nor_the_key(
    playground, farm, provider, site
):
    script = site.file(
        "document.body.append(JSON.stringify([origin, document.referrer, document.baseURI]))",
        "text/javascript",
    )
    embeds = {
        f'<p>Ahoy</p><script src="{script}"></script>': 'Ahoy["null"',
        f'<iframe src="{site.page(PLAYER)}"></iframe>': "parent refused, leaving refused",
    }

    for html, text in embeds.items():
        site.requests.clear()
        query = urlencode({"url": trusted(provider, html, type="rich"), "key": "s3cret"})
        playground.page.goto(f"{farm.base}/1/card?{query}")
        assert not site.requests
        inside = play(playground.card).locator("body")

        expect(inside).to_contain_text(text)
        assert "s3cret" not in inside.text_content() + "".join(str(h) for _, h in site.requests)


def test_a_player_that_is_a_page_of_the_farm_gets_an_opaque_origin(playground, farm, provider):
    playground.unfurl(trusted(provider, f'<iframe src="{farm.base}/health"></iframe>'))

    inside = play(playground.card).locator("body")

    expect(inside).to_contain_text("ok")
    assert inside.evaluate("origin") == "null"


def test_a_sound_file_gets_a_player_that_can_load_it(playground, site):
    sound = io.BytesIO()
    with wave.open(sound, "wb") as writer:
        writer.setparams((1, 1, 8000, 0, "NONE", ""))
        writer.writeframes(bytes(16_000))

    playground.unfurl(site.file(sound.getvalue(), "audio/wav"))

    expect(play(playground.card).locator("audio")).to_have_js_property("duration", 2)
