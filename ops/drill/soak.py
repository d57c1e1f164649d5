"""A long run of mixed load, which watches every process's memory and open files."""

import asyncio
import time
from collections import defaultdict
from collections.abc import Sequence
from contextlib import closing, suppress
from statistics import median

import psutil
import uvloop

from unfurld.ops.drill.injectors import Statsd
from unfurld.ops.drill.mix import HOT_PAGES, Mix
from unfurld.ops.drill.report import Report, unmet
from unfurld.ops.load.driver import Tally, open_loop
from unfurld.ops.load.origin import running_origin
from unfurld.ops.local_servers.processes import Service, running_farm
from unfurld.ops.terminal_output import trend

_RATE = 200
_SAMPLES = 120
_TREND_STEP = 5
# The caches are small and fill in the first third, which is not judged. So their filling
# neither looks like a leak nor hides one. Entries expire, so that refreshing is soaked too.
_CONFIG = """
api.ready_bytes = 500_000
cache.ttl_seconds = 30
tiers = [{url = "memory://", size_bytes = 1_000_000}, {url = "sqlite://", size_bytes = 8_000_000}]
"""
_SLACK_MEGABYTES, _SLACK_FILES = 2, 16
_SIDE_SLACK_MEGABYTES = 10  # A seldom used one steps up whenever it meets its largest page yet.

_Samples = dict[psutil.Process, list[tuple[float, float]]]  # Megabytes and open files.


def drill(minutes: float) -> Report:
    report = Report(("process", "MB", "then", "now", "open files", "then", "now"))
    with running_origin(20) as origin, closing(Statsd()) as statsd:
        flags = "--statsd", f"127.0.0.1:{statsd.port}"
        with running_farm(*flags, frontends=2, workers=2, config=_CONFIG) as farm:
            tally, samples = uvloop.run(_soak(farm, Mix(origin, HOT_PAGES), minutes * 60))
            for process in farm.processes():
                if process in samples:
                    _judge(_name(process, farm), samples[process], report)
    report.notes.append(
        f"{tally.outcomes.total():,} requests in {minutes:g} minutes, {len(tally.faults)} failed. "
        '"then" and "now" are the medians of the middle third and the last.'
    )
    if tally.faults:
        report.broken.append(f"requests failed, such as {tally.faults[0]}")
    return report


async def _soak(farm: Service, mix: Mix, seconds: float) -> tuple[Tally, _Samples]:
    load = asyncio.create_task(open_loop(farm.port, mix.everything(), rate=_RATE, seconds=seconds))
    samples: _Samples = defaultdict(list)
    began = time.monotonic()
    for step in range(1, _SAMPLES + 1):
        await asyncio.sleep(began + seconds * step / _SAMPLES - time.monotonic())
        for process in farm.processes():
            with suppress(psutil.NoSuchProcess):
                samples[process].append((process.memory_info().rss / 2**20, process.num_fds()))
    return await load, samples


def _name(process: psutil.Process, farm: Service) -> str:
    if process.pid == farm.pid:
        return "supervisor"
    role = next((word for word in process.cmdline() if word in ("frontend", "worker")), "side")
    return f"{role} {process.pid}"


def _judge(name: str, samples: list[tuple[float, float]], report: Report) -> None:
    is_side = name.startswith("side")
    if len(samples) < _SAMPLES * 2 // 3:
        late = f"{name} started too late to be judged"
        # Side processes come and go with the load. Any other has replaced one that ended.
        (report.notes if is_side else report.broken).append(late)
        return
    megabytes, files = zip(*samples, strict=True)
    slack = _SIDE_SLACK_MEGABYTES if is_side else _SLACK_MEGABYTES
    promises = {
        "its memory grows": is_level(megabytes, slack),
        "its open files grow": is_level(files, _SLACK_FILES),
    }
    cells = [(trend(each[::_TREND_STEP]), *_then_and_now(each)) for each in (megabytes, files)]
    report.add(name, *cells[0], *cells[1], broken=unmet(promises))


def _then_and_now(values: Sequence[float]) -> tuple[float, float]:
    third = _SAMPLES // 3
    return median(values[-2 * third : -third]), median(values[-third:])


def is_level(values: Sequence[float], slack: float) -> bool:
    then, now = _then_and_now(values)
    return now - then <= slack
