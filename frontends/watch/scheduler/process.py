"""The scheduler's process. It refreshes through a resolver of its own, as a frontend would."""

import asyncio
import logging
from typing import Any

from unfurld.errors import Failure
from unfurld.frontends.resolve.lookup import LookupOptions
from unfurld.frontends.resolve.service import ResolverService
from unfurld.frontends.watch.publisher import Publisher
from unfurld.frontends.watch.scheduler.loop import Scheduler
from unfurld.frontends.watch.stores import mongodb_url, move_watches, open_store
from unfurld.frontends.watch.stores.base import StoreDown
from unfurld.frontends.watch.stores.sqlite import SQLiteWatchStore
from unfurld.runtime import control
from unfurld.runtime.rundir import RunDir
from unfurld.settings import Settings

log = logging.getLogger(__name__)

_MOVE_AGAIN_SECONDS = 5
_REFRESH = LookupOptions("article", background=True)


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
        resolver = self._resolver
        self._store = open_store(self._settings, self._rundir.state)
        self._publisher = Publisher(self._store, resolver, self._rundir)
        self._scheduler = Scheduler(
            self._settings, self._store, self._refresh, ready=lambda: resolver.ready
        )
        self._scheduler.start()
        self._moving = asyncio.create_task(self._move_local_watches())

    async def _close(self) -> None:
        self._moving.cancel()
        await self._scheduler.drain()
        await self._publisher.close()
        await self._store.close()

    async def _refresh(self, url: str) -> Failure | None:
        (outcome,) = await self._resolver.records([url], _REFRESH)
        return outcome if isinstance(outcome, Failure) else None

    async def _move_local_watches(self) -> None:
        """It goes on looking, since a frontend may still be writing under the old settings."""
        if not mongodb_url(self._settings):
            return
        local = SQLiteWatchStore(self._rundir.state)
        try:
            while local.exists:
                try:
                    if count := await move_watches(local, self._store, await local.owners()):
                        log.info("Moved %d watches from SQLite to MongoDB", count)
                except StoreDown as error:
                    log.warning("Watches have yet to move to MongoDB: %s", error.reason)
                await asyncio.sleep(_MOVE_AGAIN_SECONDS)
        finally:
            await local.close()
