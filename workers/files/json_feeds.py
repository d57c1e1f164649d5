"""JSON Feed, versions 1 and 1.1."""

from typing import Any

from unfurld.records import Author, Card, FeedEntry
from unfurld.workers.extract.extraction import Document, Extraction
from unfurld.workers.files.feeds import MAX_AUTHORS, feed_entry, feed_finding, newest_entries
from unfurld.workers.files.fields import author, line, line_of_html, link
from unfurld.workers.files.parsing import parse_json_object, text_in


def read_json_feed(document: Document) -> Extraction | None:
    text, base = text_in(document), document.url
    feed = parse_json_object(text) if "jsonfeed.org" in text else {}
    if "jsonfeed.org" not in (line(feed.get("version")) or ""):
        return None
    card = Card(
        title=line(feed.get("title")),
        description=line(feed.get("description")),
        authors=_authors(base, feed),
    )
    entries = newest_entries(_objects(feed.get("items")), lambda item: _read_entry(base, item))
    return feed_finding(
        base,
        card,
        entries,
        logos=[feed.get("icon")],
        icon=feed.get("favicon"),
        language=line(feed.get("language")),
    )


def _read_entry(base: str, item: dict[str, Any]) -> FeedEntry | None:
    given_id = item.get("id")
    if isinstance(given_id, int | float):
        given_id = str(given_id).removesuffix(".0")
    return feed_entry(
        line(given_id),
        title=line(item.get("title")),
        url=link(base, item.get("url")) or link(base, item.get("external_url")),
        description=line(item.get("summary"))
        or line(item.get("content_text"))
        or line_of_html(item.get("content_html")),
        authors=_authors(base, item),
        date=line(item.get("date_published")) or line(item.get("date_modified")),
    )


def _objects(values: object) -> list[dict[str, Any]]:
    listed = values if isinstance(values, list) else [values]
    return [value for value in listed if isinstance(value, dict)]


def _authors(base: str, owner: dict[str, Any]) -> list[Author]:
    people = _objects(owner.get("authors") or owner.get("author"))[:MAX_AUTHORS]
    return [one for person in people for one in author(base, person.get("name"), person.get("url"))]
