"""Parses RSS and Atom with lxml, because feedparser is far slower and reads every entry."""

import re
from collections.abc import Iterable
from functools import lru_cache

from lxml import etree

from unfurld.records import Author, Card, FeedEntry, Kind
from unfurld.workers.extract.data_types import Document, Extraction
from unfurld.workers.files.feeds import MAX_AUTHORS, feed_entry, feed_extraction, newest_entries
from unfurld.workers.files.fields import as_authors, as_text, as_url, html_to_text
from unfurld.workers.files.parsing import document_text, parse_feed_xml, split_tag
from unfurld.workers.files.sniff import root_tag

# We use these prefixes whichever ones the feed declares. Its own namespace gets no prefix.
_PREFIXES = {
    "purl.org/dc/elements/1.1": "dc:",
    "purl.org/dc/terms": "dc:",
    "search.yahoo.com/mrss": "media:",
    "purl.org/rss/1.0/modules/content": "content:",
    "www.itunes.com/dtds/podcast-1.0.dtd": "itunes:",
    "www.w3.org/2005/atom": "atom:",
}
# Each list is in order of preference, and ends with the names that Atom 0.3 and extensions use.
_DATES = (
    "pubdate published dc:date issued atom:published dc:issued dc:created created"
    " updated atom:updated modified dc:modified"
).split()
_AUTHORS = "dc:creator author atom:author itunes:author managingeditor media:credit".split()
_TITLES = "title dc:title itunes:title media:title".split()
_FEED_DESCRIPTIONS = (
    "description subtitle tagline dc:description itunes:summary itunes:subtitle media:description"
).split()
_ENTRY_DESCRIPTIONS = (
    "description summary content:encoded content atom:summary dc:description"
    " itunes:summary itunes:subtitle media:description"
).split()
_PHOTO_URL = re.compile(r"\.(?:jpe?g|png|gif|webp|avif)(?:$|\?)", re.IGNORECASE)
_XML_NAMESPACE = "{http://www.w3.org/XML/1998/namespace}"
# This matches "ann@example.com (Ann)", "Ann <ann@example.com>", or an address with no name.
_MAILBOX = re.compile(r"[^\s@]++@\S++(?: \((.+)\))?|([^<(]+) [<(][^\s@]++@\S+[>)]")


class FeedElement:
    """A feed or an entry, with its children by name."""

    def __init__(self, element: etree._Element, base: str) -> None:
        self.element = element
        self.base = as_url(base, element.get(_XML_NAMESPACE + "base")) or base
        self.children: dict[str, list[etree._Element]] = {}
        own_tag = str(element.tag)
        children = list(element.iterchildren(etree.Element))
        for child in children:  # The list grows as we go.
            name = _child_name(own_tag, str(child.tag))
            if name == "media:content" and _is_photo(child):
                continue  # It only illustrates the entry, and its credit is not the author's.
            self.children.setdefault(name, []).append(child)
            if name in ("media:group", "media:content"):  # Media RSS nests an entry's fields.
                children += child.iterchildren(etree.Element)

    def all(self, *names: str) -> list[etree._Element]:
        children = self.children
        return [child for name in names if name in children for child in children[name]]

    def text(self, *names: str) -> str | None:
        for child in self.all(*names):
            if text := as_text("".join(child.itertext()) if len(child) else child.text):
                return text
        return None

    def rich_text(self, *names: str, html: bool) -> str | None:
        """`html` says how to read an element that does not state its type."""
        return _first(_rich_text(child, html) for child in self.all(*names))

    def url(self) -> str | None:
        return _first(
            as_url(self.base, child.get("href") or child.text)
            for child in self.all("link", "atom:link")
            if child.get("rel", "alternate") == "alternate"
        )

    def media_url(self) -> str | None:
        """Return the address of an episode's or a video's player or file."""
        links = [link for link in self.all("link", "atom:link") if link.get("rel") == "enclosure"]
        files = (*self.all("media:player", "enclosure"), *links, *self.all("media:content"))
        return _first(as_url(self.base, file.get("url") or file.get("href")) for file in files)

    def date(self) -> str | None:
        return self.text(*_DATES)

    def authors(self) -> list[Author]:
        for name in _AUTHORS:
            people = [FeedElement(child, self.base) for child in self.all(name)[:MAX_AUTHORS]]
            if found := [one for person in people for one in person.as_author()]:
                return found
        return []

    def as_author(self) -> list[Author]:
        name = self.text("name") or as_text(self.element.text)
        if name and (mailbox := _MAILBOX.fullmatch(name)):
            name = mailbox[1] or mailbox[2]
        return as_authors(self.base, name, self.text("uri", "url"))


@lru_cache(maxsize=48)
def _child_name(parent_tag: str, tag: str) -> str:
    """It is cached because every entry of a feed has the same few tags."""
    namespace, name = split_tag(tag)
    if namespace == split_tag(parent_tag)[0]:
        return name
    return _PREFIXES.get(namespace.partition("://")[2].rstrip("/").lower(), "other:") + name


def _is_photo(media: etree._Element) -> bool:
    kind = media.get("medium") or media.get("type") or ""
    return kind.startswith("image") or bool(_PHOTO_URL.search(media.get("url", "")))


def _first(values: Iterable[str | None]) -> str | None:
    return next(filter(None, values), None)


def _rich_text(element: etree._Element, html: bool) -> str | None:
    if len(element):  # Child elements mean XHTML, or HTML that was not escaped.
        markup = etree.tostring(element, encoding="unicode", with_tail=False)
        return html_to_text(markup.partition(">")[2])
    kind = element.get("type") or ("plain" if "mrss" in str(element.tag) else None)
    return (html_to_text if ("html" in kind if kind else html) else as_text)(element.text)


def may_be_xml_feed(start: str) -> bool:
    root = root_tag(start[max(start.find("<"), 0) :].encode())
    if root == b"rdf":  # Most RDF files are data sets, and only a feed has a channel.
        return "channel" in start or "purl.org/rss" in start
    return root in (b"rss", b"feed", None)


def read_xml_feed(document: Document) -> tuple[Kind, Extraction | None]:
    root, syntax_error = parse_feed_xml(document_text(document))
    name = "" if root is None else split_tag(root.tag)[1]
    if root is None or name not in ("rss", "rdf", "feed"):
        return "xml", None
    is_rss = name != "feed"
    channel = root.find("{*}channel") if is_rss else root
    if channel is None:
        return "xml", None
    feed = FeedElement(channel, document.url)
    card = Card(
        title=_title(feed, is_rss),
        description=feed.rich_text(*_FEED_DESCRIPTIONS, html=is_rss),
        authors=feed.authors(),
    )
    logos = [child.findtext("{*}url") for child in feed.all("image")[:1]]
    logos += [child.get("href") for child in feed.all("itunes:image")[:1]] + [feed.text("logo")]
    logos += [child.get("url") for child in feed.all("media:thumbnail")[:1]]
    article = newest_entries(
        _find_entries(root, "{*}item" if is_rss else "{*}entry"),
        lambda item: _read_entry(FeedElement(item, feed.base), is_rss),
        lambda item: FeedElement(item, feed.base).date(),
        syntax_error=syntax_error,
    )
    language = feed.text("language", "dc:language") or root.get(_XML_NAMESPACE + "lang")
    icon = feed.text("icon")
    result = feed_extraction(feed.base, card, article, logos=logos, icon=icon, language=language)
    return "rss" if is_rss else "atom", result


def _find_entries(root: etree._Element, tag: str) -> list[etree._Element]:
    """Search at any depth, because RSS 1.0 puts items beside the channel and not inside it."""
    # An element of this name inside an entry's field is a part of that field's text.
    return [
        element
        for element in root.iter(tag)
        if all(outer is element.getparent() for outer in element.iterancestors(tag))
    ]


def _title(node: FeedElement, is_rss: bool) -> str | None:
    title = node.rich_text(*_TITLES, html=False)
    # RSS does not say whether a title is HTML. An end tag or an entity shows that it is.
    is_html = is_rss and title and re.search(r"</\w+>|&#?\w+;", title)
    return html_to_text(title) if is_html else title


def _read_entry(item: FeedElement, is_rss: bool) -> FeedEntry | None:
    permalinks = (guid.text for guid in item.all("guid") if guid.get("isPermaLink") != "false")
    return feed_entry(
        item.text("guid", "id"),
        title=_title(item, is_rss),
        url=item.url()
        or _first(as_url("about:blank", text) for text in permalinks)
        or item.media_url(),
        description=item.rich_text(*_ENTRY_DESCRIPTIONS, html=is_rss),
        authors=item.authors(),
        date=item.date(),
    )
