"""How many processes suit this box, and how many workers suit its load."""

import math
import os
import time
from collections import defaultdict
from contextlib import suppress

import psutil

from unfurld.ops.supervisor.child import Child
from unfurld.settings.farm import FarmSettings

_BUSY = 0.7
_CALM = 0.4  # What the load may come to with one worker fewer.
_BUSY_SECONDS = 2


def default_counts(cores: int) -> tuple[int, int]:
    """Frontends and workers. A miss costs a worker many times what a hit costs a frontend."""
    return min(math.ceil(cores / 4), 8), min(cores, 30)


def resident_bytes(leaders: set[int]) -> dict[int, dict[int, int]]:
    """For each of these processes, the memory of every member of its process group."""
    groups: dict[int, dict[int, int]] = defaultdict(dict)
    for pid in psutil.pids():
        with suppress(OSError, psutil.Error):
            if (leader := os.getpgid(pid)) in leaders:
                groups[leader][pid] = psutil.Process(pid).memory_info().rss
    return groups


class Autoscaler:
    """Adds a worker soon after the load rises, and gives one up long after it falls."""

    def __init__(self) -> None:
        self._meters: dict[int, psutil.Process] = {}
        self._last_not_busy = self._last_not_calm = time.monotonic()

    def advise(self, workers: list[Child], farm: FarmSettings) -> int:
        """Return how many workers there should be, before the bounds are applied."""
        now, count = time.monotonic(), len(workers)
        self._meters = {w.pid: self._meters[w.pid] for w in workers if w.pid in self._meters}
        load = sum(map(self._load, workers))
        if load < _BUSY * count:
            self._last_not_busy = now
        if load >= _CALM * (count - 1):
            self._last_not_calm = now
        step = (now - self._last_not_busy >= _BUSY_SECONDS) - (
            now - self._last_not_calm >= farm.calm_seconds
        )
        if step:
            self._last_not_busy = self._last_not_calm = now
        return count + step

    def _load(self, worker: Child) -> float:
        """From 0 to 1: its core or its room for jobs, whichever is fuller."""
        fullness: float = worker.status["jobs"] / worker.status["max_jobs"]
        with suppress(psutil.Error):
            meter = self._meters.setdefault(worker.pid, psutil.Process(worker.pid))
            return max(fullness, meter.cpu_percent() / 100)
        return fullness
