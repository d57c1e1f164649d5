"""A read-through cache with stale-while-revalidate.

For each URL it chooses between the cached record and a job for a worker.
"""

import asyncio
from collections.abc import Callable, Sequence

from unfurld import wire
from unfurld.errors import Cause, Failure
from unfurld.fetch_policy import check_urls
from unfurld.frontends.resolve.dispatcher import Dispatcher
from unfurld.frontends.resolve.escalation import (
    choose_answer,
    in_browser,
    needs_browser,
    without_browser,
)
from unfurld.frontends.resolve.invalidation import Invalidator
from unfurld.frontends.resolve.lookup import (
    Caller,
    FetchEvent,
    LookupOptions,
    Resolved,
    ResolvedPicture,
)
from unfurld.frontends.resolve.pictures import PictureResolver
from unfurld.frontends.resolve.record_cache import RecordCache
from unfurld.frontends.resolve.record_fetcher import Fetched, RecordFetcher
from unfurld.frontends.resolve.refusal_batching import RefusalBatching
from unfurld.frontends.resolve.single_flight import Flight, SingleFlight
from unfurld.metrics.names import STALE
from unfurld.records import Transform
from unfurld.runtime.clock import Clock
from unfurld.settings import Settings


class Resolver:
    def __init__(
        self,
        settings: Settings,
        cache: RecordCache,
        invalidator: Invalidator,
        dispatcher: Dispatcher,
        browsers: Dispatcher,
        clock: Clock,
    ) -> None:
        self.settings, self.invalidator = settings, invalidator
        self.listeners: list[Callable[[FetchEvent], None]] = []
        self._cache, self._dispatcher, self._clock = cache, dispatcher, clock
        self._flights, self._browser_flights = SingleFlight(dispatcher), SingleFlight(browsers)
        self._images = PictureResolver(cache, invalidator, self._flights)
        self._screenshots = PictureResolver(cache, invalidator, self._browser_flights)
        self._batching = RefusalBatching(cache, clock)
        self._fetcher = RecordFetcher(
            self, cache, self._flights, self._browser_flights, self._batching, clock
        )

    @property
    def ready(self) -> bool:
        return bool(self._dispatcher.workers())

    @property
    def has_browsers(self) -> bool:
        """Whether the box has browser workers, even if they are down.

        Those that another process manager started are known only by their sockets.
        """
        return bool(self.settings.browsers) or self._browser_flights.dispatcher.knows_workers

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
        self,
        urls: Sequence[str],
        options: LookupOptions,
        caller: Caller,
        fragments: Sequence[str] = (),
    ) -> list[Resolved | Failure]:
        """`fragments` has each URL's fragment, by which a page's script may choose what to draw."""
        in_cache = await self._batching.get(urls, options, caller)
        steps: list[Resolved | Failure | asyncio.Future[Fetched]] = []
        for url, cached in zip(urls, in_cache, strict=True):
            step = self._serve_or_fetch(url, options, caller, cached)
            steps.append(step.wait() if isinstance(step, Flight) else step)
        # Every fetch has begun by now, so waiting for them in turn loses no time.
        found: list[Resolved | Failure] = []
        renders = {}
        for index, each in enumerate(steps):
            found.append(plain := (await each).served if isinstance(each, asyncio.Future) else each)
            if self.escalates(plain, options):
                variant = in_browser(options, fragments[index] if fragments else "")
                render = self._render(urls[index], variant, caller, plain)
                renders[index] = self._browser_flights.tasks.start(render)
            elif options.render is False:
                found[index] = without_browser(plain)
        for index, task in renders.items():
            found[index] = await task
        return found

    async def cached(self, url: str, options: LookupOptions) -> Resolved | Failure | None:
        """Look in the cache, however old its entry is, and fetch nothing."""
        return (await self._cache.get([url], options))[0]

    async def observe(self, url: str, options: LookupOptions, caller: Caller) -> FetchEvent:
        """Look one URL up. If that takes a fetch, this caller hears of it and listeners do not.

        `made_at` is 0 for a failure that was only remembered, since its age is unknown.
        """
        event = await self._observe(url, options, caller)
        if self.escalates(event.outcome, options):
            return await self._observe(url, in_browser(options), caller)
        return event

    async def _observe(self, url: str, options: LookupOptions, caller: Caller) -> FetchEvent:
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
        await self._batching.before_picture(url, transform, caller)
        task = wire.Display(url, transform)
        found = await self._images.look_up(task, force, caller, self.settings.fetch)
        if isinstance(found, Failure):
            if found.cause is Cause.OVERLOADED:
                self._batching.on_refusal(caller.name)
            raise found.copy()
        return found

    async def screenshot(
        self, task: wire.Screenshot, force: bool, caller: Caller
    ) -> ResolvedPicture:
        found = await self._screenshots.look_up(task, force, caller, self.settings.fetch)
        if isinstance(found, Failure):
            raise found.copy()
        return found

    async def finish(self) -> None:
        await self._flights.tasks.wait()
        await self._browser_flights.tasks.wait()

    def escalates(self, plain: Resolved | Failure, options: LookupOptions) -> bool:
        return not options.in_browser and needs_browser(plain, options.render) and self.has_browsers

    async def _render(
        self, url: str, options: LookupOptions, caller: Caller, plain: Resolved | Failure
    ) -> Resolved | Failure:
        (rendered,) = await self.records([url], options, caller)
        if options.background:  # A watch must learn that its refresh has failed.
            return rendered
        seconds = self.settings.browser.fallback_seconds
        return choose_answer(plain, rendered, self._clock.now(), seconds)

    def _serve_or_fetch(
        self, url: str, options: LookupOptions, caller: Caller, cached: Resolved | Failure | None
    ) -> Resolved | Failure | Flight[Fetched]:
        old = cached if isinstance(cached, Resolved) else None
        try:
            check_urls([url, *old.redirects.hops] if old else [url], self.settings.fetch)
        except Failure as refusal:
            return refusal
        if options.force and old and self.invalidator.was_just_forced(url, old):
            return old
        if cached is None or options.force or options.background:
            return self._fetcher.start(url, options, caller, old)
        if old is None or (overdue := self._clock.now() - old.fresh_until) < 0:
            return cached
        if not self._fetcher.is_backing_off(url, options):
            # A durable tier's entry may be days old, so it is served only if the origin fails.
            if overdue > self.settings.cache.stale_seconds:
                return self._fetcher.start(url, options, caller, old)
            self._fetcher.start(url, options, Caller(caller.name), old)  # It outlasts the request.
        STALE.add()
        return old
