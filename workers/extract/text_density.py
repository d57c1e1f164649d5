"""Measures the text and link density of each element, as the input to boilerplate removal."""

import re
from enum import IntEnum
from functools import lru_cache

from unfurld.workers.extract.dom import (
    HEADING_TAGS,
    INLINE_TAGS,
    Element,
    leaves_page,
)
from unfurld.workers.extract.headline_locator import ArticlePage

_MAX_LINK_DENSITY = 0.6
_LABEL_LENGTH = 20  # The first characters of a block may be a label, so they are not prose.

_NON_TEXT_TAGS = frozenset(
    "head script style svg noscript template iframe object canvas map select video audio"
    " textarea button label title noembed noframes".split()
)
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
    r"(?:has|with|no(?!-print)|is|tag|category|format|elementor(?!-share))-"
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
        "index end element tag parent _role has_text own_text own_links own_prose text links prose"
    ).split()

    def __init__(self, index: int, element: Element, tag: str, parent: "DomNode | None") -> None:
        self.index = self.end = index  # Its descendants follow it in the list, up to `end`.
        self.element = element
        self.tag = tag
        self.parent: DomNode = parent or self
        self._role: ContentRole | None = None
        self.has_text = False
        self.own_text = self.own_links = self.own_prose = 0  # These leave out nested blocks.
        self.text = self.links = self.prose = 0  # These include the nested blocks.

    @property
    def role(self) -> ContentRole:
        """This is worked out on demand, because most nodes are in menus and never need it."""
        if self._role is None:
            self._role = _role(self)
        return self._role

    def contains(self, other: "DomNode | None") -> bool:
        return other is not None and self.index <= other.index <= self.end


def measure_nodes(page: ArticlePage) -> dict[int, DomNode]:
    """Remove the non-text elements from the page, and measure the rest.

    The result is in document order, and its keys are the elements' `mem_id`.
    """
    root, *elements = page.elements
    nodes = {root.mem_id: DomNode(0, root, "html", None)}
    for element in elements:
        if (above := element.parent) is not None and (parent := nodes.get(above.mem_id)):
            if (tag := element.tag or "") in _NON_TEXT_TAGS:
                element.decompose(recursive=False)
            else:
                nodes[element.mem_id] = DomNode(len(nodes), element, tag, parent)
    _add_up(list(nodes.values())[:0:-1])
    return nodes


def _add_up(nodes: list[DomNode]) -> None:
    """Children must come before their parent, because each node adds to its parent's counts."""
    for node in nodes:
        parent = node.parent
        if node.end > parent.end:
            parent.end = node.end
        if text := node.element.text(False, "", True):  # These are its own text nodes, stripped.
            # Chinese and Japanese characters count twice, as each says as much as several letters.
            node.own_text += len(text) * 2 if text[len(text) // 2] > "\u3000" else len(text)
        elif not (node.own_text or node.text):
            continue
        node.has_text = True
        if node.tag == "a" and leaves_page(node.element):
            node.own_links, node.links, node.prose = node.own_text, node.text, 0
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
        if node.prose and node.role is not ContentRole.UNRELATED:
            parent.prose += node.prose


def _role(node: DomNode) -> ContentRole:
    if node.tag in _BOILERPLATE_TAGS:
        return ContentRole.BOILERPLATE
    if node.tag == "body" or not (attributes := node.element.attributes):
        return ContentRole.PLAIN
    get = attributes.get
    role = _role_by_class(f"{(get('class') or '')[:500]} {(get('id') or '')[:100]}".lower())
    if role < ContentRole.BOILERPLATE and node.has_text:
        if get("itemprop") == "articleBody":
            return ContentRole.BODY
        is_hidden = "hidden" in attributes or ((style := get("style")) and _HIDDEN.search(style))
        if is_hidden or get("role") in _BOILERPLATE_ROLES:
            return ContentRole.BOILERPLATE
    return role


@lru_cache(maxsize=4096)
def _role_by_class(classes: str) -> ContentRole:
    roles = set(map(_role_by_name, classes.split()))
    if ContentRole.UNRELATED in roles:
        if "hentry" not in classes:
            return ContentRole.UNRELATED
        roles.remove(ContentRole.UNRELATED)
    return ContentRole.BODY if ContentRole.BODY in roles else max(roles, default=ContentRole.PLAIN)


@lru_cache(maxsize=4096)
def _role_by_name(name: str) -> ContentRole:
    """Judge one class or id. The same few names recur in many combinations."""
    if _IGNORED_CLASS.match(name):
        return ContentRole.PLAIN
    if _UNRELATED_CLASS.search(name):
        return ContentRole.UNRELATED
    if _BODY_CLASS.search(name):
        return ContentRole.BODY
    return ContentRole.BOILERPLATE if _BOILERPLATE_CLASS.search(name) else ContentRole.PLAIN
