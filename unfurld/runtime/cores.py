"""Counts the CPU cores that this process may use."""

import math
import os
from contextlib import suppress
from pathlib import Path


def usable_cores() -> int:
    """CPU affinity and a container's quota can both allow fewer cores than the box has."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    cores = cores or 1
    with suppress(OSError, ValueError):  # There may be no cgroup, or its quota may be "max".
        quota, period = Path("/sys/fs/cgroup/cpu.max").read_text().split()
        cores = min(cores, math.ceil(int(quota) / int(period)))
    return cores
