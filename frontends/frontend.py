"""A frontend process. It builds the parts that serve HTTP, and starts, reloads and drains them."""

import logging
import socket
from collections.abc import Awaitable, Callable, Sequence
from functools import partial
from typing import Any

from tornado.httputil import HTTPMessageDelegate

from unfurld.frontends.access.api_keys import ApiKeyAuth
from unfurld.frontends.access.rate_limits import RateLimiter
from unfurld.frontends.access.secret_check import SecretCheck
from unfurld.frontends.access.signed_urls import Signer
from unfurld.frontends.config_checks import config_warnings
from unfurld.frontends.endpoints.embeds import EmbedEndpoints
from unfurld.frontends.endpoints.render_cache import RenderCache
from unfurld.frontends.resolve.lookup import Caller
from unfurld.frontends.resolve.service import ResolverService
from unfurld.frontends.router import Router
from unfurld.frontends.routes import build_routes
from unfurld.frontends.watch.service import WatchService
from unfurld.frontends.web.connection import ClientConnection
from unfurld.frontends.web.parser import HeadParser
from unfurld.frontends.web.request import Request
from unfurld.frontends.web.server import HttpServer
from unfurld.runtime.readiness import is_stopping
from unfurld.runtime.rundir import RunDir
from unfurld.settings import Settings
from unfurld.wire import MAX_WAIT_SECONDS

log = logging.getLogger(__name__)

_REPLY_CACHE_SHARE = 1 / 4  # Whole replies get this share of `api.ready_bytes`.


class Frontend:
    def __init__(
        self, settings: Settings, rundir: RunDir, sockets: Sequence[socket.socket]
    ) -> None:
        self._rundir = rundir
        self._resolver_service = ResolverService(settings, rundir)
        self._resolver = self._resolver_service.resolver
        self.commands: dict[str, Callable[..., Awaitable[Any]]] = {
            "purge": self._resolver.invalidator.purge
        }
        self._rate_limiter = RateLimiter(rundir)
        self._secret_check = SecretCheck(self._resolver_service.coffer, rundir.state)
        self._server = HttpServer(settings.api, sockets, self._handle)
        signer = Signer(settings.api, rundir.state)
        self._watch = WatchService(settings, rundir, self._resolver, signer, self._caller_of)
        self._configure(settings, signer)

    async def start(self) -> None:
        await self._resolver_service.start()
        await self._rate_limiter.apply(self._settings)
        await self._watch.start()
        self._check_secret()
        self._server.start()

    async def drain(self) -> None:
        await self._server.drain(MAX_WAIT_SECONDS + self._settings.fetch.deadline_seconds + 1)
        self._secret_check.stop()
        await self._watch.drain()
        await self._rate_limiter.close()
        await self._resolver_service.drain()

    async def apply(self, settings: Settings) -> None:
        await self._resolver_service.apply(settings)
        signer = Signer(settings.api, self._rundir.state)
        self._configure(settings, signer)
        self._check_secret()
        await self._rate_limiter.apply(settings)
        await self._watch.apply(settings, signer)

    def status(self) -> dict[str, Any]:
        status = self._resolver_service.status() | self._watch.status()
        status["connections"] = len(self._server.connections)
        status["ready_bytes"] = self._render_cache.used_bytes + self._router.reply_cache.used_bytes
        status["warnings"] = self._warnings + self._secret_check.warnings
        return status

    def _check_secret(self) -> None:
        """Only a configured secret is compared. `config_warnings` reports a missing one."""
        if self._settings.api.signing_secret:
            self._secret_check.start(self._signer.fingerprint)
        else:
            self._secret_check.stop()

    def _handle(self, client: ClientConnection, head: HeadParser) -> HTTPMessageDelegate | None:
        return self._router.handle(client, head)

    def _caller_of(self, request: Request) -> Caller:
        return self._auth.caller(request)

    def _configure(self, settings: Settings, signer: Signer) -> None:
        """Build the endpoints afresh, so that nothing rendered under old settings is served."""
        self._settings, self._server.settings = settings, settings.api
        self._signer = signer
        self._warnings = config_warnings(settings)
        for warning in self._warnings:
            log.warning("%s", warning)
        self._auth = auth = ApiKeyAuth(settings.api, signer, self._rate_limiter)
        reply_bytes = int(settings.api.ready_bytes * _REPLY_CACHE_SHARE)
        self._render_cache = RenderCache(settings.api.ready_bytes - reply_bytes)
        embeds = EmbedEndpoints(settings.api, self._resolver, auth, signer, self._render_cache)
        stopping = partial(is_stopping, self._rundir)
        routes = build_routes(settings, self._resolver, auth, embeds, self._watch.routes, stopping)
        self._router = Router(routes, auth, reply_bytes, log_requests=settings.log.access)
