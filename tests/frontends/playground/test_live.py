"""The Live switch."""

from playwright.sync_api import expect

from tests.frontends.playground.support import feed, replace, tagged

RSS = {"Content-Type": "application/rss+xml"}


def listen(playground, url):
    playground.unfurl(url)
    playground.page.get_by_role("switch", name="Live").click()
    expect(playground.page.locator("#connection")).to_contain_text("Fetched every 1 min")


def test_a_change_reaches_the_card_and_the_json(playground, farm, site):
    url = site.page(tagged(title="Ebb", description="Going out."))
    listen(playground, url)

    replace(site, url, tagged(title="Flood"))
    farm.extract(url, force="true")

    expect(playground.title).to_have_text("Flood")
    expect(playground.card).not_to_contain_text("Going out.")
    expect(playground.events).to_contain_text(["changedtitle, description", "addedEbb"])
    assert playground.json("oembed")["title"] == "Flood"


def test_a_feed_gains_and_loses_entries(playground, farm, site):
    url = site.page(feed("B", "A"), headers=RSS)
    listen(playground, url)

    replace(site, url, feed("D", "C", "B"), headers=RSS)
    farm.extract(url, force="true")

    expect(playground.card.get_by_role("listitem")).to_have_text(["D", "C", "B"])
    expect(playground.events.first).to_contain_text("2 entries added, 1 entry removed")


def test_a_page_goes_and_comes_back(visit, start_farm, site):
    farm = start_farm(config="cache.force_interval_seconds = 0.001")
    playground = visit(farm)
    url = site.page("<title>Here</title>")
    listen(playground, url)

    replace(site, url, status=404)
    farm.extract(url, force="true")
    expect(playground.failure).to_contain_text("The page is not there")
    replace(site, url, "<title>Back</title>")
    farm.extract(url, force="true")

    expect(playground.title).to_have_text("Back")
    expect(playground.events.locator("code")).to_have_text(["added", "removed", "added"])


def test_the_indicator_shows_that_refreshes_fail_and_recover(visit, start_farm, site):
    farm = start_farm(config="[watch]\nmin_interval_seconds = 1\nmax_backoff_seconds = 1")
    playground = visit(farm)
    url, indicator = site.page("<title>Here</title>"), playground.page.locator("#connection")
    playground.unfurl(url)
    playground.page.get_by_role("switch", name="Live").click()
    expect(indicator).to_contain_text("Fetched every")

    replace(site, url, status=503)
    expect(indicator).to_have_text("Refreshes fail: origin")
    expect(playground.title).to_have_text("Here")
    replace(site, url, "<title>Here</title>")

    expect(indicator).to_contain_text("Fetched every")


def test_entries_that_change_in_place_keep_their_order(playground, farm, site):
    url = site.page(feed("B", "A"), headers=RSS)
    listen(playground, url)

    body = feed("B", "A").replace("<title>A</title>", "<title>A, corrected</title>")
    replace(site, url, body, headers=RSS)
    farm.extract(url, force="true")

    expect(playground.card.get_by_role("listitem")).to_have_text(["B", "A, corrected"])


def test_the_stream_follows_the_url_and_ends_with_the_switch(playground, site):
    def is_stream(request):
        return "/1/live" in request.url

    listen(playground, site.page("<title>First</title>"))

    with playground.page.expect_event("requestfailed", is_stream):
        playground.unfurl(site.page("<title>Second</title>"))
    expect(playground.events.locator("span")).to_have_text(["Second"])
    with playground.page.expect_event("requestfailed", is_stream):
        playground.page.get_by_role("switch", name="Live").click()
    expect(playground.events).to_be_hidden()


def test_a_stream_that_breaks_resumes_with_what_it_missed(visit, start_farm, site):
    farm = start_farm("--no-cache")
    playground = visit(farm)
    url = site.page("<title>Ebb</title>")
    listen(playground, url)

    farm.stop()
    expect(playground.page.locator("#connection")).to_have_text("Reconnecting")
    replace(site, url, "<title>Flood</title>")
    farm.start()

    expect(playground.title).to_have_text("Flood")
