"""Reads an image's displayed size from its header, so that the rest need not be downloaded.

Pillow reads GIF headers. For other formats it needs the whole file, starts to decompress on
opening, or spends a tenth of a card's time on tables that we do not need.
"""

import re
import struct
from collections.abc import Callable, Iterator
from itertools import islice

from PIL.GifImagePlugin import GifImageFile

from unfurld.workers.files.sniff import image_format
from unfurld.workers.images.bounded_reader import BoundedReader
from unfurld.workers.images.orientation import Size, exif_transpose, oriented_size
from unfurld.workers.images.svg import svg_size

_MAX_CHUNKS = 500  # A real header has a few dozen segments or chunks.
_MAX_SIDE = 1_000_000
# Like decoders, this skips padding and stray bytes before the marker of a segment.
_JPEG_MARKER = re.compile(rb"\xff[\xc0-\xcf\xda-\xfe]")
_JPEG_FRAMES = frozenset(range(0xC0, 0xD0)) - {0xC4, 0xC8, 0xCC}
_SMALL_WEBP_BYTES = 128_000


def measure(start: bytes) -> Size | None:
    """None means that more bytes are needed, or that this is no image."""
    format_name = image_format(start)
    try:
        size = _READERS[format_name](start) if format_name else None
    except Exception:  # A damaged or truncated header can raise any exception.
        return None
    return size if size and min(size) > 0 and max(size) <= _MAX_SIDE else None


def _jpeg(start: bytes) -> Size | None:
    offset, exif = 2, None
    for _ in range(_MAX_CHUNKS):
        if not (marker := _JPEG_MARKER.search(start, offset)):
            return None
        offset, kind = marker.end(), marker[0][1]
        if kind in _JPEG_FRAMES:
            height, width = struct.unpack_from(">HH", start, offset + 3)
            return oriented_size((width, height), exif_transpose(exif))
        (length,) = struct.unpack_from(">H", start, offset)
        if kind == 0xE1 and exif is None and start.startswith(b"Exif\0\0", offset + 2):
            exif = start[offset + 2 : offset + length]
        offset += length
    return None


def _gif(start: bytes) -> Size:
    return GifImageFile(BoundedReader(start, 4 * _MAX_CHUNKS)).size


def _png(start: bytes) -> Size | None:
    size, offset = struct.unpack_from(">II", start, 16), 8
    for _ in range(_MAX_CHUNKS):
        length, name = struct.unpack_from(">I4s", start, offset)
        if name == b"IDAT":
            return size
        if name == b"eXIf" and len(start) >= offset + 8 + length:
            return oriented_size(size, exif_transpose(start[offset + 8 : offset + 8 + length]))
        offset += 12 + length
    return size


def _webp(start: bytes) -> Size | None:
    if start[12:16] == b"VP8 ":
        width, height = struct.unpack_from("<HH", start, 26)
        return width & 0x3FFF, height & 0x3FFF
    if start[12:16] == b"VP8L":
        (bits,) = struct.unpack_from("<I", start, 21)
        return (bits & 0x3FFF) + 1, (bits >> 14 & 0x3FFF) + 1
    length, flags, *sides = struct.unpack_from("<I12xB3x3s3s", start, 4)
    width, height = (int.from_bytes(side, "little") + 1 for side in sides)
    # EXIF comes last in a WebP, and it is too rare there to download a large file for.
    if not flags & 0x08 or length > _SMALL_WEBP_BYTES:
        return width, height
    if len(start) < length + 8:
        return None
    return oriented_size((width, height), exif_transpose(start.rpartition(b"EXIF")[2][4:]))


def _boxes(data: bytes) -> Iterator[tuple[bytes, bytes]]:
    """Yield the type and content of each complete box at one level of an AVIF file."""
    offset = 0
    while offset + 8 <= len(data):
        length, name = struct.unpack_from(">I4s", data, offset)
        if length < 8 or offset + length > len(data):
            return
        yield name, data[offset + 8 : offset + length]
        offset += length


def _children(data: bytes) -> dict[bytes, bytes]:
    return dict(islice(_boxes(data), _MAX_CHUNKS))


def _avif(start: bytes) -> Size:
    item_properties = _children(_children(_children(start)[b"meta"][4:])[b"iprp"])
    properties = list(islice(_boxes(item_properties[b"ipco"]), _MAX_CHUNKS))
    # Tiles and thumbnails have sizes too, but the main image has the largest.
    size = max(struct.unpack_from(">II", box, 4) for name, box in properties if name == b"ispe")
    is_rotated = any(name == b"irot" and box[0] & 1 for name, box in properties)
    return (size[1], size[0]) if is_rotated else size


def _bmp(start: bytes) -> Size:
    is_os2 = start[14] == 12  # The oldest header has 16-bit sizes.
    width, height = struct.unpack_from("<HH" if is_os2 else "<ii", start, 18)
    return width, abs(height)  # A negative height means that the top row comes first.


def _ico(start: bytes) -> Size:
    entries = range(6, 6 + 16 * start[4], 16)
    return max((start[offset] or 256, start[offset + 1] or 256) for offset in entries)


_READERS: dict[str, Callable[[bytes], Size | None]] = {
    "jpeg": _jpeg,
    "png": _png,
    "gif": _gif,
    "webp": _webp,
    "avif": _avif,
    "ico": _ico,
    "bmp": _bmp,
    "svg": svg_size,
}
