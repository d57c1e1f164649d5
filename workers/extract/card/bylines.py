"""Reads a card's author and date from the body, for a page whose head does not declare them.

The headline is beside the byline, so this also checks a title that may still end with a section.
"""

import logging
import re
from functools import cached_property
from html import escape

from unfurld.records import Card
from unfurld.workers.extract.card.byline_excerpts import HEADLINE_MARK, Body
from unfurld.workers.extract.card.page import HEAD_END
from unfurld.workers.extract.data_types import Document, Extraction
from unfurld.workers.extract.dom import Element
from unfurld.workers.extract.fields.authors import (
    FALLBACK_RULES,
    RELIABLE_RULES,
    Bylines,
    parse_authors,
)
from unfurld.workers.extract.fields.bylines import (
    BY_LINE_RULE,
    BYLINE_CLASS_RULE,
    PROFILE_LINK_RULE,
    USER_NAME_RULE,
)
from unfurld.workers.extract.fields.dates import Timestamp
from unfurld.workers.extract.fields.declared_dates import DECLARED_DATE, read_date
from unfurld.workers.extract.fields.headline_locator import ArticlePage
from unfurld.workers.extract.fields.site_names import is_home_page, split_title
from unfurld.workers.extract.fields.titles import without_extras
from unfurld.workers.extract.fields.visible_dates import TIME_TAG_RULE
from unfurld.workers.extract.page import Page
from unfurld.workers.extract.parser import parse
from unfurld.workers.extract.rules import Field, Rule

log = logging.getLogger(__name__)

# A byline is not worth more than this much of a download, or this long a wait for it.
MAX_BYLINE_BYTES, MAX_BYLINE_SECONDS = 600_000, 0.3

_UNSIGNED_TYPES = ("product", "profile", "place", "business", "restaurant")  # See `og:type`.
_MAX_TAGS = 8000
_CHARSET, _CHARSET_BYTES = re.compile(rb"<meta[^<>]*?charset[^<>]*+>", re.IGNORECASE), 8000

# A rule for visible bylines runs only if the markup has a hint of what it looks for. A pattern
# starts with a literal and then looks behind it, because `re` finds a literal much faster.
_BEFORE_A_NAME = r"(?![a-z])(?!\s[a-z])"
_HINT_PATTERNS = (
    (PROFILE_LINK_RULE, r"ut(?:(?<=/aut)|(?<=rel=.aut))(?:h?o|eu)r"),  # /author, rel="author"
    (PROFILE_LINK_RULE, r"/(?:staff/|by/|contributor)"),
    (BY_LINE_RULE, r"y(?<=[>\s][Bb]y)" + _BEFORE_A_NAME),  # By
    (
        BY_LINE_RULE,
        r"on(?:(?<=>[Vv]on)|(?<=[^a-z]\s[Vv]on)|(?<=[thn] von))" + _BEFORE_A_NAME,
    ),  # Von
    (BY_LINE_RULE, r">\s*+(?:[Pp][ao]r\b|[Dd]oor\b|Auth?or|Text:|Автор|作者)"),
    (BYLINE_CLASS_RULE, r'ut(?<=[Aa]ut)(?:h?o|eu)r[\w -]{0,100}+"'),  # class="author"
    (BYLINE_CLASS_RULE, r"line(?:(?<=[Bb]yline)|(?<=by-line))"),
    (USER_NAME_RULE, r"username"),
)
_HINTS = [(rule, re.compile(pattern.encode())) for rule, pattern in _HINT_PATTERNS]
_DATE: Field[ArticlePage, str, Timestamp] = Field(
    "published", DECLARED_DATE.clean, (*DECLARED_DATE.rules, TIME_TAG_RULE)
)


def may_have_byline(page: Page, card: Card) -> bool:
    """Tell whether the body is likely to improve the card's author, date or title."""
    return (_may_be_signed(page, card) or _has_several_parts(card)) and not is_home_page(page)


def _may_be_signed(page: Page, card: Card) -> bool:
    # A site that describes its article in the head's JSON-LD seldom says more in the body.
    if (card.authors and card.published) or page.json_ld.articles:
        return False
    kind = (page.first_meta("og:type") or "").lower()
    return "article" in kind if card.authors else not any(map(kind.__contains__, _UNSIGNED_TYPES))


def _has_several_parts(card: Card) -> bool:
    return len(split_title(card.title or "")) > 1


def add_byline(document: Document, found: Extraction, head_end: int | None = None) -> Extraction:
    """Fill in the card's missing author and date. `document` has the body as well as the head."""
    try:
        if head_end is None:
            head_end = head.start() if (head := HEAD_END.search(document.body)) else 0
        _fill_in(document, found.card, Body(document.body, head_end))
    except Exception:  # The card is complete without a byline, so it must not be lost.
        log.exception("Could not read the byline")
    return found


def _fill_in(document: Document, card: Card, body: Body) -> None:
    excerpt = body.json_ld()
    needs_author = not card.authors and b'"author"' not in excerpt
    needs_date = not card.published and b'"datePublished"' not in excerpt
    hinted: list[Rule[ArticlePage, Bylines]] = []
    needs_title = _has_several_parts(card)
    if needs_author or needs_date or needs_title:
        headline = body.find_headline(card.title or "")
        excerpt += body.declaring_tag(b"author", headline) if needs_author else b""
        excerpt += body.declaring_tag(b"datePublished", headline) if needs_date else b""
        if headline:
            start, end = body.range_near(headline)
            hints = _author_hints(body.markup, start, end) if needs_author else {}
            time_tag = body.markup.find(b"<time", start, end) if needs_date else -1
            last_hint = max(time_tag, headline if needs_title else -1, *hints.values())
            if last_hint >= 0:
                excerpt += body.lines(start, headline, last_hint, end)
            hinted += hints
    if not excerpt:
        return
    page = _BylinePage(document, excerpt, card)
    if needs_title:
        card.title = without_extras(page, page.title)
    if not card.authors:
        rules: list[Rule[ArticlePage, Bylines]] = [*RELIABLE_RULES, *hinted, *FALLBACK_RULES]
        card.authors = Field("authors", parse_authors, tuple(rules)).read(page, card.rules) or []
    if not card.published:
        card.published, card.offset = read_date(_DATE, page, card.rules) or (None, None)


def _author_hints(markup: bytes, start: int, end: int) -> dict[Rule[ArticlePage, Bylines], int]:
    """Map each rule that is worth running to the offset of its hint, best rule first."""
    return {
        rule: hint.end() for rule, pattern in _HINTS if (hint := pattern.search(markup, start, end))
    }


class _BylinePage(ArticlePage):
    """The parts of a body that may have its byline, with what the head said about the page."""

    LINK_SELECTOR = Page.LINK_SELECTOR

    def __init__(self, document: Document, markup: bytes, card: Card) -> None:
        # The head's encoding and language are needed to decode the text and to read dates.
        has_charset = "charset" in document.content_type
        charset = None if has_charset else _CHARSET.search(document.body, 0, _CHARSET_BYTES)
        root = f'<html lang="{escape(card.language or "")}">'.encode()
        markup = b"%b%b<body><div>%b" % (root, charset[0] if charset else b"", markup)
        part = Document(document.url, document.content_type, markup)
        super().__init__(document, parse(part, scripting=True, max_tags=_MAX_TAGS))
        self.rejected, self._card = card.rejected, card
        if card.site_name:
            self.meta.setdefault("og:site_name", [card.site_name])

    @cached_property
    def title(self) -> str:
        return self._card.title or ""

    @cached_property
    def headline(self) -> Element | None:
        return self.tree.select_one(f"[{HEADLINE_MARK}]")
