"""Five times what a worker on one core can do. Its frontend shares the rest with the load."""

import asyncio
import os
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial

import uvloop

from unfurld.ops.drill.mix import HOT_PAGES, Mix
from unfurld.ops.drill.report import Report, unmet
from unfurld.ops.load.driver import Tally, closed_loop, open_loop
from unfurld.ops.load.measure import warm
from unfurld.ops.load.origin import Origin, running_origin
from unfurld.ops.load.traffic import Ask
from unfurld.ops.local_servers.processes import Service, running_farm
from unfurld.runtime.rundir import RunDir

_TIMES = 5
_PEAK_SECONDS = 4
_FLOOD_SECONDS = 15  # Longer than the deadline, so that work which only times out would show.
_CLIENTS = 16
_HITS_PER_SECOND = 50
# Small caches, so that their filling is not taken for memory that the flood holds.
_CONFIG = """
api.ready_bytes = 1_000_000
tiers = [{url = "memory://", size_bytes = 2_000_000}, {url = "sqlite://"}]
"""


def drill() -> Report:
    heads = "peak/s", "useful/s", "% of peak", "p99 ms", "503 p99 ms", "hit p99 ms"
    report = Report(("5x capacity", *heads, "MB early", "MB late", "recovery s"))
    report.notes.append("Cards are of 500 kB pages that are read whole, to keep their rate low.")
    with running_origin() as origin:
        mix = Mix(origin, HOT_PAGES)
        kinds: dict[str, Callable[[], Ask]] = {
            "cards": partial(mix.uncached, "bare"),
            "articles": mix.article,
            "images": mix.picture,
        }
        for name, make in kinds.items():
            with _farm_with_one_working_core(origin) as farm:
                warm(farm.port, mix)
                uvloop.run(_flood(name, farm, make, mix, report))
    return report


@contextmanager
def _farm_with_one_working_core(origin: Origin) -> Iterator[Service]:
    cores = os.sched_getaffinity(0)
    with running_farm(config=_CONFIG, core=min(cores)) as farm:
        for pid in os.getpid(), origin.pid, *RunDir(farm.state_dir).pids("frontend"):
            for thread in os.listdir(f"/proc/{pid}/task"):
                os.sched_setaffinity(int(thread), cores - {min(cores)} or cores)
        try:
            yield farm
        finally:
            os.sched_setaffinity(0, cores)


async def _flood(
    name: str, farm: Service, make: Callable[[], Ask], mix: Mix, report: Report
) -> None:
    asks = iter(make, None)
    await closed_loop(farm.port, asks, clients=_CLIENTS, seconds=2)
    peak = (await closed_loop(farm.port, asks, clients=_CLIENTS, seconds=_PEAK_SECONDS)).rate()
    began = time.monotonic()
    flood, hits, (early, late) = await asyncio.gather(
        open_loop(farm.port, asks, rate=peak * _TIMES, seconds=_FLOOD_SECONDS, most=10_000),
        open_loop(farm.port, iter(mix.hit, None), rate=_HITS_PER_SECOND, seconds=_FLOOD_SECONDS),
        _most_megabytes(farm),
    )
    # It has recovered when what was let in is done, and half its peak then loses nothing.
    recovery = time.monotonic() - began - _FLOOD_SECONDS
    after = await open_loop(farm.port, asks, rate=peak / 2, seconds=2)
    if after.faults:
        recovery = after.faults[-1].sent - began - _FLOOD_SECONDS
    share, refusal_ms, hit_ms = 100 * flood.rate() / peak, _refusal_p99(flood), hits.percentile(99)
    others = {
        outcome: n for outcome, n in flood.outcomes.items() if outcome not in ("good", "shed")
    }
    promises = {
        "useful throughput fell by more than 20%": share >= 80,
        f"some got neither an answer nor a 503: {others}": not others,
        "a 503 took over half a second": refusal_ms <= 500,
        "hits failed, or took over 100 ms": not hits.faults and hit_ms <= 100,
        "memory kept growing": late <= early * 1.2,
        "recovery took over 5 s": recovery <= 5,
    }
    cells = peak, flood.rate(), share, flood.percentile(99), refusal_ms, hit_ms, early, late
    report.add(name, *cells, recovery, broken=unmet(promises))


def _refusal_p99(tally: Tally) -> float:
    times = sorted(fault.milliseconds for fault in tally.faults if fault.outcome == "shed")
    return times[len(times) * 99 // 100] if times else 0


async def _most_megabytes(farm: Service) -> tuple[float, float]:
    """In the first half of the flood, and in the second."""
    halves: tuple[list[float], list[float]] = [], []
    began = time.monotonic()
    while (passed := (time.monotonic() - began) / _FLOOD_SECONDS) < 1:
        halves[passed > 0.5].append(await asyncio.to_thread(farm.megabytes))
        await asyncio.sleep(0.5)
    return max(halves[0]), max(halves[1])
