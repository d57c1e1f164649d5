"""A frontend process: its parts, and their life."""

import socket
from collections.abc import Awaitable, Callable, Mapping, Sequence
from typing import Any, Protocol

from unfurld.frontends import playground
from unfurld.frontends.access.gate import Gate
from unfurld.frontends.access.limits import Limits
from unfurld.frontends.access.signing import Signer
from unfurld.frontends.endpoints.display import Display
from unfurld.frontends.endpoints.embeds import Embeds
from unfurld.frontends.endpoints.services import Services
from unfurld.frontends.resolver import Resolver
from unfurld.frontends.routes import api_routes
from unfurld.frontends.watching.part import Watching
from unfurld.frontends.web.router import Handler, Route, Router
from unfurld.frontends.web.server import Server
from unfurld.rundir import RunDir
from unfurld.settings import Settings


class Part(Protocol):
    """Something that adds routes and has a life of its own."""

    async def start(self) -> None: ...

    async def drain(self) -> None: ...

    async def apply(self, settings: Settings) -> None: ...

    def status(self) -> dict[str, Any]: ...


class Frontend:
    def __init__(
        self, settings: Settings, rundir: RunDir, sockets: Sequence[socket.socket]
    ) -> None:
        self.rundir = rundir
        self.resolver = Resolver(settings, rundir)
        self.commands: dict[str, Callable[..., Awaitable[Any]]] = {"purge": self.resolver.purge}
        self._limits = Limits(rundir)
        self.gate = Gate(self._limits)
        self._router = Router(self.gate)
        self._server = Server(settings.api, sockets, self._router.handle)
        self._configure(settings)
        self._router.routes |= api_routes(self, self._router.routes)
        playground.install(self)
        self._parts: list[Part] = [Watching(self)]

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
        await self.resolver.start()
        await self._limits.apply(self.settings)
        for part in self._parts:
            await part.start()
        self._server.start()

    async def drain(self) -> None:
        await self._server.drain(self.settings.fetch.deadline_seconds + 1)
        for part in self._parts:
            await part.drain()
        await self._limits.close()
        await self.resolver.drain()

    async def apply(self, settings: Settings) -> None:
        await self.resolver.apply(settings)
        self._configure(settings)
        await self._limits.apply(settings)
        for part in self._parts:
            await part.apply(settings)

    def status(self) -> dict[str, Any]:
        status = self.resolver.status()
        for part in self._parts:
            status |= part.status()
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
        self.embeds = Embeds(settings.api, self.resolver, self.signer)
        self.display = Display(settings.api, self.resolver, self.gate)
        self.services = Services(settings.embeds)
