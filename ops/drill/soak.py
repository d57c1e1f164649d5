"""The soak test: a long run of mixed load that looks for leaks of memory and open files."""

import asyncio
import time
from collections import defaultdict
from collections.abc import Sequence
from contextlib import closing, suppress
from statistics import median

import psutil
import uvloop

from unfurld.ops.drill.farm import HOT_PAGES
from unfurld.ops.drill.injectors import FakeStatsd
from unfurld.ops.drill.report import DrillReport
from unfurld.ops.load.driver import LoadStats, open_loop
from unfurld.ops.load.origin import running_origin
from unfurld.ops.load.traffic import Traffic
from unfurld.ops.local_servers.processes import Service, running_farm
from unfurld.ops.terminal_output import sparkline

_RATE = 200
_SAMPLES = 120
# The caches are small enough to fill in the first third, which is ignored, so that filling them
# neither looks like a leak nor hides one. The short TTL makes the test cover refreshes too.
_CONFIG = """
api.ready_bytes = 500_000
cache.ttl_seconds = 30
tiers = [{url = "memory://", size_bytes = 1_000_000}, {url = "sqlite://", size_bytes = 8_000_000}]
"""
_SLACK_MEGABYTES, _SLACK_FILES = 2, 16
_OFFLOAD_SLACK_MEGABYTES = 10  # A rarely used process grows each time it gets its largest page yet.

_Samples = list[tuple[float, float]]  # Each sample is the megabytes and open files of a process.


def run(minutes: float) -> DrillReport:
    report = DrillReport(("process", "MB", "then", "now", "open files", "then", "now"))
    with running_origin(20) as origin, closing(FakeStatsd()) as statsd:
        flags = "--statsd", f"127.0.0.1:{statsd.port}"
        with running_farm(*flags, frontends=2, workers=2, config=_CONFIG) as farm:
            stats, samples = uvloop.run(_soak(farm, Traffic(origin, HOT_PAGES), minutes * 60))
            for process in farm.processes():
                if process in samples:
                    _check_for_leaks(process, farm, samples[process], report)
    report.notes.append(
        f"{stats.outcomes.total():,} requests in {minutes:g} minutes, {len(stats.faults)} failed. "
        '"then" and "now" are the medians of the middle third and the last.'
    )
    if stats.faults:
        report.violations.append(f"requests failed, such as {stats.faults[0]}")
    return report


async def _soak(
    farm: Service, traffic: Traffic, seconds: float
) -> tuple[LoadStats, dict[psutil.Process, _Samples]]:
    requests = traffic.every_kind()
    load = asyncio.create_task(open_loop(farm.port, requests, rate=_RATE, seconds=seconds))
    samples: dict[psutil.Process, _Samples] = defaultdict(list)
    start = time.monotonic()
    for step in range(1, _SAMPLES + 1):
        await asyncio.sleep(start + seconds * step / _SAMPLES - time.monotonic())
        for process in farm.processes():
            with suppress(psutil.NoSuchProcess):
                samples[process].append((process.memory_info().rss / 2**20, process.num_fds()))
    return await load, samples


def _check_for_leaks(
    process: psutil.Process, farm: Service, samples: _Samples, report: DrillReport
) -> None:
    role = next((word for word in process.cmdline() if word in ("frontend", "worker")), None)
    name = "supervisor" if process.pid == farm.pid else f"{role or 'side'} {process.pid}"
    is_offload = process.pid != farm.pid and not role
    if len(samples) < _SAMPLES * 2 // 3:
        # Offload processes start on demand. Any other late process has replaced one that died.
        messages = report.notes if is_offload else report.violations
        messages.append(f"{name} started too late to be judged")
        return
    megabytes, files = zip(*samples, strict=True)
    slack = _OFFLOAD_SLACK_MEGABYTES if is_offload else _SLACK_MEGABYTES
    checks = {
        "its memory grows": is_stable(megabytes, slack),
        "its open files grow": is_stable(files, _SLACK_FILES),
    }
    cells = [(sparkline(each[::5]), *_medians_of_last_thirds(each)) for each in (megabytes, files)]
    report.add(name, *cells[0], *cells[1], checks=checks)


def _medians_of_last_thirds(values: Sequence[float]) -> tuple[float, float]:
    third = _SAMPLES // 3
    return median(values[-2 * third : -third]), median(values[-third:])


def is_stable(values: Sequence[float], slack: float) -> bool:
    middle, last = _medians_of_last_thirds(values)
    return last - middle <= slack
