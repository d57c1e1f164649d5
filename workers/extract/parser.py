"""Parses HTML with turbohtml, as a browser does.

The HTML standard's algorithm is quadratic on some markup. turbohtml avoids most of that, as it
limits the depth of the tree and the copying of unclosed elements. It is still quadratic on unclosed
formatting elements at that depth limit, so `_parse_in_steps` cuts such a page short.
"""

import re
import time
from collections import Counter
from itertools import islice

import turbohtml
from msgspec.structs import replace
from stringzilla import count

from unfurld.workers.extract.data_types import Document
from unfurld.workers.extract.dom import INLINE_TAGS, Tree, ancestors
from unfurld.workers.extract.text import to_utf8

_MAX_TAGS = 120_000
_MAX_DEPTH = 512  # This is turbohtml's limit.
_MAX_DEPTH_CHECKS, _MAX_NESTED_OF_ONE_NAME = 200, 50
_MAX_TAGS_PER_STEP = 8_000
# Real pages parse more than ten times faster than this.
_SLOW_SECONDS_PER_TAG, _SLOW_SECONDS_PER_BYTE = 5e-6, 1e-8
_TAG_START = re.compile(b"<")
_SELF_CLOSED = re.compile(rb"(<(script|style|title|textarea|iframe|noscript)\b[^<>]*+)(?<=/)>")


def parse(document: Document, *, scripting: bool, max_tags: int = _MAX_TAGS) -> Tree:
    """Parse the document, up to `max_tags` tags. A hostile page may be parsed only in part.

    With `scripting`, the content of `<noscript>` is mere text, as in a browser that runs scripts.
    """
    markup = to_utf8(document.content_type, document.body, document.url)
    if markup.startswith(b"<?xml") or "xhtml" in document.content_type:
        markup = _SELF_CLOSED.sub(rb"\1></\2>", markup)  # In HTML, `<script/>` would stay open.
    step = min(_MAX_TAGS_PER_STEP, max_tags // 4)
    if len(markup) <= 3 * step or count(markup, b"<") <= step:  # A tag has three bytes or more.
        return _parse(markup, scripting)
    return _parse_in_steps(markup, scripting, step, max_tags)


def _parse_in_steps(markup: bytes, scripting: bool, step: int, max_tags: int) -> Tree:
    """Parse ever longer prefixes, and stop at a slow one, as the parser cannot be interrupted."""
    step_ends = islice(enumerate(_TAG_START.finditer(markup)), step, max_tags + 1, step)
    for tags, next_tag in step_ends:
        began, end = time.thread_time(), next_tag.start()
        tree = _parse(markup[:end], scripting)
        allowed = tags * _SLOW_SECONDS_PER_TAG + end * _SLOW_SECONDS_PER_BYTE
        if time.thread_time() - began > allowed or tags + step > max_tags:
            return tree
        del tree  # Two trees of a large page would double the memory that it needs.
    return _parse(markup, scripting)


def _parse(markup: bytes, scripting: bool) -> Tree:
    tree = turbohtml.parse(
        markup,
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
    if not (unclosed := _unclosed_tag_names(tree)):
        return tree
    markup = document.body
    for name in unclosed:
        start_tag = rb"(?i)<%b(?:\s[^<>]*+)?>" % re.escape(name.encode())
        markup = re.sub(start_tag, b"" if name in INLINE_TAGS else b"<br>", markup)
    return parse(replace(document, body=markup), scripting=scripting)


def _unclosed_tag_names(tree: Tree) -> list[str]:
    """Return the names that repeat around an element at the depth limit, if there is one."""
    for name in ("p", "script", "style"):  # A search for a single name uses the parser's index.
        for element in tree.select(name)[-_MAX_DEPTH_CHECKS:]:
            if len(element) == 0 and len(around := ancestors(element)) >= _MAX_DEPTH - 1:
                counts = Counter(ancestor.tag for ancestor in around)
                return [tag for tag, times in counts.items() if times > _MAX_NESTED_OF_ONE_NAME]
    return []
