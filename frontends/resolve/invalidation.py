"""Cache invalidation: when a purge, a forced fetch or a change makes a URL's entries invalid.

These rules decide when to invalidate. The coffer's tombstones then hide the entries.
"""

from collections.abc import Iterable

from unfurld.cache.coffer import Coffer
from unfurld.cache.keys import make_key
from unfurld.errors import Failure
from unfurld.frontends.resolve.lookup import LookupOptions, Resolved, differs
from unfurld.frontends.resolve.record_cache import RecordCache
from unfurld.runtime.clock import Clock
from unfurld.urls import parse_target
from unfurld.wire import Unfurled


class Invalidator:
    def __init__(self, coffer: Coffer, cache: RecordCache, clock: Clock) -> None:
        self._coffer, self._cache, self._clock = coffer, cache, clock

    def invalidated_at(self, url: str) -> float:
        """Whatever was fetched for this URL before that time must not be served."""
        return self._coffer.invalidated_at(make_key(url, ""))

    def is_reusable(self, resolved: Resolved) -> bool:
        """Whether bytes that were rendered from this lookup may be sent again now."""
        coffer = self._coffer
        if resolved.source != coffer.memory_tier or resolved.reuse_until <= self._clock.now():
            return False
        return max(map(coffer.invalidated_at, resolved.keys)) <= resolved.made_at

    def was_just_forced(self, cached: Resolved) -> bool:
        """Workers rate-limit `force` per task, so alternating cards and articles would pass."""
        age = self._clock.now() - cached.made_at
        return cached.forced and 0 <= age < self._cache.settings.force_interval_seconds

    async def purge(self, url: str) -> None:
        """Forget the URL in every form, and the page that it is known to redirect to."""
        url = parse_target(url).url
        variants = LookupOptions("card"), LookupOptions("article")
        urls = {url}
        for options in variants:
            (cached,) = await self._cache.get([url], options)
            if isinstance(cached, Resolved):
                urls.add(cached.record.url)
        self._invalidate(urls, self._clock.now())
        await self._coffer.delete(
            [self._cache.key(each, options) for each in urls for options in variants]
        )

    def after_fetch(
        self, url: str, options: LookupOptions, old: Resolved | None, new: Unfurled, made_at: float
    ) -> None:
        """A forced fetch, or a watch that found a change, also replaces the other variants."""
        if options.force or (options.background and (not old or differs(new.record, old.record))):
            self._invalidate({url, new.record.url if new.shareable else url}, made_at)

    def after_failure(
        self, url: str, options: LookupOptions, old: Resolved | None, failure: Failure, at: float
    ) -> bool:
        """A page that is gone must not be served stale. Return whether it was invalidated."""
        gone = failure.cause.is_gone and bool(old or options.force or options.background)
        if gone:
            self._invalidate([url], at)
        return gone

    def after_forced_picture(self, url: str, failure: Failure | None, made_at: float) -> None:
        if failure is None or failure.cause.is_gone:
            self._invalidate([url], made_at)

    def saw_change(self, urls: Iterable[str], made_at: float) -> None:
        """Serve nothing older than a change that subscribers are told of, whoever found it."""
        for url in urls:
            self._coffer.invalidate_on_this_box(make_key(url, ""), made_at)

    def _invalidate(self, urls: Iterable[str], before: float) -> None:
        for url in urls:
            self._coffer.invalidate(make_key(url, ""), before)
