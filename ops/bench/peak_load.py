"""Open-loop benchmarks: the latency of hits while workers are saturated, and Embedly's peak."""

import asyncio
import itertools
import os
from collections.abc import Iterator
from contextlib import suppress
from statistics import median

import psutil
import uvloop

from unfurld.ops.bench.harness import Harness, Row, compare
from unfurld.ops.load.driver import LoadStats, closed_loop, open_loop
from unfurld.ops.load.measure import measure
from unfurld.ops.load.scenarios import PEAK_URLS, PEAK_UUPS
from unfurld.ops.local_servers.processes import Service, running_farm
from unfurld.ops.supervisor.sizing import default_counts
from unfurld.runtime.rundir import RunDir

_HITS_PER_SECOND = 500


def _pin_at_idle_priority(process: psutil.Process, cores: list[int]) -> None:
    with suppress(psutil.NoSuchProcess, ProcessLookupError):
        for thread in process.threads():
            os.sched_setaffinity(thread.id, cores)
            os.sched_setscheduler(thread.id, os.SCHED_IDLE, os.sched_param(0))


def saturated(bench: Harness) -> Iterator[Row]:
    origin, farm = bench.origin(), bench.farm()
    hits, misses = itertools.cycle(bench.hits(farm, origin).requests), bench.misses(origin)
    frontends = RunDir(farm.state_dir).pids("frontend")
    # These may share the driver's core, and any wait for that core would be counted as latency.
    for process in (*farm.processes(), *Service(origin.pid).processes()):
        if process.pid not in frontends:
            _pin_at_idle_priority(process, bench.cores[1:] or bench.cores)

    async def load(miss_clients: int) -> tuple[LoadStats, LoadStats]:
        return await asyncio.gather(
            open_loop(farm.port, hits, rate=_HITS_PER_SECOND, seconds=bench.seconds),
            closed_loop(farm.port, misses, clients=miss_clients, seconds=bench.seconds),
        )

    rounds = [(uvloop.run(load(0))[0], *uvloop.run(load(64))) for _ in range(bench.rounds)]
    idle, busy = ([each[side].percentile(99) for each in rounds] for side in (0, 1))
    work = "hit p99, workers saturated"
    note = f"beside {median(each[2].rate() for each in rounds):,.0f} UUPS"
    yield compare(work, "ms", busy, "workers idle", idle, note=note)


def peak(bench: Harness) -> Iterator[Row]:
    """The farm has its default size, and shares every core with the load generator."""
    os.sched_setaffinity(0, bench.cores)
    origin = bench.origin()
    frontends, workers = default_counts(len(bench.cores))
    start = running_farm(*bench.statsd_flags(), frontends=frontends, workers=workers)
    farm = bench.stack.enter_context(start)
    hits, misses = itertools.cycle(bench.hits(farm, origin).requests), bench.misses(origin)
    bench.run(origin, (farm, misses))
    requests = (
        next(misses if index * PEAK_UUPS % PEAK_URLS < PEAK_UUPS else hits)
        for index in itertools.count()
    )
    load = open_loop(farm.port, requests, rate=PEAK_URLS, seconds=bench.seconds * bench.rounds)
    stats, farm_cores, generator_cores, _ = measure(farm, origin, load)
    failures = "".join(f", {n:,} {kind}" for kind, n in stats.outcomes.items() if kind != "good")
    cores = f"farm {farm_cores:.2f} and generator {generator_cores:.2f} of {len(bench.cores)} cores"
    latencies = (f"{each} p99 {stats.percentile(99, each):,.0f} ms" for each in ("hit", "uncached"))
    for unit, rate, offered, note in (
        ("URLs/s", stats.rate(), PEAK_URLS, cores),
        ("UUPS", stats.rate("uncached"), PEAK_UUPS, ", ".join(latencies) + failures),
    ):
        work = f"Embedly's peak, {unit}"
        yield compare(work, unit, [rate], "offered", [offered], note=note)
