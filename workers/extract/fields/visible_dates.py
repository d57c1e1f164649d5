"""Rules for a publication date in the visible text, because many pages declare none."""

import re
from collections.abc import Callable, Iterable, Iterator
from itertools import filterfalse, islice

from unfurld.workers.extract.dom import (
    Element,
    ancestors,
    attribute,
    children,
    class_and_id,
    is_larger_than,
    leading_text,
    leaves_page,
    own_texts,
    parent_of,
    previous_element,
    subtree,
    tail_text,
    visible_text,
)
from unfurld.workers.extract.fields.authors import BY_PREFIX
from unfurld.workers.extract.fields.dates import Timestamp, parse_date
from unfurld.workers.extract.fields.headline_locator import ArticlePage, similarity
from unfurld.workers.extract.rules import Rule

_DATE_CLASS = re.compile(r"(?<!up)(?<!vali)date|datum|publish|posted|time(?!line)|meta\b|byline")
_OTHER_DATE = re.compile(
    r"updat|modif|aktualis|geändert|änderung|bearbeitet|edited|mis à jour|ac?tualiz"
    r"|revised|reviewed|\bevent\b|deadline|expir|\btoday\b|current-?date|\bborn\b|founded"
    r"|copyright|©|effective",
    re.IGNORECASE,
)
_PUBLISHED_LABEL = re.compile(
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
_FULL_STOP = re.compile(r"(?<![ .][mMr])(?<!hrs|Uhr)[.!?]$")  # The stop in "p.m." does not count.
_LABEL = re.compile(r"[^\d:]{3,}: ")
_CLOCK = re.compile(r"\d:\d\d")
_PROFILE_PATH = re.compile(r"auth?or|member|user|profile|tag|categor")
_MAX_TEASER_NODES = 25
_MAX_WORDS = 12  # A longer line is a sentence that merely mentions a date.


def _date_rule(
    name: str, find: Callable[[ArticlePage], Iterable[Element]], *, check_class: bool = True
) -> Rule[ArticlePage, str]:
    """With `check_class`, skip an element whose class marks it as another kind of date."""

    def find_dates(page: ArticlePage) -> Iterator[str]:
        if not _is_event(page):
            for element in islice(filter(page.is_content, islice(find(page), 100)), 20):
                if not (_is_in_teaser(page, element) or _is_in_sentence(element)):
                    yield from _date_texts(element, check_class)

    return Rule(name, find_dates)


def _date_texts(element: Element, check_class: bool) -> Iterator[str]:
    """Yield the element's machine-readable date, and then its visible one."""
    names = class_and_id(element) + attribute(element, "itemprop").lower()
    if check_class and _OTHER_DATE.search(names) and not re.search("publish|entry-date", names):
        return
    text = visible_text(element, 200, spaced=True)
    if _OTHER_DATE.search(_label(element)) or _OTHER_DATE.match(text):
        return
    title = element.tag in ("abbr", "time") and attribute(element, "title")
    if value := attribute(element, "datetime") or title or attribute(element, "content"):
        yield value
    text = _OTHER_DATE.split(text)[0]
    if _YEAR.search(text) and not _is_sentence(text) and _may_be_published(element, text):
        yield text


def _is_event(page: ArticlePage) -> bool:
    """On a page about an event, the visible date is that of the event."""
    data = page.json_ld
    names = (data.text(node, "name") or "" for node in data.of_type("event")[:5])
    return not data.articles and any(similarity(name, page.title) > 0.5 for name in names)


def _label(element: Element) -> str:
    """Return the few words just before an element."""
    before, parent = previous_element(element), parent_of(element)
    if before is None:
        return "" if parent is None else leading_text(parent).strip()[-30:]
    if tail := tail_text(before).strip():
        return tail[-30:]
    label = "" if children(before, 5) else leading_text(before).strip()
    return label if len(label) < 30 and not _YEAR.search(label) else ""


def _is_in_teaser(page: ArticlePage, element: Element) -> bool:
    """Beside a link to another page that has that page's title, a date is the linked page's."""
    for box in (element, *ancestors(element, 3)):
        if page.contains_headline(box):
            break
        if box.tag == "a":
            date_words = 0 if box is element else len(visible_text(element, 200).split())
            link_words = visible_text(box, 200, spaced=True).split()
            if box is element and sum(map(str.isalpha, link_words)) > 5:
                return True
            if date_words and len(link_words) - date_words > 1 and _is_titled_link(box, element):
                return True
        elif box is not element and _starts_with_linked_heading(box):
            return True
    return _is_in_link_list(element)


def _is_titled_link(link: Element, date: Element) -> bool:
    """A post's link to itself has only a label or a time beside its date."""
    rest = visible_text(link, 200).replace(visible_text(date, 200), "")
    is_label = _PUBLISHED_LABEL.search(rest) or _OTHER_DATE.search(rest) or _CLOCK.search(rest)
    return leaves_page(link) and not is_label and len(link.select("time")) < 2


def _starts_with_linked_heading(box: Element) -> bool:
    inner = subtree(box, _MAX_TEASER_NODES + 1)
    heading = next((tag for tag in inner if tag.tag in ("h2", "h3", "h4")), None)
    link = heading and (heading.select_one("a") or heading.closest("a"))
    if not link or not leaves_page(link) or is_larger_than(box, _MAX_TEASER_NODES):
        return False
    return not _PROFILE_PATH.search(attribute(link, "href"))


def _is_in_link_list(element: Element) -> bool:
    item = next((tag for tag in ancestors(element, 3) if tag.tag == "li"), element)
    links = item.select("a")[:3] if item.tag == "li" else ()
    others = (link for link in links if "author" not in attribute(link, "href"))
    texts = (visible_text(link, 100) for link in others if link.select_one("time") is None)
    return any(" " in text and not _YEAR.search(text) for text in texts)


def _is_sentence(line: str) -> bool:
    plain_words = sum(word.isalpha() for word in line.split())
    if _PUBLISHED_LABEL.search(" ".join(line.split()[:2])) or _is_byline(line):
        return plain_words > _MAX_WORDS * 2
    return plain_words > _MAX_WORDS or (plain_words > 2 and bool(_FULL_STOP.search(line)))


def _is_byline(line: str) -> bool:
    prefix = BY_PREFIX.match(line)
    return bool(prefix and line[prefix.end() : prefix.end() + 1].isupper())


def _may_be_published(element: Element, line: str) -> bool:
    """Reject a line such as "Next meeting: 3 June 2024", unless it is marked as a byline."""
    parent = parent_of(element)
    names = class_and_id(element) + ("" if parent is None else class_and_id(parent))
    if _DATE_CLASS.search(names) or _PUBLISHED_LABEL.search(line) or _is_byline(line):
        return True
    label = _label(element)
    if element.tag in ("td", "dd") or label.endswith(":"):
        return bool(_PUBLISHED_LABEL.search(label))
    before_date = re.split(r"\d", line, maxsplit=1)[0]
    lower_case_words = sum(word.islower() for word in before_date.split())
    return not _LABEL.match(line) and (lower_case_words < 2 or "," in before_date)


def _is_in_sentence(element: Element) -> bool:
    parent = parent_of(element)
    if parent is None or parent.tag != "p" or not leading_text(parent).strip():
        return False
    return _is_sentence(visible_text(parent, 400)) and not _PUBLISHED_LABEL.search(_label(element))


def _below_headline(page: ArticlePage) -> list[Element]:
    return page.elements[page.headline_index :]


def _near_headline(page: ArticlePage) -> Iterator[Element]:
    """A `time` below the start of the text ranks last, because it may be another post's."""
    times = _times_near_headline(page)
    yield from filter(page.is_above_text, times)
    yield from (element for element, line in page.lines_near_headline if _YEAR.search(line))
    yield from filterfalse(page.is_above_text, times)


def _times_near_headline(page: ArticlePage) -> list[Element]:
    start = page.headline_index
    near = page.elements[max(0, start - 3) : start + 60] if start else ()
    return [tag for tag in near if tag.tag == "time"]


def _time_tags(page: ArticlePage) -> Iterator[Element]:
    return (tag for tag in _below_headline(page) if tag.tag == "time")


def _hatom(page: ArticlePage) -> Iterator[Element]:
    """hAtom requires the class "updated", so themes put it on a post's only date."""
    return (tag for tag in _time_tags(page) if "updated" in attribute(tag, "class").split())


def _labelled(page: ArticlePage) -> Iterator[Element]:
    for element, leading in page.leading_texts(page.headline_index):
        text = leading[:200].strip()
        if 2 < len(text) < 100 and _PUBLISHED_LABEL.search(text):
            parent = parent_of(element)
            yield element if parent is None or _YEAR.search(text) else parent


def _only_date(page: ArticlePage) -> list[Element]:
    """Find a line that is just a date, provided that the page shows no other such date."""
    lines: dict[Timestamp, Element] = {}
    for element in islice(filter(_has_year, _below_headline(page)), 100):
        line = visible_text(element, 200)
        timestamp = len(line) < 80 and parse_date(line, day_first=True)
        if timestamp and page.is_content(element) and not _is_sentence(line):
            lines.setdefault(timestamp, element)
    return list(lines.values()) if len(lines) == 1 else []


def _has_year(element: Element) -> bool:
    if not _YEAR.search("".join(own_texts(element))):  # This rules out most elements cheaply.
        return False
    texts = leading_text(element), *map(tail_text, children(element, 5))
    return any(text and len(text) < 300 and _YEAR.search(text) for text in texts)


def _dateline(page: ArticlePage) -> Iterator[str]:
    """Find the dateline that opens a press release: "Berlin, 12 May 2024 – The council has…"."""
    paragraphs = (tag for tag in _below_headline(page)[:80] if tag.tag == "p")
    for paragraph in islice(filter(page.is_content, paragraphs), 4):
        if opening := _DATELINE.match(visible_text(paragraph, 80)):
            yield opening["date"]


NEAR_HEADLINE_RULE = _date_rule("near headline", _near_headline)
TIME_TAG_RULE = _date_rule(
    "near headline", lambda page: filter(page.is_above_text, _times_near_headline(page))
)
ELSEWHERE_RULES = (
    Rule("dateline", _dateline),
    _date_rule("date class", lambda page: page.find_by_class(_DATE_CLASS)),
    _date_rule("time", _time_tags),
    _date_rule("labelled", _labelled),
    _date_rule("hatom", _hatom, check_class=False),
    _date_rule("only date", _only_date),
)
