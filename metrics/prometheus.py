"""Exports a box's metrics to Prometheus, from the snapshots that each of its processes reports."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterator, Mapping
from typing import Any

from prometheus_client.core import (
    CounterMetricFamily,
    GaugeMetricFamily,
    HistogramMetricFamily,
    Metric,
)

from unfurld.metrics import histogram, names
from unfurld.metrics.instruments import Instrument
from unfurld.metrics.interval import Snapshot, by_label

# The first part of a metric's name says what its label is. Any other label is a process's role.
_LABELS = {
    "failures": "cause",
    "keys": "key",
    "latency": "stage",
    "renders": "outcome",
    "status": "code",
    "tiers": "tier",
    "watches": "outcome",
}
# Every doubling from 0.16 ms to 84 s is exported, since each bucket is a time series of its own.
_BUCKETS = [doubling * histogram.BUCKETS_PER_DOUBLING for doubling in range(4, 24)]


class BoxCollector:
    """What a process counted stays in the totals after it ends, because counters may not fall."""

    def __init__(self) -> None:
        self._latest: dict[Hashable, Snapshot] = {}
        self._counters: Counter[str] = Counter()
        self._timer_sums: dict[str, float] = defaultdict(float)
        self._timers: dict[str, Counter[int]] = defaultdict(Counter)

    def update(self, snapshots: Mapping[Hashable, Snapshot | None]) -> None:
        """Give every running process's snapshot, or None for one that did not answer."""
        latest = {}
        for process, new in snapshots.items():
            old = self._latest.get(process)
            if new and (old is None or new["seconds"] > old["seconds"]):
                self._add(new, 1)
                if old:
                    self._add(old, -1)
                latest[process] = new
            elif old:
                latest[process] = old
        self._latest = latest

    def collect(self) -> Iterator[Metric]:
        for counter in names.COUNTERS:
            counters = CounterMetricFamily(**_family(counter))
            for labels, total in _series(counter, self._counters, default=0):
                counters.add_metric(labels, total)
            yield counters
        readings = defaultdict(list)
        for snapshot in self._latest.values():
            for name, value in snapshot["gauges"].items():
                readings[name].append(value)
        for gauge in names.GAUGES:
            gauges = GaugeMetricFamily(**_family(gauge))
            for labels, values in _series(gauge, readings, default=[0]):
                gauges.add_metric(labels, max(values) if gauge.aggregate == "max" else sum(values))
            yield gauges
        for timer in names.TIMERS:
            histograms = HistogramMetricFamily(**_family(timer), unit="seconds")
            for labels, counts in _series(timer, self._timers, default=Counter()):
                seconds = self._timer_sums.get(timer.name.format(*labels), 0) / 1000
                histograms.add_metric(labels, _cumulative(counts), seconds)
            yield histograms

    def _add(self, snapshot: Snapshot, sign: int) -> None:
        self._counters.update({name: sign * n for name, n in snapshot["counters"].items()})
        for name, buckets in snapshot["timers"].items():
            self._timers[name].update({bucket: sign * count for bucket, count in buckets})
            self._timer_sums[name] += sign * snapshot["timer_sums"][name]


def _family(instrument: Instrument) -> dict[str, Any]:
    parts = instrument.name.split(".")
    return {
        "name": "_".join(["unfurld", *(part for part in parts if part != "{}")]),
        "documentation": instrument.description,
        "labels": [_LABELS.get(parts[0], "role")] if "{}" in parts else [],
    }


def _series(
    instrument: Instrument, values: Mapping[str, Any], default: Any
) -> list[tuple[list[str], Any]]:
    if "{}" not in instrument.name:
        return [([], values.get(instrument.name, default))]
    # "latency.request" is an instrument of its own, although it also matches "latency.{}".
    unlabelled = {each.name for each in (*names.COUNTERS, *names.GAUGES, *names.TIMERS)}
    labelled = {name: value for name, value in values.items() if name not in unlabelled}
    return [([label], value) for label, value in by_label(labelled, instrument).items()]


def _cumulative(counts: Counter[int]) -> list[tuple[str, float]]:
    buckets: list[tuple[str, float]] = [
        (f"{histogram.EDGES[last] / 1000:g}", sum(n for at, n in counts.items() if at <= last))
        for last in _BUCKETS
    ]
    return [*buckets, ("+Inf", counts.total())]
