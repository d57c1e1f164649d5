import gzip
import http.client
import json
import socket
import threading
from contextlib import ExitStack, suppress

import pytest

from tests.frontends.api.conftest import ONLY_LOOPBACK, card
from tests.support.farm import Farm
from tests.support.waiting import wait_until


@pytest.fixture(scope="module")
def strict(tmp_path_factory):
    limits = "request_seconds = 1\nidle_seconds = 2\nmax_connections = 20\nready_bytes = 32000"
    farm = Farm(tmp_path_factory.mktemp("strict"), config=f"{ONLY_LOOPBACK}[api]\n{limits}")
    yield farm
    farm.stop()


@pytest.fixture
def connect():
    with ExitStack() as stack:
        yield lambda farm: stack.enter_context(
            socket.create_connection(("127.0.0.1", farm.port), timeout=30)
        )


def get(target, headers=""):
    return f"GET {target} HTTP/1.1\r\nHost: 127.0.0.1\r\n{headers}\r\n".encode()


def response(client):
    reply = http.client.HTTPResponse(client)
    reply.begin()
    reply.body = reply.read()
    return reply


def read_to_end(client):
    """Read everything until the farm closes the connection."""
    return b"".join(iter(lambda: client.recv(65536), b""))


def blocked_page(origin):
    release = threading.Event()
    return origin.route(lambda asked: release.wait(20) and asked.reply(card())), release


def test_a_reply_gives_its_max_age_and_its_cache_tier(api, origin):
    url = origin.page(card())
    replies = [api.get("/1/oembed", url=url) for _ in range(3)]

    assert [reply.headers["X-Cache-Tier"] for reply in replies] == ["origin", "memory", "memory"]
    assert len({(reply.body, reply.headers["ETag"]) for reply in replies}) == 1
    assert len({reply.headers["X-Request-Id"] for reply in replies}) == 3
    assert 9000 < int(replies[2].headers["Cache-Control"].removeprefix("public, max-age=")) <= 10800


def test_shared_caches_may_not_keep_what_needed_a_key(keyed, origin):
    reply = keyed.get("/1/oembed", url=origin.page(card()), key="s3cret")

    assert reply.headers["Cache-Control"].startswith("private, ")


def test_an_etag_gives_304_only_for_the_same_content(api, origin):
    url = origin.page(card())
    conditional = {"If-None-Match": api.get("/1/oembed", url=url).headers["ETag"]}

    assert api.get("/1/oembed", conditional, url=url)[::2] == (304, b"")
    assert api.get("/1/oembed", conditional, url=url, chars=9).status == 200


def test_head_has_the_length_and_no_body(api, origin, connect):
    url, client = origin.page(card()), connect(api)
    length = len(api.get("/1/oembed", url=url).body)
    client.sendall(get(f"/1/oembed?url={url}", "Connection: close\r\n").replace(b"GET", b"HEAD"))
    head = read_to_end(client)

    assert f"Content-Length: {length}\r\n".encode() in head
    assert head.endswith(b"\r\n\r\n")


def test_only_large_replies_are_compressed_and_only_on_request(api, origin):
    url, accept = origin.page(card()), {"Accept-Encoding": "br, gzip"}
    large = api.get("/1/oembed", accept, urls=[url] * 20)

    assert gzip.decompress(large.body) == api.get("/1/oembed", urls=[url] * 20).body
    assert large.headers["Vary"] == "Accept-Encoding"
    assert api.get("/1/oembed", accept, url=url).json["type"] == "link"
    assert api.get("/1/oembed", {"Accept-Encoding": "gzip;q=0"}, urls=[url] * 20).json


def test_a_caller_s_request_id_is_kept_if_it_is_plain(api):
    assert api.get("/health", {"X-Request-Id": "a-1"}).headers["X-Request-Id"] == "a-1"
    assert "<" not in api.get("/health", {"X-Request-Id": "<a>"}).headers["X-Request-Id"]


def test_unknown_paths_and_methods_get_json_errors(api):
    posted = api.request("POST", "/1/preview")

    assert api.get("/nowhere").json["error_code"] == 404
    assert (posted.json["error_code"], posted.headers["Allow"]) == (405, "GET, HEAD, OPTIONS")


def test_pipelined_requests_are_answered_in_order_with_their_own_headers(api, origin, connect):
    client, slow = connect(api), get(f"/1/oembed?url={origin.page(card())}", "X-Request-Id: r1\r\n")
    same = get("/health", "X-Request-Id: r2\r\n")
    client.sendall(slow + same + same + get("/health", "X-Request-Id: r3\r\nConnection: close\r\n"))

    assert [part[:2] for part in read_to_end(client).split(b"X-Request-Id: ")[1:]] == [
        *(b"r1", b"r2", b"r2", b"r3")
    ]


def test_http_1_0_is_kept_alive_only_on_request(api, connect):
    client = connect(api)
    client.sendall(b"GET /health HTTP/1.0\r\nConnection: Keep-Alive\r\n\r\n")
    assert response(client).headers["Connection"] == "keep-alive"

    client.sendall(b"GET /health HTTP/1.0\r\n\r\n")
    assert read_to_end(client).endswith(b'{"status":"ok"}')


def test_an_oversized_request_is_told_the_limit(api, connect):
    client = connect(api)
    client.sendall(get("/1/oembed?url=" + "a" * 1_000_000))
    reply = response(client)

    assert reply.status == 400
    assert "262144" in json.loads(reply.body)["error_message"]


@pytest.mark.parametrize(
    "sent",
    [
        b"\x16\x03\x01 nonsense\r\n\r\n",
        get("/1/oembed?url=a raw space"),
        get("/health", "No colon\r\n"),
        get("/health", "Content-Length: 99999999999\r\n"),
        get("/health", "Content-Length: -1\r\n"),
        pytest.param(get("/health", "A: b\r\n" * 5000), id="too many headers"),
        pytest.param(get("/health?" + "a&" * 5000), id="too many arguments"),
        get("/1/oembed?url=%&urls=%u&=&&maxwidth=%FF%00"),
    ],
)
def test_a_malformed_request_gets_a_json_400_and_no_traceback(api, connect, sent):
    client = connect(api)
    client.sendall(sent)

    reply = response(client)
    assert (reply.status, json.loads(reply.body)["type"]) == (400, "error")
    assert "Traceback" not in api.log.read_text()


def test_a_client_that_has_stopped_sending_still_gets_its_replies(api, origin, connect):
    url, release = blocked_page(origin)
    client = connect(api)
    client.sendall(get(f"/1/oembed?url={url}") + get("/health"))
    client.shutdown(socket.SHUT_WR)
    wait_until(lambda: origin.hits(url))
    alone = connect(api)
    alone.sendall(get(f"/1/oembed?url={url}"))
    alone.shutdown(socket.SHUT_WR)
    assert api.get("/health").status == 200
    release.set()

    assert read_to_end(client).count(b"HTTP/1.1 200 ") == 2
    assert read_to_end(alone).count(b"HTTP/1.1 200 ") == 1


def test_a_disconnect_does_not_cancel_the_fetch(api, origin, connect):
    url, release = blocked_page(origin)
    client = connect(api)
    client.sendall(get(f"/1/oembed?url={url}"))
    wait_until(lambda: origin.hits(url))
    client.close()
    release.set()

    assert api.oembed(url)["title"] == "Tide tables"
    assert origin.hits(url) == 1
    assert "Traceback" not in api.log.read_text()


def test_silent_slow_and_idle_connections_are_closed_but_not_one_that_waits(
    strict, origin, connect
):
    url, release = blocked_page(origin)
    waiting, silent, slow, idle = (connect(strict) for _ in range(4))
    waiting.sendall(get(f"/1/oembed?url={url}"))
    slow.sendall(b"GET /hea")
    idle.sendall(get("/health"))
    response(idle)

    assert [read_to_end(client) for client in (silent, slow, idle)] == [b""] * 3
    release.set()
    assert response(waiting).status == 200


def test_a_client_that_never_reads_is_closed(strict, connect):
    client = connect(strict)
    client.sendall(get("/1/services") * 300)
    assert client.recv(1)

    wait_until(lambda: strict.status()["frontends"][0]["connections"] == 0)
    with suppress(ConnectionResetError):
        assert read_to_end(client).count(b"HTTP/1.1 200") < 200


def test_slow_clients_cannot_hold_more_than_their_share_of_memory(start_farm, connect):
    farm = start_farm(config="[api]\nrequest_seconds = 600\nmax_buffered_bytes = 500_000")
    modest = connect(farm)
    modest.sendall(b"GET /hea")
    for _ in range(10):
        connect(farm).sendall(b"GET /" + b"a" * 200_000)

    wait_until(lambda: farm.status()["frontends"][0]["connections"] == 3)
    modest.sendall(b"lth HTTP/1.1\r\n\r\n")
    assert response(modest).status == 200


def test_idle_connections_cannot_crowd_out_a_caller(strict, connect):
    for _ in range(100):
        connect(strict)

    assert strict.get("/health").status == 200
    assert "Traceback" not in strict.log.read_text()


def test_the_render_cache_stays_within_its_budget(strict, origin):
    url = origin.page(card())
    for number in range(100):
        assert strict.oembed(f"{url}#{number}")["url"] == f"{url}#{number}"

    assert 16_000 < strict.status()["frontends"][0]["ready_bytes"] <= 32_000


def test_a_drain_finishes_requests_in_progress_and_ends_keep_alive(start_farm, origin, connect):
    farm = start_farm(config=ONLY_LOOPBACK)
    url, release = blocked_page(origin)
    waiting, kept, silent = (connect(farm) for _ in range(3))
    waiting.sendall(get(f"/1/oembed?url={url}"))
    wait_until(lambda: origin.hits(url))
    farm.process.terminate()

    def told_to_close():
        kept.sendall(get("/health"))
        return response(kept).headers["Connection"] == "close"

    wait_until(told_to_close)
    assert read_to_end(silent) == b""
    release.set()
    reply = response(waiting)
    assert (reply.status, reply.headers["Connection"]) == (200, "close")
    assert farm.process.wait(20) == 0


def repeated(farm, times=6, headers=None, **query):
    """The first requests fill the caches, so the last is a repeat of a cached reply."""
    return [farm.get("/1/oembed", headers, **query) for _ in range(times)][-1]


def test_a_repeated_reply_is_checked_charged_and_purged_like_any_other(start_farm, origin):
    keys = """[
        {name = "blog", key = "for-blog", referrers = ["blog.example"]},
        {name = "slow", key = "for-slow", urls_per_second = 0.001, burst_urls = 8},
    ]"""
    farm = start_farm(config=f"{ONLY_LOOPBACK}[api]\nkeys = {keys}")
    titles, blog = iter(["Old", "New"]), {"Referer": "https://blog.example/"}
    url = origin.route(lambda asked: asked.reply(card(next(titles))))

    reply = repeated(farm, 6, blog | {"X-Request-Id": "a"}, url=url, key="for-blog")
    assert (reply.status, reply.headers["X-Request-Id"]) == (200, "a")
    assert farm.get("/1/oembed", url=url, key="for-blog").status == 403
    assert repeated(farm, 1, blog, url=url, key="for-blog").headers["X-Request-Id"] != "a"
    conditional = blog | {"If-None-Match": reply.headers["ETag"]}
    assert repeated(farm, 3, conditional, url=url, key="for-blog").status == 304
    assert repeated(farm, 1, blog, url=url, key="for-blog").body == reply.body

    statuses = [farm.get("/1/oembed", url=url, key="for-slow").status for _ in range(10)]
    assert statuses == [200] * 8 + [429] * 2

    # Forcing the article invalidates the card too, as a purge does.
    assert repeated(farm, 3, blog, url=url, key="for-blog").json["title"] == "Old"
    farm.get("/1/extract", blog, url=url, key="for-blog", force="true")
    assert repeated(farm, 1, blog, url=url, key="for-blog").json["title"] == "New"
