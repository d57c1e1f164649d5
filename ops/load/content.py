"""Synthetic pages, images, feeds and PDFs. Each title has a number that identifies the URL."""

import io
import json
import random
import struct
from functools import cache

from zlib_ng import zlib_ng

_VOCABULARY = (
    "the of and to in a that was for on with as by at from harbour council winter river market "
    "school railway garden weather museum bridge festival library valley station morning report "
    "opened measured returned decided carried planned found older quiet northern public several"
)
_WORDS = _VOCABULARY.split()
_VARIANTS = 32
_GZIP_HEADER = b"\x1f\x8b\x08\0\0\0\0\0\0\x03"


def marker(number: int) -> str:
    """Return the text to expect in a title. The width is fixed, so no marker contains another."""
    return f"{number:012d}"


def title(number: int) -> str:
    return f"Harbour report {marker(number)} is out"


def _sentence(rng: random.Random) -> str:
    return " ".join(rng.choices(_WORDS, k=rng.randint(8, 24))).capitalize() + "."


def _paragraph(rng: random.Random) -> str:
    return " ".join(_sentence(rng) for _ in range(rng.randint(2, 6)))


@cache
def _page_tail(variant: int, kilobytes: int) -> tuple[bytes, bytes]:
    """Return it plain and deflated. Like real pages, it is mostly markup, of log-normal size."""
    rng = random.Random(variant)
    kilobytes = kilobytes or int(rng.lognormvariate(4.5, 0.8))
    style = "".join(
        f".c{rng.getrandbits(24):x}{{margin:{rng.randint(0, 40)}px;color:#{n % 4096:03x}}}"
        for n in range(kilobytes * 5)
    )
    menu = "".join(
        f'<li class="item c{n}"><a href="/section/{rng.getrandbits(32):x}">'
        f"<span>{rng.choice(_WORDS)}</span></a></li>"
        for n in range(kilobytes * 4)
    )
    state = json.dumps({f"{rng.getrandbits(64):x}": _sentence(rng) for _ in range(kilobytes * 3)})
    article = "".join(f"<p>{_paragraph(rng)}</p>" for _ in range(6 + kilobytes // 8))
    plain = (
        f'<meta name="description" content="{_sentence(rng)}">'
        '<meta property="og:site_name" content="The Loopback Times">'
        '<meta property="og:type" content="article"><meta name="author" content="Harbour Desk">'
        '<meta property="article:published_time" content="2024-05-06T07:08:09+02:00">'
        f'<link rel="icon" href="/image/0"><style>{style}</style></head>'
        f"<body><nav><ul>{menu}</ul></nav><main><article>{article}</article></main>"
        f"<script>window.state = {state}</script></body></html>"
    ).encode()
    return plain, zlib_ng.compress(plain, 6, -15)


def page(number: int, base: str, *, gzip: bool, large: bool = False, bare: bool = False) -> bytes:
    """Two pages in three do not declare their image's size, so a worker has to probe the image.

    A bare page has half a megabyte and no image, so even a card needs all of it to be parsed.
    """
    size = (
        '<meta property="og:image:width" content="1200">'
        '<meta property="og:image:height" content="630">'
    )
    image = f'<meta property="og:image" content="{base}/image/{number}">'
    image += "" if number % 3 else size
    start = (
        '<!doctype html><html lang="en"><head><meta charset="utf-8">'
        f"<title>{title(number)} | The Loopback Times</title>"
        f'<meta property="og:title" content="{title(number)}">{"" if bare else image}'
    ).encode()
    kilobytes = 2000 if large else 600 if bare else 0
    plain, deflated = _page_tail(0 if kilobytes else number % _VARIANTS, kilobytes)
    if not gzip:
        return start + plain
    # The part that varies goes in an uncompressed block, so nothing is compressed per request.
    stored = struct.pack("<BHH", 0, len(start), len(start) ^ 0xFFFF) + start
    trailer = struct.pack(
        "<II", zlib_ng.crc32(plain, zlib_ng.crc32(start)), len(start) + len(plain)
    )
    return b"".join((_GZIP_HEADER, stored, deflated, trailer))


@cache
def image_bytes(width: int, height: int, kind: str = "JPEG") -> bytes:
    """Return blurred noise, which compresses about as well as a photograph."""
    from PIL import Image

    size = (width // 12, height // 12)
    noise = Image.frombytes("RGB", size, random.Random(1).randbytes(size[0] * size[1] * 3))
    image, out = noise.resize((width, height), Image.Resampling.BICUBIC), io.BytesIO()
    (image.quantize(32) if kind == "PNG" else image).save(out, kind)
    return out.getvalue()


@cache
def huge_png() -> bytes:
    """Return a small file of almost 50 megapixels, which is the most that workers decode."""
    from PIL import Image

    out = io.BytesIO()
    Image.new("RGB", (7000, 7000), "teal").save(out, "PNG", compress_level=1)
    return out.getvalue()


def pregenerate() -> None:
    """Generate the common content now, so that the first requests are as fast as the rest."""
    for variant in range(_VARIANTS):
        _page_tail(variant, 0)
    image_bytes(1200, 630, "JPEG")


@cache
def _feed_items(count: int) -> str:
    rng = random.Random(count)
    return "".join(
        f"<item><title>{_sentence(rng)}</title><link>/page/{n}</link>"
        "<pubDate>Mon, 06 May 2024 07:08:09 GMT</pubDate>"
        f"<description>{_paragraph(rng)}</description></item>"
        for n in range(count)
    )


def feed(number: int, base: str, entries: int) -> bytes:
    return (
        f'<?xml version="1.0"?><rss version="2.0"><channel><title>{title(number)}</title>'
        f"<link>{base}/</link>{_feed_items(entries)}</channel></rss>"
    ).encode()


@cache
def _blank_pdf(pages: int) -> bytes:
    from pypdf import PdfWriter

    writer, out = PdfWriter(), io.BytesIO()
    for _ in range(pages):
        writer.add_blank_page(595, 842)
    writer.add_attachment("figures", random.Random(1).randbytes(pages * 10_000))
    writer.add_metadata({"/Title": title(10**12 - 1)})
    writer.write(out)
    return out.getvalue()


def pdf(number: int, pages: int) -> bytes:
    return _blank_pdf(pages).replace(marker(10**12 - 1).encode(), marker(number).encode(), 1)


def oembed(number: int, base: str) -> bytes:
    player = f'<iframe src="{base}/page/{number}" width="640" height="360"></iframe>'
    reply = {"version": "1.0", "type": "video", "width": 640, "height": 360, "html": player}
    return json.dumps(reply | {"title": title(number)}).encode()
