"""Leases due pages from the store and refreshes them, so that no two schedulers take the same."""

import asyncio
import logging
import random
import secrets
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import Any

from unfurld.errors import Failure
from unfurld.frontends.watch.stores.base import (
    Claim,
    RefreshResult,
    StoreDown,
    WatchStore,
    assigned_slots,
)
from unfurld.metrics.names import WATCH_REFRESHES
from unfurld.runtime.tasks import BackgroundTasks
from unfurld.settings import Settings

log = logging.getLogger(__name__)

Refresh = Callable[[str], Awaitable[Failure | None]]

_IDLE_SECONDS = 0.5
_BATCH_SECONDS = 0.02  # This pause lets a busy scheduler claim and release in batches.
_JITTER = 0.1
_MAX_RETRY_AFTER_SECONDS = 7 * 86_400


class Scheduler:
    """Its slots follow from its position among the schedulers that send the store heartbeats."""

    def __init__(
        self, settings: Settings, store: WatchStore, refresh: Refresh, ready: Callable[[], bool]
    ) -> None:
        self.settings, self._store, self._refresh, self._ready = settings, store, refresh, ready
        self._name = secrets.token_hex(8)
        self._index = self._total = self._refreshed = self._declined = 0
        self._heartbeat_at = self._paused_until = 0.0
        self._running = BackgroundTasks()
        self._results: list[RefreshResult] = []
        self._wake = asyncio.Event()
        self._error: str | None = None
        self._stopping = False
        self._task = asyncio.create_task(self._run())

    async def drain(self) -> None:
        """A page that cannot be released in time is claimed again when its lease ends."""
        self._stopping = True
        self._wake.set()
        await asyncio.wait([self._task], timeout=1)
        self._task.cancel()
        await asyncio.gather(self._task, *self._running, return_exceptions=True)
        with suppress(StoreDown, TimeoutError):
            async with asyncio.timeout(1):
                await self._release()
                await self._store.heartbeat(self._name, until=0)

    def status(self) -> dict[str, Any]:
        return {
            "index": self._index,
            "total": self._total,
            "refreshing": len(self._running),
            "refreshed": self._refreshed,
            "declined": self._declined,
            "trouble": self._error,
        }

    async def _run(self) -> None:
        while not self._stopping:
            self._wake.clear()
            try:
                await self._release()
                if self._ready():  # Without workers, we leave our slots to other schedulers.
                    await self._heartbeat()
                    await self._claim()
                self._error = None
            except Exception as error:
                expected = isinstance(error, StoreDown)
                if not self._error:
                    reason = getattr(error, "reason", error)
                    log.warning("Watches are not refreshed: %s", reason, exc_info=not expected)
                self._error = getattr(error, "reason", type(error).__name__)
            with suppress(TimeoutError):
                await asyncio.wait_for(self._wake.wait(), _IDLE_SECONDS)
            await asyncio.sleep(_BATCH_SECONDS)

    async def _release(self) -> None:
        if count := len(self._results):
            await self._store.release(self._results[:count])
            del self._results[:count]

    async def _heartbeat(self) -> None:
        lease = self.settings.watch.lease_seconds
        if time.monotonic() >= self._heartbeat_at:
            names = await self._store.heartbeat(self._name, time.time() + lease)
            if self._name in names:
                self._index, self._total = names.index(self._name), len(names)
            self._heartbeat_at = time.monotonic() + lease / 6
            if self._index == 0:
                await self._store.clean_up()

    async def _claim(self) -> None:
        limit = self.settings.watch.refreshes_at_once - len(self._running)
        if limit <= 0 or not self._total or time.monotonic() < self._paused_until:
            return
        # The lease outlasts any fetch that starts by `start_by`, even if this process dies.
        lease, now = self.settings.watch.lease_seconds, time.time()
        start_by, until = now + lease / 2, now + lease + self.settings.fetch.deadline_seconds
        slots = assigned_slots(self._index, self._total)
        for claim in await self._store.claim(slots, limit, until):
            task = self._running.start(self._process(claim, start_by))
            task.add_done_callback(lambda _: self._wake.set())

    async def _process(self, claim: Claim, start_by: float) -> None:
        if self._stopping or time.time() > start_by:
            self._postpone(claim, until=0)
            return
        failure = await self._refresh(claim.url)
        if failure and failure.cause.is_ours:
            WATCH_REFRESHES.add("declined")
            self._declined += 1
            self._paused_until = time.monotonic() + _IDLE_SECONDS
            self._postpone(claim, until=time.time() + random.uniform(1, 3))
        else:
            WATCH_REFRESHES.add("failed" if failure else "done")
            self._refreshed += 1
            self._reschedule(claim, failure)

    def _postpone(self, claim: Claim, until: float) -> None:
        self._results.append(RefreshResult(claim, 0, not_before=until, attempted=False))

    def _reschedule(self, claim: Claim, failure: Failure | None) -> None:
        watch, jitter = self.settings.watch, random.uniform(1 - _JITTER, 1 + _JITTER)
        delay: float = watch.min_interval_seconds
        if failure:
            backoff = claim.interval * 2 ** min(claim.failures + 1, 30)
            backoff = min(backoff, watch.max_backoff_seconds)
            retry_after = min(failure.retry_after or 0, _MAX_RETRY_AFTER_SECONDS)
            delay = max(delay, backoff * jitter, retry_after * (jitter + _JITTER))
        error = failure.cause.value if failure else None
        self._results.append(RefreshResult(claim, jitter, time.time() + delay, error=error))
