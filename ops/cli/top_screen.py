"""The screen of `unfurld top`."""

import asyncio
from collections import defaultdict, deque
from collections.abc import Iterator
from typing import Any

from unfurld.metrics import names
from unfurld.metrics.instruments import Counter
from unfurld.metrics.interval import Interval, Snapshot, between, by_label, combined
from unfurld.ops.cli.control_client import Member, survey
from unfurld.ops.terminal_output import Cell, figure, table, trend
from unfurld.runtime import control
from unfurld.runtime.rundir import RunDir

_TREND_POINTS = 20
_REQUEST = names.REQUEST_TIME.name


def _listed(whole: Interval, counter: Counter) -> str:
    rates = sorted(by_label(whole.rates, counter).items(), key=lambda pair: -pair[1])
    return "   ".join(f"{label}: {figure(rate)}" for label, rate in rates[:5] if rate)


def _tier_state(views: list[dict[str, Any]]) -> str:
    """The worst that any frontend sees."""
    state = next((view["state"] for view in views if view.get("state", "ok") != "ok"), "ok")
    off = [switch for switch in ("read", "write") if not all(view[switch] for view in views)]
    return f"{state}, no {' or '.join(off)}" if off else state


class Top:
    def __init__(self, rundir: RunDir) -> None:
        self._rundir = rundir
        self._snapshots: dict[Member, Snapshot] = {}
        self._history: dict[object, deque[float]] = {}
        self._past = self._history

    async def _snapshot(self, member: Member, status: dict[str, Any]) -> Snapshot | None:
        if status["state"] == "silent":
            return None
        try:
            return dict(await control.ask(self._rundir.path(*member, "control"), "metrics"))
        except control.Unreachable:
            return None

    async def look(self) -> tuple[dict[Member, dict[str, Any]], dict[Member, Interval]]:
        """Each process's status, and what it did since the last look."""
        statuses = await survey(self._rundir)
        answers = await asyncio.gather(*(self._snapshot(*pair) for pair in statuses.items()))
        earlier = self._snapshots
        self._snapshots = {m: now for m, now in zip(statuses, answers, strict=True) if now}
        return statuses, {
            member: between(earlier[member], now)
            for member, now in self._snapshots.items()
            if member in earlier
        }

    async def frame(self) -> str:
        statuses, parts = await self.look()
        whole = combined(parts.values())
        # A line that is not drawn again, such as an ended process's, is forgotten.
        self._past, self._history = self._history, {}
        sections = (
            self._summary(whole),
            self._replies(whole),
            self._stages(whole),
            self._tiers(whole, statuses),
            self._processes(statuses, parts),
        )
        return "\n\n".join(filter(None, sections))

    def _trend(self, line: object, value: float | None) -> str:
        points = self._history[line] = self._past.get(line, deque(maxlen=_TREND_POINTS))
        points.append(value or 0)
        return trend(points)

    def _summary(self, whole: Interval) -> str:
        figures = {
            "URLs/s": whole.rates[names.URLS.name],
            "UUPS": whole.rates[names.UNCACHED.name],
            "failures/s": sum(by_label(whole.rates, names.FAILURES).values(), 0.0),
            "p99 ms": whole.percentile(_REQUEST, 99),
        }
        memory = sum(by_label(whole.gauges, names.MEMORY).values()) / 2**20
        stale, shed, retries = (
            whole.rates[c.name] for c in (names.STALE, names.SHED, names.RETRIES)
        )
        beside = (
            f"jobs {whole.gauges[names.JOBS.name]:.0f}   stale/s {stale:.0f}",
            f"shed/s {shed:.0f}   retries/s {retries:.0f}",
            f"restarts so far {sum(by_label(whole.totals, names.RESTARTS).values())}",
            f"cores {whole.cores:.2f}   memory {memory:,.0f} MB",
        )
        return "\n".join(
            f"{name:<10} {figure(value):>7}  {self._trend(name, value):<{_TREND_POINTS}}   {more}"
            for (name, value), more in zip(figures.items(), beside, strict=True)
        )

    def _replies(self, whole: Interval) -> str:
        lines = {"status/s": names.STATUS, "failures/s": names.FAILURES, "keys/s": names.KEY_URLS}
        return "\n".join(
            f"{name:<11}{listed}"
            for name, counter in lines.items()
            if (listed := _listed(whole, counter))
        )

    def _stages(self, whole: Interval) -> str:
        stages = [
            name for name, timed in by_label(whole.timings, names.STAGE_TIME).items() if timed
        ]
        rows = [
            (
                f"p{percent}",
                *(whole.percentile(names.STAGE_TIME.name_for(s), percent) for s in stages),
            )
            for percent in (50, 99)
        ]
        return table(("ms", *stages), rows) if stages else ""

    def _tiers(self, whole: Interval, statuses: dict[Member, dict[str, Any]]) -> str:
        views = defaultdict(list)
        for status in statuses.values():
            for tier in status.get("tiers", ()):
                views[tier["name"]].append(tier)
        counters = (names.TIER_HITS, names.TIER_MISSES, names.TIER_ERRORS, names.TIER_DROPPED)
        rows = []
        for name, seen in views.items():
            hits, *others = (whole.rates[counter.name_for(name)] for counter in counters)
            fill = whole.gauges.get(names.TIER_FILL.name_for(name))
            line = self._trend(("tier", name), hits)
            rows.append((name, _tier_state(seen), hits, *others, fill and round(fill * 100), line))
        heads = ("tier", "state", "hits/s", "misses/s", "errors/s", "drops/s", "fill %", "hits")
        return table(heads, rows) if rows else ""

    def _processes(
        self, statuses: dict[Member, dict[str, Any]], parts: dict[Member, Interval]
    ) -> str:
        def cells(member: Member, status: dict[str, Any]) -> Iterator[Cell]:
            role, pid = member
            yield from (f"{role} {pid}", status["state"])
            if not (part := parts.get(member)):
                yield from (*[None] * 5, "")
                return
            # A worker's URLs are the uncached ones.
            yield part.rates[(names.UNCACHED if role == "worker" else names.URLS).name]
            yield status.get("jobs", status.get("waiting"))
            yield part.percentile(names.LOOP_LAG.name_for(role), 99)
            yield round(part.gauges[names.MEMORY.name_for(role)] / 2**20)
            yield from (round(part.cores * 100), self._trend(member, round(part.cores, 2)))

        heads = ("process", "state", "URLs/s", "jobs", "lag ms", "MB", "CPU %", "CPU")
        return table(heads, (tuple(cells(*pair)) for pair in statuses.items()))
