"""A read-through cache with stale-while-revalidate.

For each URL it chooses between the cached record and a job for a worker.
"""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from functools import partial

from cachetools import TLRUCache
from msgspec import Struct
from msgspec.structs import replace

from unfurld import wire
from unfurld.errors import Cause, Failure
from unfurld.fetch_policy import check_hosts
from unfurld.frontends.resolve.dispatcher import Dispatcher
from unfurld.frontends.resolve.incomplete_records import fill_missing
from unfurld.frontends.resolve.invalidation import Invalidator
from unfurld.frontends.resolve.lookup import (
    Caller,
    FetchEvent,
    LookupOptions,
    Resolved,
    ResolvedPicture,
)
from unfurld.frontends.resolve.record_cache import RecordCache
from unfurld.frontends.resolve.refusal_batching import RefusalBatching
from unfurld.frontends.resolve.single_flight import Flight, SingleFlight
from unfurld.metrics.names import STALE
from unfurld.records import Transform
from unfurld.runtime.clock import Clock
from unfurld.settings import Settings


class _Fetched(Struct, frozen=True):
    served: Resolved | Failure  # A stale record, if there is one and the fetch failed.
    event: FetchEvent


class _Fetch(Struct, frozen=True):
    """What a fetch of a record was started with."""

    url: str
    options: LookupOptions
    old: Resolved | None
    caller_name: str
    flight: Flight[_Fetched]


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
        self._batching = RefusalBatching(clock)
        # The keys of stale entries whose refresh has just failed, with the seconds to back off.
        self._refresh_backoff: TLRUCache[str, float] = TLRUCache(
            10_000, lambda _key, seconds, now: now + seconds, clock.monotonic
        )

    @property
    def ready(self) -> bool:
        return bool(self._dispatcher.workers())

    @property
    def dispatcher(self) -> Dispatcher:
        """A job that must bypass the cache and the listeners is submitted here directly."""
        return self._dispatcher

    @property
    def memory_tier(self) -> str | None:
        return self._cache.memory_tier

    @property
    def policy(self) -> str:
        return self._cache.policy

    async def records(
        self, urls: Sequence[str], options: LookupOptions, caller: Caller
    ) -> list[Resolved | Failure]:
        cache = self._cache
        if self._batching.applies_to(caller) and not all(
            cache.is_in_memory(url, options) for url in urls
        ):
            await self._batching.next_batch()
        steps: list[Resolved | Failure | asyncio.Future[_Fetched]] = []
        for url, cached in zip(urls, await cache.get(urls, options), strict=True):
            step = self._serve_or_fetch(url, options, caller, cached)
            steps.append(step.wait() if isinstance(step, Flight) else step)
        # Every fetch has begun by now, so waiting for them in turn loses no time.
        found = []
        for each in steps:
            found.append((await each).served if isinstance(each, asyncio.Future) else each)
        return found

    async def cached(self, url: str, options: LookupOptions) -> Resolved | Failure | None:
        """Look in the cache, however old its entry is, and fetch nothing."""
        return (await self._cache.get([url], options))[0]

    async def observe(self, url: str, options: LookupOptions, caller: Caller) -> FetchEvent:
        """Look one URL up. If that takes a fetch, this caller hears of it and listeners do not.

        `made_at` is 0 for a failure that was only remembered, since its age is unknown.
        """
        step = self._serve_or_fetch(url, options, caller, await self.cached(url, options))
        if isinstance(step, Flight):
            flight = step
            flight.observers += 1
            try:
                fetched = await flight.wait()
            finally:
                flight.observers -= 1
            if fetched.event.is_conclusive:
                return fetched.event
            step = fetched.served
        made_at = step.made_at if isinstance(step, Resolved) else 0
        return FetchEvent(url, options, step, made_at, self.policy)

    async def picture(
        self, url: str, transform: Transform, force: bool, caller: Caller
    ) -> ResolvedPicture:
        check_hosts([url], self.settings.fetch)
        if self._batching.applies_to(caller) and not self._cache.is_in_memory(url, transform):
            await self._batching.next_batch()
        if not force and (found := await self._cache.get_picture(url, transform)):
            picture, redirects = found
            check_hosts(redirects.hops, self.settings.fetch)
            return picture
        not_before = self.invalidator.not_before(url)
        key = url, transform, force, not_before, self.policy
        flight: Flight[ResolvedPicture | Failure] = self._flights.join(key, caller)
        if flight.job is None:
            on_result = partial(self._on_picture, flight, url, transform, force)
            flight.submit(wire.Display(url, transform), force, not_before, on_result)
        outcome = await flight.wait()
        if isinstance(outcome, Failure):
            if outcome.cause is Cause.OVERLOADED:
                self._batching.on_refusal(caller.name)
            raise outcome.copy()
        return outcome

    async def finish(self) -> None:
        await self._flights.tasks.wait()

    def _serve_or_fetch(
        self, url: str, options: LookupOptions, caller: Caller, cached: Resolved | Failure | None
    ) -> Resolved | Failure | Flight[_Fetched]:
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
    ) -> Flight[_Fetched]:
        """Join the same fetch if one is under way, unless the URL was purged since it began."""
        not_before = self.invalidator.not_before(url)
        flight = self._flights.join((url, options, not_before, self._cache.policy), caller)
        if flight.job is None:
            conditional = None
            if old and old.record.validators and not options.force:
                conditional = wire.Conditional(old.record.url, old.record.validators)
            on_result = partial(self._on_result, _Fetch(url, options, old, caller.name, flight))
            flight.submit(_task(url, options, conditional), options.force, not_before, on_result)
        return flight

    def _on_result(self, fetch: _Fetch, result: wire.JobResult) -> Awaitable[None] | None:
        """Only now do we know where the URL leads, and that page may be forced or purged too."""
        url, options = fetch.url, fetch.options
        final_url = _final_url(url, result, fetch.old)
        if final_url != url and (at := self.invalidator.not_before(final_url)) > result.began:
            on_result = partial(self._on_final_result, fetch)
            fetch.flight.submit(_task(url, options), options.force, at, on_result)
            return None
        return self._on_final_result(fetch, result)

    def _on_final_result(self, fetch: _Fetch, result: wire.JobResult) -> Awaitable[None] | None:
        outcome, old = result.outcome, fetch.old
        if isinstance(outcome, wire.Unchanged) and old:
            outcome = wire.Unfurled(old.record, outcome.redirects, outcome.shareable)
        assert isinstance(outcome, (wire.Unfurled, wire.Failed))
        if isinstance(outcome, wire.Unfurled) and outcome.record.missing:
            return self._complete_and_end(fetch, outcome, result)
        self._end(fetch, outcome, result)
        return None

    async def _complete_and_end(
        self, fetch: _Fetch, new: wire.Unfurled, result: wire.JobResult
    ) -> None:
        self._end(fetch, await self._complete(fetch.url, fetch.options, new), result)

    def _end(
        self, fetch: _Fetch, outcome: wire.Unfurled | wire.Failed, result: wire.JobResult
    ) -> None:
        url, options, old = fetch.url, fetch.options, fetch.old
        found: Resolved | Failure
        served: Resolved | Failure
        if isinstance(outcome, wire.Unfurled):
            served = found = self._store(url, options, old, outcome, result)
        else:
            found = outcome.failure()
            served = self._after_failure(url, options, old, found, result)
            if outcome.cause is Cause.OVERLOADED:
                self._batching.on_refusal(fetch.caller_name)
        event = FetchEvent(url, options, found, result.made_at, result.policy or self.policy)
        if event.is_conclusive and not fetch.flight.observers:
            for listener in self.listeners:
                listener(event)
        fetch.flight.end(_Fetched(served, event))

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

    def _on_picture(
        self,
        flight: Flight[ResolvedPicture | Failure],
        url: str,
        transform: Transform,
        force: bool,
        result: wire.JobResult,
        is_retry: bool = False,
    ) -> None:
        key, outcome = self._cache.key(url, transform, result.policy), result.outcome
        if isinstance(outcome, wire.Displayed) and outcome.final_url != url and not is_retry:
            at = self.invalidator.not_before(outcome.final_url)
            if at > result.began:  # The URL leads to an image that was purged since its download.
                on_result = partial(self._on_picture, flight, url, transform, force, is_retry=True)
                flight.submit(wire.Display(url, transform), force, at, on_result)
                return
        failure = outcome.failure() if isinstance(outcome, wire.Failed) else None
        if force:
            self.invalidator.after_forced_picture(url, failure, result)
        if failure:
            self._cache.put_failure(key, failure, result)
            flight.end(failure)
        else:
            assert isinstance(outcome, wire.Displayed)
            flight.end(self._cache.put_picture(key, outcome, result))


def _task(
    url: str, options: LookupOptions, conditional: wire.Conditional | None = None
) -> wire.Unfurl:
    return wire.Unfurl(
        url, options.depth, options.lang, conditional, options.background, options.obey_robots
    )


def _final_url(url: str, result: wire.JobResult, old: Resolved | None) -> str:
    if isinstance(result.outcome, wire.Unfurled):
        return result.outcome.record.url
    return old.record.url if old else url
