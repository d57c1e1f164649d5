"""Rendered objects, kept so that a hit is a look-up and a batch is a join."""

from collections import OrderedDict

from msgspec import Struct
from msgspec.structs import replace

from unfurld.frontends.render.options import RenderOptions
from unfurld.frontends.resolve.lookup import Resolved
from unfurld.records import Card, Record, Redirects

_OVERHEAD_BYTES = 600  # The objects around one entry's bytes.
_NO_RECORD = Record(url="", kind="link", card=Card())
_NO_REDIRECTS = Redirects()

Slot = tuple[RenderOptions, str]  # The URL is as the caller encoded it.


class Rendered(Struct, frozen=True, gc=False):
    body: bytes
    version: int
    answer: Resolved | None  # None for an error.


class RenderCache:
    """The oldest goes first. Losing an item costs one rendering, so hits keep no order."""

    def __init__(self, max_bytes: int) -> None:
        self._max_bytes = max_bytes
        self._items: OrderedDict[Slot, Rendered] = OrderedDict()
        self.bytes = 0
        self.get = self._items.get

    def put(self, slot: Slot, item: Rendered) -> None:
        if item.answer is None or _weight(slot, item) > self._max_bytes // 16:
            return
        if old := self._items.pop(slot, None):
            self.bytes -= _weight(slot, old)
        # Freshness is judged by an answer's keys and times. Its record may be large.
        slim = replace(item.answer, record=_NO_RECORD, redirects=_NO_REDIRECTS)
        self._items[slot] = replace(item, answer=slim)
        self.bytes += _weight(slot, item)
        while self.bytes > self._max_bytes:
            self.bytes -= _weight(*self._items.popitem(last=False))


def _weight(slot: Slot, item: Rendered) -> int:
    options, piece = slot
    error_url = options.images.error_url if options.images else ""
    keys = item.answer.keys if item.answer else ()
    return _OVERHEAD_BYTES + len(item.body) + len(piece) + len(error_url) + sum(map(len, keys))
