"""The scheduler's process. It has its own resolver, so refreshes are cached like any fetch."""

import asyncio
from contextlib import suppress
from typing import Any

from unfurld.errors import Failure
from unfurld.frontends.resolve.lookup import LookupOptions, Resolved
from unfurld.frontends.resolve.service import ResolverService
from unfurld.frontends.watch.publishing.publisher import Publisher
from unfurld.frontends.watch.refreshes import is_feed, refresh_caller, refresh_options
from unfurld.frontends.watch.scheduler.loop import Scheduler
from unfurld.frontends.watch.stores import mongodb_url, open_store
from unfurld.frontends.watch.stores.base import Claim, StoreDown
from unfurld.runtime import control
from unfurld.runtime.rundir import RunDir
from unfurld.settings import Settings


class SchedulerProcess:
    def __init__(self, settings: Settings, rundir: RunDir) -> None:
        self.commands: control.Commands = {}
        self._rundir, self._settings = rundir, settings
        self._resolver_service = ResolverService(settings, rundir)
        self._resolver = self._resolver_service.resolver

    async def start(self) -> None:
        await self._resolver_service.start()
        self._open()

    async def drain(self) -> None:
        await self._close()
        await self._resolver_service.drain()

    async def apply(self, settings: Settings) -> None:
        await self._resolver_service.apply(settings)
        before, self._settings = self._settings, settings
        self._scheduler.settings = settings
        if mongodb_url(settings) != mongodb_url(before):
            await self._close()
            self._open()

    def status(self) -> dict[str, Any]:
        return self._scheduler.status()

    def _open(self) -> None:
        settings, resolver = self._settings, self._resolver
        self._store = open_store(settings, self._rundir.state)
        self._publisher = Publisher(self._store, resolver, self._rundir)
        self._scheduler = Scheduler(
            settings, self._store, self._refresh, lambda: resolver.ready, self._publisher.notify
        )
        self._migration = asyncio.create_task(self._migrate_to_mongodb())

    async def _close(self) -> None:
        self._migration.cancel()
        await self._scheduler.drain()
        await self._publisher.close()
        await self._store.close()

    async def _refresh(self, claim: Claim, owner: str) -> Failure | None:
        feed = claim.feed
        # Until a refresh has succeeded, a cached record can only have come from a caller's request.
        if not (feed or claim.refreshed) and await self._is_cached_feed(claim.url):
            feed = True
            await self._mark_feed(claim.url, True)
        options, caller = refresh_options(feed), refresh_caller(owner)
        (outcome,) = await self._resolver.records([claim.url], options, caller)
        if feed and isinstance(outcome, Resolved) and not is_feed(outcome):
            await self._mark_feed(claim.url, False)
        return outcome if isinstance(outcome, Failure) else None

    async def _is_cached_feed(self, url: str) -> bool:
        """A card is stored for every kind of request, so that is the entry to look at."""
        return is_feed(await self._resolver.cached(url, LookupOptions("card")))

    async def _mark_feed(self, url: str, feed: bool) -> None:
        with suppress(StoreDown):  # The next refresh comes to the same conclusion.
            await self._store.mark_feeds([url], feed)

    async def _migrate_to_mongodb(self) -> None:
        if mongodb_url(self._settings):  # pymongo is optional, so it is imported only when needed.
            from unfurld.frontends.watch.stores.migration import MigratingWatchStore

            assert isinstance(self._store, MigratingWatchStore)
            await self._store.migrate()
