"""Locates an article's headline, because its byline and date are usually close to it."""

import re
from collections.abc import Iterator
from functools import cache, cached_property
from itertools import chain, islice

from unfurld.workers.extract.data_types import Document
from unfurld.workers.extract.dom import (
    Element,
    Tree,
    ancestors,
    attribute,
    class_and_id,
    has_match,
    leading_text,
    leaves_page,
    own_texts,
    subtree,
    visible_text,
)
from unfurld.workers.extract.fields.site_names import split_title, strip_site_name
from unfurld.workers.extract.fields.titles import TITLE, headings
from unfurld.workers.extract.page import Page, looks_like_boilerplate
from unfurld.workers.extract.text import comparison_key, words

MAX_ELEMENTS = 60_000
_WEAK_SCORE = 0.45  # This is the score of an `h1` that shares no word with the title.
_MAX_LINE_CHARS = 160
_LINES_BEFORE, _LINES_AFTER = 6, 25
_NON_TEXT_TAGS = ("script", "style", "title", "option", "iframe", "noscript")
_UNRELATED_CLASS = re.compile(r"(?<!\S)(?:comment|kommentar)|related|widget(?!\S)|recent|popular")
_BYLINE_CLASS = re.compile(r"author|byline|(?:article|entry|post)[-_]+footer")


class ArticlePage(Page):
    """A page that was parsed in full, so that rules can rely on all of its body being present."""

    LINK_SELECTOR = "link"

    def __init__(self, document: Document, tree: Tree) -> None:
        super().__init__(document, tree)
        self._unrelated_cache: dict[Element, bool] = {}
        self.elements = self.tree.find_all(limit=MAX_ELEMENTS)
        self._classes: list[str | None] = [None] * len(self.elements)

    def paragraphs(self) -> list[Element]:
        return self.find_all("p")

    def images(self) -> list[Element]:
        return self.find_all("img", "amp-img")

    def leading_texts(self, start: int) -> Iterator[tuple[Element, str]]:
        """Yield each element from an index on that begins with text, together with that text."""
        return ((tag, text) for tag in self.elements[start:] if (text := leading_text(tag)))

    @cached_property
    def title(self) -> str:
        return TITLE.read(self, {}) or ""

    @cached_property
    def headline(self) -> Element | None:
        """The heading that is most similar to a declared title, or else the first `h1`."""
        titles = {self.title, strip_site_name(self, self.title_tag)}
        candidates = [*headings(self, "h1"), *headings(self, "h2", "h3", "h4")]
        if chapter := _chapter_heading(self.title, candidates):
            return chapter
        best, best_score = None, 0.0
        for element, text in candidates:
            overlap = max(similarity(text, title) for title in titles)
            if element.tag == "h1":
                score = max(overlap, 0.2) + (0 if self.is_boilerplate(element) else 0.25)
            else:
                score = overlap if overlap > 0.6 else 0
            if score > best_score:
                best, best_score = element, score
            if best_score > 1:
                break
        return best if best_score > _WEAK_SCORE else next(self._title_elements(titles), best)

    def _title_elements(self, titles: set[str]) -> Iterator[Element]:
        """Older pages have no heading, and put the headline in bold text, a cell or a `div`."""
        for element in self.find_all("div", "p", "span", "b", "strong", "td", "font"):
            text = leading_text(element).strip()
            if len(text) > 10 and text in titles and not self.is_boilerplate(element):
                yield element

    @cached_property
    def headline_index(self) -> int:
        return self.elements.index(self.headline) if self.headline in self.elements else 0

    def find_by_class(self, pattern: re.Pattern[str]) -> Iterator[Element]:
        """Find main content by class or id, starting with the nearest to the headline."""
        start = self.headline_index
        # An element above the headline counts as four times as far away as one below it.
        nearby = range(max(0, start - 60), min(start + 240, len(self.elements)))
        order = sorted(nearby, key=lambda i: i - start if i >= start else (start - i) * 4)
        indexes = chain(order, range(nearby.stop, len(self.elements)))
        matches = cache(pattern.search)  # Many elements have the same class.
        matching = (self.elements[i] for i in indexes if matches(self._class_at(i)))
        return filter(self.is_content, islice(matching, 60))

    def _class_at(self, index: int) -> str:
        if (names := self._classes[index]) is None:
            names = self._classes[index] = class_and_id(self.elements[index])
        return names

    def is_content(self, element: Element) -> bool:
        """Tell whether it is part of this article, and not of a menu, a comment or a teaser."""
        for node in chain([element], ancestors(element, 60)):
            if node in self._headline_ancestors:
                return True  # An ancestor of the headline is content, whatever its class.
            if node not in self._unrelated_cache:
                self._unrelated_cache[node] = self._is_unrelated(node)
            if self._unrelated_cache[node]:
                return False
        return True

    def contains_headline(self, element: Element) -> bool:
        return element in self._headline_ancestors

    def is_above_text(self, element: Element) -> bool:
        """Tell whether it is near the headline, and before the first paragraph of body text."""
        return element in self._header_elements

    @cached_property
    def lines_near_headline(self) -> list[tuple[Element, str]]:
        if self.headline is None:
            return []
        start = self.headline_index
        after = self._short_lines(self.elements[start + 1 : start + 150], _LINES_AFTER)
        before = self._short_lines(self.elements[max(0, start - 30) : start][::-1], _LINES_BEFORE)
        return [*after[:8], *before, *after[8:]]

    def _short_lines(self, elements: list[Element], limit: int) -> list[tuple[Element, str]]:
        lines = []
        for element in elements:
            has_text = "".join(own_texts(element)).strip()
            if has_text and element.tag not in _NON_TEXT_TAGS and self.is_content(element):
                text = visible_text(element, _MAX_LINE_CHARS + 20)
                if len(text) <= _MAX_LINE_CHARS and element not in self._headline_ancestors:
                    lines.append((element, text))
                else:
                    limit -= 5  # A long line suggests that the article's text has begun.
                if len(lines) >= limit:
                    break
        return lines

    def _is_unrelated(self, element: Element) -> bool:
        if element.tag == "header":  # The site's own header may show today's date.
            return self.headline is not None and element.parent == self.body
        if element.tag in ("blockquote", "figcaption"):
            return True
        if element.tag == "article":
            return self.headline is not None and _is_teaser(element)
        if not looks_like_boilerplate(element):
            return False
        names = class_and_id(element)
        if element.tag == "nav" or _UNRELATED_CLASS.search(names):
            return True
        # Sidebars and sharing bars can hold the byline, if they come before the text.
        in_header = element in self._header_elements and element.tag != "footer"
        has_heading = in_header and has_match(element, "h2, h3, h4")
        return not (_BYLINE_CLASS.search(names) or (in_header and not has_heading))

    @cached_property
    def _headline_ancestors(self) -> set[Element]:
        return set() if self.headline is None else set(ancestors(self.headline))

    @cached_property
    def _header_elements(self) -> set[Element]:
        """The elements from just above the headline up to the first paragraph of body text."""
        start = self.headline_index
        nearby = self.elements[max(0, start - 6) : start + 40] if start else []
        paragraphs = [i for i, tag in enumerate(nearby) if tag.tag == "p" and _is_prose(tag)]
        return set(nearby[: paragraphs[0]] if paragraphs else nearby)


def _chapter_heading(title: str, candidates: list[tuple[Element, str]]) -> Element | None:
    """Under the title "Chapter - Book", the first `h1` may name the book and not the page."""
    *start, last = split_title(title)
    if not start or not candidates or comparison_key(candidates[0][1]) != comparison_key(last):
        return None
    chapter = comparison_key("".join(start))
    # The heading may also have the chapter's number.
    return next(
        (
            tag
            for tag, text in candidates[1:]
            if comparison_key(text).lstrip("0123456789") == chapter
        ),
        None,
    )


def _is_prose(element: Element) -> bool:
    """Tell body text from a summary under the headline, which has a class of its own."""
    return not attribute(element, "class") and visible_text(element, 400).endswith(
        (".", "!", "?", "…")
    )


def _is_teaser(article: Element) -> bool:
    """A teaser for another article begins with a heading that links to it."""
    for tag in subtree(article, 15):
        if tag.tag in ("h1", "h2", "h3", "h4"):
            return any(map(leaves_page, filter(None, (*tag.select("a"), tag.closest("a")))))
    return False


def similarity(one: str, other: str) -> float:
    """Return the Dice coefficient of two lines' words, from 0 to 1, ignoring word endings."""
    left, right = ({word[:6] for word in words(line)} for line in (one, other))
    return 2 * len(left & right) / (len(left) + len(right)) if left and right else 0.0
