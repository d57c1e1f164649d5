"""SVG, which is a document that can run script as well as an image."""

import re
from base64 import b64encode

from unfurld.workers.files.sniff import ROOT_ELEMENT
from unfurld.workers.images.orientation import Size

_DEFAULT_SIZE = (300, 150)  # What browsers give an image that names none.
_ATTRIBUTES = re.compile(rb"""(?:[^>"']++|"[^"]*+"|'[^']*+')*+>""")
_ATTRIBUTE = re.compile(rb"""(?<![\w:-])([\w:-]++)\s*+=\s*+("[^"]*+"|'[^']*+')""")
_LENGTH = re.compile(rb"\s*+\+?([\d.]++(?:e[+-]?\d++)?)\s*+([a-z]*+)\s*+")
_PIXELS_IN = {b"": 1, b"px": 1, b"pt": 4 / 3, b"pc": 16, b"em": 16, b"rem": 16, b"in": 96}
_PIXELS_IN |= {b"cm": 96 / 2.54, b"mm": 96 / 25.4}
_MAX_TAG_BYTES = 16_000


def svg_size(start: bytes) -> Size | None:
    root = ROOT_ELEMENT.match(start)
    tag = root and _ATTRIBUTES.match(start, root.end(1), root.end(1) + _MAX_TAG_BYTES)
    if not tag:
        return None
    attributes = {name: value[1:-1] for name, value in _ATTRIBUTE.findall(tag[0])}
    width, height = _pixels(attributes.get(b"width", b"")), _pixels(attributes.get(b"height", b""))
    box = [
        _pixels(side) for side in attributes.get(b"viewBox", b"").replace(b",", b" ").split()[2:]
    ]
    if len(box) == 2 and all(box):
        scale = width / box[0] or height / box[1] or 1
        width, height = width or box[0] * scale, height or box[1] * scale
    return max(1, round(width or _DEFAULT_SIZE[0])), max(1, round(height or _DEFAULT_SIZE[1]))


def _pixels(length: bytes) -> float:
    """Zero stands for a length that is missing, or relative like "100%"."""
    found = _LENGTH.fullmatch(length)
    return float(found[1]) * _PIXELS_IN.get(found[2], 0) if found else 0


def inert_svg(data: bytes, canvas: Size, drawn: Size, background: str = "none") -> bytes:
    """An SVG of ours that shows theirs, centred. Inside `image`, nothing runs and nothing loads."""
    (width, height), (drawn_width, drawn_height) = canvas, drawn
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}"'
        f' viewBox="0 0 {width} {height}"><rect width="100%" height="100%" fill="{background}"/>'
        f'<image x="{(width - drawn_width) / 2}" y="{(height - drawn_height) / 2}"'
        f' width="{drawn_width}" height="{drawn_height}"'
        f' href="data:image/svg+xml;base64,{b64encode(data).decode()}"/></svg>'
    ).encode()
