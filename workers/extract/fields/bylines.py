"""Rules for authors in the visible byline, because many pages have none in their metadata."""

import re
from collections.abc import Iterable, Iterator
from itertools import islice

from unfurld.workers.extract.dom import (
    Element,
    ancestors,
    attribute,
    children,
    class_and_id,
    leading_text,
    parent_of,
    subtree,
    tail_text,
    visible_text,
)
from unfurld.workers.extract.fields import authors
from unfurld.workers.extract.fields.authors import (
    BY_PREFIX,
    Byline,
    Bylines,
    byline_of,
    split_names,
)
from unfurld.workers.extract.fields.dates import parse_date
from unfurld.workers.extract.fields.headline_locator import ArticlePage
from unfurld.workers.extract.rules import Field, Rule

_BYLINE_CLASS = re.compile(r"author|byline|by-line|autor|auteur|posted-?by|writer")
_OTHER_CLASS = re.compile(r"(?<!\S)comment|photo|image|credit|caption|twitter|quote|descr|bio\b")
_PROFILE_URL = re.compile(
    r"/(?:authors?|autor(?:en|in)?|auteurs?|staff|by|contributors?)/[^/]|[?&]author=\d", re.I
)
_BY_IN_LINE = re.compile(r"(?:[\d|·•,–-]\.?|Uhr|[ap]m) (?=(?:[Bb]y|[Vv]on|[Pp]ar|[Pp]or) )")
_NAME_CLASS = re.compile(r"(?<!first.)(?<!last.)name\b|\bfn\b")
_EXACT_AUTHOR_CLASS = re.compile(r"vcard|(?<!\S)(?:\w+[-_]+)?author(?:[-_]+(?:link|name))?(?!\S)")
_AUTHOR_LABEL = re.compile(r"\b(?:Author|Autor(?:in)?|Auteur|Text|Redaktion): ?|^Written by ?")
_SEPARATOR = re.compile(r" [-–|·•/] ")
_FULL_NAME = re.compile(r"[^\W\d]+(?: [^\W\d]+){1,2}")
_CONJUNCTION = re.compile(r",|,? ?(?:and|und|et|&)")
_NAME_PARTICLES = frozenset("von van de der den da di du del la le zu bin al el dos".split())


def _is_profile(link: Element) -> bool:
    relations, href = attribute(link, "rel").split(), attribute(link, "href")[:300]
    return "author" in relations or bool(_PROFILE_URL.search(href))


def _profile_links(page: ArticlePage) -> Iterator[Bylines]:
    start = page.headline_index
    near = page.elements[max(0, start - 20) : start + 120] if start else page.find_all("a")
    links = [tag for tag in near if tag.tag == "a" and _is_profile(tag) and page.is_content(tag)]
    for link in links[:5]:
        parents = set(ancestors(link, 2))
        group = [tag for tag in links if parents.intersection(ancestors(tag, 2))]
        yield _bylines_in(group, one_word_ok=True)


def _byline_classes(page: ArticlePage) -> Iterator[Bylines]:
    for element in islice(page.find_by_class(_BYLINE_CLASS), 15):
        if element.tag in ("body", "article") or _OTHER_CLASS.search(class_and_id(element)):
            continue
        descendants = subtree(element, 41)[1:]
        inner = [tag for tag in descendants if _NAME_CLASS.search(class_and_id(tag))]
        links = list(islice(element.iter_elements("a", include_self=True), 6))
        is_exact = bool(_EXACT_AUTHOR_CLASS.search(class_and_id(element)))
        yield _bylines_in(inner, one_word_ok=True)
        yield _bylines_in(links, one_word_ok=is_exact)
        yield _bylines_in([element], one_word_ok=is_exact)


def _prefixed_lines(page: ArticlePage) -> Iterator[Bylines]:
    for element, line in page.lines_near_headline:
        if BY_PREFIX.fullmatch(line) and (parent := parent_of(element)) is not None:
            line = visible_text(parent, 200)
        elif BY_PREFIX.fullmatch(leading_text(element).strip()):
            yield _bylines_in(_listed_links(element), one_word_ok=True)
        if inline_by := _BY_IN_LINE.search(line):
            line = line[inline_by.end() :]
        if prefix := BY_PREFIX.match(line):
            is_certain = bool(inline_by) or len(prefix[0]) > len("von ")
            if _looks_like_names(line, one_word_ok=is_certain):
                yield [Byline(line)]


def _listed_links(parent: Element) -> Iterator[Element]:
    """Yield links joined by commas or "and". Any later link is a job title or a section."""
    for link in children(parent, 10):
        if link.tag != "a":
            return
        yield link
        if not _CONJUNCTION.fullmatch(tail_text(link).strip()):
            return


def _beside_date(page: ArticlePage) -> Iterator[Bylines]:
    """Find a name in a line such as "11 May 2024 | Ada Lind"."""
    for _, line in page.lines_near_headline[:4]:
        parts = _SEPARATOR.split(line)
        if len(parts) > 1 and any(map(parse_date, parts)):
            names = (part for part in parts if _FULL_NAME.fullmatch(part) and part.istitle())
            yield [Byline(name) for name in islice(names, 1)]


def _labelled_lines(page: ArticlePage) -> Iterator[Bylines]:
    """Find a name in a line such as "Text: Ada Lind", above or below the article."""
    nearby = page.leading_texts(max(0, page.headline_index - 20))
    labels = (
        (tag, text) for tag, text in nearby if len(text) < 120 and (":" in text or " by" in text)
    )
    labelled = (tag for tag, text in labels if _AUTHOR_LABEL.search(text))
    for element in filter(page.is_content, islice(labelled, 10)):
        parent = parent_of(element)
        line = _AUTHOR_LABEL.split(visible_text(element, 200))[-1]
        if not line and parent is not None:
            line = _AUTHOR_LABEL.split(visible_text(parent, 200))[-1]
        if _looks_like_names(line, one_word_ok=False):
            yield [Byline(line)]


def _user_names(page: ArticlePage) -> Iterator[Bylines]:
    """On a forum, the first user below the headline started the thread."""
    start = page.headline_index
    links = (tag for tag in page.elements[start : start + 150] if start and tag.tag == "a")
    users = (tag for tag in links if "username" in attribute(tag, "class").split())
    for link in islice(filter(page.is_content, users), 1):
        yield [byline_of(link)._replace(is_one_name=True)]


def _bylines_in(elements: Iterable[Element], *, one_word_ok: bool) -> Bylines:
    return [
        byline
        for byline in map(byline_of, elements)
        if _looks_like_names(
            byline.line, one_word_ok=one_word_ok or bool(BY_PREFIX.match(byline.line))
        )
    ]


def _looks_like_names(line: str, *, one_word_ok: bool) -> bool:
    """Names in free text must be capitalised, and have two words unless `one_word_ok` is set."""
    names = [name.split() for name in split_names(line)]
    return bool(names) and all(
        all(not word[0].islower() or word in _NAME_PARTICLES for word in name)
        if len(name) > 1
        else one_word_ok or not name[0].isascii()
        for name in names
    )


PROFILE_LINK_RULE = Rule("profile link", _profile_links)
BY_LINE_RULE = Rule("by line", _prefixed_lines)
BYLINE_CLASS_RULE = Rule("byline class", _byline_classes)
USER_NAME_RULE = Rule("user name", _user_names)
AUTHORS = Field(
    "authors",
    clean=authors.parse_authors,
    rules=(
        *authors.RELIABLE_RULES,
        PROFILE_LINK_RULE,
        BY_LINE_RULE,
        BYLINE_CLASS_RULE,
        USER_NAME_RULE,
        Rule("signature", _labelled_lines),
        Rule("beside the date", _beside_date),
        *authors.FALLBACK_RULES,
    ),
)
