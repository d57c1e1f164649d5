"""Counters, gauges and timers. They aggregate in memory, so recording a value sends no packet."""

import re
from collections import defaultdict, deque
from dataclasses import dataclass, field
from functools import cache, partial
from typing import Literal
from zlib import crc32

_MAX_PENDING_TIMINGS = 50_000  # Only a process that has no reporter ever reaches this limit.


@cache
def safe_label(label: str) -> str:
    """Turn any text from the config into a single node of a Graphite path."""
    node = re.sub(r"[^A-Za-z0-9_-]", "_", label[:64]) or "_"
    if label.isascii() and len(label) <= 64:
        return node
    return f"{node}-{crc32(ascii(label).encode()):08x}"  # The hash keeps such labels distinct.


@dataclass(eq=False)
class Instrument:
    name: str  # A `{}` in it is replaced by a label.
    description: str

    def name_for(self, label: str = "") -> str:
        return self.name.format(safe_label(label))


@dataclass(eq=False)
class Counter(Instrument):
    totals: dict[str, int] = field(default_factory=lambda: defaultdict(int))

    def add(self, label: str = "", amount: int = 1) -> None:
        self.totals[label] += amount


@dataclass(eq=False)
class Gauge(Instrument):
    aggregate: Literal["sum", "max"] = "sum"  # This combines the values of several processes.
    values: dict[str, float] = field(default_factory=dict)

    def set(self, value: float, label: str = "") -> None:
        self.values[label] = value


@dataclass(eq=False)
class Timer(Instrument):
    pending: dict[str, deque[float]] = field(
        default_factory=lambda: defaultdict(partial(deque, maxlen=_MAX_PENDING_TIMINGS))
    )

    def record(self, milliseconds: float, label: str = "") -> None:
        self.pending[label].append(milliseconds)

    def drain(self) -> dict[str, list[float]]:
        """Remove and return the pending timings, sorted, by metric name."""
        return {self.name_for(key): sorted(self.pending.pop(key)) for key in list(self.pending)}
