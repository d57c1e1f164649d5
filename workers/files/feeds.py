"""Builds feed entries and results, so that RSS, Atom and JSON Feed are all treated alike."""

from collections.abc import Callable, Iterable, Sequence
from hashlib import blake2b
from typing import TypeVar

from unfurld.records import Article, Author, Card, FeedEntry
from unfurld.workers.extract.dates import parse_date
from unfurld.workers.extract.extraction import Extraction, ImageCandidate
from unfurld.workers.extract.language import language_name
from unfurld.workers.files.fields import as_url

MAX_ENTRIES = 100
MAX_AUTHORS = 5

Item = TypeVar("Item")


def newest_entries(
    items: Sequence[Item], read: Callable[[Item], FeedEntry | None]
) -> list[FeedEntry]:
    """Keep the feed's order. A long feed loses its oldest entries, whichever end they are at."""
    if len(items) > MAX_ENTRIES:
        first, last = (entry and entry.published for entry in (read(items[0]), read(items[-1])))
        items = items[-MAX_ENTRIES:] if first and last and first < last else items[:MAX_ENTRIES]
    return list(filter(None, map(read, items)))


def feed_entry(
    entry_id: str | None,
    *,
    title: str | None,
    url: str | None,
    description: str | None,
    authors: list[Author],
    date: str | None,
) -> FeedEntry | None:
    if not (entry_id or url or title or description):
        return None
    timestamp = parse_date(date) if date else None
    return FeedEntry(
        id=entry_id
        or url
        or blake2b(f"{title}\n{description}".encode(), digest_size=12).hexdigest(),
        title=title,
        url=url,
        description=description,
        authors=authors,
        published=timestamp[0] if timestamp else None,
    )


def feed_extraction(
    base: str,
    card: Card,
    entries: list[FeedEntry],
    *,
    logos: Iterable[object],
    icon: object,
    language: str | None,
) -> Extraction:
    article = Article(
        entries=entries, favicon_url=as_url(base, icon), language=language_name(language or "")
    )
    candidates = [ImageCandidate(url, "feed logo") for logo in logos if (url := as_url(base, logo))]
    return Extraction(card=card, article=article, candidates=candidates)
