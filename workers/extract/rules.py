"""Fallback chains: a field tries its rules in order, because no one source is on every page."""

import logging
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import Generic, TypeVar

from unfurld.workers.extract.page import Element, Page, visible_text
from unfurld.workers.extract.text import decode_entities

log = logging.getLogger(__name__)

PageT = TypeVar("PageT", bound=Page, contravariant=True)
Raw = TypeVar("Raw")
Value = TypeVar("Value")


@dataclass(frozen=True)
class Rule(Generic[PageT, Raw]):
    name: str  # Records store this to explain a value. No decision may depend on it.
    find: Callable[[PageT], Iterable[Raw]]
    is_declared: bool = True  # Titles and images only: the page chose the value for its card.
    lists_fallbacks: bool = False  # Images only: each value is a fallback for the one before it.


@dataclass(frozen=True)
class Field(Generic[PageT, Raw, Value]):
    name: str
    clean: Callable[[PageT, Raw], Value | None]  # It returns None to reject a value.
    rules: tuple[Rule[PageT, Raw], ...]

    def read(self, page: PageT, winners: dict[str, str]) -> Value | None:
        """Return the best value, and record the name of its rule in `winners`."""
        for rule, value in self.matches(page):
            winners[self.name] = rule.name
            return value
        return None

    def matches(self, page: PageT) -> Iterator[tuple[Rule[PageT, Raw], Value]]:
        """Yield every usable value, best first. A rule that raises is logged and skipped."""
        for rule in self.rules:
            try:
                for raw in rule.find(page):
                    if value := self.clean(page, raw):
                        yield rule, value
            except Exception:
                log.exception("The %s rule %r failed", self.name, rule.name)


def try_read(read: Callable[[PageT], Value], page: PageT, default: Value) -> Value:
    """Log any error and return the default, so that one failure does not lose the whole page."""
    try:
        return read(page)
    except Exception:
        log.exception("Could not read %s", read.__name__)
        return default


def meta(key: str, *, is_declared: bool = True) -> Rule[Page, str]:
    def find(page: Page) -> Iterable[str]:
        contents = page.meta.get(key)
        return [_unescape_again(page, content) for content in contents[:20]] if contents else ()

    return Rule(key, find, is_declared)


def json_ld(*path: str) -> Rule[Page, str]:
    def find(page: Page) -> Iterator[str]:
        for node in page.json_ld.subjects:
            yield from page.json_ld.texts(node, *path)

    return Rule("json-ld:" + path[0], find)


def microdata(
    name: str, accept: Callable[[Page, Element], bool] = lambda page, tag: page.is_content(tag)
) -> Rule[Page, str]:
    def find(page: Page) -> Iterator[str]:
        for element in page.microdata.get(name.lower(), [])[:20]:
            if accept(page, element):
                yield element.get("content") or element.get("datetime") or visible_text(element)

    return Rule("microdata:" + name, find)


def _unescape_again(page: Page, content: str) -> str:
    """Undo a template's double escaping. An entity that `<title>` also shows is literal text."""
    if "&" not in content:
        return content
    return decode_entities(content[:10_000], keep=f"&lt;&gt;{page.title_tag}")
