"""While the workers are refusing a caller's jobs, that caller's misses are looked up in batches.

A lone refusal wakes the tiers' threads, ZeroMQ's threads and a worker, which takes CPU time from
useful work. In a batch that cost is shared. Each request is still looked up and judged by itself.
"""

import asyncio

from unfurld.frontends.resolve.lookup import Caller
from unfurld.runtime.clock import Clock

_BATCH_SECONDS = 0.05


class RefusalBatching:
    def __init__(self, clock: Clock) -> None:
        self._clock = clock
        self._refused: set[str] = set()  # These callers were refused since the last batch.
        self._batched: set[str] = set()  # These were refused in the last two intervals.
        self._waiters: list[asyncio.Future[None]] = []

    def on_refusal(self, caller_name: str) -> None:
        if not self._batched:
            self._clock.call_later(_BATCH_SECONDS, self._release)
        self._refused.add(caller_name)
        self._batched.add(caller_name)

    def applies_to(self, caller: Caller) -> bool:
        return caller.name in self._batched and caller.wait is None

    def next_batch(self) -> asyncio.Future[None]:
        self._waiters.append(asyncio.get_running_loop().create_future())
        return self._waiters[-1]

    def _release(self) -> None:
        waiters, self._waiters = self._waiters, []
        self._batched, self._refused = self._refused, set()
        if self._batched:
            self._clock.call_later(_BATCH_SECONDS, self._release)
        for waiter in waiters:
            if not waiter.done():
                waiter.set_result(None)
