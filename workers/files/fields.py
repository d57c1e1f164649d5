"""Coerces values from files and oEmbed replies, because they may have any type and length."""

from lxml import etree

from unfurld.records import Author, Card
from unfurld.urls import web_url
from unfurld.workers.extract.text import MAX_URL_LENGTH, one_line
from unfurld.workers.files.parsing import parse_html, to_utf8

_MAX_TEXT = 1000
_MAX_MARKUP = 8000
_BLOCK_TAGS = ("p", "br", "div", "li", "td", "th", "blockquote", "h1", "h2", "h3", "h4", "h5", "h6")


def as_text(value: object) -> str | None:
    return one_line(value, _MAX_TEXT) if isinstance(value, str) else None


def as_url(base: str, value: object) -> str | None:
    url = web_url(base, to_utf8(value).decode()) if isinstance(value, str) else None
    return url if url and len(url) <= MAX_URL_LENGTH else None


def html_to_text(markup: object) -> str | None:
    """Return the start of an HTML fragment's visible text."""
    if not isinstance(markup, str) or ("<" not in markup and "&" not in markup):
        return as_text(markup)
    root = parse_html(markup[:_MAX_MARKUP])
    if root is None:
        return None
    etree.strip_elements(root, "script", "style", with_tail=False)
    pieces = []
    for event, element in etree.iterwalk(root, ("start", "end")):
        pieces.append(" " if element.tag in _BLOCK_TAGS else "")
        pieces.append((element.text if event == "start" else element.tail) or "")
    return as_text("".join(pieces))


def as_authors(base: str, name: object, url: object = None) -> list[Author]:
    cleaned = as_text(name)
    return [Author(name=cleaned, url=as_url(base, url))] if cleaned else []


def record_rule(card: Card, rule: str) -> None:
    """Record this rule as the source of every card field that has no source yet."""
    fields = ("title", "description", "site_name", "authors", "embed")
    card.rules = {name: rule for name in fields if getattr(card, name)} | card.rules
