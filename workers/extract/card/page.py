"""A page whose body is read for its card, which needs only the lead: the start of the main content.

Parsing all of a body costs several times as much as the rest of a card. So the menus before the
lead and the text after it are left out, unless they seem to hold metadata.
"""

import re
from functools import cached_property
from itertools import islice

from stringzilla import find, rfind

from unfurld.workers.extract.dom import Element, is_larger_than
from unfurld.workers.extract.page import Page

# A match may be inside a script or a comment, which `has_marker` then shows.
HEAD_END = re.compile(rb"<(?:/head|body|frameset)[\s/>]", re.IGNORECASE)
LEAD_START, CUT = "unfurld-lead", "unfurld-cut"

_SMALL_PAGE_ELEMENTS = 200
_ABOVE_HEADLINE_BYTES = 3000
_MAIN = re.compile(rb"<(?:article|main)[\s>]")
_HEADLINE = re.compile(rb"<h1[\s>]")
_LONG_PARAGRAPH = re.compile(rb"<p(?:\s[^<>]*+)?>[^<]{100}")
# An encyclopaedia's lead names its subject in bold, and has too many links to match as long.
_DEFINITION = re.compile(rb"<p(?:\s[^<>]*+)?>[^<]{0,40}<(?:b|strong|dfn)>[^<]++</\w++>,? [^<]")
_MAX_TABLE_BYTES, _WRAPPER_BYTES = 50_000, 200
_HEADLINE_TEXT = re.compile(rb"<h1[^<>]*+>(?:\s*+<[^<>]*+>){0,3}\s*+([^<&]{8,30})")
_IMAGE = re.compile(rb"<img\s[^<>]{1,4000}+>")
_MAIN_IMAGE_CLASS = re.compile(
    rb"""(?:main|product|primary)[-_]{0,2}(?:image|img|photo|gallery|media)|itemprop=["']?image""",
    re.IGNORECASE,
)
_SOME_TAGS, _MORE_TAGS = (re.compile(rb"(?:<[^<]*+){%d}" % count) for count in (200, 400))
_METADATA = re.compile(
    rb"<(?:meta\s[^<>]*?(?:name|property)=|script[^<>]*?ld[+&]|link[^<>]*?oembed)"
)
_INLINE_CODE = re.compile(rb"<(s(?:tyle|cript))(\s[^<>]{0,300}+|)>(?!<)")
_HEAD_TAG = re.compile(rb"<(?:!|meta|link|/?title|script|style|base|/?noscript)", re.IGNORECASE)
_LONG_CODE_BYTES, _MAX_INLINE_CODE_TAGS = 500, 200
_UNPARSED = (b"<script", b"</script"), (b"<!--", b"-->")


def marker(name: str) -> bytes:
    """Make a tag that marks a place. The parser leaves a template where it is, even in a table."""
    return f"<template id={name}></template>".encode()


def has_marker(page: Page, name: str) -> bool:
    """A marker becomes an element only if it was not put inside a script, a comment or a tag."""
    return page.tree.select_one(f"template#{name}") is not None


def without_long_code(head: bytes) -> bytes:
    """Empty the long inline scripts and styles. They are most of a head, and no card needs them."""
    kept, copied, position = [], 0, 0
    for _ in range(_MAX_INLINE_CODE_TAGS):
        if not (tag := _INLINE_CODE.search(head, position)):
            break
        position = tag.end()
        end = head.find(b"<", position)
        if _HEAD_TAG.match(head, end):
            continue  # The start tag is probably mere text, in a title, a comment or an attribute.
        if end < 0 or (end := find(head, b"</" + tag[1], end)) < 0:
            break
        if end - position > _LONG_CODE_BYTES and b"/ld" not in tag[2].lower():  # JSON-LD is kept.
            kept.append(head[copied:position])
            copied = end
        position = end
    return b"".join((*kept, head[copied:])) if kept else head


def excerpt(body: bytes) -> bytes:
    """Return the head, the lead between two markers, and any other part that has metadata."""
    head = HEAD_END.search(body)
    head_end = head.start() if head else 0
    if not _MORE_TAGS.match(body, head_end):
        return body
    main = _search(_MAIN, body, head_end)
    start = _search(_HEADLINE, body, main or head_end) or main or head_end
    if main and start - main < _ABOVE_HEADLINE_BYTES:
        start = main  # The lead image is often above the headline.
    end = _lead_end(body, start)

    keeps_top = find(body, b"<title", 0, head_end) < 0 or _METADATA.search(body, head_end, start)
    top = without_long_code(body[:head_end]) + (body[head_end:start] if keeps_top else b"<body>")
    bottom = body[late:] if (late := _search(_METADATA, body, end)) else b""
    lead = _main_image(body, head_end, start) + body[start:end]
    return b"".join((top, marker(LEAD_START), lead, marker(CUT), bottom))


def is_markup(body: bytes, start: int, at: int) -> bool:
    """Tell whether an offset seems to be outside every script and comment that follows `start`."""
    for opening, closing in _UNPARSED:
        if (opened := rfind(body, opening, start, at)) >= 0 and find(body, closing, opened, at) < 0:
            return False
    return True


def _search(pattern: re.Pattern[bytes], body: bytes, start: int) -> int | None:
    """Return the offset of the first match that does not seem to be in a script or a comment."""
    for match in islice(pattern.finditer(body, start), 10):
        if is_markup(body, start, match.start()):
            return match.start()
    return None


def _lead_end(body: bytes, start: int) -> int:
    paragraph = _search(_LONG_PARAGRAPH, body, start) or _search(_DEFINITION, body, start)
    if not paragraph:
        lead = _MORE_TAGS.match(body, start)
        return lead.end() if lead else len(body)
    # A table of facts may have a long paragraph too, and the lead then follows that table.
    if rfind(body, b"<table", start, paragraph) > rfind(body, b"</table", start, paragraph):
        paragraph = max(paragraph, find(body, b"</table", paragraph, paragraph + _MAX_TABLE_BYTES))
    lead = _SOME_TAGS.match(body, paragraph)
    return lead.end() if lead else len(body)


def _main_image(body: bytes, head_end: int, start: int) -> bytes:
    """Find a product's photo, which a shop may put far above its headline. Return its tag."""
    if find(body, b"og:image", 0, head_end) >= 0:
        return b""
    headline = _HEADLINE_TEXT.search(body, start, start + _ABOVE_HEADLINE_BYTES * 2)
    name = headline[1].strip() if headline else None
    named, classed, previous_end = [], [], head_end
    for image in islice(_IMAGE.finditer(body, head_end, start), 100):
        # The class may be that of the image or that of a wrapper just before it.
        wrapper, previous_end = max(previous_end, image.start() - _WRAPPER_BYTES), image.end()
        if name and name in image[0]:
            named.append(image)
        elif _MAIN_IMAGE_CLASS.search(body, wrapper, image.end()):
            classed.append(image)
    shown = (image for image in named[:3] + classed[:3] if _is_shown(body, head_end, image.start()))
    return next((image[0] for image in shown), b"")


def _is_shown(body: bytes, start: int, at: int) -> bool:
    """Tell whether an offset seems to be in the page's content, and not in a menu or a script."""
    return is_markup(body, start, at) and not any(
        rfind(body, b"<" + tag, start, at) > rfind(body, b"</" + tag, start, at)
        for tag in (b"nav", b"header", b"aside")
    )


class CardPage(Page):
    @cached_property
    def is_small(self) -> bool:
        return self.body is None or not is_larger_than(self.body, _SMALL_PAGE_ELEMENTS)

    def paragraphs(self) -> list[Element]:
        return [tag for tag in self._lead if tag.tag == "p"]

    def images(self) -> list[Element]:
        return [tag for tag in self._lead if tag.tag in ("img", "amp-img")]

    @cached_property
    def _lead(self) -> list[Element]:
        elements = self.find_all("p", "img", "amp-img", "template")
        marks = {tag.attr("id"): at for at, tag in enumerate(elements) if tag.tag == "template"}
        return elements[marks.get(LEAD_START) : marks.get(CUT)]
