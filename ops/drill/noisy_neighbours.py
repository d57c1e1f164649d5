"""The `neighbours` drill: checks that the worst that one key can do costs another key nothing."""

import itertools
import multiprocessing
import os
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from typing import NamedTuple

import uvloop

from unfurld.ops.drill.report import DrillReport
from unfurld.ops.load.content import marker
from unfurld.ops.load.driver import LoadStats, closed_loop, open_loop
from unfurld.ops.load.origin import Origin, UrlKind, running_origin
from unfurld.ops.load.traffic import LoadRequest, Traffic, path_for
from unfurld.ops.local_servers.processes import running_farm

_SECONDS = 6
_RATE = 30
_LABELS = "uncached", "article"
_LIGHT_KEY, _HEAVY_KEY = "light" * 4, "heavy" * 4
_CONFIG = f'api.keys = [{{name = "a", key = "{_LIGHT_KEY}"}}, {{name = "b", key = "{_HEAVY_KEY}"}}]'


class _Load(NamedTuple):
    kind: UrlKind
    endpoint: str
    clients: int
    batch: int = 1
    hosts: int = 64


_NEIGHBOURS = {
    "1,320 URLs on 2 silent hosts": _Load("silent", "oembed?", 66, batch=20, hosts=2),
    "4,000 URLs on 64 silent hosts": _Load("silent", "oembed?wait=60&", 200, batch=20),
    "2,000 URLs that fail at once": _Load("dead", "oembed?wait=60&", 100, batch=20),
    "400 articles on a slow host": _Load("slow", "extract?wait=60&", 20, batch=20, hosts=1),
    "2,000 usual cards": _Load("page", "oembed?wait=60&", 100, batch=20),
    "400 cards of 500 kB": _Load("bare", "oembed?wait=60&", 20, batch=20),
    "200 articles of 2 MB": _Load("large-page", "extract?wait=60&", 10, batch=20),
    "12 resizes of 50 Mpx": _Load("large-photo", "display/resize?width=400&", 12),
}


def run() -> DrillReport:
    headings = "card p50 ms", "card p95 ms", "article p50 ms", "article p95 ms"
    report = DrillReport(("beside", "failed", *headings))
    with running_origin() as origin, running_farm(workers=2, config=_CONFIG) as farm:
        traffic = Traffic(origin)
        makers = itertools.cycle([traffic.uncached] * 2 + [traffic.article])
        light = (
            each._replace(path=f"{each.path}&key={_LIGHT_KEY}")
            for make in makers
            for each in [make()]
        )
        uvloop.run(closed_loop(farm.port, light, clients=6, seconds=2))
        usual = uvloop.run(open_loop(farm.port, light, rate=_RATE, seconds=_SECONDS))
        _add_row(report, "nobody", usual, usual)
        for name, load in _NEIGHBOURS.items():
            # The light caller has its own origin, which the neighbour's load does not slow down.
            with running_origin() as theirs, _in_process(_send, farm.port, theirs, load):
                stats = uvloop.run(open_loop(farm.port, light, rate=_RATE, seconds=_SECONDS))
            _add_row(report, name, stats, usual)
        _patient_job(report, farm.port, origin)
    return report


def _add_row(report: DrillReport, name: str, stats: LoadStats, usual: LoadStats) -> None:
    checks = {f"the light caller failed, such as {stats.faults[:1]}": not stats.faults}
    for label in _LABELS:
        p95 = usual.percentile(95, label)
        checks[f"{label} requests were delayed"] = stats.percentile(95, label) <= p95 + max(
            p95, 100
        )
    times = [stats.percentile(percent, label) for label in _LABELS for percent in (50, 95)]
    report.add(name, len(stats.faults), *times, checks=checks)


def _patient_job(report: DrillReport, port: int, origin: Origin) -> None:
    """Eight clients send batches of articles while other programs keep every core busy."""
    requests = itertools.islice(_requests(origin, _Load("page", "extract?wait=30&", 8, 20)), 24)
    with ExitStack() as busy:
        for _ in range(2 * len(os.sched_getaffinity(0))):
            busy.enter_context(_in_process(_spin))
        stats = uvloop.run(closed_loop(port, requests, clients=8))
    times = stats.percentile(50), stats.percentile(95)
    checks = {f"batches failed, such as {stats.faults[:1]}": not stats.faults}
    report.add(
        "busy cores, for batches with wait=30", len(stats.faults), "", "", *times, checks=checks
    )


def _requests(origin: Origin, load: _Load) -> Iterator[LoadRequest]:
    origin, numbers = origin._replace(hosts=min(load.hosts, origin.hosts)), itertools.count(1000)
    template = f"/1/{load.endpoint}key={_HEAVY_KEY}&url{'s' * (load.batch > 1)}={{}}"
    while True:
        batch = list(itertools.islice(numbers, load.batch))
        path = path_for(template, *(origin.url(load.kind, number) for number in batch))
        yield LoadRequest(path, tuple(map(marker, batch)))


def _send(port: int, origin: Origin, load: _Load) -> None:
    uvloop.run(closed_loop(port, _requests(origin, load), clients=load.clients))


def _spin() -> None:
    end = time.monotonic() + 300
    while time.monotonic() < end:
        pass


@contextmanager
def _in_process(function: Callable[..., None], *arguments: object) -> Iterator[None]:
    """The process is killed at the end of the block, so its connections all hang up."""
    process = multiprocessing.get_context("fork").Process(target=function, args=arguments)
    process.start()
    try:
        yield
    finally:
        process.kill()
        process.join()
