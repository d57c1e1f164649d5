import asyncio
import math
import re
import socket
import threading
import time
from collections import Counter
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.support.waiting import wait_until
from unfurld.metrics import histogram, names
from unfurld.metrics.instruments import safe_label
from unfurld.metrics.interval import between, combined
from unfurld.metrics.reporter import Reporter
from unfurld.settings import Settings
from unfurld.settings.metrics import MetricsSettings, statsd_address


@pytest.fixture(autouse=True)
def _forget_what_other_tests_recorded():
    for counter in names.COUNTERS:
        counter.totals.clear()
    for gauge in names.GAUGES:
        gauge.values.clear()
    for timer in names.TIMERS:
        timer.drain()


async def reporting_to(sink):
    reporter = Reporter(Settings(statsd=sink.address), "worker")
    await reporter.start()
    await asyncio.to_thread(wait_until, lambda: sink.values()["unfurld.memory.worker"])
    return reporter


async def test_counts_are_exact_and_cost_no_packet_of_their_own(sink):
    reporter = await reporting_to(sink)
    before = len(sink.packets)

    for _ in range(10_000):
        names.URLS.add()
    reporter.snapshot()
    names.URLS.add(amount=7)
    await reporter.stop()

    assert sink.total("unfurld.urls") == 10_007
    assert len(sink.packets) - before < 10


async def test_a_busy_process_outweighs_a_quiet_one_in_the_pooled_timings(sink):
    reporter = await reporting_to(sink)

    for count, milliseconds in ((2000, 1), (40, 500)):
        for _ in range(count):
            names.REQUEST_TIME.record(milliseconds)
        reporter.snapshot()
    await reporter.stop()

    assert Counter(sink.values()["unfurld.latency.request"]) == {1: 500, 500: 10}
    assert "unfurld.latency.request:500.000|ms|@0.25" in sink.packets[-1] + sink.packets[-2]


async def test_a_name_from_the_config_stays_one_node_of_one_metric(sink):
    reporter = await reporting_to(sink)

    for name in ("my.app:1|c\nother", "ключ", "клич"):
        names.KEY_URLS.add(name)
    await reporter.stop()

    keys = [name for name in sink.values() if ".keys." in name]
    assert len(keys) == 3
    assert all(re.fullmatch(r"unfurld\.keys\.[\w-]+\.urls", name, re.ASCII) for name in keys)


@given(st.text())
def test_any_label_is_made_safe(label):
    assert re.fullmatch(r"[A-Za-z0-9_-]{1,80}", safe_label(label))


async def test_a_reload_starts_sending_from_then_on(sink):
    reporter = Reporter(Settings(), "worker")
    await reporter.start()
    names.URLS.add(amount=100)

    reporter.apply(Settings(statsd=sink.address, metrics=MetricsSettings(prefix="fleet.box1")))
    names.URLS.add(amount=3)

    assert await asyncio.to_thread(wait_until, lambda: sink.total("fleet.box1.urls")) == 3
    await reporter.stop()


async def test_counts_wait_for_a_slow_lookup_and_the_loop_does_not(sink, monkeypatch):
    answered, look_up = threading.Event(), socket.getaddrinfo

    def slowly(host, *arguments, **options):
        assert answered.is_set() or threading.current_thread() is not threading.main_thread()
        answered.wait(60)
        return look_up("127.0.0.1", *arguments, **options)

    monkeypatch.setattr(socket, "getaddrinfo", slowly)
    reporter = Reporter(Settings(statsd=sink.address), "worker")
    await reporter.start()
    names.URLS.add(amount=5)

    assert reporter.snapshot()["counters"] == {"urls": 5}
    assert not sink.values()
    answered.set()
    assert await asyncio.to_thread(wait_until, lambda: sink.total("unfurld.urls")) == 5
    await reporter.stop()


async def test_a_name_that_does_not_resolve_costs_one_warning(monkeypatch, caplog):
    def fail(*_, **__):
        raise socket.gaierror("no such name")

    monkeypatch.setattr(socket, "getaddrinfo", fail)
    reporter = Reporter(Settings(statsd="localhost:8125"), "worker")
    await reporter.start()
    wait_until(lambda: "cannot resolve" in caplog.text)
    names.URLS.add()

    assert reporter.snapshot()["counters"] == {"urls": 1}
    await reporter.stop()


async def test_a_blocked_loop_shows_as_lag():
    reporter = Reporter(Settings(), "worker")
    await reporter.start()
    before = reporter.snapshot()

    asyncio.get_running_loop().call_soon(time.sleep, 0.5)
    await asyncio.sleep(0.2)

    assert between(before, reporter.snapshot()).percentile("lag.worker", 99) > 350
    await reporter.stop()


@given(st.lists(st.floats(0.01, 60_000), min_size=1), st.sampled_from([50, 95, 99, 100]))
def test_a_percentile_is_at_most_nine_percent_high(timings, percent):
    buckets = Counter()
    for half in (timings[::2], timings[1::2]):
        histogram.count_into(buckets, sorted(half))

    exact = sorted(timings)[math.ceil(len(timings) * percent / 100) - 1]
    assert exact <= histogram.percentile(buckets, percent) <= exact * 1.091


def test_processes_add_up_their_jobs_but_not_a_shared_tiers_fill():
    def process(fill):
        start = {"seconds": 0, "cpu_seconds": 0, "counters": {"urls": 10}, "timers": {}}
        gauges = {"jobs": 3, "tiers.redis.fill": fill}
        return between(start, start | {"seconds": 2, "counters": {"urls": 30}, "gauges": gauges})

    total = combined([process(0.4), process(0.5)])

    assert total.rates == {"urls": 20}
    assert total.gauges == {"jobs": 6, "tiers.redis.fill": 0.5}


@pytest.mark.parametrize("text", ["8125", "host", "host:", "host:0", "host:65536", "udp://host:1"])
def test_a_bad_statsd_address_is_refused_by_name(text):
    with pytest.raises(ValueError, match=r"statsd: .* is not HOST:PORT"):
        Settings(statsd=text)


def test_an_ipv6_address_is_written_in_brackets():
    assert statsd_address("[::1]:8125") == ("::1", 8125)


@pytest.mark.parametrize("prefix", ["", "a b", "a:1|c", "a\n", "a..b", "é"])
def test_a_prefix_that_would_break_a_packet_is_refused(prefix):
    with pytest.raises(ValueError, match="prefix"):
        MetricsSettings(prefix=prefix)


def test_the_docs_list_every_metric_and_no_other():
    kinds = dict.fromkeys(names.COUNTERS, "count") | dict.fromkeys(names.TIMERS, "time")
    kinds |= {gauge: "level" if gauge.aggregate == "sum" else "peak" for gauge in names.GAUGES}
    page = (Path(__file__).parents[2] / "docs" / "metrics.md").read_text()

    assert set(re.findall(r"(?m)^\| `.*` \| (?:count|time|level|peak) \| .*$", page)) == {
        f"| `{each.name.format('*')}` | {kind} | {each.description} |"
        for each, kind in kinds.items()
    }
