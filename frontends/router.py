"""The request router. It checks access, calls the path's handler and sends the result."""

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
from unfurld.frontends.web.connection import ClientConnection, Headers
from unfurld.frontends.web.formats import Format, error_format, error_reply
from unfurld.frontends.web.reply import Reply, serialise
from unfurld.frontends.web.request import Request
from unfurld.frontends.web.stream import Stream
from unfurld.metrics.names import FAILURES, REQUEST_TIME, REQUESTS, STATUS
from unfurld.runtime.tasks import BackgroundTasks

log = logging.getLogger(__name__)
access_log = logging.getLogger("unfurld.access")

PendingReply = Coroutine[Any, Any, Reply | Stream]

_MAX_ARGUMENTS = 200
_REQUEST_ID = re.compile(r"[\w.:-]{1,64}", re.ASCII)
_SCHEME_AND_HOST = re.compile(r"^https?://[^/]*")
_CORS_HEADERS = (
    "Access-Control-Allow-Origin: *\r\n"
    "Access-Control-Expose-Headers: ETag, Retry-After, X-Cache-Tier, X-Request-Id\r\n"
)


class Route(NamedTuple):
    # A handler returns a coroutine only if it must wait, so that a cache hit costs no task.
    handler: Callable[[Request], Reply | Stream | PendingReply]
    methods: tuple[str, ...] = ("GET",)
    needs_key: bool = True
    allows_xml: bool = False  # Whether errors are written as XML when `format=xml` is given.
    spec: Mapping[str, Any] | None = None  # The path item for the OpenAPI document.


class Router:
    def __init__(self) -> None:
        self._tasks = BackgroundTasks()
        self._id_prefix, self._id_counter = secrets.token_hex(6), itertools.count(1)

    def configure(self, routes: Mapping[str, Route], auth: ApiKeyAuth, log_requests: bool) -> None:
        self._routes, self._auth, self._log_requests = routes, auth, log_requests

    def handle(self, client: ClientConnection, method: str, target: str, headers: Headers) -> None:
        request = Request(client, method, target, headers)
        try:
            result = self._dispatch(request)
        except Exception as error:
            result = self._error_reply(request, error)
        if isinstance(result, Reply | Stream):
            self._send(request, result)
        else:
            self._tasks.start(self._send_when_done(request, result))

    def _dispatch(self, request: Request) -> Reply | Stream | PendingReply:
        if request.raw_arguments.count("&") > _MAX_ARGUMENTS:
            request.raw_arguments = ""  # Otherwise the error reply would decode them all.
            raise Failure(Cause.BAD_REQUEST, f"A request may have {_MAX_ARGUMENTS} arguments")
        if not (route := self._routes.get(request.path)):
            # Clients treat a redirect as a failure, so the path is normalised and served directly.
            request.path = _SCHEME_AND_HOST.sub("", request.path).rstrip("/") or "/"
            if not (route := self._routes.get(request.path)):
                raise Failure(Cause.NO_ROUTE, "There is no such endpoint; /openapi.json lists them")
        self._auth.origins.refuse_api_on_frame_host(request)
        method = request.method
        if method not in route.methods and not (method == "HEAD" and "GET" in route.methods):
            return _preflight_or_405(method, route)
        if route.needs_key:
            self._auth.authorise(request)
        return route.handler(request)

    async def _send_when_done(self, request: Request, pending: PendingReply) -> None:
        try:
            result = await pending
        except Exception as error:
            result = self._error_reply(request, error)
        self._send(request, result)

    def _error_reply(self, request: Request, error: Exception) -> Reply:
        if not isinstance(error, Failure):
            log.error("failed to answer %s", request.path, exc_info=error)
            error = Failure(Cause.INTERNAL, "Internal error; the server's log has the details")
        FAILURES.add(error.cause.value)
        if isinstance(error, CrossSiteFailure):
            return error_reply(error, Format())
        route = self._routes.get(request.path)
        url = request.urls[0] if request.raw_urls and not request.is_batch else None
        reply_format = error_format(request.arguments, bool(route and route.allows_xml))
        return error_reply(error, reply_format, url)

    def _send(self, request: Request, result: Reply | Stream) -> None:
        connection, auth = request.connection, self._auth
        request_id = request.headers.get("X-Request-Id")
        if not (request_id and _REQUEST_ID.fullmatch(request_id)):
            request_id = f"{self._id_prefix}-{next(self._id_counter):x}"
        headers = f"X-Request-Id: {request_id}\r\n{_CORS_HEADERS if auth.origins.cors else ''}"
        if isinstance(result, Reply):
            headers += connection.connection_header()
            status, head, body = serialise(result, request.headers, headers, auth.cache_scope)
            connection.respond(head if request.method == "HEAD" else head + body)
        else:
            status, body = 200, b""
            result.begin(headers)
            if request.method == "HEAD":
                result.close()
        milliseconds = (perf_counter() - request.started_at) * 1000
        REQUESTS.add()
        STATUS.add(str(status))
        REQUEST_TIME.record(milliseconds)
        if self._log_requests:
            # The query is left out because it holds the key. An unknown path might hold it too.
            access_log.info(
                "%s %s %s %d %dB %.1fms key=%s tier=%s id=%s",
                auth.client_address(request),
                request.method[:10],
                request.path if request.path in self._routes else "-",
                status,
                len(body),
                milliseconds,
                request.key_name or "-",
                (isinstance(result, Reply) and result.source) or "-",
                request_id,
            )


def _preflight_or_405(method: str, route: Route) -> Reply:
    allowed = ", ".join((*route.methods, "HEAD, OPTIONS" if "GET" in route.methods else "OPTIONS"))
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
