"""Tests looking up a URL in the playground, and the panels that show the result."""

import json
import re
import subprocess
import threading
from urllib.parse import parse_qs, urlencode, urlsplit

import pytest
from playwright.sync_api import expect

from tests.frontends.playground.support import feed, replace, tagged
from tests.support.needs import program


def test_a_link_shows_its_card_with_nothing_loaded_from_elsewhere(playground, farm, site):
    page = tagged(title="Tides", description="Twice a day.", site_name="Log", image=site.image())
    url = site.page(page)

    playground.unfurl(url)

    expect(playground.card).to_contain_text(re.compile("Log.*Tides.*Twice a day."))
    expect(playground.title.get_by_role("link")).to_have_attribute("href", url)
    expect(playground.card.locator(".media img")).to_have_js_property("naturalWidth", 800)
    assert site.hits(url) == 1
    assert all(each.removeprefix("blob:").startswith(farm.base) for each in playground.requests)
    assert not [line for line in playground.console if "Content Security Policy" in line]
    expect(playground.key).to_be_hidden()


def test_each_tab_shows_what_its_endpoint_answers(playground, farm, site):
    url = site.page(tagged(title='A "quoted": \\ title, 1 true\u2028null'))
    playground.unfurl(url)

    for path in "/1/oembed", "/1/extract", "/1/preview", "/2/objectify":
        shown, answered = playground.json(path[3:]), farm.get(path, url=url).json
        assert shown | {"cache_age": 0} == answered | {"cache_age": 0}
        expect(playground.curl).to_contain_text(farm.base + path)


def test_the_curl_line_asks_for_the_same_url_and_does_nothing_else(playground, site, tmp_path):
    url = site.page("<title>Tides</title>") + "?a=';touch x;'&b=$(touch y)`touch z`![1-2]{a,b}\\é+"
    playground.unfurl(url)
    playground.json("extract")
    playground.page.context.grant_permissions(["clipboard-read", "clipboard-write"])
    playground.press("Copy the curl line")
    line = playground.page.evaluate("navigator.clipboard.readText()")

    arguments = line.removeprefix("curl")
    output = subprocess.check_output(program("curl") + arguments, shell=True, cwd=tmp_path, env={})

    assert json.loads(output)["original_url"] == url
    assert not list(tmp_path.iterdir())


def test_why_tells_the_redirects_the_rules_the_tier_and_the_timings(playground, site):
    final = site.page(tagged(title="Tides"))
    url = site.redirect(final)

    playground.unfurl(url)

    expect(playground.why.get_by_role("link")).to_have_text([url, final])
    expect(playground.why.get_by_role("row").first).to_have_text(
        re.compile("title.*og:title.*Tides")
    )
    expect(playground.why).to_contain_text(re.compile(r"fetch[\d.]+ m?s"))
    expect(playground.summary).to_contain_text("From the origin")
    playground.unfurl(url)
    expect(playground.summary).to_contain_text("From the memory tier")


def test_refresh_bypasses_the_cache(playground, site):
    url = site.page("<title>Ebb</title>")
    playground.unfurl(url)
    replace(site, url, "<title>Flood</title>")
    playground.unfurl(url)
    expect(playground.title).to_have_text("Ebb")

    playground.press("Refresh")

    expect(playground.title).to_have_text("Flood")
    assert playground.json("extract")["title"] == "Flood"


def test_a_feed_lists_its_first_entries(playground, site):
    playground.unfurl(site.file(feed(*"ABCDEFG"), "application/rss+xml"))

    expect(playground.card.get_by_role("listitem")).to_have_text(list("ABCDE"))
    expect(playground.card).to_contain_text("and 2 more entries")


def test_a_failure_names_its_cause(playground, site):
    playground.unfurl(site.page(status=404))

    expect(playground.failure).to_contain_text("The page is not there")
    expect(playground.why).to_contain_text("not_found")
    assert playground.json("oembed")["error_code"] == 404


def test_a_farm_that_has_stopped_is_said_not_to_answer(visit, start_farm, site):
    farm = start_farm()
    playground = visit(farm)
    farm.stop()

    playground.unfurl(site.page())

    expect(playground.failure).to_contain_text("The farm did not answer")


def test_a_slow_answer_never_replaces_a_later_one(playground, farm, site):
    release = threading.Event()
    slow = site.route(lambda exchange: release.wait(30) and exchange.reply("<title>Slow</title>"))
    playground.url.fill(slow)
    playground.press("Unfurl")
    expect(playground.summary).to_have_text("Unfurling")

    playground.unfurl(site.page("<title>Quick</title>"))
    release.set()

    assert farm.extract(slow)["title"] == "Slow"
    assert playground.json("preview")["title"] == "Quick"
    expect(playground.title).to_have_text("Quick")


def test_the_address_can_be_shared_and_gone_back_to(playground, visit, farm, site):
    first = site.page("<title>First</title>") + "?a=1&b=%20+#part"
    playground.unfurl(first)
    shared = urlsplit(playground.page.url).query
    playground.unfurl(site.page("<title>Second</title>"))

    playground.page.go_back()

    assert parse_qs(shared) == {"url": [first]}
    expect(playground.title).to_have_text("First")
    expect(visit(farm, f"/?{shared}").title).to_have_text("First")
    playground.page.go_back()
    expect(playground.page.get_by_role("heading", level=1)).to_be_visible()


def test_it_works_by_keyboard_alone(playground, site):
    page, keyboard = playground.page, playground.page.keyboard
    keyboard.type(site.page("<title>Tides</title>") + "\n")
    expect(playground.title).to_have_text("Tides")

    for name in "Unfurl", "Live", "Refresh", site.base, "Tides", "oembed":
        keyboard.press("Tab")
        expect(page.locator(":focus")).to_contain_text(name)
    keyboard.press("ArrowRight")
    expect(page.get_by_role("tab", selected=True)).to_have_text("extract")
    expect(page.get_by_role("tabpanel")).to_contain_text("keywords")
    keyboard.press("/")
    expect(playground.url).to_be_focused()


@pytest.mark.parametrize("width", [320, 700, 1280])
def test_long_words_never_push_anything_off_the_screen(visit, farm, site, width):
    page = tagged(title="W" * 300, description="D" * 900, site_name="S" * 90, image=site.image())
    url = site.redirect(site.page(page) + "?" + "q" * 500)
    playground = visit(
        farm, f"/?{urlencode({'url': url})}", viewport={"width": width, "height": 700}
    )
    expect(playground.title).to_contain_text("WWW")

    overflowing = playground.page.locator("html, .panel, #json, #tabs").evaluate_all(
        "all => all.filter(node => node.scrollWidth > node.clientWidth).map(node => node.outerHTML)"
    )

    assert overflowing == []


def test_the_colours_follow_the_system(playground):
    def red(part):
        colour = playground.page.evaluate(f"getComputedStyle(document.body).{part}")
        return int(re.search(r"\d+", colour)[0])

    assert red("color") < 60 < 200 < red("backgroundColor")
    playground.page.emulate_media(color_scheme="dark")
    assert red("backgroundColor") < 60 < 200 < red("color")


def test_sample_urls_are_offered(visit, start_farm, site):
    samples = [site.page("<title>Tides</title>", "/tides"), site.base + '/"><b>$nonce']
    playground = visit(start_farm(config=f"api.sample_urls = {json.dumps(samples)}"))
    buttons = playground.page.get_by_role("navigation").get_by_role("button")
    expect(buttons.last).to_have_attribute("title", samples[1])

    playground.press("/tides")

    expect(playground.title).to_have_text("Tides")
