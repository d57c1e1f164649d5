"""Cuts out of a body the few parts that may have its author or date, without parsing it.

Parsing a whole body costs several times as much as the rest of a card, and searching its bytes
costs little. The search only chooses what to parse: the ordinary rules then judge the parts.
"""

import re
from collections.abc import Iterator
from itertools import islice

from stringzilla import find, rfind

from unfurld.workers.extract.card.page import is_markup

HEADLINE_MARK = "unfurld-headline"  # This attribute is added to the headline's tag.

_MAX_SCRIPTS, _MAX_HEADINGS, _MAX_OCCURRENCES = 10, 12, 20
_MAX_TAG_BYTES, _MAX_ELEMENT_BYTES = 500, 3000
# Tags that declare an author may follow the text. A visible byline is close to the headline.
_TAGS_ABOVE_BYTES, _TAGS_BELOW_BYTES = 5000, 30_000
_LINES_ABOVE_BYTES, _LINES_BELOW_BYTES = 300, 8000
# Each of these matches a number of tags, with the text after each.
_PROPERTY_TAGS = re.compile(rb"(?:<[^<]*+){1,10}")
_BYLINE_TAGS = re.compile(rb"[^<]*+(?:<[^<]*+){1,16}")
_TAGS_BELOW_HEADLINE = re.compile(rb"(?:<[^<]*+){1,70}")

_JSON_LD_KEYS = b'"author"', b'"datePublished"', b'"uploadDate"'
_HEADING = re.compile(rb"<h[12][\s>]")
_LONG_WORD = re.compile(rb"[0-9A-Za-z\x80-\xff]{4,}")
_LOGO = re.compile(rb"<a\s|<img|<svg|logo|site")
_END_OF_OTHER_SECTION = re.compile(rb"</(?:nav|header|aside|li|script|style|svg|article)")
_DECLARING_ATTRIBUTE = re.compile(rb"""(itemprop|name|property)=["']?[\w: ]*+$""")
_COMMENTS_OR_ASIDE = re.compile(
    rb'(?:<(?:aside|blockquote)|<(?:div|ol|ul|li|section|article) [^<>]*?"'
    rb'(?:comment(?:s|-?list|-body|-author|-meta)?|reviews?|related[\w-]*)[ "])(?![^<]*+</)'
)
_ITEM_TYPE = re.compile(rb"""itemtype=["']?([\w:/.]{1,100})""")
# These items hold no author or date, so they have probably ended before the property.
_SMALL_ITEMS = b"Person", b"Organization", b"ImageObject", b"ListItem", b"BreadcrumbList"
_SWALLOWING_TAG = re.compile(rb"<(?:script|style|textarea|noscript|iframe|title|table|select|!--)")


class Body:
    """The bytes of a page, whose head ends at `start`."""

    def __init__(self, markup: bytes, start: int) -> None:
        self.markup, self.start = markup, start

    def json_ld(self) -> bytes:
        """Return the scripts that name an author or a date, and not breadcrumbs and the like."""
        markup, end, scripts = self.markup, self.start, b""
        for at in islice(self._occurrences(b"application/ld", end, len(markup)), _MAX_SCRIPTS):
            opening = markup.rfind(b"<", max(end, at - _MAX_TAG_BYTES), at)
            if opening < 0 or not markup.startswith(b"<script", opening):
                continue
            previous_end, end = end, find(markup, b"</script", at)
            if end < 0:
                break
            is_wanted = any(find(markup, key, opening, end) >= 0 for key in _JSON_LD_KEYS)
            if is_wanted and is_markup(markup, previous_end, opening):
                scripts += markup[opening:end] + b"</script>"
        return scripts

    def find_headline(self, title: str) -> int | None:
        """Return the offset of the heading that repeats the title, or else of a plain `h1`."""
        markup, first_h1 = self.markup, None
        title_words = set(_LONG_WORD.findall(title.encode().lower()))
        for heading in islice(_HEADING.finditer(markup, self.start), _MAX_HEADINGS):
            at = heading.start()
            end = find(markup, b"</h", at, at + _MAX_ELEMENT_BYTES)
            element = markup[at : max(at, end)].lower()
            shared = title_words.intersection(_LONG_WORD.findall(element))
            if len(shared) * 3 > len(title_words) and self._is_markup(at):
                return at
            if not first_h1 and element.startswith(b"<h1") and not _LOGO.search(element):
                first_h1 = at
        return first_h1 if first_h1 and self._is_markup(first_h1) else None

    def declaring_tag(self, name: bytes, headline: int | None) -> bytes:
        """Return the first meta tag or microdata property whose name ends like this one."""
        markup, middle = self.markup, headline or self.start
        start, end = max(self.start, middle - _TAGS_ABOVE_BYTES), middle + _TAGS_BELOW_BYTES
        for at in islice(self._occurrences(name + b'"', start, end), _MAX_OCCURRENCES):
            opening = markup.rfind(b"<", max(start, at - _MAX_TAG_BYTES), at)
            declares = opening >= 0 and _DECLARING_ATTRIBUTE.search(markup, opening, at)
            if not declares or not is_markup(markup, start, opening):
                continue
            if _COMMENTS_OR_ASIDE.search(markup, max(start, opening - _MAX_TAG_BYTES), opening):
                break
            # The item's type shows whether this is the author of the page, or that of a comment.
            item = self._item_tag(start, opening) if declares[1] == b"itemprop" else b""
            tags = _PROPERTY_TAGS.match(markup, opening, opening + _MAX_ELEMENT_BYTES)
            # The end tag of an `object` closes whatever the excerpt has left open within it.
            return b"<object>%b%b</object>" % (item, _closable(tags[0] if tags else b""))
        return b""

    def range_near(self, headline: int) -> tuple[int, int]:
        """Return the offsets between which a visible byline is likely to be."""
        markup = self.markup
        start = markup.find(b"<", max(self.start, headline - _LINES_ABOVE_BYTES), headline + 1)
        if _END_OF_OTHER_SECTION.search(markup, start, headline):
            start = headline
        below = _TAGS_BELOW_HEADLINE.match(markup, headline, headline + _LINES_BELOW_BYTES)
        return start, below.end() if below else headline

    def lines(self, start: int, headline: int, last_hint: int, end: int) -> bytes:
        """Return the markup up to a little past the last hint, with the headline marked."""
        markup, name_end = self.markup, headline + len(b"<h1")
        if rest := _BYLINE_TAGS.match(markup, max(last_hint, headline), end):
            end = rest.end()  # Each tag that is left out saves the rules a look at it.
        return b"%b %b %b" % (markup[start:name_end], HEADLINE_MARK.encode(), markup[name_end:end])

    def _is_markup(self, heading: int) -> bool:
        """Look back only a little, because a heading in a long script seldom repeats the title."""
        return is_markup(self.markup, max(self.start, heading - _TAGS_ABOVE_BYTES), heading)

    def _occurrences(self, text: bytes, start: int, end: int) -> Iterator[int]:
        while (start := find(self.markup, text, start + 1, end)) >= 0:
            yield start

    def _item_tag(self, start: int, end: int) -> bytes:
        """Make a start tag for the microdata item that seems to be open at `end`."""
        for _ in range(len(_SMALL_ITEMS)):
            if (end := rfind(self.markup, b"itemtype=", start, end)) < 0:
                break
            if (kind := _ITEM_TYPE.match(self.markup, end)) and not kind[0].endswith(_SMALL_ITEMS):
                return b'<div itemscope itemtype="%b">' % kind[1]
        return b""


def _closable(markup: bytes) -> bytes:
    """Cut before a script or a comment, which would swallow whatever is put after the excerpt."""
    markup = _SWALLOWING_TAG.split(markup, maxsplit=1)[0]
    return markup[: markup.rfind(b">") + 1]
