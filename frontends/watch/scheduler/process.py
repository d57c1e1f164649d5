"""The scheduler's process. It has its own resolver, so refreshes are cached like any fetch."""

import asyncio
import logging
from typing import Any

from unfurld.errors import Failure
from unfurld.frontends.resolve.lookup import LookupOptions
from unfurld.frontends.resolve.service import ResolverService
from unfurld.frontends.watch.publishing.publisher import Publisher
from unfurld.frontends.watch.publishing.snapshots import WATCHES
from unfurld.frontends.watch.scheduler.loop import Scheduler
from unfurld.frontends.watch.stores import mongodb_url, open_store
from unfurld.frontends.watch.stores.base import StoreDown
from unfurld.frontends.watch.stores.sqlite import SQLiteWatchStore
from unfurld.runtime import control
from unfurld.runtime.rundir import RunDir
from unfurld.settings import Settings

log = logging.getLogger(__name__)

_MIGRATION_RETRY_SECONDS = 5
_REFRESH = LookupOptions("article", background=True, obey_robots=True)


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
        self._scheduler = Scheduler(settings, self._store, self._refresh, lambda: resolver.ready)
        self._migration = asyncio.create_task(self._migrate_to_mongodb())

    async def _close(self) -> None:
        self._migration.cancel()
        await self._scheduler.drain()
        await self._publisher.close()
        await self._store.close()

    async def _refresh(self, url: str) -> Failure | None:
        (outcome,) = await self._resolver.records([url], _REFRESH, WATCHES)
        return outcome if isinstance(outcome, Failure) else None

    async def _migrate_to_mongodb(self) -> None:
        """It keeps checking, because a frontend with the old settings may still write to SQLite."""
        if not mongodb_url(self._settings):
            return
        local = SQLiteWatchStore(self._rundir.state)
        try:
            while local.exists:
                try:
                    if count := await self._move_watches(local):
                        log.info("Moved %d watches from SQLite to MongoDB", count)
                except StoreDown as error:
                    log.warning("Watches have yet to move to MongoDB: %s", error.reason)
                await asyncio.sleep(_MIGRATION_RETRY_SECONDS)
        finally:
            await local.close()

    async def _move_watches(self, source: SQLiteWatchStore) -> int:
        """Each watch is copied before it is deleted, so an interrupted move can be repeated."""
        count, target = 0, self._store
        for owner in await source.owners():
            while watches := await source.list_watches(owner, "", 100):
                for watch in watches:
                    if not await target.get(owner, watch.url):
                        await target.put(owner, watch, quota=None)
                    await source.delete(owner, watch.url)
                count += len(watches)
        return count
