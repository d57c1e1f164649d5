"""Authors as a whole page shows them."""

import re
from collections.abc import Iterator
from itertools import islice

from unfurld.workers.extract.authors import (
    BY,
    LOOSE_RULES,
    PRECISE_RULES,
    Credit,
    clean_credit,
    credit_of,
    split_names,
)
from unfurld.workers.extract.landmarks import WholePage
from unfurld.workers.extract.page import Element, names_of, shown_text
from unfurld.workers.extract.rules import Field, Rule

_BYLINE_NAMES = re.compile(r"author|byline|by-line|autor|auteur|posted-?by|writer")
_NOT_A_BYLINE = re.compile(r"comment|photo|image|credit|caption|twitter|quote|descr|bio\b")
_PROFILE = re.compile(r"/(?:authors?|autor(?:en|in)?|auteurs?|staff|by|contributors?)/[^/]", re.I)
_BY_IN_LINE = re.compile(r"(?:[\d|·•,–-]\.?|Uhr|[ap]m) (?=(?:[Bb]y|[Vv]on|[Pp]ar|[Pp]or) )")
_PARTICLES = frozenset("von van de der den da di du del la le zu bin al el dos".split())


def _is_profile(link: Element) -> bool:
    return "author" in link.get("rel", "") or bool(_PROFILE.search(link.get("href", "")[:300]))


def _profile_links(page: WholePage) -> Iterator[Credit]:
    start = page.headline_place
    near = page.elements[max(0, start - 20) : start + 120] if start else page.tags("a")
    links = [tag for tag in near if tag.tag == "a" and _is_profile(tag) and page.is_own(tag)]
    for link in links[:5]:
        family = set(islice(link.iterancestors(), 2))
        together = [tag for tag in links if family.intersection(islice(tag.iterancestors(), 2))]
        yield [credit_of(tag) for tag in together]


def _named_elements(page: WholePage) -> Iterator[Credit]:
    for element in islice(page.named(_BYLINE_NAMES), 15):
        if element.tag in ("body", "article") or _NOT_A_BYLINE.search(names_of(element)):
            continue
        inner = [
            tag
            for tag in islice(element.iterdescendants("*"), 40)
            if re.search(r"name\b|\bfn\b", names_of(tag))
        ]
        links = list(islice(element.iter("a"), 6))
        for tags in (inner, [element], links):
            credit = [credit_of(tag) for tag in tags]
            yield [(line, url) for line, url in credit if _reads_as_people(line, BY.match(line))]


def _by_line(page: WholePage) -> Iterator[Credit]:
    for element, line in page.lines_near_headline:
        if BY.fullmatch(line) and (parent := element.getparent()) is not None:
            line = shown_text(parent, 200)
        if within := _BY_IN_LINE.search(line):
            line = line[within.end() :]
        if BY.match(line) and _reads_as_people(line, lone_word=within):
            yield [(line, None)]


def _reads_as_people(line: str, lone_word: object) -> bool:
    """Free text must look like names: capitalised, and two words unless "by" vouches for one."""
    names = [name.split() for name in split_names(line)]
    return bool(names) and all(
        (len(name) > 1 or lone_word or not name[0].isascii())
        and (len(name) == 1 or all(not word[0].islower() or word in _PARTICLES for word in name))
        for name in names
    )


AUTHORS = Field(
    "authors",
    clean=clean_credit,
    rules=(
        *PRECISE_RULES,
        Rule("profile link", _profile_links),
        Rule("by line", _by_line),
        *LOOSE_RULES,
        Rule("byline class", _named_elements),
    ),
)
