"""Leases due pages from the store and refreshes them, so that no two schedulers take the same."""

import asyncio
import logging
import math
import random
import secrets
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import Any

from unfurld.errors import Failure
from unfurld.frontends.watch.scheduler.fair_queue import FairQueue, RefreshPermit
from unfurld.frontends.watch.stores.base import (
    MAX_CLOCK_SKEW_SECONDS,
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

# It is given the claim, and the name of the key whose share the refresh uses.
Refresh = Callable[[Claim, str], Awaitable[Failure | None]]

_IDLE_SECONDS = 0.5
_BATCH_SECONDS = 0.02  # This pause lets a busy scheduler claim and release in batches.
_MAX_DUE_PAGES = 5000
_JITTER = 0.1
_MAX_RETRY_AFTER_SECONDS = 7 * 86_400


class Scheduler:
    """Its slots follow from its position among the schedulers that send the store heartbeats.

    Each of its duties runs in a task of its own, so that one that waits for a failed shard does
    not stop the others.
    """

    def __init__(
        self,
        settings: Settings,
        store: WatchStore,
        refresh: Refresh,
        ready: Callable[[], bool],
        notify: Callable[[list[str]], None],
    ) -> None:
        """`notify` is given the URLs whose refresh error may have changed in the store."""
        self.settings, self._store, self._refresh = settings, store, refresh
        self._ready, self._notify = ready, notify
        self._name = secrets.token_hex(8)
        self._index = self._total = self._refreshed = self._declined = 0
        self._registered_until = 0.0
        self._clock_offset = math.inf  # The clock may have stepped while no scheduler was running.
        self._queue = FairQueue()
        self._claims: set[Claim] = set()
        self._results: list[RefreshResult] = []
        self._can_claim, self._can_release = asyncio.Event(), asyncio.Event()
        self._errors: dict[object, str] = {}
        self._running, self._releasing = BackgroundTasks(), BackgroundTasks()
        self._duties = BackgroundTasks()
        for duty in (
            self._heartbeat,
            self._correct_clock_step,
            self._clean_up,
            self._find_due,
            self._claim,
            self._renew,
            self._release,
        ):
            self._duties.start(self._repeat(duty))

    async def drain(self) -> None:
        """A page that cannot be released in time is claimed again when its lease ends."""
        self._ready = lambda: False
        await asyncio.gather(*self._running, return_exceptions=True)
        self._duties.cancel()
        self._releasing.start(self._store_results(self._results))
        await self._releasing.wait(1)
        self._releasing.cancel()
        with suppress(StoreDown, TimeoutError):
            async with asyncio.timeout(1):
                await self._store.heartbeat(self._name, until=0)

    def status(self) -> dict[str, Any]:
        return {
            "index": self._index,
            "total": self._total,
            "refreshing": len(self._claims),
            "refreshed": self._refreshed,
            "declined": self._declined,
            "trouble": next(iter(self._errors.values()), None),
        }

    async def _repeat(self, duty: Callable[[], Awaitable[float]]) -> None:
        """A duty returns the seconds to wait before it runs again."""
        while True:
            try:
                pause = await duty()
                self._errors.pop(duty, None)
            except Exception as error:
                if not self._errors:
                    reason, expected = getattr(error, "reason", error), isinstance(error, StoreDown)
                    log.warning("Watches are not refreshed: %s", reason, exc_info=not expected)
                self._errors[duty] = getattr(error, "reason", type(error).__name__)
                pause = _IDLE_SECONDS
            await asyncio.sleep(pause)

    async def _heartbeat(self) -> float:
        if not self._ready():  # Without workers, we leave our slots to other schedulers.
            return _IDLE_SECONDS
        lease = self.settings.watch.lease_seconds
        names = await self._store.heartbeat(self._name, time.time() + lease)
        if self._name in names:
            self._index, self._total = names.index(self._name), len(names)
            self._registered_until = time.monotonic() + lease
        return lease / 6

    async def _correct_clock_step(self) -> float:
        """A step forward only makes pages due early, but a step back would make them all wait."""
        offset = time.time() - time.monotonic()
        if offset < self._clock_offset - MAX_CLOCK_SKEW_SECONDS:
            await self._store.correct_future_times(time.time() + self.settings.watch.lease_seconds)
        self._clock_offset = offset
        return _IDLE_SECONDS

    async def _clean_up(self) -> float:
        if self._total and self._index == 0:
            await self._store.clean_up()
        return self.settings.watch.lease_seconds / 6

    async def _find_due(self) -> float:
        if not self._ready():
            return _IDLE_SECONDS
        began = time.monotonic()
        # If the registrations cannot be read, it covers every slot. The leases make that safe.
        registered = began < self._registered_until
        slots = assigned_slots(self._index, self._total) if registered else assigned_slots(0, 1)
        pages = await self._store.due(slots, _MAX_DUE_PAGES)
        if len(pages) == _MAX_DUE_PAGES:
            # One key's backlog may fill the list. The pages of keys that are on time come last.
            pages += await self._store.due(slots, _MAX_DUE_PAGES, newest=True)
        self._queue.replace(pages)
        self._can_claim.set()
        return max(_IDLE_SECONDS, time.monotonic() - began)

    async def _claim(self) -> float:
        await self._can_claim.wait()
        self._can_claim.clear()
        capacity = self.settings.watch.refreshes_at_once if self._ready() else 0
        permits = {permit.url: permit for permit in self._queue.take(capacity)}
        try:
            if permits:
                for claim in await self._store.claim(list(permits), self._lease_end()):
                    self._claims.add(claim)
                    self._running.start(self._process(claim, permits.pop(claim.url)))
        finally:
            for permit in permits.values():  # These pages were no longer due.
                self._queue.release(permit)
                self._can_claim.set()
        return _BATCH_SECONDS

    async def _renew(self) -> float:
        """Queueing and retries can make a job last much longer than its fetch deadline."""
        if self._claims:
            await self._store.renew(list(self._claims), self._lease_end())
        return self.settings.watch.lease_seconds / 6

    async def _release(self) -> float:
        await self._can_release.wait()
        self._can_release.clear()
        # Each batch has its own task, so that a page on a failed shard holds up no later batch.
        results, self._results = self._results, []
        self._releasing.start(self._store_results(results))
        return _BATCH_SECONDS

    def _lease_end(self) -> float:
        """If this process dies, a worker may go on fetching until the deadline."""
        settings = self.settings
        return time.time() + settings.watch.lease_seconds + settings.fetch.deadline_seconds

    async def _store_results(self, results: list[RefreshResult]) -> None:
        """It gives up when the leases have ended, because the pages are then claimed again."""
        give_up_at = time.monotonic() + self.settings.watch.lease_seconds
        while results and time.monotonic() < give_up_at:
            try:
                await self._store.release(results)
            except StoreDown:  # The other duties report it.
                await asyncio.sleep(_IDLE_SECONDS)
            else:
                self._notify([r.claim.url for r in results if r.error or r.claim.failures])
                return

    async def _process(self, claim: Claim, permit: RefreshPermit) -> None:
        began, seconds = time.monotonic(), None
        try:
            failure = await self._refresh(claim, permit.account.owner)
            if failure and failure.cause.is_ours:
                WATCH_REFRESHES.add("declined")
                self._declined += 1
                self._queue.drop(permit.account)
                self._results.append(RefreshResult(claim, 0, random.uniform(1, 3), attempted=False))
            else:
                WATCH_REFRESHES.add("failed" if failure else "done")
                self._refreshed += 1
                seconds = time.monotonic() - began
                self._reschedule(claim, failure)
        finally:
            self._claims.remove(claim)
            self._queue.release(permit, seconds)
            self._can_claim.set()
            self._can_release.set()

    def _reschedule(self, claim: Claim, failure: Failure | None) -> None:
        watch, jitter = self.settings.watch, random.uniform(1 - _JITTER, 1 + _JITTER)
        delay: float = watch.min_interval_seconds
        if failure:
            backoff = claim.interval * 2 ** min(claim.failures + 1, 30)
            backoff = min(backoff, watch.max_backoff_seconds)
            retry_after = min(failure.retry_after or 0, _MAX_RETRY_AFTER_SECONDS)
            delay = max(delay, backoff * jitter, retry_after * (jitter + _JITTER))
        error = failure.cause.value if failure else None
        self._results.append(RefreshResult(claim, jitter, delay, error=error))
