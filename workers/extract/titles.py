"""A page's title without its site's name, and that name."""

import re
from collections.abc import Iterator
from itertools import islice

from unfurld.urls import host_of
from unfurld.workers.extract.page import Element, Page, names_of, shown_text
from unfurld.workers.extract.rules import Field, Rule, json_ld, meta, microdata
from unfurld.workers.extract.text import letters, one_line, words

MAX_TITLE = 400
SEPARATOR = re.compile(r"( (?:[-–—·•»«›‹>/~]|::|--|//) | ?[|｜]+ ?)")

# What templates print when they have no value.
_PLACEHOLDER = re.compile(
    r"undefined|null|untitled(?: document)?|\[object object]|\{\{.*}}|\$\{.*}|%%?\w+%%?|[-|.…:]+",
    re.IGNORECASE,
)
_ASCII_FORMS = str.maketrans({"ä": "ae", "ö": "oe", "ü": "ue", "ß": "ss", "é": "e", "è": "e"})
_SITE_KEYS = ("og:site_name", "application-name", "twitter:site", "apple-mobile-web-app-title")


def stated(text: str, limit: int) -> str | None:
    line = one_line(text, limit)
    return None if not line or _PLACEHOLDER.fullmatch(line) else line


def _key(name: str) -> str:
    key = letters(name).removeprefix("www").removeprefix("the")
    return key if key.isascii() else key.translate(_ASCII_FORMS)


def _is_host(page: Page, name: str) -> bool:
    """Is this the name that the host spells, perhaps with a short word more or less?"""
    key = _key(name)
    labels = [_key(label) for label in host_of(page.url).split(".")[-5:]]
    if key and key == "".join(labels):
        return True
    return any(
        key == label or (len(label) > 3 and label in key and len(key) - len(label) <= 8)
        for label in labels[:-1]
        if label
    )


def is_site(page: Page, name: str) -> bool:
    if not (key := _key(name)):
        return False
    declared = [page.first(tag) or "" for tag in _SITE_KEYS]
    if any(key == _key(site[:MAX_TITLE]) for site in declared if site) or _is_host(page, name):
        return True
    declared += islice(_linked_names(page), 5)
    return any(key == _key(part) for site in declared for part in SEPARATOR.split(site[:200]))


def without_site(page: Page, title: str) -> str:
    parts = SEPARATOR.split(title)  # Separators stand at the odd places.
    if len(parts) > 15:
        return title
    # A slogan may follow the name, so cut from the first part that names the site.
    for place in range(2, len(parts), 2):
        if is_site(page, parts[place]) or (
            place < len(parts) - 1 and is_site(page, "".join(parts[place:]))
        ):
            return "".join(parts[: place - 1]) or title
    if len(parts) > 1 and is_site(page, parts[0]):
        return "".join(parts[2:]) or title
    return title.strip(" |") or title


def _clean_title(page: Page, text: str) -> str | None:
    title = stated(text, MAX_TITLE)
    if not title:
        return None
    site = page.first("og:site_name")
    if site and title == site.strip() and _names_a_page_of(page, title):
        return None
    return without_site(page, title)


def _names_a_page_of(page: Page, site: str) -> bool:
    """A theme may give every page the site's name as its title, though the tab knows better."""
    tab = page.title_tag
    return tab != site and tab.endswith(site) and page.url.split("/", 3)[-1] != ""


def headings(page: Page, *levels: str) -> Iterator[tuple[Element, str]]:
    for element in islice(page.tags(*levels), 60):
        if text := shown_text(element, MAX_TITLE):
            yield element, text


def _title_tag(page: Page) -> Iterator[str]:
    """The page's own heading shows which part of the tab's text is the title."""
    title = page.title_tag[:MAX_TITLE]
    parts = SEPARATOR.split(title)
    if 1 < len(parts) <= 15 and without_site(page, title) == title:
        shown = {letters(text) for _, text in headings(page, "h1")}
        for end in range(len(parts), 0, -2):
            if letters(start := "".join(parts[:end])) in shown and len(start) * 3 > len(title):
                yield start
        if "|" in parts[-2] and len(parts[-1]) * 2 < len(title):
            yield "".join(parts[:-2])
    yield title


def _headline(page: Page) -> Iterator[str]:
    return (text for element, text in headings(page, "h1") if not page.is_aside(element))


def _linked_names(page: Page) -> Iterator[str]:
    data = page.linked_data
    for node in data.subjects:
        yield from data.texts(node, "publisher", "name")
    for node in data.of_type("website"):
        yield from data.texts(node, "name")


def _name_in_title(page: Page) -> Iterator[str]:
    parts = SEPARATOR.split(page.title_tag[:MAX_TITLE])
    if len(parts) > 1:
        yield from (part for part in (parts[-1], parts[0]) if _is_host(page, part))


def _clean_site(page: Page, text: str) -> str | None:
    name = stated(text, 200)
    return None if not name or "://" in name or name.startswith("@") else name


TITLE = Field(
    "title",
    clean=_clean_title,
    rules=(
        meta("og:title"),
        meta("twitter:title"),
        json_ld("headline"),
        meta("citation_title"),
        meta("dc.title"),
        meta("dcterms.title"),
        meta("title"),
        microdata("headline"),
        Rule("title", _title_tag),  # Late, because it usually drags the site's name along.
        json_ld("name"),
        Rule("h1", _headline),
    ),
)

SITE_NAME = Field(
    "site_name",
    clean=_clean_site,
    rules=(
        meta("og:site_name"),
        Rule("json-ld:publisher", _linked_names),
        meta("application-name"),
        Rule("title", _name_in_title),
    ),
)
