"""Rewrites an article as simple HTML and sanitises it, because callers put it in their pages."""

import re

import nh3
from lxml import etree

from unfurld.workers.extract.images import content_image_url
from unfurld.workers.extract.page import INLINE_TAGS, Element, Page
from unfurld.workers.extract.text import strip_unprintable

MAX_CONTENT_CHARS = 1_000_000

_ALLOWED_TAGS = set(
    "a abbr acronym b big blockquote br cite code del dfn div em h2 h3 h4 h5 h6 i img ins kbd li"
    " mark ol p pre q s samp small span strike strong sub sup time tt u ul var".split()
)
_SANITISER = nh3.Cleaner(
    tags=_ALLOWED_TAGS,
    attributes={"*": set(), "a": {"href"}, "img": {"src"}},
    url_schemes={"http", "https"},
    link_rel=None,
)
_EMPTY, _WRAPPER = "empty", "wrapper"  # Elements are renamed to these to have their tags stripped.
_PRE_BLOCK = re.compile(r"(<pre>.*?(?:</pre>|\Z))", re.DOTALL)


def content_html(page: Page, body: Element) -> str:
    """This modifies `body` in place."""
    for element in reversed(list(body.iter("*"))):  # A parent's new tag depends on its children's.
        _rewrite(page, element)
    body.tag = "div"
    etree.strip_tags(body, _EMPTY, _WRAPPER, "span")
    markup = etree.tostring(body, encoding="unicode", method="html", with_tail=False)
    parts = _PRE_BLOCK.split(strip_unprintable(markup[:MAX_CONTENT_CHARS]))
    parts[::2] = [" ".join(part.split()) for part in parts[::2]]
    return _SANITISER.clean("".join(parts))


def _rewrite(page: Page, element: Element) -> None:
    if element.tag == "img":
        attribute = "src", page.resolve(content_image_url(element))
    else:
        attribute = "href", page.resolve(element.get("href")) if element.tag == "a" else None
    element.attrib.clear()
    if attribute[1]:
        element.set(attribute[0], attribute[1])
    elif element.tag in ("a", "img"):
        element.tag = "span"
    if element.tag not in ("img", "br"):
        element.tag = _new_tag(element, str(element.tag))


def _new_tag(element: Element, tag: str) -> str:
    child_tags = {child.tag for child in element} - {_EMPTY}
    texts = element.text, *(child.tail for child in element)
    has_text = any(text and not text.isspace() for text in texts)
    if not has_text and child_tags <= {"br"}:
        separates_text = tag not in INLINE_TAGS and (element.tail or "").strip()
        return "br" if separates_text else _EMPTY
    has_blocks = not child_tags <= INLINE_TAGS
    if tag in INLINE_TAGS and not has_blocks:
        return tag if tag in _ALLOWED_TAGS else "span"
    if tag in ("td", "th") and not has_blocks:  # Each table row becomes one line of text.
        element.tail = " "
        return "span"
    if tag == "h1":
        return "h2"
    if tag in _ALLOWED_TAGS and tag not in ("div", "span"):
        return tag
    if not has_blocks:
        return "p"
    return "div" if has_text or child_tags & INLINE_TAGS else _WRAPPER
