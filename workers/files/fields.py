"""Values from a file or a provider's reply, which may be of any type and any length."""

from contextlib import suppress

from lxml import etree

from unfurld.records import Author, Card
from unfurld.urls import web_url
from unfurld.workers.extract.text import one_line

_MAX_TEXT = 1000
_MAX_MARKUP = 8000
_MAX_URL = 4096
_HTML_PARSER = etree.HTMLParser(encoding="utf-8", remove_comments=True)
_BLOCKS = ("p", "br", "div", "li", "td", "th", "blockquote", "h1", "h2", "h3", "h4", "h5", "h6")


def encodable(text: str) -> bytes:
    """JSON can spell half of a surrogate pair, which UTF-8 cannot."""
    return text.encode(errors="ignore")


def line(value: object) -> str | None:
    return one_line(value, _MAX_TEXT) if isinstance(value, str) else None


def link(base: str, value: object) -> str | None:
    url = web_url(base, encodable(value).decode()) if isinstance(value, str) else None
    return url if url and len(url) <= _MAX_URL else None


def parse_html(markup: str) -> etree._Element | None:
    with suppress(etree.XMLSyntaxError):
        return etree.fromstring(encodable(markup), _HTML_PARSER)
    return None


def line_of_html(markup: object) -> str | None:
    """The first words that a piece of HTML shows."""
    if not isinstance(markup, str) or ("<" not in markup and "&" not in markup):
        return line(markup)
    root = parse_html(markup[:_MAX_MARKUP])
    if root is None:
        return None
    etree.strip_elements(root, "script", "style", with_tail=False)
    pieces = []
    for event, element in etree.iterwalk(root, ("start", "end")):
        pieces.append(" " if element.tag in _BLOCKS else "")
        pieces.append((element.text if event == "start" else element.tail) or "")
    return line("".join(pieces))


def author(base: str, name: object, url: object = None) -> list[Author]:
    cleaned = line(name)
    return [Author(name=cleaned, url=link(base, url))] if cleaned else []


def credited(card: Card, rule: str) -> Card:
    """Record that this rule gave every field of the card that has no rule yet."""
    fields = ("title", "description", "site_name", "authors", "embed")
    card.rules = {name: rule for name in fields if getattr(card, name)} | card.rules
    return card
