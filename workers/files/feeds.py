"""RSS, Atom and JSON feeds, with their entries."""

import re
from collections.abc import Iterable
from hashlib import blake2b
from itertools import islice
from typing import Any

from lxml import etree

from unfurld.records import Article, Author, Card, FeedEntry, Kind
from unfurld.workers.extract.dates import parse_date
from unfurld.workers.files.fields import author, line, line_of_html, link
from unfurld.workers.files.parsing import parse_json_object, parse_xml, text_in
from unfurld.workers.findings import Candidate, Document, Finding

MAX_ENTRIES = 100
_MAX_AUTHORS = 10
_MAX_CHILDREN = 20_000

# Elements are known by these prefixes, whichever the feed chose. Its own vocabulary has none.
_PREFIXES = {
    "purl.org/dc/elements/1.1": "dc:",
    "purl.org/rss/1.0/modules/content": "content:",
    "www.itunes.com/dtds/podcast-1.0.dtd": "itunes:",
    "search.yahoo.com/mrss": "media:",
    "www.w3.org/2005/atom": "atom:",
}
_XML_BASE = "{http://www.w3.org/XML/1998/namespace}base"
_ADDRESS_AND_NAME = re.compile(r"[^\s@]++@\S++(?: \((.+)\))?")


class Node:
    """A feed or an entry, with its children by name."""

    def __init__(self, element: etree._Element, base: str) -> None:
        self.element = element
        self.base = link(base, element.get(_XML_BASE)) or base
        self.children: dict[str, list[etree._Element]] = {}
        own = element.tag.rpartition("}")[0]
        for child in islice(element.iterchildren(etree.Element), _MAX_CHILDREN):
            space, _, name = child.tag.rpartition("}")
            prefix = "" if space == own else _prefix(space)
            self.children.setdefault(prefix + name.lower(), []).append(child)

    def all(self, *names: str) -> list[etree._Element]:
        return [child for name in names for child in self.children.get(name, ())]

    def text(self, *names: str) -> str | None:
        return _first(line(_text(child)) for child in self.all(*names))

    def prose(self, *names: str, html: bool) -> str | None:
        """`html` says how to read an element that does not state its type."""
        return _first(_prose(child, html) for child in self.all(*names))

    def url(self) -> str | None:
        return _first(
            link(self.base, child.get("href") or child.text)
            for child in self.all("link", "atom:link")
            if child.get("rel", "alternate") == "alternate"
        )

    def authors(self) -> list[Author]:
        for name in ("dc:creator", "author", "atom:author", "itunes:author", "managingeditor"):
            people = [Node(child, self.base) for child in self.all(name)[:_MAX_AUTHORS]]
            if found := [one for person in people for one in person.as_author()]:
                return found
        return []

    def as_author(self) -> list[Author]:
        name = self.text("name") or line(self.element.text)
        if name and (mailbox := _ADDRESS_AND_NAME.fullmatch(name)):
            name = mailbox[1]
        return author(self.base, name, self.text("uri"))


def _prefix(space: str) -> str:
    return _PREFIXES.get(space.partition("://")[2].rstrip("/").lower(), "other:")


def _first(values: Iterable[str | None]) -> str | None:
    return next(filter(None, values), None)


def _text(element: etree._Element) -> str:
    return "".join(element.itertext())


def _prose(element: etree._Element, html: bool) -> str | None:
    if len(element):
        return line_of_html(
            etree.tostring(element[0].getparent(), encoding="unicode", with_tail=False).partition(
                ">"
            )[2]
        )
    kind = element.get("type")
    return (line_of_html if ("html" in kind if kind else html) else line)(element.text)


def read_xml_feed(document: Document) -> tuple[Kind, Finding | None]:
    root = parse_xml(text_in(document))
    name = "" if root is None else root.tag.rpartition("}")[2].lower()
    if root is None or name not in ("rss", "rdf", "feed"):
        return "xml", None
    is_rss = name != "feed"
    channel = root.find("{*}channel") if is_rss else root
    if channel is None:
        return "xml", None
    feed = Node(channel, document.url)
    # RSS 1.0 has its items beside the channel.
    items = feed.all("item", "entry") or root.iterchildren("{*}item")
    card = Card(
        title=_title(feed, is_rss),
        description=feed.prose("description", "subtitle", "itunes:summary", html=is_rss),
        authors=feed.authors(),
    )
    logos = [child.findtext("{*}url") for child in feed.all("image")[:1]]
    logos += [child.get("href") for child in feed.all("itunes:image")[:1]] + [feed.text("logo")]
    entries = [_xml_entry(Node(item, feed.base), is_rss) for item in islice(items, MAX_ENTRIES)]
    finding = _finding(feed.base, card, entries, logos, feed.text("icon"))
    return "rss" if is_rss else "atom", finding


def _title(node: Node, is_rss: bool) -> str | None:
    title = node.prose("title", "dc:title", html=False)
    # RSS does not say whether a title is HTML. An end tag or an entity shows that it is.
    is_html = is_rss and title and re.search(r"</\w+>|&#?\w+;", title)
    return line_of_html(title) if is_html else title


def _xml_entry(item: Node, is_rss: bool) -> FeedEntry | None:
    permalinks = (guid.text for guid in item.all("guid") if guid.get("isPermaLink") != "false")
    return _entry(
        item.text("guid", "id"),
        title=_title(item, is_rss),
        url=item.url() or _first(link("", (text or "")) for text in permalinks),
        description=item.prose(
            "description", "summary", "content:encoded", "content", "itunes:summary", html=is_rss
        ),
        authors=item.authors(),
        date=item.text("pubdate", "published", "dc:date", "issued", "updated", "atom:updated"),
    )


def read_json_feed(document: Document) -> Finding | None:
    if b"jsonfeed.org" not in document.body.replace(b"\0", b""):
        return None
    feed, base = parse_json_object(text_in(document)), document.url
    if "jsonfeed.org" not in (line(feed.get("version")) or ""):
        return None
    card = Card(
        title=line(feed.get("title")),
        description=line(feed.get("description")),
        authors=_json_authors(base, feed),
    )
    entries = [
        _entry(
            line(str(item["id"]) if isinstance(item.get("id"), int) else item.get("id")),
            title=line(item.get("title")),
            url=link(base, item.get("url")) or link(base, item.get("external_url")),
            description=line(item.get("summary"))
            or line(item.get("content_text"))
            or line_of_html(item.get("content_html")),
            authors=_json_authors(base, item),
            date=line(item.get("date_published")) or line(item.get("date_modified")),
        )
        for item in _objects(feed.get("items"), MAX_ENTRIES)
    ]
    return _finding(base, card, entries, [feed.get("icon")], feed.get("favicon"))


def _objects(values: object, most: int) -> list[dict[str, Any]]:
    listed = values[:most] if isinstance(values, list) else [values]
    return [value for value in listed if isinstance(value, dict)]


def _json_authors(base: str, owner: dict[str, Any]) -> list[Author]:
    people = _objects(owner.get("authors") or owner.get("author"), _MAX_AUTHORS)
    return [one for person in people for one in author(base, person.get("name"), person.get("url"))]


def _entry(
    given_id: str | None,
    *,
    title: str | None,
    url: str | None,
    description: str | None,
    authors: list[Author],
    date: str | None,
) -> FeedEntry | None:
    if not (given_id or url or title or description):
        return None
    moment = parse_date(date) if date else None
    return FeedEntry(
        id=given_id
        or url
        or blake2b(f"{title}\n{description}".encode(), digest_size=12).hexdigest(),
        title=title,
        url=url,
        description=description,
        authors=authors,
        published=moment[0] if moment else None,
    )


def _finding(
    base: str, card: Card, entries: list[FeedEntry | None], logos: Iterable[object], icon: object
) -> Finding:
    article = Article(entries=list(filter(None, entries)), favicon_url=link(base, icon))
    candidates = [Candidate(url, "feed logo") for logo in logos if (url := link(base, logo))]
    return Finding(card=card, article=article, candidates=candidates)
