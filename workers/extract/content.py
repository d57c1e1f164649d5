"""An article's elements, written out as the small, safe HTML that the API promises."""

import re

import nh3
from lxml import etree

from unfurld.workers.extract.outline import HEADINGS, INLINE
from unfurld.workers.extract.images import picture_source
from unfurld.workers.extract.page import Element, Page

MAX_CONTENT = 1_000_000

_KEPT = set(
    "a abbr acronym b big blockquote br cite code del dfn div em h2 h3 h4 h5 h6 i img ins kbd li"
    " mark ol p pre q s samp small span strike strong sub sup time tt u ul var".split()
)
_STAND_INS = {"h1": "h2", "tr": "div", "dt": "p", "summary": "p", "caption": "p", "hr": "br"}
_CLEANER = nh3.Cleaner(
    tags=_KEPT,
    attributes={"*": set(), "a": {"href"}, "img": {"src"}},
    url_schemes={"http", "https"},
    link_rel=None,
)
_UNWRAP = "unwrap"
_SPACES = re.compile(r"\s\s+")
_CODE = re.compile(r"(<pre>.*?(?:</pre>|\Z))", re.DOTALL)


def write_content(page: Page, body: Element) -> str:
    """Rewrites `body` in place."""
    for element in reversed(list(body.iter("*"))):  # Children first.
        _rewrite(page, element)
    body.tag = "div"
    etree.strip_tags(body, _UNWRAP)
    markup = etree.tostring(body, encoding="unicode", method="html", with_tail=False)
    parts = _CODE.split(markup[:MAX_CONTENT])
    parts[::2] = [_SPACES.sub(" ", part) for part in parts[::2]]
    return _CLEANER.clean("".join(parts))


def _rewrite(page: Page, element: Element) -> None:
    tag = str(element.tag)
    if tag == "img":
        _keep_link(element, "src", page.resolve(picture_source(element)))
    elif tag == "a":
        _keep_link(element, "href", page.resolve(element.get("href")))
    else:
        element.attrib.clear()
        if tag != "br":
            element.tag = _new_tag(element, tag)


def _keep_link(element: Element, attribute: str, url: str | None) -> None:
    element.attrib.clear()
    if url and (element.tag == "img" or element.text or len(element)):
        element.set(attribute, url)
    else:
        element.tag = _UNWRAP


def _new_tag(element: Element, tag: str) -> str:
    has_text = bool((element.text or "").strip()) or any(
        child.tail and not child.tail.isspace() for child in element
    )
    if tag in INLINE:
        return tag if tag in _KEPT and tag != "span" and (has_text or len(element)) else _UNWRAP
    inner = {child.tag for child in element}
    if not has_text and not len(element):
        return "br" if tag == "hr" else _UNWRAP
    if tag in ("td", "th") and inner <= INLINE | {_UNWRAP}:
        element.tail = " "
        return _UNWRAP
    if tag in _KEPT and tag != "div" or tag in HEADINGS:
        return _STAND_INS.get(tag, tag)
    if inner <= INLINE:
        return "p"
    return "div" if has_text or inner & INLINE or _UNWRAP in inner else _UNWRAP
