"""A parsed HTML page. Its look-ups are cached, because many rules need the same ones."""

import re
from collections.abc import Iterator
from functools import cached_property
from itertools import islice

from lxml import etree

from unfurld.urls import web_url
from unfurld.workers.extract.extraction import Document
from unfurld.workers.extract.json_ld import JsonLd
from unfurld.workers.extract.prefilter import without_crowded_tags
from unfurld.workers.extract.text import MAX_URL_LENGTH, decode_body, one_line

Element = etree._Element

INLINE_TAGS = frozenset(
    "a abbr acronym b bdi bdo big br cite code data del dfn em font i img ins kbd mark nobr q s"
    " samp small span strike strong sub sup time tt u var wbr picture source ruby rt rp".split()
)
HEADING_TAGS = frozenset("h1 h2 h3 h4 h5 h6".split())
_MAX_TAGS = 2000  # A search for tags stops after this many matches.
_PARSER = etree.HTMLParser(
    encoding="utf-8", remove_comments=True, remove_pis=True, collect_ids=False, huge_tree=True
)
_CDATA = re.compile(r"<!\[CDATA\[.*]]>")  # XHTML may wrap its title in a CDATA section.
_ITEM_PROPERTIES = etree.XPath("//@itemprop")
_WANTED_PROPERTIES = frozenset(
    "headline description author creator datepublished datecreated uploaddate image".split()
)
_NESTED_TYPES = ("comment", "review", "person", "organization", "listitem", "imageobject", "answer")
_LINE_BREAK_TAGS = frozenset("br p div li h1 h2 h3 h4 h5 h6 td dd dt time".split())
_INVISIBLE_TAGS = frozenset("script style svg noscript template button select title".split())
_BOILERPLATE_TAGS = frozenset("nav aside footer form dialog figcaption noscript template".split())
_BOILERPLATE_CLASSES = re.compile(
    r"(?:^|[ _-])(?:comments?|commentlist|kommentare?|related|sidebar|footer|menu|nav|navbar"
    r"|cookies?|consent|gdpr|newsletter|modal|popup|breadcrumbs?|promo|advert|share)(?:$|[ _-])"
)
# A layout wrapper is often named after something beside the content, as in "has-sidebar".
_WRAPPER_CLASSES = re.compile(r"(?:^|[ _-])(?:has|with|no|content|main|layout|hentry|page)\b")


class Page:
    def __init__(self, document: Document, markup: bytes) -> None:
        """`markup` is the document's body, or the part of it that is worth parsing."""
        self.document = document
        self.url = document.url
        text = decode_body(document.content_type, markup, document.url)
        root = etree.fromstring(without_crowded_tags(text.encode()), _PARSER) if text else None
        self.root: Element = etree.Element("html") if root is None else root
        self._boilerplate_cache: dict[Element, bool] = {}
        self.meta_tags: list[tuple[str, str]] = []  # These are (key, content) pairs in order.
        self.meta: dict[str, list[str]] = {}  # This leaves out blank values.
        for tag in self.find_all("meta"):
            content = tag.get("content") or tag.get("value") or ""
            keys = f"{tag.get('property', '')} {tag.get('name', '')}".lower().split()
            for key in keys[:4] or tag.get("http-equiv", "").lower().split()[:1]:
                self.meta_tags.append((key, content))
                if content and not content.isspace():
                    self.meta.setdefault(key, []).append(content)

    def find_all(self, *names: str) -> Iterator[Element]:
        return islice(self.root.iter(*names), _MAX_TAGS)

    def first_meta(self, *keys: str) -> str | None:
        """Return the content of the first of these meta tags that the page has."""
        for key in keys:
            if key in self.meta:
                return self.meta[key][0]
        return None

    def links(self, relation: str) -> list[Element]:
        return self._links.get(relation, [])

    def resolve(self, reference: str | None) -> str | None:
        if not reference or len(reference) > MAX_URL_LENGTH:
            return None
        url = web_url(self._base_url, reference)
        return url if url and len(url) <= MAX_URL_LENGTH else None

    def is_boilerplate(self, element: Element) -> bool:
        """Tell whether the element is inside a menu, a banner, a comment or the like."""
        path = []
        node: Element | None = element
        while node is not None and node not in self._boilerplate_cache:
            path.append(node)
            node = node.getparent()
        verdict = node is not None and self._boilerplate_cache[node]
        for node in reversed(path):
            verdict = verdict or (node not in self._wrappers and looks_like_boilerplate(node))
            self._boilerplate_cache[node] = verdict
        return verdict

    def is_content(self, element: Element) -> bool:
        return not self.is_boilerplate(element)

    @cached_property
    def _wrappers(self) -> set[Element]:
        """The ancestors of a main heading. They are not boilerplate, whatever their class says."""
        headings = islice(self.find_all("h1", "main"), 3)
        return {tag for heading in headings for tag in heading.iterancestors("div", "form")}

    @cached_property
    def json_ld(self) -> JsonLd:
        tags = (tag for tag in self.find_all("script") if "ld+json" in tag.get("type", "").lower())
        return JsonLd(tag.text for tag in islice(tags, 50) if tag.text)

    @cached_property
    def microdata(self) -> dict[str, list[Element]]:
        """Microdata by lower-case property, leaving out that of people, comments and the like."""
        items: dict[str, list[Element]] = {}
        for attribute in _ITEM_PROPERTIES(self.root)[:_MAX_TAGS]:
            element = attribute.getparent()
            for name in attribute.lower().split()[:4]:
                if name in _WANTED_PROPERTIES and _describes_page(element):
                    items.setdefault(name, []).append(element)
        return items

    @cached_property
    def has_open_graph(self) -> bool:
        return bool(self.first_meta("og:title") and self.first_meta("og:description", "og:image"))

    @cached_property
    def body_text(self) -> str:
        """The start of the visible text, which is enough to tell whether the page has content."""
        body = self.root.find("body")
        return "" if body is None else visible_text(body, 6000)

    @cached_property
    def title_tag(self) -> str:
        titles = (tag for tag in self.find_all("title") if not _has_ancestor(tag, "svg", "math"))
        title = next(filter(None, (one_line(tag.text) for tag in titles)), "")
        return title[9:-3].strip() if _CDATA.fullmatch(title) else title

    @cached_property
    def _links(self) -> dict[str, list[Element]]:
        links: dict[str, list[Element]] = {}
        for tag in self.find_all("link"):
            for relation in tag.get("rel", "").lower().split()[:4]:
                links.setdefault(relation, []).append(tag)
        return links

    @cached_property
    def _base_url(self) -> str:
        href = next(filter(None, (tag.get("href") for tag in self.find_all("base"))), "")
        return web_url(self.url, href[:MAX_URL_LENGTH]) or self.url


def visible_text(element: Element, limit: int = 2000, *, spaced: bool = False) -> str:
    """Return the element's visible text on one line. `spaced` puts a space around each child."""
    if not len(element):
        return one_line(element.text, limit) or ""
    parts: list[str] = []
    walk = etree.iterwalk(element, events=("start", "end"))
    for event, node in islice(walk, limit):
        if spaced or node.tag in _LINE_BREAK_TAGS:
            parts.append(" ")
        if event == "end":
            if node is not element:
                parts.append(node.tail or "")
        elif node.tag in _INVISIBLE_TAGS:
            walk.skip_subtree()
        else:
            parts.append(node.text or "")
    return one_line("".join(parts), limit) or ""


def class_and_id(element: Element) -> str:
    return f"{element.get('class', '')[:500]} {element.get('id', '')[:100]}".lower()


def looks_like_boilerplate(element: Element) -> bool:
    if element.tag in _BOILERPLATE_TAGS:
        # Some frameworks wrap the whole page in a form, and a post's own footer holds its byline.
        if element.tag == "form":
            return len(element) < 8
        return element.tag != "footer" or not _has_ancestor(element, "article")
    names = class_and_id(element)
    if element.tag in ("html", "body", "main", "article") and "comment-" not in names:
        return False
    return bool(_BOILERPLATE_CLASSES.search(names)) and not _WRAPPER_CLASSES.search(names)


def _describes_page(element: Element) -> bool:
    """A review or a similar item describes the page only if it contains the page's `h1`."""
    scope = next((tag for tag in islice(element.iterancestors(), 20) if tag.get("itemtype")), None)
    if scope is None or not scope.get("itemtype", "").lower().endswith(_NESTED_TYPES):
        return True
    return any(tag.tag == "h1" for tag in islice(scope.iter(), 100))


def _has_ancestor(element: Element, *names: str) -> bool:
    return next(element.iterancestors(*names), None) is not None
