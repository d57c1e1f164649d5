"""Parses HTML with lexbor, as a browser does, within limits that keep hostile pages cheap.

The HTML standard's algorithm is quadratic in three cases, and lexbor has no limits of its own:

- Each attribute of a tag is compared with all those before it.
- An unclosed formatting element, such as `<b>`, is copied into every later paragraph.
- Many tags search the whole stack of open elements.

`_limit_attributes` bounds the first two, and `_parse_in_steps` bounds the third.
"""

import re
import time
from functools import reduce
from itertools import islice

from selectolax.lexbor import LexborDocumentOptions, LexborHTMLParser

from unfurld.workers.extract.extraction import Document
from unfurld.workers.extract.text import to_utf8

# Below both of these, even the worst attributes cost no more than one step of the worst nesting.
_SMALL_BYTES, _SMALL_BYTES_TIMES_TAGS = 32_000, 3_000_000
_MAX_TAGS = 120_000
_MAX_ATTRIBUTES = 200
_TAGS_PER_STEP = 8_000
# Real pages parse more than ten times faster than this.
_SLOW_SECONDS_PER_TAG, _SLOW_SECONDS_PER_BYTE = 5e-6, 1e-8
# The parser may make this many copies of elements and attributes, of about 200 bytes each.
_MAX_COPIES, _BYTES_PER_COPY = 500_000, 200

_FORMATTING_TAGS = b"b big code em font i nobr s small strike strong tt u".split()
_MERGED_TAGS = [b"html", b"body"]  # The attributes of a repeated tag are added to the first one.
_CUMULATIVE_TAGS = frozenset(_FORMATTING_TAGS + _MERGED_TAGS)
_SPACE = rb"\t\n\f\r "  # HTML's white space differs from that of `\s`.
_QUOTED_ATTRIBUTE = rb""" [a-z][\w:-]*+=(?:"[^"]{0,1000}+"|'[^']{0,1000}+')"""
# The alternatives are nested ten deep, because `re` runs that faster than a repeated group.
_SHORT_REST = rb"""[^<>"']{0,80}+>"""
_PLAIN_REST = reduce(
    lambda rest, _: rb"(?:>|%b%b|%b)" % (_QUOTED_ATTRIBUTE, rest, _SHORT_REST),
    range(10),
    _SHORT_REST,
)
_PLAIN_TAG = rb"(?!(?:%b)[^a-z0-9>-])[a-z][a-z0-9-]*+%b" % (
    b"|".join(_FORMATTING_TAGS + _MERGED_TAGS),
    _PLAIN_REST,
)
_CLOSED_AT_ONCE = rb"""(?P<inline>%b) class="[^"]*+">[^<]*+</(?P=inline)>""" % b"|".join(
    _FORMATTING_TAGS
)
# This finds the few start tags that need a closer look. It also looks inside scripts and comments,
# because only the parser knows where those really end.
_UNUSUAL_TAG = re.compile(
    rb"<(?!/|%b|%b)(?:(?P<comparison>(?=[a-zA-Z]\w*+[.,;()[&|?+*]))|[a-zA-Z][^%b/<>]{0,40})"
    % (_PLAIN_TAG, _CLOSED_AT_ONCE, _SPACE)
)
_ATTRIBUTE = re.compile(
    rb"""[%(s)b/]*+[^%(s)b/>][^%(s)b/>=]*+"""
    rb"""(?:[%(s)b]*+=[%(s)b]*+(?:"[^"]*+"?|'[^']*+'?|[^%(s)b>]*+))?""" % {b"s": _SPACE}
)
_REST_OF_TAG = re.compile(
    rb"[^%b/>]*+(?P<attributes>(?:%b){0,%d})[%b/]*+(?P<end>>|\Z)?"
    % (_SPACE, _ATTRIBUTE.pattern, _MAX_ATTRIBUTES, _SPACE)
)
_TAG_START = re.compile(b"<")
_SELF_CLOSED = re.compile(rb"(<(script|style|title|textarea|iframe|noscript)\b[^<>]*+)(?<=/)>")


def parse(document: Document, *, scripting: bool, max_tags: int = _MAX_TAGS) -> LexborHTMLParser:
    """Parse the document. A hostile page may be parsed only in part.

    With `scripting`, the content of `<noscript>` is mere text, as in a browser that runs scripts.
    """
    markup = to_utf8(document.content_type, document.body, document.url)
    if markup.startswith(b"<?xml") or "xhtml" in document.content_type:
        markup = _SELF_CLOSED.sub(rb"\1></\2>", markup)  # In HTML, `<script/>` would stay open.
    tags = len(markup) - len(markup.replace(b"<", b""))  # This is faster than `count`.
    if tags > max_tags:
        markup = markup[: _step_ends(markup)[max_tags // _TAGS_PER_STEP - 1]]
    if len(markup) > _SMALL_BYTES or len(markup) * tags > _SMALL_BYTES_TIMES_TAGS:
        markup = _limit_attributes(markup, tags)
    return (_parse if tags <= _TAGS_PER_STEP else _parse_in_steps)(markup, scripting)


def _parse(markup: bytes, scripting: bool) -> LexborHTMLParser:
    return LexborHTMLParser(markup, options=LexborDocumentOptions.WO_EVENTS, scripting=scripting)


def _parse_in_steps(markup: bytes, scripting: bool) -> LexborHTMLParser:
    """Parse ever longer prefixes, and stop at one that is slow, as lexbor cannot be interrupted."""
    for step, end in enumerate(_step_ends(markup), 1):
        began = time.thread_time()
        tree = _parse(markup[:end], scripting)
        allowed = step * _TAGS_PER_STEP * _SLOW_SECONDS_PER_TAG + end * _SLOW_SECONDS_PER_BYTE
        if time.thread_time() - began > allowed:
            return tree
        del tree  # Two trees of a large page would double the memory that it needs.
    return _parse(markup, scripting)


def _step_ends(markup: bytes) -> list[int]:
    tags = islice(_TAG_START.finditer(markup), _TAGS_PER_STEP, _MAX_TAGS + 1, _TAGS_PER_STEP)
    return [tag.start() for tag in tags]


def _limit_attributes(markup: bytes, tags: int) -> bytes:
    """Drop the attributes of each tag that would be too costly, by making a comment of them."""
    # In the worst case, every tag of the page makes the parser copy each unclosed element.
    copies_left = min(1000, _MAX_COPIES // min(tags + 1, _TAGS_PER_STEP))
    bytes_left = 4 * len(markup) + 100_000  # Matches may overlap, so this keeps the scan linear.
    seen: dict[bytes, int] = {}

    def is_affordable(name: bytes, start: int) -> bool:
        nonlocal copies_left, bytes_left
        if bytes_left < 0 or not (rest := _REST_OF_TAG.match(markup, start)):
            return False
        bytes_left -= rest.end() - start
        if rest["end"] is None:
            return False
        if name not in _CUMULATIVE_TAGS and name != b"a":
            return True
        next_tag = markup.find(b"<", rest.end())
        if name not in _MERGED_TAGS and markup.startswith(b"</%b>" % name, next_tag):
            return True
        tag = name + rest[0]
        if seen.get(tag) == 3:  # The parser remembers at most three identical elements.
            return True
        copies = 1 + len(_ATTRIBUTE.findall(rest["attributes"])) + len(tag) // _BYTES_PER_COPY
        if copies > copies_left:
            return False
        if name != b"a":  # A link closes the one before it, so links do not accumulate.
            seen[tag] = seen.get(tag, 0) + 1
            copies_left -= copies
        return True

    def limit(tag: re.Match[bytes]) -> bytes:
        if tag.lastgroup == "comparison":
            # Scripts are full of code such as `i<n;`. It is cheapest to make sure that it is no tag
            # by adding a zero-width space, which `one_line` removes again if this is text.
            return "<\u200b".encode()
        return tag[0] if is_affordable(tag[0][1:].lower(), tag.end()) else tag[0] + b"><!"

    return _UNUSUAL_TAG.sub(limit, markup)
