"""Everything that a whole page adds to its card."""

from unfurld.records import Article
from unfurld.workers.extract.card import read_card
from unfurld.workers.findings import Document, Finding


def read_article(document: Document) -> Finding:
    finding = read_card(document, whole=True)
    finding.article = Article()
    return finding
