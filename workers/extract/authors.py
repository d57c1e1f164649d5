"""Rules for authors in metadata. Sites also put "admin" or their own name there, so we filter."""

import re
from collections.abc import Iterator

from unfurld.records import Author
from unfurld.workers.extract.dom import (
    Element,
    ancestors,
    attribute,
    is_same,
    parent_of,
    subtree,
    visible_text,
)
from unfurld.workers.extract.json_ld import Node
from unfurld.workers.extract.page import Page
from unfurld.workers.extract.rules import Field, Rule
from unfurld.workers.extract.text import one_line
from unfurld.workers.extract.titles import is_site_name, strip_site_name

Bylines = list[tuple[str, str | None]]  # Each item is a line of names and its link.

_MAX_AUTHORS = 20
_MAX_LINE = 300
BY_PREFIX = re.compile(
    r"(?:(?:written|posted|published|story|words|text|reporting|analysis|review|recipe"
    r"|geschrieben|verfasst|erstellt"
    r"|veröffentlicht|gepostet|(?:ein )?(?:artikel|beitrag|gastbeitrag|kommentar|interview)"
    r"|écrit|publié|rédigé|escrito|publicado) )?(?:by|von|par|por|door|przez)(?::|(?= |$)) ?"
    r"|(?:authors?|autor(?:in|en|a)?|auteur|text|автор|作者|记者|责任编辑) ?[:：] ?",
    re.IGNORECASE,
)
_NAME_SEPARATOR = re.compile(r" ?[,;&/、] ?(?:and )?| (?:and|und|et) ")
_AFTER_NAMES = re.compile(
    r" [-–—] |[|·•(@]|\b\d|(?<=\w{5})\. "
    r"| (?:on|am|in|at|for|für|vom|from|under|[Uu]pdated|[Pp]ublished|Stand)\b"
)
_PLACEHOLDER = re.compile(
    r"(?:\w*admin(?:istrator)?\d*|(?:guest |staff |no )?(?:authors?|autor(?:in)?|writer)|user|staff"
    r"|unknown|anonym\w*|webmaster|root|publisher|super user|null|undefined|none|by|von"
    r"|text|posted|published|veröffentlicht|cc.by.*|(?:about|über|view|more|all|alle) .*"
    r"|jr|sr|ph\.?d|m\.?d)\.?",
    re.IGNORECASE,
)
_JOB_OR_COMPANY = re.compile(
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
    if prefix := BY_PREFIX.match(line):
        line = line[prefix.end() :]
    line = _AFTER_NAMES.split(line, maxsplit=1)[0].strip()
    if reversed_name := _SURNAME_FIRST.fullmatch(line):
        line = f"{reversed_name[2]} {reversed_name[1]}"
    parts = (part.strip(" ,:") for part in _NAME_SEPARATOR.split(line))
    names = list(filter(_is_name, parts))
    if names and " " in names[0]:  # After a full name, a single word is a town or an agency.
        names = [name for name in names if " " in name]
    return names


def _is_name(text: str) -> bool:
    if _PLACEHOLDER.fullmatch(text) or _JOB_OR_COMPANY.search(text) or _NOT_IN_A_NAME.search(text):
        return False
    return 2 <= len(text) <= 60 and text.count(" ") <= 5 and text[0].isalpha()


def parse_authors(page: Page, bylines: Bylines) -> list[Author]:
    authors: dict[str, Author] = {}
    for line, link in bylines[:_MAX_AUTHORS]:
        names = split_names(line)
        url = page.resolve(link) if len(names) == 1 else None
        for name in names:
            authors.setdefault(name.lower(), Author(name=name, url=url))
    return list(authors.values())[:_MAX_AUTHORS]


def byline_of(element: Element) -> tuple[str, str | None]:
    link = element.css_first("a") or parent_of(element)
    href = attribute(link, "href") if link else None
    return attribute(element, "content") or visible_text(element, _MAX_LINE), href


def _without_site_name(page: Page, bylines: Bylines) -> Bylines:
    cut = ((line[:_MAX_LINE], url) for line, url in bylines[:_MAX_AUTHORS])
    return [(strip_site_name(page, line), url) for line, url in cut if not is_site_name(page, line)]


def _meta(key: str) -> Rule[Page, Bylines]:
    def find(page: Page) -> list[Bylines]:
        return [_without_site_name(page, [(line, None) for line in page.meta[key]])]

    return Rule(key, find, meta_keys=(key,))


def _author_nodes(page: Page) -> Iterator[list[Node]]:
    data = page.json_ld
    for node in data.subjects:
        for key in ("author", "creator"):
            if key in node:
                values = data.values(node, key)
                nodes = ({"name": value} if isinstance(value, str) else value for value in values)
                yield [author for author in nodes if isinstance(author, dict)]


def _node_byline(page: Page, node: Node) -> tuple[str, str | None]:
    data = page.json_ld
    parts = (data.text(node, key) or "" for key in ("givenName", "familyName"))
    return ", ".join(data.texts(node, "name")) or " ".join(parts), data.text(node, "url")


def _json_ld(page: Page) -> Iterator[Bylines]:
    for authors in _author_nodes(page):
        yield _without_site_name(page, [_node_byline(page, node) for node in authors])


def _json_ld_people(page: Page) -> Iterator[Bylines]:
    """Keep a person even if the name is also the site's, as it is on a personal site."""
    for authors in _author_nodes(page):
        yield [_node_byline(page, node) for node in authors if "Person" in str(node.get("@type"))]


def _microdata(page: Page) -> Iterator[Bylines]:
    marked = page.microdata.get("author") or page.microdata.get("creator") or []
    if elements := list(filter(page.is_content, marked[:_MAX_AUTHORS])):
        scope = _item_scope(elements[0])
        same_item = (tag for tag in elements if is_same(_item_scope(tag), scope))
        yield _without_site_name(page, [byline_of(_name_element(tag)) for tag in same_item])


def _item_scope(element: Element) -> Element | None:
    return next((tag for tag in ancestors(element) if "itemscope" in tag.attributes), None)


def _name_element(element: Element) -> Element:
    inner = (tag for tag in subtree(element, 30) if attribute(tag, "itemprop") == "name")
    return next(inner, element)


RELIABLE_RULES = (
    Rule("json-ld:author", _json_ld),
    _meta("citation_author"),
    _meta("article:author"),
    _meta("parsely-author"),
    _meta("sailthru.author"),
    _meta("byl"),
    Rule("microdata:author", _microdata),
)
# Sites often name their owner or their web agency in these, so a visible byline ranks higher.
FALLBACK_RULES = (
    _meta("author"),
    _meta("dc.creator"),
    _meta("dcterms.creator"),
    Rule("json-ld:author", _json_ld_people),
)

DECLARED_AUTHORS = Field("authors", clean=parse_authors, rules=RELIABLE_RULES + FALLBACK_RULES)
