"""The request router. It checks access, calls the path's handler and sends the result.

Tornado's `RuleRouter` finds each request's handler, which is an `HTTPMessageDelegate`. That costs
far less than a `RequestHandler`. Only a repeat of a reply from the render cache skips both.
"""

import asyncio
import itertools
import logging
import re
import secrets
from collections.abc import Callable, Coroutine, Mapping
from time import perf_counter, time
from typing import Any, NamedTuple, cast

from tornado.httputil import (
    HTTPHeaders,
    HTTPMessageDelegate,
    HTTPServerRequest,
    RequestStartLine,
    ResponseStartLine,
)
from tornado.routing import AnyMatches, PathMatches, Rule, RuleRouter

from unfurld.errors import Cause, Failure
from unfurld.frontends.access.api_keys import ApiKeyAuth
from unfurld.frontends.access.origin_policy import CrossSiteFailure
from unfurld.frontends.web.connection import ClientConnection
from unfurld.frontends.web.formats import Format, error_format, error_reply
from unfurld.frontends.web.parser import HeadParser
from unfurld.frontends.web.query import memoised
from unfurld.frontends.web.reply import Reply, serialise
from unfurld.frontends.web.reply_cache import CachedReply, ReplyCache, ReplyKey, end_of_second
from unfurld.frontends.web.request import (
    MAX_ARGUMENTS,
    Request,
    TargetParts,
    has_too_many_arguments,
    split_target,
)
from unfurld.frontends.web.stream import Stream
from unfurld.metrics.names import FAILURES, REQUEST_TIME, REQUESTS, STATUS

log = logging.getLogger(__name__)
access_log = logging.getLogger("unfurld.access")

PendingReply = Coroutine[Any, Any, Reply | Stream]

_is_plain_id = re.compile(r"[\w.:-]{1,64}", re.ASCII).fullmatch
_CORS_HEADERS = (
    "Access-Control-Allow-Origin: *\r\n"
    "Access-Control-Expose-Headers: ETag, Retry-After, X-Cache-Tier, X-Error-Cause, "
    "X-Request-Id\r\n"
)
_STATUS_LABELS = {status: str(status) for status in range(100, 600)}
# Rules match only the path. Tornado is not given the query or the client's headers, because it
# would parse them a second time, and would refuse a request that has no Host header.
_ROUTING_HEADERS = HTTPHeaders(Host="localhost")

_waiting: dict[_RouteHandler, asyncio.Task[None]] = {}  # asyncio holds its tasks only weakly.


class Route(NamedTuple):
    # A handler returns a coroutine only if it must wait, so that a cache hit costs no task.
    handler: Callable[[Request], Reply | Stream | PendingReply]
    methods: tuple[str, ...] = ("GET",)
    needs_key: bool = True
    allows_xml: bool = False  # Whether errors are written as XML when `format=xml` is given.
    spec: Mapping[str, Any] | None = None  # The path item for the OpenAPI document.
    max_body_bytes: int = 0  # With 0, a request's body is read and discarded.
    format_class: type[Format] = Format  # This encodes errors as the route's clients expect them.


class Router(RuleRouter):
    """A reload builds a new router, so a request keeps the settings that it began with."""

    def __init__(
        self, routes: Mapping[str, Route], auth: ApiKeyAuth, cache_bytes: int, log_requests: bool
    ) -> None:
        rules = [Rule(PathMatches(re.escape(path)), route) for path, route in routes.items()]
        super().__init__([*rules, Rule(AnyMatches(), None)])
        self.reply_cache = ReplyCache(cache_bytes)
        self._routes, self._auth, self._log_requests = routes, auth, log_requests
        self._cors_headers = _CORS_HEADERS if auth.origins.cors else ""
        self._id_prefix, self._id_counter = secrets.token_hex(6), itertools.count(1)

    def handle(self, client: ClientConnection, head: HeadParser) -> HTTPMessageDelegate | None:
        """Repeat a cached reply, or else return the request's handler."""
        headers, method = head.headers, head.method
        key = (
            head.target,
            headers.get("If-None-Match", ""),
            headers.get("Accept-Encoding", ""),
            headers.get("Authorization", ""),
            headers.get("X-Api-Key", ""),
        )
        cached = self.reply_cache.get(key)
        target = cached.target if cached else split_target(head.target)
        request = Request(*target, client, method, headers, perf_counter())
        if cached and method == "GET" and not head.has_body and self._may_repeat(request, cached):
            self._send(request, cached.status, cached.head, cached.body, cached.source)
            return None
        line, routed = _routing_request(request.path, method)
        handler = cast(_RouteHandler, self.find_handler(routed))
        handler.request, handler.target, handler.reply_key = request, target, key
        handler.headers_received(line, routed.headers)
        return handler

    def get_target_delegate(
        self, target: Route | None, request: HTTPServerRequest, **target_params: Any
    ) -> HTTPMessageDelegate:
        return _RouteHandler(self, target)

    def authorise(self, request: Request, needs_key: bool) -> None:
        """Every request comes through here, whether or not its reply is cached."""
        self._auth.origins.refuse_api_on_frame_host(request)
        if needs_key:
            self._auth.authorise(request)
        request.authorised = True

    def send_reply(
        self, request: Request, reply: Reply, target: TargetParts, key: ReplyKey
    ) -> None:
        scope, vary = ("public", ()) if reply.public else self._auth.cache_policy(request)
        status, head, body = serialise(reply, request.headers, scope, vary)
        head += self._cors_headers
        if reply.repeat and request.method == "GET":
            serialised = status, head, body, reply.source
            cached = CachedReply(
                target, request.key_name, request.origin, *serialised, reply.repeat, end_of_second()
            )
            self.reply_cache.put(key, cached)
        self._send(request, status, head, b"" if request.method == "HEAD" else body, reply.source)

    def send_stream(self, request: Request, stream: Stream) -> None:
        request_id = self._request_id(request)
        stream.begin(f"X-Request-Id: {request_id}\r\n{self._cors_headers}")
        if request.method == "HEAD":
            stream.close()
        self._record(request, request_id, 200, 0, "")

    def _may_repeat(self, request: Request, cached: CachedReply) -> bool:
        if not 0 < cached.expires_at - time() <= 1:  # The clock may also have been set back.
            return False
        try:
            if cached.origin and cached.origin != self._auth.requested_origin(request):
                return False
            self.authorise(request, self._routes[request.path].needs_key)
        except Failure:  # A refusal is not charged, so the handler can check again and report it.
            return False
        return request.key_name == cached.key_name and cached.repeat()

    def _send(self, request: Request, status: int, head: str, body: bytes, source: str) -> None:
        client, request_id = request.connection, self._request_id(request)
        end = "Connection: close\r\n" if client.close_after_reply else client.connection_header
        client.respond(f"{head}X-Request-Id: {request_id}\r\n{end}\r\n".encode("latin-1") + body)
        self._record(request, request_id, status, len(body), source)

    def _request_id(self, request: Request) -> str:
        given = request.headers.get("X-Request-Id")
        if given and _is_plain_id(given):
            return given
        return f"{self._id_prefix}-{next(self._id_counter):x}"

    def _record(
        self, request: Request, request_id: str, status: int, size: int, source: str
    ) -> None:
        milliseconds = (perf_counter() - request.started_at) * 1000
        REQUESTS.add()
        STATUS.add(_STATUS_LABELS[status])
        REQUEST_TIME.record(milliseconds)
        if self._log_requests:
            # The query is left out because it may hold the key. So might an unknown path.
            access_log.info(
                "%s %s %s %d %dB %.1fms key=%s tier=%s id=%s",
                self._auth.client_address(request),
                request.method,
                request.path if request.path in self._routes else "-",
                status,
                size,
                milliseconds,
                request.key_name or "-",
                source or "-",
                request_id,
            )


class _RouteHandler(HTTPMessageDelegate):
    """Serves one request. Access is checked first, so that a refused body is never kept."""

    request: Request
    target: TargetParts
    reply_key: ReplyKey

    def __init__(self, router: Router, route: Route | None) -> None:
        self._router, self._route = router, route
        self._early_reply: Reply | None = None
        self._body: bytearray | None = None

    def headers_received(
        self, start_line: RequestStartLine | ResponseStartLine, headers: HTTPHeaders
    ) -> None:
        try:
            self._early_reply = self._check(self.request)
        except Exception as error:
            self._early_reply = self._error_reply(error)

    def data_received(self, chunk: bytes) -> None:
        if self._body is not None:
            self._body += chunk

    def finish(self) -> None:
        if self._body:
            self.request.body, self._body = bytes(self._body), None
        try:
            result = self._early_reply or cast(Route, self._route).handler(self.request)
        except Exception as error:
            result = self._error_reply(error)
        if isinstance(result, (Reply, Stream)):
            self._send(result)
        else:
            _waiting[self] = self.request.connection.loop.create_task(self._send_when_done(result))

    def _check(self, request: Request) -> Reply | None:
        """Return a reply if the request is not for the route's own handler."""
        route, method = self._route, request.method
        if has_too_many_arguments(request.raw_arguments):
            raise Failure(Cause.BAD_REQUEST, f"A request may have {MAX_ARGUMENTS} arguments")
        if route is None:
            raise Failure(Cause.NO_ROUTE, "There is no such endpoint; /openapi.json lists them")
        allowed = method in route.methods or (method == "HEAD" and "GET" in route.methods)
        if not request.authorised:
            self._router.authorise(request, route.needs_key and allowed)
        if not allowed:
            return _preflight_or_405(method, route)
        if route.max_body_bytes:
            request.connection.max_body_bytes, self._body = route.max_body_bytes, bytearray()
        return None

    async def _send_when_done(self, pending: PendingReply) -> None:
        try:
            result = await pending
        except Exception as error:
            result = self._error_reply(error)
        finally:
            del _waiting[self]
        self._send(result)

    def _send(self, result: Reply | Stream) -> None:
        if isinstance(result, Reply):
            self._router.send_reply(self.request, result, self.target, self.reply_key)
        else:
            self._router.send_stream(self.request, result)

    def _error_reply(self, error: Exception) -> Reply:
        request, route = self.request, self._route
        if not isinstance(error, Failure):
            log.error("failed to answer %s", request.path, exc_info=error)
            error = Failure(Cause.INTERNAL, "Internal error; the server's log has the details")
        FAILURES.add(error.cause.value)
        url = request.urls[0] if request.raw_urls and not request.is_batch else None
        allows_xml = bool(route and route.allows_xml)
        format_class = route.format_class if route else Format
        if isinstance(error, CrossSiteFailure):
            return error_reply(error, format_class.choose("", ""), url)
        return error_reply(error, error_format(request.arguments, allows_xml, format_class), url)


@memoised
def _routing_request(path: str, method: str) -> tuple[RequestStartLine, HTTPServerRequest]:
    """Tornado's rules only read this request, and building it is slow, so requests share it."""
    line = RequestStartLine(method, path, "HTTP/1.1")
    return line, HTTPServerRequest(start_line=line, headers=_ROUTING_HEADERS)


def _preflight_or_405(method: str, route: Route) -> Reply:
    allowed = ", ".join((*route.methods, "HEAD, OPTIONS" if "GET" in route.methods else "OPTIONS"))
    if method != "OPTIONS":
        reply = error_reply(Failure(Cause.BAD_METHOD, f"Use one of {allowed}"), Format())
        reply.headers = {**(reply.headers or {}), "Allow": allowed}
        return reply
    headers = {
        "Allow": allowed,
        "Access-Control-Allow-Methods": allowed,
        "Access-Control-Allow-Headers": "*, Authorization",  # The wildcard does not cover it.
        "Access-Control-Max-Age": "86400",
    }
    return Reply(b"", status=204, headers=headers)
