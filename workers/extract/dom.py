"""Helpers for reading turbohtml's tree, in which text and comments are nodes beside the elements.

They test a node's class with `type(node) is`, which is faster than `isinstance` when it fails.
"""

import re
from collections.abc import Iterable, Iterator

import turbohtml
from turbohtml import Axis, Node, Text
from turbohtml import Element as Element

from unfurld.workers.extract.text import one_line

Tree = turbohtml.Document  # Elsewhere, a `Document` is a fetched body.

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
    "annotation annotation-xml head meta link object canvas map video audio input"
    " textarea label".split()
)
_ZOOM_NAME = re.compile(r"zoom|lightbox|enlarge", re.IGNORECASE)


def attribute(element: Element, name: str) -> str:
    """Return the attribute's value, or "" if it is missing."""
    return element.attr(name) or ""


def class_and_id(element: Element) -> str:
    return f"{(element.attr('class') or '')[:500]} {(element.attr('id') or '')[:100]}".lower()


def leaves_page(link: Element) -> bool:
    """Tell a link to another page from an anchor or a link to a fragment."""
    return not (link.attr("href", "#") or "").startswith("#")


def text_tag(element: Element, parent_tag: str) -> str | None:
    """Return the tag that an article treats the element as having, or None to leave it out."""
    tag = element.tag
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
    return control.select_one("img") is not None and not control.text.strip()


def has_text_beside(element: Element) -> tuple[bool, ...]:
    """Tell whether there is text directly before the element, and directly after it."""
    sides = (element.previous_sibling, element.next_sibling)
    return tuple(type(side) is Text and bool(side.data.strip()) for side in sides)


def has_match(element: Element, selector: str) -> bool:
    """Tell whether the element itself, or any of its descendants, matches the CSS selector."""
    return element.matches(selector) or element.select_one(selector) is not None


def is_larger_than(element: Element, count: int) -> bool:
    """Tell whether the element and its descendants are more than `count` elements."""
    return len(element.find_all(limit=count)) == count


def parent_of(element: Element) -> Element | None:
    parent = element.parent
    return parent if type(parent) is Element else None


def ancestors(element: Element, limit: int | None = None) -> list[Element]:
    """Return the element's ancestors, nearest first."""
    return element.find_all(axis=Axis.ANCESTORS, limit=limit)


def children(element: Element, limit: int | None = None) -> list[Element]:
    return element.find_all(axis=Axis.CHILDREN, limit=limit)


def subtree(element: Element, limit: int) -> list[Element]:
    """Return the element and its first descendants, in document order."""
    return [element, *element.find_all(limit=limit - 1)]


def previous_element(element: Element) -> Element | None:
    return element.find(axis=Axis.PREVIOUS_SIBLINGS)


def own_texts(element: Element) -> list[str]:
    """Return the pieces of text that are directly inside an element, and not in its children."""
    return [node.data for node in element if type(node) is Text]


def stripped_text(element: Element) -> str:
    """Return all the text inside an element, without the white space around each piece."""
    return "".join(map(str.strip, element.strings))


def leading_text(element: Element) -> str:
    """Return the text inside an element, up to its first child element."""
    return _text_before_element(element)


def tail_text(element: Element) -> str:
    """Return the text after an element, up to the next element."""
    return _text_before_element(element.next_siblings)


def _text_before_element(nodes: Iterable[Node]) -> str:
    text = ""
    for node in nodes:
        if type(node) is Text:
            text += node.data
        elif type(node) is Element:
            break
    return text


def visible_text(element: Element, limit: int = 2000, *, spaced: bool = False) -> str:
    """Return the element's visible text on one line. `spaced` puts a space around each child."""
    if element.tag in _INVISIBLE_TAGS:
        return ""
    parts: list[str] = []
    unfinished: list[tuple[Iterator[Node], str]] = []
    siblings = iter(element)
    for _ in range(limit * 2):
        node = next(siblings, None)
        if type(node) is Text:
            parts.append(node.data)
        elif type(node) is Element:
            tag = node.tag
            space = " " if spaced or tag in _LINE_BREAK_TAGS else ""
            parts.append(space)
            if tag not in _INVISIBLE_TAGS:
                unfinished.append((siblings, space))
                siblings = iter(node)
        elif node is None:
            if not unfinished:
                break
            siblings, space = unfinished.pop()
            parts.append(space)
    return one_line("".join(parts), limit) or ""
