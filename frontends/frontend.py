"""A frontend process: its parts, and their life."""

import socket
from collections.abc import Awaitable, Callable, Mapping, Sequence
from typing import Any

from unfurld.frontends import playground
from unfurld.frontends.access.api_keys import ApiKeyAuth
from unfurld.frontends.access.rate_limits import RateLimiter
from unfurld.frontends.access.signed_urls import Signer
from unfurld.frontends.endpoints.display import DisplayEndpoint
from unfurld.frontends.endpoints.embeds import EmbedEndpoints
from unfurld.frontends.endpoints.services import ServicesEndpoint
from unfurld.frontends.resolve.service import ResolverService
from unfurld.frontends.router import Handler, Route, Router
from unfurld.frontends.routes import api_routes
from unfurld.frontends.watch.service import WatchService
from unfurld.frontends.web.server import Server
from unfurld.runtime.rundir import RunDir
from unfurld.settings import Settings


class Frontend:
    def __init__(
        self, settings: Settings, rundir: RunDir, sockets: Sequence[socket.socket]
    ) -> None:
        self.rundir = rundir
        self._resolver_service = ResolverService(settings, rundir)
        self.resolver = self._resolver_service.resolver
        self.commands: dict[str, Callable[..., Awaitable[Any]]] = {
            "purge": self.resolver.invalidator.purge
        }
        self._limits = RateLimiter(rundir)
        self.gate = ApiKeyAuth(self._limits)
        self._router = Router(self.gate)
        self._server = Server(settings.api, sockets, self._router.handle)
        self._configure(settings)
        self._router.routes |= api_routes(self, self._router.routes)
        playground.install(self)
        self._watch = WatchService(settings, rundir, self.resolver, self.signer)
        self._router.routes |= self._watch.routes

    def add_route(
        self,
        path: str,
        methods: Sequence[str],
        handler: Handler,
        keyed: bool = True,
        spec: Mapping[str, Any] | None = None,
    ) -> None:
        """`spec` is the path's item in the OpenAPI document."""
        self._router.routes[path] = Route(handler, tuple(methods), keyed, spec=spec)

    async def start(self) -> None:
        await self._resolver_service.start()
        await self._limits.apply(self.settings)
        await self._watch.start()
        self._server.start()

    async def drain(self) -> None:
        await self._server.drain(self.settings.fetch.deadline_seconds + 1)
        await self._watch.drain()
        await self._limits.close()
        await self._resolver_service.drain()

    async def apply(self, settings: Settings) -> None:
        await self._resolver_service.apply(settings)
        self._configure(settings)
        await self._limits.apply(settings)
        await self._watch.apply(settings, self.signer)

    def status(self) -> dict[str, Any]:
        status = self._resolver_service.status()
        status |= self._watch.status()
        return status | {
            "connections": len(self._server.connections),
            "ready_bytes": self.embeds.ready.bytes,
        }

    def _configure(self, settings: Settings) -> None:
        self.signer = Signer(settings.api, self.rundir.state)
        self.settings = settings
        self.gate.apply(settings.api, self.signer)
        self._server.settings = settings.api
        self._router.logging = settings.log.access
        self.embeds = EmbedEndpoints(settings.api, self.resolver, self.signer)
        self.display = DisplayEndpoint(settings.api, self.resolver, self.gate)
        self.services = ServicesEndpoint(settings.embeds)
