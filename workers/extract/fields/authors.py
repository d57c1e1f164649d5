"""Rules for authors in metadata. Sites also put "admin" or their own name there, so we filter."""

import re
from collections.abc import Callable, Iterator
from typing import NamedTuple

from unfurld.records import Author
from unfurld.workers.extract.dom import (
    Element,
    ancestors,
    attribute,
    parent_of,
    subtree,
    visible_text,
)
from unfurld.workers.extract.fields.site_names import (
    is_site_name,
    resembles_site_name,
    strip_site_name,
)
from unfurld.workers.extract.json_ld import Node
from unfurld.workers.extract.page import Page
from unfurld.workers.extract.rules import Field, Rule, Unusable
from unfurld.workers.extract.text import one_line


class Byline(NamedTuple):
    line: str
    url: str | None = None
    is_one_name: bool = False  # The source gives each author separately, so this is not split.


Bylines = list[Byline]

_MAX_AUTHORS = 20
_MAX_LINE, _MAX_NAME = 300, 100
BY_PREFIX = re.compile(
    r"(?:(?:written|posted|started|submitted|published|story|words|text|reporting|analysis|review|recipe"
    r"|geschrieben|verfasst|erstellt"
    r"|veröffentlicht|gepostet|(?:ein )?(?:artikel|beitrag|gastbeitrag|kommentar|interview)"
    r"|écrit|publié|rédigé|escrito|publicado) )?(?:by|von|par|por|door|przez)(?::|(?= |$)) ?"
    r"|(?:authors?|autor(?:in|en|a)?|auteur|text|автор|作者|记者|责任编辑) ?[:：] ?"
    r"|(?:author|autor(?:in)?|auteur) (?=\w+ \w)",
    re.IGNORECASE,
)
_NAME_SEPARATOR = re.compile(r" ?[,;&/、] ?(?:and )?| (?:and|und|et) ")
_AFTER_NAMES = re.compile(r" [-–—] |[|·•@]|\b\d|(?<=\w{5})\. | (?:[Uu]pdated|[Pp]ublished|Stand)\b")
_PREPOSITION = re.compile(r" (?:on|am|in|at|for|für|vom|from|under)\b")
# A nickname stands within a name. Any other bracket holds an agency, a role or the like.
_REMARK = re.compile(r" ?\((?![^\W\d][^\W\dA-Z]+\) [^\W\da-z])(?:[^()]*\)(?=,| and | und | &)|.*)")
# An organisation's name may contain prepositions and "and".
_ORGANISATION = re.compile(
    r"(?:[A-ZÄÖÜ][\w.'’-]* ){0,3}(?:Institute?|Cent(?:er|re)|Council|Society|Association|Office"
    r"|Foundation|Department|Ministry|Agency|Commi(?:ttee|ssion)|Organi[sz]ation|Coalition|Union"
    r"|Alliance|Campaign|Fund|School|Bureau"
    r"|\w*(?:[Zz]entrum|[Mm]inisterium|institut|[Vv]erein|samt|esellschaft))"
    r" (?:for|of|on|für) [^,;]+"
)
_PLACEHOLDER = re.compile(
    r"(?:\w*admin(?:istrator)?\d*"
    r"|(?:guest |staff |no |topic |post )?(?:authors?|autor(?:in)?|writer)|user|staff"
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
_FULL_NAME = re.compile(r" ?[^\W\da-z]\S+(?: \S+)* \S*[^\s.] ?")
_ORGANISATION_TYPE = re.compile("Organization|Corporation|NGO|University")
_LIST_OF_PEOPLE = re.compile(r"[,;/|(@]|^\w+ \w+ (?:and|und|&) \w+ \w+$")
_TWO_WORDS = re.compile(r"[A-Z][a-z]+ (?!Updated|Published|Stand$)[A-Z][a-z]+")
_SURNAME_FIRST = re.compile(r"([^ ,]+), ([^ ,]+(?: \w\.?)*)")


def split_names(line: str) -> list[str]:
    line = one_line(line, _MAX_LINE) or ""
    if "://" in line or ("@" in line and " " not in line):
        return []
    if prefix := BY_PREFIX.match(line):
        line = line[prefix.end() :]
    if _TWO_WORDS.fullmatch(line):  # Most bylines are this simple, and have nothing to cut.
        return [line] if _is_name(line) else []
    line = _REMARK.sub("", _AFTER_NAMES.split(line, maxsplit=1)[0]).strip()
    if _ORGANISATION.fullmatch(line):
        return [line] if len(line) <= _MAX_NAME else []
    line = _PREPOSITION.split(line, maxsplit=1)[0]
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


def _whole_name(line: str) -> list[str]:
    name = one_line(line, _MAX_LINE) or ""
    is_name = 2 <= len(name) <= _MAX_NAME and not _PLACEHOLDER.fullmatch(name)
    return [name] if is_name and not _NOT_IN_A_NAME.search(name) else []


def parse_authors(page: Page, bylines: Bylines) -> list[Author]:
    authors: dict[str, Author] = {}
    for line, link, is_one_name in bylines[:_MAX_AUTHORS]:
        names = _whole_name(line) if is_one_name else split_names(line)
        url = page.resolve(link) if link and len(names) == 1 else None
        for index, name in enumerate(names):
            # A person's byline may end with the publisher, as in "Ada Lind, Fruit Weekly".
            if not (index and " " in names[0] and resembles_site_name(page, name)):
                authors.setdefault(name.lower(), Author(name=name, url=url))
    if bylines and not authors:
        raise Unusable(
            bylines[0].line, "It is a placeholder, an address or a role, and not a name."
        )
    return list(authors.values())[:_MAX_AUTHORS]


def byline_of(element: Element) -> Byline:
    link = element if element.tag == "a" else element.find("a") or parent_of(element)
    href = attribute(link, "href") if link else None
    return Byline(attribute(element, "content") or visible_text(element, _MAX_LINE), href)


def _without_site_name(page: Page, rule: str, bylines: Bylines) -> Bylines:
    kept = []
    for line, url, is_one_name in bylines[:_MAX_AUTHORS]:
        if is_site_name(page, line := line[:_MAX_LINE]):
            page.reject("authors", rule, line, "It is the site's name.")
        else:
            kept.append(Byline(strip_site_name(page, line), url, is_one_name))
    return kept


def _meta(*keys: str, to_byline: Callable[[str], Byline] = Byline) -> Rule[Page, Bylines]:
    """The keys are spellings of one tag. Open Graph allows a profile's URL in place of a name."""

    def find(page: Page) -> Iterator[Bylines]:
        for key in filter(page.meta.__contains__, keys):
            lines = [to_byline(line) for line in page.meta[key][:_MAX_AUTHORS] if "://" not in line]
            yield _without_site_name(page, keys[0], lines)

    return Rule(keys[0], find, meta_keys=keys)


def _citation(line: str) -> Byline:
    """Each citation tag names one author, usually as "Surnames, Given names"."""
    surnames, _, given = (part.strip() for part in line[:_MAX_LINE].partition(","))
    if not given or _NAME_SEPARATOR.search(given) or _NAME_SEPARATOR.search(surnames):
        return Byline(line)
    return Byline(surnames if _PLACEHOLDER.fullmatch(given) else f"{given} {surnames}", None, True)


def _dublin_core(line: str) -> Byline:
    """Sites also list several full names in one of these tags, which must not become one name."""
    parts = line[:_MAX_LINE].split(",")
    return Byline(line) if all(_FULL_NAME.fullmatch(part) for part in parts) else _citation(line)


def _twitter_label(page: Page) -> Iterator[Bylines]:
    """These pairs of tags fill the table under a card in chat apps."""
    for number in "12":
        label, line = (page.first_meta(f"twitter:{key}{number}") for key in ("label", "data"))
        if label and line and BY_PREFIX.fullmatch(label[:50].strip() + ":"):
            yield _without_site_name(page, "twitter:data", [Byline(line)])


def _author_nodes(page: Page) -> Iterator[list[Node]]:
    data = page.json_ld
    for node in data.subjects:
        for key in ("author", "creator"):
            if key in node:
                values = data.values(node, key)
                nodes = ({"name": value} if isinstance(value, str) else value for value in values)
                yield [author for author in nodes if isinstance(author, dict)]


def _node_byline(page: Page, node: Node) -> Byline:
    data, name = page.json_ld, node.get("name")
    line = data.text(node, "name") if isinstance(name, str) else ", ".join(data.texts(node, "name"))
    line = line or " ".join(data.text(node, key) or "" for key in ("givenName", "familyName"))
    line = line[:_MAX_LINE]
    is_organisation = _ORGANISATION_TYPE.search(str(node.get("@type")))
    # Templates also give such a type to a whole byline.
    is_one_name = is_organisation and not (_LIST_OF_PEOPLE.search(line) or BY_PREFIX.match(line))
    return Byline(line, data.text(node, "url"), bool(is_one_name))


def _json_ld(page: Page) -> Iterator[Bylines]:
    for authors in _author_nodes(page):
        bylines = [_node_byline(page, node) for node in authors[:_MAX_AUTHORS]]
        yield _without_site_name(page, "json-ld:author", bylines)


def _json_ld_people(page: Page) -> Iterator[Bylines]:
    """Keep a person even if the name is also the site's, as it is on a personal site."""
    for authors in _author_nodes(page):
        yield [_node_byline(page, node) for node in authors if "Person" in str(node.get("@type"))]


def _microdata(page: Page) -> Iterator[Bylines]:
    marked = page.microdata.get("author") or page.microdata.get("creator") or []
    if elements := list(filter(page.is_content, marked[:_MAX_AUTHORS])):
        scope = _item_scope(elements[0])
        same_item = (tag for tag in elements if _item_scope(tag) == scope)
        bylines = [byline_of(_name_element(tag)) for tag in same_item]
        yield _without_site_name(page, "microdata:author", bylines)


def _item_scope(element: Element) -> Element | None:
    return next((tag for tag in ancestors(element) if "itemscope" in tag.attrs), None)


def _name_element(element: Element) -> Element:
    inner = (tag for tag in subtree(element, 30) if attribute(tag, "itemprop") == "name")
    return next(inner, element)


RELIABLE_RULES = (
    Rule("json-ld:author", _json_ld),
    _meta("citation_author", "bepress_citation_author", to_byline=_citation),
    _meta("article:author", "article:authors", "og:article:author", "article.author"),
    _meta("parsely-author"),
    _meta("sailthru.author"),
    _meta("byl", "byline"),
    Rule("microdata:author", _microdata, properties=("author", "creator")),
)
# Sites often name their owner or their web agency in these, so a visible byline ranks higher.
FALLBACK_RULES = (
    _meta("author", "authors", "author_name", "author-name", "og:author", "citation_authors"),
    _meta("dc.creator", "dcterms.creator", "dc:creator", "dc.author", to_byline=_dublin_core),
    Rule("twitter:data", _twitter_label, meta_keys=("twitter:label1",)),
    Rule("json-ld:author", _json_ld_people),
)

DECLARED_AUTHORS = Field("authors", clean=parse_authors, rules=RELIABLE_RULES + FALLBACK_RULES)
