"""Reads a page the way that a job does, with no network."""

from unfurld.workers.extract.article import read_article
from unfurld.workers.extract.card import read_card, read_head
from unfurld.workers.extract.card.bylines import MAX_BYLINE_BYTES, add_byline
from unfurld.workers.extract.card.page import HEAD_END
from unfurld.workers.extract.data_types import Document

URL = "https://orchard.test/notes/pears"
UTF_8 = "text/html; charset=utf-8"
PARAGRAPHS = [
    "Pear trees are pruned in late winter, when the sap is low and the shape of the tree is plain.",
    "Take out the dead wood first, and then any branch that crosses another or grows inwards.",
    "A young tree needs an open centre, so that light and air can reach all of the fruit in July.",
    "Never remove more than a quarter of the crown in one year, or the tree will throw up shoots.",
]
PROSE = "".join(f"<p>{paragraph}</p>" for paragraph in PARAGRAPHS)


def page(head="", body=""):
    return f"<!DOCTYPE html>\n<html><head>{head}</head><body>{body}</body></html>"


def tags(**contents):
    """`og_image_width="1"` is the tag `og:image:width`."""
    return "".join(
        f'<meta property="{key.replace("_", ":").replace("::", "_")}" content="{content}">'
        for key, content in contents.items()
    )


def linked(json):
    return f'<script type="application/ld+json">{json}</script>'


def card(html, url=URL, content_type=UTF_8):
    body = html if isinstance(html, bytes) else html.encode()
    if end := HEAD_END.search(body):
        extraction = read_head(Document(url, content_type, body[: end.start()]))
        if not extraction.needs_body:
            start = Document(url, content_type, body[:MAX_BYLINE_BYTES])
            if extraction.needs_byline:
                add_byline(start, extraction, end.start())
            return extraction
    return read_card(Document(url, content_type, body))


def whole(html, url=URL):
    return read_article(Document(url, UTF_8, html if isinstance(html, bytes) else html.encode()))


def article(html, url=URL):
    return whole(html, url).article
