"""Time and memory for a usual page and for one ten times its size, through the API."""

import re
from collections.abc import Iterator
from pathlib import Path

import uvloop

from unfurld.ops.drill.mix import EXTRACT
from unfurld.ops.drill.report import Report, unmet
from unfurld.ops.load import content
from unfurld.ops.load.driver import closed_loop
from unfurld.ops.load.measure import measure
from unfurld.ops.load.origin import running_origin
from unfurld.ops.load.traffic import OEMBED, Ask, Traffic
from unfurld.ops.local_servers.processes import Service, running_farm

_SECONDS = 3
_MARGIN = 1.5
_LEAST_MEGABYTES = 1  # A smaller need may be met from memory that a process already holds.


def drill() -> Report:
    report = Report(("ten times the page", "usual", "large", "ratio"))
    sizes = {number: len(content.page(number, "", gzip=False)) for number in range(32)}
    large = len(content.page(0, "", gzip=False, large=True))
    smallest = min(sizes, key=sizes.__getitem__)
    usual = min(sizes, key=lambda number: abs(sizes[number] * 10 - large))
    times = large / sizes[usual]
    report.notes.append(
        f"The pages have {sizes[usual] // 1000:,} and {large // 1000:,} kB: {times:.1f} times."
    )
    with running_origin() as origin:
        traffic = Traffic(origin)
        for name, template in ("/1/oembed", OEMBED), ("/1/extract", EXTRACT):
            warming = traffic.ask("page", smallest, template)
            asks = traffic.ask("page", usual, template), traffic.ask("large-page", 0, template)
            costs = zip(*(_costs(traffic, warming, ask) for ask in asks), strict=True)
            for unit, (small, big) in zip(("CPU ms", "peak MB"), costs, strict=True):
                linear = {"it grows faster than the page": big / small <= times * _MARGIN}
                report.add(f"{name}, {unit}", small, big, big / small, broken=unmet(linear))
    report.notes.append(
        f"Memory is what the page adds to a warm farm, counted as at least {_LEAST_MEGABYTES} MB."
    )
    return report


def _costs(traffic: Traffic, warming: Ask, ask: Ask) -> tuple[float, float]:
    with running_farm("--no-cache") as farm:
        uvloop.run(closed_loop(farm.port, iter([warming] * 10), clients=1))
        for process in farm.processes():
            Path(f"/proc/{process.pid}/clear_refs").write_text("5")  # Forget the peak so far.
        before = sum(_peak_megabytes(farm))
        load = closed_loop(farm.port, iter(lambda: ask, None), clients=1, seconds=_SECONDS)
        cpu_ms = measure(farm, traffic.origin, load).cpu_ms_per_url
        return cpu_ms, max(sum(_peak_megabytes(farm)) - before, _LEAST_MEGABYTES)


def _peak_megabytes(farm: Service) -> Iterator[float]:
    for process in farm.processes():
        status = Path(f"/proc/{process.pid}/status").read_text()
        yield int(re.findall(r"VmHWM:\s*(\d+)", status)[0]) / 1024
