"""A real farm, the real statsd daemon and real carbon, read back through the render API."""

import json
import os
import re
import socket
import subprocess
from html import unescape
from pathlib import Path
from types import SimpleNamespace
from urllib.parse import urlencode
from urllib.request import ProxyHandler, build_opener

import pytest

from tests.support.farm import UNFURLD, Farm
from tests.support.needs import TOOLS, program
from tests.support.waiting import wait_until
from unfurld.metrics.graphite_dashboard import PIPELINE, graphs
from unfurld.ops.local_servers.processes import Service, free_port

fetch = build_opener(ProxyHandler({})).open


@pytest.fixture(scope="module")
def pipeline(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PATH", str(TOOLS / "statsd/node_modules/.bin"), prepend=os.pathsep)
        for name in ("statsd", "carbon-cache", "graphite-manage"):
            program(name)
        env = dict(os.environ)
    web, statsd, folder = free_port(), free_port(), tmp_path_factory.mktemp("graphite")
    flags = ["--port", str(web), "--statsd-port", str(statsd), "--data-dir", str(folder)]
    command = [*UNFURLD, "graphite", *flags, "--flush-seconds", "1"]
    with subprocess.Popen(command, env=env, stdout=subprocess.PIPE, text=True) as process:
        try:
            dashboard = process.stdout.readline().split()[-1]
            yield SimpleNamespace(
                base=f"http://127.0.0.1:{web}",
                statsd=statsd,
                dashboard=dashboard,
                pid=process.pid,
                env=env,
            )
        finally:
            process.terminate()


def render(pipeline, target):
    query = urlencode({"target": target, "from": "-10min", "format": "json", "noCache": 1})
    with fetch(f"{pipeline.base}/render?{query}") as reply:
        return json.load(reply)


def points(pipeline, target):
    found = render(pipeline, target)
    return [value for series in found for value, _ in series["datapoints"] if value is not None]


@pytest.fixture(scope="module")
def box(pipeline, tmp_path_factory):
    farm = Farm(
        tmp_path_factory.mktemp("box"),
        *("--statsd", f"127.0.0.1:{pipeline.statsd}"),
        config='[[api.keys]]\nname = "shop"\nkey = "secret-key"',
        frontends=2,
        workers=2,
    )
    yield farm
    farm.stop()


def test_n_requests_come_back_as_exactly_n(pipeline, start_farm, site):
    flags = "--statsd", f"127.0.0.1:{pipeline.statsd}"
    farm = start_farm(*flags, config='[metrics]\nprefix = "exact"', frontends=2, workers=2)
    urls = [site.page(f"<title>Page {number}</title>") for number in range(23)]

    for number in range(500):
        assert farm.oembed(urls[number % 23])["title"] == f"Page {number % 23}"
    assert farm.get("/1/oembed", url=f"{site.base}/gone").status == 404
    farm.stop()  # At once, so that the last counts go in the last flush.

    def counts(name):
        return points(pipeline, f"stats.counters.exact.{name}.count")

    expected = {"urls": 501, "uncached": 24, "status.404": 1, "failures.not_found": 1}
    wait_until(lambda: all(sum(counts(name)) >= count for name, count in expected.items()), 60)
    wait_until(lambda: counts("urls")[-2:] == [0, 0])
    (hit_ratio,) = next(graph for graph in graphs("exact") if "hit ratio" in graph["title"])[
        "target"
    ]
    assert 80 < max(points(pipeline, hit_ratio)) <= 100
    assert {name: sum(counts(name)) for name in expected} == expected


def test_a_level_is_the_sum_over_processes(pipeline, box):
    wait_until(lambda: points(pipeline, "stats.counters.unfurld.processes.worker.rate")[-1:] == [2])


def test_the_dashboard_draws_what_a_farm_reports(pipeline, box, site):
    urls = [site.page("<title>Tides</title>") for _ in range(20)] + [f"{site.base}/gone"]
    for url in urls * 3:
        box.get("/1/oembed", url=url, key="secret-key")
    with socket.socket(type=socket.SOCK_DGRAM) as sender:  # A healthy farm never sends this.
        sender.sendto(b"unfurld.tiers.redis.errors:1|c", ("127.0.0.1", pipeline.statsd))

    for graph in graphs("unfurld"):
        wait_until(
            lambda graph=graph: render(pipeline, graph["target"][0])[0]["target"] != "none",
            60,
            graph["title"],
        )
    pictures = re.findall(r'<img src="(.*?)"', fetch(pipeline.dashboard).read().decode())
    assert len(pictures) == len(graphs("unfurld"))
    assert all(fetch(unescape(url)).read().startswith(b"\x89PNG") for url in pictures)


def alerts(pipeline, prefix):
    command = [*UNFURLD, "graphite", "alerts", pipeline.base, "--prefix", prefix]
    done = subprocess.run(command, capture_output=True, text=True)
    return done.returncode, re.findall(r"FIRING +(\w+)", done.stdout)


def test_alerts_are_quiet_for_a_healthy_farm(pipeline, box):
    wait_until(lambda: sum(points(pipeline, "stats.counters.unfurld.processes.worker.rate")) > 6)

    assert alerts(pipeline, "unfurld") == (0, [])


def test_alerts_fire_for_trouble_but_not_for_one_restart(pipeline):
    with socket.socket(type=socket.SOCK_DGRAM) as sender:
        lines = b"sick.shed:500|c\nsick.failures.internal:100|c\nsick.restarts.worker:1|c"
        sender.sendto(lines, ("127.0.0.1", pipeline.statsd))
    for name in ("shed", "failures.internal", "restarts.worker"):
        wait_until(lambda name=name: points(pipeline, f"stats.counters.sick.{name}.rate"))

    assert alerts(pipeline, "sick") == (2, ["silent", "shedding", "faults"])


def test_the_pipeline_listens_only_on_loopback(pipeline):
    sockets = [each for p in Service(pipeline.pid).processes() for each in p.net_connections()]

    assert {each.laddr.ip for each in sockets} == {"127.0.0.1"}


def test_a_statsd_port_in_use_is_named(pipeline, tmp_path):
    flags = ["--port", str(free_port()), "--statsd-port", str(pipeline.statsd)]
    command = [*UNFURLD, "graphite", *flags, "--data-dir", tmp_path]

    done = subprocess.run(command, env=pipeline.env, capture_output=True, text=True)

    assert done.returncode == 1
    assert f"--statsd-port: cannot use {pipeline.statsd}" in done.stderr


def test_the_shipped_flush_interval_is_the_finest_retention():
    interval = json.loads((PIPELINE / "statsd.json").read_text())["flushInterval"]

    assert f"retentions = {interval // 1000}s:" in (PIPELINE / "storage-schemas.conf").read_text()


def test_the_docs_give_each_alerts_threshold():
    page = (Path(__file__).parents[2] / "docs" / "metrics.md").read_text()

    for alert in json.loads((PIPELINE / "alerts.json").read_text()):
        side = "below" if "below" in alert else "above"
        assert re.search(
            rf"`{alert['name']}` \| {side} {alert[side]} .*{alert['minutes']} min", page
        )
