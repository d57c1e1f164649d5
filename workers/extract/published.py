"""Rules for the date of first publication, as opposed to dates of edits, comments or events."""

import re
from collections.abc import Iterator
from itertools import islice

from unfurld.workers.extract.dates import Timestamp, parse_date
from unfurld.workers.extract.headline_locator import ArticlePage
from unfurld.workers.extract.rules import Field, Rule, json_ld, meta, microdata
from unfurld.workers.extract.visible_dates import ELSEWHERE_RULES, NEAR_HEADLINE_RULE

_PUBLISHED_KEY = r"publi\w*[-_.:]?(?:date|time|at)|pub[-_]?date|date[-_.]?publi|issued|published$"
_GENERIC_DATE_KEY = (
    r"^(?:(?:dc|dcterms|sailthru|article|og|video|search)[.:_-])?(?:display-?|release_)?date$"
    r"|created(?:[_-]?(?:at|time|date))?$|creation[_-]?date$"
)
_DATE_IN_URL = re.compile(r"[/_-]((?:19|20)\d\d)([/-]?)([01]\d)\2([0-3]\d)(?=[/_.-]|$)")
_DATE_IN_SCRIPT = re.compile(
    rb'ublish(?:(?<=dateP.{6})ed|(?:ed)?_?(?:[dD]ate|[aA]t))\\?"\s?:\s?\\?"([^"\\]{8,40})'
)
_MINUTE_MS, _DAY_MS = 60_000, 86_400_000


def _meta_matching(name: str, pattern: str) -> Rule[ArticlePage, str]:
    """Match meta tags by a pattern, because every publishing system names them differently."""
    key_pattern = re.compile(pattern)

    def find(page: ArticlePage) -> Iterator[str]:
        return (content for key, content in page.meta_tags if key_pattern.search(key[:60]))

    return Rule(name, find)


def _url_dates(page: ArticlePage) -> Iterator[str]:
    canonical = (link.get("href") or "" for link in page.links.get("canonical", [])[:1])
    for url in (page.url, *canonical):
        for year, _, month, day in _DATE_IN_URL.findall(url.partition("?")[0]):
            yield f"{year}-{month}-{day}"


def _script_dates(page: ArticlePage) -> Iterator[str]:
    """Search inline scripts and invalid JSON-LD. Of several dates, none is surely the page's."""
    body = page.document.body
    dates = {found[:10]: found for found in _DATE_IN_SCRIPT.findall(body)}
    if len(dates) == 1 and not re.search(rb'"(?:Comment|Review|ItemList)"', body):
        yield dates.popitem()[1].decode("ascii", "replace")


def _clean(page: ArticlePage, text: str) -> Timestamp | None:
    language = page.root_attributes.get("lang") or page.first_meta("og:locale", "content-language")
    language = (language or "").lower().replace("_", "-")
    day_first = None if language in ("", "en") else language != "en-us"
    timestamp = parse_date(text, day_first=day_first)
    # Templates print 1 January 1970 when they have no date.
    return timestamp if timestamp and abs(timestamp[0]) > _DAY_MS else None


_PRIMARY = Field(
    "published",
    clean=_clean,
    rules=(
        meta("article:published_time"),
        json_ld("datePublished"),
        _meta_matching("meta:published", _PUBLISHED_KEY),
        microdata("datePublished"),
        json_ld("uploadDate"),
        microdata("uploadDate"),
        meta("citation_date"),
        NEAR_HEADLINE_RULE,
        json_ld("dateCreated"),
        _meta_matching("meta:date", _GENERIC_DATE_KEY),  # This may be the time of the last edit.
        microdata("dateCreated"),
    ),
)
_FALLBACKS = Rule("url", _url_dates), *ELSEWHERE_RULES, Rule("script", _script_dates)
PUBLISHED = Field("published", _clean, _PRIMARY.rules + _FALLBACKS)


def read_published(page: ArticlePage, winners: dict[str, str]) -> Timestamp | None:
    """If the best time is in UTC, take the publisher's UTC offset from the page's other dates."""
    timestamp = PUBLISHED.read(page, winners)
    if not timestamp or timestamp[1] != 0:
        return timestamp
    instant = timestamp[0]
    for _, (other, offset) in islice(_PRIMARY.matches(page), 12):
        minutes_ahead = other // _MINUTE_MS - instant // _MINUTE_MS
        if offset and not minutes_ahead:
            return instant, offset
        # A date with no time gives the offset only if the instant is that date's local midnight.
        is_local_time = offset is None and (other % _DAY_MS or minutes_ahead > 0)
        if is_local_time and minutes_ahead % 60 == 0 and 0 < abs(minutes_ahead) <= 12 * 60:
            return instant, minutes_ahead * _MINUTE_MS
    return timestamp
