"""Renders the screen of `unfurld top` from the difference between two metrics snapshots."""

import asyncio
from collections import deque
from contextlib import suppress
from typing import Any

from unfurld.metrics import names
from unfurld.metrics.instruments import Counter
from unfurld.metrics.interval import Interval, Snapshot, between, by_label, combined
from unfurld.ops.process.control_client import ControlClient, FarmProcess, Statuses, tier_reports
from unfurld.ops.terminal_output import Cell, format_cell, sparkline, table
from unfurld.runtime import control

_SPARKLINE_POINTS = 20


class TopScreen:
    def __init__(self, client: ControlClient) -> None:
        self._client = client
        self._snapshots: dict[FarmProcess, Snapshot] = {}
        self._history: dict[object, deque[float]] = {}
        self._previous_history = self._history

    async def _snapshot(self, process: FarmProcess, status: dict[str, Any]) -> Snapshot | None:
        if status["state"] != "silent":
            with suppress(control.Unreachable):
                return dict(await self._client.ask(process, "metrics"))
        return None

    async def sample(self) -> tuple[Statuses, dict[FarmProcess, Interval]]:
        """Return each process's status, and what it has done since the previous sample."""
        statuses = await self._client.statuses()
        replies = await asyncio.gather(*(self._snapshot(*item) for item in statuses.items()))
        previous = self._snapshots
        self._snapshots = {key: now for key, now in zip(statuses, replies, strict=True) if now}
        return statuses, {
            process: between(previous[process], now)
            for process, now in self._snapshots.items()
            if process in previous
        }

    async def render(self) -> str:
        statuses, intervals = await self.sample()
        total = combined(intervals.values())
        # Only the sparklines that are drawn again carry over, so ended processes are forgotten.
        self._previous_history, self._history = self._history, {}
        headings = ("process", "state", "URLs/s", "jobs", "lag ms", "MB", "CPU %", "CPU")
        processes = [self._process_row(*item, intervals.get(item[0])) for item in statuses.items()]
        sections = self._summary(total), _replies(total), _stages(total)
        tables = self._tiers(total, statuses), table(headings, processes)
        return "\n\n".join(filter(None, (*sections, *tables)))

    def _sparkline(self, key: object, value: float | None) -> str:
        points = self._previous_history.get(key, deque(maxlen=_SPARKLINE_POINTS))
        points.append(value or 0)
        self._history[key] = points
        return sparkline(points)

    def _summary(self, total: Interval) -> str:
        figures = {
            "URLs/s": total.rates[names.URLS.name],
            "UUPS": total.rates[names.UNCACHED.name],
            "failures/s": sum(by_label(total.rates, names.FAILURES).values(), 0.0),
            "p99 ms": total.percentile(names.REQUEST_TIME.name, 99),
        }
        memory = sum(by_label(total.gauges, names.MEMORY).values()) / 2**20
        stale, shed, retries = (
            total.rates[counter.name] for counter in (names.STALE, names.SHED, names.RETRIES)
        )
        details = (
            f"jobs {total.gauges[names.JOBS.name]:.0f}   stale/s {stale:.0f}",
            f"shed/s {shed:.0f}   retries/s {retries:.0f}",
            f"restarts so far {sum(by_label(total.totals, names.RESTARTS).values())}",
            f"cores {total.cores:.2f}   memory {memory:,.0f} MB",
        )
        return "\n".join(
            f"{name:<10} {format_cell(value):>7}  "
            f"{self._sparkline(name, value):<{_SPARKLINE_POINTS}}   {detail}"
            for (name, value), detail in zip(figures.items(), details, strict=True)
        )

    def _tiers(self, total: Interval, statuses: Statuses) -> str:
        counters = (names.TIER_HITS, names.TIER_MISSES, names.TIER_ERRORS, names.TIER_DROPPED)
        rows = []
        for name, reports in tier_reports(statuses).items():
            rates = [total.rates[counter.name_for(name)] for counter in counters]
            fill = total.gauges.get(names.TIER_FILL.name_for(name))
            hits = self._sparkline(("tier", name), rates[0])
            rows.append((name, _worst_state(reports), *rates, fill and round(fill * 100), hits))
        headings = ("tier", "state", "hits/s", "misses/s", "errors/s", "drops/s", "fill %", "hits")
        return table(headings, rows) if rows else ""

    def _process_row(
        self, process: FarmProcess, status: dict[str, Any], interval: Interval | None
    ) -> tuple[Cell, ...]:
        role, pid = process
        if not interval:
            return f"{role} {pid}", status["state"], *[None] * 5, ""
        # A browser worker's memory is mostly that of its Chromiums.
        memory = sum(
            interval.gauges.get(names.MEMORY.name_for(each), 0) for each in (role, "chromium")
        )
        return (
            f"{role} {pid}",
            status["state"],
            interval.rates[(names.UNCACHED if role in ("worker", "browser") else names.URLS).name],
            status.get("jobs", status.get("waiting")),
            interval.percentile(names.LOOP_LAG.name_for(role), 99),
            round(memory / 2**20),
            round(interval.cores * 100),
            self._sparkline(process, round(interval.cores, 2)),
        )


def _replies(total: Interval) -> str:
    counters = {"status/s": names.STATUS, "failures/s": names.FAILURES, "keys/s": names.KEY_URLS}
    lines = {name: _top_labels(total, counter) for name, counter in counters.items()}
    return "\n".join(f"{name:<11}{line}" for name, line in lines.items() if line)


def _top_labels(total: Interval, counter: Counter) -> str:
    rates = sorted(by_label(total.rates, counter).items(), key=lambda item: -item[1])
    return "   ".join(f"{label}: {format_cell(rate)}" for label, rate in rates[:5] if rate)


def _stages(total: Interval) -> str:
    stages = [name for name, times in by_label(total.timings, names.STAGE_TIME).items() if times]
    rows = [
        (f"p{percent}", *(total.percentile(names.STAGE_TIME.name_for(s), percent) for s in stages))
        for percent in (50, 99)
    ]
    return table(("ms", *stages), rows) if stages else ""


def _worst_state(reports: list[dict[str, Any]]) -> str:
    state = next((tier["state"] for tier in reports if tier.get("state", "ok") != "ok"), "ok")
    off = [switch for switch in ("read", "write") if not all(tier[switch] for tier in reports)]
    return f"{state}, no {' or '.join(off)}" if off else state
