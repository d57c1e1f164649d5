"""Extracts a page's card. It parses as little as it can, because parsing is the main cost."""

from unfurld.records import Card
from unfurld.workers.extract.authors import DECLARED_AUTHORS
from unfurld.workers.extract.descriptions import DESCRIPTION
from unfurld.workers.extract.embeds import PLAYER
from unfurld.workers.extract.extraction import Document, Extraction
from unfurld.workers.extract.images import image_candidates
from unfurld.workers.extract.interstitials import detect_interstitial, may_be_interstitial
from unfurld.workers.extract.links import meta_refresh, oembed_url, redirect_target
from unfurld.workers.extract.page import Page
from unfurld.workers.extract.prefilter import prefilter
from unfurld.workers.extract.rules import try_read
from unfurld.workers.extract.titles import SITE_NAME, TITLE

_EXCERPT_BYTES = 8_000  # This is enough for a headline, a lead image and a paragraph.
_MAX_INTERSTITIAL_BYTES = 150_000  # This does not count scripts and styles.


def read_card(document: Document, whole: bool) -> Extraction:
    """Read only the head, or the `whole` page after a read of the head has set `needs_body`."""
    parts = prefilter(document.body)
    if not whole:
        page = Page(document, parts.metadata)
        result = _read_fields(page)
        complete = result.card.title and result.card.description and result.candidates
        result.needs_body = not complete or _needs_full_parse(page)
        return result

    page = Page(document, parts.markup(_EXCERPT_BYTES))
    parsed_in_full = len(parts.visible) <= _EXCERPT_BYTES
    if _EXCERPT_BYTES < len(parts.visible) <= _MAX_INTERSTITIAL_BYTES and _needs_full_parse(page):
        page, parsed_in_full = Page(document, parts.markup(_MAX_INTERSTITIAL_BYTES)), True
    result = _read_fields(page)
    if parsed_in_full:
        result.interstitial = try_read(detect_interstitial, page, None)
        result.refresh_url = None if result.interstitial else try_read(redirect_target, page, None)
    return result


def _needs_full_parse(page: Page) -> bool:
    """Only the full text can confirm that a page is an interstitial or a mere redirect."""
    return try_read(may_be_interstitial, page, False) or bool(try_read(meta_refresh, page, None))


def _read_fields(page: Page) -> Extraction:
    title_rule, title = next(TITLE.matches(page), (None, None))
    rules = {"title": title_rule.name} if title_rule else {}
    card = Card(
        title=title,
        description=DESCRIPTION.read(page, rules),
        site_name=SITE_NAME.read(page, rules),
        authors=DECLARED_AUTHORS.read(page, rules) or [],
        declared_player=PLAYER.read(page, rules),
        rules=rules,
    )
    return Extraction(
        card=card,
        candidates=image_candidates(page, limit=5, body_limit=2),
        oembed_url=try_read(oembed_url, page, None),
        declares_title=bool(title_rule and title_rule.is_declared),
    )
