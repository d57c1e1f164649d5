"""While the workers are refusing a caller's jobs, that caller's misses are looked up in batches.

A lone lookup wakes the tiers' threads and passes through every layer of the cache, which takes CPU
time from useful work. In a batch that cost is shared, and a URL that is cached is still served.
"""

import asyncio
from collections.abc import Awaitable, Sequence
from itertools import batched, islice

from unfurld.errors import Failure
from unfurld.frontends.resolve.lookup import Caller, LookupOptions, Resolved
from unfurld.frontends.resolve.record_cache import RecordCache
from unfurld.records import Transform
from unfurld.runtime.clock import Clock
from unfurld.runtime.tasks import BackgroundTasks

_BATCH_SECONDS = 0.05
_REQUESTS_PER_LOOKUP = 20  # A lookup of thousands of keys would miss the tiers' deadlines.

_Found = list[Resolved | Failure | None]
_Batch = list[tuple[Sequence[str], asyncio.Future[_Found]]]


class RefusalBatching:
    def __init__(self, cache: RecordCache, clock: Clock) -> None:
        self._cache, self._clock = cache, clock
        self._refused: set[str] = set()  # These callers were refused since the last batch.
        self._batched: set[str] = set()  # These were refused in the last two intervals.
        self._batches: dict[LookupOptions, _Batch] = {}
        self._picture_waiters: list[asyncio.Future[None]] = []
        self._tasks = BackgroundTasks()

    def on_refusal(self, caller_name: str) -> None:
        if not self._batched:
            self._clock.call_later(_BATCH_SECONDS, self._release)
        self._refused.add(caller_name)
        self._batched.add(caller_name)

    def get(self, urls: Sequence[str], options: LookupOptions, caller: Caller) -> Awaitable[_Found]:
        """Look in the cache, at once or with the next batch."""
        cache = self._cache
        if not self._applies_to(caller) or all(cache.is_in_memory(url, options) for url in urls):
            return cache.get(urls, options)
        waiter: asyncio.Future[_Found] = asyncio.get_running_loop().create_future()
        self._batches.setdefault(options, []).append((urls, waiter))
        return waiter

    async def before_picture(self, url: str, transform: Transform, caller: Caller) -> None:
        """Wait for the next batch if need be. The tiers then read its pictures together."""
        if self._applies_to(caller) and not self._cache.is_in_memory(url, transform):
            self._picture_waiters.append(waiter := asyncio.get_running_loop().create_future())
            await waiter

    def _applies_to(self, caller: Caller) -> bool:
        return caller.name in self._batched and caller.wait is None

    def _release(self) -> None:
        waiters, self._picture_waiters = self._picture_waiters, []
        for waiter in waiters:
            if not waiter.done():
                waiter.set_result(None)
        batches, self._batches = self._batches, {}
        self._batched, self._refused = self._refused, set()
        if self._batched:
            self._clock.call_later(_BATCH_SECONDS, self._release)
        for options, batch in batches.items():
            for part in batched(batch, _REQUESTS_PER_LOOKUP, strict=False):
                self._tasks.start(self._look_up(list(part), options))

    async def _look_up(self, batch: _Batch, options: LookupOptions) -> None:
        all_urls = [url for urls, _ in batch for url in urls]
        try:
            found = iter(await self._cache.get(all_urls, options))
        except Exception as error:  # Otherwise a bug would leave these requests waiting for ever.
            for _, waiter in batch:
                if not waiter.done():
                    waiter.set_exception(error)
            return
        for urls, waiter in batch:
            own = list(islice(found, len(urls)))
            if not waiter.done():
                waiter.set_result(own)
