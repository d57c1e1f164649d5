"""Everything that a whole page adds to its card."""

from unfurld.records import Article, Card
from unfurld.workers.extract.body import find_body
from unfurld.workers.extract.bylines import AUTHORS
from unfurld.workers.extract.descriptions import DESCRIPTION
from unfurld.workers.extract.images import candidates
from unfurld.workers.extract.landmarks import WholePage, likeness
from unfurld.workers.extract.page import shown_text
from unfurld.workers.extract.published import PUBLISHED
from unfurld.workers.extract.titles import SITE_NAME, MAX_TITLE
from unfurld.workers.findings import Document, Finding
from unfurld.workers.extract.content import write_content


def read_article(document: Document) -> Finding:
    page = WholePage(document, document.body)
    rules: dict[str, str] = {}
    published, offset = PUBLISHED.read(page, rules) or (None, None)
    article = Article(authors=AUTHORS.read(page, rules) or [], published=published, offset=offset, rules=rules)
    if page.headline is not None and likeness(t:=shown_text(page.headline, MAX_TITLE), page.title) >= 0.5:
        article.title = t
    card = Card(site_name=SITE_NAME.read(page, {}))
    images = candidates(page, most=12, most_shown=10)
    if (body := find_body(page)) is not None:
        article.content = write_content(page, body)
    return Finding(card=card, article=article, candidates=images)
