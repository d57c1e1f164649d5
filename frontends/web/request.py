"""An HTTP request. Its URLs are decoded lazily, because a cache hit needs only their raw text."""

import re
from typing import NamedTuple

from msgspec import Struct

from unfurld.frontends.web.connection import ClientConnection
from unfurld.frontends.web.parser import Headers
from unfurld.frontends.web.query import Arguments, decode, parse_arguments, split_query

MAX_ARGUMENTS = 200

_SCHEME_AND_HOST = re.compile(r"^https?://[^/]*")


class TargetParts(NamedTuple):
    """What a request's target says. These are the first fields of `Request`."""

    path: str
    query: str
    raw_urls: list[str]
    is_batch: bool
    raw_arguments: str
    arguments: Arguments


class Request(Struct):
    path: str
    query: str
    raw_urls: list[str]
    is_batch: bool
    raw_arguments: str
    arguments: Arguments  # Every argument except `url` and `urls`, decoded.
    connection: ClientConnection
    method: str
    headers: Headers
    started_at: float  # It is on the clock of `time.perf_counter`.
    key_name: str = ""  # It is set once an API key has been accepted.
    authorised: bool = False  # It has passed its route's checks, and was charged to its key.
    body: bytes = b""  # It is empty unless the route accepts a body.

    @property
    def urls(self) -> list[str]:
        return [decode(raw_url) for raw_url in self.raw_urls]


def split_target(target: str) -> TargetParts:
    path, _, query = target.partition("?")
    if not path.startswith("/") or path.endswith("/"):
        # Clients treat a redirect as a failure, so the path is normalised and served directly.
        path = _SCHEME_AND_HOST.sub("", path).rstrip("/") or "/"
    raw_urls, is_batch, raw_arguments = split_query(query)
    arguments = {} if has_too_many_arguments(raw_arguments) else parse_arguments(raw_arguments)
    return TargetParts(path, query, raw_urls, is_batch, raw_arguments, arguments)


def has_too_many_arguments(raw_arguments: str) -> bool:
    return raw_arguments.count("&") > MAX_ARGUMENTS
