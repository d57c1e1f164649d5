"""Computes rates from two snapshots of a process, and aggregates them across processes."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

from unfurld.metrics import histogram, names
from unfurld.metrics.instruments import Instrument

Snapshot = dict[str, Any]


def by_label(values: dict[str, Any], instrument: Instrument) -> dict[str, Any]:
    """Pick out the values that belong to an instrument, keyed by label instead of by name."""
    start, _, end = instrument.name.partition("{}")
    return {
        name.removeprefix(start).removesuffix(end): value
        for name, value in sorted(values.items())
        if name.startswith(start) and name.endswith(end)
    }


@dataclass
class Interval:
    """Each mapping is keyed by metric name, and a metric that was never recorded reads as zero."""

    cores: float = 0
    rates: dict[str, float] = field(default_factory=lambda: defaultdict(float))
    totals: dict[str, int] = field(default_factory=lambda: defaultdict(int))
    gauges: dict[str, float] = field(default_factory=lambda: defaultdict(float))
    timings: dict[str, Counter[int]] = field(default_factory=lambda: defaultdict(Counter))

    def percentile(self, name: str, percent: float) -> float | None:
        return histogram.percentile(self.timings.get(name, {}), percent)


def between(earlier: Snapshot, later: Snapshot) -> Interval:
    seconds = later["seconds"] - earlier["seconds"]
    interval = Interval((later["cpu_seconds"] - earlier["cpu_seconds"]) / seconds)
    interval.gauges.update(later["gauges"])
    interval.totals.update(later["counters"])
    for name, total in later["counters"].items():
        interval.rates[name] = (total - earlier["counters"].get(name, 0)) / seconds
    for name, buckets in later["timers"].items():
        before = Counter(dict(earlier["timers"].get(name, ())))
        interval.timings[name] = Counter(dict(buckets)) - before
    return interval


def combined(intervals: Iterable[Interval]) -> Interval:
    total = Interval()
    max_gauges = [gauge for gauge in names.GAUGES if gauge.aggregate == "max"]
    for part in intervals:
        total.cores += part.cores
        for name, rate in part.rates.items():
            total.rates[name] += rate
            total.totals[name] += part.totals[name]
        for name, buckets in part.timings.items():
            total.timings[name] += buckets
        for name, value in part.gauges.items():
            if any(by_label({name: value}, gauge) for gauge in max_gauges):
                total.gauges[name] = max(total.gauges[name], value)
            else:
                total.gauges[name] += value
    return total
