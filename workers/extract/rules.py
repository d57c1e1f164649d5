"""Fallback chains: a field tries its rules in order, because no one source is on every page."""

import logging
import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass

from unfurld.workers.extract.dom import (
    Element,
    visible_text,
)
from unfurld.workers.extract.page import Page
from unfurld.workers.extract.text import decode_entities

log = logging.getLogger(__name__)

# Text that was escaped twice has no bare angle bracket left, and does not speak of escaping.
_ABOUT_ESCAPING = re.compile(
    r"[<>]|\b(?:x?html|xml|(?:un)?escap\w+|entit(?:y|ies)|encod\w+|(?:less|greater).than)\b",
    re.IGNORECASE,
)


class Unusable(Exception):
    """A field's `clean` function raises this to reject a value, if the reason is worth showing."""

    def __init__(self, value: str, reason: str) -> None:
        self.value, self.reason = value, reason


@dataclass(frozen=True)
class Rule[PageT: Page, Raw]:
    name: str  # Records store this to explain a value. No decision may depend on it.
    find: Callable[[PageT], Iterable[Raw]]
    is_declared: bool = True  # Titles and images only: the page chose the value for its card.
    meta_keys: tuple[str, ...] = ()  # If given, the rule runs only on a page with one of these.
    properties: tuple[str, ...] = ()  # These microdata properties are a condition of the same kind.


@dataclass(frozen=True)
class Field[PageT: Page, Raw, Value]:
    name: str
    clean: Callable[[PageT, Raw], Value | None]  # It returns None or raises `Unusable` to reject.
    rules: tuple[Rule[PageT, Raw], ...]

    def read(self, page: PageT, winners: dict[str, str]) -> Value | None:
        """Return the best value, and record the name of its rule in `winners`."""
        if not (best := self.best(page)):
            return None
        winners[self.name] = best[0].name
        return best[1]

    def best(self, page: PageT) -> tuple[Rule[PageT, Raw], Value] | None:
        return next(self.matches(page), None)

    def matches(self, page: PageT) -> Iterator[tuple[Rule[PageT, Raw], Value]]:
        """Yield every usable value, best first. A rule that raises is logged and skipped."""
        lacks = page.meta.keys().isdisjoint
        for rule in self.rules:
            if rule.meta_keys and lacks(rule.meta_keys):
                continue
            if rule.properties and page.microdata.keys().isdisjoint(rule.properties):
                continue
            try:
                for raw in rule.find(page):
                    try:
                        value = self.clean(page, raw)
                    except Unusable as unusable:
                        page.reject(self.name, rule.name, unusable.value, unusable.reason)
                        continue
                    if value:
                        yield rule, value
            except Exception:
                log.exception("The %s rule %r failed", self.name, rule.name)


def try_read[PageT: Page, Value](
    read: Callable[[PageT], Value], page: PageT, default: Value
) -> Value:
    """Log any error and return the default, so that one failure does not lose the whole page."""
    try:
        return read(page)
    except Exception:
        log.exception("Could not read %s", read.__name__)
        return default


def meta(key: str, *, is_declared: bool = True) -> Rule[Page, str]:
    def find(page: Page) -> Iterable[str]:
        contents = page.meta[key]
        if len(contents) == 1 and "&" not in contents[0]:
            return contents
        return [_unescape_again(page, content) for content in contents[:20]]

    return Rule(key, find, is_declared, meta_keys=(key,))


def json_ld(*path: str) -> Rule[Page, str]:
    def find(page: Page) -> Iterator[str]:
        for node in page.json_ld.subjects:
            if path[0] in node:
                yield from page.json_ld.texts(node, *path)

    return Rule("json-ld:" + path[0], find)


def microdata(
    name: str, accept: Callable[[Page, Element], bool] = lambda page, tag: page.is_content(tag)
) -> Rule[Page, str]:
    def find(page: Page) -> Iterator[str]:
        for element in page.microdata[name.lower()][:20]:
            if accept(page, element):
                yield element.attr("content") or element.attr("datetime") or visible_text(element)

    return Rule("microdata:" + name, find, properties=(name.lower(),))


def _unescape_again(page: Page, content: str) -> str:
    """Undo a template's double escaping. An entity that `<title>` also shows is literal text."""
    content, keep = content[:10_000], page.title_tag
    if ("&lt;" in content or "&gt;" in content) and _ABOUT_ESCAPING.search(content):
        keep += "&lt;&gt;"
    return decode_entities(content, keep)
