"""A parsed HTML page. Its metadata is indexed once, because many rules need the same tags."""

import re
from functools import cached_property, lru_cache
from itertools import chain

from unfurld.records import Rejection
from unfurld.urls import web_url
from unfurld.workers.extract.data_types import Document
from unfurld.workers.extract.dom import (
    Element,
    Tree,
    ancestors,
    attribute,
    children,
    class_and_id,
    parent_of,
    subtree,
    visible_text,
)
from unfurld.workers.extract.json_ld import JsonLd
from unfurld.workers.extract.rejections import add_rejection
from unfurld.workers.extract.text import MAX_URL_LENGTH, one_line

_MAX_TAGS = 2000  # A search for tags stops after this many matches.
_MAX_KEY_CHARS = 200
_CDATA = re.compile(r"<!\[CDATA\[.*]]>")  # XHTML may wrap its title in a CDATA section.
_WANTED_PROPERTIES = frozenset(
    "headline description author creator datepublished datecreated uploaddate image".split()
)
_NESTED_TYPES = ("comment", "review", "person", "organization", "listitem", "imageobject", "answer")
_BOILERPLATE_TAGS = frozenset("nav aside footer form dialog figcaption noscript template".split())
_BOILERPLATE_CLASSES = re.compile(
    r"(?:^|[ _-])(?:comments?|commentlist|kommentare?|related|sidebar|footer|menu|nav|navbar"
    r"|cookies?|consent|gdpr|newsletter|modal|popup|breadcrumbs?|promo|advert|share)(?:$|[ _-])"
)
# A layout wrapper is often named after something beside the content, as in "has-sidebar".
_WRAPPER_CLASSES = re.compile(r"(?:^|[ _-])(?:has|with|no|content|main|layout|hentry|page)\b")


class Page:
    # A page has dozens of `<link>` tags, and a card needs only these.
    LINK_SELECTOR = "link[type*=oembed i], link[rel*=_src i], link[rel~=icon i]"

    def __init__(self, document: Document, tree: Tree) -> None:
        self.document, self.url, self.tree = document, document.url, tree
        self.body = tree.find("body")  # A page with a `<frameset>` has none.
        self._resolved: dict[str, str | None] = {}
        self._boilerplate_cache: dict[Element, bool] = {}
        self.meta_tags: list[tuple[str, str]] = []  # These are (key, content) pairs in order.
        self.meta: dict[str, list[str]] = {}  # This leaves out blank values.
        self.link_tags = tree.select(self.LINK_SELECTOR)[: _MAX_TAGS * 5]
        self.links: dict[str, list[Element]] = {}  # The keys are relations, such as "icon".
        self.microdata: dict[str, list[Element]] = {}  # The keys are lower-case properties.
        self.site_name_keys: set[str] | None = None  # `is_site_name` fills this in when first used.
        self.rejected: list[Rejection] = []
        self._index_meta_tags()
        self._index_links()
        self._index_microdata()
        self.json_ld = JsonLd([tag.text for tag in tree.select('script[type*="ld+json" i]')[:50]])
        self.title_tag = self._read_title_tag()
        self._base_url = self._read_base_url()

    def find_all(self, *names: str) -> list[Element]:
        return self.tree.select(",".join(names))[:_MAX_TAGS]

    def first_meta(self, *keys: str) -> str | None:
        """Return the content of the first of these meta tags that the page has."""
        for key in keys:
            if key in self.meta:
                return self.meta[key][0]
        return None

    def resolve(self, reference: str | None) -> str | None:
        if not reference or len(reference) > MAX_URL_LENGTH:
            return None
        if reference not in self._resolved:  # Several rules often name the same image.
            url = web_url(self._base_url, reference)
            self._resolved[reference] = url if url and len(url) <= MAX_URL_LENGTH else None
        return self._resolved[reference]

    def reject(self, field: str, rule: str, value: str, reason: str) -> None:
        add_rejection(self.rejected, field, rule, value, reason)

    def paragraphs(self) -> list[Element]:
        """Return the paragraphs that may describe the page. A head alone has none."""
        return []

    def images(self) -> list[Element]:
        """Return the `<img>` tags that may illustrate the page. A head alone has none."""
        return []

    def is_boilerplate(self, element: Element) -> bool:
        """Tell whether the element is inside a menu, a banner, a comment or the like."""
        path = []
        node: Element | None = element
        while node is not None and node not in self._boilerplate_cache:
            path.append(node)
            node = parent_of(node)
        verdict = node is not None and self._boilerplate_cache[node]
        for node in reversed(path):
            verdict = verdict or (looks_like_boilerplate(node) and node not in self._wrappers)
            self._boilerplate_cache[node] = verdict
        return verdict

    def is_content(self, element: Element) -> bool:
        return not self.is_boilerplate(element)

    @cached_property
    def _wrappers(self) -> set[Element]:
        """The ancestors of a main heading. They are not boilerplate, whatever their class says."""
        around = chain.from_iterable(map(ancestors, self.find_all("h1", "main")[:3]))
        return {tag for tag in around if tag.tag in ("div", "form")}

    def root_attribute(self, name: str) -> str | None:
        root = self.tree.root
        return None if root is None else root.attr(name)

    @cached_property
    def has_open_graph(self) -> bool:
        return bool(self.first_meta("og:title") and self.first_meta("og:description", "og:image"))

    @cached_property
    def body_text(self) -> str:
        """The start of the visible text, which is enough to tell whether the page has content."""
        return "" if self.body is None else visible_text(self.body, 6000)

    def _index_meta_tags(self) -> None:
        meta, meta_tags = self.meta, self.meta_tags
        for tag in self.tree.select("meta")[:_MAX_TAGS]:
            names, more_names = tag.attr("property"), tag.attr("name")
            if names and more_names:
                names = f"{names} {more_names}"
            elif not (names := names or more_names or tag.attr("http-equiv")):
                continue
            content = tag.attr("content") or tag.attr("value") or ""
            for key in _meta_keys(names[:_MAX_KEY_CHARS]):
                meta_tags.append((key, content))
                if content and not content.isspace():
                    meta.setdefault(key, []).append(content)

    def _index_links(self) -> None:
        for link in self.link_tags:
            for relation in (link.attr("rel") or "").lower().split()[:4]:
                self.links.setdefault(relation, []).append(link)

    def _index_microdata(self) -> None:
        for element in self.tree.select("[itemprop]")[: _MAX_TAGS * 5]:
            for name in attribute(element, "itemprop").lower().split()[:4]:
                if name in _WANTED_PROPERTIES and _describes_page(element):
                    self.microdata.setdefault(name, []).append(element)

    def _read_title_tag(self) -> str:
        for tag in self.find_all("title"):
            if not tag.closest("svg, math") and (title := one_line(tag.text)):
                return title[9:-3].strip() if _CDATA.fullmatch(title) else title
        return ""

    def _read_base_url(self) -> str:
        for tag in self.find_all("base"):
            if href := attribute(tag, "href"):
                return web_url(self.url, href[:MAX_URL_LENGTH]) or self.url
        return self.url


@lru_cache(maxsize=1024)
def _meta_keys(names: str) -> tuple[str, ...]:
    """A tag may have several names. They are cached, because all pages use much the same ones."""
    return tuple(dict.fromkeys(names.lower().split(None, 3)))


def looks_like_boilerplate(element: Element) -> bool:
    tag = element.tag
    if tag in _BOILERPLATE_TAGS:
        # Some frameworks wrap the whole page in a form, and a post's own footer holds its byline.
        if tag == "form":
            return len(children(element, 50)) < 8
        return tag != "footer" or not element.closest("article")
    names = class_and_id(element)
    if tag in ("html", "body", "main", "article") and "comment-" not in names:
        return False
    return bool(_BOILERPLATE_CLASSES.search(names)) and not _WRAPPER_CLASSES.search(names)


def _describes_page(element: Element) -> bool:
    """A review, a person or a similar item describes the page only if it has the page's `h1`."""
    for scope in ancestors(element, 20):
        if kind := attribute(scope, "itemtype"):
            is_nested = kind.lower().endswith(_NESTED_TYPES)
            return not is_nested or any(tag.tag == "h1" for tag in subtree(scope, 100))
    return True
