"""Decides whether an article is read from `<noscript>`, where some forums put their posts."""

import re

from selectolax.lexbor import LexborHTMLParser

from unfurld.workers.extract.dom import visible_text
from unfurld.workers.extract.extraction import Document
from unfurld.workers.extract.parser import parse

_MIN_FALLBACK_CHARS = 250
_MAX_SAMPLE_CHARS = 5000
_PARAGRAPH = re.compile(r"<(?:p|article|h1)[ >]")
_TAG = re.compile(r"<[^<>]*+>")


def parse_content(document: Document) -> LexborHTMLParser:
    """`<noscript>` is mostly for notices and tracking, so it counts only if it has most of the text.

    Its elements are in the tree only in that case. Otherwise its markup is mere text.
    """
    tree = parse(document, scripting=True)
    fallbacks = filter(_PARAGRAPH.search, (tag.text() for tag in tree.tags("noscript")))
    chars = sum(len(" ".join(_TAG.sub("", markup).split())) for markup in fallbacks)
    if chars < _MIN_FALLBACK_CHARS or tree.body is None:
        return tree
    if len(visible_text(tree.body, _MAX_SAMPLE_CHARS)) >= min(chars, _MAX_SAMPLE_CHARS // 2):
        return tree
    tree = parse(document, scripting=False)
    for tag in tree.css("body noscript"):
        tag.unwrap()
    return tree
