"""Serves an embed as a page of its own, which `/1/frame` and a card's player load in an iframe."""

from unfurld.frontends.render.view import RecordView
from unfurld.frontends.web.reply import HTML, Reply, max_age_until

_DOCUMENT_START = (
    '<!doctype html><meta charset="utf-8"><meta name="viewport" content="width=device-width">'
)


def embed_page(view: RecordView, *, head: str, body: str, headers: dict[str, str]) -> Reply:
    """A browser may keep the page for as long as its record stays fresh."""
    page, resolved = f"{_DOCUMENT_START}{head}<body>{body}".encode(), view.resolved
    max_age = max_age_until(resolved.fresh_until)
    return Reply(page, HTML, max_age=max_age, source=resolved.source, headers=headers)
