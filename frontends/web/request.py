"""An HTTP request. Its URLs are decoded lazily, because a cache hit needs only their raw text."""

import re
from typing import NamedTuple
from urllib.parse import unquote

from msgspec import Struct

from unfurld.frontends.web.connection import ClientConnection
from unfurld.frontends.web.parser import Headers
from unfurld.frontends.web.query import Arguments, decode, parse_arguments, split_query

MAX_ARGUMENTS = 200

_SCHEME_AND_HOST = re.compile(r"^https?://[^/]*")
_KEY_PREFIX = "/key/"


class TargetParts(NamedTuple):
    """What a request's target says. These are the first fields of `Request`."""

    path: str
    query: str
    raw_urls: list[str]
    is_batch: bool
    raw_arguments: str
    arguments: Arguments
    target_key: str


class Request(Struct):
    path: str  # Any `/key/KEY` prefix has been removed.
    query: str
    raw_urls: list[str]
    is_batch: bool
    raw_arguments: str
    arguments: Arguments  # Every argument except `url` and `urls`, decoded.
    target_key: str  # The API key in the path or the query, if there is one.
    connection: ClientConnection
    method: str
    headers: Headers
    started_at: float  # It is on the clock of `time.perf_counter`.
    key_name: str = ""  # It is set once an API key has been accepted.
    authorised: bool = False  # It has passed its route's checks, and was charged to its key.
    origin: str = ""  # The origin that the caller used. It is set only if the reply names it.
    body: bytes = b""  # It is empty unless the route accepts a body.
    _urls: list[str] | None = None

    @property
    def urls(self) -> list[str]:
        if self._urls is None:
            self._urls = list(map(decode, self.raw_urls))
        return self._urls


def split_target(target: str) -> TargetParts:
    path, _, query = target.partition("?")
    if not path.startswith("/") or path.endswith("/"):
        # Clients treat a redirect as a failure, so the path is normalised and served directly.
        path = _SCHEME_AND_HOST.sub("", path).rstrip("/") or "/"
    key = ""
    if path.startswith(_KEY_PREFIX):
        raw_key, _, rest = path.removeprefix(_KEY_PREFIX).partition("/")
        key, path = unquote(raw_key), f"/{rest}"
    raw_urls, is_batch, raw_arguments = split_query(query)
    arguments = {} if has_too_many_arguments(raw_arguments) else parse_arguments(raw_arguments)
    key = key or query_key(arguments)
    return TargetParts(path, query, raw_urls, is_batch, raw_arguments, arguments, key)


def query_key(arguments: Arguments) -> str:
    return arguments.get("key") or arguments.get("api_key", "")


def has_too_many_arguments(raw_arguments: str) -> bool:
    return raw_arguments.count("&") >= MAX_ARGUMENTS
