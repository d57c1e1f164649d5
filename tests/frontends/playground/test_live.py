"""The Live switch."""

from urllib.parse import urlencode

from playwright.sync_api import expect

from tests.frontends.playground.support import Playground, feed, replace, tagged
from tests.support.waiting import wait_until

RSS = {"Content-Type": "application/rss+xml"}


def listen(playground, url):
    playground.unfurl(url)
    playground.live.click()
    expect(playground.connection).to_contain_text("Fetched every 1 min")


def test_a_change_reaches_the_card_and_the_json(playground, farm, site):
    url = site.page(tagged(title="Ebb", description="Going out."))
    listen(playground, url)

    replace(site, url, tagged(title="Flood"))
    farm.extract(url, force="true")

    expect(playground.title).to_have_text("Flood")
    expect(playground.card).not_to_contain_text("Going out.")
    expect(playground.events).to_contain_text(["changedtitle, description", "addedEbb"])
    assert playground.json("oembed")["title"] == "Flood"
    expect(playground.page.get_by_role("heading", level=1)).to_be_visible()


def test_a_feed_gains_and_loses_entries(playground, farm, site):
    url = site.page(feed("B", "A"), headers=RSS)
    listen(playground, url)

    replace(site, url, feed("D", "C", "B"), headers=RSS)
    farm.extract(url, force="true")

    expect(playground.entries).to_have_text(["D", "C", "B"])
    expect(playground.events.first).to_contain_text("2 entries added, 1 entry removed")


def test_a_page_goes_and_comes_back(visit, start_farm, site):
    farm = start_farm(config="cache.force_interval_seconds = 0.001")
    playground = visit(farm)
    url = site.page("<title>Here</title>")
    listen(playground, url)

    replace(site, url, status=404)
    farm.extract(url, force="true")
    expect(playground.failure).to_contain_text("The page is not there")
    expect(playground.live).to_have_attribute("data-health", "bad")
    replace(site, url, "<title>Back</title>")
    farm.extract(url, force="true")

    expect(playground.title).to_have_text("Back")
    expect(playground.events.locator("code")).to_have_text(["added", "removed", "added"])


def test_a_stream_that_breaks_resumes_with_what_it_missed(visit, start_farm, site):
    farm = start_farm("--no-cache")
    playground = visit(farm)
    url = site.page("<title>Ebb</title>")
    listen(playground, url)

    farm.stop()
    expect(playground.connection).to_have_text("Reconnecting")
    replace(site, url, "<title>Flood</title>")
    farm.start()

    expect(playground.title).to_have_text("Flood")


def test_live_is_not_green_while_refreshes_fail(visit, start_farm, start_site):
    farm = start_farm(config="[watch]\nmin_interval_seconds = 1\nmax_backoff_seconds = 1")
    playground, site = visit(farm), start_site()
    url = site.page("<title>Here</title>")
    playground.unfurl(url)
    playground.live.click()
    expect(playground.live).to_have_attribute("data-health", "good")

    replace(site, url, status=503)
    expect(playground.connection).to_have_text("Refreshes fail: origin")
    expect(playground.live).to_have_attribute("data-health", "bad")
    expect(playground.title).to_have_text("Here")
    replace(site, url, "<title>Here</title>")
    expect(playground.live).to_have_attribute("data-health", "good")


def test_live_reports_robots_txt_without_waiting_for_the_interval(playground, start_site):
    strict_site = start_site()
    strict_site.file("User-agent: *\nDisallow: /", "text/plain", "/robots.txt")
    playground.unfurl(strict_site.page("<title>Private</title>"))

    playground.live.click()

    expect(playground.connection).to_contain_text("robots.txt forbids")
    expect(playground.live).to_have_attribute("data-health", "bad")


def test_refresh_names_the_origin_although_live_reports_the_same_change(playground, site):
    url = site.page("<title>Ebb</title>")
    listen(playground, url)
    wait_until(lambda: site.hits(url) == 2)  # Live's own first refresh must not find the change.
    replace(site, url, "<title>Flood</title>")

    def is_lookup_after_the_change(request):
        return "/1/explain" in request.url and "force" not in request.url

    with playground.page.expect_request(is_lookup_after_the_change) as lookup:
        playground.press("Refresh")
    lookup.value.response().finished()

    expect(playground.events.first).to_contain_text("changed")
    assert playground.json("explain")["source"] == "origin"
    expect(playground.title).to_have_text("Flood")
    expect(playground.summary).to_contain_text("From the origin")


def test_seven_tabs_share_one_stream_which_ends_with_the_last(playground, farm, site):
    urls = [site.page(f"<title>Tab {number}</title>") for number in range(7)]
    listen(playground, urls[0])
    context = playground.page.context
    others = [
        Playground(context.new_page(), f"{farm.base}/?{urlencode({'url': url, 'live': 'true'})}")
        for url in urls[1:]
    ]
    for tab in others:
        expect(tab.connection).to_contain_text("Fetched every")

    replace(site, urls[0], "<title>Flood</title>")
    farm.extract(urls[0], force="true")

    expect(playground.title).to_have_text("Flood")
    expect(playground.events.locator("code")).to_have_text(["changed", "added"])
    expect(others[-1].title).to_have_text("Tab 6")
    for tab in others:
        tab.page.close()
    playground.live.click()
    expect(playground.events).to_be_hidden()
    wait_until(lambda: not subscribers(farm), 30, "the stream to end")


def test_a_tab_that_ends_without_pagehide_is_no_longer_followed(playground, farm, site):
    """A browser skips that event when a tab crashes, or takes too long to close."""
    listen(playground, site.page("<title>Stays</title>"))
    page = playground.page.context.new_page()
    page.add_init_script("addEventListener('pagehide', (e) => e.stopImmediatePropagation())")
    query = urlencode({"url": site.page("<title>Goes</title>"), "live": "true"})
    expect(Playground(page, f"{farm.base}/?{query}").connection).to_contain_text("Fetched every")

    page.close()
    playground.live.click()

    wait_until(lambda: not subscribers(farm), 30, "the stream to end")


def subscribers(farm):
    return farm.status()["frontends"][0]["live"]["subscribers"]
