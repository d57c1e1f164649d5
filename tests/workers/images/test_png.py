import io
import struct
import tracemalloc
import zlib

import pytest
from PIL import Image, ImageSequence

from tests.workers.images.samples import encoded, halves, noise
from unfurld.errors import Failure
from unfurld.workers.images.decode import open_image


def chunk(kind, body):
    return struct.pack(">I", len(body)) + kind + body + struct.pack(">I", zlib.crc32(kind + body))


def grey_png(width, height, stream, chunk_bytes=1 << 30):
    header = struct.pack(">II5B", width, height, 8, 0, 0, 0, 0)
    pieces = (stream[at : at + chunk_bytes] for at in range(0, len(stream), chunk_bytes))
    body = b"".join(chunk(b"IDAT", piece) for piece in pieces)
    return b"\x89PNG\r\n\x1a\n" + chunk(b"IHDR", header) + body + chunk(b"IEND", b"")


def frames(image):
    return [frame.convert("RGBA").tobytes() for frame in ImageSequence.Iterator(image)]


def decoded_frames(data):
    with open_image(data, 10_000_000) as image:
        return frames(image)


@pytest.mark.parametrize(
    "data",
    [
        *(encoded(noise().convert(mode), "PNG") for mode in ("1", "L", "P", "RGB", "RGBA")),
        encoded(halves(2000, 500), "PNG"),
        encoded(noise(), "PNG", save_all=True, append_images=[halves(400, 300), noise()]),
        grey_png(9, 9, zlib.compress(b"\0abcdefghi" * 9), chunk_bytes=1),
        grey_png(9, 9, zlib.compress(b"\0abcdefghi" * 9)[:-4]),
    ],
    ids=["1", "L", "P", "RGB", "RGBA", "flat", "animated", "tiny chunks", "no checksum"],
)
def test_the_pixels_are_those_that_pillow_decodes(data):
    assert decoded_frames(data) == frames(Image.open(io.BytesIO(data), formats=["PNG"]))


def test_data_past_the_last_pixel_is_not_decompressed():
    bomb = grey_png(9, 9, zlib.compress(bytes(30_000_000), 1))
    tracemalloc.start()
    try:
        assert decoded_frames(bomb) == [b"\0\0\0\xff" * 81]
        assert tracemalloc.get_traced_memory()[1] < 3_000_000
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize("stream", [b"", b"not zlib", zlib.compress(bytes(15))])
def test_a_stream_that_lacks_pixels_is_refused(stream):
    with pytest.raises(Failure, match="damaged or cut short"):
        decoded_frames(grey_png(9, 9, stream))
