"""Finds a card's author and date in the body, for a page whose head does not declare them.

Parsing a whole body costs several times as much as the rest of a card. So the body is searched
as bytes. Only its JSON-LD, its author and date tags, and the lines at its headline are parsed.
"""

import logging
import re
from collections.abc import Iterator
from functools import cached_property
from html import escape
from itertools import islice

from unfurld.records import Card
from unfurld.workers.extract.authors import FALLBACK_RULES, RELIABLE_RULES, Bylines, parse_authors
from unfurld.workers.extract.bylines import (
    BY_LINE_RULE,
    BYLINE_CLASS_RULE,
    PROFILE_LINK_RULE,
    USER_NAME_RULE,
)
from unfurld.workers.extract.card_page import HEAD_END, is_markup
from unfurld.workers.extract.dates import Timestamp
from unfurld.workers.extract.declared_dates import DECLARED_DATE, read_date
from unfurld.workers.extract.dom import Element
from unfurld.workers.extract.extraction import Document, Extraction
from unfurld.workers.extract.headline_locator import ArticlePage
from unfurld.workers.extract.page import Page
from unfurld.workers.extract.parser import parse
from unfurld.workers.extract.rules import Field, Rule
from unfurld.workers.extract.site_names import is_home_page
from unfurld.workers.extract.visible_dates import TIME_TAG_RULE

log = logging.getLogger(__name__)

# A byline is not worth more than this much of a download, or this long a wait for it.
MAX_BYLINE_BYTES, MAX_BYLINE_SECONDS = 600_000, 0.3

_UNSIGNED_TYPES = ("product", "profile", "place", "business", "restaurant")
_MAX_SCRIPTS, _MAX_HEADINGS = 10, 12
_MAX_TAGS = 8000
# Tags that declare an author may follow the text. A visible byline is close to the headline.
_TAGS_ABOVE_BYTES, _TAGS_BELOW_BYTES = 5000, 30_000
_LINES_ABOVE_BYTES, _LINES_BELOW_BYTES = 300, 8000
_TAG_BYTES, _ITEM_BYTES = 500, 3000
_JSON_LD_KEYS = b'"author"', b'"datePublished"', b'"uploadDate"'
_HEADLINE_MARK = "unfurld-headline"
_HEADING = re.compile(rb"<h[12][\s>]")
_LINES_BELOW = re.compile(rb"(?:<[^<]*+){1,70}")
_ITEM_CONTENT = re.compile(rb"(?:<[^<]*+){1,10}")
_LONG_WORD = re.compile(rb"[0-9A-Za-z\x80-\xff]{4,}")
_REST_OF_BYLINE = re.compile(rb"[^<]*+(?:<[^<]*+){1,16}")
_END_OF_MENU = re.compile(rb"</(?:nav|header|aside|li|script|style|svg|article)")
_OTHER_PEOPLES_SECTION = re.compile(
    rb'(?:<(?:aside|blockquote)|<(?:div|ol|ul|li|section|article) [^<>]*?"'
    rb'(?:comment(?:s|-?list|-body|-author|-meta)?|reviews?|related[\w-]*)[ "])(?![^<]*+</)'
)
_RAW_TEXT = re.compile(rb"<(?:script|style|textarea|noscript|iframe|title|table|select|!--)")
_ITEM_TYPE = re.compile(rb"""itemtype=["']?([\w:/.]{1,100})""")
_SMALL_ITEMS = b"Person", b"Organization", b"ImageObject", b"ListItem", b"BreadcrumbList"
_CHARSET, _CHARSET_BYTES = re.compile(rb"<meta[^<>]*?charset[^<>]*+>", re.IGNORECASE), 8000
_DECLARING_ATTRIBUTE = re.compile(rb"""(itemprop|name|property)=["']?[\w: ]*+$""")

# A rule for visible bylines runs only if the markup has a hint of what it looks for. Each
# pattern starts with a literal and looks behind it, because `re` finds a literal much faster.
_HINTS = [
    (rule, re.compile(pattern))
    for rule, pattern in (
        (PROFILE_LINK_RULE, rb"ut(?:(?<=/aut)|(?<=rel=.aut))(?:h?o|eu)r"),
        (PROFILE_LINK_RULE, rb"/(?:staff/|by/|contributor)"),
        (BY_LINE_RULE, rb"y(?<=[>\s][Bb]y)(?![a-z])(?!\s[a-z])"),
        (
            BY_LINE_RULE,
            rb"on(?:(?<=>[Vv]on)|(?<=[^a-z]\s[Vv]on)|(?<=[thn] von))(?![a-z])(?!\s[a-z])",
        ),
        (BY_LINE_RULE, rb">\s*+(?:[Pp][ao]r\b|[Dd]oor\b|Auth?or|Text:|" + "Автор|作者)".encode()),
        (BYLINE_CLASS_RULE, rb'ut(?<=[Aa]ut)(?:h?o|eu)r[\w -]*+"'),
        (BYLINE_CLASS_RULE, rb"line(?:(?<=[Bb]yline)|(?<=by-line))"),
        (USER_NAME_RULE, rb"username"),
    )
]
_DATE: Field[ArticlePage, str, Timestamp] = Field(
    "published", DECLARED_DATE.clean, (*DECLARED_DATE.rules, TIME_TAG_RULE)
)


def may_have_byline(page: Page, card: Card) -> bool:
    """Tell whether the body is likely to have an author or a date that the card lacks."""
    if (card.authors and card.published) or page.json_ld.articles or is_home_page(page):
        return False  # A site that describes its article in JSON-LD has said all that it will.
    kind = (page.first_meta("og:type") or "").lower()
    return "article" in kind if card.authors else not any(map(kind.__contains__, _UNSIGNED_TYPES))


def add_byline(document: Document, found: Extraction, head_end: int | None = None) -> Extraction:
    """Fill in the card's missing author and date. `document` has the body as well as the head."""
    try:
        if head_end is None:
            head_end = head.start() if (head := HEAD_END.search(document.body)) else 0
        _fill_in(document, found.card, head_end)
    except Exception:  # The card is complete without a byline, so it must not be lost.
        log.exception("Could not read the byline")
    return found


def _fill_in(document: Document, card: Card, start: int) -> None:
    body = document.body
    parts = list(_json_ld_scripts(body, start))
    declared = b"".join(parts)
    needs_author = not card.authors and b'"author"' not in declared
    needs_date = not card.published and b'"datePublished"' not in declared
    author_rules: list[Rule[ArticlePage, Bylines]] = []
    if needs_author or needs_date:
        headline = _find_headline(body, start, card.title or "")
        nearby = (
            max(start, (headline or 0) - _TAGS_ABOVE_BYTES),
            (headline or start) + _TAGS_BELOW_BYTES,
        )
        if needs_author:
            parts.append(_declaring_tag(body, b'author"', *nearby))
        if needs_date:
            parts.append(_declaring_tag(body, b'datePublished"', *nearby))
        if headline:
            lines, author_rules = _lines_near(body, start, headline, needs_author, needs_date)
            parts.append(lines)
    if any(parts):
        page = _BylinePage(document, b"".join(parts), card)
        if not card.authors:
            author_rules = [*RELIABLE_RULES, *author_rules, *FALLBACK_RULES]
            field = Field("authors", parse_authors, tuple(author_rules))
            card.authors = field.read(page, card.rules) or []
        if not card.published:
            card.published, card.offset = read_date(_DATE, page, card.rules) or (None, None)


class _BylinePage(ArticlePage):
    """The parts of a body that may have its byline, with what the head said about the page."""

    LINK_SELECTOR = Page.LINK_SELECTOR

    def __init__(self, document: Document, markup: bytes, card: Card) -> None:
        # The head's encoding and language are needed to decode the text and to read dates.
        has_charset = "charset" in document.content_type
        charset = None if has_charset else _CHARSET.search(document.body, 0, _CHARSET_BYTES)
        top = f'<html lang="{escape(card.language or "")}">'.encode() + (
            charset[0] if charset else b""
        )
        part = Document(document.url, document.content_type, b"%b<body><div>%b" % (top, markup))
        super().__init__(document, parse(part, scripting=True, max_tags=_MAX_TAGS))
        self.rejected, self._card = card.rejected, card
        if card.site_name:
            self.meta.setdefault("og:site_name", [card.site_name])

    @cached_property
    def title(self) -> str:
        return self._card.title or ""

    @cached_property
    def headline(self) -> Element | None:
        return self.tree.css_first(f"[{_HEADLINE_MARK}]")


def _occurrences(body: bytes, text: bytes, start: int, end: int) -> Iterator[int]:
    while (start := body.find(text, start + 1, end)) >= 0:
        yield start


def _json_ld_scripts(body: bytes, start: int) -> Iterator[bytes]:
    """Yield the scripts that name an author or a date. The rest are breadcrumbs and the like."""
    end = start
    for at in islice(_occurrences(body, b"application/ld", start, len(body)), _MAX_SCRIPTS):
        opening = body.rfind(b"<", max(end, at - _TAG_BYTES), at)
        if opening < 0 or not body.startswith(b"<script", opening):
            continue
        previous_end, end = end, body.find(b"</script", at)
        if end < 0:
            return
        script = body[opening:end]
        if any(map(script.__contains__, _JSON_LD_KEYS)) and is_markup(body, previous_end, opening):
            yield script + b"</script>"


def _declaring_tag(body: bytes, name: bytes, start: int, end: int) -> bytes:
    """Return the first meta tag or microdata property with this name, within its item's tag."""
    for at in islice(_occurrences(body, name, start, end), 20):
        opening = body.rfind(b"<", max(start, at - _TAG_BYTES), at)
        declares = opening >= 0 and _DECLARING_ATTRIBUTE.search(body, max(opening, at - 40), at)
        if not declares or not is_markup(body, start, opening):
            continue
        if not (content := _ITEM_CONTENT.match(body, opening, opening + _ITEM_BYTES)):
            continue
        if _OTHER_PEOPLES_SECTION.search(body, max(start, opening - _TAG_BYTES), opening):
            break
        # The item's type shows whether this is the author of the page, or that of a comment.
        scope = _open_item(body, start, opening) if declares[1] == b"itemprop" else b""
        # The end tag of an `object` closes whatever the excerpt has left open within it.
        return b"<object>%b%b</object>" % (scope, _whole_tags(content[0]))
    return b""


def _open_item(body: bytes, start: int, end: int) -> bytes:
    """Return a start tag for the last item before an offset, other than a person or an image."""
    for _ in range(5):
        if (end := body.rfind(b"itemtype=", start, end)) < 0:
            break
        if (kind := _ITEM_TYPE.match(body, end)) and not kind[0].endswith(_SMALL_ITEMS):
            return b'<div itemscope itemtype="%b">' % kind[1]
    return b""


def _whole_tags(markup: bytes) -> bytes:
    """Cut before a script or a comment, which would swallow whatever is put after the excerpt."""
    markup = _RAW_TEXT.split(markup, maxsplit=1)[0]
    return markup[: markup.rfind(b">") + 1]


def _find_headline(body: bytes, start: int, title: str) -> int | None:
    """Return the offset of the heading that repeats the title. The first may be the site's logo."""
    title_words = set(_LONG_WORD.findall(title.encode().lower()))
    for heading in islice(_HEADING.finditer(body, start), _MAX_HEADINGS):
        at = heading.start()
        end = body.find(b"</h", at, at + _ITEM_BYTES)
        shared = title_words.intersection(_LONG_WORD.findall(body[at : max(end, at)].lower()))
        if len(shared) * 3 > len(title_words) and is_markup(body, start, at):
            return at
    return None


def _lines_near(
    body: bytes, start: int, headline: int, needs_author: bool, needs_date: bool
) -> tuple[bytes, list[Rule[ArticlePage, Bylines]]]:
    """Return the markup from the headline to its byline, and the rules that it has a hint for."""
    above = body.find(b"<", max(start + 1, headline - _LINES_ABOVE_BYTES), headline + 1)
    if _END_OF_MENU.search(body, above, headline):
        above = headline
    below = _LINES_BELOW.match(body, headline, headline + _LINES_BELOW_BYTES)
    end = below.end() if below else headline
    hints = [(rule, hint.search(body, above, end)) for rule, hint in _HINTS] if needs_author else []
    offsets = [hint.end() for _, hint in hints if hint]
    if needs_date and (time := body.find(b"<time", above, end)) >= 0:
        offsets.append(time)
    if not offsets:
        return b"", []
    # Each tag that is left out saves the rules a look at it.
    if rest := _REST_OF_BYLINE.match(body, max(*offsets, headline), end):
        end = rest.end()
    name_end = headline + len(b"<h1")
    markup = b"%b %b %b" % (body[above:name_end], _HEADLINE_MARK.encode(), body[name_end:end])
    return markup, list(dict.fromkeys(rule for rule, hint in hints if hint))
