"""The visible headline of an article, and the short lines around it: bylines and dates."""

import re
from collections.abc import Iterator
from functools import cached_property
from itertools import islice

from unfurld.workers.extract.page import Element, Page, names_of, shown_text, stands_aside
from unfurld.workers.extract.text import words
from unfurld.workers.extract.titles import TITLE, headings, without_site

MAX_ELEMENTS = 60_000
_GUESS = 0.45  # The score of an `h1` that has nothing in common with the title.
_LONGEST_LINE = 160
_LINES_BEFORE, _LINES_AFTER = 6, 25
_NOT_LINES = ("script", "style", "title", "option")
_NEVER_OURS = re.compile(r"(?<!\S)(?:comment|kommentar)|related|widget(?!\S)|recent|popular")
_OWN_MARGIN = re.compile(r"author|byline|(?:article|entry|post)[-_]+footer")


class WholePage(Page):
    """A page that was parsed in full, so that what it shows can be trusted to be all there."""

    @cached_property
    def elements(self) -> list[Element]:
        return list(islice(self.root.iter("*"), MAX_ELEMENTS))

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
        for element, text in (*headings(self, "h1"), *headings(self, "h2", "h3", "h4")):
            alike = max(likeness(text, title) for title in titles)
            if element.tag == "h1":
                score = max(alike, 0.2) + (0 if self.is_aside(element) else 0.25)
            else:
                score = alike if alike > 0.6 else 0
            if score > best_score:
                best, best_score = element, score
            if best_score > 1:
                break
        return best if best_score > _GUESS else next(self._spelling_out(titles), best)

    def _spelling_out(self, titles: set[str]) -> Iterator[Element]:
        """Older pages set their headline in bold, or in a cell or a `div` of its own."""
        for element in self.tags("div", "p", "span", "b", "strong", "td", "font"):
            text = (element.text or "").strip()
            if len(text) > 10 and text in titles and not self.is_aside(element):
                yield element

    @cached_property
    def headline_place(self) -> int:
        return next((at for at, tag in enumerate(self.elements) if tag is self.headline), 0)

    def named(self, pattern: re.Pattern[str]) -> Iterator[Element]:
        """Elements of the page's own matter with such a class or id, nearest the headline first."""
        start = self.headline_place
        first = max(0, start - 60)
        places = [at for at, names in enumerate(self.names[first:], first) if pattern.search(names)]
        places.sort(key=lambda at: at - start if at >= start else (start - at) * 4)
        return filter(self.is_own, (self.elements[at] for at in places[:60]))

    def is_own(self, element: Element) -> bool:
        """Does it belong to this article, and not to a menu, a comment or a teaser for another?"""
        for node in (element, *islice(element.iterancestors(), 60)):
            if node in self._around_headline:
                return True  # Whatever holds the headline too is no sidebar, whatever its name.
            if node not in self._foreign:
                self._foreign[node] = self._is_foreign(node)
            if self._foreign[node]:
                return False
        return True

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
            if has_text and element.tag not in _NOT_LINES and self.is_own(element):
                text = shown_text(element, _LONGEST_LINE + 20)
                if len(text) <= _LONGEST_LINE and element not in self._around_headline:
                    lines.append((element, text))
                else:
                    most -= 5  # The text has begun.
                if len(lines) >= most:
                    break
        return lines

    def _is_foreign(self, element: Element) -> bool:
        if element.tag == "header":  # The site's masthead may show today's date.
            return self.headline is not None and element.getparent() in self._outermost
        if element.tag in ("blockquote", "figcaption"):
            return True
        if element.tag == "article":
            return self.headline is not None and _is_teaser(element)
        if not stands_aside(element):
            return False
        names = names_of(element)
        if element.tag == "nav" or _NEVER_OURS.search(names):
            return True
        # Bylines stand in side columns and sharing bars too, if those come before the text.
        is_margin = element in self._before_text and element.tag != "footer"
        return not (_OWN_MARGIN.search(names) or (is_margin and not _has_heading(element)))

    @cached_property
    def _foreign(self) -> dict[Element, bool]:
        return {}

    @cached_property
    def _around_headline(self) -> set[Element]:
        return set() if self.headline is None else set(self.headline.iterancestors())

    @cached_property
    def _outermost(self) -> set[Element]:
        return set(self.root.iterchildren("body"))

    @cached_property
    def _before_text(self) -> set[Element]:
        """The elements from just above the headline to the second paragraph under it."""
        start = self.headline_place
        zone = self.elements[max(0, start - 6) : start + 40] if start else []
        sentences = [at for at, tag in enumerate(zone) if tag.tag == "p" and _is_prose(tag)]
        return set(zone[: sentences[0]] if sentences else zone)


def _is_prose(paragraph: Element) -> bool:
    """A paragraph of the text. A summary under the headline has a class of its own."""
    return not paragraph.get("class") and shown_text(paragraph, 400).endswith((".", "!", "?", "…"))


def _has_heading(element: Element) -> bool:
    return next(element.iter("h2", "h3", "h4"), None) is not None


def _is_teaser(article: Element) -> bool:
    """Does it begin with a heading that leads to another page?"""
    for tag in islice(article.iter("*"), 15):
        if tag.tag in ("h1", "h2", "h3", "h4"):
            links = (*tag.iter("a"), *islice(tag.iterancestors("a"), 1))
            return any(not link.get("href", "#").startswith("#") for link in links)
    return False


def likeness(one: str, other: str) -> float:
    """The share of their words that two lines have in common, from 0 to 1. Endings are ignored."""
    ours, theirs = ({word[:6] for word in words(line)} for line in (one, other))
    return 2 * len(ours & theirs) / (len(ours) + len(theirs)) if ours and theirs else 0.0
