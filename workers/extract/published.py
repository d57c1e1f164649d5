"""When a page was first published. Dates of changes, comments and other stories do not count."""

import re
from collections.abc import Iterator
from itertools import islice

from unfurld.workers.extract.dates import Moment, parse_date
from unfurld.workers.extract.landmarks import WholePage
from unfurld.workers.extract.page import Element, names_of, shown_text
from unfurld.workers.extract.rules import Field, Rule, json_ld, meta, microdata

_PUBLISHED_KEY = re.compile(r"publi\w*[-_.:]?(?:date|time|at)|pub[-_]?date|date[-_.]?publi|issued")
_DATE_NAMES = re.compile(r"(?<!up)(?<!vali)date|datum|publish|posted|time(?!line)|meta\b|byline")
_CHANGED = re.compile(
    r"updat|modif|aktualis|geändert|änderung|bearbeitet|edited|mis à jour|actualiz|revised",
    re.IGNORECASE,
)
_PUBLISHED = re.compile(
    r"\b(?:publi(?:shed|é|cado)|posted|veröffentlicht|erstellt|geschrieben|erschienen|datum"
    r"|opublikowano|stand:)",
    re.IGNORECASE,
)
_IN_ADDRESS = re.compile(r"[/_-]((?:19|20)\d\d)([/-]?)([01]\d)\2([0-3]\d)(?=[/_.-]|$)")
_IN_SCRIPT = re.compile(
    rb'(?:datePublished|[pP]ublish(?:ed)?_?(?:[dD]ate|[aA]t)|pubDate)\\?"\s?:\s?\\?"([^"\\]{8,40})'
)
_YEAR = re.compile(r"\d\d\.\d\d|\d{4}")
_DAY = 86_400_000
_MOST_WORDS = 12  # In a line that is a date and not a sentence with a date in it.


def _other_tags(page: WholePage) -> Iterator[str]:
    return (content for key, content in page.meta_tags if _PUBLISHED_KEY.search(key[:60]))


def _stamp(element: Element) -> str:
    """A machine's spelling of the date if the element has one, and otherwise the reader's."""
    names = names_of(element) + element.get("itemprop", "")
    if _CHANGED.search(names) and "publish" not in names.lower():
        return ""
    text = shown_text(element, 200)
    before = element.getprevious()
    parent = element.getparent()
    label = before.tail or before.text if before is not None else parent is not None and parent.text
    if _CHANGED.search((label or "")[-40:]) or _CHANGED.match(text):
        return ""
    if machine := element.get("datetime") or (element.tag == "abbr" and element.get("title")):
        return machine
    text = _CHANGED.split(text)[0]
    return text if text.count(" ") < _MOST_WORDS * 2 and _YEAR.search(text) else ""


def _near_headline(page: WholePage) -> Iterator[str]:
    start = page.headline_place
    for tag in page.elements[max(0, start - 3) : start + 60] if start else ():
        if tag.tag == "time" and page.is_own(tag):
            yield _stamp(tag)
    for element, line in page.lines_near_headline:
        if _YEAR.search(line) and not _is_sentence(line):
            yield _stamp(element)


def _is_sentence(line: str) -> bool:
    if _PUBLISHED.search(line):
        return False
    plain_words = sum(word.isalpha() for word in line.split())
    return plain_words > _MOST_WORDS or (plain_words > 2 and line.endswith((".", "!", "?")))


def _named_elements(page: WholePage) -> Iterator[str]:
    return map(_stamp, islice(page.named(_DATE_NAMES), 20))


def _time_tags(page: WholePage) -> Iterator[str]:
    return (_stamp(tag) for tag in islice(page.tags("time"), 20) if page.is_own(tag))


def _labelled(page: WholePage) -> Iterator[str]:
    for element in page.elements[page.headline_place :]:
        text = element.text
        if text and len(text) < 100 and _PUBLISHED.search(text) and page.is_own(element):
            yield _stamp(element)


def _address(page: WholePage) -> Iterator[str]:
    for year, _, month, day in _IN_ADDRESS.findall(page.url.partition("?")[0]):
        yield f"{year}-{month}-{day}"


def _scripts(page: WholePage) -> Iterator[str]:
    """The page's state, or JSON-LD that does not parse. With several, none is surely ours."""
    dates = {found[:10]: found for found in _IN_SCRIPT.findall(page.document.body)}
    if len(dates) == 1:
        yield dates.popitem()[1].decode("ascii", "replace")


def _clean(page: WholePage, text: str) -> Moment | None:
    language = page.root.get("lang", "").lower()
    day_first = None if language in ("", "en") else language != "en-us"
    moment = parse_date(text, day_first=day_first) if text else None
    # The epoch's first day is what templates print for no date at all.
    return moment if moment and abs(moment[0]) > _DAY else None


def read_published(page: WholePage, winners: dict[str, str]) -> Moment | None:
    """A time given in UTC takes the publisher's own offset, if the page shows that as well."""
    moment = _PUBLISHED_FIELD.read(page, winners)
    if not moment or moment[1] != 0:
        return moment
    instant = moment[0]
    for _, (other, offset) in islice(_PUBLISHED_FIELD.offers(page), 12):
        minutes_ahead = other // 60_000 - instant // 60_000
        if offset and not minutes_ahead:
            return instant, offset
        is_clock_time = offset is None and other % _DAY
        if is_clock_time and minutes_ahead % 60 == 0 and 0 < abs(minutes_ahead) <= 12 * 60:
            return instant, minutes_ahead * 60_000
    return moment


_PUBLISHED_FIELD = Field(
    "published",
    clean=_clean,
    rules=(
        meta("article:published_time"),
        json_ld("datePublished"),
        Rule("meta", _other_tags),
        microdata("datePublished"),
        json_ld("uploadDate"),
        json_ld("dateCreated"),
        microdata("uploadDate"),
        microdata("dateCreated"),
        meta("citation_date"),
        Rule("near headline", _near_headline),
        meta("date"),
        meta("dc.date"),
        meta("dc.date.created"),
        meta("dcterms.date"),
        meta("dcterms.created"),
        meta("sailthru.date"),
        Rule("url", _address),
        Rule("date class", _named_elements),
        Rule("time", _time_tags),
        Rule("labelled", _labelled),
        Rule("script", _scripts),
    ),
)
