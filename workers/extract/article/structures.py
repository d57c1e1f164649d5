"""Recognises data tables, code blocks and captions, which a page may mark up in many ways."""

import re

from unfurld.workers.extract.article.code_blocks import is_code_listing
from unfurld.workers.extract.article.content_html import Edits
from unfurld.workers.extract.article.content_roles import ContentRole
from unfurld.workers.extract.article.text_density import (
    CODE,
    IMAGE,
    TABLE,
    TABLE_HEADER,
    DomNode,
    MeasuredPage,
)
from unfurld.workers.extract.dom import attribute, class_and_id

_MAX_CAPTION_CHARS = 800
_MAX_UNNAMED_CAPTION_CHARS = 250
PICTURE_NAME = re.compile(r"image|img|photo|foto|bild|picture|video|media")
_MAX_CELL_CHARS = 600
_ARIA_TABLE_TAGS = {
    "table": "table",
    "row": "tr",
    "columnheader": "th",
    "rowheader": "th",
    "cell": "td",
}


def mark_structure(page: MeasuredPage, node: DomNode, edits: Edits) -> bool:
    """Record it in `edits` if the node is one of those, and tell whether it is."""
    if node.tag in ("div", "table") and not node.has & CODE and is_code_listing(node.element):
        edits.tags[node.element] = "pre"
    elif node.tag == "table" and _is_data_table(page, node):
        edits.tags[node.element] = "table"
    elif node.tag == "div" and not node.links and attribute(node.element, "role") == "table":
        # One with links is mostly a grid of offers, which needs the usual cleaning.
        for part in page.subtree(node):
            if tag := _ARIA_TABLE_TAGS.get(attribute(part.element, "role")):
                edits.tags[part.element] = tag
    elif (figure := _figure_of(node)) and _is_caption(node, figure):
        edits.tags[node.element] = "figcaption"
        edits.tags[figure.element] = "figure"
    else:
        return False
    return True


def _is_caption(node: DomNode, figure: DomNode) -> bool:
    """An unnamed caption is the only text, and the last element, of a picture's wrapper."""
    if node.role is ContentRole.CAPTION:
        return True
    is_only_text = 0 < node.own_text == figure.text < _MAX_UNNAMED_CAPTION_CHARS
    if not is_only_text or node.role is not ContentRole.PLAIN:
        return False
    if node.end != figure.end or node.tag not in ("p", "div"):
        return False
    return figure.tag != "figure" and bool(PICTURE_NAME.search(class_and_id(figure.element)))


def _figure_of(caption: DomNode) -> DomNode | None:
    """Return the nearby ancestor that is a `<figure>`, or that holds an image and little else."""
    if caption.has & IMAGE or caption.text > _MAX_CAPTION_CHARS:
        return None
    size = caption.text or caption.parent.own_text
    for ancestor in (caption.parent, caption.parent.parent, caption.parent.parent.parent):
        if ancestor.tag == "figure":
            return ancestor
        if ancestor.has & IMAGE:
            return ancestor if ancestor.text <= size + 100 else None
    return None


def _is_data_table(page: MeasuredPage, table: DomNode) -> bool:
    """Other tables only lay out the page, or put line numbers beside code."""
    if attribute(table.element, "role") in ("presentation", "none"):
        return False
    if any(child.has & TABLE for child in page.children(table)):
        return False
    if table.has & TABLE_HEADER:
        return True
    inner = page.subtree(table)
    cells = [node for node in inner if node.tag == "td"]
    rows = sum(node.tag == "tr" for node in inner)
    if len(cells) <= rows or (rows == 1 and table.has & (CODE | IMAGE)):
        return False
    return all(cell.text < _MAX_CELL_CHARS for cell in cells)
