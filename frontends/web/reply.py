"""An HTTP reply and its serialisation, with cache headers, conditional GET and gzip."""

import re
import time
from collections.abc import Callable, Mapping
from email.utils import formatdate
from functools import lru_cache
from http import HTTPStatus
from typing import Any

import msgspec
from zlib_ng import zlib_ng

JSON = "application/json; charset=utf-8"
HTML = "text/html; charset=utf-8"

_STATUS_LINES = {status.value: f"HTTP/1.1 {status.value} {status.phrase}" for status in HTTPStatus}
_MIN_GZIP_BYTES = 1400  # Anything shorter already fits in one packet.
_ZERO_QUALITY = re.compile(r"\s*;\s*q=0(?:\.0*)?\s*(?:,|$)")


class Reply(msgspec.Struct):
    body: bytes
    content_type: str = JSON
    status: int = 200
    max_age: int | None = None  # None means `no-store`. Any other value also adds an ETag.
    source: str = ""  # The name of the tier that answered, or "origin".
    etag: int | None = None  # It defaults to the body's checksum.
    headers: Mapping[str, str] | None = None  # These are not escaped, so they must be trusted.
    # A reply that depends only on the request's target and key may be repeated within a second.
    # This is called before each repeat. It says whether the reply is still valid, and counts it.
    repeat: Callable[[], bool] | None = None
    public: bool = False  # Any shared cache, such as a CDN, may store it, even if keys are set.
    vary: tuple[str, ...] = ()  # The request headers that the handler used to choose the body.


def json_reply(value: Any, max_age: int | None = None) -> Reply:
    return Reply(msgspec.json.encode(value), max_age=max_age)


def accepts(header: str, name: str) -> bool:
    """Whether an Accept or Accept-Encoding header lists `name` itself. Wildcards do not count."""
    _, found, rest = header.lower().partition(name)
    return bool(found) and not _ZERO_QUALITY.match(rest)


def checksum(body: bytes) -> int:
    return len(body) << 32 | zlib_ng.crc32(body)


def max_age_until(fresh_until: float) -> int:
    """The seconds for which a caller may cache a reply. As with Embedly, it is at most a day."""
    seconds = fresh_until - time.time()
    return 0 if seconds < 0 else 86_400 if seconds > 86_400 else int(seconds)


@lru_cache(maxsize=1)
def _http_date(second: int) -> str:
    return formatdate(second, usegmt=True)


def start_head(status: int, headers: str) -> str:
    """The caller may add more header lines, and must add the blank line that ends a head."""
    return (
        f"{_STATUS_LINES[status]}\r\nDate: {_http_date(int(time.time()))}\r\n"
        f"X-Content-Type-Options: nosniff\r\n{headers}"
    )


def serialise(
    reply: Reply, request_headers: Mapping[str, str], cache_scope: str, vary: tuple[str, ...] = ()
) -> tuple[int, str, bytes]:
    """Return the status, the start of the head (see `start_head`) and the body."""
    status, body, headers = reply.status, reply.body, ""
    if reply.source:
        headers += f"X-Cache-Tier: {reply.source}\r\n"
    if reply.headers:
        headers += "".join(f"{name}: {value}\r\n" for name, value in reply.headers.items())
    compressible = len(body) >= _MIN_GZIP_BYTES and reply.content_type[:6] != "image/"
    vary += (*reply.vary, "Accept-Encoding") if compressible else reply.vary
    if vary:
        headers += f"Vary: {', '.join(vary)}\r\n"
    if reply.max_age is None:
        headers += "Cache-Control: no-store\r\n"
    else:
        etag = f'"{reply.etag or checksum(body):x}"'
        headers += f"Cache-Control: {cache_scope}, max-age={reply.max_age}\r\nETag: W/{etag}\r\n"
        if_none_match = request_headers.get("If-None-Match")
        if if_none_match and (etag in if_none_match or if_none_match == "*"):
            return 304, start_head(304, headers), b""
    if status == 204:
        return status, start_head(status, headers), b""
    if compressible and accepts(request_headers.get("Accept-Encoding", ""), "gzip"):
        body = zlib_ng.compress(body, level=2, wbits=31)  # 31 selects the gzip container.
        headers += "Content-Encoding: gzip\r\n"
    headers = f"Content-Type: {reply.content_type}\r\nContent-Length: {len(body)}\r\n{headers}"
    return status, start_head(status, headers), body
