"""The dates that a page shows its reader, where they stand as the article's own."""

import re
from collections.abc import Callable, Iterable, Iterator
from itertools import islice

from unfurld.workers.extract.article_header import WholePage, likeness
from unfurld.workers.extract.authors import BY
from unfurld.workers.extract.dates import Moment, parse_date
from unfurld.workers.extract.page import Element, names_of, shown_text
from unfurld.workers.extract.rules import Rule

_DATE_NAMES = re.compile(r"(?<!up)(?<!vali)date|datum|publish|posted|time(?!line)|meta\b|byline")
_OTHER_DATE = re.compile(
    r"updat|modif|aktualis|geändert|änderung|bearbeitet|edited|mis à jour|ac?tualiz"
    r"|revised|reviewed|\bevent\b|deadline|expir|\btoday\b|current-?date|\bborn\b|founded"
    r"|copyright|©|effective",
    re.IGNORECASE,
)
_PUBLISHED = re.compile(
    r"\b(?:publi(?:shed|é|cado|ziert|kacji|cation)|posted|written|created|veröffentlich|erstellt"
    r"|geschrieben|verfasst|erschienen|erscheinungsdatum|eingestellt|gepostet|opublikowano|dodano"
    r"|postado|pubblicato|geplaatst|опубликовано|(?:presse|medien)(?:mitteilung|information|meldung)"
    r"|press release|(?:meldung|artikel|beitrag|nachricht) vom"
    r"|(?:datum|date|data|fecha|stand|vom) ?:?(?= ?\d|$))|입력|发布|發布|公開日|投稿日",
    re.IGNORECASE,
)
_DATELINE = re.compile(
    r"(?:[^\W\d][\w./-]*(?: [\w.]+)?(?:, | [-–] | (?=\())(?:den |le )?)?\(?"
    r"(?P<date>\d\d?\. ?\d\d?\. ?\d{4}|\d\d?\.? \w+ \d{4}|\w+\.? \d\d?, \d{4})"
    r"(?:\)| ?[-–—:|/]|\.? [„“\"]|\. [A-ZÄÖÜ]|(?<=\.\d{4}) [A-ZÄÖÜ])"
)
_YEAR = re.compile(r"\d[./]\d\d|\d{4}")
_FULL_STOP = re.compile(r"(?<![ .][mMr])(?<!hrs|Uhr)[.!?]$")  # Not that of "p.m.".
_LABEL = re.compile(r"[^\d:]{3,}: ")
_MOST_WORDS = 12  # In a line that is a date, and not a sentence with a date in it.


def _shown(name: str, find: Callable[[WholePage], Iterable[Element]]) -> Rule[WholePage, str]:
    def spellings(page: WholePage) -> Iterator[str]:
        if not _is_event(page):
            for element in islice(filter(page.is_own, islice(find(page), 100)), 20):
                if not (_is_listed(element) or _is_in_sentence(element)):
                    yield from _spellings(element, trust_names=name != "hatom")

    return Rule(name, spellings)


def _spellings(element: Element, trust_names: bool) -> Iterator[str]:
    """A machine's spelling of the element's date, and then the reader's."""
    names = names_of(element) + element.get("itemprop", "").lower()
    if trust_names and _OTHER_DATE.search(names) and not re.search("publish|entry-date", names):
        return
    text = shown_text(element, 200, spaced=True)
    if _OTHER_DATE.search(_label_of(element)) or _OTHER_DATE.match(text):
        return
    titled = element.tag in ("abbr", "time") and element.get("title")
    if machine := element.get("datetime") or titled or element.get("content"):
        yield machine
    text = _OTHER_DATE.split(text)[0]
    if _YEAR.search(text) and not _is_sentence(text) and _is_bare(element, text):
        yield text


def _is_event(page: WholePage) -> bool:
    """Then the date that the page shows is the event's."""
    data = page.linked_data
    names = (data.text(node, "name") or "" for node in data.of_type("event")[:5])
    return not data.articles and any(likeness(name, page.title) > 0.5 for name in names)


def _label_of(element: Element) -> str:
    """The few words just before an element."""
    before, parent = element.getprevious(), element.getparent()
    if before is None:
        return "" if parent is None else (parent.text or "").strip()[-30:]
    if tail := (before.tail or "").strip():
        return tail[-30:]
    label = "" if len(before) else (before.text or "").strip()
    return label if len(label) < 30 and not _YEAR.search(label) else ""


def _is_listed(element: Element) -> bool:
    """In a list item beside a link, a date is that of the page linked to."""
    item = next((tag for tag in islice(element.iterancestors(), 3) if tag.tag == "li"), element)
    links = islice(item.iter("a"), 3) if item.tag == "li" else ()
    texts = (shown_text(link, 100) for link in links if "author" not in link.get("href", ""))
    return any(" " in text and not _YEAR.search(text) for text in texts)


def _is_sentence(line: str) -> bool:
    plain_words = sum(word.isalpha() for word in line.split())
    if _PUBLISHED.search(" ".join(line.split()[:2])) or _is_byline(line):
        return plain_words > _MOST_WORDS * 2
    return plain_words > _MOST_WORDS or (plain_words > 2 and bool(_FULL_STOP.search(line)))


def _is_byline(line: str) -> bool:
    by = BY.match(line)
    return bool(by and line[by.end() : by.end() + 1].isupper())


def _is_bare(element: Element, line: str) -> bool:
    """Unless something marks it as a byline, "Next meeting: 3 June 2024" is of something else."""
    parent = element.getparent()
    names = names_of(element) + ("" if parent is None else names_of(parent))
    if _DATE_NAMES.search(names) or _PUBLISHED.search(line) or _is_byline(line):
        return True
    label = _label_of(element)
    if element.tag in ("td", "dd") or label.endswith(":"):
        return bool(_PUBLISHED.search(label))
    before_date = re.split(r"\d", line, maxsplit=1)[0]
    small_words = sum(word.islower() for word in before_date.split())
    return not _LABEL.match(line) and (small_words < 2 or "," in before_date)


def _is_in_sentence(element: Element) -> bool:
    parent = element.getparent()
    if parent is None or parent.tag != "p" or not (parent.text or "").strip():
        return False
    return _is_sentence(shown_text(parent, 400)) and not _PUBLISHED.search(_label_of(element))


def _below_headline(page: WholePage) -> list[Element]:
    return page.elements[page.headline_place :]


def _near_headline(page: WholePage) -> Iterator[Element]:
    start = page.headline_place
    near = page.elements[max(0, start - 3) : start + 60] if start else ()
    yield from (tag for tag in near if tag.tag == "time")
    yield from (element for element, line in page.lines_near_headline if _YEAR.search(line))


def _named(page: WholePage) -> Iterator[Element]:
    return page.named(_DATE_NAMES)


def _time_tags(page: WholePage) -> Iterator[Element]:
    return (tag for tag in _below_headline(page) if tag.tag == "time")


def _hatom(page: WholePage) -> Iterator[Element]:
    """hAtom demands the class "updated", so themes put it on a post's only date."""
    return (tag for tag in _time_tags(page) if "updated" in tag.get("class", "").split())


def _labelled(page: WholePage) -> Iterator[Element]:
    for element in _below_headline(page):
        text = (element.text or "")[:200].strip()
        if 2 < len(text) < 100 and _PUBLISHED.search(text):
            parent = element.getparent()
            yield element if parent is None or _YEAR.search(text) else parent


def _only_date(page: WholePage) -> list[Element]:
    """A line that is a date, in a page that has no other such line."""
    lines: dict[Moment, Element] = {}
    for element in islice(filter(_has_year, _below_headline(page)), 100):
        line = shown_text(element, 200)
        moment = len(line) < 80 and parse_date(line, day_first=True)
        if moment and page.is_own(element) and not _is_sentence(line):
            lines.setdefault(moment, element)
    return list(lines.values()) if len(lines) == 1 else []


def _has_year(element: Element) -> bool:
    texts = element.text, *(child.tail for child in islice(element, 5))
    return any(text and len(text) < 300 and _YEAR.search(text) for text in texts)


def _dateline(page: WholePage) -> Iterator[str]:
    """The way that press releases open: "Berlin, 12 May 2024 – The council has…"."""
    paragraphs = (tag for tag in _below_headline(page)[:80] if tag.tag == "p")
    for paragraph in islice(filter(page.is_own, paragraphs), 4):
        if opening := _DATELINE.match(shown_text(paragraph, 80)):
            yield opening["date"]


NEAR_HEADLINE = _shown("near headline", _near_headline)
ELSEWHERE = (
    Rule("dateline", _dateline),
    _shown("date class", _named),
    _shown("time", _time_tags),
    _shown("labelled", _labelled),
    _shown("hatom", _hatom),
    _shown("only date", _only_date),
)
