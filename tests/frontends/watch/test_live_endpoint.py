"""Live updates on one box, with SQLite."""

import socket
from urllib.parse import quote

import pytest

from tests.frontends.watch.support import config, statuses
from tests.support.farm import Farm
from tests.support.waiting import wait_until

KEY = {"key": "alice"}
NO_POLLS = KEY | {"polling_interval": 3600}


def live_total(farm, figure):
    return sum(status["live"][figure] for status in statuses(farm, "frontend"))


def feed(**titles):
    items = "".join(
        f'<item><guid isPermaLink="false">{name}</guid><title>{title}</title></item>'
        for name, title in titles.items()
    )
    return f'<rss version="2.0"><channel><title>News</title>{items}</channel></rss>'


@pytest.fixture(scope="module")
def single(tmp_path_factory):
    """A farm with one frontend, for tests that count its subscribers and observers."""
    settings = config(lease_seconds=2, max_live_urls=3, max_subscribers=12, max_unsent_bytes=1000)
    farm = Farm(tmp_path_factory.mktemp("single"), config=settings)
    yield farm
    farm.stop()


def test_a_stream_begins_with_what_the_endpoint_would_answer(box, page, listen):
    events = listen(box, f"{page.url}#part", **KEY)

    expected = box.extract(f"{page.url}#part", **KEY)
    del expected["cache_age"]
    assert events.first == [("added", {"url": f"{page.url}#part", "fields": expected})]
    assert events.response.headers["Content-Type"] == "text/event-stream"
    assert events.ready["mode"] == "poll"


@pytest.mark.parametrize("path", ["/1/extract", "/1/oembed"])
def test_a_forced_refresh_brings_only_the_fields_that_differ(box, page, listen, path):
    streams = [listen(box, page.url, **NO_POLLS) for _ in range(4)]

    box.get(path, url=page.url, force="true", **KEY)  # It finds no change, so nothing is sent.
    title = page.edit()
    box.get(path, url=page.url, force="true", **KEY)

    for events in streams:
        assert events.next() == ("changed", {"url": page.url, "fields": {"title": title}})


def test_a_field_that_is_gone_is_cleared(box, page, listen):
    events = listen(box, page.url, endpoint="oembed", **NO_POLLS)

    page.description = ""
    box.oembed(page.url, force="true", **KEY)

    assert events.next() == ("changed", {"url": page.url, "cleared": ["description"]})


def test_a_feed_brings_only_the_entries_that_differ(box, site, listen):
    body = [feed(c="Three", b="Two", a="One")]
    url = site.route(lambda ex: ex.reply(body[0], headers={"Content-Type": "application/rss+xml"}))
    events = listen(box, url, **NO_POLLS)

    body[0] = feed(d="Four", c="Three", b="Two, corrected")
    box.extract(url, force="true", **KEY)

    _, change = events.next()
    entries = change["entries"]
    assert "fields" not in change
    assert [entry["title"] for entry in entries["added"]] == ["Four"]
    assert [entry["title"] for entry in entries["changed"]] == ["Two, corrected"]
    assert (entries["removed"], entries["order"]) == (["a"], ["d", "c", "b"])


def test_a_feed_that_repeats_an_id_brings_its_entries_whole(box, site, listen):
    body = [feed(a="One")]
    url = site.route(lambda ex: ex.reply(body[0], headers={"Content-Type": "application/rss+xml"}))
    events = listen(box, url, **NO_POLLS)

    body[0] = feed(b="Two", a="One").replace(">b<", ">a<")
    box.extract(url, force="true", **KEY)

    assert [entry["title"] for entry in events.next()[1]["fields"]["entries"]] == ["Two", "One"]


def test_a_page_that_goes_is_removed_and_added_when_it_returns(box, page, listen):
    events = listen(box, page.url, **NO_POLLS)

    for page.status in 500, 404:  # A 500 is transient, so it sends no event.
        box.extract(page.url, force="true", **KEY)
    name, data = events.next()
    assert (name, data["error"]["cause"]) == ("removed", "not_found")

    page.status = 200
    box.extract(page.url, force="true", **KEY)
    name, data = events.next()
    assert (name, data["fields"]["title"]) == ("added", "First")


def test_a_change_under_one_alias_of_a_page_reaches_subscribers_of_the_other(
    box, site, page, listen
):
    short = site.redirect(page.url)
    streams = listen(box, short, **NO_POLLS), listen(box, page.url, **NO_POLLS)

    for url in page.url, short:
        title = page.edit()
        box.extract(url, force="true", **KEY)
        assert [events.next_title() for events in streams] == [title, title]


def test_an_ordinary_fetch_after_a_purge_counts_as_a_refresh(box, page, listen):
    events = listen(box, page.url, **NO_POLLS)

    title = page.edit()
    box.command("purge", page.url)
    box.oembed(page.url, **KEY)

    assert events.next_title() == title


def test_a_client_that_reconnects_misses_no_state(box, page, listen):
    listen(box, page.url, **KEY).close()

    title = page.edit()
    box.oembed(page.url, force="true", **KEY)

    assert listen(box, page.url, **KEY).title == title


def test_a_bad_url_fails_only_its_own_part_of_a_stream(box, site, page, listen):
    events = listen(box, page.url, "ftp://127.0.0.1/", f"{site.base}/missing", **KEY)

    causes = {data["url"]: data.get("error", {}).get("cause") for _, data in events.first}
    assert causes == {
        page.url: None,
        "ftp://127.0.0.1/": "bad_url",
        f"{site.base}/missing": "not_found",
    }


def test_clients_cannot_go_below_the_minimum_times(box, page, listen):
    low = listen(box, page.url, polling_interval="0.001", polling_throttle="0", interval=0, **KEY)
    high = listen(box, page.url, polling_interval="20s", polling_throttle="250ms", **KEY)

    minimums = {"interval": 1, "polling_interval": 1, "polling_throttle": 0.05}
    assert low.ready == {"mode": "poll"} | minimums
    assert (high.ready["polling_interval"], high.ready["polling_throttle"]) == (20, 0.25)


def test_changes_within_the_throttle_come_as_one(box, page, listen):
    events = listen(box, page.url, polling_throttle=4, **NO_POLLS)

    for _ in range(8):
        last = page.edit()
        box.extract(page.url, force="true", **KEY)

    assert len(list(iter(events.next_title, last))) < 4


@pytest.mark.parametrize(
    "arguments",
    [
        {"urls": []},
        {"urls": ["http://127.0.0.1/"] * 21},
        {"urls": "ftp://127.0.0.1/"},
        {"endpoint": "display"},
        {"polling_interval": "nan"},
        {"polling_throttle": "-1"},
        {"disable_oplog": "maybe"},
        {"maxwidth": "wide"},
        {"lang": "de"},
    ],
)
def test_bad_arguments_get_an_error_and_no_stream(box, page, arguments):
    assert box.get("/1/live", **{"urls": page.url} | KEY | arguments).status == 400


def test_a_url_is_watched_while_someone_listens_and_no_longer(single, site, page, listen):
    events = listen(single, page.url, interval=1, polling_interval=3600)
    wait_until(lambda: page.not_modified >= 3, what="refreshes that outlast the first lease")

    title = page.edit()
    assert events.next_title() == title

    events.close()
    wait_until(lambda: not statuses(single, "scheduler"), what="the scheduler to have no more work")


def test_identical_subscriptions_share_one_observer(single, site, page, listen):
    streams = [listen(single, page.url) for _ in range(10)]

    assert (live_total(single, "subscribers"), live_total(single, "observers")) == (10, 1)
    assert site.hits(page.url) == 1
    for events in streams:
        events.close()
    wait_until(lambda: live_total(single, "observers") == 0)


def test_streams_and_their_urls_are_limited(single, site, listen):
    urls = [site.page("<title>One of several</title>") for _ in range(4)]
    listen(single, *urls[:3])
    assert single.get("/1/live", urls=urls[3]).status == 403

    for _ in range(11):
        listen(single, urls[0])
    assert single.get("/1/live", urls=urls[0]).status == 503


def test_a_slow_client_is_dropped_and_others_carry_on(single, site, listen):
    wait_until(lambda: live_total(single, "subscribers") == 0)
    body = [feed(a="Short")]
    url = site.route(lambda ex: ex.reply(body[0], headers={"Content-Type": "application/rss+xml"}))
    spellings = ",".join(quote(f"{url}#{number}", safe="") for number in range(20))
    quick = listen(single, url)
    with socket.socket() as slow:
        slow.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 4096)
        slow.connect(("127.0.0.1", single.port))
        slow.sendall(f"GET /1/live?urls={spellings} HTTP/1.1\r\nHost: localhost\r\n\r\n".encode())
        wait_until(lambda: live_total(single, "subscribers") == 2)

        for edition in range(100):
            body[0] = feed(**{f"e{edition}x{number}": "word " * 60 for number in range(100)})
            single.extract(url, force="true")
            assert quick.next()[0] == "changed"
            if live_total(single, "subscribers") == 1:
                return
    pytest.fail("The slow client was never dropped")


def test_live_updates_need_no_cache(start_farm, site, page, listen):
    farm = start_farm("--no-cache", config=config())
    events = listen(farm, page.url, polling_interval=3600)

    title = page.edit()
    farm.oembed(page.url, force="true")

    assert events.next_title() == title
    # The fetches are the first state, the forced card, and the article that follows the card.
    assert site.hits(page.url) == 3


def test_a_stricter_policy_ends_streams_and_hides_what_they_showed(start_farm, page, listen):
    farm = start_farm(config=config(more='allow_network = ["127.0.0.0/8"]'), allow=None)
    events = listen(farm, page.url)

    farm.config.write_text(config())
    farm.command("reload")

    assert events.next() is None
    events = listen(farm, page.url)
    assert [(name, data["error"]["cause"]) for name, data in events.first] == [
        ("removed", "refused")
    ]
    farm.stop()
    assert events.next() is None
    assert "Traceback" not in farm.log.read_text()
