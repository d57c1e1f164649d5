"""Parses JSON Feed, versions 1 and 1.1."""

import json
import re
from contextlib import suppress
from typing import Any

from unfurld.records import Author, Card, FeedEntry
from unfurld.workers.extract.data_types import Document, Extraction
from unfurld.workers.files.feeds import MAX_AUTHORS, feed_entry, feed_extraction, newest_entries
from unfurld.workers.files.fields import as_authors, as_text, as_url, html_to_text
from unfurld.workers.files.parsing import document_text

_DECODER = json.JSONDecoder(strict=False)
_SEPARATORS = re.compile(r"[\s,:]*+")
# `version` may be the last member, so the names that are particular to entries also count.
_FEED_MARKER = re.compile(r'jsonfeed\.org|"(?:content_html|content_text|date_published)"\s*+:')


def may_be_json_feed(start: str) -> bool:
    return start.lstrip().startswith("{") and bool(_FEED_MARKER.search(start))


def read_json_feed(document: Document) -> Extraction | None:
    text, base = document_text(document), document.url
    if not may_be_json_feed(text):
        return None
    feed, complete = _parse_until_error(text)
    items = _objects(feed.get("items"))
    version_was_lost = bool(items) and not complete and "version" not in feed
    if "jsonfeed.org" not in (as_text(feed.get("version")) or "") and not version_was_lost:
        return None
    card = Card(
        title=as_text(feed.get("title")),
        description=as_text(feed.get("description")),
        authors=_authors(base, feed),
    )
    article = newest_entries(
        items, lambda item: _read_entry(base, item), _date, syntax_error=not complete
    )
    logo, icon, language = feed.get("icon"), feed.get("favicon"), as_text(feed.get("language"))
    return feed_extraction(base, card, article, logos=[logo], icon=icon, language=language)


def _parse_until_error(text: str) -> tuple[dict[str, Any], bool]:
    """Return the members and items that precede any error, and whether the object was complete.

    `json.loads` would give nothing at all for a feed that was cut at the file limit.
    """

    def skip_separators(at: int) -> int:
        match = _SEPARATORS.match(text, at)
        return match.end() if match else at

    feed: dict[str, Any] = {}
    at = text.index("{") + 1
    with suppress(ValueError, IndexError, RecursionError):
        while text[at := skip_separators(at)] != "}":
            name, at = _DECODER.raw_decode(text, at)
            at = skip_separators(at)
            if name == "items" and text[at] == "[":
                feed["items"], at = [], at + 1
                while text[at := skip_separators(at)] != "]":
                    item, at = _DECODER.raw_decode(text, at)
                    feed["items"].append(item)
                at += 1
            else:
                feed[str(name)], at = _DECODER.raw_decode(text, at)
        return feed, True
    return feed, False


def _date(item: dict[str, Any]) -> str | None:
    return as_text(item.get("date_published")) or as_text(item.get("date_modified"))


def _read_entry(base: str, item: dict[str, Any]) -> FeedEntry | None:
    entry_id = item.get("id")
    if isinstance(entry_id, int | float):
        entry_id = str(entry_id).removesuffix(".0")
    attachments = [attachment.get("url") for attachment in _objects(item.get("attachments"))[:1]]
    links = (as_url(base, url) for url in (item.get("url"), item.get("external_url"), *attachments))
    return feed_entry(
        as_text(entry_id),
        title=as_text(item.get("title")),
        url=next(filter(None, links), None),
        description=as_text(item.get("summary"))
        or as_text(item.get("content_text"))
        or html_to_text(item.get("content_html")),
        authors=_authors(base, item),
        date=_date(item),
    )


def _objects(values: object) -> list[dict[str, Any]]:
    listed = values if isinstance(values, list) else [values]
    return [value for value in listed if isinstance(value, dict)]


def _authors(base: str, owner: dict[str, Any]) -> list[Author]:
    people = _objects(owner.get("authors") or owner.get("author"))[:MAX_AUTHORS]
    return [one for who in people for one in as_authors(base, who.get("name"), who.get("url"))]
