"""Instruments that add up in memory, so that recording costs no packet."""

from collections import defaultdict


class Counter:
    """A `{}` in the name is filled by a label, which must come from a fixed set."""

    def __init__(self, name: str, about: str) -> None:
        self.name, self.about = name, about
        self.totals: dict[str, int] = defaultdict(int)

    def add(self, label: str = "", amount: int = 1) -> None:
        self.totals[label] += amount


class Gauge:
    def __init__(self, name: str, about: str) -> None:
        self.name, self.about = name, about
        self.values: dict[str, float] = {}

    def set(self, value: float, label: str = "") -> None:
        self.values[label] = value


class Timer:
    def __init__(self, name: str, about: str) -> None:
        self.name, self.about = name, about
        self.totals: dict[str, float] = defaultdict(float)

    def record(self, milliseconds: float, label: str = "") -> None:
        self.totals[label] += milliseconds
