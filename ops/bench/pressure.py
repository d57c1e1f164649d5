"""Open-loop rows: hits beside saturated workers, and Embedly's peak."""

import asyncio
import itertools
import os
from collections.abc import Iterable, Iterator
from contextlib import suppress
from statistics import median

import psutil
import uvloop

from unfurld.ops.bench.harness import Row, Track, compare
from unfurld.ops.load.driver import Tally, closed_loop, open_loop
from unfurld.ops.load.measure import measure
from unfurld.ops.load.scenarios import PEAK_URLS, PEAK_UUPS
from unfurld.ops.local_servers.processes import Service, running_farm
from unfurld.ops.supervisor.sizing import default_counts
from unfurld.runtime.rundir import RunDir

_HITS_PER_SECOND = 500


def _move(processes: Iterable[psutil.Process], cores: list[int], *, yielding: bool = False) -> None:
    for process in processes:
        with suppress(psutil.NoSuchProcess, ProcessLookupError):
            for thread in process.threads():
                os.sched_setaffinity(thread.id, cores)
                if yielding:
                    os.sched_setscheduler(thread.id, os.SCHED_IDLE, os.sched_param(0))


def saturated(track: Track) -> Iterator[Row]:
    origin, farm = track.origin(), track.farm()
    hits, misses = track.hits(farm, origin), track.unseen(origin)
    frontends = RunDir(farm.state_dir).pids("frontend")
    others = [*farm.processes(), *Service(origin.pid).processes()]
    # They may share the driver's core, and a driver that waits for it would time that wait.
    _move(
        (p for p in others if p.pid not in frontends), track.cores[1:] or track.cores, yielding=True
    )

    async def probe(clients: int) -> tuple[Tally, Tally]:
        return await asyncio.gather(
            open_loop(farm.port, hits, rate=_HITS_PER_SECOND, seconds=track.seconds),
            closed_loop(farm.port, misses, clients=clients, seconds=track.seconds),
        )

    rounds = [(uvloop.run(probe(0))[0], *uvloop.run(probe(64))) for _ in range(track.rounds)]
    idle, busy = ([each[side].percentile(99) for each in rounds] for side in (0, 1))
    note = f"beside {median(each[2].rate() for each in rounds):,.0f} UUPS"
    yield compare("hit p99, workers saturated", "ms", busy, "workers idle", idle, most=2, note=note)


def peak(track: Track) -> Iterator[Row]:
    """The farm has its default layout, and shares every core with the generator."""
    os.sched_setaffinity(0, track.cores)
    origin = track.origin()
    frontends, workers = default_counts(len(track.cores))
    farm = track.stack.enter_context(
        running_farm(*track.statsd(), frontends=frontends, workers=workers)
    )
    hits, misses = track.hits(farm, origin), track.unseen(origin)
    track.run(origin, (farm, misses))
    asks = (
        next(misses if index * PEAK_UUPS % PEAK_URLS < PEAK_UUPS else hits)
        for index in itertools.count()
    )
    load = open_loop(farm.port, asks, rate=PEAK_URLS, seconds=track.seconds * track.rounds)
    tally, farm_cores, generator_cores, _ = measure(farm, origin, load)
    lost = "".join(f", {n:,} {kind}" for kind, n in tally.outcomes.items() if kind != "good")
    cores = f"farm {farm_cores:.2f} and generator {generator_cores:.2f} of {len(track.cores)} cores"
    times = ", ".join(
        f"{label} p99 {tally.percentile(99, label):,.0f} ms" for label in ("hit", "uncached")
    )
    for unit, rate, wanted, note in (
        ("URLs/s", tally.rate(), PEAK_URLS, cores),
        ("UUPS", tally.rate("uncached"), PEAK_UUPS, times + lost),
    ):
        yield compare(
            f"Embedly's peak, {unit}", unit, [rate], "offered", [wanted], least=0.97, note=note
        )
