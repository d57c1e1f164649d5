"""Trims a page to the parts that a card needs, because decoding and parsing all of it is slow."""

import re
from codecs import BOM_UTF8
from itertools import filterfalse
from typing import NamedTuple

from w3lib.encoding import read_bom, to_unicode

# An unclosed token matches to the end of the page, so that no input is scanned twice.
NAME_END = rb"(?=[\s/>])"
_TAG_REST = NAME_END + rb"""(?:[^>=]++|=\s*+(?:"[^"]*+"?|'[^']*+'?)?)*+>?"""
_COMMENT = rb"!(?=--)(?:[^-]++|-(?!-!?>))*+(?:--!?>)?"


def _element(name: bytes, *, depth: int = 1) -> bytes:
    """Match an element from after its "<" to its end tag. In XHTML it may be self-closing."""
    inner = b"<%b|" % _element(name, depth=depth - 1) if depth > 1 else b""
    contents = rb"(?:[^<]++|%b<(?!/%b[\s/>]))*+" % (inner, name)
    return rb"%b%b(?:[^<>]*+(?<=/)>|%b(?:<[^>]*+>?)?)" % (name, NAME_END, contents)


_RAW_TEXT = b"script style title textarea xmp iframe noembed noframes".split()
_ATTRIBUTE = rb"""[\s/]*+[^\s/>][^\s/>=]*+(?:\s*+=\s*+(?:"[^"]*+"?|'[^']*+'?|[^\s>]*+))?+"""
_CROWDED_TAG = re.compile(
    rb"((?:[^<]++|<(?:%b|%b|(?![a-z])|[^\s/>]++(?:%b){0,200}+[\s/]*+(?:>|\Z)))*+)(?:<[^\s/>]++%b)?"
    % (_COMMENT, b"|".join(map(_element, _RAW_TEXT)), _ATTRIBUTE, _TAG_REST),
    re.IGNORECASE,
)
_MIN_BYTES_TO_FILTER = 16_000


# No real page has this much metadata, so these limits only bound the work on hostile ones.
_MAX_PIECES = 20_000
_MAX_METADATA_BYTES = 600_000

_METADATA = (
    rb"(?:meta|base|html)" + _TAG_REST,
    rb"link(?=(?:[^<>+_;]*+[+_;])+?(?:oembed|src))" + _TAG_REST,
    _element(b"title"),
    rb"(?=script[^<>]{0,300}?/ld[+&])" + _element(b"script"),
)
_INVISIBLE = (
    *map(_element, (b"script", b"style", b"noscript", b"template")),
    _element(b"svg", depth=3),
    _COMMENT,
)
_PIECE = re.compile(
    rb"<(?=[!bhlmnst])(?:(%b)|%b)" % (b"|".join(_METADATA), b"|".join(_INVISIBLE)), re.IGNORECASE
)
_MICRODATA_ONLY = re.compile(rb"meta(?=[^>]*?itemprop=)(?![^>]*?(?:name|property)=)", re.IGNORECASE)
_HEADLINE = re.compile(rb"<h1[\s>]", re.IGNORECASE)
_MAIN = re.compile(rb"<(?:article|main)[\s>]", re.IGNORECASE)
_BODY = re.compile(rb"<body[\s>]", re.IGNORECASE)
_PARAGRAPH = re.compile(rb"<p(?:\s[^<>]*+)?>[^<]{100}", re.IGNORECASE)


class FilteredPage(NamedTuple):
    metadata: bytes  # These are the metadata tags from anywhere in the page.
    visible: bytes  # This is the rest, without scripts, styles, inline SVG and comments.

    def markup(self, size: int) -> bytes:
        """Return the metadata and about `size` bytes from the start of the main content."""
        return self.metadata + self._excerpt(size)

    def _excerpt(self, size: int) -> bytes:
        if len(self.visible) <= size:
            return self.visible
        main = _MAIN.search(self.visible)
        match = (main and _HEADLINE.search(self.visible, main.start())) or main
        match = match or _HEADLINE.search(self.visible) or _BODY.search(self.visible)
        start = match.start() if match else 0
        if main and start - main.start() < size // 4:
            start = main.start()  # The lead image is often above the headline.
        paragraph = _PARAGRAPH.search(self.visible, start)
        if not paragraph or paragraph.start() < start + size * 3 // 4:
            return self._whole_tags(start, size)
        return self._whole_tags(start, size // 2) + self._whole_tags(paragraph.start(), size // 2)

    def _whole_tags(self, start: int, size: int) -> bytes:
        end = self.visible.rfind(b"<", start + 1, start + size)
        return self.visible[start : end if end > 0 else start + size]


def prefilter(body: bytes) -> FilteredPage:
    encoding, bom = read_bom(body)
    if encoding and encoding != "utf-8":  # The byte patterns above cannot match UTF-16.
        body, bom = to_unicode(body.removeprefix(bom or b""), encoding).encode(), BOM_UTF8
    pieces = _PIECE.split(body.removeprefix(bom or b""), _MAX_PIECES)
    visible = b"".join(pieces[::2])
    metadata = list(filter(None, pieces[1::2]))
    if b"<body" in visible:  # Microdata is meaningless outside its enclosing item.
        first = next((index for index in range(0, len(pieces), 2) if b"<body" in pieces[index]), 0)
        in_body = filterfalse(_MICRODATA_ONLY.match, filter(None, pieces[first + 1 :: 2]))
        metadata = [*filter(None, pieces[1:first:2]), *in_body]
    metadata = [piece for piece in metadata if len(piece) < _MAX_METADATA_BYTES // 2]
    tags = b"<" + b"<".join(metadata) if metadata else b""
    return FilteredPage((bom or b"") + tags[:_MAX_METADATA_BYTES], visible)


def without_crowded_tags(markup: bytes) -> bytes:
    """Drop tags with hundreds of attributes, because libxml2 parses them in quadratic time."""
    if len(markup) < _MIN_BYTES_TO_FILTER:
        return markup
    return b"".join(_CROWDED_TAG.findall(markup))
