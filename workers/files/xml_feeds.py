"""RSS and Atom feeds.

They are read with lxml: feedparser is several times slower, and reads every entry.
"""

import re
from collections.abc import Iterable
from itertools import islice

from lxml import etree

from unfurld.records import Author, Card, FeedEntry, Kind
from unfurld.workers.extract.extraction import Document, Extraction
from unfurld.workers.files.feeds import MAX_AUTHORS, feed_entry, feed_finding, newest_entries
from unfurld.workers.files.fields import author, line, line_of_html, link
from unfurld.workers.files.parsing import name_of, parse_xml, text_in

_MAX_CHILDREN = 20_000

# Elements are known by these prefixes, whichever the feed chose. Its own vocabulary has none.
_PREFIXES = {
    "purl.org/dc/elements/1.1": "dc:",
    "purl.org/rss/1.0/modules/content": "content:",
    "www.itunes.com/dtds/podcast-1.0.dtd": "itunes:",
    "www.w3.org/2005/atom": "atom:",
}
_XML = "{http://www.w3.org/XML/1998/namespace}"
# "ann@example.com (Ann)", "Ann <ann@example.com>", or an address alone, which is no name.
_MAILBOX = re.compile(r"[^\s@]++@\S++(?: \((.+)\))?|([^<(]+) [<(][^\s@]++@\S+[>)]")


class Node:
    """A feed or an entry, with its children by name."""

    def __init__(self, element: etree._Element, base: str) -> None:
        self.element = element
        self.base = link(base, element.get(_XML + "base")) or base
        self.children: dict[str, list[etree._Element]] = {}
        own = name_of(element)[0]
        for child in islice(element.iterchildren(etree.Element), _MAX_CHILDREN):
            space, name = name_of(child)
            prefix = "" if space == own else _prefix(space)
            self.children.setdefault(prefix + name, []).append(child)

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
            people = [Node(child, self.base) for child in self.all(name)[:MAX_AUTHORS]]
            if found := [one for person in people for one in person.as_author()]:
                return found
        return []

    def as_author(self) -> list[Author]:
        name = self.text("name") or line(self.element.text)
        if name and (mailbox := _MAILBOX.fullmatch(name)):
            name = mailbox[1] or mailbox[2]
        return author(self.base, name, self.text("uri"))


def _prefix(space: str) -> str:
    return _PREFIXES.get(space.partition("://")[2].rstrip("/").lower(), "other:")


def _first(values: Iterable[str | None]) -> str | None:
    return next(filter(None, values), None)


def _text(element: etree._Element) -> str:
    return "".join(element.itertext())


def _prose(element: etree._Element, html: bool) -> str | None:
    if len(element):  # XHTML, or HTML that was not escaped.
        markup = etree.tostring(element, encoding="unicode", with_tail=False)
        return line_of_html(markup.partition(">")[2])
    kind = element.get("type")
    return (line_of_html if ("html" in kind if kind else html) else line)(element.text)


def read_xml_feed(document: Document) -> tuple[Kind, Extraction | None]:
    root = parse_xml(text_in(document))
    name = "" if root is None else name_of(root)[1]
    if root is None or name not in ("rss", "rdf", "feed"):
        return "xml", None
    is_rss = name != "feed"
    channel = root.find("{*}channel") if is_rss else root
    if channel is None:
        return "xml", None
    feed = Node(channel, document.url)
    # At any depth: RSS 1.0 has them beside the channel, and an unclosed tag nests them.
    items = list(root.iter("{*}item" if is_rss else "{*}entry"))
    card = Card(
        title=_title(feed, is_rss),
        description=feed.prose("description", "subtitle", "itunes:summary", html=is_rss),
        authors=feed.authors(),
    )
    logos = [child.findtext("{*}url") for child in feed.all("image")[:1]]
    logos += [child.get("href") for child in feed.all("itunes:image")[:1]] + [feed.text("logo")]
    entries = newest_entries(items, lambda item: _read_entry(Node(item, feed.base), is_rss))
    language = feed.text("language", "dc:language") or root.get(_XML + "lang")
    finding = feed_finding(
        feed.base, card, entries, logos=logos, icon=feed.text("icon"), language=language
    )
    return "rss" if is_rss else "atom", finding


def _title(node: Node, is_rss: bool) -> str | None:
    title = node.prose("title", "dc:title", html=False)
    # RSS does not say whether a title is HTML. An end tag or an entity shows that it is.
    is_html = is_rss and title and re.search(r"</\w+>|&#?\w+;", title)
    return line_of_html(title) if is_html else title


def _read_entry(item: Node, is_rss: bool) -> FeedEntry | None:
    permalinks = (guid.text for guid in item.all("guid") if guid.get("isPermaLink") != "false")
    return feed_entry(
        item.text("guid", "id"),
        title=_title(item, is_rss),
        url=item.url() or _first(link("about:blank", text) for text in permalinks),
        description=item.prose(
            "description", "summary", "content:encoded", "content", "itunes:summary", html=is_rss
        ),
        authors=item.authors(),
        date=item.text("pubdate", "published", "dc:date", "issued", "updated", "atom:updated"),
    )
