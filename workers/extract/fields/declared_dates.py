"""Rules for a publication date in a page's metadata. Cards and articles both use them."""

import re
from collections.abc import Iterable
from functools import lru_cache
from itertools import islice

from unfurld.workers.extract.fields.dates import Timestamp, parse_date, parse_iso_time
from unfurld.workers.extract.page import Page
from unfurld.workers.extract.rules import Field, Rule, Unusable, json_ld, meta, microdata

_PUBLISHED_KEY = r"publi\w*[-_.:]?(?:date|time|at)|pub[-_]?date|date[-_.]?publi|issued|published$"
_GENERIC_DATE_KEY = (
    r"^(?:(?:dc|dcterms|sailthru|article|og|video|search)[.:_-])?(?:display-?|release_)?date$"
    r"|created(?:[_-]?(?:at|time|date))?$|creation[_-]?date$"
)
_MAX_TAGS = 5
_MINUTE_MS, _DAY_MS = 60_000, 86_400_000
_YEAR_2100_MS = 4_102_444_800_000


def _meta_matching(name: str, pattern: str) -> Rule[Page, str]:
    """Match meta tags by a pattern, because every publishing system names them differently."""
    is_wanted = lru_cache(maxsize=1024)(re.compile(pattern).search)  # Most keys are common ones.

    def find(page: Page) -> list[str]:
        keys = islice(filter(is_wanted, page.meta), _MAX_TAGS)
        return [content for key in keys for content in page.meta[key][:_MAX_TAGS]]

    return Rule(name, find)


def clean_date(page: Page, text: str) -> Timestamp | None:
    timestamp = parse_iso_time(text) or parse_date(text, day_first=_day_first(page))
    if not timestamp:
        if not text or text.isspace():
            return None
        raise Unusable(text, "It is not a whole date, or its day and month are ambiguous.")
    # Templates print 1 January 1970 when they have no date.
    if abs(timestamp[0]) <= _DAY_MS or timestamp[0] > _YEAR_2100_MS:
        raise Unusable(text, "It is a template's placeholder.")
    return timestamp


def _day_first(page: Page) -> bool | None:
    language = page.root_attribute("lang") or page.first_meta("og:locale", "content-language")
    language = (language or "").lower().replace("_", "-")
    return None if language in ("", "en") else language != "en-us"


def with_local_offset(timestamp: Timestamp, others: Iterable[Timestamp]) -> Timestamp:
    """For a time in UTC, take the publisher's UTC offset from the page's other dates."""
    instant = timestamp[0]
    for other, offset in others:
        minutes_ahead = other // _MINUTE_MS - instant // _MINUTE_MS
        if offset and not minutes_ahead:
            return instant, offset
        # A date with no time gives the offset only if the instant is that date's local midnight.
        is_local_time = offset is None and (other % _DAY_MS or minutes_ahead > 0)
        if is_local_time and minutes_ahead % 60 == 0 and 0 < abs(minutes_ahead) <= 12 * 60:
            return instant, minutes_ahead * _MINUTE_MS
    return timestamp


RELIABLE_RULES = (
    meta("article:published_time"),
    json_ld("datePublished"),
    _meta_matching("meta:published", _PUBLISHED_KEY),
    microdata("datePublished"),
    json_ld("uploadDate"),
    microdata("uploadDate"),
    meta("citation_date"),
)
# These may give the time of the last edit, so a date beside the headline ranks higher.
FALLBACK_RULES = (
    json_ld("dateCreated"),
    _meta_matching("meta:date", _GENERIC_DATE_KEY),
    microdata("dateCreated"),
)
DECLARED_DATE = Field("published", clean_date, RELIABLE_RULES + FALLBACK_RULES)


def read_date[PageT: Page](
    field: Field[PageT, str, Timestamp], page: PageT, winners: dict[str, str]
) -> Timestamp | None:
    """Read a card's date. Like `Field.read`, it records the winning rule."""
    matches = field.matches(page)
    for rule, timestamp in matches:
        winners["published"] = rule.name
        if timestamp[1] != 0:
            return timestamp
        # Only the next date is compared, because a card must be cheap.
        return with_local_offset(timestamp, (other for _, other in islice(matches, 1)))
    return None
