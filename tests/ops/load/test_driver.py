import gzip
import itertools
import json
import time
from urllib.request import ProxyHandler, Request, build_opener

import pytest

from unfurld.ops.load.content import marker
from unfurld.ops.load.driver import closed_loop, open_loop
from unfurld.ops.load.origin import running_origin
from unfurld.ops.load.traffic import RESIZE, LoadRequest, Traffic, classify_reply
from unfurld.ops.local_servers.processes import free_port

fetch = build_opener(ProxyHandler({})).open


@pytest.fixture(scope="module")
def origin():
    with running_origin() as origin:
        yield origin


def test_a_page_is_the_same_with_gzip_and_without(origin):
    url = origin.url("page", 77)

    plain = fetch(url).read()

    assert gzip.decompress(fetch(Request(url, headers={"Accept-Encoding": "gzip"})).read()) == plain
    assert marker(77).encode() in plain


def test_an_origin_can_add_latency_and_refuse_keep_alive():
    with running_origin(150, keep_alive=False) as origin:
        start = time.monotonic()
        connection = fetch(origin.url("page", 1)).headers["Connection"]

    assert time.monotonic() - start > 0.14
    assert connection == "close"


async def test_a_farm_answers_every_kind_of_url_well(farm, origin):
    traffic = Traffic(origin)
    kinds = "page", "large-page", "slow", "dead", "missing", "feed", "pdf", "large-pdf"
    requests = [*map(traffic.uncached, kinds), traffic.batch(20), traffic.uncached("image", RESIZE)]

    stats = await closed_loop(farm.port, iter(requests))

    assert stats.faults == []
    assert stats.urls.total() == len(kinds) + 21


ERROR = {"type": "error", "error_code": 404}


@pytest.mark.parametrize(
    ("markers", "status", "reply", "outcome"),
    [
        (("one",), 200, {"title": "Page one"}, "good"),
        (("one",), 200, {"title": "Page two", "url": "one"}, "wrong"),
        (("one", "two"), 200, [{"title": "two"}, {"title": "one"}], "wrong"),
        (("one", "two"), 200, [{"title": "one"}], "wrong"),
        (("one", "two"), 200, [ERROR, {"title": "one"}], "wrong"),
        (("one", "two"), 200, [{"title": "one"}, ERROR], "failed"),
        (("one", "two"), 200, [{"title": "one"}, ERROR | {"error_code": 503}], "shed"),
        (("one",), 200, "not an embed", "wrong"),
        (("one",), 500, ERROR, "failed"),
        ((None,), 404, ERROR, "good"),
        ((None,), 503, ERROR, "shed"),
        ((None,), 200, {"title": "one"}, "wrong"),
    ],
)
def test_an_answer_must_belong_to_its_url(markers, status, reply, outcome):
    assert classify_reply(LoadRequest("/", markers), status, json.dumps(reply).encode()) == outcome


async def test_an_open_loop_keeps_asking_while_no_answer_comes(site):
    def once_all_have_asked(exchange):
        while len(site.requests) < 20 and not site.closing.wait(0.01):
            pass
        exchange.reply('{"title": "late"}')

    site.route(once_all_have_asked, "/")

    requests = itertools.repeat(LoadRequest("/", ("late",)))
    stats = await open_loop(site.port, requests, rate=50, seconds=0.5, max_in_flight=20)

    assert stats.outcomes.total() == 25
    assert stats.outcomes["good"] >= 20
    assert stats.percentile(100) > 350


async def test_a_lost_connection_is_one_broken_request(site):
    site.route(lambda exchange: setattr(exchange, "close_connection", True), "/drop")
    site.page('{"title": "fine"}', "/")
    requests = [LoadRequest(path, ("fine",)) for path in ("/", "/drop", "/")]

    stats = await closed_loop(site.port, iter(requests), clients=1)

    assert stats.outcomes == {"good": 2, "broken": 1}
    assert len(site.requests) == 3
    assert (await closed_loop(free_port(), iter(requests))).outcomes == {"broken": 3}
