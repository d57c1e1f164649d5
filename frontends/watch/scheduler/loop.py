"""Refreshes the watched URLs of one share as they fall due."""

import asyncio
import logging
import random
import secrets
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import Any

from unfurld.errors import Failure
from unfurld.frontends.watch.stores.base import Claim, Report, StoreDown, WatchStore, assigned_slots
from unfurld.metrics.names import WATCH_REFRESHES
from unfurld.settings import Settings

log = logging.getLogger(__name__)

Refresh = Callable[[str], Awaitable[Failure | None]]

_IDLE_SECONDS = 0.5
_GATHER_SECONDS = 0.02  # So that a busy scheduler claims and reports in batches.
_JITTER = 0.1
_LONGEST_RETRY_AFTER_SECONDS = 7 * 86_400


class Scheduler:
    """Its index and the total come from the list of schedulers that attend the store."""

    def __init__(
        self, settings: Settings, store: WatchStore, refresh: Refresh, ready: Callable[[], bool]
    ) -> None:
        self.settings = settings
        self._store, self._refresh, self._ready = store, refresh, ready
        self._name = secrets.token_hex(8)
        self._index = self._total = 0
        self._attend_at = self._rest_until = 0.0
        self._running: set[asyncio.Task[None]] = set()
        self._reports: list[Report] = []
        self._room = asyncio.Event()
        self._trouble: str | None = None
        self._refreshed = self._declined = 0

    def start(self) -> None:
        self._stopping = False
        self._loop = asyncio.create_task(self._run())

    async def drain(self) -> None:
        """Whatever cannot be reported in time is taken up again when its lease ends."""
        self._stopping = True
        self._room.set()
        await asyncio.wait([self._loop], timeout=1)
        self._loop.cancel()
        await asyncio.gather(self._loop, *self._running, return_exceptions=True)
        with suppress(StoreDown, TimeoutError):
            async with asyncio.timeout(1):
                await self._report()
                await self._store.attend(self._name, 0)

    def status(self) -> dict[str, Any]:
        return {
            "index": self._index,
            "total": self._total,
            "refreshing": len(self._running),
            "refreshed": self._refreshed,
            "declined": self._declined,
            "trouble": self._trouble,
        }

    async def _run(self) -> None:
        while not self._stopping:
            self._room.clear()
            try:
                await self._report()
                if self._ready():  # Without workers, our share is better left to the others.
                    await self._attend()
                    await self._claim()
                self._trouble = None
            except Exception as error:
                expected = isinstance(error, StoreDown)
                if not self._trouble:
                    reason = getattr(error, "reason", error)
                    log.warning("Watches are not refreshed: %s", reason, exc_info=not expected)
                self._trouble = getattr(error, "reason", type(error).__name__)
            with suppress(TimeoutError):
                await asyncio.wait_for(self._room.wait(), _IDLE_SECONDS)
            await asyncio.sleep(_GATHER_SECONDS)

    async def _report(self) -> None:
        if count := len(self._reports):
            await self._store.finish(self._reports[:count])
            del self._reports[:count]

    async def _attend(self) -> None:
        lease = self.settings.watch.lease_seconds
        if time.monotonic() >= self._attend_at:
            names = await self._store.attend(self._name, time.time() + lease)
            if self._name in names:
                self._index, self._total = names.index(self._name), len(names)
            self._attend_at = time.monotonic() + lease / 6
            if self._index == 0:
                await self._store.tidy()

    async def _claim(self) -> None:
        room = self.settings.watch.refreshes_at_once - len(self._running)
        if room <= 0 or not self._total or time.monotonic() < self._rest_until:
            return
        # A lease outlasts any fetch that began in its first half, even if we die meanwhile.
        lease, now = self.settings.watch.lease_seconds, time.time()
        until = now + lease + self.settings.fetch.deadline_seconds
        for claim in await self._store.claim(assigned_slots(self._index, self._total), room, until):
            run = asyncio.create_task(self._carry_out(claim, start_by=now + lease / 2))
            self._running.add(run)
            run.add_done_callback(self._done)

    def _done(self, run: asyncio.Task[None]) -> None:
        self._running.discard(run)
        self._room.set()

    async def _carry_out(self, claim: Claim, start_by: float) -> None:
        if self._stopping or time.time() > start_by:
            self._reports.append(Report(claim=claim, intervals=0, not_before=0, tried=False))
            return
        failure = await self._refresh(claim.url)
        if failure and failure.cause.is_ours:
            WATCH_REFRESHES.add("declined")
            self._declined += 1
            self._rest_until = time.monotonic() + _IDLE_SECONDS
            soon = time.time() + random.uniform(1, 3)
            self._reports.append(Report(claim=claim, intervals=0, not_before=soon, tried=False))
        else:
            WATCH_REFRESHES.add("failed" if failure else "done")
            self._refreshed += 1
            self._reports.append(self._next_time(claim, failure))

    def _next_time(self, claim: Claim, failure: Failure | None) -> Report:
        watch, jitter = self.settings.watch, random.uniform(1 - _JITTER, 1 + _JITTER)
        pause: float = watch.min_interval_seconds
        if failure:
            backoff = claim.interval * 2 ** min(claim.failures + 1, 30)
            asked = min(failure.retry_after or 0, _LONGEST_RETRY_AFTER_SECONDS)
            backoff = min(backoff, watch.max_backoff_seconds)
            pause = max(pause, backoff * jitter, asked * (jitter + _JITTER))
        error = failure.cause.value if failure else None
        return Report(claim=claim, intervals=jitter, not_before=time.time() + pause, error=error)
