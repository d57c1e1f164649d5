"""An image's displayed size, from its first bytes and without decoding it.

Pillow reads JPEG and GIF headers. For the other formats it needs the whole file, or inflates or
decodes as it opens one, so their few fields are read here.
"""

import struct
from collections.abc import Callable, Iterator
from itertools import islice

from PIL.GifImagePlugin import GifImageFile
from PIL.JpegImagePlugin import JpegImageFile

from unfurld.workers.files.sniff import image_format
from unfurld.workers.images.orientation import Size, turn_for, turned
from unfurld.workers.images.reader import BoundedReader
from unfurld.workers.images.svg import svg_size

_MAX_PARTS = 500  # Of a header. Real ones have a few dozen.
_MAX_SIDE = 1_000_000
_SMALL_WEBP_BYTES = 128_000


def measure(start: bytes) -> Size | None:
    """None means that more bytes are needed, or that this is no image."""
    form = image_format(start)
    try:
        size = _READERS[form](start) if form else None
    except Exception:  # A header that is damaged or cut short can fail in any way.
        return None
    return size if size and min(size) > 0 and max(size) <= _MAX_SIDE else None


def _jpeg(start: bytes) -> Size:
    image = JpegImageFile(BoundedReader(start, 4 * _MAX_PARTS))
    return turned(image.size, turn_for(image.info.get("exif")))


def _gif(start: bytes) -> Size:
    return GifImageFile(BoundedReader(start, 4 * _MAX_PARTS)).size


def _png(start: bytes) -> Size | None:
    size, at = struct.unpack_from(">II", start, 16), 8
    for _ in range(_MAX_PARTS):
        length, name = struct.unpack_from(">I4s", start, at)
        if name == b"IDAT":
            return size
        if name == b"eXIf" and len(start) >= at + 8 + length:
            return turned(size, turn_for(start[at + 8 : at + 8 + length]))
        at += 12 + length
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
    return turned((width, height), turn_for(start.rpartition(b"EXIF")[2][4:]))


def _boxes(data: bytes) -> Iterator[tuple[bytes, bytes]]:
    """The name and content of each whole box at one level of an AVIF file."""
    at = 0
    while at + 8 <= len(data):
        length, name = struct.unpack_from(">I4s", data, at)
        if length < 8 or at + length > len(data):
            return
        yield name, data[at + 8 : at + length]
        at += length


def _inside(data: bytes) -> dict[bytes, bytes]:
    return dict(islice(_boxes(data), _MAX_PARTS))


def _avif(start: bytes) -> Size:
    item_properties = _inside(_inside(_inside(start)[b"meta"][4:])[b"iprp"])
    properties = list(islice(_boxes(item_properties[b"ipco"]), _MAX_PARTS))
    # Tiles and thumbnails have sizes too, but the picture's is the largest.
    size = max(struct.unpack_from(">II", box, 4) for name, box in properties if name == b"ispe")
    sideways = any(name == b"irot" and box[0] & 1 for name, box in properties)
    return (size[1], size[0]) if sideways else size


def _ico(start: bytes) -> Size:
    entries = range(6, 6 + 16 * start[4], 16)
    return max((start[at] or 256, start[at + 1] or 256) for at in entries)


_READERS: dict[str, Callable[[bytes], Size | None]] = {
    "jpeg": _jpeg,
    "png": _png,
    "gif": _gif,
    "webp": _webp,
    "avif": _avif,
    "ico": _ico,
    "svg": svg_size,
}
