"""Rewrites an article as simple HTML and sanitises it, because callers put it in their pages."""

import re
from collections.abc import Iterator
from html import escape, unescape

import nh3

from unfurld.workers.extract.dom import (
    HEADING_TAGS,
    INLINE_TAGS,
    Element,
    attribute,
    children,
    tail_text,
)
from unfurld.workers.extract.images import content_image_url
from unfurld.workers.extract.page import Page
from unfurld.workers.extract.text import one_line, strip_unprintable

MAX_CONTENT_CHARS = 1_000_000
_MAX_DEPTH = 200  # Deeper elements give only their text, because sanitising them is quadratic.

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
_EMPTY, _WRAPPER = "empty", "wrapper"
_UNWRITTEN_TAGS = (_EMPTY, _WRAPPER, "span")  # Only the contents of these are written.
_PRE_BLOCK = re.compile(r"(<pre>.*?(?:</pre>|\Z))", re.DOTALL)
# These patterns are for sanitised HTML only, in which every "<" starts a tag.
_PARAGRAPH = re.compile(r"<p>(.*?)</p>", re.DOTALL)
_TAG = re.compile(r"<[^>]*>")
_LINE_BREAK = re.compile(r"<(?:br|/?time)>")


def content_html(page: Page, parts: list[Element]) -> str:
    output = ["<div>"]
    for part in parts:
        _write(page, part, output, 0)
    output.append("</div>")
    pieces = _PRE_BLOCK.split("".join(output)[:MAX_CONTENT_CHARS])
    pieces[::2] = [" ".join(piece.split()) for piece in pieces[::2]]
    return _SANITISER.clean("".join(map(strip_unprintable, pieces)))


def plain_text(content: str) -> str:
    """Return the text of what `content_html` made, with a space in place of each tag."""
    return unescape(_TAG.sub(" ", content))


def paragraph_texts(content: str) -> Iterator[str]:
    """Yield the text of each paragraph in what `content_html` made."""
    for paragraph in _PARAGRAPH.finditer(content):
        yield one_line(unescape(_TAG.sub("", _LINE_BREAK.sub(" ", paragraph[1])))) or ""


def _write(page: Page, element: Element, output: list[str], depth: int) -> str:
    """Append the element's HTML to `output`, and return the tag name that it was given."""
    tag = element.tag or ""
    if tag == "br":
        output.append("<br>")
        return tag
    if tag == "img":
        source = page.resolve(content_image_url(element))
        if source:
            output.append(f'<img src="{escape(source)}">')
        return tag if source else _EMPTY
    if depth == _MAX_DEPTH:
        output.append(escape(element.text(separator=" "), quote=False))
        return "span"

    start = len(output)
    output.append("")  # The start tag is filled in later, because it depends on the children.
    child_tags, has_text = set(), False
    for child in element.iter(include_text=True):
        if text := child.text_content:
            if not text.isspace():
                has_text, text = True, escape(text, quote=False)
            output.append(text)
        elif child.is_element_node:
            child_tags.add(_write(page, child, output, depth + 1))
    child_tags.discard(_EMPTY)

    href = page.resolve(attribute(element, "href")) if tag == "a" else None
    name = _new_tag(element, "span" if tag == "a" and not href else tag, child_tags, has_text)
    if name == "br":
        output[start:] = ["<br>"]
    elif name not in _UNWRITTEN_TAGS:
        output[start] = f'<a href="{escape(href)}">' if href else f"<{name}>"
        output.append(f"</{name}>")
    elif tag in ("td", "th"):
        output.append(" ")
    return name


def _new_tag(element: Element, tag: str, child_tags: set[str], has_text: bool) -> str:
    if not has_text and child_tags <= {"br"}:
        separates_text = tag not in INLINE_TAGS and tail_text(element).strip()
        return "br" if separates_text else _EMPTY
    has_blocks = not child_tags <= INLINE_TAGS
    if tag in INLINE_TAGS and not has_blocks:
        return tag if tag in _ALLOWED_TAGS else "span"
    if tag in ("td", "th") and not has_blocks:  # Each table row becomes one line of text.
        return "span"
    if tag in HEADING_TAGS and has_blocks and any(p.tag == "p" for p in children(element, 10)):
        tag = "div"  # A heading around paragraphs is there only for its style, or was left open.
    if tag == "h1":
        return "h2"
    if tag in _ALLOWED_TAGS and tag not in ("div", "span"):
        return tag
    if not has_blocks:
        return "p"
    return "div" if has_text or child_tags & INLINE_TAGS else _WRAPPER
