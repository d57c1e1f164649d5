"""Watching as a part of a frontend."""

from functools import partial
from typing import Any

from unfurld.frontends.access.signed_urls import Signer
from unfurld.frontends.resolve.resolver import Resolver
from unfurld.frontends.router import Route
from unfurld.frontends.watch import spec
from unfurld.frontends.watch.hub import Hub
from unfurld.frontends.watch.live import Live
from unfurld.frontends.watch.publisher import Publisher
from unfurld.frontends.watch.stores import mongodb_url, open_store
from unfurld.frontends.watch.watches import Watches
from unfurld.runtime.rundir import RunDir
from unfurld.settings import Settings


class WatchService:
    def __init__(
        self, settings: Settings, rundir: RunDir, resolver: Resolver, signer: Signer
    ) -> None:
        self._settings, self._rundir = settings, rundir
        self._resolver, self._signer = resolver, signer
        self.routes = {
            "/1/watch": Route(
                lambda request: self._watches.answer(request),
                ("GET", "PUT", "DELETE"),
                spec=spec.WATCH,
            ),
            "/1/live": Route(lambda request: self._live.subscribe(request), spec=spec.LIVE),
        }

    async def start(self) -> None:
        self._open_store()
        self._open_endpoints()

    async def drain(self) -> None:
        self._live.close()
        await self._publisher.close()
        await self._store.close()

    async def apply(self, settings: Settings, signer: Signer) -> None:
        """Streams end if what they may show could differ. Their clients come straight back."""
        before, self._settings, self._signer = self._settings, settings, signer
        if _terms(settings) == _terms(before):
            return
        self._live.close()
        store, publisher = self._store, self._publisher
        if mongodb_url(settings) != mongodb_url(before):
            self._open_store()
        self._open_endpoints()
        if store is not self._store:
            await publisher.close()
            await store.close()

    def status(self) -> dict[str, Any]:
        hub = self._live.hub
        live = {
            "subscribers": len(self._live.subscribers),
            "observers": sum(1 for _ in hub.observers) if hub else 0,
            "tailing": bool(hub and hub.following()),
            "fallbacks": hub.tail.fallbacks if hub and hub.tail else 0,
        }
        return {"live": live}

    def _open_store(self) -> None:
        self._store = open_store(self._settings, self._rundir.state)
        self._publisher = Publisher(self._store, self._resolver, self._rundir)

    def _open_endpoints(self) -> None:
        settings = self._settings
        make_hub = partial(Hub, settings, self._store, self._resolver, self._publisher)
        self._watches = Watches(settings, self._store)
        self._live = Live(settings, self._signer, make_hub)


def _terms(settings: Settings) -> tuple[object, ...]:
    policy = settings.allow_network, settings.fetch, settings.embeds
    return *policy, settings.api, settings.watch, mongodb_url(settings)
