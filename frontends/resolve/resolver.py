"""A read-through cache with stale-while-revalidate.

For each URL it chooses between the cached record and a job for a worker.
"""

import asyncio
from collections import Counter
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, NamedTuple

from cachetools import TLRUCache
from msgspec.structs import replace

from unfurld import wire
from unfurld.errors import Failure
from unfurld.fetch_policy import check_hosts
from unfurld.frontends.resolve.dispatcher import Dispatcher
from unfurld.frontends.resolve.incomplete import fill_missing
from unfurld.frontends.resolve.invalidation import Invalidator
from unfurld.frontends.resolve.lookup import (
    Caller,
    FetchEvent,
    LookupOptions,
    Resolved,
    ResolvedPicture,
)
from unfurld.frontends.resolve.record_cache import RecordCache
from unfurld.frontends.resolve.single_flight import Flight, SingleFlight
from unfurld.metrics.names import STALE
from unfurld.records import Transform
from unfurld.runtime.clock import Clock
from unfurld.settings import Settings


class _Fetched(NamedTuple):
    served: Resolved | Failure  # A stale record, if there is one and the fetch failed.
    event: FetchEvent


class Resolver:
    def __init__(
        self,
        settings: Settings,
        cache: RecordCache,
        invalidator: Invalidator,
        dispatcher: Dispatcher,
        clock: Clock,
    ) -> None:
        self.settings, self.invalidator = settings, invalidator
        self.listeners: list[Callable[[FetchEvent], None]] = []
        self._cache, self._dispatcher, self._clock = cache, dispatcher, clock
        self._flights = SingleFlight(dispatcher)
        self._observed: Counter[asyncio.Task[Any] | None] = Counter()
        # The keys of stale entries whose refresh has just failed, with the seconds to back off.
        self._refresh_backoff: TLRUCache[str, float] = TLRUCache(
            10_000, lambda _key, seconds, now: now + seconds, clock.monotonic
        )

    @property
    def ready(self) -> bool:
        return bool(self._dispatcher.workers())

    @property
    def memory_tier(self) -> str | None:
        return self._cache.memory_tier

    @property
    def policy(self) -> str:
        return self._cache.policy

    async def records(
        self, urls: Sequence[str], options: LookupOptions, caller: Caller
    ) -> list[Resolved | Failure]:
        cached = await self._cache.get(urls, options)
        steps = [
            self._serve_or_fetch(url, options, caller, found)
            for url, found in zip(urls, cached, strict=True)
        ]
        # Every fetch has begun by now, so waiting for them in turn loses no time. The shield
        # keeps a caller who is cancelled from cancelling a fetch that others share.
        return [
            (await asyncio.shield(step)).served if isinstance(step, asyncio.Task) else step
            for step in steps
        ]

    async def observe(self, url: str, options: LookupOptions, caller: Caller) -> FetchEvent:
        """Look one URL up. If that takes a fetch, this caller hears of it and listeners do not.

        `made_at` is 0 for a failure that was only remembered, since its age is unknown.
        """
        (cached,) = await self._cache.get([url], options)
        step = self._serve_or_fetch(url, options, caller, cached)
        if isinstance(step, asyncio.Task):
            self._observed[step] += 1
            try:
                step, event = await asyncio.shield(fetch := step)
            finally:
                self._observed -= Counter([fetch])
            if event.is_conclusive:
                return event
        made_at = step.made_at if isinstance(step, Resolved) else 0
        return FetchEvent(url, options, step, made_at, self.policy)

    async def picture(
        self, url: str, transform: Transform, force: bool, caller: Caller
    ) -> ResolvedPicture:
        check_hosts([url], self.settings.fetch)
        if not force and (found := await self._cache.get_picture(url, transform)):
            picture, redirects = found
            check_hosts(redirects.hops, self.settings.fetch)
            return picture
        not_before = self.invalidator.not_before(url)
        key = url, transform, force, not_before, self.policy
        fetch = partial(self._fetch_picture, url, transform, force, not_before)
        outcome = await asyncio.shield(self._flights.join(key, caller, fetch))
        if isinstance(outcome, Failure):
            raise outcome.copy()
        return outcome

    async def finish(self) -> None:
        await self._flights.finish()

    def _serve_or_fetch(
        self, url: str, options: LookupOptions, caller: Caller, cached: Resolved | Failure | None
    ) -> Resolved | Failure | asyncio.Task[_Fetched]:
        old = cached if isinstance(cached, Resolved) else None
        try:
            check_hosts([url, *old.redirects.hops] if old else [url], self.settings.fetch)
        except Failure as refusal:
            return refusal
        if options.force and old and self.invalidator.was_just_forced(url, old):
            return old
        if cached is None or options.force or options.background:
            return self._start_fetch(url, options, caller, old)
        if old is None or (overdue := self._clock.now() - old.fresh_until) < 0:
            return cached
        if self._cache.key(url, options) not in self._refresh_backoff:
            # A durable tier's entry may be days old, so it is served only if the origin fails.
            if overdue > self.settings.cache.stale_seconds:
                return self._start_fetch(url, options, caller, old)
            self._start_fetch(url, options, Caller(caller.name), old)  # It outlasts the request.
        STALE.add()
        return old

    def _start_fetch(
        self, url: str, options: LookupOptions, caller: Caller, old: Resolved | None
    ) -> asyncio.Task[_Fetched]:
        """Join the same fetch if one is under way, unless the URL was purged since it began."""
        not_before = self.invalidator.not_before(url)
        fetch = partial(self._fetch, url, options, old, not_before)
        return self._flights.join((url, options, not_before, self.policy), caller, fetch)

    async def _fetch(
        self,
        url: str,
        options: LookupOptions,
        old: Resolved | None,
        not_before: float,
        flight: Flight,
    ) -> _Fetched:
        conditional = None
        if old and old.record.validators and not options.force:
            conditional = wire.Conditional(old.record.url, old.record.validators)
        task = wire.Unfurl(
            url, options.depth, options.lang, conditional, options.background, options.obey_robots
        )
        result = await flight.submit(task, options.force, not_before)
        # Only now do we know where the URL leads, and that page may be forced or purged too.
        final_url = _final_url(url, result, old)
        if final_url != url and (at := self.invalidator.not_before(final_url)) > result.began:
            result = await flight.submit(replace(task, conditional=None), options.force, at)

        outcome, policy = result.outcome, result.policy or self.policy
        if isinstance(outcome, wire.Unchanged) and old:
            outcome = wire.Unfurled(old.record, outcome.redirects, outcome.shareable)
        found: Resolved | Failure
        served: Resolved | Failure
        if isinstance(outcome, wire.Unfurled):
            if outcome.record.missing:
                outcome = await self._complete(url, options, outcome)
            served = found = self._store(url, options, old, outcome, result)
        else:
            assert isinstance(outcome, wire.Failed)
            found = outcome.failure()
            served = self._after_failure(url, options, old, found, result)
        event = FetchEvent(url, options, found, result.made_at, policy)
        if event.is_conclusive and asyncio.current_task() not in self._observed:
            for listener in self.listeners:
                listener(event)
        return _Fetched(served, event)

    async def _complete(
        self, url: str, options: LookupOptions, new: wire.Unfurled
    ) -> wire.Unfurled:
        """Take the missing parts from what is cached now, which may be newer than the lookup."""
        record, urls = new.record, [url]
        if new.shareable and record.url != url:
            urls.append(record.url)
        for variant in dict.fromkeys((options, replace(options, depth="card"))):
            for cached in await self._cache.get(urls, variant):
                if isinstance(cached, Resolved):
                    record = fill_missing(record, cached.record)
        # It is kept for the requested URL alone, so that it replaces no other URL's record.
        return wire.Unfurled(record, new.redirects, new.shareable and record.url == url)

    def _store(
        self,
        url: str,
        options: LookupOptions,
        old: Resolved | None,
        new: wire.Unfurled,
        result: wire.JobResult,
    ) -> Resolved:
        if self.settings.no_cache:
            return Resolved(new.record, new.redirects, "origin", result.made_at, 0)
        self.invalidator.after_fetch(url, options, old, new, result)
        return self._cache.put(url, options, new, result)

    def _after_failure(
        self,
        url: str,
        options: LookupOptions,
        old: Resolved | None,
        failure: Failure,
        result: wire.JobResult,
    ) -> Resolved | Failure:
        """Decide what to serve (stale-if-error), and whether to cache the failure."""
        if failure.cause.is_ours:
            return old if old and not (options.force or options.background) else failure
        key = self._cache.key(url, options, result.policy)
        if not self.invalidator.after_failure(url, options, old, failure, result):
            if options.background:  # Only watches obey robots.txt, so a caller might succeed.
                return failure
            if old:
                self._refresh_backoff[key] = self._cache.failure_seconds(failure)
                return failure if options.force else old
        self._cache.put_failure(key, failure, result)
        return failure

    async def _fetch_picture(
        self, url: str, transform: Transform, force: bool, not_before: float, flight: Flight
    ) -> ResolvedPicture | Failure:
        result = await flight.submit(wire.Display(url, transform), force, not_before)
        key, outcome = self._cache.key(url, transform, result.policy), result.outcome
        failure = outcome.failure() if isinstance(outcome, wire.Failed) else None
        if force:
            self.invalidator.after_forced_picture(url, failure, result)
        if failure:
            self._cache.put_failure(key, failure, result)
            return failure
        assert isinstance(outcome, wire.Displayed)
        return self._cache.put_picture(key, outcome, result)


def _final_url(url: str, result: wire.JobResult, old: Resolved | None) -> str:
    if isinstance(result.outcome, wire.Unfurled):
        return result.outcome.record.url
    return old.record.url if old else url
