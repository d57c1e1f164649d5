"""Tests looking up a URL in the playground, and the panels that show the result."""

import json
import re
import subprocess
import threading
from urllib.parse import parse_qs, urlsplit

import pytest
from playwright.sync_api import expect

from tests.frontends.playground.support import feed, tagged
from tests.support.needs import program
from tests.workers.browser.support import browser_config, shell


def test_a_link_shows_its_card_with_nothing_loaded_from_elsewhere(playground, farm, site):
    page = tagged(title="Tides", description="Twice a day.", site_name="Log", image=site.image())
    url = site.page(page)

    playground.unfurl(url)

    expect(playground.card).to_contain_text(re.compile("Log.*Tides.*Twice a day."))
    expect(playground.title).to_have_attribute("href", url)
    expect(playground.picture).to_have_js_property("naturalWidth", 800)
    for endpoint in "extract", "explain":
        playground.json(endpoint)
    assert site.hits(url) == len(playground.lookups()) == 1
    assert not [each for each in playground.requests if re.search("/1/(oembed|extract)", each)]
    assert all(each.startswith(farm.base) for each in playground.requests)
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


def test_why_tells_the_redirects_rules_rejections_tier_and_timings(playground, site):
    tiny = site.image(10, 10)
    final = site.page(tagged(title="Tides", image=tiny))
    url = site.redirect(final)

    playground.unfurl(url)

    expect(playground.why.get_by_role("link")).to_have_text([url, final])
    expect(playground.why.get_by_role("row").first).to_have_text(
        re.compile("title.*og:title.*Tides")
    )
    expect(playground.why.locator(".rejected tr")).to_have_text(
        re.compile(f"thumbnail.*{tiny}.*too small")
    )
    expect(playground.why).to_contain_text(re.compile(r"fetch[\d.]+ m?s"))
    expect(playground.summary).to_contain_text("From the origin")
    playground.unfurl(url)
    expect(playground.summary).to_contain_text("From the memory tier")


def test_a_feed_lists_its_first_entries(playground, site):
    playground.unfurl(site.file(feed(*"ABCDEFG"), "application/rss+xml"))

    expect(playground.entries).to_have_text(list("ABCDE"))
    expect(playground.page.locator(".entries")).to_contain_text("and 2 more entries")


def test_a_failure_names_its_cause_and_its_route(playground, site):
    missing = site.page(status=404)
    url = site.redirect(missing)

    playground.unfurl(url)

    expect(playground.failure).to_contain_text("The page is not there")
    expect(playground.why).to_contain_text("not_found")
    expect(playground.why.get_by_role("link")).to_have_text([url, missing])
    assert playground.json("oembed")["error_code"] == 404


def test_a_farm_that_has_stopped_is_said_not_to_answer(visit, start_farm, site):
    farm = start_farm()
    playground = visit(farm)
    farm.stop()

    playground.unfurl(site.page())

    expect(playground.failure).to_contain_text("The farm did not answer")


def test_a_slow_answer_has_nothing_to_copy_and_never_replaces_a_later_one(playground, farm, site):
    release = threading.Event()
    slow = site.route(lambda exchange: release.wait(30) and exchange.reply("<title>Slow</title>"))
    playground.url.fill(slow)
    playground.press("Unfurl")
    expect(playground.summary).to_have_text("Unfurling")
    for name in "Copy the JSON", "Copy the snippet":
        expect(playground.page.get_by_role("button", name=name)).to_be_disabled()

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

    for name in "Unfurl", "Live", "Refresh", "Options", site.base, "Tides", "oembed":
        keyboard.press("Tab")
        expect(page.locator(":focus").last).to_contain_text(name)
    keyboard.press("ArrowRight")
    expect(page.get_by_role("tab", selected=True).first).to_have_text("extract")
    expect(page.get_by_role("tabpanel").first).to_contain_text("keywords")
    keyboard.press("/")
    expect(playground.url).to_be_focused()


def test_long_words_never_push_anything_off_the_screen(playground, site):
    page = tagged(title="W" * 300, description="D" * 900, site_name="S" * 90, image=site.image())
    url = site.redirect(site.page(page) + "?" + "q" * 500)
    playground.unfurl(url)
    with playground.page.expect_request_finished(lambda request: "e" * 200 in request.url):
        playground.choose(image_error_url="e" * 200)
    expect(playground.title).to_contain_text("WWW")

    for width in 320, 700, 1280:
        playground.page.set_viewport_size({"width": width, "height": 700})
        overflowing = playground.page.locator("html, .panel, #json, #tabs, .value").evaluate_all(
            "all => all.filter(node => node.scrollWidth > node.clientWidth).map(n => n.outerHTML)"
        )
        assert overflowing == []

    row = playground.why.get_by_role("row").filter(has_text="description").first
    row.locator("summary").click()
    expect(row.locator("p")).to_be_visible()
    expect(row.locator("p")).to_have_text(playground.json("oembed")["description"])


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


def test_refresh_fetches_again_even_if_it_must_wait_or_fails(visit, start_farm, site):
    playground = visit(start_farm(config="cache.force_interval_seconds = 1"))
    replies = iter([("<title>Ebb</title>", 200), ("<title>Flood</title>", 200)])
    playground.unfurl(site.route(lambda exchange: exchange.reply(*next(replies, ("", 503)))))

    # The page presses the button itself, so that the second press comes within the interval.
    json_shown, summary = playground.page.evaluate(
        """async () => {
          const byId = (id) => document.getElementById(id);
          await byId("refresh").onclick();
          const json = byId("json").textContent;
          byId("refresh").click();
          return [json, byId("summary").textContent];
        }"""
    )

    assert json.loads(json_shown)["title"] == "Flood"
    assert summary.startswith("Refreshing in 1 s")
    expect(playground.failure).to_contain_text("The site answered with an error")
    assert playground.json("oembed")["error_code"] == 500
    expect(playground.curl).to_contain_text("force=true")


def test_options_change_every_panel_and_the_address_keeps_them(playground, farm, site):
    url = site.page(tagged(title="Tides", description="Twice a day, on most coasts."))
    playground.unfurl(url)
    playground.json("preview")
    playground.live.click()

    playground.choose(theme="dark", card=True, chars="16")

    def assert_shown():
        expect(playground.card).to_contain_text("Twice a day, ...")
        expect(playground.card).to_have_css("color-scheme", "dark")
        expect(playground.page.get_by_role("region", name="JSON")).to_contain_text("day, ...")
        expect(playground.curl).to_contain_text(
            f"/1/preview?url={url}&theme=dark&card=true&chars=16"
        )
        expect(playground.page.locator("#snippet")).to_contain_text('theme="dark" chars="16"')
        expect(playground.connection).to_contain_text("Fetched every")

    assert_shown()
    playground.page.reload()
    assert_shown()
    assert playground.json("oembed")["type"] == "rich"
    playground.choose(image_method="crop", image_width="10")
    expect(playground.failure).to_contain_text("needs both image_width and image_height")
    playground.press("Reset all")
    expect(playground.card).to_contain_text("on most coasts")


def test_there_is_a_control_for_each_argument(playground, farm):
    spec = farm.get("/openapi.json").json["paths"]["/1/extract"]["get"]["parameters"]
    arguments = {each["$ref"].rpartition("/")[2] for each in spec}

    controls = playground.page.locator("#options [name]").evaluate_all(
        "all => all.map(c => c.name)"
    )

    # These concern batches, JSONP, queueing and the Refresh button.
    assert arguments - set(controls) <= {"url", "urls", "callback", "allowscripts", "wait", "force"}


def test_a_date_with_no_time_zone_is_the_same_day_in_new_york(visit, farm, site):
    playground = visit(farm, timezone_id="America/New_York", locale="en-GB")
    dated = feed("A").replace("<guid>", "<pubDate>2026-03-14</pubDate><guid>")

    playground.unfurl(
        site.page('<title>T</title><meta property="article:published_time" content="2026-03-14">')
    )
    expect(playground.card).to_contain_text("14 Mar 2026")
    expect(playground.why).to_contain_text("2026-03-14")

    playground.unfurl(site.file(dated, "application/rss+xml"))
    expect(playground.entries).to_contain_text("14 Mar 2026")


@pytest.mark.slow
def test_a_page_that_script_draws_shows_its_card_and_its_screenshot(visit, start_farm, site):
    playground = visit(start_farm("--browsers", "1", config=browser_config()))
    script = 'document.title = "Drawn"; document.body.innerHTML = "<h1>Drawn</h1><p>By script.</p>"'

    playground.unfurl(site.page(shell(script)))
    playground.choose(screenshot=True)

    expect(playground.title).to_have_text("Drawn")
    expect(playground.why).to_contain_text("in a browser")
    screenshot = playground.page.get_by_role("img", name="A screenshot of the page")
    expect(screenshot).not_to_have_js_property("naturalWidth", 0)
    assert "/1/screenshot?" in playground.json("oembed")["screenshot_url"]
    playground.choose(render="false")
    expect(playground.failure).to_contain_text("The page needs a browser")
