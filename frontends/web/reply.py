"""A reply, and the bytes that carry it."""

import re
import time
from collections.abc import Mapping
from email.utils import formatdate
from functools import lru_cache
from http import HTTPStatus
from typing import Any

import msgspec
from zlib_ng import zlib_ng

JSON = "application/json; charset=utf-8"

_STATUS_LINES = {status.value: f"HTTP/1.1 {status.value} {status.phrase}" for status in HTTPStatus}
_SMALLEST_TO_COMPRESS = 1400  # Anything shorter already fits in one packet.
_REFUSED = re.compile(r"\s*;\s*q=0(?:\.0*)?\s*(?:,|$)")


class Reply(msgspec.Struct, gc=False):
    body: bytes
    content_type: str = JSON
    status: int = 200
    max_age: int | None = None  # None forbids storing it. Otherwise it also gets an ETag.
    source: str = ""  # The tier that answered.
    version: int | None = None  # For the ETag, where the body has parts that do not count.
    headers: Mapping[str, str] | None = None  # Never text from a caller or a page.


def json_reply(value: Any, status: int = 200, max_age: int | None = None) -> Reply:
    return Reply(msgspec.json.encode(value), JSON, status, max_age)


def accepts(header: str, name: str) -> bool:
    """Whether an Accept or Accept-Encoding header names something outright."""
    _, found, rest = header.lower().partition(name)
    return bool(found) and not _REFUSED.match(rest)


def fingerprint(body: bytes) -> int:
    return len(body) << 32 | zlib_ng.crc32(body)


def seconds_until(moment: float) -> int:
    """How long a caller may keep what is fresh until then. Embedly never says over a day."""
    left = moment - time.time()
    return 0 if left < 0 else 86_400 if left > 86_400 else int(left)


@lru_cache(maxsize=1)
def _date(second: int) -> str:
    return formatdate(second, usegmt=True)


def head_of(status: int, fields: str) -> bytes:
    return (
        f"{_STATUS_LINES[status]}\r\nDate: {_date(int(time.time()))}\r\n"
        f"X-Content-Type-Options: nosniff\r\n{fields}\r\n"
    ).encode("latin-1")


def serialise(
    reply: Reply, asked: Mapping[str, str], fields: str, audience: str
) -> tuple[int, bytes, bytes]:
    """Return the status, head and body for a request with the `asked` headers.

    `fields` are header lines to add, and `audience` is "public" or "private".
    """
    status, body = reply.status, reply.body
    if reply.source:
        fields += f"X-Cache-Tier: {reply.source}\r\n"
    if reply.headers:
        fields += "".join(f"{name}: {value}\r\n" for name, value in reply.headers.items())
    compressible = len(body) >= _SMALLEST_TO_COMPRESS and reply.content_type[:6] != "image/"
    if compressible:
        fields += "Vary: Accept-Encoding\r\n"
    if reply.max_age is None:
        fields += "Cache-Control: no-store\r\n"
    else:
        tag = f'"{reply.version or fingerprint(body):x}"'
        fields += f"Cache-Control: {audience}, max-age={reply.max_age}\r\nETag: W/{tag}\r\n"
        held = asked.get("If-None-Match")
        if held and (tag in held or held == "*"):
            return 304, head_of(304, fields), b""
    if status == 204:
        return status, head_of(status, fields), b""
    if compressible and accepts(asked.get("Accept-Encoding", ""), "gzip"):
        body = zlib_ng.compress(body, 2, 31)
        fields += "Content-Encoding: gzip\r\n"
    fields = f"Content-Type: {reply.content_type}\r\nContent-Length: {len(body)}\r\n{fields}"
    return status, head_of(status, fields), body
