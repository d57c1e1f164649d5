"""What the coffer keeps, and the bytes that stand for it in a store (see docs/cache.md)."""

from struct import Struct as Layout

from msgspec import Struct
from zlib_ng import zlib_ng

from unfurld.settings.cache import EntryKind

VERSION = 1
LARGEST_VALUE = 15_000_000  # A MongoDB document holds 16 MiB.

# A kind's position is its code in stored entries, so add new ones at the end.
_KINDS: tuple[EntryKind, ...] = ("page", "provider", "feed", "alias", "failure", "image")
_HEAD = Layout(">BB?5d")
_CHECKSUM_BYTES = 4
_WORTH_DEFLATING = 200
_RAW_DEFLATE = -15


class Entry(Struct, frozen=True, gc=False):
    """Times are wall-clock seconds. Between `fresh_until` and `keep_until` an entry is stale."""

    kind: EntryKind
    value: bytes
    made_at: float
    fresh_until: float
    keep_until: float

    @property
    def rank(self) -> float:
        """Of two entries for one key, the higher is the better: newer, and never a failure."""
        return 0.0 if self.kind == "failure" else self.made_at


class StoredEntry(Struct, frozen=True, gc=False):
    """An entry's stay in one tier."""

    entry: Entry
    since: float
    until: float


def encode(key: str, held: StoredEntry) -> bytes:
    entry = held.entry
    body, deflated = entry.value, False
    if entry.kind != "image" and len(body) >= _WORTH_DEFLATING:
        smaller = zlib_ng.compress(body, 4, _RAW_DEFLATE)
        if deflated := len(smaller) < 0.9 * len(body):
            body = smaller
    times = entry.made_at, entry.fresh_until, entry.keep_until, held.since, held.until
    data = _HEAD.pack(VERSION, _KINDS.index(entry.kind), deflated, *times) + body
    return data + _checksum(key, data)


def decode(key: str, stored: bytes) -> StoredEntry | None:
    """Return None for whatever this release did not write under this key."""
    data = stored[:-_CHECKSUM_BYTES]
    if len(data) < _HEAD.size or stored[-_CHECKSUM_BYTES:] != _checksum(key, data):
        return None
    version, kind, deflated, made_at, fresh_until, keep_until, *stay = _HEAD.unpack_from(data)
    if version != VERSION or kind >= len(_KINDS):
        return None
    value = data[_HEAD.size :]
    if deflated:
        inflater = zlib_ng.decompressobj(_RAW_DEFLATE)
        try:
            value = inflater.decompress(value, LARGEST_VALUE + 1)
        except zlib_ng.error:  # type: ignore[misc]  # Its stub has it as an instance.
            return None
        if not inflater.eof:
            return None
    return StoredEntry(Entry(_KINDS[kind], value, made_at, fresh_until, keep_until), *stay)


def _checksum(key: str, data: bytes) -> bytes:
    return zlib_ng.crc32(data, zlib_ng.crc32(key.encode())).to_bytes(_CHECKSUM_BYTES)
