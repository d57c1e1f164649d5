"""Applies the rules of each of a card's fields to a parsed page."""

from unfurld.records import Card
from unfurld.workers.extract.authors import DECLARED_AUTHORS
from unfurld.workers.extract.declared_dates import read_declared_date
from unfurld.workers.extract.descriptions import DESCRIPTION
from unfurld.workers.extract.embeds import PLAYER
from unfurld.workers.extract.extraction import Extraction
from unfurld.workers.extract.favicons import FAVICON
from unfurld.workers.extract.images import image_candidates
from unfurld.workers.extract.language import LANGUAGE_TAG
from unfurld.workers.extract.links import oembed_url
from unfurld.workers.extract.page import Page
from unfurld.workers.extract.rules import try_read
from unfurld.workers.extract.titles import SITE_NAME, TITLE


def read_fields(page: Page) -> Extraction:
    title_rule, title = TITLE.best(page) or (None, None)
    rules = {"title": title_rule.name} if title_rule else {}
    published, offset = read_declared_date(page, rules) or (None, None)
    card = Card(
        title=title,
        description=DESCRIPTION.read(page, rules),
        site_name=SITE_NAME.read(page, rules),
        authors=DECLARED_AUTHORS.read(page, rules) or [],
        published=published,
        offset=offset,
        language=LANGUAGE_TAG.read(page, rules),
        favicon_url=FAVICON.read(page, rules),
        declared_player=PLAYER.read(page, rules),
        rules=rules,
    )
    return Extraction(
        card=card,
        candidates=image_candidates(page, limit=5, body_limit=2),
        oembed_url=try_read(oembed_url, page, None),
        declares_title=bool(title_rule and title_rule.is_declared),
    )
