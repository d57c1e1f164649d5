"""Instruments that add up in memory, so that recording costs no packet.

A `{}` in a name is filled by a label, which must come from code or from config.
"""

import re
from collections import defaultdict, deque
from functools import cache
from typing import Literal
from zlib import crc32

# Bounds a process that has no reporter. One that has is emptied long before.
_MOST_FRESH_TIMINGS = 50_000


@cache
def safe_label(label: str) -> str:
    """One node of a Graphite path, whatever was typed in the config."""
    node = re.sub(r"[^A-Za-z0-9_-]", "_", label[:64]) or "_"
    if label.isascii() and len(label) <= 64:
        return node
    return f"{node}-{crc32(ascii(label).encode()):08x}"  # Or such names would all look alike.


class Instrument:
    def __init__(self, name: str, about: str) -> None:
        self.name, self.description = name, about

    def name_for(self, label: str = "") -> str:
        return self.name.format(safe_label(label))


class Counter(Instrument):
    def __init__(self, name: str, about: str) -> None:
        super().__init__(name, about)
        self.totals: dict[str, int] = defaultdict(int)

    def add(self, label: str = "", amount: int = 1) -> None:
        self.totals[label] += amount


class Gauge(Instrument):
    """`across` says how the values of several processes make one figure."""

    def __init__(self, name: str, about: str, across: Literal["sum", "max"] = "sum") -> None:
        super().__init__(name, about)
        self.across = across
        self.values: dict[str, float] = {}

    def set(self, value: float, label: str = "") -> None:
        self.values[label] = value


class Timer(Instrument):
    def __init__(self, name: str, about: str) -> None:
        super().__init__(name, about)
        self.fresh: dict[str, deque[float]] = defaultdict(lambda: deque(maxlen=_MOST_FRESH_TIMINGS))

    def record(self, milliseconds: float, label: str = "") -> None:
        self.fresh[label].append(milliseconds)

    def take(self) -> dict[str, list[float]]:
        """The timings since the last call, in order of size, by metric name."""
        return {self.name_for(label): sorted(self.fresh.pop(label)) for label in list(self.fresh)}
