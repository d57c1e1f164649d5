"""Parses HTML with turbohtml, as a browser does.

The parser limits the depth of the tree to 512 and the number of unclosed formatting elements that
it copies, so a hostile page costs time and memory in proportion to its number of tags.
"""

import re
from collections import Counter
from itertools import islice

import turbohtml
from msgspec.structs import replace

from unfurld.workers.extract.dom import INLINE_TAGS, Tree, ancestors
from unfurld.workers.extract.extraction import Document
from unfurld.workers.extract.text import to_utf8

_MAX_TAGS = 120_000
_MAX_DEPTH = 512  # This is turbohtml's limit.
_MAX_DEPTH_CHECKS, _MAX_NESTED_OF_ONE_NAME = 200, 50
_TAG_START = re.compile(b"<")
_SELF_CLOSED = re.compile(rb"(<(script|style|title|textarea|iframe|noscript)\b[^<>]*+)(?<=/)>")


def parse(document: Document, *, scripting: bool, max_tags: int = _MAX_TAGS) -> Tree:
    """Parse the document, up to `max_tags` start and end tags.

    With `scripting`, the content of `<noscript>` is mere text, as in a browser that runs scripts.
    """
    markup = to_utf8(document.content_type, document.body, document.url)
    if markup.startswith(b"<?xml") or "xhtml" in document.content_type:
        markup = _SELF_CLOSED.sub(rb"\1></\2>", markup)  # In HTML, `<script/>` would stay open.
    tree = turbohtml.parse(
        _first_tags(markup, max_tags),
        encoding="utf-8",
        scripting=scripting,
        positions=False,
        allow_declarative_shadow_roots=False,
    )
    # A browser does not show what is in a template, but turbohtml's searches would find it.
    for template in tree.select("template"):
        template.clear()
    return tree


def parse_in_full(document: Document, *, scripting: bool) -> Tree:
    """Like `parse`, but also repair a page whose template leaves hundreds of tags unclosed.

    At the depth limit, the parser leaves each element empty and puts its content after it, so
    paragraphs run together and scripts become text. We parse such a page again without those tags.
    """
    tree = parse(document, scripting=scripting)
    for empty in tree.select("p:empty, script:empty, style:empty")[-_MAX_DEPTH_CHECKS:]:
        if len(around := ancestors(empty)) >= _MAX_DEPTH - 1:
            markup = document.body
            for name, count in Counter(tag.tag for tag in around).items():
                if count > _MAX_NESTED_OF_ONE_NAME:
                    start_tag = rb"(?i)<%b(?:\s[^<>]*+)?>" % re.escape(name.encode())
                    markup = re.sub(start_tag, b"" if name in INLINE_TAGS else b"<br>", markup)
            return parse(replace(document, body=markup), scripting=scripting)
    return tree


def _first_tags(markup: bytes, limit: int) -> bytes:
    # A tag has at least three bytes. Removing each "<" is faster than `count`.
    if len(markup) <= 3 * limit or len(markup) - len(markup.replace(b"<", b"")) <= limit:
        return markup
    return markup[: next(islice(_TAG_START.finditer(markup), limit, None)).start()]
