"""A page's title without its site's name, and that name."""

import re
from collections.abc import Iterator
from functools import lru_cache
from itertools import chain, islice

from unfurld.urls import host_of
from unfurld.workers.extract.page import Element, Page, shown_text
from unfurld.workers.extract.rules import Field, Rule, json_ld, meta, microdata
from unfurld.workers.extract.text import letters, one_line

MAX_TITLE = 400
SEPARATOR = re.compile(r"( (?:[-–—·•»«›‹>/~]|::|--|//) | ?[|｜]+ ?)")

# What templates print when they have no value.
_PLACEHOLDER = re.compile(
    r"undefined|null|untitled(?: document)?|\[object object]|\{\{.*}}|\$\{.*}|%%?\w+%%?|[-|.…:]+",
    re.IGNORECASE,
)
_ASCII_FORMS = str.maketrans({"ä": "ae", "ö": "oe", "ü": "ue", "ß": "ss", "é": "e", "è": "e"})
_SITE_WORDS = frozenset(
    ["", *"blog online news magazine magazin docs documentation wiki forum shop store".split()]
)
_MOST_PARTS = 15
_SITE_KEYS = ("og:site_name", "application-name", "twitter:site", "apple-mobile-web-app-title")


def stated(text: str, limit: int) -> str | None:
    line = one_line(text, limit)
    return None if not line or _PLACEHOLDER.fullmatch(line) else line


@lru_cache(maxsize=256)
def _key(name: str) -> str:
    key = letters(name).removeprefix("www").removeprefix("the")
    return key if key.isascii() else key.translate(_ASCII_FORMS)


@lru_cache(maxsize=16)
def _host_keys(host: str) -> tuple[str, ...]:
    *labels, ending = map(_key, host.split(".")[-5:])
    return (*filter(None, labels), *("".join(labels[at:]) + ending for at in range(len(labels))))


def _is_host(page: Page, name: str) -> bool:
    """Is this the name that the host spells, perhaps with a word such as "Blog" after it?"""
    key = _key(name)
    return any(
        key.startswith(host) and key[len(host) :] in _SITE_WORDS
        for host in _host_keys(host_of(page.url))
    )


def is_site(page: Page, name: str) -> bool:
    if not (key := _key(name)):
        return False
    declared = chain(filter(None, map(page.first, _SITE_KEYS)), islice(_linked_names(page), 5))
    return _is_host(page, name) or any(
        key == _key(part)
        for site in declared
        for part in (site[:200], *SEPARATOR.split(site[:200])[::2])
    )


def _is_signature(page: Page, name: str) -> bool:
    """At the very end of a title, a few words that begin with the site's name are enough."""
    key, site = _key(name), _key((page.first("og:site_name") or "")[:200])
    return name.count(" ") < 4 and any(
        len(known) > 3 and (key.startswith(known) or (len(key) > 3 and known.startswith(key)))
        for known in (site, *_host_keys(host_of(page.url)))
        if known not in _SITE_WORDS
    )


def without_site(page: Page, title: str) -> str:
    parts = SEPARATOR.split(title)  # Separators stand at the odd places.
    if not 1 < len(parts) <= _MOST_PARTS:
        return title
    # A slogan may follow the name, so cut from the first part that names the site.
    for place in range(2, len(parts), 2):
        if is_site(page, parts[place]) or is_site(page, "".join(parts[place:])):
            return "".join(parts[: place - 1]) or title
    if is_site(page, parts[0]):
        # On a front page the name is the title, and the rest is its slogan.
        return title if is_front_page(page) else "".join(parts[2:]) or title
    if _is_signature(page, parts[-1]):
        return "".join(parts[:-2]) or title
    return title.strip(" |") or title


def is_front_page(page: Page) -> bool:
    return not page.url.split("/", 3)[-1]


def _clean_title(page: Page, text: str) -> str | None:
    title = stated(text, MAX_TITLE)
    if not title:
        return None
    site = page.first("og:site_name")
    if site and title == site.strip() and _names_a_page_of(page, title):
        return None
    if site and title.startswith(f"{site}: "):
        title = title.removeprefix(f"{site}: ")
    return without_site(page, title)


def _names_a_page_of(page: Page, site: str) -> bool:
    """A theme may give every page the site's name as its title, though the tab knows better."""
    tab = page.title_tag
    return tab != site and tab.endswith(site) and not is_front_page(page)


def headings(page: Page, *levels: str) -> Iterator[tuple[Element, str]]:
    for element in islice(page.tags(*levels), 60):
        if text := shown_text(element, MAX_TITLE):
            yield element, text


def _title_tag(page: Page) -> Iterator[str]:
    """The page's own heading shows which part of the tab's text is the title."""
    title = page.title_tag[:MAX_TITLE]
    parts = SEPARATOR.split(title)
    if 1 < len(parts) <= _MOST_PARTS and without_site(page, title) == title:
        shown = {letters(text) for _, text in headings(page, "h1")}
        for end in range(len(parts), 0, -2):
            if letters(start := "".join(parts[:end])) in shown and len(start) * 3 > len(title):
                yield start
        if "|" in parts[-2] and len(parts[-1]) < len(title) * 0.6:
            yield "".join(parts[:-2])
    yield title


def _is_only_headline(page: Page, element: Element) -> bool:
    """A list of posts marks up each one's headline."""
    return len(page.items["headline"]) == 1 or element.tag == "h1"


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
        microdata("headline", belongs=_is_only_headline),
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
