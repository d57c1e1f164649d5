"""Rules for the date of first publication, as opposed to dates of edits, comments or events."""

import re
from collections.abc import Iterator
from itertools import islice

from unfurld.workers.extract.fields.dates import Timestamp
from unfurld.workers.extract.fields.declared_dates import (
    FALLBACK_RULES,
    RELIABLE_RULES,
    clean_date,
    with_local_offset,
)
from unfurld.workers.extract.fields.headline_locator import ArticlePage
from unfurld.workers.extract.fields.visible_dates import ELSEWHERE_RULES, NEAR_HEADLINE_RULE
from unfurld.workers.extract.rules import Field, Rule

_DATE_IN_URL = re.compile(r"[/_-]((?:19|20)\d\d)([/-]?)([01]\d)\2([0-3]\d)(?=[/_.-]|$)")
_DATE_IN_SCRIPT = re.compile(
    rb'ublish(?:(?<=dateP.{6})ed|(?:ed)?_?(?:[dD]ate|[aA]t))\\?"\s?:\s?\\?"([^"\\]{8,40})'
)


def _url_dates(page: ArticlePage) -> Iterator[str]:
    canonical = (link.attr("href") or "" for link in page.links.get("canonical", [])[:1])
    for url in (page.url, *canonical):
        for year, _, month, day in _DATE_IN_URL.findall(url.partition("?")[0]):
            yield f"{year}-{month}-{day}"


def _script_dates(page: ArticlePage) -> Iterator[str]:
    """Search inline scripts and invalid JSON-LD. Of several dates, none is surely the page's."""
    body = page.document.body
    dates = {found[:10]: found for found in _DATE_IN_SCRIPT.findall(body)}
    if len(dates) == 1 and not re.search(rb'"(?:Comment|Review|ItemList)"', body):
        yield dates.popitem()[1].decode("ascii", "replace")


_PRIMARY = Field("published", clean_date, (*RELIABLE_RULES, NEAR_HEADLINE_RULE, *FALLBACK_RULES))
_LAST_RESORTS = Rule("url", _url_dates), *ELSEWHERE_RULES, Rule("script", _script_dates)
PUBLISHED = Field("published", clean_date, _PRIMARY.rules + _LAST_RESORTS)


def read_published(page: ArticlePage, winners: dict[str, str]) -> Timestamp | None:
    timestamp = PUBLISHED.read(page, winners)
    if not timestamp or timestamp[1] != 0:
        return timestamp
    return with_local_offset(timestamp, (other for _, other in islice(_PRIMARY.matches(page), 12)))
