"""Measures SVG images and wraps them for display, because an SVG can also run scripts."""

import re
from base64 import b64encode

from unfurld.workers.files.sniff import ROOT_ELEMENT
from unfurld.workers.images.orientation import Size

_DEFAULT_SIZE = (300, 150)  # Browsers use this for an image that declares no size.
_ATTRIBUTES = re.compile(rb"""(?:[^>"']++|"[^"]*+"|'[^']*+')*>""")
_ATTRIBUTE = re.compile(rb"""(?<![\w:-])([\w:-]++)\s*+=\s*+("[^"]*+"|'[^']*+')""")
_LENGTH = re.compile(rb"\s*+\+?([\d.]++(?:e[+-]?\d++)?)\s*+([a-z]*+)\s*+")
_PIXELS_PER_UNIT = {b"": 1, b"px": 1, b"pt": 4 / 3, b"pc": 16, b"em": 16, b"rem": 16, b"in": 96}
_PIXELS_PER_UNIT |= {b"cm": 96 / 2.54, b"mm": 96 / 25.4}
_MAX_TAG_BYTES = 16_000


def svg_size(start: bytes) -> Size | None:
    root = ROOT_ELEMENT.match(start)
    tag = root and _ATTRIBUTES.match(start, root.end(1), root.end(1) + _MAX_TAG_BYTES)
    if not tag:
        return None
    attributes = {name: value[1:-1] for name, value in _ATTRIBUTE.findall(tag[0])}
    width, height = _pixels(attributes.get(b"width", b"")), _pixels(attributes.get(b"height", b""))
    view_box = attributes.get(b"viewBox", b"").replace(b",", b" ").split()
    box = [_pixels(side) for side in view_box[2:]]
    if len(box) == 2 and all(box):
        scale = width / box[0] or height / box[1] or 1
        width, height = width or box[0] * scale, height or box[1] * scale
    return max(1, round(width or _DEFAULT_SIZE[0])), max(1, round(height or _DEFAULT_SIZE[1]))


def _pixels(length: bytes) -> float:
    """Return zero for a length that is missing, or relative like "100%"."""
    match = _LENGTH.fullmatch(length)
    return float(match[1]) * _PIXELS_PER_UNIT.get(match[2], 0) if match else 0


def sandboxed_svg(data: bytes, canvas: Size, scaled: Size, background: str = "none") -> bytes:
    """Centre the SVG in an `<image>` element, where browsers run no scripts and load nothing."""
    (width, height), (scaled_width, scaled_height) = canvas, scaled
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}"'
        f' viewBox="0 0 {width} {height}"><rect width="100%" height="100%" fill="{background}"/>'
        f'<image x="{(width - scaled_width) / 2}" y="{(height - scaled_height) / 2}"'
        f' width="{scaled_width}" height="{scaled_height}"'
        f' href="data:image/svg+xml;base64,{b64encode(data).decode()}"/></svg>'
    ).encode()
