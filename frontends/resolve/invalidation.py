"""Cache invalidation: when a purge, a forced fetch or a change makes a URL's entries invalid.

These rules decide when to invalidate. The coffer's tombstones then hide the entries.
"""

from collections.abc import Iterable

from unfurld.cache.coffer import Coffer
from unfurld.cache.keys import make_key, make_prefix
from unfurld.errors import Cause, Failure
from unfurld.frontends.resolve.lookup import LookupOptions, Resolved, differs
from unfurld.frontends.resolve.record_cache import RecordCache
from unfurld.runtime.clock import Clock
from unfurld.urls import parse_target, parse_url, split_target
from unfurld.wire import JobResult, Unfurled


class Invalidator:
    def __init__(self, coffer: Coffer, cache: RecordCache, clock: Clock) -> None:
        self._coffer, self._cache, self._clock = coffer, cache, clock

    def not_before(self, url: str) -> float:
        """A fetch of this URL that began before that monotonic time must not be used."""
        return self._coffer.tombstone(make_prefix(url)).not_before

    def is_reusable(self, resolved: Resolved) -> bool:
        """Whether bytes that were rendered from this lookup may be sent again now."""
        coffer = self._coffer
        if resolved.source != coffer.memory_tier or resolved.reuse_until <= self._clock.now():
            return False
        for key, version in resolved.keys:  # noqa: SIM110 (this runs on every hit, and is faster)
            if coffer.tombstone_version(key) != version:
                return False
        return True

    def was_just_forced(self, url: str, cached: Resolved) -> bool:
        """Workers rate-limit `force` per task, so alternating cards and articles would pass."""
        age = self._clock.monotonic() - self.not_before(url)
        return cached.forced and age < self._cache.settings.force_interval_seconds

    async def purge(self, url: str) -> None:
        """Forget the URL in every form, and the page that it is known to redirect to."""
        # The operator's settings can make a link keep a spelling that is not the canonical one.
        spellings = {parse_target(url).url, split_target(parse_url(url)).url}
        variants = LookupOptions("card"), LookupOptions("article")
        urls = set(spellings)
        for options in variants:
            for cached in await self._cache.get(list(spellings), options):
                if isinstance(cached, Resolved):
                    urls.add(cached.record.url)
                elif cached and cached.cause is Cause.NEEDS_BROWSER and cached.hops:
                    urls.add(split_target(cached.hops[-1]).url)  # It redirects to an empty shell.
        for each in urls:
            self._coffer.invalidate(make_key(each, ""), self._clock.now(), self._clock.monotonic())
        await self._coffer.delete(
            [self._cache.key(each, options) for each in urls for options in variants]
        )

    def after_fetch(
        self, url: str, options: LookupOptions, old: Resolved | None, new: Unfurled, job: JobResult
    ) -> None:
        """A forced fetch, or a watch that found a change, also replaces the other variants."""
        if not (options.force or options.background):
            return
        if options.in_browser:
            # The plain fetch came first and has done the rest. Doing it again would hide that
            # fetch's own entry. But only a browser can notice that the rendered page has changed.
            if options.background and old and differs(new.record, old.record):
                self._invalidate([url], job)
            return
        # An incomplete record displaces them only with evidence of a change, since their refetch
        # would probably be incomplete too.
        complete = not new.record.missing
        if (complete and (options.force or not old)) or (old and differs(new.record, old.record)):
            self._invalidate({url, new.record.url if new.shareable else url}, job)

    def after_failure(
        self, url: str, options: LookupOptions, old: Resolved | None, why: Failure, job: JobResult
    ) -> bool:
        """A page that is gone must not be served stale. Return whether it was invalidated."""
        gone = why.cause.is_gone and bool(old or options.force or options.background)
        # A forced fetch of a shell always ends in this failure, and must replace rendered records.
        gone |= why.cause is Cause.NEEDS_BROWSER and options.force and not options.in_browser
        if gone:
            self._invalidate([url], job)
        return gone

    def after_forced_picture(self, url: str, failure: Failure | None, job: JobResult) -> None:
        if failure is None or failure.cause.is_gone:
            self._invalidate([url], job)

    def saw_change(self, urls: Iterable[str], made_at: float) -> None:
        """Serve nothing older than a change that subscribers are told of, whoever found it."""
        for url in urls:
            self._coffer.adopt_generation(make_key(url, ""), made_at)

    def _invalidate(self, urls: Iterable[str], job: JobResult) -> None:
        for url in urls:
            self._coffer.invalidate(make_key(url, ""), job.made_at, job.began)
