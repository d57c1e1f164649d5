"""Cache entries and their binary format, which docs/cache.md specifies."""

import struct

from msgspec import Struct
from zlib_ng import zlib_ng

from unfurld.settings.cache import EntryKind

_FORMAT_VERSION = 2
MAX_VALUE_BYTES = 15_000_000  # A MongoDB document holds at most 16 MiB.

# A kind's position is its code in stored entries, so add new ones at the end.
_KINDS: tuple[EntryKind, ...] = ("page", "provider", "feed", "alias", "failure", "image")
_HEADER = struct.Struct(">BB?6d")
_CHECKSUM_BYTES = 4
_MIN_COMPRESS_BYTES = 200
_RAW_DEFLATE = -15


class Entry(Struct, frozen=True, gc=False):
    """Times are wall-clock seconds. Between `fresh_until` and `keep_until` an entry is stale."""

    kind: EntryKind
    value: bytes
    made_at: float
    fresh_until: float
    keep_until: float
    generation: float = 0  # The coffer sets this from the URL's tombstone.

    @property
    def rank(self) -> float:
        """Of two entries for one key, the higher rank wins. Newer is higher; failures are last."""
        return 0.0 if self.kind == "failure" else self.made_at


class StoredEntry(Struct, frozen=True, gc=False):
    """An entry, with the times at which one tier stored it and will expire it."""

    entry: Entry
    stored_at: float
    expires_at: float


def encode(key: str, stored: StoredEntry) -> bytes:
    entry = stored.entry
    body, deflated = entry.value, False
    if entry.kind != "image" and len(body) >= _MIN_COMPRESS_BYTES:
        compressed = zlib_ng.compress(body, 4, _RAW_DEFLATE)
        if deflated := len(compressed) < 0.9 * len(body):
            body = compressed
    numbers = entry.made_at, entry.fresh_until, entry.keep_until, entry.generation
    in_tier = stored.stored_at, stored.expires_at
    kind = _KINDS.index(entry.kind)
    data = _HEADER.pack(_FORMAT_VERSION, kind, deflated, *numbers, *in_tier) + body
    return data + _checksum(key, data)


def decode(key: str, encoded: bytes) -> StoredEntry | None:
    """Return None if the bytes are damaged, belong to another key or have an unknown format."""
    data = encoded[:-_CHECKSUM_BYTES]
    if len(data) < _HEADER.size or encoded[-_CHECKSUM_BYTES:] != _checksum(key, data):
        return None
    version, kind, deflated, *numbers, stored_at, expires_at = _HEADER.unpack_from(data)
    if version != _FORMAT_VERSION or kind >= len(_KINDS):
        return None
    value = data[_HEADER.size :]
    if deflated:
        decompressor = zlib_ng.decompressobj(_RAW_DEFLATE)
        try:
            value = decompressor.decompress(value, MAX_VALUE_BYTES + 1)
        except zlib_ng.error:  # type: ignore[misc]  # The stub declares this as an instance.
            return None
        if not decompressor.eof:
            return None
    return StoredEntry(Entry(_KINDS[kind], value, *numbers), stored_at, expires_at)


def _checksum(key: str, data: bytes) -> bytes:
    return zlib_ng.crc32(data, zlib_ng.crc32(key.encode())).to_bytes(_CHECKSUM_BYTES)
