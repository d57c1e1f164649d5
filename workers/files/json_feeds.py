"""Parses JSON Feed, versions 1 and 1.1."""

from typing import Any

from unfurld.records import Author, Card, FeedEntry
from unfurld.workers.extract.extraction import Document, Extraction
from unfurld.workers.files.feeds import MAX_AUTHORS, feed_entry, feed_extraction, newest_entries
from unfurld.workers.files.fields import as_authors, as_text, as_url, html_to_text
from unfurld.workers.files.parsing import document_text, parse_json_object


def read_json_feed(document: Document) -> Extraction | None:
    text, base = document_text(document), document.url
    feed = parse_json_object(text) if "jsonfeed.org" in text else {}
    if "jsonfeed.org" not in (as_text(feed.get("version")) or ""):
        return None
    card = Card(
        title=as_text(feed.get("title")),
        description=as_text(feed.get("description")),
        authors=_authors(base, feed),
    )
    entries = newest_entries(_objects(feed.get("items")), lambda item: _read_entry(base, item))
    logo, icon, language = feed.get("icon"), feed.get("favicon"), as_text(feed.get("language"))
    return feed_extraction(base, card, entries, logos=[logo], icon=icon, language=language)


def _read_entry(base: str, item: dict[str, Any]) -> FeedEntry | None:
    entry_id = item.get("id")
    if isinstance(entry_id, int | float):
        entry_id = str(entry_id).removesuffix(".0")
    return feed_entry(
        as_text(entry_id),
        title=as_text(item.get("title")),
        url=as_url(base, item.get("url")) or as_url(base, item.get("external_url")),
        description=as_text(item.get("summary"))
        or as_text(item.get("content_text"))
        or html_to_text(item.get("content_html")),
        authors=_authors(base, item),
        date=as_text(item.get("date_published")) or as_text(item.get("date_modified")),
    )


def _objects(values: object) -> list[dict[str, Any]]:
    listed = values if isinstance(values, list) else [values]
    return [value for value in listed if isinstance(value, dict)]


def _authors(base: str, owner: dict[str, Any]) -> list[Author]:
    people = _objects(owner.get("authors") or owner.get("author"))[:MAX_AUTHORS]
    return [one for who in people for one in as_authors(base, who.get("name"), who.get("url"))]
