"""A page whose body is read for its card, which needs only the lead: the start of the main content.

Parsing all of a body costs several times as much as the rest of a card. So the menus before the
lead and the text after it are left out, unless they seem to hold metadata.
"""

import re
from functools import cached_property
from itertools import islice

from unfurld.workers.extract.dom import Element
from unfurld.workers.extract.page import Page

# A match may be inside a script or a comment, which `has_marker` then shows.
HEAD_END = re.compile(rb"<(?:/head|body|frameset)[\s/>]", re.IGNORECASE)
LEAD_START, CUT = "unfurld-lead", "unfurld-cut"

_SMALL_PAGE_ELEMENTS = 200
_ABOVE_HEADLINE_BYTES = 3000
_MAIN = re.compile(rb"<(?:article|main)[\s>]")
_HEADLINE = re.compile(rb"<h1[\s>]")
_LONG_PARAGRAPH = re.compile(rb"<p(?:\s[^<>]*+)?>[^<]{100}")
_SOME_TAGS, _MORE_TAGS = (re.compile(rb"(?:<[^<]*+){%d}" % count) for count in (200, 400))
_METADATA = re.compile(
    rb"<(?:meta\s[^<>]*?(?:name|property)=|script[^<>]*?ld[+&]|link[^<>]*?oembed)"
)
_UNPARSED = (b"<script", b"</script"), (b"<!--", b"-->")


def marker(name: str) -> bytes:
    """Make a tag that marks a place. The parser leaves a template where it is, even in a table."""
    return f"<template id={name}></template>".encode()


def has_marker(page: Page, name: str) -> bool:
    """A marker becomes an element only if it was not put inside a script, a comment or a tag."""
    return any(tag.id == name for tag in page.tree.tags("template"))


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
    paragraph = _search(_LONG_PARAGRAPH, body, start)
    lead = _SOME_TAGS.match(body, paragraph) if paragraph else _MORE_TAGS.match(body, start)
    end = lead.end() if lead else len(body)

    keeps_top = body.find(b"<title", 0, head_end) < 0 or _METADATA.search(body, head_end, start)
    top = body[:start] if keeps_top else body[:head_end] + b"<body>"
    bottom = body[late:] if (late := _search(_METADATA, body, end)) else b""
    return b"".join((top, marker(LEAD_START), body[start:end], marker(CUT), bottom))


def _search(pattern: re.Pattern[bytes], body: bytes, start: int) -> int | None:
    """Return the offset of the first match that does not seem to be in a script or a comment."""
    for match in islice(pattern.finditer(body, start), 10):
        at = match.start()
        if not any(
            (opened := body.rfind(opening, start, at)) >= 0 and body.find(closing, opened, at) < 0
            for opening, closing in _UNPARSED
        ):
            return at
    return None


class CardPage(Page):
    @cached_property
    def is_small(self) -> bool:
        body = self.tree.body
        return body is None or not any(islice(body.traverse(), _SMALL_PAGE_ELEMENTS, None))

    def paragraphs(self) -> list[Element]:
        return [tag for tag in self._lead if tag.tag == "p"]

    def images(self) -> list[Element]:
        return [tag for tag in self._lead if tag.tag in ("img", "amp-img")]

    @cached_property
    def _lead(self) -> list[Element]:
        elements = self.find_all("p", "img", "amp-img", "template")
        marks = {tag.id: index for index, tag in enumerate(elements) if tag.tag == "template"}
        return elements[marks.get(LEAD_START) : marks.get(CUT)]
