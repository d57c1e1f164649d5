"""The `neighbours` drill: checks that one caller's slow host or heavy pages delay nobody else."""

import asyncio
import itertools
from collections.abc import Awaitable, Callable

import uvloop

from unfurld.ops.drill.report import DrillReport
from unfurld.ops.load.driver import LoadStats, closed_loop, open_loop
from unfurld.ops.load.origin import running_origin
from unfurld.ops.load.traffic import EXTRACT, OEMBED, LoadRequest, Traffic
from unfurld.ops.local_servers.processes import running_farm

_SECONDS = 6
_RATE = 40
_LABELS = "uncached", "article"
_SLOW_HOST_RATE = 120  # The host answers 16 a second, so it soon uses all its job slots.
# Sharing the cores with a neighbour costs this much. Queueing behind it would cost far more.
_MAX_SLOWDOWN, _SLACK_MS = 3, 20


def run() -> DrillReport:
    headings = "card p50 ms", "card p95 ms", "article p50 ms", "article p95 ms"
    report = DrillReport(("beside", "failed", *headings))
    with running_origin() as origin, running_farm() as farm:
        traffic = Traffic(origin)
        # The origin's first address, 127.0.0.1, is the slow host, so the usual load avoids it.
        slow_host_numbers = itertools.count(0, origin.hosts)
        factories = itertools.cycle([traffic.uncached] * 4 + [traffic.article])
        usual = (each for make in factories if "127.0.0.1%3A" not in (each := make()).path)

        def heavy(make: Callable[[], LoadRequest]) -> Awaitable[LoadStats]:
            return closed_loop(farm.port, iter(make, None), clients=1, seconds=_SECONDS)

        def slow(template: str) -> Awaitable[LoadStats]:
            requests = (traffic.request("slow", number, template) for number in slow_host_numbers)
            return open_loop(farm.port, requests, rate=_SLOW_HOST_RATE, seconds=_SECONDS)

        neighbours: dict[str, Callable[[], Awaitable[object]]] = {
            "nobody": lambda: asyncio.sleep(0),
            "2 MB cards": lambda: heavy(lambda: traffic.uncached("large-page")),
            "2 MB articles": lambda: heavy(lambda: traffic.article("large-page")),
            "12 Mpx images": lambda: heavy(lambda: traffic.cropped_image("photo")),
            "a slow host's cards": lambda: slow(OEMBED),
            "a slow host's articles": lambda: slow(EXTRACT),
        }

        async def run_beside(neighbour: Callable[[], Awaitable[object]]) -> LoadStats:
            load = open_loop(farm.port, usual, rate=_RATE, seconds=_SECONDS)
            return (await asyncio.gather(load, neighbour()))[0]

        uvloop.run(closed_loop(farm.port, iter(traffic.article, None), clients=6, seconds=2))
        results = {name: uvloop.run(run_beside(each)) for name, each in neighbours.items()}
    for name, stats in results.items():
        checks = {f"other callers failed, such as {stats.faults[:1]}": not stats.faults}
        for label in _LABELS:
            limit = results["nobody"].percentile(50, label) * _MAX_SLOWDOWN + _SLACK_MS
            checks[f"{label} requests were delayed"] = stats.percentile(50, label) <= limit
        latencies = [stats.percentile(percent, label) for label in _LABELS for percent in (50, 95)]
        report.add(name, len(stats.faults), *latencies, checks=checks)
    return report
