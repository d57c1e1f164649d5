"""Connects the watch store, publisher and endpoints to a frontend, and rebuilds them on reload."""

from collections.abc import Callable
from functools import partial
from typing import Any

from unfurld.frontends.access.signed_urls import Signer
from unfurld.frontends.resolve.lookup import Caller
from unfurld.frontends.resolve.resolver import Resolver
from unfurld.frontends.router import Route
from unfurld.frontends.watch.delivery.registry import ObserverRegistry
from unfurld.frontends.watch.endpoints import openapi
from unfurld.frontends.watch.endpoints.live import LiveEndpoint
from unfurld.frontends.watch.endpoints.watch import WatchEndpoint
from unfurld.frontends.watch.publishing.publisher import Publisher
from unfurld.frontends.watch.stores import mongodb_url, open_store
from unfurld.frontends.web.request import Request
from unfurld.runtime.rundir import RunDir
from unfurld.settings import Settings

_METHODS = "GET", "PUT", "DELETE"


class WatchService:
    def __init__(
        self,
        settings: Settings,
        rundir: RunDir,
        resolver: Resolver,
        signer: Signer,
        caller_of: Callable[[Request], Caller],
    ) -> None:
        self._settings, self._rundir = settings, rundir
        self._resolver, self._signer, self._caller_of = resolver, signer, caller_of
        self.routes = {  # The lambdas look the endpoints up late, since a reload replaces them.
            "/1/watch": Route(lambda r: self._watch.handle(r), _METHODS, spec=openapi.WATCH),
            "/1/live": Route(lambda r: self._live.subscribe(r), spec=openapi.LIVE),
        }

    async def start(self) -> None:
        self._open_store()
        self._create_endpoints()

    async def drain(self) -> None:
        self._live.close()
        await self._publisher.close()
        await self._store.close()

    async def apply(self, settings: Settings, signer: Signer) -> None:
        """End the streams if what they may show could differ. Their clients will reconnect."""
        before, self._settings, self._signer = self._settings, settings, signer
        if _relevant_settings(settings) == _relevant_settings(before):
            return
        self._live.close()
        store, publisher = self._store, self._publisher
        if mongodb_url(settings) != mongodb_url(before):
            self._open_store()
        self._create_endpoints()
        if store is not self._store:
            await publisher.close()
            await store.close()

    def status(self) -> dict[str, Any]:
        return {"live": self._live.status()}

    def _open_store(self) -> None:
        self._store = open_store(self._settings, self._rundir.state)
        self._publisher = Publisher(self._store, self._resolver, self._rundir)

    def _create_endpoints(self) -> None:
        settings, store = self._settings, self._store
        make_registry = partial(ObserverRegistry, settings, store, self._resolver, self._publisher)
        self._watch = WatchEndpoint(settings, store)
        self._live = LiveEndpoint(settings, self._signer, self._caller_of, make_registry)


def _relevant_settings(settings: Settings) -> tuple[object, ...]:
    policy = settings.allow_network, settings.fetch, settings.embeds
    return *policy, settings.api, settings.watch, mongodb_url(settings)
