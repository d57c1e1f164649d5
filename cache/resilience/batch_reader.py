"""Batches concurrent reads of one tier to save round trips, and gives each batch a deadline."""

import asyncio
from collections import deque
from collections.abc import Iterable, Mapping
from functools import partial

from unfurld.cache.resilience.health import TierHealth
from unfurld.cache.tiers.base import Tier
from unfurld.runtime.timers import StallTolerantTimer

Found = Mapping[str, bytes | None]

_MAX_BATCH_KEYS = 400


class _Batch:
    def __init__(self) -> None:
        self.keys: dict[str, None] = {}
        self.waiters: list[asyncio.Future[Found]] = []
        self.resolved = False

    def resolve(self, found: Found) -> None:
        self.resolved = True
        for waiter in self.waiters:
            if not waiter.done():
                waiter.set_result(found)


class BatchReader:
    """A late call is not cancelled, or a handshake slower than the deadline could never finish."""

    def __init__(self, tier: Tier, health: TierHealth) -> None:
        self._tier, self._health = tier, health
        self._queue: deque[tuple[_Batch, StallTolerantTimer]] = deque()
        self._consumers: set[asyncio.Task[None]] = set()

    def read(self, keys: Iterable[str]) -> asyncio.Future[Found]:
        """The result is empty if the tier failed or missed its deadline."""
        if not self._queue or len(self._queue[-1][0].keys) >= _MAX_BATCH_KEYS:
            batch, seconds = _Batch(), self._tier.settings.deadline_ms / 1000
            self._queue.append((batch, StallTolerantTimer(seconds, partial(self._time_out, batch))))
            if len(self._consumers) < self._tier.lanes:
                self._consumers.add(asyncio.create_task(self._consume()))
        batch = self._queue[-1][0]
        batch.keys.update(dict.fromkeys(keys))
        batch.waiters.append(asyncio.get_running_loop().create_future())
        return batch.waiters[-1]

    async def wait_until_idle(self, seconds: float) -> None:
        if self._consumers:
            await asyncio.wait(self._consumers, timeout=seconds)

    def _time_out(self, batch: _Batch) -> None:
        self._queue = deque(queued for queued in self._queue if queued[0] is not batch)
        batch.resolve({})
        error = TimeoutError(f"no answer in {self._tier.settings.deadline_ms:g} ms")
        self._health.record_failure(self._health.reads, error)

    async def _consume(self) -> None:
        try:
            while self._queue:
                await self._read_batch(*self._queue.popleft())
        finally:  # A done callback would run too late, and `read` would count on an ended task.
            self._consumers.discard(asyncio.current_task())

    async def _read_batch(self, batch: _Batch, deadline: StallTolerantTimer) -> None:
        keys = list(batch.keys)
        found: Found = {}
        try:
            async with asyncio.timeout(self._tier.patience_seconds):
                found = dict(zip(keys, await self._tier.get(keys), strict=True))
            if not batch.resolved:
                self._health.reads.record_success()
        except Exception as error:
            if not batch.resolved:
                self._health.record_failure(self._health.reads, error)
        finally:
            deadline.cancel()
            batch.resolve(found)
