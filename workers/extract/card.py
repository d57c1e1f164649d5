"""The card of a page, from as little of it as gives the right answer."""

from unfurld.records import Card
from unfurld.workers.extract.descriptions import DESCRIPTION
from unfurld.workers.extract.images import candidates
from unfurld.workers.extract.page import Page
from unfurld.workers.extract.skim import skim
from unfurld.workers.extract.titles import SITE_NAME, TITLE
from unfurld.workers.findings import Document, Finding


def read_card(document: Document, whole: bool) -> Finding:
    parts = skim(document.body)
    page = Page(document, parts.declared + parts.opening(12_000) if whole else parts.declared)
    rules: dict[str, str] = {}
    card = Card(
        title=TITLE.read(page, rules),
        description=DESCRIPTION.read(page, rules),
        site_name=SITE_NAME.read(page, rules),
        rules=rules,
    )
    images = candidates(page, most=5, most_shown=2)
    complete = card.title and card.description and images
    return Finding(card=card, candidates=images, needs_body=not whole and not complete)
