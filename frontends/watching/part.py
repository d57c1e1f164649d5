"""Watching as a part of a frontend."""

from functools import partial
from typing import TYPE_CHECKING, Any

from unfurld.cache.watches import mongodb_url, open_store
from unfurld.frontends.watching import spec
from unfurld.frontends.watching.hub import Hub
from unfurld.frontends.watching.live import Live
from unfurld.frontends.watching.publisher import Publisher
from unfurld.frontends.watching.watches import Watches
from unfurld.settings import Settings

if TYPE_CHECKING:
    from unfurld.frontends.frontend import Frontend


class Watching:
    def __init__(self, frontend: "Frontend") -> None:
        self._frontend, self._settings = frontend, frontend.settings
        frontend.add_route(
            "/1/watch",
            ("GET", "PUT", "DELETE"),
            lambda request: self._watches.answer(request),
            spec=spec.WATCH,
        )
        frontend.add_route(
            "/1/live", ("GET",), lambda request: self._live.subscribe(request), spec=spec.LIVE
        )

    async def start(self) -> None:
        self._open_store()
        self._open_endpoints()

    async def drain(self) -> None:
        self._live.close()
        await self._publisher.close()
        await self._store.close()

    async def apply(self, settings: Settings) -> None:
        """Streams end if what they may show could differ. Their clients come straight back."""
        before, self._settings = self._settings, settings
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
        frontend = self._frontend
        self._store = open_store(self._settings, frontend.rundir.state)
        self._publisher = Publisher(self._store, frontend.resolver, frontend.rundir)

    def _open_endpoints(self) -> None:
        settings, frontend = self._settings, self._frontend
        make_hub = partial(Hub, settings, self._store, frontend.resolver, self._publisher)
        self._watches = Watches(settings, self._store)
        self._live = Live(settings, frontend.signer, make_hub)


def _terms(settings: Settings) -> tuple[object, ...]:
    policy = settings.allow_network, settings.fetch, settings.embeds
    return *policy, settings.api, settings.watch, mongodb_url(settings)
