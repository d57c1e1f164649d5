"""Who wrote a page, by its own account. A site, a handle or "admin" is nobody."""

import re
from collections.abc import Iterable, Iterator
from itertools import islice

from unfurld.records import Author
from unfurld.workers.extract.page import Element, Page, shown_text
from unfurld.workers.extract.rules import Field, Rule
from unfurld.workers.extract.text import one_line
from unfurld.workers.extract.titles import is_site

Credit = list[tuple[str, str | None]]  # Each line of names, and the link that it carries.

_MAX_AUTHORS = 20
BY = re.compile(
    r"(?:(?:written|posted|published|story|words|text|reporting|geschrieben|verfasst|erstellt"
    r"|veröffentlicht|gepostet|(?:ein )?(?:artikel|beitrag|gastbeitrag|kommentar|interview)"
    r"|écrit|publié|rédigé|escrito|publicado) )?(?:by|von|par|por|door|przez)\b:? ?"
    r"|(?:authors?|autor(?:in|en|a)?|auteur|text|автор) ?: ?",
    re.IGNORECASE,
)
_BETWEEN_NAMES = re.compile(r" ?[,;&/、] ?(?:and )?| (?:and|und|et|y) ")
_AFTER_NAMES = re.compile(
    r" [-–—] |[|·•(\d@]|(?<=\w{3})\. | (?:on|am|in|at|for|für|le|vom|from|updated|published)\b",
)
_NOBODY = re.compile(
    r"(?:\w*admin\w*|(?:guest |staff )?(?:authors?|autor(?:in)?|writer)|editor|user|staff|unknown"
    r"|anonym\w*|webmaster|root|super user|null|undefined|none|n/a|by|von|about.*|jr|sr|ph\.?d)\.?",
    re.IGNORECASE,
)
_ROLE = re.compile(
    r"\b(?:editor|reporter|correspondent|writer|contributor|columnist|redakteur\w*|gmbh|inc|ltd"
    r"|korrespondent\w*)\b",
    re.IGNORECASE,
)
_NOT_IN_A_NAME = re.compile(r"[:!?{}<>=©]|www\.|\.(?:com|org|net|de)\b")


def split_names(line: str) -> list[str]:
    line = one_line(line, 300) or ""
    if "://" in line or re.fullmatch(r"\S+@\S+", line):
        return []
    if by := BY.match(line):
        line = line[by.end() :]
    parts = [part.strip(" ,:") for part in _BETWEEN_NAMES.split(_AFTER_NAMES.split(line)[0])]
    if len(parts) == 2 and "," in line and " " not in parts[0] and parts[1].count(" ") < 1:
        parts = [f"{parts[1]} {parts[0]}".strip()]  # "Curie, Marie"
    names = [part for part in parts if _is_name(part)]
    if names and " " in names[0]:  # After a full name, a lone word is a town or an agency.
        names = [name for name in names if " " in name]
    return names


def _is_name(text: str) -> bool:
    return (
        2 <= len(text) <= 60
        and text.count(" ") <= 4
        and text[0].isalpha()
        and not (_NOBODY.fullmatch(text) or _ROLE.search(text) or _NOT_IN_A_NAME.search(text))
    )


def clean_credit(page: Page, credit: Credit) -> list[Author]:
    authors: dict[str, Author] = {}
    for line, link in credit[:_MAX_AUTHORS]:
        if is_site(page, line[:300]):
            continue
        names = [name for name in split_names(line) if not is_site(page, name)]
        url = page.resolve(link) if len(names) == 1 else None
        for name in names:
            authors.setdefault(name.lower(), Author(name=name, url=url))
    return list(authors.values())[:_MAX_AUTHORS]


def _meta(key: str) -> Rule[Page, Credit]:
    def find(page: Page) -> Iterable[Credit]:
        return [[(line, None) for line in page.meta[key]]] if key in page.meta else ()

    return Rule(key, find)


def _linked_data(page: Page) -> Iterator[Credit]:
    data = page.linked_data
    for node in data.subjects:
        for key in ("author", "creator"):
            yield [
                (data.text({"name": who}, "name") or "", None)
                if isinstance(who, str)
                else (_full_name(page, who), data.text(who, "url"))
                for who in data.values(node, key)
                if isinstance(who, str | dict)
            ]


def _full_name(page: Page, person: dict[str, object]) -> str:
    data = page.linked_data
    parts = (data.text(person, key) or "" for key in ("givenName", "familyName"))
    return ", ".join(data.texts(person, "name")) or " ".join(parts)


def _microdata(page: Page) -> Iterator[Credit]:
    elements = page.items.get("author") or page.items.get("creator") or []
    scope = next(iter(elements), page.root).xpath("ancestor::*[@itemscope][1]")
    ours = (tag for tag in elements[:10] if tag.xpath("ancestor::*[@itemscope][1]") == scope)
    yield [credit_of(_name_within(element)) for element in ours]


def _name_within(element: Element) -> Element:
    inner = (tag for tag in islice(element.iter("*"), 30) if tag.get("itemprop") == "name")
    return next(inner, element)


def credit_of(element: Element) -> tuple[str, str | None]:
    link = next(element.iter("a"), element.getparent())
    href = None if link is None else link.get("href")
    return element.get("content") or shown_text(element, 300), href


PRECISE_RULES = (
    Rule("json-ld:author", _linked_data),
    _meta("citation_author"),
    _meta("article:author"),
    _meta("parsely-author"),
    _meta("sailthru.author"),
    _meta("byl"),
    Rule("microdata:author", _microdata),
)
# Sites often put their owner or their web agency here, so a visible byline goes first.
LOOSE_RULES = (_meta("author"), _meta("dc.creator"), _meta("dcterms.creator"))

DECLARED_AUTHORS = Field("authors", clean=clean_credit, rules=PRECISE_RULES + LOOSE_RULES)
