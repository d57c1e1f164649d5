"""Default process counts for a box, and autoscaling of its workers."""

import math
import os
import time
from collections import defaultdict
from contextlib import suppress

import psutil

from unfurld.ops.supervisor.child import SupervisedChild
from unfurld.settings.farm import FarmSettings

_SCALE_UP_LOAD = 0.7
_SCALE_UP_SECONDS = 2
_SCALE_DOWN_LOAD = 0.4  # The remaining workers must stay below this once one is removed.


def default_counts(cores: int) -> tuple[int, int]:
    """Return the numbers of frontends and workers. A miss costs far more CPU than a hit."""
    return min(math.ceil(cores / 4), 8), min(cores, 30)


def rss_by_process_group(leaders: set[int]) -> dict[int, dict[int, int]]:
    """Map each group leader's pid to the resident bytes of each process in its group."""
    groups: dict[int, dict[int, int]] = defaultdict(dict)
    for pid in psutil.pids():
        with suppress(OSError, psutil.Error):
            if (leader := os.getpgid(pid)) in leaders:
                groups[leader][pid] = psutil.Process(pid).memory_info().rss
    return groups


class Autoscaler:
    """Adds a worker soon after the load rises, and removes one long after it falls."""

    def __init__(self) -> None:
        self._processes: dict[int, psutil.Process] = {}  # Each remembers its last CPU reading.
        self._high_since = self._low_since = time.monotonic()

    def wanted_count(self, workers: list[SupervisedChild], farm: FarmSettings) -> int:
        """Return how many workers there should be, before the configured bounds are applied."""
        now, count = time.monotonic(), len(workers)
        pids = {worker.pid for worker in workers}
        self._processes = {pid: each for pid, each in self._processes.items() if pid in pids}
        load = sum(map(self._load, workers))
        if load < _SCALE_UP_LOAD * count:
            self._high_since = now
        if load >= _SCALE_DOWN_LOAD * (count - 1):
            self._low_since = now
        scale_up = now - self._high_since >= _SCALE_UP_SECONDS
        scale_down = now - self._low_since >= farm.calm_seconds
        if scale_up != scale_down:
            self._high_since = self._low_since = now
        return count + scale_up - scale_down

    def _load(self, worker: SupervisedChild) -> float:
        """Return the used share of the worker's core or of its job slots, whichever is higher."""
        slots_used: float = worker.status["jobs"] / worker.status["max_jobs"]
        with suppress(psutil.Error):
            process = self._processes.setdefault(worker.pid, psutil.Process(worker.pid))
            return max(slots_used, process.cpu_percent() / 100)
        return slots_used
