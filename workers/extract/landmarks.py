"""The visible headline of an article, and the short lines around it: bylines and dates."""

import re
from collections.abc import Iterator
from functools import cached_property
from itertools import islice

from unfurld.workers.extract.page import Element, Page, names_of, shown_text, stands_aside
from unfurld.workers.extract.text import words
from unfurld.workers.extract.titles import TITLE, headings, without_site

_LONGEST_LINE = 160
_LINES_BEFORE, _LINES_AFTER = 6, 25
_MAX_ELEMENTS = 30_000


class WholePage(Page):
    """A page that was parsed in full, so that what it shows can be trusted to be all there."""

    @cached_property
    def elements(self) -> list[Element]:
        return list(islice(self.root.iter("*"), _MAX_ELEMENTS))

    @cached_property
    def names(self) -> list[str]:
        """The class and id of each element."""
        return list(map(names_of, self.elements))

    @cached_property
    def title(self) -> str:
        return TITLE.read(self, {}) or ""

    @cached_property
    def headline(self) -> Element | None:
        """The heading that is most like a declared title, or else the first `h1`."""
        titles = {self.title, without_site(self, self.title_tag)}
        best, best_score = None, 0.0
        for element, text in (*headings(self, "h1"), *headings(self, "h2", "h3")):
            alike = max(likeness(text, title) for title in titles)
            if element.tag == "h1":
                score = max(alike, 0.2) + (0 if self.is_aside(element) else 0.25)
            else:
                score = alike if alike > 0.6 else 0
            if score > best_score:
                best, best_score = element, score
        return best

    @cached_property
    def headline_place(self) -> int:
        try:
            return self.elements.index(self.headline) if self.headline is not None else 0
        except ValueError:
            return 0

    def named(self, pattern: re.Pattern[str]) -> Iterator[Element]:
        """Elements of the page's own matter with such a class or id, nearest the headline first."""
        start = self.headline_place
        places = [place for place, names in enumerate(self.names) if pattern.search(names)]
        places.sort(key=lambda place: place - start if place >= start else (start - place) * 4)
        elements = (self.elements[place] for place in places[:60])
        return (element for element in elements if self.is_own(element))

    def is_own(self, element: Element) -> bool:
        """Does it belong to this article, and not to a menu, a comment or a teaser for another?"""
        if self.is_aside(element) and not self._beside_headline(element):
            return False
        article = next(element.iterancestors("article"), None)
        if article is None or self.headline is None or article in self._around_headline:
            return True
        return not any(
            link.getparent().tag in ("h2", "h3", "h4") or link.find(".//h3") is not None
            for link in islice(article.iter("a"), 4)
        )

    @cached_property
    def lines_near_headline(self) -> list[tuple[Element, str]]:
        if self.headline is None:
            return []
        start = self.headline_place
        after = self._lines(self.elements[start + 1 : start + 150], _LINES_AFTER)
        before = self._lines(self.elements[max(0, start - 30) : start][::-1], _LINES_BEFORE)
        return [*after[:8], *before, *after[8:]]

    def _lines(self, elements: list[Element], most: int) -> list[tuple[Element, str]]:
        lines = []
        for element in elements:
            has_text = (element.text or "").strip() or any(
                (child.tail or "").strip() for child in islice(element, 10)
            )
            if has_text and element.tag not in ("script", "style") and self.is_own(element):
                text = shown_text(element, _LONGEST_LINE + 20)
                if len(text) <= _LONGEST_LINE and element not in self._around_headline:
                    lines.append((element, text))
                else:
                    most -= 5  # The text has begun.
                if len(lines) >= most:
                    break
        return lines

    @cached_property
    def _around_headline(self) -> set[Element]:
        return set() if self.headline is None else set(self.headline.iterancestors())

    def _beside_headline(self, element: Element) -> bool:
        """A wrapper that holds the headline too is no sidebar, whatever it is called."""
        for node in islice((element, *element.iterancestors()), 30):
            if node in self._around_headline:
                return True
            if stands_aside(node) and not _is_margin_of_article(node):
                return False
        return False


def _is_margin_of_article(element: Element) -> bool:
    """Bylines often stand in an article's own side column, or in a bar of sharing buttons."""
    names = names_of(element)
    return (
        ("author" in names or "byline" in names)
        and "comment" not in names
        and "widget" not in names
    )


def likeness(one: str, other: str) -> float:
    """The share of their words that two lines have in common, from 0 to 1."""
    ours, theirs = set(words(one)), set(words(other))
    return 2 * len(ours & theirs) / (len(ours) + len(theirs)) if ours and theirs else 0.0
