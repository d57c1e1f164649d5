"""Each process's clock for metrics: it measures the process, and flushes once a second."""

import asyncio
import random
import time
from collections import Counter, defaultdict
from typing import TYPE_CHECKING, Any

import psutil

from unfurld.metrics import histogram, names
from unfurld.settings import Settings

if TYPE_CHECKING:
    from unfurld.metrics.emitter import Emitter

_TICK_SECONDS = 0.1
# A busy process flushes sooner, since a longer burst could overflow statsd's socket buffer.
_MOST_WAITING_TIMINGS = 2000


def _totals() -> Counter[str]:
    totals: Counter[str] = Counter()
    for counter in names.COUNTERS:
        for label, total in list(counter.totals.items()):
            totals[counter.name_for(label)] += total
    return totals


def _levels(across: str) -> dict[str, float]:
    return {
        gauge.name_for(label): float(value)
        for gauge in names.GAUGES
        if gauge.across == across
        for label, value in list(gauge.values.items())
    }


def _waiting_timings() -> int:
    return sum(len(fresh) for timer in names.TIMERS for fresh in list(timer.fresh.values()))


class Reporter:
    def __init__(self, settings: Settings, role: str) -> None:
        self._settings, self._role = settings, role
        self._process = psutil.Process()
        self._emitter: Emitter | None = None
        self._task: asyncio.Task[None] | None = None
        self._sent: Counter[str] = Counter()
        self._histograms: dict[str, Counter[int]] = defaultdict(Counter)
        # Processes flush at different moments, and away from statsd's own flush on the second.
        self._phase = random.uniform(0.1, 0.7)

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
        """This process's numbers since it started. A timer is pairs of bucket and count."""
        self._measure_memory()
        self._flush()
        return {
            "seconds": time.monotonic(),
            "cpu_seconds": time.process_time(),
            "counters": dict(_totals()),
            "gauges": _levels("sum") | _levels("max"),
            "timers": {name: list(buckets.items()) for name, buckets in self._histograms.items()},
        }

    def _open(self) -> None:
        if self._settings.statsd:
            from unfurld.metrics.emitter import Emitter

            self._emitter = Emitter(self._settings.statsd, self._settings.metrics)

    def _close(self) -> None:
        if self._emitter:
            self._emitter.close()
        self._emitter = None

    def _second(self) -> int:
        return int(time.time() - self._phase)

    async def _run(self) -> None:
        flushed = self._second()
        while True:
            due = time.monotonic() + _TICK_SECONDS
            await asyncio.sleep(_TICK_SECONDS)
            late = max(0.0, time.monotonic() - due)
            names.LOOP_LAG.record(late * 1000, self._role)
            # The ticks that a stall swallowed were late too, and would otherwise hide it.
            for missed in range(1, min(int(late / _TICK_SECONDS), 100) + 1):
                names.LOOP_LAG.record((late - missed * _TICK_SECONDS) * 1000, self._role)
            if (second := self._second()) != flushed:
                self._measure_memory()
                self._flush(with_gauges=True)
                flushed = second
            elif _waiting_timings() > _MOST_WAITING_TIMINGS:
                self._flush()

    def _measure_memory(self) -> None:
        try:
            names.MEMORY.set(self._process.memory_info().rss, self._role)
        except OSError:  # Out of descriptors: the last reading stands.
            return

    def _flush(self, with_gauges: bool = False) -> None:
        timings = {name: taken for timer in names.TIMERS for name, taken in timer.take().items()}
        for name, ordered in timings.items():
            histogram.count_into(self._histograms[name], ordered)
        totals = _totals()
        counts: dict[str, float] = dict(totals - self._sent)
        peaks: dict[str, float] = {}
        if with_gauges:
            # A statsd gauge keeps only its last writer. Counted once a second, a level's rate is
            # its sum over all processes; timed, its upper bound is their highest.
            counts |= _levels("sum")
            peaks = _levels("max")
        if not self._emitter or self._emitter.send(counts, peaks, timings):
            self._sent = totals
