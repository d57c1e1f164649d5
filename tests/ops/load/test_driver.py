import gzip
import itertools
import json
import time
from urllib.request import ProxyHandler, Request, build_opener

import pytest

from unfurld.ops.load.content import mark
from unfurld.ops.load.driver import closed_loop, open_loop
from unfurld.ops.load.origin import running_origin
from unfurld.ops.load.traffic import RESIZE, Ask, Traffic, judge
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
    assert mark(77).encode() in plain


def test_an_origin_can_be_distant_and_keep_no_connection():
    with running_origin(150, keep_alive=False) as origin:
        start = time.monotonic()
        connection = fetch(origin.url("page", 1)).headers["Connection"]

    assert time.monotonic() - start > 0.14
    assert connection == "close"


async def test_a_farm_answers_every_kind_of_url_well(farm, origin):
    traffic = Traffic(origin)
    kinds = "page", "large-page", "slow", "dead", "missing", "feed", "pdf", "large-pdf"
    asks = [*map(traffic.uncached, kinds), traffic.batch(20), traffic.uncached("image", RESIZE)]

    tally = await closed_loop(farm.port, iter(asks))

    assert tally.faults == []
    assert tally.urls.total() == len(kinds) + 21


ERROR = {"type": "error", "error_code": 404}


@pytest.mark.parametrize(
    ("marks", "status", "reply", "outcome"),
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
def test_an_answer_must_belong_to_its_url(marks, status, reply, outcome):
    assert judge(Ask("/", marks), status, json.dumps(reply).encode()) == outcome


async def test_an_open_loop_keeps_asking_while_no_answer_comes(site):
    def once_all_have_asked(exchange):
        while len(site.requests) < 20 and not site.closing.wait(0.01):
            pass
        exchange.reply('{"title": "late"}')

    site.route(once_all_have_asked, "/")

    asks = itertools.repeat(Ask("/", ("late",)))
    tally = await open_loop(site.port, asks, rate=50, seconds=0.5, most=20)

    assert tally.outcomes.total() == 25
    assert tally.outcomes["good"] >= 20
    assert tally.percentile(100) > 350


async def test_a_lost_connection_is_one_broken_request(site):
    site.route(lambda exchange: setattr(exchange, "close_connection", True), "/drop")
    site.page('{"title": "fine"}', "/")
    asks = [Ask(path, ("fine",)) for path in ("/", "/drop", "/")]

    tally = await closed_loop(site.port, iter(asks), clients=1)

    assert tally.outcomes == {"good": 2, "broken": 1}
    assert len(site.requests) == 3
    assert (await closed_loop(free_port(), iter(asks))).outcomes == {"broken": 3}
