"""The card of a page, from as little of it as gives the right answer."""

from unfurld.records import Card
from unfurld.workers.extract.authors import DECLARED_AUTHORS
from unfurld.workers.extract.descriptions import DESCRIPTION
from unfurld.workers.extract.embeds import PLAYER
from unfurld.workers.extract.extraction import Document, Extraction
from unfurld.workers.extract.images import candidates
from unfurld.workers.extract.interstitials import may_be_wall, wall
from unfurld.workers.extract.links import oembed_url, refresh, stub_target
from unfurld.workers.extract.page import Page
from unfurld.workers.extract.prefilter import skim
from unfurld.workers.extract.rules import attempt
from unfurld.workers.extract.titles import SITE_NAME, TITLE

_OPENING_BYTES = 8_000  # Enough markup for a headline, a lead image and a paragraph.
_LARGEST_WALL_BYTES = 150_000  # Without its scripts and styles.


def read_card(document: Document, whole: bool) -> Extraction:
    """Read a page's head, or all of it once a reading of the head has set `needs_body`."""
    parts = skim(document.body)
    if not whole:
        page = Page(document, parts.declared)
        finding = _describe(page)
        complete = finding.card.title and finding.card.description and finding.candidates
        finding.needs_body = not complete or _is_doubtful(page)
        return finding

    page = Page(document, parts.markup(_OPENING_BYTES))
    parsed_in_full = len(parts.shown) <= _OPENING_BYTES
    if not parsed_in_full and len(parts.shown) <= _LARGEST_WALL_BYTES and _is_doubtful(page):
        page, parsed_in_full = Page(document, parts.markup(_LARGEST_WALL_BYTES)), True
    finding = _describe(page)
    if parsed_in_full:
        finding.interstitial = attempt(wall, page, None)
        finding.refresh_url = None if finding.interstitial else attempt(stub_target, page, None)
    return finding


def _is_doubtful(page: Page) -> bool:
    return attempt(may_be_wall, page, False) or bool(attempt(refresh, page, None))


def _describe(page: Page) -> Extraction:
    rules: dict[str, str] = {}
    card = Card(
        title=TITLE.read(page, rules),
        description=DESCRIPTION.read(page, rules),
        site_name=SITE_NAME.read(page, rules),
        authors=DECLARED_AUTHORS.read(page, rules) or [],
        declared_player=PLAYER.read(page, rules),
        rules=rules,
    )
    images = candidates(page, most=5, most_shown=2)
    return Extraction(
        card=card,
        candidates=images,
        oembed_url=attempt(oembed_url, page, None),
        declares_title=rules.get("title") not in (None, "title", "h1"),
    )
