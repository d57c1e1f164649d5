"""The overload drill: sends five times what one worker can handle, and checks the load shedding."""

import asyncio
import os
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import uvloop

from unfurld.ops.drill.farm import HOT_PAGES
from unfurld.ops.drill.report import DrillReport
from unfurld.ops.load.driver import closed_loop, open_loop
from unfurld.ops.load.measure import warm_cache
from unfurld.ops.load.origin import Origin, running_origin
from unfurld.ops.load.traffic import LoadRequest, Traffic
from unfurld.ops.local_servers.processes import Service, running_farm

_OVERLOAD_FACTOR = 5
_SECONDS = 15  # This is longer than the fetch deadline, so jobs that only time out would show.
_CLIENTS = 16
_HITS_PER_SECOND = 50
# The caches are small, so that filling them is not mistaken for memory that the overload uses.
_CONFIG = """
api.ready_bytes = 1_000_000
tiers = [{url = "memory://", size_bytes = 2_000_000}, {url = "sqlite://"}]
"""


def run() -> DrillReport:
    headings = "peak/s", "useful/s", "% of peak", "p99 ms", "503 p99 ms", "hit p99 ms"
    report = DrillReport(("5x capacity", *headings, "MB early", "MB late", "recovery s"))
    report.notes.append("Cards are of 500 kB pages that are read whole, to keep their rate low.")
    with running_origin() as origin:
        traffic = Traffic(origin, HOT_PAGES)
        workloads: dict[str, Callable[[], LoadRequest]] = {
            "cards": lambda: traffic.uncached("bare"),
            "articles": traffic.article,
            "images": traffic.cropped_image,
        }
        for name, make in workloads.items():
            with _farm_on_one_core(origin) as farm:
                warm_cache(farm.port, traffic)
                uvloop.run(_overload(name, farm, iter(make, None), traffic, report))
    return report


@contextmanager
def _farm_on_one_core(origin: Origin) -> Iterator[Service]:
    """The frontend and the worker share one core. The load generator has the others."""
    cores = os.sched_getaffinity(0)
    with running_farm(config=_CONFIG, core=min(cores)) as farm:
        for pid in os.getpid(), origin.pid:
            for thread in os.listdir(f"/proc/{pid}/task"):
                os.sched_setaffinity(int(thread), cores - {min(cores)} or cores)
        try:
            yield farm
        finally:
            os.sched_setaffinity(0, cores)


async def _overload(
    name: str, farm: Service, misses: Iterator[LoadRequest], traffic: Traffic, report: DrillReport
) -> None:
    await closed_loop(farm.port, misses, clients=_CLIENTS, seconds=2)
    peak = (await closed_loop(farm.port, misses, clients=_CLIENTS, seconds=4)).rate()
    rate, end = peak * _OVERLOAD_FACTOR, time.monotonic() + _SECONDS
    stats, hits, (early_mb, late_mb) = await asyncio.gather(
        open_loop(farm.port, misses, rate=rate, seconds=_SECONDS, max_in_flight=10_000),
        open_loop(farm.port, iter(traffic.hit, None), rate=_HITS_PER_SECOND, seconds=_SECONDS),
        _peak_megabytes_by_half(farm),
    )
    # The farm has recovered once the admitted jobs are done and half the peak rate fails nothing.
    recovery = time.monotonic() - end
    if late_faults := (await open_loop(farm.port, misses, rate=peak / 2, seconds=2)).faults:
        recovery = late_faults[-1].sent - end
    shed_times = sorted(fault.milliseconds for fault in stats.faults if fault.outcome == "shed")
    shed_ms = shed_times[len(shed_times) * 99 // 100] if shed_times else 0
    percent, hit_ms = 100 * stats.rate() / peak, hits.percentile(99)
    others = {kind: n for kind, n in stats.outcomes.items() if kind not in ("good", "shed")}
    checks = {
        "useful throughput fell by more than 20%": percent >= 80,
        f"some got neither an answer nor a 503: {others}": not others,
        "a 503 took over half a second": shed_ms <= 500,
        "hits failed, or took over 100 ms": not hits.faults and hit_ms <= 100,
        "memory kept growing": late_mb <= early_mb * 1.2,
        "recovery took over 5 s": recovery <= 5,
    }
    cells = peak, stats.rate(), percent, stats.percentile(99), shed_ms, hit_ms, early_mb, late_mb
    report.add(name, *cells, recovery, checks=checks)


async def _peak_megabytes_by_half(farm: Service) -> tuple[float, float]:
    halves: tuple[list[float], list[float]] = [], []
    start = time.monotonic()
    while (progress := (time.monotonic() - start) / _SECONDS) < 1:
        halves[progress > 0.5].append(await asyncio.to_thread(farm.megabytes))
        await asyncio.sleep(0.5)
    return max(halves[0]), max(halves[1])
