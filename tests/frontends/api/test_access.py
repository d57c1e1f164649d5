import signal
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.frontends.api.conftest import ONLY_LOOPBACK, card
from tests.support.servers import start_redis
from tests.support.waiting import wait_until
from unfurld.errors import OperatorError
from unfurld.frontends.access import check_exposure
from unfurld.frontends.access.allow_lists import allows_referrer
from unfurld.settings import Settings
from unfurld.settings.api import ApiSettings, KeySettings

BROWSER = {"User-Agent": "Mozilla/5.0", "Accept-Language": "en"}


@pytest.fixture
def url(origin):
    return origin.page(card())


def status(farm, url, key, headers=None):
    return farm.get("/1/oembed", headers, url=url, key=key).status


def rate_limited_config(name):
    key = f'{{name = "{name}", key = "k", urls_per_second = 0.001, burst_urls = 10}}'
    return f"{ONLY_LOOPBACK}[api]\nkeys = [{key}]"


def test_a_missing_key_is_403_and_a_wrong_one_401_even_for_a_hit(keyed, url):
    assert [status(keyed, url, "s3cret") for _ in range(6)] == [200] * 6
    assert [status(keyed, url, key) for key in ([], "", "wrong", "plain")] == [403, 403, 401, 401]


def test_with_no_keys_any_key_will_do(api, url):
    assert [status(api, url, key) for key in ([], "", "anything")] == [200] * 3


def test_a_key_works_only_from_its_referrers(keyed, url):
    assert status(keyed, url, "for-blog", {"Referer": "https://www.blog.example/post"}) == 200
    assert status(keyed, url, "for-blog", {"Referer": "https://other.example/"}) == 403
    assert status(keyed, url, "for-blog") == 403


@pytest.mark.parametrize(
    ("glob", "referrer", "allowed"),
    [
        ("*example.com*", "https://www.example.com/a", True),
        ("*example.com*", "https://other.test/?example.com", False),
        ("example.com", "http://EXAMPLE.com:8080/a", True),
        ("https://example.com/blog/*", "https://example.com/blog/1", True),
        ("https://example.com/blog/*", "https://example.com/shop/1", False),
        ("https://*.example.com/*", "https://other.test/.example.com/", False),
        ("*", "", True),
    ],
)
def test_a_referrer_s_site_and_path_are_matched_separately(glob, referrer, allowed):
    assert allows_referrer(referrer, (glob,)) is allowed


@pytest.mark.parametrize(
    ("forwarded", "expected"),
    [("192.0.2.7", 200), ("2001:db8::1, 127.0.0.1", 200), ("192.0.2.7, 10.0.0.1", 403), ("", 403)],
)
def test_a_key_is_checked_against_the_forwarded_address(keyed, url, forwarded, expected):
    assert status(keyed, url, "for-office", {"X-Forwarded-For": forwarded}) == expected


def test_a_reload_changes_keys_and_no_proxy_is_trusted_by_default(start_farm, url):
    farm = start_farm(config=rate_limited_config("old"))
    assert status(farm, url, "k") == 200

    farm.config.write_text('[[api.keys]]\nname = "new"\nkey = "n"\naddresses = ["192.0.2.*"]')
    farm.command("reload")

    assert status(farm, url, "k") == 401
    assert status(farm, url, "n", {"X-Forwarded-For": "192.0.2.7"}) == 403


def test_a_rate_limit_holds_across_frontends(keyed, url):
    with ThreadPoolExecutor(8) as pool:
        statuses = list(pool.map(lambda _: status(keyed, url, "for-slow"), range(60)))

    assert sorted(statuses) == [200] * 10 + [429] * 50
    assert 800 < int(keyed.get("/1/oembed", url=url, key="for-slow").headers["Retry-After"]) <= 1000


def test_a_batch_counts_each_of_its_urls(keyed, url):
    assert keyed.get("/1/oembed", urls=[url] * 5, key="for-batch").status == 200
    assert status(keyed, url, "for-batch") == 429


@pytest.mark.parametrize("store", ["redis_server", "redis_cluster"])
def test_boxes_that_share_redis_share_a_limit(start_farm, request, url, store):
    server = request.getfixturevalue(store)
    first, second = (
        start_farm("--tier", server.url, config=rate_limited_config(store)) for _ in range(2)
    )

    assert first.get("/1/oembed", urls=[url] * 20, key="k").status == 200
    wait_until(lambda: status(second, url, "k") == 429)
    # By itself, the second box would never be more than one URL's wait behind.
    wait_until(lambda: int(second.get("/1/oembed", key="k").headers["Retry-After"]) > 10_000)


def test_switching_the_redis_tier_off_keeps_the_limit_shared(start_farm, redis_server, url):
    config = rate_limited_config("switched")
    first, second = (start_farm("--tier", redis_server.url, config=config) for _ in range(2))
    first.command("tier", "redis", "--read", "off")
    second.command("tier", "redis", "--read", "off", "--write", "off")

    assert first.get("/1/oembed", urls=[url] * 20, key="k").status == 200
    wait_until(lambda: status(second, url, "k") == 429)
    wait_until(lambda: int(second.get("/1/oembed", key="k").headers["Retry-After"]) > 10_000, 10)


def test_a_frozen_redis_leaves_the_box_its_own_limit(start_farm, own_server, url):
    server = own_server(start_redis)
    farm = start_farm(
        "--tier", "memory://", "--tier", server.url, config=rate_limited_config("frozen")
    )
    server.process.send_signal(signal.SIGSTOP)

    assert [status(farm, url, "k") for _ in range(12)] == [200] * 10 + [429] * 2


def test_the_access_log_names_a_key_and_never_shows_it(keyed, url):
    request_id = keyed.get("/1/oembed", url=url, key="s3cret").headers["X-Request-Id"]
    keyed.get("/s3cret")

    wait_until(lambda: request_id in keyed.log.read_text())
    (line,) = [line for line in keyed.log.read_text().splitlines() if request_id in line]
    assert " GET /1/oembed 200 " in line
    assert "key=plain" in line
    assert "s3cret" not in keyed.log.read_text()


def test_with_keys_other_websites_may_read_everything(keyed, url):
    foreign = BROWSER | {"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Mode": "cors"}
    replies = [keyed.get("/1/oembed", foreign, url=url, key=key) for key in ("s3cret", "wrong")]
    replies.append(keyed.request("OPTIONS", "/1/extract", foreign))

    assert [reply.status for reply in replies] == [200, 401, 204]
    assert {reply.headers["Access-Control-Allow-Origin"] for reply in replies} == {"*"}


@pytest.mark.parametrize(
    ("headers", "arguments", "expected"),
    [
        ({"Sec-Fetch-Site": "cross-site"}, {"callback": "f"}, 403),
        ({"Sec-Fetch-Site": "same-site"}, {"callback": "f"}, 403),
        (BROWSER | {"Host": "0.0.0.0"}, {"callback": "f"}, 403),
        (BROWSER | {"Host": "rebound.example"}, {}, 403),
        (BROWSER | {"Host": "embeds.example"}, {}, 200),
        (BROWSER | {"Sec-Fetch-Site": "same-origin"}, {"callback": "f"}, 200),
        ({"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Dest": "document"}, {}, 200),
        ({"Host": "api.embed.ly"}, {"callback": "f"}, 200),
        ({"Host": "farm", "Accept-Language": "*", "Sec-Fetch-Mode": "cors"}, {}, 200),
    ],
)
def test_with_no_keys_other_websites_are_refused(api, url, headers, arguments, expected):
    reply = api.get("/1/oembed", headers, url=url, **arguments)

    assert (reply.status, reply.headers["Access-Control-Allow-Origin"]) == (expected, None)


def test_listening_beyond_loopback_needs_keys_or_open_to_all():
    with pytest.raises(OperatorError, match="open_to_all"):
        check_exposure(Settings(host="0.0.0.0"))
    for api in ApiSettings(open_to_all=True), ApiSettings(keys=(KeySettings(name="a", key="b"),)):
        check_exposure(Settings(host="0.0.0.0", api=api))
    for host in "localhost", "::1", "127.0.0.2":
        check_exposure(Settings(host=host))


def test_frames_may_not_share_the_api_s_origin():
    with pytest.raises(ValueError, match="frame_url"):
        ApiSettings(public_url="https://a.example/api", frame_url="https://A.example:443/frames")
