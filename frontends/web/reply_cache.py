"""Serialised replies, kept until the end of the second in which they were first sent.

This cache is in front of the render cache. Within one second, a repeated request's `Date`,
`max-age` and `cache_age` stay the same, so its bytes need not be put together again.
"""

import time
from collections.abc import Callable

from msgspec import Struct

from unfurld.frontends.web.request import TargetParts

_OVERHEAD_BYTES = 1500  # The approximate size of the Python objects in one entry.

# The target, then the If-None-Match, Accept-Encoding, Authorization and X-Api-Key headers.
ReplyKey = tuple[str, str, str, str, str]


class CachedReply(Struct, frozen=True):
    target: TargetParts
    key_name: str
    origin: str  # If the body names the caller's origin, it suits only callers who use the same.
    status: int
    head: str
    body: bytes
    source: str
    repeat: Callable[[], bool]
    expires_at: float


class ReplyCache:
    def __init__(self, max_bytes: int) -> None:
        self._max_bytes, self.used_bytes = max_bytes, 0
        self._entries: dict[ReplyKey, CachedReply] = {}
        self._expires_at = 0.0
        self.get = self._entries.get

    def put(self, key: ReplyKey, reply: CachedReply) -> None:
        """A full cache takes nothing more until its entries expire, which they do together."""
        if reply.expires_at != self._expires_at:
            self._entries.clear()
            self._expires_at, self.used_bytes = reply.expires_at, 0
        # The target is held whole, as a query, and in its parts.
        size = _OVERHEAD_BYTES + 3 * sum(map(len, key)) + len(reply.body)
        if self.used_bytes + size <= self._max_bytes:
            self._entries[key] = reply
            self.used_bytes += size


def end_of_second() -> float:
    return int(time.time()) + 1.0
