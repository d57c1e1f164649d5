"""Applies the rules of each of a card's fields to a parsed page."""

from unfurld.records import Card
from unfurld.workers.extract.card.bylines import add_byline, may_have_byline
from unfurld.workers.extract.card.page import CardPage
from unfurld.workers.extract.data_types import Extraction
from unfurld.workers.extract.fields.authors import DECLARED_AUTHORS
from unfurld.workers.extract.fields.declared_dates import DECLARED_DATE, read_date
from unfurld.workers.extract.fields.descriptions import DESCRIPTION
from unfurld.workers.extract.fields.embeds import PLAYER
from unfurld.workers.extract.fields.favicons import FAVICON
from unfurld.workers.extract.fields.images import image_candidates
from unfurld.workers.extract.fields.language import LANGUAGE_TAG
from unfurld.workers.extract.fields.site_names import SITE_NAME
from unfurld.workers.extract.fields.titles import TITLE, needs_headline
from unfurld.workers.extract.links import oembed_url
from unfurld.workers.extract.page import Page
from unfurld.workers.extract.rules import try_read


def read_fields(page: Page) -> Extraction:
    found = _read_main_fields(page)
    _add_other_fields(page, found)
    if isinstance(page, CardPage) and may_have_byline(page, found.card):
        add_byline(page.document, found)
    return found


def read_head_fields(page: Page) -> Extraction:
    """If this sets `needs_body`, the card is unfinished, because the page will be read again."""
    found = _read_main_fields(page)
    title, description = found.card.title, found.card.description
    if title and description and found.candidates and not needs_headline(page, title):
        _add_other_fields(page, found)
    else:
        found.needs_body = True
    return found


def _read_main_fields(page: Page) -> Extraction:
    title_rule, title = TITLE.best(page) or (None, None)
    rules = {"title": title_rule.name} if title_rule else {}
    description = DESCRIPTION.read(page, rules)
    return Extraction(
        card=Card(title=title, description=description, rules=rules, rejected=page.rejected),
        candidates=image_candidates(page, limit=5, body_limit=2),
        declares_title=bool(title_rule and title_rule.is_declared),
    )


def _add_other_fields(page: Page, found: Extraction) -> None:
    card, rules = found.card, found.card.rules
    card.site_name = SITE_NAME.read(page, rules)
    card.authors = DECLARED_AUTHORS.read(page, rules) or []
    card.published, card.offset = read_date(DECLARED_DATE, page, rules) or (None, None)
    card.language = LANGUAGE_TAG.read(page, rules)
    card.favicon_url = FAVICON.read(page, rules)
    card.declared_player = PLAYER.read(page, rules)
    found.oembed_url = try_read(oembed_url, page, None)
