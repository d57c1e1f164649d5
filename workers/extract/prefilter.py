"""Cuts a page down to the few bytes that a card needs, before they are decoded and parsed."""

import re
from codecs import BOM_UTF8
from itertools import filterfalse
from typing import NamedTuple

from w3lib.encoding import read_bom, to_unicode

from unfurld.workers.extract.tokens import COMMENT, TAG_REST, element

# Past these, a page is not describing itself but wasting our time.
_MAX_PIECES = 20_000
_MAX_DECLARED_BYTES = 600_000

_DECLARING = (
    rb"(?:meta|base|html)" + TAG_REST,
    rb"link(?=(?:[^<>+_;]*+[+_;])+?(?:oembed|src))" + TAG_REST,
    element(b"title"),
    rb"(?=script[^<>]{0,300}?/ld[+&])" + element(b"script"),
)
_UNSEEN = (
    *map(element, (b"script", b"style", b"noscript", b"template")),
    element(b"svg", depth=3),
    COMMENT,
)
_PIECE = re.compile(
    rb"<(?=[!bhlmnst])(?:(%b)|%b)" % (b"|".join(_DECLARING), b"|".join(_UNSEEN)), re.IGNORECASE
)
_MICRODATA_ONLY = re.compile(rb"meta(?=[^>]*?itemprop=)(?![^>]*?(?:name|property)=)", re.IGNORECASE)
_HEADLINE = re.compile(rb"<h1[\s>]", re.IGNORECASE)
_MAIN = re.compile(rb"<(?:article|main)[\s>]", re.IGNORECASE)
_BODY = re.compile(rb"<body[\s>]", re.IGNORECASE)
_PARAGRAPH = re.compile(rb"<p(?:\s[^<>]*+)?>[^<]{100}", re.IGNORECASE)


class Skim(NamedTuple):
    declared: bytes  # Tags that describe the page, wherever they stood.
    shown: bytes  # The rest, without scripts, styles, icons and comments.

    def markup(self, size: int) -> bytes:
        """The tags, and about `size` bytes from where the page's own matter begins."""
        return self.declared + self._opening(size)

    def _opening(self, size: int) -> bytes:
        if len(self.shown) <= size:
            return self.shown
        main = _MAIN.search(self.shown)
        found = (main and _HEADLINE.search(self.shown, main.start())) or main
        found = found or _HEADLINE.search(self.shown) or _BODY.search(self.shown)
        start = found.start() if found else 0
        if main and start - main.start() < size // 4:
            start = main.start()  # A lead image often stands above the headline.
        paragraph = _PARAGRAPH.search(self.shown, start)
        if not paragraph or paragraph.start() < start + size * 3 // 4:
            return self._whole_tags(start, size)
        return self._whole_tags(start, size // 2) + self._whole_tags(paragraph.start(), size // 2)

    def _whole_tags(self, start: int, size: int) -> bytes:
        end = self.shown.rfind(b"<", start + 1, start + size)
        return self.shown[start : end if end > 0 else start + size]


def skim(body: bytes) -> Skim:
    encoding, mark = read_bom(body)
    if encoding and encoding != "utf-8":  # In UTF-16, tags are not the bytes that we look for.
        body, mark = to_unicode(body.removeprefix(mark or b""), encoding).encode(), BOM_UTF8
    pieces = _PIECE.split(body.removeprefix(mark or b""), _MAX_PIECES)
    shown = b"".join(pieces[::2])
    declared = list(filter(None, pieces[1::2]))
    if b"<body" in shown:  # Microdata means nothing away from the item that it stood in.
        first = next((at for at in range(0, len(pieces), 2) if b"<body" in pieces[at]), 0)
        in_body = filterfalse(_MICRODATA_ONLY.match, filter(None, pieces[first + 1 :: 2]))
        declared = [*filter(None, pieces[1:first:2]), *in_body]
    declared = [piece for piece in declared if len(piece) < _MAX_DECLARED_BYTES // 2]
    tags = b"<" + b"<".join(declared) if declared else b""
    return Skim((mark or b"") + tags[:_MAX_DECLARED_BYTES], shown)
