"""Removes the signatures, buttons and repeated quotations inside a thread's posts."""

from unfurld.workers.extract.article.content_html import Edits
from unfurld.workers.extract.article.content_roles import ContentRole
from unfurld.workers.extract.article.structures import mark_structure
from unfurld.workers.extract.article.text_density import (
    CODE,
    IMAGE,
    DomNode,
    MeasuredPage,
)
from unfurld.workers.extract.dom import (
    INLINE_TAGS,
    attribute,
)

_MIN_LONG_QUOTATION_CHARS = 200
_MAX_COMPARED_CHARS = 100_000


def clean_posts(page: MeasuredPage, bodies: list[DomNode], edits: Edits) -> None:
    """A post may be a few words or a bare link, so the rules for an article's lines do not suit."""
    earlier_text = ""
    for body in bodies:
        index, quotation_end = body.index + 1, 0
        while index <= body.end:
            node = page.nodes[index]
            index += 1
            is_unwanted = _is_boilerplate(node)
            if node.tag == "blockquote" and node.index > quotation_end:
                is_unwanted, quotation_end = _repeats(node, earlier_text), node.end
            if is_unwanted:
                edits.omitted.add(node.element)
                index = node.end + 1
            else:
                mark_structure(page, node, edits)
        if len(earlier_text) < _MAX_COMPARED_CHARS:
            earlier_text += _unspaced_text(body)


def _repeats(quotation: DomNode, earlier_text: str) -> bool:
    """A short quotation shows what a reply is about, but a long one only repeats the thread."""
    if quotation.text < _MIN_LONG_QUOTATION_CHARS:
        return False
    text = _unspaced_text(quotation)
    middle = len(text) // 2  # The start of a quotation names its author.
    return text[middle : middle + 50] in earlier_text


def _unspaced_text(node: DomNode) -> str:
    return "".join(node.element.text[:_MAX_COMPARED_CHARS].split())


def _is_boilerplate(node: DomNode) -> bool:
    if node.role is ContentRole.BOILERPLATE:
        return not (node.tag == "aside" and node.prose)  # Some forums put a quotation in `<aside>`.
    if node.role < ContentRole.SUSPECT or node.tag in INLINE_TAGS or node.has & (CODE | IMAGE):
        return False
    return not node.prose or "signature" in attribute(node.element, "class")
