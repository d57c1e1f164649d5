"""Who wrote a page, by its own account. Its site, a handle or "admin" is nobody."""

import re
from collections.abc import Iterator
from itertools import islice

from unfurld.records import Author
from unfurld.workers.extract.json_ld import Node
from unfurld.workers.extract.page import Element, Page, shown_text
from unfurld.workers.extract.rules import Field, Rule
from unfurld.workers.extract.text import one_line
from unfurld.workers.extract.titles import is_site, without_site

Credit = list[tuple[str, str | None]]  # Each line of names, and the link that it carries.

_MAX_AUTHORS = 20
_MAX_LINE = 300
BY = re.compile(
    r"(?:(?:written|posted|published|story|words|text|reporting|analysis|review|recipe"
    r"|geschrieben|verfasst|erstellt"
    r"|veröffentlicht|gepostet|(?:ein )?(?:artikel|beitrag|gastbeitrag|kommentar|interview)"
    r"|écrit|publié|rédigé|escrito|publicado) )?(?:by|von|par|por|door|przez)(?::|(?= |$)) ?"
    r"|(?:authors?|autor(?:in|en|a)?|auteur|text|автор|作者|记者|责任编辑) ?[:：] ?",
    re.IGNORECASE,
)
_BETWEEN_NAMES = re.compile(r" ?[,;&/、] ?(?:and )?| (?:and|und|et) ")
_AFTER_NAMES = re.compile(
    r" [-–—] |[|·•(@]|\b\d|(?<=\w{5})\. "
    r"| (?:on|am|in|at|for|für|vom|from|under|[Uu]pdated|[Pp]ublished|Stand)\b"
)
_NOBODY = re.compile(
    r"(?:\w*admin(?:istrator)?\d*|(?:guest |staff |no )?(?:authors?|autor(?:in)?|writer)|user|staff"
    r"|unknown|anonym\w*|webmaster|root|publisher|super user|null|undefined|none|by|von"
    r"|text|posted|published|veröffentlicht|cc.by.*|(?:about|über|view|more|all|alle) .*"
    r"|jr|sr|ph\.?d|m\.?d)\.?",
    re.IGNORECASE,
)
_ROLE = re.compile(
    r"\b(?:editor|reporter|correspondent|writer|contributor|columnist|redakteur\w*|gmbh|inc|ltd"
    r"|korrespondent\w*)\b",
    re.IGNORECASE,
)
_NOT_IN_A_NAME = re.compile(r"[:：!?{}<>=©]|www\.|\.(?:com|org|net|de)\b")
_SURNAME_FIRST = re.compile(r"([^ ,]+), ([^ ,]+(?: \w\.?)*)")


def split_names(line: str) -> list[str]:
    line = one_line(line, _MAX_LINE) or ""
    if "://" in line or ("@" in line and " " not in line):
        return []
    if by := BY.match(line):
        line = line[by.end() :]
    line = _AFTER_NAMES.split(line, maxsplit=1)[0].strip()
    if reversed_name := _SURNAME_FIRST.fullmatch(line):
        line = f"{reversed_name[2]} {reversed_name[1]}"
    parts = (part.strip(" ,:") for part in _BETWEEN_NAMES.split(line))
    names = list(filter(_is_name, parts))
    if names and " " in names[0]:  # After a full name, a lone word is a town or an agency.
        names = [name for name in names if " " in name]
    return names


def _is_name(text: str) -> bool:
    return (
        2 <= len(text) <= 60
        and text.count(" ") <= 5
        and text[0].isalpha()
        and not (_NOBODY.fullmatch(text) or _ROLE.search(text) or _NOT_IN_A_NAME.search(text))
    )


def clean_credit(page: Page, credit: Credit) -> list[Author]:
    authors: dict[str, Author] = {}
    for line, link in credit[:_MAX_AUTHORS]:
        names = split_names(line)
        url = page.resolve(link) if len(names) == 1 else None
        for name in names:
            authors.setdefault(name.lower(), Author(name=name, url=url))
    return list(authors.values())[:_MAX_AUTHORS]


def credit_of(element: Element) -> tuple[str, str | None]:
    link = next(element.iter("a"), element.getparent())
    href = None if link is None else link.get("href")
    return element.get("content") or shown_text(element, _MAX_LINE), href


def _less_the_site(page: Page, credit: Credit) -> Credit:
    lines = ((line[:_MAX_LINE], link) for line, link in credit[:_MAX_AUTHORS])
    return [(without_site(page, line), link) for line, link in lines if not is_site(page, line)]


def _meta(key: str) -> Rule[Page, Credit]:
    def find(page: Page) -> list[Credit]:
        lines = page.meta.get(key)
        return [_less_the_site(page, [(line, None) for line in lines])] if lines else []

    return Rule(key, find)


def _linked_authors(page: Page) -> Iterator[list[Node]]:
    data = page.linked_data
    for node in data.subjects:
        for key in ("author", "creator"):
            if key in node:
                named = (
                    {"name": who} if isinstance(who, str) else who for who in data.values(node, key)
                )
                yield [who for who in named if isinstance(who, dict)]


def _linked_credit(page: Page, who: Node) -> tuple[str, str | None]:
    data = page.linked_data
    parts = (data.text(who, key) or "" for key in ("givenName", "familyName"))
    return ", ".join(data.texts(who, "name")) or " ".join(parts), data.text(who, "url")


def _linked_data(page: Page) -> Iterator[Credit]:
    for authors in _linked_authors(page):
        yield _less_the_site(page, [_linked_credit(page, who) for who in authors])


def _linked_owner(page: Page) -> Iterator[Credit]:
    """A person may well have a site that is named after them."""
    for authors in _linked_authors(page):
        yield [_linked_credit(page, who) for who in authors if "Person" in str(who.get("@type"))]


def _microdata(page: Page) -> Iterator[Credit]:
    marked = page.items.get("author") or page.items.get("creator") or []
    if elements := list(filter(page.is_own, marked[:_MAX_AUTHORS])):
        ours = (tag for tag in elements if _item_of(tag) is _item_of(elements[0]))
        yield _less_the_site(page, [credit_of(_name_within(tag)) for tag in ours])


def _item_of(element: Element) -> Element | None:
    return next((tag for tag in element.iterancestors() if "itemscope" in tag.attrib), None)


def _name_within(element: Element) -> Element:
    inner = (tag for tag in islice(element.iter("*"), 30) if tag.get("itemprop") == "name")
    return next(inner, element)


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
LOOSE_RULES = (
    _meta("author"),
    _meta("dc.creator"),
    _meta("dcterms.creator"),
    Rule("json-ld:author", _linked_owner),
)

DECLARED_AUTHORS = Field("authors", clean=clean_credit, rules=PRECISE_RULES + LOOSE_RULES)
