"""Authors as a whole page shows them."""

import re
from collections.abc import Iterable, Iterator
from itertools import chain, islice

from unfurld.workers.extract.article_header import WholePage
from unfurld.workers.extract.authors import (
    BY,
    LOOSE_RULES,
    PRECISE_RULES,
    Credit,
    clean_credit,
    credit_of,
    split_names,
)
from unfurld.workers.extract.dates import parse_date
from unfurld.workers.extract.page import Element, names_of, shown_text
from unfurld.workers.extract.rules import Field, Rule

_BYLINE_NAMES = re.compile(r"author|byline|by-line|autor|auteur|posted-?by|writer")
_NOT_A_BYLINE = re.compile(r"(?<!\S)comment|photo|image|credit|caption|twitter|quote|descr|bio\b")
_PROFILE = re.compile(
    r"/(?:authors?|autor(?:en|in)?|auteurs?|staff|by|contributors?)/[^/]|[?&]author=\d", re.I
)
_BY_IN_LINE = re.compile(r"(?:[\d|·•,–-]\.?|Uhr|[ap]m) (?=(?:[Bb]y|[Vv]on|[Pp]ar|[Pp]or) )")
_NAME = re.compile(r"(?<!first.)(?<!last.)name\b|\bfn\b")
_NAME_ITSELF = re.compile(r"vcard|(?<!\S)(?:\w+[-_]+)?author(?:[-_]+(?:link|name))?(?!\S)")
_SIGNATURE = re.compile(r"\b(?:Author|Autor(?:in)?|Auteur|Text|Redaktion): ?")
_DIVIDER = re.compile(r" [-–|·•/] ")
_FULL_NAME = re.compile(r"[^\W\d]+(?: [^\W\d]+){1,2}")
_JOINT = re.compile(r",|,? ?(?:and|und|et|&)")
_PARTICLES = frozenset("von van de der den da di du del la le zu bin al el dos".split())


def _is_profile(link: Element) -> bool:
    return "author" in link.get("rel", "").split() or bool(
        _PROFILE.search(link.get("href", "")[:300])
    )


def _profile_links(page: WholePage) -> Iterator[Credit]:
    start = page.headline_place
    near = page.elements[max(0, start - 20) : start + 120] if start else page.tags("a")
    links = [tag for tag in near if tag.tag == "a" and _is_profile(tag) and page.is_own(tag)]
    for link in links[:5]:
        family = set(islice(link.iterancestors(), 2))
        together = [tag for tag in links if family.intersection(islice(tag.iterancestors(), 2))]
        yield _people(together, lone_word=True)


def _named_elements(page: WholePage) -> Iterator[Credit]:
    for element in islice(page.named(_BYLINE_NAMES), 15):
        if element.tag in ("body", "article") or _NOT_A_BYLINE.search(names_of(element)):
            continue
        inner = [
            tag for tag in islice(element.iterdescendants("*"), 40) if _NAME.search(names_of(tag))
        ]
        links = list(islice(element.iter("a"), 6))
        marked = bool(_NAME_ITSELF.search(names_of(element)))
        yield _people(inner, lone_word=True)
        yield _people(links, lone_word=marked)
        yield _people([element], lone_word=marked)


def _by_line(page: WholePage) -> Iterator[Credit]:
    for element, line in page.lines_near_headline:
        if BY.fullmatch(line) and (parent := element.getparent()) is not None:
            line = shown_text(parent, 200)
        elif BY.fullmatch((element.text or "").strip()) and len(element):
            yield _people(_listed_links(element[0]), lone_word=True)
        if within := _BY_IN_LINE.search(line):
            line = line[within.end() :]
        if by := BY.match(line):
            is_vouched = bool(within) or len(by[0]) > len("von ")
            if _reads_as_people(line, lone_word=is_vouched):
                yield [(line, None)]


def _listed_links(first: Element) -> Iterator[Element]:
    """Links joined by commas or "and". What follows them is a job title or a section."""
    for link in islice(chain([first], first.itersiblings()), 10):
        if link.tag != "a":
            return
        yield link
        if not _JOINT.fullmatch((link.tail or "").strip()):
            return


def _beside_date(page: WholePage) -> Iterator[Credit]:
    """A line such as "11 May 2024 | Ada Lind"."""
    for _, line in page.lines_near_headline[:4]:
        parts = _DIVIDER.split(line)
        if len(parts) > 1 and any(map(parse_date, parts)):
            names = (part for part in parts if _FULL_NAME.fullmatch(part) and part.istitle())
            yield [(name, None) for name in islice(names, 1)]


def _signature(page: WholePage) -> Iterator[Credit]:
    """A line such as "Text: Ada Lind", above or below the article."""
    nearby = page.elements[max(0, page.headline_place - 20) :]
    signed = (
        tag
        for tag in nearby
        if (text := tag.text) and len(text) < 120 and ":" in text and _SIGNATURE.search(text)
    )
    for element in filter(page.is_own, islice(signed, 10)):
        parent = element.getparent()
        line = _SIGNATURE.split(shown_text(element, 200))[-1]
        if not line and parent is not None:
            line = _SIGNATURE.split(shown_text(parent, 200))[-1]
        if _reads_as_people(line, lone_word=False):
            yield [(line, None)]


def _people(elements: Iterable[Element], *, lone_word: bool) -> Credit:
    return [
        (line, url)
        for line, url in map(credit_of, elements)
        if _reads_as_people(line, lone_word=lone_word or bool(BY.match(line)))
    ]


def _reads_as_people(line: str, *, lone_word: bool) -> bool:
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
        Rule("byline class", _named_elements),
        Rule("signature", _signature),
        Rule("beside the date", _beside_date),
        *LOOSE_RULES,
    ),
)
