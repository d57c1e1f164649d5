"""What a visitor sees on a page, apart from its menus and footer: its text, controls and media.

Shells, interstitials and soft 404s are all recognised by how little of that they have.
"""

import re
from functools import cached_property
from typing import NamedTuple

from turbohtml import Text

from unfurld.workers.extract.dom import INLINE_TAGS, Element, ancestors, attribute
from unfurld.workers.extract.page import Page
from unfurld.workers.extract.text import one_line

TINY, SHORT, LONG = 200, 1200, 5000  # These are lengths of an outline's text.

_MAX_NODES, _MAX_DEPTH = 3000, 100
_UNSEEN_TAGS = frozenset("script style noscript template title noembed noframes".split())
_FURNITURE_TAGS = frozenset("nav header footer aside".split())
_MEDIA_TAGS = frozenset("img video audio canvas iframe frame embed object".split())
_CONTROL_TAGS = frozenset("a button input select textarea".split())
# Whatever is inside these is a label or a fallback, and not the page's text.
_LEAF_TAGS = (_MEDIA_TAGS | _CONTROL_TAGS | {"svg"}) - {"a"}
_BUTTON_TYPES = frozenset("submit button image reset".split())
_HIDING_STYLE = re.compile(r"display\s*+:\s*+none|visibility\s*+:\s*+hidden", re.IGNORECASE)
_DECORATION = re.compile(r"logo|icon|spinner|load(?:er|ing\.)|splash|pixel|\.svg", re.IGNORECASE)
_SMALL_SIZE = re.compile(r"\d{1,2}")  # This is less than 100 pixels.


class Line(NamedTuple):
    """The text between two block boundaries, such as a heading or a paragraph."""

    text: str
    element: Element  # This is the parent of the line's first text.


class Outline:
    """It reads little more than `LONG` characters, as a page with that many has real content."""

    def __init__(self, page: Page) -> None:
        self.page = page
        self.lines: list[Line] = []
        self.is_complete = True  # The end of the page was reached.
        self._elements: list[Element] = []  # These are the controls and the media.
        self._line_ranges: dict[Element, slice] = {}
        self._parts: list[str] = []  # These make up the line that is being read.
        self._owner: Element | None = None
        self._nodes_left, self._chars_left = _MAX_NODES, LONG
        if page.body is not None:
            self._read(page.body, _MAX_DEPTH)
        self.text = " ".join(line.text for line in self.lines)

    @cached_property
    def heading(self) -> str:
        """An `h2` may be the heading of a widget, so it counts only on an almost empty page."""
        for level in ("h1", "h2") if len(self.text) < TINY else ("h1",):
            for tag in self.page.find_all(level)[:3]:
                if lines := self.lines_in(tag):
                    return " ".join(line.text for line in lines)
        return ""

    @cached_property
    def links(self) -> list[Element]:
        return [tag for tag in self._elements if tag.tag == "a"]

    @cached_property
    def buttons(self) -> list[Element]:
        return [tag for tag in self._elements if _is_button(tag)]

    @cached_property
    def fields(self) -> list[Element]:
        """The controls in which a visitor types or chooses something."""
        tags = (tag for tag in self._elements if tag.tag in ("input", "select", "textarea"))
        return [tag for tag in tags if not _is_button(tag) and _type_of(tag) != "hidden"]

    @cached_property
    def media(self) -> list[Element]:
        """The pictures, players and frames, other than logos, spinners and tracking pixels."""
        return [tag for tag in self._elements if tag.tag in _MEDIA_TAGS and not _is_decoration(tag)]

    def lines_in(self, container: Element) -> list[Line]:
        return self.lines[self._line_ranges.get(container, slice(0))]

    def is_in_menu(self, element: Element) -> bool:
        """Tell whether the element is in a part that the outline leaves out."""
        return any(map(_is_left_out, ancestors(element, 30)))

    def _read(self, element: Element, depth_left: int) -> None:
        tag = element.tag
        if tag in _MEDIA_TAGS or tag in _CONTROL_TAGS:
            self._elements.append(element)
        if is_block := tag not in INLINE_TAGS:
            self._end_line()
        first_line = len(self.lines)
        for node in () if tag in _LEAF_TAGS else element:
            self._nodes_left -= 1
            if min(self._nodes_left, self._chars_left, depth_left) < 0:
                self.is_complete = False
                break
            if type(node) is Text:
                self._parts.append(text := node.data)
                if self._owner is None and text.strip():
                    self._owner = element
            elif type(node) is Element and not _is_left_out(node):
                self._read(node, depth_left - 1)
                if not self.is_complete:
                    break
        if is_block:
            self._end_line()
        self._line_ranges[element] = slice(first_line, len(self.lines))

    def _end_line(self) -> None:
        if self._owner is not None and (text := one_line("".join(self._parts), 2 * LONG)):
            self.lines.append(Line(text, self._owner))
            self._chars_left -= len(text)
        self._parts, self._owner = [], None


def is_inside(element: Element, container: Element) -> bool:
    return container in (element, *ancestors(element, 30))


def _is_left_out(element: Element) -> bool:
    """Hidden elements stay in, as script often reveals a page's content once it has loaded."""
    tag = element.tag
    if tag in _FURNITURE_TAGS:
        # An unclosed tag wraps the content, and an article has a header of its own.
        return element.select_one("main, article, h1" if tag == "header" else "main") is None
    return tag in _UNSEEN_TAGS


def _type_of(control: Element) -> str:
    return attribute(control, "type").lower()


def _is_button(element: Element) -> bool:
    return element.tag == "button" or (
        element.tag == "input" and _type_of(element) in _BUTTON_TYPES
    )


def _is_decoration(media: Element) -> bool:
    sizes = (attribute(media, name).removesuffix("px") for name in ("width", "height"))
    if media.tag != "audio" and any(map(_SMALL_SIZE.fullmatch, sizes)):
        return True
    if "hidden" in media.attrs or _HIDING_STYLE.search(attribute(media, "style")):
        return True
    names = " ".join(attribute(media, name)[:300] for name in ("src", "alt", "class", "id"))
    return media.tag == "img" and bool(_DECORATION.search(names))
