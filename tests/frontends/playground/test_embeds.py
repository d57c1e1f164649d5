"""Checks that players work, and that no other script from a page runs."""

import io
import json
import re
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

    expect(playground.card.get_by_role("listitem")).to_contain_text("<img")
    assert_nothing_ran(playground, site)


def test_a_shared_address_cannot_carry_script(visit, farm, site):
    url = "javascript:console.log('RAN')//" + markup(site)

    playground = visit(farm, f"/?{urlencode({'url': url})}")

    expect(playground.failure).to_contain_text("Only http and https")
    assert_nothing_ran(playground, site)


@pytest.mark.parametrize("bypass_csp", [False, True])
def test_a_trusted_providers_markup_shows_but_its_script_does_not_run(
    visit, farm, provider, site, bypass_csp
):
    playground = visit(farm, bypass_csp=bypass_csp)
    quote = f'<blockquote style="height: 200px">Ahoy <a href="{site.base}/">Log</a></blockquote>'

    playground.unfurl(trusted(provider, quote + markup(site), type="rich"))

    frame = playground.card.locator("iframe")
    inside = frame.content_frame
    expect(inside.locator("blockquote")).to_have_text("Ahoy Log")
    expect(inside.get_by_role("link")).to_have_text(["Log"])
    inside.get_by_text("Click").click()
    assert inside.locator("body").evaluate("origin") == "null"
    expect(frame).to_have_css("height", re.compile(r"^[2-5]\d\dpx"))
    expect(playground.card).to_contain_text("does not run")
    assert_nothing_ran(playground, site)


def test_a_trusted_player_runs_in_its_own_origin_only(playground, provider, secure_site):
    player = f'<iframe src="{secure_site.page(PLAYER)}"></iframe>'

    playground.unfurl(trusted(provider, f'<div style="padding: 1px">{player}</div>'))

    inside = playground.card.locator("iframe").content_frame.locator("body")
    expect(inside).to_have_text(f"{secure_site.base}, parent refused, leaving refused")
    assert secure_site.requests[0][1]["Referer"] == playground.page.url.partition("?")[0]
    assert not [line for line in playground.console if "Content Security Policy" in line]


def test_an_untrusted_player_loads_only_on_a_click(playground, site, secure_site):
    playground.unfurl(discovered(site, f'<iframe src="{secure_site.page(PLAYER)}"></iframe>'))
    expect(playground.page.locator("iframe")).to_have_count(0)

    playground.card.get_by_role("button", name="Load the player").click()

    inside = playground.card.locator("iframe").content_frame.locator("body")
    expect(inside).to_have_text(f"{secure_site.base}, parent refused, leaving refused")


def test_a_player_is_never_a_page_of_the_farm(playground, farm, provider):
    source = f"{farm.base}/health"

    playground.unfurl(trusted(provider, f'<p>Instead</p><iframe src="{source}"></iframe>'))

    expect(playground.card.locator("iframe").content_frame.locator("body")).to_have_text("Instead")
    assert source not in playground.requests


def test_a_sound_file_gets_a_player_that_can_load_it(playground, site):
    sound = io.BytesIO()
    with wave.open(sound, "wb") as writer:
        writer.setparams((1, 1, 8000, 0, "NONE", ""))
        writer.writeframes(bytes(16_000))

    playground.unfurl(site.file(sound.getvalue(), "audio/wav"))

    audio = playground.card.locator("iframe").content_frame.locator("audio")
    audio.click()
    audio.evaluate("audio => audio.play()")
    expect(audio).to_have_js_property("duration", 2)


def test_the_policy_stops_even_the_farms_own_jsonp(playground, farm):
    source = f"{farm.base}/1/services?callback=console.log"

    refused = playground.page.evaluate(
        "source => import(source).then(() => false, () => true)", source
    )

    assert refused
    assert any("script-src" in line for line in playground.console)
