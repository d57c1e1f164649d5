"""Rules for the title and the site name. They go together because titles often contain both."""

import re
from collections.abc import Iterator
from functools import lru_cache
from itertools import islice

from unfurld.urls import host_of
from unfurld.workers.extract.dom import (
    Element,
    visible_text,
)
from unfurld.workers.extract.page import Page
from unfurld.workers.extract.rules import Field, Rule, json_ld, meta, microdata
from unfurld.workers.extract.text import comparison_key, one_line

MAX_TITLE_CHARS = 400
# Each alternative starts with a literal, which lets `re` skip quickly to the next candidate.
SEPARATOR = re.compile(r"( (?:(?:[-–—·•»«›‹>/~]|::|--|//) |[|｜]+ ?)|\|[|｜]* ?|｜[|｜]* ?)")

# Templates print these when they have no value.
_PLACEHOLDER = re.compile(
    r"undefined|null|untitled(?: document)?|\[object object]|\{\{.*}}|\$\{.*}|%%?\w+%%?|[-|.…:]+",
    re.IGNORECASE,
)
_ASCII_FORMS = str.maketrans({"ä": "ae", "ö": "oe", "ü": "ue", "ß": "ss", "é": "e", "è": "e"})
_SITE_WORDS = "blog online news magazine magazin docs documentation wiki forum shop store".split()
_SITE_SUFFIXES = {"", *_SITE_WORDS}
_MAX_PARTS = 15
_SITE_NAME_TAGS = ("og:site_name", "application-name", "twitter:site", "apple-mobile-web-app-title")


def real_value(text: str, limit: int) -> str | None:
    line = one_line(text, limit)
    return None if not line or _PLACEHOLDER.fullmatch(line) else line


@lru_cache(maxsize=256)
def _name_key(name: str) -> str:
    key = comparison_key(name).removeprefix("www").removeprefix("the")
    return key if key.isascii() else key.translate(_ASCII_FORMS)


@lru_cache(maxsize=16)
def _host_keys(url: str) -> tuple[str, ...]:
    *labels, tld = map(_name_key, host_of(url).split(".")[-5:])
    return (*filter(None, labels), *("".join(labels[index:]) + tld for index in range(len(labels))))


def _matches_host(page: Page, name: str) -> bool:
    """Tell whether the name matches the host name, allowing a suffix such as "Blog"."""
    key = _name_key(name)
    for host in _host_keys(page.url):
        if key.startswith(host) and key[len(host) :] in _SITE_SUFFIXES:
            return True
    return False


def is_site_name(page: Page, name: str) -> bool:
    if page.site_name_keys is None:
        in_meta = filter(None, map(page.first_meta, _SITE_NAME_TAGS))
        declared = {site[:200] for site in (*in_meta, *islice(_json_ld_site_names(page), 5))}
        parts = {part for site in declared for part in SEPARATOR.split(site)[::2]}
        page.site_name_keys = set(map(_name_key, declared | parts))
    key = _name_key(name)
    return bool(key) and (key in page.site_name_keys or _matches_host(page, name))


def _resembles_site_name(page: Page, name: str) -> bool:
    """The last part of a title needs only a loose match: a few words that start like the name."""
    key, site = _name_key(name), _name_key((page.first_meta("og:site_name") or "")[:200])
    return name.count(" ") < 4 and any(
        len(known) > 3 and (key.startswith(known) or (len(key) > 3 and known.startswith(key)))
        for known in (site, *_host_keys(page.url))
        if known not in _SITE_SUFFIXES
    )


def strip_site_name(page: Page, title: str) -> str:
    parts = SEPARATOR.split(title)  # The separators are at the odd indexes.
    if not 1 < len(parts) <= _MAX_PARTS:
        return title
    # A slogan may follow the name, so cut from the first part that names the site.
    for index in range(2, len(parts), 2):
        if is_site_name(page, parts[index]) or is_site_name(page, "".join(parts[index:])):
            return "".join(parts[: index - 1]) or title
    if is_site_name(page, parts[0]):
        # On a home page, the site name is the title and the rest is its slogan.
        return title if is_home_page(page) else "".join(parts[2:]) or title
    if _resembles_site_name(page, parts[-1]):
        return "".join(parts[:-2]) or title
    return title.strip(" |") or title


def is_home_page(page: Page) -> bool:
    return not page.url.split("/", 3)[-1]


def _clean_title(page: Page, text: str) -> str | None:
    title = real_value(text, MAX_TITLE_CHARS)
    if not title:
        return None
    site = page.first_meta("og:site_name")
    if site and title == site.strip() and _has_better_title_tag(page, title):
        return None
    if site and title.startswith(f"{site}: "):
        title = title.removeprefix(f"{site}: ")
    return strip_site_name(page, title)


def _has_better_title_tag(page: Page, site: str) -> bool:
    """Some themes declare the site name as every page's title, while `<title>` has the real one."""
    title = page.title_tag
    return title != site and title.endswith(site) and not is_home_page(page)


def headings(page: Page, *levels: str) -> Iterator[tuple[Element, str]]:
    for element in page.find_all(*levels)[:60]:
        if text := visible_text(element, MAX_TITLE_CHARS):
            yield element, text


def _title_tag(page: Page) -> Iterator[str]:
    """Yield the likely titles within `<title>`. The `h1` shows which part of it is the title."""
    title = page.title_tag[:MAX_TITLE_CHARS]
    parts = SEPARATOR.split(title)
    if 1 < len(parts) <= _MAX_PARTS and strip_site_name(page, title) == title:
        h1_keys = {comparison_key(text) for _, text in headings(page, "h1")}
        for end in range(len(parts), 0, -2):
            start = "".join(parts[:end])
            if comparison_key(start) in h1_keys and len(start) * 3 > len(title):
                yield start
        if "|" in parts[-2] and len(parts[-1]) < len(title) * 0.6:
            yield "".join(parts[:-2])
    yield title


def _is_only_headline(page: Page, element: Element) -> bool:
    """A list of posts marks up a headline for each post, and none of them is the page's title."""
    return len(page.microdata["headline"]) == 1 or element.tag == "h1"


def _h1_texts(page: Page) -> Iterator[str]:
    return (text for element, text in headings(page, "h1") if not page.is_boilerplate(element))


def _json_ld_site_names(page: Page) -> Iterator[str]:
    data = page.json_ld
    for node in data.subjects:
        yield from data.texts(node, "publisher", "name")
    for node in data.of_type("website"):
        yield from data.texts(node, "name")


def _site_name_in_title(page: Page) -> Iterator[str]:
    parts = SEPARATOR.split(page.title_tag[:MAX_TITLE_CHARS])
    if len(parts) > 1:
        yield from (part for part in (parts[-1], parts[0]) if _matches_host(page, part))


def _clean_site_name(page: Page, text: str) -> str | None:
    name = real_value(text, 200)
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
        meta("title", is_declared=False),  # This tag usually repeats `<title>`.
        microdata("headline", accept=_is_only_headline),
        Rule("title", _title_tag, is_declared=False),  # It often includes the site name.
        json_ld("name"),
        Rule("h1", _h1_texts, is_declared=False),
    ),
)

SITE_NAME = Field(
    "site_name",
    clean=_clean_site_name,
    rules=(
        meta("og:site_name"),
        Rule("json-ld:publisher", _json_ld_site_names),
        meta("application-name"),
        Rule("title", _site_name_in_title),
    ),
)
