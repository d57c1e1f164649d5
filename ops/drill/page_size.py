"""The `growth` drill: checks that CPU time and memory grow at most linearly with page size."""

import itertools
import re
from pathlib import Path

import uvloop

from unfurld.ops.drill.report import DrillReport
from unfurld.ops.load import content
from unfurld.ops.load.driver import closed_loop
from unfurld.ops.load.measure import measure
from unfurld.ops.load.origin import Origin, running_origin
from unfurld.ops.load.traffic import EXTRACT, OEMBED, LoadRequest, Traffic
from unfurld.ops.local_servers.processes import Service, running_farm

_SECONDS = 3
_TOLERANCE = 1.5
_MIN_MEGABYTES = 1  # Less than this may come from memory that a process has already allocated.


def run() -> DrillReport:
    report = DrillReport(("ten times the page", "usual", "large", "ratio"))
    sizes = {number: len(content.page(number, "", gzip=False)) for number in range(32)}
    large = len(content.page(0, "", gzip=False, large=True))
    smallest = min(sizes, key=sizes.__getitem__)
    usual = min(sizes, key=lambda number: abs(sizes[number] * 10 - large))
    ratio = large / sizes[usual]
    report.notes += [
        f"The pages have {sizes[usual] // 1000:,} and {large // 1000:,} kB: {ratio:.1f} times.",
        f"Memory is what the page adds to a warm farm, counted as at least {_MIN_MEGABYTES} MB.",
    ]
    with running_origin() as origin:
        traffic = Traffic(origin)
        for name, template in ("/1/oembed", OEMBED), ("/1/extract", EXTRACT):
            warm_up = traffic.request("page", smallest, template)
            usual_costs = _costs(origin, warm_up, traffic.request("page", usual, template))
            large_costs = _costs(origin, warm_up, traffic.request("large-page", 0, template))
            for unit, cost in usual_costs.items():
                growth = large_costs[unit] / cost
                checks = {"it grows faster than the page": growth <= ratio * _TOLERANCE}
                report.add(f"{name}, {unit}", cost, large_costs[unit], growth, checks=checks)
    return report


def _costs(origin: Origin, warm_up: LoadRequest, request: LoadRequest) -> dict[str, float]:
    with running_farm("--no-cache") as farm:
        uvloop.run(closed_loop(farm.port, itertools.repeat(warm_up, 10), clients=1))
        for process in farm.processes():
            Path(f"/proc/{process.pid}/clear_refs").write_text("5")  # This resets the peak RSS.
        before = _peak_megabytes(farm)
        load = closed_loop(farm.port, itertools.repeat(request), clients=1, seconds=_SECONDS)
        cpu_ms = measure(farm, origin, load).cpu_ms_per_url
        return {"CPU ms": cpu_ms, "peak MB": max(_peak_megabytes(farm) - before, _MIN_MEGABYTES)}


def _peak_megabytes(farm: Service) -> float:
    statuses = (Path(f"/proc/{process.pid}/status").read_text() for process in farm.processes())
    return sum(int(re.findall(r"VmHWM:\s*(\d+)", status)[0]) for status in statuses) / 1024
