"""When a page was first published. Dates of changes, comments and other stories do not count."""

import re
from collections.abc import Callable, Iterable, Iterator
from itertools import islice

from unfurld.workers.extract.dates import Moment, parse_date
from unfurld.workers.extract.landmarks import WholePage
from unfurld.workers.extract.page import Element, names_of, shown_text
from unfurld.workers.extract.rules import Field, Rule, json_ld, meta, microdata

_PUBLISHED_KEY = re.compile(
    r"publi\w*[-_.:]?(?:date|time|at)|pub[-_]?date|date[-_.]?publi|issued|:published$"
)
_PLAIN_KEY = re.compile(
    r"^(?:(?:dc|dcterms|sailthru|article|og|video|search)[.:_-])?(?:display-?|release_)?date$"
    r"|created(?:[_-]?(?:at|time|date))?$|creation[_-]?date$"
)
_DATE_NAMES = re.compile(r"(?<!up)(?<!vali)date|datum|publish|posted|time(?!line)|meta\b|byline")
_OTHER_DATE = re.compile(
    r"updat|modif|aktualis|geändert|änderung|bearbeitet|edited|mis à jour|actualiz|revised|reviewed"
    r"|\bevent|deadline|expir|\btoday|current-?date|\bborn\b|founded",
    re.IGNORECASE,
)
_PUBLISHED = re.compile(
    r"\b(?:publi(?:shed|é|cado|ziert|kacji)|posted|veröffentlich|erstellt|geschrieben|verfasst"
    r"|erschienen|opublikowano|dodano|(?:presse|medien)(?:mitteilung|information|meldung)"
    r"|press release|meldung vom|(?:datum|date|stand)\b:?(?= \d|$))",
    re.IGNORECASE,
)
_DATELINE = re.compile(
    r"(?:[^\W\d][\w./-]*(?: [\w.]+)?(?:, | [-–] | (?=\())(?:den |le )?)??\(?(?<![^ (,])"
    r"(?P<date>\d\d?\. ?\d\d?\. ?\d{4}|\d\d?\.? \w+ \d{4}|\w+\.? \d\d?, \d{4})"
    r"(?:\)| ?[-–—:|/]|\.? [„“\"]|(?<=\.\d{4})\.? [A-ZÄÖÜ])"
)
_IN_ADDRESS = re.compile(r"[/_-]((?:19|20)\d\d)([/-]?)([01]\d)\2([0-3]\d)(?=[/_.-]|$)")
_IN_SCRIPT = re.compile(
    rb'ublish(?:(?<=dateP.{6})ed|(?:ed)?_?(?:[dD]ate|[aA]t))\\?"\s?:\s?\\?"([^"\\]{8,40})'
)
_YEAR = re.compile(r"\d\.\d\d|\d{4}")
_FULL_STOP = re.compile(r"(?<![ .][mM])[.!?]$")  # Not that of "p.m.".
_DAY = 86_400_000
_MOST_WORDS = 12  # In a line that is a date and not a sentence with a date in it.


def _other_tags(page: WholePage) -> Iterator[str]:
    return (content for key, content in page.meta_tags if _PUBLISHED_KEY.search(key[:60]))


def _plain_tags(page: WholePage) -> Iterator[str]:
    return (content for key, content in page.meta_tags if _PLAIN_KEY.search(key[:60]))


def _shown(name: str, find: Callable[[WholePage], Iterable[Element]]) -> Rule[WholePage, str]:
    def spellings(page: WholePage) -> Iterator[str]:
        if page.linked_data.of_type("event") and not page.linked_data.articles:
            return  # The date that it shows is the event's.
        for element in islice(find(page), 20):
            if page.is_own(element) and not _is_listed(element):
                yield from _spellings(element)

    return Rule(name, spellings)


def _spellings(element: Element) -> Iterator[str]:
    """A machine's spelling of the element's date, and then the reader's."""
    names = names_of(element) + element.get("itemprop", "").lower()
    text, label = shown_text(element, 200, spaced=True), _label_of(element)
    is_other = _OTHER_DATE.search(names) and "publish" not in names and "entry-date" not in names
    if is_other or _OTHER_DATE.search(label) or _OTHER_DATE.match(text):
        return
    if machine := element.get("datetime") or (element.tag == "abbr" and element.get("title")):
        yield machine
    text = _OTHER_DATE.split(text)[0]
    if _YEAR.search(text) and not _is_sentence(text):
        yield text


def _label_of(element: Element) -> str:
    """The few words just before an element."""
    before, parent = element.getprevious(), element.getparent()
    if before is None:
        return "" if parent is None else (parent.text or "").strip()[-30:]
    label = (before.tail or "").strip() or (before.text or "").strip()
    return label[-30:] if len(label) < 30 or before.tail else ""


def _is_listed(element: Element) -> bool:
    """In a list item beside a link, a date is that of the page linked to."""
    item = next((tag for tag in islice(element.iterancestors(), 3) if tag.tag == "li"), element)
    return item.tag == "li" and any(
        not re.search(r"\d{4}|\d\.\d", text := shown_text(link, 100)) and " " in text
        for link in islice(item.iter("a"), 3)
        if "author" not in link.get("href", "")
    )


def _is_sentence(line: str) -> bool:
    plain_words = sum(word.isalpha() for word in line.split())
    if _PUBLISHED.search(line, 0, 60):
        return plain_words > _MOST_WORDS * 2
    return plain_words > _MOST_WORDS or (plain_words > 2 and bool(_FULL_STOP.search(line)))


def _near_headline(page: WholePage) -> Iterator[Element]:
    start = page.headline_place
    near = page.elements[max(0, start - 3) : start + 60] if start else ()
    yield from (tag for tag in near if tag.tag == "time" and not _is_in_sentence(tag))
    for element, line in page.lines_near_headline:
        if _YEAR.search(line) and not _is_in_sentence(element):
            yield element


def _is_in_sentence(element: Element) -> bool:
    parent = element.getparent()
    return (
        parent is not None
        and parent.tag == "p"
        and _is_sentence(shown_text(parent, 400))
        and bool((parent.text or "").strip() and not _PUBLISHED.search(_label_of(element)))
    )


def _named(page: WholePage) -> Iterator[Element]:
    return page.named(_DATE_NAMES)


def _time_tags(page: WholePage) -> Iterator[Element]:
    below = page.elements[page.headline_place :]
    return (tag for tag in below if tag.tag == "time" and not _is_in_sentence(tag))


def _labelled(page: WholePage) -> Iterator[Element]:
    for element in page.elements[page.headline_place :]:
        text = element.text
        if text and 4 < len(text) < 100 and _PUBLISHED.search(text.strip()):
            parent = element.getparent()
            yield element if parent is None or _YEAR.search(text) else parent


def _dateline(page: WholePage) -> Iterator[str]:
    """The way that press releases open: "Berlin, 12 May 2024 – The council has…"."""
    start = page.headline_place
    paragraphs = (tag for tag in page.elements[start : start + 80] if tag.tag == "p")
    for paragraph in islice(filter(page.is_own, paragraphs), 4):
        if opening := _DATELINE.match(shown_text(paragraph, 80)):
            yield opening["date"]


def _address(page: WholePage) -> Iterator[str]:
    for year, _, month, day in _IN_ADDRESS.findall(page.url.partition("?")[0]):
        yield f"{year}-{month}-{day}"


def _scripts(page: WholePage) -> Iterator[str]:
    """The page's state, or JSON-LD that does not parse. With several, none is surely ours."""
    dates = {found[:10]: found for found in _IN_SCRIPT.findall(page.document.body)}
    if len(dates) == 1 and b'"Comment"' not in page.document.body:
        yield dates.popitem()[1].decode("ascii", "replace")


def _clean(page: WholePage, text: str) -> Moment | None:
    language = (page.root.get("lang") or page.first("og:locale") or "").lower().replace("_", "-")
    day_first = None if language in ("", "en") else language != "en-us"
    moment = parse_date(text, day_first=day_first)
    # The epoch's first day is what templates print for no date at all.
    return moment if moment and abs(moment[0]) > _DAY else None


PUBLISHED = Field(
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
        _shown("near headline", _near_headline),
        Rule("meta:date", _plain_tags),  # Late, because some hold the time of the last change.
        Rule("url", _address),
        Rule("dateline", _dateline),
        _shown("date class", _named),
        _shown("time", _time_tags),
        _shown("labelled", _labelled),
        Rule("script", _scripts),
    ),
)
_CLOCKS = Field("published", clean=_clean, rules=PUBLISHED.rules[:11])


def read_published(page: WholePage, winners: dict[str, str]) -> Moment | None:
    """A time given in UTC takes the publisher's own offset, if the page shows that as well."""
    moment = PUBLISHED.read(page, winners)
    if not moment or moment[1] != 0:
        return moment
    instant = moment[0]
    for _, (other, offset) in islice(_CLOCKS.offers(page), 12):
        minutes_ahead = other // 60_000 - instant // 60_000
        if offset and not minutes_ahead:
            return instant, offset
        is_clock_time = offset is None and other % _DAY
        if is_clock_time and minutes_ahead % 60 == 0 and 0 < abs(minutes_ahead) <= 12 * 60:
            return instant, minutes_ahead * 60_000
    return moment
