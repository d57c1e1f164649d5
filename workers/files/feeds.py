"""Builds feed entries and results, so that RSS, Atom and JSON Feed are all treated alike."""

import re
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from email.utils import parsedate_to_datetime
from hashlib import blake2b
from itertools import islice

from unfurld.records import Article, Author, Card, FeedEntry
from unfurld.workers.extract.data_types import Extraction, ImageCandidate
from unfurld.workers.extract.fields.dates import parse_date
from unfurld.workers.extract.fields.language import language_name
from unfurld.workers.files.fields import as_url

MAX_ENTRIES = 100
MAX_AUTHORS = 5
# Most entries have this form, which the standard library parses several times as fast.
_RFC_822_DATE = re.compile(
    r"\w{3}, \d\d? \w{3} 2\d{3} \d\d:\d\d:\d\d (?:GMT|\+[01]\d{3}|-0[1-9]\d\d)"
)


def newest_entries[Item](
    items: Sequence[Item],
    read: Callable[[Item], FeedEntry | None],
    read_date: Callable[[Item], str | None],
    *,
    syntax_error: bool,
) -> Article:
    """Return an article with the newest entries, in the feed's own order."""
    ranking: Iterable[int] = range(len(items))
    if len(items) > MAX_ENTRIES:
        ranking = _newest_first([_timestamp(read_date(item)) for item in items])
    readable = ((index, entry) for index in ranking if (entry := read(items[index])))
    kept = dict(islice(readable, MAX_ENTRIES))
    article = Article(entries=[kept[index] for index in sorted(kept)])
    if syntax_error:
        article.truncated.append("syntax_error")
    if next(readable, None):
        article.truncated.append("max_entries")
    return article


def _newest_first(dates: list[int | None]) -> list[int]:
    """Rank positions by date. Equal and missing dates follow the direction of the feed."""
    known = [date for date in dates if date is not None]
    positions = range(len(dates))
    if not known:
        return list(positions)
    if known[0] < known[-1]:
        positions = positions[::-1]
    ranks, previous = {}, max(known[0], known[-1])
    for position in positions:
        date = dates[position]
        ranks[position] = previous = previous if date is None else date
    return sorted(positions, key=lambda position: -ranks[position])


def _timestamp(date: str | None) -> int | None:
    if date and _RFC_822_DATE.fullmatch(date):
        with suppress(ValueError):
            return int(parsedate_to_datetime(date).timestamp()) * 1000
    parsed = parse_date(date) if date else None
    return parsed[0] if parsed else None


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
    return FeedEntry(
        id=entry_id
        or url
        or blake2b(f"{title}\n{description}".encode(), digest_size=12).hexdigest(),
        title=title,
        url=url,
        description=description,
        authors=authors,
        published=_timestamp(date),
    )


def feed_extraction(
    base: str,
    card: Card,
    article: Article,
    *,
    logos: Iterable[object],
    icon: object,
    language: str | None,
) -> Extraction:
    article.favicon_url, article.language = as_url(base, icon), language_name(language or "")
    candidates = [ImageCandidate(url, "feed logo") for logo in logos if (url := as_url(base, logo))]
    return Extraction(card=card, article=article, candidates=candidates)
