"""Measures the text and link density of each element, as the input to boilerplate removal."""

import re
from collections.abc import Iterator

from turbohtml import Text

from unfurld.workers.extract.article.content_roles import ContentRole, content_role
from unfurld.workers.extract.dom import (
    HEADING_TAGS,
    INLINE_TAGS,
    Element,
    attribute,
    leaves_page,
    stripped_text,
    text_tag,
)

_MAX_NODES = 60_000
_MAX_LINK_DENSITY = 0.6
# The first characters of a block may be a label or a title, so they do not count as prose.
_LABEL_LENGTH, _HEADING_LENGTH = 20, 120

# These are the bits of `DomNode.has`. They are plain numbers because `enum.Flag` is slow.
IMAGE, CONTROL, CODE, TABLE, TABLE_HEADER, FIGURE, LIST, FORMULA = (1 << n for n in range(8))
_BITS = {
    **dict.fromkeys(("input", "button", "select", "textarea"), CONTROL),
    **dict.fromkeys(("img", "amp-img"), IMAGE),
    **dict.fromkeys(("li", "dd"), LIST),
    "math": FORMULA,
    "pre": CODE,
    "table": TABLE,
    "th": TABLE_HEADER,
    "figure": FIGURE,
}
# Menus have many of a page's elements, so measuring each as a whole saves much time.
_MENU = "menu"  # Such a node is given this tag, which marks it as boilerplate.
_MENU_CLASS = re.compile(r"menu|(?<![a-z])nav")
_TEXT_SELECTOR = "p, h1, h2, h3, pre, table"
_MAX_MENU_CHECKS = 200  # Each check searches a subtree, so this keeps nested lists cheap.
# Nothing inside these affects the choice of content, so each is a single node.
_LEAF_TAGS = frozenset(("pre", "code", "math", "br", "img", _MENU))


class DomNode:
    """An element and its character counts. An inline element's text counts towards its block."""

    __slots__ = (
        "index end element tag parent in_link _role has own_text own_links own_prose"
        " text links prose texts"
    ).split()

    def __init__(self, index: int, element: Element, tag: str, parent: DomNode | None) -> None:
        self.index = self.end = index  # Its descendants follow it in the list, up to `end`.
        self.element = element
        self.tag = tag
        self.parent: DomNode = parent or self
        self.in_link: bool = parent is not None and parent.in_link
        self._role: ContentRole | None = None
        self.texts: list[str] = []  # These leave out all child elements, even inline ones.
        self.has = 0  # Each bit says that it is, or contains, one kind of element.
        self.own_text = self.own_links = self.own_prose = 0  # These leave out nested blocks.
        self.text = self.links = self.prose = 0  # These include the nested blocks.

    @property
    def role(self) -> ContentRole:
        """This is worked out on demand, because most nodes are in menus and never need it."""
        if self._role is None:
            self._role = content_role(self.element, self.tag)
        return self._role

    def contains(self, other: DomNode | None) -> bool:
        return other is not None and self.index <= other.index <= self.end


class MeasuredPage:
    """A page's text elements in document order, so that each subtree is a slice of `nodes`."""

    def __init__(self, root: Element, headline: Element | None) -> None:
        self.nodes = _list_nodes(root)
        _add_up(self.nodes[:0:-1])
        self.headline = next((node for node in self.nodes if node.element == headline), None)

    def subtree(self, node: DomNode, limit: int = _MAX_NODES) -> list[DomNode]:
        return self.nodes[node.index : min(node.end + 1, node.index + limit)]

    def children(self, node: DomNode) -> Iterator[DomNode]:
        index = node.index + 1
        while index <= node.end:
            yield self.nodes[index]
            index = self.nodes[index].end + 1


def _list_nodes(root: Element) -> list[DomNode]:
    nodes = [parent := DomNode(0, root, "html", None)]
    unfinished = [siblings := iter(root)]  # A loop replaces recursion, as nesting may be deep.
    checks_left = _MAX_MENU_CHECKS
    while len(nodes) < _MAX_NODES:
        for element in siblings:
            if type(element) is not Element:
                if type(element) is Text and (text := element.data.strip()):
                    parent.texts.append(text)
                continue
            if (tag := text_tag(element, parent.tag)) is None:
                parent.has |= _BITS.get(element.tag, 0)
                continue
            nodes.append(node := DomNode(len(nodes), element, tag, parent))
            node.has = _BITS.get(tag, 0)
            if tag == "a" and leaves_page(element):
                node.in_link = True
            if tag in ("nav", "ul") and (checks_left := checks_left - 1) > 0 and _is_menu(node):
                node.in_link, node.tag = True, _MENU
            elif tag not in _LEAF_TAGS:
                parent = node
                unfinished.append(siblings := iter(element))
                break
        else:
            unfinished.pop()
            if not unfinished:
                break
            parent, siblings = parent.parent, unfinished[-1]
    return nodes


def _is_menu(node: DomNode) -> bool:
    """A `<nav>` may have been left open, and a list may be a restaurant's, so look inside too."""
    if node.tag == "nav":
        return node.element.select_one(_TEXT_SELECTOR) is None
    if not _MENU_CLASS.search(attribute(node.element, "class")):
        return False
    return node.element.select_one(f"{_TEXT_SELECTOR}, li:not(:has(> a))") is None


def _add_up(nodes: list[DomNode]) -> None:
    """Children must come before their parent, because each node adds to its parent's counts."""
    for node in nodes:
        parent, tag = node.parent, node.tag
        if node.end > parent.end:
            parent.end = node.end
        parent.has |= node.has
        if text := stripped_text(node.element) if tag in _LEAF_TAGS else "".join(node.texts):
            # Chinese and Japanese characters count twice, as each says as much as several letters.
            node.own_text += len(text) * 2 if text[len(text) // 2] > "\u3000" else len(text)
        elif not (node.own_text or node.text):
            continue
        if node.in_link:
            node.own_links = node.own_text
        if tag in INLINE_TAGS:
            parent.own_text += node.own_text
            parent.own_links += node.own_links
            node.own_text = node.own_links = 0
        elif node.own_text:
            node.text += node.own_text
            node.links += node.own_links
            if node.own_links < node.own_text * _MAX_LINK_DENSITY:
                label = _HEADING_LENGTH if tag in HEADING_TAGS else _LABEL_LENGTH
                node.own_prose = max(0, node.own_text - node.own_links - label)
        elif tag == "table" and node.has & TABLE_HEADER:
            # The cells of a data table are too short to be prose, but together they are content.
            node.own_prose = max(0, (node.text - node.links) // 2 - node.prose)
        node.prose += node.own_prose
        parent.text += node.text
        parent.links += node.links
        parent.prose += node.prose
