"""Builds a resolver from its real parts, and starts, reloads and stops them together."""

from typing import Any

from unfurld.cache.coffer import Coffer
from unfurld.frontends.resolve.dispatcher import BrowserDispatcher, Dispatcher
from unfurld.frontends.resolve.invalidation import Invalidator
from unfurld.frontends.resolve.record_cache import RecordCache
from unfurld.frontends.resolve.resolver import Resolver
from unfurld.frontends.resolve.worker_connections import WorkerConnections
from unfurld.runtime.clock import Clock
from unfurld.runtime.rundir import RunDir
from unfurld.settings import Settings


class ResolverService:
    def __init__(self, settings: Settings, rundir: RunDir) -> None:
        clock = Clock()
        self.coffer = Coffer(settings, rundir)
        self._cache = RecordCache(settings, self.coffer, clock)
        self._dispatcher = Dispatcher(settings, WorkerConnections(rundir), clock)
        self._browsers = BrowserDispatcher(settings, WorkerConnections(rundir, "browser"), clock)
        invalidator = Invalidator(self.coffer, self._cache, clock)
        self.resolver = Resolver(
            settings, self._cache, invalidator, self._dispatcher, self._browsers, clock
        )

    async def start(self) -> None:
        self._dispatcher.start()
        self._browsers.start()
        await self.coffer.start()

    async def drain(self) -> None:
        self._dispatcher.close()
        self._browsers.close()
        await self.resolver.finish()
        await self.coffer.close()

    async def apply(self, settings: Settings) -> None:
        self.resolver.settings = self._dispatcher.settings = self._browsers.settings = settings
        self._cache.apply(settings)
        await self.coffer.apply(settings)

    def status(self) -> dict[str, Any]:
        return {
            "workers_seen": self._dispatcher.workers(),
            "browsers_seen": self._browsers.workers(),
            "waiting": self._dispatcher.waiting + self._browsers.waiting,
            "tiers": self.coffer.status(),
        }
