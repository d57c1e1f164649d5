"""Reads a page as a job does that may have been redirected to it, with no network."""

from tests.workers.extract.reading import URL, UTF_8, page, tags
from unfurld.workers.extract.card import read_card, read_head
from unfurld.workers.extract.card.page import HEAD_END
from unfurld.workers.extract.data_types import Document

NOINDEX = '<meta name="robots" content="noindex, nofollow">'
SITE_TAGS = tags(og_title="Orchard", og_description="All about fruit.", og_image="/logo.png")
PAGE_TAGS = tags(og_title="Pruning pears", og_description="Do it in winter.")
MENU = f"<nav>{'<a href=/a>A section</a> ' * 300}</nav>"
BACK = "https%3A%2F%2Forchard.test%2Fnotes%2Fpears"


def titled(title, body="", head=""):
    return page(f"<title>{title}</title>{head}", body)


def visit(html, sent_to=None, url=URL):
    """Read the page that `url` answers with, or the one at `sent_to` if it redirects there."""
    if sent_to and sent_to.startswith("/"):
        sent_to = "https://orchard.test" + sent_to
    body, earlier = html.encode(), (url,) if sent_to else ()
    head = read_head(
        Document(sent_to or url, UTF_8, body[: HEAD_END.search(body).start()], earlier)
    )
    return read_card(Document(sent_to or url, UTF_8, body, earlier)) if head.needs_body else head
