"""What is remembered, for whom, and for how long."""

import os
import signal
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import pytest

from tests.support.farm import Farm
from tests.support.waiting import wait_until


class Page:
    """A page that a test can change."""

    def __init__(self, site, title="First", **headers):
        self.title, self.status, self.headers = title, 200, headers
        self.open = threading.Event()
        self.open.set()
        self.url = site.route(self._serve)

    def _serve(self, exchange):
        self.open.wait(30)
        etag = self.headers.get("ETag")
        if etag and exchange.headers["If-None-Match"] == etag:
            exchange.start(304)
        else:
            exchange.reply(f"<title>{self.title}</title>", self.status, self.headers)


@pytest.fixture(scope="module")
def forgetful(tmp_path_factory):
    config = "[cache]\nttl_seconds = 0.5\nstale_seconds = 4\nfailure_seconds = 1.2"
    farm = Farm(tmp_path_factory.mktemp("farm"), config=config)
    yield farm
    farm.stop()


def until_refreshed(farm, site, url, times=2):
    """Return every title that was served on the way."""
    titles = set()
    wait_until(lambda: titles.add(farm.oembed(url).get("title")) or site.hits(url) >= times)
    return titles


def test_spellings_of_a_url_share_a_record_and_each_caller_gets_their_own_back(farm, site):
    url = site.page("<title>Tide tables</title>") + "?day=1"
    spellings = [f"{url}&utm_source=mail#noon", url, f"{url}#dusk", f"{url}&fbclid=7"]

    for spelling in spellings:
        answer = farm.extract(spelling)
        assert answer["url"] == answer["original_url"] == spelling
    assert farm.oembed(url.replace("http://", "HTTP://"))["url"] == url

    assert [path for path, _ in site.requests if "favicon" not in path] == [url[len(site.base) :]]


def test_a_redirect_shares_its_targets_record_but_not_its_fragment(farm, site):
    url = site.page("<title>Tide tables</title>")
    short = site.redirect(f"{url}?utm_medium=short#noon")

    for _ in range(2):
        assert farm.oembed(f"{short}#mine")["url"] == f"{url}?utm_medium=short#noon"
        assert farm.oembed(url)["url"] == url

    assert (site.hits(short), site.hits(url)) == (1, 1)


def test_a_site_that_insists_on_its_tracking_arguments_gets_them(farm, site):
    def insist(exchange):
        if "utm_" in exchange.path:
            exchange.reply("<title>Tide tables</title>")
        else:
            exchange.reply("", 302, {"Location": "?utm_source=self"})

    assert farm.oembed(site.route(insist))["title"] == "Tide tables"


def test_what_depended_on_a_cookie_is_kept_under_the_requested_url_alone(farm, site):
    url = site.route(lambda it: it.reply(f"<title>Cookie {it.headers['Cookie']}</title>"))
    door = site.page(status=302, headers={"Location": url, "Set-Cookie": "a=1; Path=/"})

    titles = [farm.oembed(one)["title"] for one in (door, url, door, url)]

    assert titles == ["Cookie a=1", "Cookie None"] * 2
    assert site.hits(url) == 2


def test_a_page_cannot_put_itself_under_another_urls_key(farm, site):
    victim = site.page("<title>Victim</title>")
    claim = f'<link rel="canonical" href="{victim}"><meta property="og:url" content="{victim}">'

    farm.oembed(site.page(f"<title>Impostor</title>{claim}"))

    assert farm.oembed(victim)["title"] == "Victim"


def test_a_card_is_the_same_whether_or_not_its_article_came_first(farm, site):
    url = site.page(
        f"""<head><title>Tide tables | Harbour</title></head><h1>Tide tables for May</h1>
        <img src="{site.image()}"><p>{"High water is at noon on most days. " * 30}</p>"""
    )
    first, second = f"{url}?order=1", f"{url}?order=2"

    alone = farm.oembed(first)
    farm.extract(second)
    after = farm.oembed(second)

    assert alone | {"url": "", "cache_age": 0} == after | {"url": "", "cache_age": 0}
    assert site.hits(second) == 1


def test_an_expired_entry_is_served_while_one_refresh_runs(forgetful, site):
    page = Page(site)
    forgetful.oembed(page.url)
    page.title = "Second"
    page.open.clear()

    assert until_refreshed(forgetful, site, page.url) == {"First"}
    assert {forgetful.oembed(page.url)["title"] for _ in range(10)} == {"First"}
    assert site.hits(page.url) == 2

    page.open.set()
    wait_until(lambda: forgetful.oembed(page.url)["title"] == "Second")


def test_a_refresh_is_conditional(forgetful, site):
    date = "Mon, 01 Jan 2024 00:00:00 GMT"
    page = Page(site, **{"ETag": '"v1"', "Last-Modified": date})
    forgetful.oembed(page.url)
    page.title = "Never sent"

    assert until_refreshed(forgetful, site, page.url, times=3) == {"First"}
    assert site.asked(page.url)[2]["If-Modified-Since"] == date


def test_a_failing_origin_is_covered_for_a_bounded_time(forgetful, site):
    page = Page(site)
    forgetful.oembed(page.url)
    page.status = 503

    assert until_refreshed(forgetful, site, page.url, times=3) == {"First"}
    wait_until(lambda: "503" in forgetful.oembed(page.url).get("error_message", ""))


@pytest.mark.parametrize(("status", "code"), [(404, 404), (410, 404), (403, 401)])
def test_a_page_that_is_gone_or_private_is_dropped(forgetful, site, status, code):
    page = Page(site)
    forgetful.oembed(page.url)
    page.status = status

    wait_until(lambda: forgetful.oembed(page.url).get("error_code") == code)

    assert site.hits(page.url) == 2


def test_a_failure_is_remembered_briefly(forgetful, farm, site):
    page = Page(site)
    page.status = 404
    assert {farm.oembed(page.url)["error_code"] for _ in range(5)} == {404}
    assert site.hits(page.url) == 1

    assert forgetful.oembed(page.url)["error_code"] == 404
    page.status = 200
    wait_until(lambda: forgetful.oembed(page.url).get("title") == "First")


def test_after_force_no_frontend_serves_the_old_entry(start_farm, site):
    farm = start_farm(frontends=3, workers=2)
    page = Page(site)
    urls = [page.url, site.redirect(page.url)]

    def titles():
        return {ask(url)["title"] for url in urls * 15 for ask in (farm.oembed, farm.extract)}

    assert titles() == {"First"}
    page.title = "Second"

    assert farm.oembed(page.url, force="true")["title"] == "Second"
    assert titles() == {"Second"}


def test_a_redirect_in_flight_does_not_bring_back_what_was_forced_out(farm, site):
    held, release = threading.Event(), threading.Event()

    def serve(exchange):
        title = "Second" if held.is_set() else "First"
        held.set()
        release.wait(30 if title == "First" else 0)
        exchange.reply(f"<title>{title}</title>")

    url = site.route(serve)
    with ThreadPoolExecutor() as pool:
        redirected = pool.submit(farm.oembed, site.redirect(url))
        held.wait(30)
        assert farm.oembed(url, force="true")["title"] == "Second"
        release.set()

    assert redirected.result()["title"] == "Second"


def test_force_fetches_at_most_once_in_a_few_seconds(farm, site):
    page = Page(site)
    farm.oembed(page.url)

    for _ in range(5):
        farm.oembed(page.url, force="true")

    assert site.hits(page.url) == 2


def test_forcing_two_endpoints_in_turn_does_not_get_round_the_limit(farm, site):
    page = Page(site)

    for _ in range(4):
        for ask in farm.oembed, farm.extract:
            assert ask(page.url, force="true")["title"] == "First"

    assert site.hits(page.url) == 2


def test_a_picture_that_a_forced_fetch_finds_gone_is_dropped(farm, site):
    url = site.image()
    assert farm.get("/1/display/resize", url=url, width=50).status == 200
    site.routes.clear()

    forced = farm.get("/1/display/resize", url=url, width=50, force="true")

    assert farm.get("/1/display/resize", url=url, width=50).status == forced.status != 200


def test_a_frozen_frontend_neither_fails_a_purge_nor_misses_it(start_farm, site):
    farm, page = start_farm(frontends=2), Page(site)
    assert {farm.oembed(page.url)["title"] for _ in range(20)} == {"First"}
    page.title = "Second"
    frozen = farm.pids("frontends")[0]

    os.kill(frozen, signal.SIGSTOP)
    farm.command("purge", page.url)
    with suppress(ProcessLookupError):
        os.kill(frozen, signal.SIGCONT)

    assert {farm.oembed(page.url)["title"] for _ in range(20)} == {"Second"}


def test_a_forced_fetch_that_fails_leaves_the_good_entry(farm, site):
    page = Page(site)
    farm.oembed(page.url)
    page.status = 500

    assert farm.oembed(page.url, force="true")["error_code"] == 500
    assert farm.oembed(page.url)["title"] == "First"


def test_with_no_cache_nothing_is_remembered(start_farm, site):
    farm, image = start_farm("--no-cache"), site.image()
    url = site.page(f'<title>Tide tables</title><meta property="og:image" content="{image}">')

    for _ in range(3):
        farm.oembed(url)

    assert (site.hits(url), site.hits(image)) == (3, 3)


def test_after_a_purge_a_pages_image_is_measured_anew(farm, site):
    image = site.image(800, 420, path="/photo")
    url = site.page(f'<title>Tide tables</title><meta property="og:image" content="{image}">')
    assert farm.oembed(url)["thumbnail_width"] == 800

    site.image(600, 420, path="/photo")
    farm.command("purge", url)

    assert farm.oembed(url)["thumbnail_width"] == 600
