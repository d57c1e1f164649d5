"""What happened between two of a process's snapshots, and the sum of that over processes."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

from unfurld.metrics import histogram, names
from unfurld.metrics.instruments import Instrument

Snapshot = dict[str, Any]


def by_label(values: dict[str, Any], instrument: Instrument) -> dict[str, Any]:
    """The values that belong to an instrument, by label."""
    start, _, end = instrument.name.partition("{}")
    return {
        name.removeprefix(start).removesuffix(end): value
        for name, value in sorted(values.items())
        if name.startswith(start) and name.endswith(end)
    }


@dataclass
class Interval:
    """Everything is by metric name. What was never recorded reads as zero."""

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
    whole = Interval()
    peaks = [gauge for gauge in names.GAUGES if gauge.across == "max"]
    for part in intervals:
        whole.cores += part.cores
        for name, rate in part.rates.items():
            whole.rates[name] += rate
            whole.totals[name] += part.totals[name]
        for name, buckets in part.timings.items():
            whole.timings[name] += buckets
        for name, level in part.gauges.items():
            if any(by_label({name: level}, gauge) for gauge in peaks):
                whole.gauges[name] = max(whole.gauges[name], level)
            else:
                whole.gauges[name] += level
    return whole
