"""Decides whether an article is read from `<noscript>`, where some forums put their posts."""

import re

from unfurld.workers.extract.article.notices import is_notice_text
from unfurld.workers.extract.data_types import Document
from unfurld.workers.extract.dom import Tree, visible_text
from unfurld.workers.extract.parser import parse_in_full

_MIN_FALLBACK_CHARS = 250
_MAX_EMPTY_PAGE_CHARS, _MAX_SHOWN_CHARS = 500, 2500  # The second applies if it shows a notice.
_PARAGRAPH = re.compile(r"<(?:p|article|h1)[ >]")
_TAG = re.compile(r"<[^<>]*+>")


def parse_content(document: Document) -> Tree:
    """`<noscript>` mostly holds notices, so it counts only if the page is empty without it.

    Its elements are in the tree only in that case. Otherwise its markup is mere text.
    """
    tree = parse_in_full(document, scripting=True)
    fallbacks = filter(_PARAGRAPH.search, (tag.text for tag in tree.select("noscript")))
    chars = sum(len(" ".join(_TAG.sub("", markup).split())) for markup in fallbacks)
    if chars < _MIN_FALLBACK_CHARS or (body := tree.find("body")) is None:
        return tree
    shown = visible_text(body, _MAX_SHOWN_CHARS * 2)
    is_empty = len(shown) < _MAX_EMPTY_PAGE_CHARS or is_notice_text(shown)
    if not is_empty or len(shown) > min(chars, _MAX_SHOWN_CHARS):
        return tree
    tree = parse_in_full(document, scripting=False)
    for tag in tree.select("body noscript"):
        tag.unwrap()
    return tree
