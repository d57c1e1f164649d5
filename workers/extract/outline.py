"""A page's elements as a flat list, each with the amount and the kind of text that it holds."""

import re
from enum import IntEnum
from functools import lru_cache

from lxml import etree

from unfurld.workers.extract.article_header import WholePage
from unfurld.workers.extract.page import Element

_MOSTLY = 0.6
_LABEL_LENGTH = 20  # So many characters of a block are no sign of prose.

INLINE = frozenset(
    "a abbr acronym b bdi bdo big br cite code data del dfn em font i img ins kbd mark nobr q s"
    " samp small span strike strong sub sup time tt u var wbr picture source ruby rt rp".split()
)
HEADINGS = frozenset("h1 h2 h3 h4 h5 h6".split())

_NEVER_TEXT = (
    "head script style svg noscript template iframe object canvas map select video audio"
    " textarea button label title"
).split()
_FURNITURE_TAGS = frozenset("nav aside footer form dialog figcaption menu address".split())
_FURNITURE_ROLES = frozenset("navigation complementary contentinfo dialog banner search".split())
_OTHERS_NAMES = re.compile(
    r"comment(?!ary)|kommentare|disqus|respond\b|related(?!\S*(?:wrap|page))|menu-item|cookie|consent"
)
_BODY_NAMES = re.compile(r"(?:article|entry|post|story)[-_]{0,2}(?:body|content|text)(?![a-z_-])")
_FURNITURE_NAMES = re.compile(
    r"related|sidebar|footer|popular|trending|more-(?:news|stories|articles|from)|read-?next|newsletter|subscri|breadcrumb|share|sharing|social"
    r"|advert|sponsor|promo|popup|modal|caption|credit|copyright|byline|author|pagina|recommend"
    r"|navigation|navbar|toolbar|signup|outbrain|taboola|screen-reader|sr-only|visually-?hidden"
    r"|metadata|affiliate|disclaimer|no-?print|paywall|flyout|dropdown|editsection|headerlink"
    r"|(?<![a-z])(?:nav|menu|ads?|tags|meta|widget|banner|pager|date|ratings?|print|cta|login"
    r"|autor|teasers|privacy)(?![a-z])"
)
# Names that tell of an element's state, its topic or its page builder, and not of its purpose.
_IDLE_NAMES = re.compile(
    r"(?<!\S)(?:has|with|no(?!-print)|is|tag|category|format|elementor(?!-share))-\S*"
)
_HIDDEN = re.compile(r"display: ?none|visibility: ?hidden")


class Role(IntEnum):
    PLAIN = 0
    BODY = 1
    FURNITURE = 2
    OTHERS = 3  # Comments and other stories: prose, but not the page's own.


class Box:
    """An element. Sizes are in characters, and those of inline elements count for their block."""

    __slots__ = (
        "place end element tag parent role own own_linked own_prose text linked prose".split()
    )

    def __init__(self, place: int, element: Element, parent: "Box | None") -> None:
        self.place = self.end = place  # Its descendants stand after it, up to `end`.
        self.element = element
        self.tag = str(element.tag)
        self.parent: Box = parent or self
        self.role = Role.PLAIN
        self.own = self.own_linked = self.own_prose = 0  # Directly in this block.
        self.text = self.linked = self.prose = 0  # In all the blocks that it holds.

    def holds(self, other: "Box | None") -> bool:
        return other is not None and self.place <= other.place <= self.end


def outline(page: WholePage) -> list[Box]:
    """Measure the page, after taking out of it whatever is never read as text."""
    names = dict(zip(page.elements, page.names, strict=True))
    etree.strip_elements(page.root, *_NEVER_TEXT, with_tail=False)
    boxes: dict[Element | None, Box] = {}
    for place, element in enumerate(page.root.iter("*")):
        if element not in names:
            break  # Past the most elements that we read.
        boxes[element] = Box(place, element, boxes.get(element.getparent()))
    ordered = list(boxes.values())
    for box in ordered[:0:-1]:
        _measure(box, names[box.element])
    return ordered


def _measure(box: Box, names: str) -> None:
    """Its children have been measured, and have added to it."""
    element, parent = box.element, box.parent
    if text := element.text:
        box.own += _length(text)
    if text := element.tail:
        parent.own += _length(text)
    parent.end = max(parent.end, box.end)
    if box.tag == "a" and not element.get("href", "#").startswith("#"):
        box.own_linked, box.linked, box.prose = box.own, box.text, 0
    box.role = _role(box, names)
    if box.tag in INLINE:
        parent.own += box.own
        parent.own_linked += box.own_linked
        box.own = box.own_linked = 0
    elif box.own:
        box.text += box.own
        box.linked += box.own_linked
        if box.own_linked < box.own * _MOSTLY and box.tag not in HEADINGS:
            box.own_prose = max(0, box.own - box.own_linked - _LABEL_LENGTH)
            box.prose += box.own_prose
    parent.text += box.text
    parent.linked += box.linked
    if box.role is not Role.OTHERS:
        parent.prose += box.prose


def _length(text: str) -> int:
    """A Chinese or Japanese character says as much as two or three letters."""
    text = text.strip()
    return len(text) * 2 if text[len(text) // 2 : len(text) // 2 + 1] > "\u3000" else len(text)


def _role(box: Box, names: str) -> Role:
    if box.tag in _FURNITURE_TAGS:
        return Role.FURNITURE
    if box.tag == "body":
        return Role.PLAIN
    role = _role_by_name(names)
    if role < Role.FURNITURE and (box.own or box.text):
        for name, value in box.element.items():
            if name == "itemprop" and value == "articleBody":
                return Role.BODY
            if (
                name == "hidden"
                or (name == "role" and value in _FURNITURE_ROLES)
                or (name == "style" and _HIDDEN.search(value))
            ):
                return Role.FURNITURE
    return role


@lru_cache(maxsize=4096)
def _role_by_name(names: str) -> Role:
    names = _IDLE_NAMES.sub("", names)
    if _OTHERS_NAMES.search(names) and "hentry" not in names:
        return Role.OTHERS
    if _BODY_NAMES.search(names):
        return Role.BODY
    return Role.FURNITURE if _FURNITURE_NAMES.search(names) else Role.PLAIN
