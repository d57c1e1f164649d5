"""Answers a page's requests through the worker's HTTP client, which is the browser's only way out.

Redirects go back to the browser, which asks again, so every hop passes the SSRF guard by itself.
"""

import re
from collections.abc import Awaitable
from contextlib import closing, suppress
from typing import Protocol

from unfurld.errors import Cause, Failure
from unfurld.metrics.names import BLOCKED_REQUESTS
from unfurld.settings import Settings
from unfurld.urls import host_of, web_url
from unfurld.workers.browser.messages import PageRequest, PageResponse
from unfurld.workers.fetch.client import HttpClient
from unfurld.workers.fetch.download import Download
from unfurld.workers.queueing.ticket import Ticket

_METHODS = "GET", "HEAD", "POST", "OPTIONS"  # No page needs PUT or DELETE in order to be drawn.
# Other types, such as beacons, prefetches, event streams and media, never add to what is read.
_CONTENT_TYPES = frozenset(("Document", "Script", "XHR", "Fetch", "Preflight", "Other"))
_APPEARANCE_TYPES = frozenset(("Stylesheet", "Image", "Font"))
# The HTTP client sets these itself.
_DROPPED_REQUEST_HEADERS = "user-agent", "accept-encoding", "content-length"
# The first three describe the body before we decompressed it. The last would start a download.
_DROPPED_RESPONSE_HEADERS = (
    b"content-encoding:",
    b"content-length:",
    b"transfer-encoding:",
    b"content-disposition:",
)
# A sandboxed document cannot open a pop-up, a dialog, a download or another application.
_SANDBOX = b"Content-Security-Policy: sandbox allow-scripts allow-same-origin allow-forms"
# This saves the cost of refusing each image and font by itself.
_NO_IMAGES = b"Content-Security-Policy: img-src data: blob:; font-src data:; media-src 'none'"
# Bundlers stop if a style sheet fails to load, so the page is given an empty one.
_NO_STYLE = PageResponse(200, [b"Content-Type: text/css", b"Access-Control-Allow-Origin: *"])
_HEADER_LINE = re.compile(rb"[\w!#$%&'*+.^`|~-]+:[^\0\r\n]*\r?\n")
_CHARSET = re.compile(r'charset="?[\w.:-]+"?', re.IGNORECASE | re.ASCII)
_STEP_BYTES = 250_000
_FLOOD_FACTOR = 5  # A page that tries this multiple of the requests that it may make is stopped.


class TopLevelRules(Protocol):
    """What a job demands of the top-level page. Each method may raise a failure to end the job."""

    async def before_request(self, request: PageRequest) -> None: ...

    async def after_reply(self, download: Download, body: bytes) -> None: ...


class PageNetwork:
    def __init__(
        self,
        settings: Settings,
        client: HttpClient,
        ticket: Ticket,
        top_level: TopLevelRules,
        lang: str,
        needs_appearance: bool,
    ) -> None:
        self.lost: set[str] = set()  # These URLs are still on their way, or failed for now.
        self.server_errors: set[str] = set()  # These are the lost URLs that answered with 5xx.
        self._client, self._ticket, self._top_level = client, ticket, top_level
        self._limits, self._needs_appearance = settings.fetch, needs_appearance
        self._budget = settings.browser
        self._requests_seen = self._bytes_seen = 0
        self._requests_left = settings.browser.max_requests
        self._bytes_left = settings.browser.max_download_bytes
        self._language = {"accept-language": lang} if lang else {}
        self._page_hosts: set[str] = set()  # Each has served a top-level document to this tab.

    async def respond(self, request: PageRequest) -> PageResponse | None:
        self._check_for_flood(request)
        if request.is_navigation:
            return await self._navigate(request)
        kind = request.resource_type
        if kind not in _CONTENT_TYPES and not (
            self._needs_appearance and kind in _APPEARANCE_TYPES
        ):
            return _NO_STYLE if kind == "Stylesheet" else None
        url = web_url(request.url, request.url)
        if not url or request.method not in _METHODS or self._requests_left <= 0:
            return None
        self._requests_left -= 1
        self.lost.add(url)
        try:
            response = await self._fetch_resource(url, request)
        except Failure as failure:
            if failure.cause is Cause.REFUSED or failure.cause.is_unsafe:
                BLOCKED_REQUESTS.add()
            if not (failure.cause.is_transient or failure.cause.is_ours):
                self.lost.discard(url)
            return None
        if response.status < 500:
            self.lost.discard(url)
        else:
            self.server_errors.add(url)
        return response

    def _check_for_flood(self, request: PageRequest) -> None:
        """Even a request that we refuse takes time from the worker's other jobs."""
        self._requests_seen += 1
        self._bytes_seen += len(request.url) + len(request.body)
        if (
            self._requests_seen > _FLOOD_FACTOR * self._budget.max_requests
            or self._bytes_seen > self._budget.max_download_bytes
        ):
            raise Failure(Cause.TOO_LARGE, "The page floods the browser with requests")

    async def _navigate(self, request: PageRequest) -> PageResponse | None:
        # A form could otherwise post to another host with that host's credentials.
        if request.method != "GET":
            return None
        await self._top_level.before_request(request)
        url = web_url(request.url, request.url)
        assert url  # Otherwise the rules would have refused it.
        with closing(await self._open(url, request, anonymous=False)) as download:
            body = await self._read(download, request)
            await self._top_level.after_reply(download, body)
            if download.status < 300:
                self._page_hosts.add(host_of(url))
            return self._response(request, download, body, _page_type(download.content_type, body))

    async def _fetch_resource(self, url: str, request: PageRequest) -> PageResponse:
        # An earlier page's scripts may still run while the next one loads, so credentials are
        # sent only as long as every top-level page has been on their host.
        anonymous = self._page_hosts != {host_of(url)}
        with closing(await self._open(url, request, anonymous)) as download:
            return self._response(request, download, await self._read(download, request))

    def _open(self, url: str, request: PageRequest, anonymous: bool) -> Awaitable[Download]:
        headers = request.headers | self._language
        for name in _DROPPED_REQUEST_HEADERS:
            headers.pop(name, None)
        return self._client.open(
            self._ticket,
            url,
            headers,
            method=request.method,
            body=request.body,
            anonymous=anonymous,
        )

    async def _read(self, download: Download, request: PageRequest) -> bytes:
        """As in a plain fetch, a document is cut at its limit, and a file over its limit fails."""
        if 300 <= download.status < 400 or request.method == "HEAD":
            return b""
        is_document = request.resource_type == "Document"
        limit = self._limits.max_page_bytes if is_document else self._limits.max_file_bytes
        size, has_more = 0, True
        while has_more and size <= limit:
            has_more = await download.more(limit + 1, _STEP_BYTES)
            self._spend(len(download.body) - size)
            size = len(download.body)
        if size > limit and not is_document:
            raise Failure(Cause.TOO_LARGE, "A file is larger than fetch.max_file_bytes")
        return await download.read(limit)

    def _spend(self, size: int) -> None:
        self._bytes_left -= size
        if self._bytes_left < 0:
            raise Failure(Cause.TOO_LARGE, "The page is larger than browser.max_download_bytes")

    def _response(
        self, request: PageRequest, download: Download, body: bytes, content_type: bytes = b""
    ) -> PageResponse:
        dropped = _DROPPED_RESPONSE_HEADERS + ((b"content-type:",) if content_type else ())
        lines = [
            line.strip()
            for line in download.header_lines[1:]
            if _HEADER_LINE.fullmatch(line) and not line.lower().startswith(dropped)
        ]
        if content_type:
            lines.append(b"Content-Type: " + content_type)
        if request.resource_type == "Document":
            lines += [_SANDBOX] if self._needs_appearance else [_SANDBOX, _NO_IMAGES]
        return PageResponse(download.status, lines, body)


def _page_type(declared: str, body: bytes) -> bytes:
    """Return the content type with which Chromium reads a page as the plain fetch did.

    Chromium trusts a wrong type, and never guesses UTF-8, where our own readers look at the bytes.
    """
    kind = "application/xhtml+xml" if "xhtml" in declared.lower() else "text/html"
    if charset := _CHARSET.search(declared):
        return f"{kind}; {charset[0]}".encode()
    with suppress(UnicodeDecodeError):
        if not body.decode().isascii():
            return f"{kind}; charset=utf-8".encode()
    return kind.encode()
