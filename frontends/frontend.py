"""A frontend process: the table of routes, and the life of the parts behind them."""

import socket
from collections.abc import Awaitable, Callable, Mapping, Sequence
from typing import Any

from unfurld.errors import Cause, Failure
from unfurld.frontends.access.gate import Gate
from unfurld.frontends.access.limits import Limits
from unfurld.frontends.access.signing import Signer
from unfurld.frontends.endpoints.embeds import Embeds
from unfurld.frontends.render.options import Endpoint
from unfurld.frontends.resolver import Resolver
from unfurld.frontends.web.reply import Reply, json_reply
from unfurld.frontends.web.request import Request
from unfurld.frontends.web.router import Handler, Route, Router
from unfurld.frontends.web.server import Server
from unfurld.rundir import RunDir
from unfurld.settings import Settings


class Frontend:
    def __init__(
        self, settings: Settings, rundir: RunDir, sockets: Sequence[socket.socket]
    ) -> None:
        self.rundir = rundir
        self.resolver = Resolver(settings, rundir)
        self.commands: dict[str, Callable[..., Awaitable[Any]]] = {"purge": self.resolver.purge}
        self._limits = Limits(rundir.folder)
        self.gate = Gate(settings.api, self._limits)
        self._router = Router(self.gate)
        self._server = Server(settings.api, sockets, self._router.handle)
        self._configure(settings)
        self._router.routes |= {
            "/1/oembed": self._embeds_route("oembed"),
            "/v1/api/oembed": self._embeds_route("oembed"),
            "/oembed/api/v1": self._embeds_route("oembed"),
            "/1/extract": self._embeds_route("extract"),
            "/1/preview": self._embeds_route("preview"),
            "/1/objectify": self._embeds_route("objectify"),
            "/2/objectify": self._embeds_route("objectify"),
            "/health": Route(self._health, keyed=False),
        }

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
        self._server.start()

    async def drain(self) -> None:
        await self._server.drain(self.settings.fetch.deadline_seconds + 1)
        await self._limits.close()
        await self.resolver.drain()

    async def apply(self, settings: Settings) -> None:
        await self.resolver.apply(settings)
        self._configure(settings)
        await self._limits.apply(settings)

    def status(self) -> dict[str, Any]:
        return self.resolver.status() | {
            "connections": len(self._server.connections),
            "ready_bytes": self._embeds.ready.bytes,
        }

    def _configure(self, settings: Settings) -> None:
        self.signer = Signer(settings.api, self.rundir.state)
        self.settings = settings
        self.gate.apply(settings.api)
        self._server.settings = settings.api
        self._router.logging = settings.log.access
        self._embeds = Embeds(settings.api, self.resolver, self.signer)

    def _embeds_route(self, endpoint: Endpoint) -> Route:
        return Route(
            lambda request: self._embeds.answer(endpoint, request), xml=endpoint == "oembed"
        )

    def _health(self, _: Request) -> Reply:
        if not self.resolver.ready:
            raise Failure(Cause.UNAVAILABLE, "No worker is running")
        return json_reply({"status": "ok"})
