"""The admin port's HTTP server. It runs in the supervisor, and uses the control sockets."""

import asyncio
import json
import re
import socket
from collections.abc import Awaitable, Callable, Hashable
from contextlib import suppress
from typing import Any

from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4, generate_latest
from tornado.httpserver import HTTPServer
from tornado.web import Application, RequestHandler

from unfurld.errors import Failure, OperatorError
from unfurld.metrics.interval import Snapshot
from unfurld.metrics.prometheus import BoxCollector
from unfurld.ops.process.control_client import ROLES, ControlClient, FarmProcess, status_report
from unfurld.runtime.rundir import RunDir
from unfurld.settings import Settings
from unfurld.urls import host_of

_MAX_BODY_BYTES = 65_536
_ANSWER_SECONDS = 2
# No website can register these names, so they are safe from DNS rebinding.
_PRIVATE_NAME = re.compile(r"[\d.]+|\[.*]|[^.]*|.+\.(?:localhost|local|internal|svc)")

Answer = tuple[int, dict[str, Any] | bytes]


class AdminServer:
    def __init__(self, settings: Settings, rundir: RunDir, is_serving: Callable[[], bool]) -> None:
        self._rundir, self._client, self._is_serving = rundir, ControlClient(rundir), is_serving
        self._names = {name.lower() for name in (settings.admin_host, *settings.admin_names)}
        self._collector = BoxCollector()
        self._routes: dict[str, tuple[str, Callable[[RequestHandler], Awaitable[Answer]]]] = {
            "/metrics": ("GET", self._metrics),
            "/status": ("GET", self._status),
            "/live": ("GET", self._live),
            "/ready": ("GET", self._ready),
            "/purge": ("POST", self._purge),
        }

    def start(self, listeners: list[socket.socket]) -> None:
        """Serve until the process ends, so that liveness probes still pass during a drain."""
        # The access log is off, since probes and scrapes would fill it.
        routes: Any = [(".*", _Handler, {"answer": self._answer})]
        application = Application(routes, log_function=lambda _: None)
        HTTPServer(application, max_body_size=_MAX_BODY_BYTES).add_sockets(listeners)

    async def _answer(self, handler: RequestHandler) -> Answer:
        request = handler.request
        if "Origin" in request.headers or request.headers.get("Sec-Fetch-Site", "none") != "none":
            return 403, {"error": "A web page may not use the admin port"}
        host = host_of("http://" + request.host.lower())
        if not (_PRIVATE_NAME.fullmatch(host) or host in self._names):
            return 403, {"error": "To use this host name, list it in the setting admin_names"}
        if request.path not in self._routes:
            return 404, {"error": f"The admin port has {', '.join(self._routes)}"}
        method, answer = self._routes[request.path]
        if (request.method or "").replace("HEAD", "GET") != method:
            handler.set_header("Allow", method)
            return 405, {"error": f"Use {method}"}
        try:
            return await answer(handler)
        except Failure as failure:
            return failure.status, {"error": failure.message}
        except OperatorError as error:
            return 503, {"error": str(error)}

    async def _metrics(self, _: RequestHandler) -> Answer:
        processes = [FarmProcess(role, pid) for role in ROLES for pid in self._rundir.pids(role)]
        found = await asyncio.gather(*(self._ask(process, "metrics") for process in processes))
        snapshots: dict[Hashable, Snapshot | None] = dict(zip(processes, found, strict=True))
        self._collector.update(snapshots)
        return 200, generate_latest(self._collector)

    async def _ask(self, process: FarmProcess, command: str) -> Any:
        with suppress(OperatorError):
            return await self._client.ask(process, command, wait_seconds=_ANSWER_SECONDS)
        return None

    async def _status(self, _: RequestHandler) -> Answer:
        return 200, status_report(await self._client.statuses())

    async def _live(self, _: RequestHandler) -> Answer:
        """The supervisor replaces every other process itself, so only its own health matters."""
        return 200, {"status": "ok"}

    async def _ready(self, _: RequestHandler) -> Answer:
        frontends = [FarmProcess("frontend", pid) for pid in self._rundir.pids("frontend")]
        # One frontend that has a worker is enough, so a frozen one is not waited for.
        for answer in asyncio.as_completed([self._ask(each, "status") for each in frontends]):
            if (status := await answer) and status["workers_seen"] and self._is_serving():
                return 200, {"status": "ok"}
        return 503, {"error": "The farm is starting or stopping, or has no frontend or no worker"}

    async def _purge(self, handler: RequestHandler) -> Answer:
        # With other arguments, the URL's own query was not encoded, and a part of it is missing.
        if not (url := handler.get_argument("url", "")) or len(handler.request.arguments) > 1:
            return 400, {"error": "Give the URL to purge as url=, percent-encoded"}
        return 200, {"purged": await self._client.purge(url)}


class _Handler(RequestHandler):
    def initialize(self, answer: Callable[[RequestHandler], Awaitable[Answer]]) -> None:
        self._answer = answer

    async def prepare(self) -> None:
        status, body = await self._answer(self)
        self.set_status(status)
        if isinstance(body, bytes):
            self.set_header("Content-Type", CONTENT_TYPE_PLAIN_0_0_4)
        else:
            self.set_header("Content-Type", "application/json")
            body = json.dumps(body).encode() + b"\n"
        await self.finish(body)
