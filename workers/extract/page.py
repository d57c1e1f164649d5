"""A parsed page, with the look-ups that rules share. Each is worked out at most once."""

import re
from collections.abc import Iterator
from functools import cached_property
from itertools import islice

from lxml import etree

from unfurld.urls import web_url
from unfurld.workers.extract.extraction import Document
from unfurld.workers.extract.json_ld import LinkedData
from unfurld.workers.extract.text import decoded, one_line
from unfurld.workers.extract.tokens import without_crowded_tags

Element = etree._Element

MAX_URL = 4096
_MAX_TAGS = 2000  # Of one name. A rule looks no further.
_PARSER = etree.HTMLParser(
    encoding="utf-8", remove_comments=True, remove_pis=True, collect_ids=False, huge_tree=True
)
_CDATA = re.compile(r"<!\[CDATA\[.*]]>")  # XHTML may wrap its title so.
_ITEM_PROPERTIES = etree.XPath("//@itemprop")
_ITEM_NAMES = frozenset(
    "headline description author creator datepublished datecreated uploaddate image".split()
)
_OTHER_ITEMS = ("comment", "review", "person", "organization", "listitem", "imageobject", "answer")
_BREAKS = frozenset("br p div li h1 h2 h3 h4 h5 h6 td dd dt time".split())
_UNSEEN = frozenset("script style svg noscript template button select title".split())
_ASIDE_TAGS = frozenset("nav aside footer form dialog figcaption noscript template".split())
_ASIDE_NAMES = re.compile(
    r"(?:^|[ _-])(?:comments?|commentlist|kommentare?|related|sidebar|footer|menu|nav|navbar"
    r"|cookies?|consent|gdpr|newsletter|modal|popup|breadcrumbs?|promo|advert|share)(?:$|[ _-])"
)
# Layout wrappers are named after what they hold beside the content: "has-sidebar".
_WRAPPER_NAMES = re.compile(r"(?:^|[ _-])(?:has|with|no|content|main|layout|hentry|page)\b")


class Page:
    def __init__(self, document: Document, markup: bytes) -> None:
        """`markup` is the document's body, or the part of it that is worth parsing."""
        self.document = document
        self.url = document.url
        text = decoded(document.content_type, markup, document.url)
        root = etree.fromstring(without_crowded_tags(text.encode()), _PARSER) if text else None
        self.root: Element = etree.Element("html") if root is None else root
        self._aside: dict[Element, bool] = {}
        self.meta_tags: list[tuple[str, str]] = []  # Key and content, in the page's order.
        self.meta: dict[str, list[str]] = {}  # Without the blank ones.
        for tag in self.tags("meta"):
            content = tag.get("content") or tag.get("value") or ""
            keys = f"{tag.get('property', '')} {tag.get('name', '')}".lower().split()
            for key in keys[:4] or tag.get("http-equiv", "").lower().split()[:1]:
                self.meta_tags.append((key, content))
                if content and not content.isspace():
                    self.meta.setdefault(key, []).append(content)

    def tags(self, *names: str) -> Iterator[Element]:
        return islice(self.root.iter(*names), _MAX_TAGS)

    def first(self, *keys: str) -> str | None:
        """The content of the first of these meta tags that the page has."""
        for key in keys:
            if key in self.meta:
                return self.meta[key][0]
        return None

    def links(self, relation: str) -> list[Element]:
        return self._links.get(relation, [])

    def resolve(self, reference: str | None) -> str | None:
        if not reference or len(reference) > MAX_URL:
            return None
        url = web_url(self._base, reference)
        return url if url and len(url) <= MAX_URL else None

    def is_aside(self, element: Element) -> bool:
        """Is it in a menu, a banner, a comment or the like?"""
        path = []
        node: Element | None = element
        while node is not None and node not in self._aside:
            path.append(node)
            node = node.getparent()
        verdict = node is not None and self._aside[node]
        for node in reversed(path):
            verdict = self._aside[node] = verdict or (
                node not in self._wrappers and stands_aside(node)
            )
        return verdict

    def is_own(self, element: Element) -> bool:
        """Is it part of the page's own matter?"""
        return not self.is_aside(element)

    @cached_property
    def _wrappers(self) -> set[Element]:
        """Whatever holds a main heading is no sidebar, though it may be named after one."""
        headings = islice(self.tags("h1", "main"), 3)
        return {tag for heading in headings for tag in heading.iterancestors("div", "form")}

    @cached_property
    def linked_data(self) -> LinkedData:
        scripts = (tag for tag in self.tags("script") if "ld+json" in tag.get("type", "").lower())
        return LinkedData(tag.text for tag in islice(scripts, 50) if tag.text)

    @cached_property
    def items(self) -> dict[str, list[Element]]:
        """Microdata, by lower-case property, less that of people, comments and the like."""
        items: dict[str, list[Element]] = {}
        for attribute in _ITEM_PROPERTIES(self.root)[:_MAX_TAGS]:
            element = attribute.getparent()
            for name in attribute.lower().split()[:4]:
                if name in _ITEM_NAMES and _describes_page(element):
                    items.setdefault(name, []).append(element)
        return items

    @cached_property
    def prose(self) -> str:
        """The start of the visible text: enough to tell a page with something to say."""
        body = self.root.find("body")
        return "" if body is None else shown_text(body, 6000)

    @cached_property
    def title_tag(self) -> str:
        titles = (tag for tag in self.tags("title") if not any(_inside(tag, "svg", "math")))
        title = next(filter(None, (one_line(tag.text) for tag in titles)), "")
        return title[9:-3].strip() if _CDATA.fullmatch(title) else title

    @cached_property
    def _links(self) -> dict[str, list[Element]]:
        links: dict[str, list[Element]] = {}
        for tag in self.tags("link"):
            for relation in tag.get("rel", "").lower().split()[:4]:
                links.setdefault(relation, []).append(tag)
        return links

    @cached_property
    def _base(self) -> str:
        href = next(filter(None, (tag.get("href") for tag in self.tags("base"))), "")
        return web_url(self.url, href[:MAX_URL]) or self.url


def shown_text(element: Element, limit: int = 2000, *, spaced: bool = False) -> str:
    """The words that a reader sees in an element, on one line. `spaced` parts its children."""
    if not len(element):
        return one_line(element.text, limit) or ""
    parts: list[str] = []
    walk = etree.iterwalk(element, events=("start", "end"))
    for event, node in islice(walk, limit):
        if spaced or node.tag in _BREAKS:
            parts.append(" ")
        if event == "end":
            if node is not element:
                parts.append(node.tail or "")
        elif node.tag in _UNSEEN:
            walk.skip_subtree()
        else:
            parts.append(node.text or "")
    return one_line("".join(parts), limit) or ""


def names_of(element: Element) -> str:
    """Its class and id, which say what it is for."""
    return f"{element.get('class', '')[:500]} {element.get('id', '')[:100]}".lower()


def stands_aside(element: Element) -> bool:
    if element.tag in _ASIDE_TAGS:
        # Some frameworks wrap the whole page in a form, and posts sign off in their own footer.
        if element.tag == "form":
            return len(element) < 8
        return element.tag != "footer" or not any(_inside(element, "article"))
    if element.tag in ("html", "body", "main", "article") and "comment-" not in names_of(element):
        return False
    names = names_of(element)
    return bool(_ASIDE_NAMES.search(names)) and not _WRAPPER_NAMES.search(names)


def _describes_page(element: Element) -> bool:
    """A review is the page's subject only if it holds the page's heading."""
    scope = next((tag for tag in islice(element.iterancestors(), 20) if tag.get("itemtype")), None)
    if scope is None or not scope.get("itemtype", "").lower().endswith(_OTHER_ITEMS):
        return True
    return any(tag.tag == "h1" for tag in islice(scope.iter(), 100))


def _inside(element: Element, *names: str) -> Iterator[bool]:
    return (True for _ in element.iterancestors(*names))
