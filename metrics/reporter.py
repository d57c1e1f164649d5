"""Measures a process's memory and event loop lag, and flushes its metrics once a second."""

import asyncio
import random
import time
from collections import Counter, defaultdict
from contextlib import suppress
from typing import Any

import psutil

from unfurld.metrics import histogram, names
from unfurld.metrics.statsd_sender import StatsdSender
from unfurld.settings import Settings

_TICK_SECONDS = 0.1
# A busy process flushes early, because a larger burst could overflow statsd's socket buffer.
_FLUSH_AT_TIMINGS = 2000


def _counter_totals() -> Counter[str]:
    totals: Counter[str] = Counter()
    for counter in names.COUNTERS:
        for label, total in list(counter.totals.items()):
            totals[counter.name_for(label)] += total
    return totals


def _gauge_values(aggregate: str) -> dict[str, float]:
    return {
        gauge.name_for(label): float(value)
        for gauge in names.GAUGES
        if gauge.aggregate == aggregate
        for label, value in list(gauge.values.items())
    }


def _pending_timings() -> int:
    return sum(len(queue) for timer in names.TIMERS for queue in list(timer.pending.values()))


class Reporter:
    def __init__(self, settings: Settings, role: str) -> None:
        self._settings, self._role = settings, role
        self._process = psutil.Process()
        self._sender: StatsdSender | None = None
        self._task: asyncio.Task[None] | None = None
        self._sent: Counter[str] = Counter()
        self._histograms: dict[str, Counter[int]] = defaultdict(Counter)
        self._timer_sums: dict[str, float] = defaultdict(float)
        # Jitter spreads out the processes' flushes, and avoids statsd's own on the whole second.
        self._jitter = random.uniform(0.1, 0.7)

    async def start(self) -> None:
        self._open()
        names.PROCESSES.set(1, self._role)
        self._task = asyncio.create_task(self._run())

    async def stop(self) -> None:
        if self._task:
            self._task.cancel()
        self._flush()
        self._close()

    def apply(self, settings: Settings) -> None:
        old, self._settings = self._settings, settings
        if (old.statsd, old.metrics) != (settings.statsd, settings.metrics):
            self._flush()
            self._close()
            self._open()

    def snapshot(self) -> dict[str, Any]:
        """Return this process's totals since it started. A timer is a list of (bucket, count)."""
        self._measure_memory()
        self._flush()
        return {
            "seconds": time.monotonic(),
            "cpu_seconds": time.process_time(),
            "counters": dict(_counter_totals()),
            "gauges": _gauge_values("sum") | _gauge_values("max"),
            "timers": {name: list(buckets.items()) for name, buckets in self._histograms.items()},
            "timer_sums": dict(self._timer_sums),
        }

    def _open(self) -> None:
        if self._settings.statsd:
            self._sender = StatsdSender(self._settings.statsd, self._settings.metrics)

    def _close(self) -> None:
        if self._sender:
            self._sender.close()
        self._sender = None

    def _second(self) -> int:
        return int(time.time() - self._jitter)

    async def _run(self) -> None:
        flushed = self._second()
        while True:
            due = time.monotonic() + _TICK_SECONDS
            await asyncio.sleep(_TICK_SECONDS)
            lag = max(0.0, time.monotonic() - due)
            names.LOOP_LAG.record(lag * 1000, self._role)
            # Record the ticks that a stall skipped, or it would hide among the on-time samples.
            for missed in range(1, min(int(lag / _TICK_SECONDS), 100) + 1):
                names.LOOP_LAG.record((lag - missed * _TICK_SECONDS) * 1000, self._role)
            if (second := self._second()) != flushed:
                self._measure_memory()
                self._flush(with_gauges=True)
                flushed = second
            elif _pending_timings() > _FLUSH_AT_TIMINGS:
                self._flush()

    def _measure_memory(self) -> None:
        with suppress(OSError):  # With no free descriptor, the last reading is kept.
            names.MEMORY.set(self._process.memory_info().rss, self._role)

    def _flush(self, with_gauges: bool = False) -> None:
        timings = {name: values for timer in names.TIMERS for name, values in timer.drain().items()}
        for name, ordered in timings.items():
            histogram.count_into(self._histograms[name], ordered)
            self._timer_sums[name] += sum(ordered)
        totals = _counter_totals()
        counts: dict[str, float] = dict(totals - self._sent)
        peaks: dict[str, float] = {}
        if with_gauges:
            # A statsd gauge keeps only the last writer's value. Sent once a second as a counter,
            # its rate is the sum over processes. Sent as a timer, its upper value is their maximum.
            counts |= _gauge_values("sum")
            peaks = _gauge_values("max")
        if not self._sender or self._sender.send(counts, peaks, timings):
            self._sent = totals
