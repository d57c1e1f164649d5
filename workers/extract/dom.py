"""Helpers for reading lexbor's tree, in which text and comments are nodes beside the elements.

Each look-up returns a new Python object, so compare elements with `is_same` and never with `is`.
`==` would serialise both of them. Sets and dicts of elements work as expected.
"""

import re
from collections.abc import Iterator
from itertools import islice

from selectolax.lexbor import LexborNode

from unfurld.workers.extract.text import one_line

Element = LexborNode
Attributes = dict[str, str | None]  # An attribute with no value has None.

INLINE_TAGS = frozenset(
    "a abbr acronym b bdi bdo big br cite code data del dfn em font i img ins kbd mark nobr q s"
    " samp small span strike strong sub sup time tt u var wbr picture source ruby rb rt rp"
    " rtc math".split()
)
HEADING_TAGS = frozenset("h1 h2 h3 h4 h5 h6".split())
_LINE_BREAK_TAGS = frozenset("br p div li h1 h2 h3 h4 h5 h6 td dd dt time".split())
_INVISIBLE_TAGS = frozenset(
    "script style svg noscript template button select title iframe noembed noframes".split()
)
_NON_TEXT_TAGS = _INVISIBLE_TAGS | frozenset(
    "-comment annotation annotation-xml head meta link object canvas map video audio input"
    " textarea label".split()
)
_ZOOM_NAME = re.compile(r"zoom|lightbox|enlarge", re.IGNORECASE)
_MAX_ANCESTORS = 512


def attribute(element: Element, name: str) -> str:
    """Return the attribute's value, or "" if it is missing."""
    return element.attributes.get(name) or ""


def class_and_id(element: Element) -> str:
    attributes = element.attributes
    return f"{(attributes.get('class') or '')[:500]} {(attributes.get('id') or '')[:100]}".lower()


def leaves_page(link: Element) -> bool:
    """Tell a link to another page from an anchor or a link to a fragment."""
    return not (link.attributes.get("href", "#") or "").startswith("#")


def text_tag(element: Element, parent_tag: str) -> str | None:
    """Return the tag that an article treats the element as having, or None to leave it out."""
    tag = element.tag or ""
    if tag in _NON_TEXT_TAGS:
        is_control = tag in ("button", "label")
        return "span" if is_control and _control_holds_content(element, tag, parent_tag) else None
    if "-" in tag and tag != "amp-img" and (parent_tag == "p" or parent_tag in HEADING_TAGS):
        return "span"  # A custom element in a paragraph is part of a sentence.
    return tag


def _control_holds_content(control: Element, tag: str, parent_tag: str) -> bool:
    """It may be an accordion's heading, a checklist's item, a zoomable picture or a mere word."""
    if parent_tag in HEADING_TAGS if tag == "button" else parent_tag == "li":
        return True
    if parent_tag == "p":
        return all(has_text_beside(control))
    if parent_tag != "figure" and not _ZOOM_NAME.search(attribute(control, "class")):
        return False
    return control.css_first("img") is not None and not control.text(strip=True)


def has_text_beside(element: Element) -> tuple[bool, ...]:
    """Tell whether there is text directly before the element, and directly after it."""
    sides = (element.prev, element.next)
    return tuple(bool(side and (side.text_content or "").strip()) for side in sides)


def is_same(one: Element | None, other: Element | None) -> bool:
    return one is other if one is None or other is None else one.mem_id == other.mem_id


def parent_of(element: Element) -> Element | None:
    parent = element.parent
    return parent if parent is not None and parent.is_element_node else None


def ancestors(element: Element, limit: int = _MAX_ANCESTORS) -> Iterator[Element]:
    """Yield the element's ancestors, nearest first."""
    node = element.parent
    while limit and node is not None and node.is_element_node:
        yield node
        node, limit = node.parent, limit - 1


def closest(element: Element, *names: str) -> Element | None:
    """Return the nearest ancestor that has one of these tag names."""
    return next((tag for tag in ancestors(element) if tag.tag in names), None)


def children(element: Element, limit: int) -> list[Element]:
    return [node for node in islice(element.iter(), limit) if node.is_element_node]


def subtree(element: Element, limit: int) -> list[Element]:
    """Return the element and its first descendants, in document order."""
    return [node for node in islice(element.traverse(), limit) if node.is_element_node]


def previous_element(element: Element) -> Element | None:
    node = element.prev
    while node is not None and not node.is_element_node:
        node = node.prev
    return node


def leading_text(element: Element) -> str:
    """Return the text inside an element, up to its first child element."""
    return _text_from(element.first_child)


def tail_text(element: Element) -> str:
    """Return the text after an element, up to the next element."""
    return _text_from(element.next)


def _text_from(node: Element | None) -> str:
    text = ""
    while node is not None and not node.is_element_node:
        text += node.text_content or ""
        node = node.next
    return text


def visible_text(element: Element, limit: int = 2000, *, spaced: bool = False) -> str:
    """Return the element's visible text on one line. `spaced` puts a space around each child."""
    parts: list[str] = []
    open_elements: list[tuple[Element, str]] = []
    node = None if element.tag in _INVISIBLE_TAGS else element.first_child
    for _ in range(limit * 2):
        if node is None:
            if not open_elements:
                break
            node, space = open_elements.pop()
            parts.append(space)
        elif (text := node.text_content) is not None:
            parts.append(text)
        elif node.is_element_node:
            tag = node.tag
            space = " " if spaced or tag in _LINE_BREAK_TAGS else ""
            parts.append(space)
            if tag not in _INVISIBLE_TAGS:
                open_elements.append((node, space))
                node = node.first_child
                continue
        node = node.next
    return one_line("".join(parts), limit) or ""
