"""From a request to its handler, and from the handler's result to the wire."""

import asyncio
import itertools
import logging
import re
import secrets
from collections.abc import Callable, Coroutine, Mapping
from time import perf_counter
from typing import Any, NamedTuple

from unfurld.errors import Cause, Failure
from unfurld.frontends.access.api_keys import ApiKeyAuth
from unfurld.frontends.access.origin_policy import CrossSiteFailure
from unfurld.frontends.web.formats import Format, error_format, error_reply
from unfurld.frontends.web.query import decode
from unfurld.frontends.web.reply import Reply, head_of, serialise
from unfurld.frontends.web.request import Request
from unfurld.frontends.web.stream import Stream
from unfurld.metrics.names import FAILURES, REQUEST_TIME, REQUESTS, STATUS

log = logging.getLogger(__name__)
access_log = logging.getLogger("unfurld.access")

Pending = Coroutine[Any, Any, Reply | Stream]
Handler = Callable[[Request], Reply | Stream | Pending]

_MOST_ARGUMENTS = 200
_REQUEST_ID = re.compile(r"[\w.:-]{1,64}", re.ASCII)
_ABSOLUTE_FORM = re.compile(r"^https?://[^/]*")
_CORS = (
    "Access-Control-Allow-Origin: *\r\n"
    "Access-Control-Expose-Headers: ETag, Retry-After, X-Cache-Tier, X-Request-Id\r\n"
)


class Route(NamedTuple):
    handler: Handler  # It returns or raises at once if it can, and a coroutine if it must wait.
    methods: tuple[str, ...] = ("GET",)
    keyed: bool = True
    xml: bool = False  # Errors follow `format=xml`.
    spec: Mapping[str, Any] | None = None  # The path's item in the OpenAPI document.


class Router:
    def __init__(self, gate: ApiKeyAuth) -> None:
        self.routes: dict[str, Route] = {}
        self.logging = False
        self._gate = gate
        self._tasks: set[asyncio.Task[None]] = set()
        self._id_prefix = secrets.token_hex(6)
        self._numbers = itertools.count(1)

    def handle(self, request: Request) -> None:
        try:
            result = self._dispatch(request)
        except Exception as error:
            result = self._failed(request, error)
        if isinstance(result, Reply | Stream):
            self._send(request, result)
        else:
            task = asyncio.get_running_loop().create_task(self._await(request, result))
            self._tasks.add(task)
            task.add_done_callback(self._tasks.discard)

    def _dispatch(self, request: Request) -> Reply | Stream | Pending:
        if request.options.count("&") > _MOST_ARGUMENTS:
            request.options = ""  # Or the error's own format would have them all decoded.
            raise Failure(Cause.BAD_REQUEST, f"A request may have {_MOST_ARGUMENTS} arguments")
        route = self.routes.get(request.path) or self._respell(request)
        method = request.method
        self._gate.origins.keep_frames_apart(request)
        if method not in route.methods and not (method == "HEAD" and "GET" in route.methods):
            return _other_method(method, route)
        if route.keyed:
            self._gate.origins.refuse_cross_site(request)
            self._gate.admit(request)
        return route.handler(request)

    def _respell(self, request: Request) -> Route:
        """Clients take a redirect for a failure, so near misses are served in place."""
        request.path = _ABSOLUTE_FORM.sub("", request.path).rstrip("/") or "/"
        if route := self.routes.get(request.path):
            return route
        raise Failure(Cause.NO_ROUTE, "There is no such endpoint; /openapi.json lists them")

    async def _await(self, request: Request, pending: Pending) -> None:
        try:
            result = await pending
        except Exception as error:
            result = self._failed(request, error)
        self._send(request, result)

    def _failed(self, request: Request, error: Exception) -> Reply:
        if not isinstance(error, Failure):
            log.error("failed to answer %s", request.path, exc_info=error)
            error = Failure(Cause.INTERNAL, "Internal error; the server's log has the details")
        FAILURES.add(error.cause.value)
        if isinstance(error, CrossSiteFailure):
            return error_reply(error, Format())
        route = self.routes.get(request.path)
        url = decode(request.raw_urls[0]) if request.raw_urls and not request.batch else None
        return error_reply(error, error_format(request.arguments, bool(route and route.xml)), url)

    def _send(self, request: Request, result: Reply | Stream) -> None:
        connection, gate = request.connection, self._gate
        request_id = request.headers.get("X-Request-Id")
        if not (request_id and _REQUEST_ID.fullmatch(request_id)):
            request_id = f"{self._id_prefix}-{next(self._numbers):x}"
        fields = f"X-Request-Id: {request_id}\r\n{_CORS if gate.origins.cors else ''}"
        if isinstance(result, Reply):
            fields += connection.persistence()
            status, head, body = serialise(result, request.headers, fields, gate.audience)
            connection.respond(head if request.method == "HEAD" else head + body)
        else:
            status, body = 200, b""
            fields += f"Content-Type: {result.content_type}\r\nCache-Control: no-store\r\n"
            result.begin(head_of(200, fields + "X-Accel-Buffering: no\r\nConnection: close\r\n"))
            if request.method == "HEAD":
                result.close()
        milliseconds = (perf_counter() - request.started) * 1000
        REQUESTS.add()
        STATUS.add(str(status))
        REQUEST_TIME.record(milliseconds)
        if self.logging:
            # The query holds the key, and an unknown path or method could hold anything.
            route = self.routes.get(request.path)
            access_log.info(
                "%s %s %s %d %dB %.1fms key=%s tier=%s id=%s",
                gate.address_of(request),
                request.method[:10],
                request.path if route else "-",
                status,
                len(body),
                milliseconds,
                request.key_name or "-",
                (isinstance(result, Reply) and result.source) or "-",
                request_id,
            )


def _other_method(method: str, route: Route) -> Reply:
    allowed = ", ".join((*route.methods, *["HEAD"] * ("GET" in route.methods), "OPTIONS"))
    if method != "OPTIONS":
        reply = error_reply(Failure(Cause.BAD_METHOD, f"Use one of {allowed}"), Format())
        reply.headers = {"Allow": allowed}
        return reply
    headers = {
        "Allow": allowed,
        "Access-Control-Allow-Methods": allowed,
        "Access-Control-Allow-Headers": "*",
        "Access-Control-Max-Age": "86400",
    }
    return Reply(b"", status=204, headers=headers)
