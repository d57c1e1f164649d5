"""When a page was first published. Dates of changes, comments and other stories do not count."""

import re
from collections.abc import Iterator
from itertools import islice

from unfurld.workers.extract.article_header import WholePage
from unfurld.workers.extract.dates import Moment, parse_date
from unfurld.workers.extract.rules import Field, Rule, json_ld, meta, microdata
from unfurld.workers.extract.visible_dates import ELSEWHERE, NEAR_HEADLINE

_PUBLISHED_KEY = r"publi\w*[-_.:]?(?:date|time|at)|pub[-_]?date|date[-_.]?publi|issued|published$"
_PLAIN_KEY = (
    r"^(?:(?:dc|dcterms|sailthru|article|og|video|search)[.:_-])?(?:display-?|release_)?date$"
    r"|created(?:[_-]?(?:at|time|date))?$|creation[_-]?date$"
)
_IN_ADDRESS = re.compile(r"[/_-]((?:19|20)\d\d)([/-]?)([01]\d)\2([0-3]\d)(?=[/_.-]|$)")
_IN_SCRIPT = re.compile(
    rb'ublish(?:(?<=dateP.{6})ed|(?:ed)?_?(?:[dD]ate|[aA]t))\\?"\s?:\s?\\?"([^"\\]{8,40})'
)
_MINUTE, _DAY = 60_000, 86_400_000


def _meta_like(name: str, pattern: str) -> Rule[WholePage, str]:
    """Every publishing system has its own spelling of these tags."""
    key_pattern = re.compile(pattern)

    def find(page: WholePage) -> Iterator[str]:
        return (content for key, content in page.meta_tags if key_pattern.search(key[:60]))

    return Rule(name, find)


def _address(page: WholePage) -> Iterator[str]:
    canonical = (link.get("href", "") for link in page.links("canonical")[:1])
    for url in (page.url, *canonical):
        for year, _, month, day in _IN_ADDRESS.findall(url.partition("?")[0]):
            yield f"{year}-{month}-{day}"


def _scripts(page: WholePage) -> Iterator[str]:
    """The page's state, or JSON-LD that does not parse. With several, none is surely ours."""
    body = page.document.body
    dates = {found[:10]: found for found in _IN_SCRIPT.findall(body)}
    if len(dates) == 1 and not re.search(rb'"(?:Comment|Review|ItemList)"', body):
        yield dates.popitem()[1].decode("ascii", "replace")


def _clean(page: WholePage, text: str) -> Moment | None:
    language = page.root.get("lang") or page.first("og:locale", "content-language") or ""
    language = language.lower().replace("_", "-")
    day_first = None if language in ("", "en") else language != "en-us"
    moment = parse_date(text, day_first=day_first)
    # The epoch's first day is what templates print for no date at all.
    return moment if moment and abs(moment[0]) > _DAY else None


_TIMED = Field(
    "published",
    clean=_clean,
    rules=(
        meta("article:published_time"),
        json_ld("datePublished"),
        _meta_like("meta:published", _PUBLISHED_KEY),
        microdata("datePublished"),
        json_ld("uploadDate"),
        microdata("uploadDate"),
        meta("citation_date"),
        NEAR_HEADLINE,
        json_ld("dateCreated"),
        _meta_like("meta:date", _PLAIN_KEY),  # Late, because some hold the time of the last change.
        microdata("dateCreated"),
    ),
)
PUBLISHED = _TIMED.followed_by(Rule("url", _address), *ELSEWHERE, Rule("script", _scripts))


def read_published(page: WholePage, winners: dict[str, str]) -> Moment | None:
    """A time given in UTC takes the publisher's own offset, if the page shows that as well."""
    moment = PUBLISHED.read(page, winners)
    if not moment or moment[1] != 0:
        return moment
    instant = moment[0]
    for _, (other, offset) in islice(_TIMED.offers(page), 12):
        minutes_ahead = other // _MINUTE - instant // _MINUTE
        if offset and not minutes_ahead:
            return instant, offset
        # A bare date tells the offset only if it is the next day's, begun at that very instant.
        is_clock_time = offset is None and (other % _DAY or minutes_ahead > 0)
        if is_clock_time and minutes_ahead % 60 == 0 and 0 < abs(minutes_ahead) <= 12 * 60:
            return instant, minutes_ahead * _MINUTE
    return moment
