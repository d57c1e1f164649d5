"""A cache of each URL's rendered bytes, so that a repeated request is not rendered again."""

from collections import OrderedDict

from msgspec import Struct
from msgspec.structs import replace

from unfurld.frontends.render.options import RenderOptions
from unfurld.frontends.resolve.lookup import Resolved
from unfurld.records import Card, Record, Redirects

_OVERHEAD_BYTES = 600  # The approximate size of the Python objects in one entry.
_NO_RECORD = Record(url="", kind="link", card=Card())
_NO_REDIRECTS = Redirects()

_Key = tuple[RenderOptions, str]  # The URL is still percent-encoded, as the caller sent it.


class Rendered(Struct, frozen=True, gc=False):
    body: bytes
    checksum: int
    resolved: Resolved | None  # It is None if the body is an error object.


class RenderCache:
    """Eviction is FIFO. A miss costs only one rendering, so LRU is not worth its cost per hit."""

    def __init__(self, max_bytes: int) -> None:
        self._max_bytes, self.used_bytes = max_bytes, 0
        self._entries: OrderedDict[_Key, Rendered] = OrderedDict()
        self.get = self._entries.get

    def put(self, key: _Key, rendered: Rendered) -> None:
        if rendered.resolved is None or _size(key, rendered) > self._max_bytes // 16:
            return
        if old := self._entries.pop(key, None):
            self.used_bytes -= _size(key, old)
        # The record may be large, and checking freshness needs only the cache keys and times.
        freshness = replace(rendered.resolved, record=_NO_RECORD, redirects=_NO_REDIRECTS)
        self._entries[key] = replace(rendered, resolved=freshness)
        self.used_bytes += _size(key, rendered)
        while self.used_bytes > self._max_bytes:
            self.used_bytes -= _size(*self._entries.popitem(last=False))


def _size(key: _Key, rendered: Rendered) -> int:
    options, raw_url = key
    error_url = options.images.error_url if options.images else ""
    cache_keys = [key for key, _ in rendered.resolved.keys] if rendered.resolved else []
    texts = raw_url, error_url, options.origin, *cache_keys
    return _OVERHEAD_BYTES + len(rendered.body) + sum(map(len, texts))
