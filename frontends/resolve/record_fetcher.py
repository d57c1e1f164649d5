"""Runs the job for a record that the cache cannot serve, and stores what the job finds."""

from collections.abc import Awaitable, Callable
from functools import partial
from typing import Protocol

from cachetools import TLRUCache
from msgspec import Struct
from msgspec.structs import replace

from unfurld import wire
from unfurld.errors import Cause, Failure
from unfurld.frontends.resolve.escalation import is_default_answer
from unfurld.frontends.resolve.incomplete_records import fill_missing
from unfurld.frontends.resolve.invalidation import Invalidator
from unfurld.frontends.resolve.lookup import (
    Caller,
    FetchEvent,
    LookupOptions,
    Resolved,
)
from unfurld.frontends.resolve.record_cache import RecordCache
from unfurld.frontends.resolve.refusal_batching import RefusalBatching
from unfurld.frontends.resolve.single_flight import Flight, SingleFlight
from unfurld.runtime.clock import Clock
from unfurld.settings import Settings


class Fetched(Struct, frozen=True):
    served: Resolved | Failure  # A stale record, if there is one and the fetch failed.
    event: FetchEvent


class _Fetch(Struct, frozen=True):
    """What a fetch of a record was started with."""

    url: str
    options: LookupOptions
    old: Resolved | None
    caller_name: str
    flight: Flight[Fetched]


class _Owner(Protocol):
    """What the fetcher needs from the resolver, whose settings change on a reload."""

    settings: Settings
    invalidator: Invalidator
    listeners: list[Callable[[FetchEvent], None]]

    @property
    def has_browsers(self) -> bool: ...

    def escalates(self, plain: Resolved | Failure, options: LookupOptions) -> bool: ...


class RecordFetcher:
    def __init__(
        self,
        owner: _Owner,
        cache: RecordCache,
        flights: SingleFlight,
        browser_flights: SingleFlight,
        batching: RefusalBatching,
        clock: Clock,
    ) -> None:
        self._owner, self._cache, self._invalidator = owner, cache, owner.invalidator
        self._flights, self._browser_flights, self._batching = flights, browser_flights, batching
        # The keys of stale entries whose refresh has just failed, with the seconds to back off.
        self._refresh_backoff: TLRUCache[str, float] = TLRUCache(
            10_000, lambda _key, seconds, now: now + seconds, clock.monotonic
        )

    def is_backing_off(self, url: str, options: LookupOptions) -> bool:
        return self._cache.key(url, options) in self._refresh_backoff

    def start(
        self, url: str, options: LookupOptions, caller: Caller, old: Resolved | None
    ) -> Flight[Fetched] | Resolved | Failure:
        """Join the same fetch if one is under way, unless the URL was purged since it began.

        If the workers are refusing this caller, return what is to be served instead.
        """
        not_before, conditional = self._invalidator.not_before(url), None
        if old and old.record.validators and not options.force:
            conditional = wire.Conditional(old.record.url, old.record.validators)
        task = _task(url, options, conditional)
        flights = self._browser_flights if options.in_browser else self._flights
        flight = flights.join((url, options, not_before, self._cache.policy), task, caller)
        if isinstance(flight, Failure):
            return self._after_own_failure(options, old, flight, caller.name)
        if flight.job is None:
            on_result = partial(self._on_result, _Fetch(url, options, old, caller.name, flight))
            flight.submit(task, options.force, not_before, on_result)
        return flight

    def _on_result(self, fetch: _Fetch, result: wire.JobResult) -> Awaitable[None] | None:
        """Only now do we know where the URL leads, and that page may be forced or purged too."""
        url, options = fetch.url, fetch.options
        final_url = _final_url(url, result, fetch.old)
        if final_url != url and (at := self._invalidator.not_before(final_url)) > result.began:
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
            if found.cause.is_ours:
                served = self._after_own_failure(options, old, found, fetch.caller_name)
            else:
                served = self._after_failure(url, options, old, found, result)
        event = FetchEvent(url, options, found, result.made_at, result.policy or self._cache.policy)
        # A watched page must not seem to change back and forth between its two answers.
        is_default = is_default_answer(found, options) or not self._owner.has_browsers
        if is_default and event.is_conclusive and not fetch.flight.observers:
            for listener in self._owner.listeners:
                listener(event)
        fetch.flight.end(Fetched(served, event))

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
        if self._owner.settings.no_cache:
            return Resolved(new.record, new.redirects, "origin", result.made_at, 0)
        self._invalidator.after_fetch(url, options, old, new, result)
        return self._cache.put(url, options, new, result)

    def _after_own_failure(
        self, options: LookupOptions, old: Resolved | None, failure: Failure, caller_name: str
    ) -> Resolved | Failure:
        """Our own failure says nothing about the URL, so it is never cached."""
        if failure.cause is Cause.OVERLOADED and not options.in_browser:
            self._batching.on_refusal(caller_name)
        return old if old and not (options.force or options.background) else failure

    def _after_failure(
        self,
        url: str,
        options: LookupOptions,
        old: Resolved | None,
        failure: Failure,
        result: wire.JobResult,
    ) -> Resolved | Failure:
        """Decide what to serve (stale-if-error), and whether to cache the failure."""
        key = self._cache.key(url, options, result.policy)
        if not self._invalidator.after_failure(url, options, old, failure, result):
            if options.background:  # Only watches obey robots.txt, so a caller might succeed.
                return failure
            if old:
                self._refresh_backoff[key] = self._cache.failure_seconds(failure)
                return failure if options.force else old
        # The rendered record is found through this cached failure, so it must last as long.
        seconds = (
            self._owner.settings.cache.ttl_seconds
            if self._owner.escalates(failure, options)
            else None
        )
        self._cache.put_failure(key, failure, result, seconds)
        return failure


def _task(
    url: str, options: LookupOptions, conditional: wire.Conditional | None = None
) -> wire.Unfurl:
    return wire.Unfurl(
        url,
        options.depth,
        options.lang,
        conditional,
        options.background,
        options.obey_robots,
        fragment=options.fragment,
    )


def _final_url(url: str, result: wire.JobResult, old: Resolved | None) -> str:
    if isinstance(result.outcome, wire.Unfurled):
        return result.outcome.record.url
    return old.record.url if old else url
