"""An article's elements, written out as the small, safe HTML that the API promises."""

import re

import nh3
from lxml import etree

from unfurld.workers.extract.images import picture_source
from unfurld.workers.extract.outline import INLINE
from unfurld.workers.extract.page import Element, Page
from unfurld.workers.extract.text import printable

MAX_CONTENT = 1_000_000

_KEPT = set(
    "a abbr acronym b big blockquote br cite code del dfn div em h2 h3 h4 h5 h6 i img ins kbd li"
    " mark ol p pre q s samp small span strike strong sub sup time tt u ul var".split()
)
_CLEANER = nh3.Cleaner(
    tags=_KEPT,
    attributes={"*": set(), "a": {"href"}, "img": {"src"}},
    url_schemes={"http", "https"},
    link_rel=None,
)
_EMPTY, _WRAPPER = "empty", "wrapper"  # Names for the elements whose tags are left out.
_CODE = re.compile(r"(<pre>.*?(?:</pre>|\Z))", re.DOTALL)


def write_content(page: Page, body: Element) -> str:
    """Rewrites `body` in place."""
    for element in reversed(list(body.iter("*"))):  # Children first.
        _rewrite(page, element)
    body.tag = "div"
    etree.strip_tags(body, _EMPTY, _WRAPPER, "span")
    markup = etree.tostring(body, encoding="unicode", method="html", with_tail=False)
    parts = _CODE.split(printable(markup[:MAX_CONTENT]))
    parts[::2] = [" ".join(part.split()) for part in parts[::2]]
    return _CLEANER.clean("".join(parts))


def _rewrite(page: Page, element: Element) -> None:
    if element.tag == "img":
        kept = "src", page.resolve(picture_source(element))
    else:
        kept = "href", page.resolve(element.get("href")) if element.tag == "a" else None
    element.attrib.clear()
    if kept[1]:
        element.set(kept[0], kept[1])
    elif element.tag in ("a", "img"):
        element.tag = "span"
    if element.tag not in ("img", "br"):
        element.tag = _new_tag(element, str(element.tag))


def _new_tag(element: Element, tag: str) -> str:
    inner = {child.tag for child in element} - {_EMPTY}
    texts = element.text, *(child.tail for child in element)
    has_text = any(text and not text.isspace() for text in texts)
    if not has_text and inner <= {"br"}:
        parts_text = tag not in INLINE and (element.tail or "").strip()
        return "br" if parts_text else _EMPTY
    holds_blocks = not inner <= INLINE
    if tag in INLINE and not holds_blocks:
        return tag if tag in _KEPT else "span"
    if tag in ("td", "th") and not holds_blocks:  # A row becomes a line.
        element.tail = " "
        return "span"
    if tag == "h1":
        return "h2"
    if tag in _KEPT and tag not in ("div", "span"):
        return tag
    if not holds_blocks:
        return "p"
    return "div" if has_text or inner & INLINE else _WRAPPER
