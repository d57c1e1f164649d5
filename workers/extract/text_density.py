"""Measures the text and link density of each element, as the input to boilerplate removal."""

import re
from enum import IntEnum
from functools import lru_cache

from lxml import etree

from unfurld.workers.extract.headline_locator import ArticlePage
from unfurld.workers.extract.page import HEADING_TAGS, INLINE_TAGS, Element

_MAX_LINK_DENSITY = 0.6
_LABEL_LENGTH = 20  # The first characters of a block may be a label, so they are not prose.

_NON_TEXT_TAGS = (
    "head script style svg noscript template iframe object canvas map select video audio"
    " textarea button label title"
).split()
_BOILERPLATE_TAGS = frozenset("nav aside footer form dialog figcaption menu address".split())
_BOILERPLATE_ROLES = frozenset("navigation complementary contentinfo dialog banner search".split())
_UNRELATED_CLASS = re.compile(
    r"comment(?!ary)|kommentare|disqus|respond\b|related(?!\S*(?:wrap|page))|menu-item|cookie|consent"
)
_BODY_CLASS = re.compile(r"(?:article|entry|post|story)[-_]{0,2}(?:body|content|text)(?![a-z_-])")
_BOILERPLATE_CLASS = re.compile(
    r"related|sidebar|footer|popular|trending|more-(?:news|stories|articles|from)|read-?next|newsletter|subscri|breadcrumb|share|sharing|social"
    r"|advert|sponsor|promo|popup|modal|caption|credit|copyright|byline|author|pagina|recommend"
    r"|navigation|navbar|toolbar|signup|outbrain|taboola|screen-reader|sr-only|visually-?hidden"
    r"|metadata|affiliate|disclaimer|no-?print|paywall|flyout|dropdown|editsection|headerlink"
    r"|(?<![a-z])(?:nav|menu|ads?|tags|meta|widget|banner|pager|date|ratings?|print|cta|login"
    r"|autor|teasers|privacy)(?![a-z])"
)
# These classes describe an element's state, topic or page builder, and not its purpose.
_IGNORED_CLASS = re.compile(
    r"(?<!\S)(?:has|with|no(?!-print)|is|tag|category|format|elementor(?!-share))-\S*"
)
_HIDDEN = re.compile(r"display: ?none|visibility: ?hidden")


class ContentRole(IntEnum):
    PLAIN = 0
    BODY = 1
    BOILERPLATE = 2
    UNRELATED = 3  # Comments and related stories are prose, but not this article's.


class DomNode:
    """An element and its character counts. An inline element's text counts towards its block."""

    __slots__ = (
        "index end element tag parent role own_text own_links own_prose text links prose".split()
    )

    def __init__(self, index: int, element: Element, parent: "DomNode | None") -> None:
        self.index = self.end = index  # Its descendants follow it in the list, up to `end`.
        self.element = element
        self.tag = str(element.tag)
        self.parent: DomNode = parent or self
        self.role = ContentRole.PLAIN
        self.own_text = self.own_links = self.own_prose = 0  # These leave out nested blocks.
        self.text = self.links = self.prose = 0  # These include the nested blocks.

    def contains(self, other: "DomNode | None") -> bool:
        return other is not None and self.index <= other.index <= self.end


def measure_nodes(page: ArticlePage) -> list[DomNode]:
    """Remove the non-text elements from the page, and measure the rest in document order."""
    classes = dict(zip(page.elements, page.classes, strict=True))
    etree.strip_elements(page.root, *_NON_TEXT_TAGS, with_tail=False)
    nodes: dict[Element | None, DomNode] = {}
    for index, element in enumerate(page.root.iter("*")):
        if element not in classes:
            break  # The remaining elements are beyond `MAX_ELEMENTS`.
        nodes[element] = DomNode(index, element, nodes.get(element.getparent()))
    ordered = list(nodes.values())
    for node in ordered[:0:-1]:
        _measure(node, classes[node.element])
    return ordered


def _measure(node: DomNode, classes: str) -> None:
    """Call this on children before their parent, because each node adds to its parent's counts."""
    element, parent = node.element, node.parent
    if text := element.text:
        node.own_text += _length(text)
    if text := element.tail:
        parent.own_text += _length(text)
    parent.end = max(parent.end, node.end)
    if node.tag == "a" and not element.get("href", "#").startswith("#"):
        node.own_links, node.links, node.prose = node.own_text, node.text, 0
    node.role = _role(node, classes)
    if node.tag in INLINE_TAGS:
        parent.own_text += node.own_text
        parent.own_links += node.own_links
        node.own_text = node.own_links = 0
    elif node.own_text:
        node.text += node.own_text
        node.links += node.own_links
        if node.own_links < node.own_text * _MAX_LINK_DENSITY and node.tag not in HEADING_TAGS:
            node.own_prose = max(0, node.own_text - node.own_links - _LABEL_LENGTH)
            node.prose += node.own_prose
    parent.text += node.text
    parent.links += node.links
    if node.role is not ContentRole.UNRELATED:
        parent.prose += node.prose


def _length(text: str) -> int:
    """Count Chinese and Japanese characters twice, because each says as much as several letters."""
    text = text.strip()
    return len(text) * 2 if text[len(text) // 2 : len(text) // 2 + 1] > "\u3000" else len(text)


def _role(node: DomNode, classes: str) -> ContentRole:
    if node.tag in _BOILERPLATE_TAGS:
        return ContentRole.BOILERPLATE
    if node.tag == "body":
        return ContentRole.PLAIN
    role = _role_by_class(classes)
    if role < ContentRole.BOILERPLATE and (node.own_text or node.text):
        for name, value in node.element.items():
            if name == "itemprop" and value == "articleBody":
                return ContentRole.BODY
            is_hidden = name == "hidden" or (name == "style" and _HIDDEN.search(value))
            if is_hidden or (name == "role" and value in _BOILERPLATE_ROLES):
                return ContentRole.BOILERPLATE
    return role


@lru_cache(maxsize=4096)
def _role_by_class(classes: str) -> ContentRole:
    classes = _IGNORED_CLASS.sub("", classes)
    if _UNRELATED_CLASS.search(classes) and "hentry" not in classes:
        return ContentRole.UNRELATED
    if _BODY_CLASS.search(classes):
        return ContentRole.BODY
    return ContentRole.BOILERPLATE if _BOILERPLATE_CLASS.search(classes) else ContentRole.PLAIN
