"""A field is an ordered list of rules, best first, and one cleaner."""

import logging
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import Generic, NamedTuple, TypeVar

from unfurld.workers.extract.page import Element, Page, shown_text
from unfurld.workers.extract.text import decode_entities

log = logging.getLogger(__name__)

Source = TypeVar("Source", bound=Page, contravariant=True)
Raw = TypeVar("Raw")
Value = TypeVar("Value")


class Rule(NamedTuple, Generic[Source, Raw]):
    name: str
    find: Callable[[Source], Iterable[Raw]]


@dataclass(frozen=True)
class Field(Generic[Source, Raw, Value]):
    name: str
    clean: Callable[[Source, Raw], Value | None]  # None turns a value down.
    rules: tuple[Rule[Source, Raw], ...]

    def read(self, page: Source, winners: dict[str, str]) -> Value | None:
        """Return the best value, and note in `winners` which rule gave it."""
        for rule, value in self.offers(page):
            winners[self.name] = rule
            return value
        return None

    def followed_by(self, *rules: Rule[Source, Raw]) -> "Field[Source, Raw, Value]":
        return Field(self.name, self.clean, self.rules + rules)

    def offers(self, page: Source) -> Iterator[tuple[str, Value]]:
        """Every usable value, best first. A rule that fails yields to the next."""
        for name, find in self.rules:
            try:
                for raw in find(page):
                    if value := self.clean(page, raw):
                        yield name, value
            except Exception:
                log.exception("The %s rule %r failed", self.name, name)


def attempt(read: Callable[[Source], Value], page: Source, otherwise: Value) -> Value:
    """Read something that has one source. If that fails, the rest of the page is still read."""
    try:
        return read(page)
    except Exception:
        log.exception("Could not read %s", read.__name__)
        return otherwise


def meta(key: str) -> Rule[Page, str]:
    def find(page: Page) -> Iterable[str]:
        contents = page.meta.get(key)
        return [_unescape_again(page, content) for content in contents[:20]] if contents else ()

    return Rule(key, find)


def json_ld(*path: str) -> Rule[Page, str]:
    def find(page: Page) -> Iterator[str]:
        for node in page.linked_data.subjects:
            yield from page.linked_data.texts(node, *path)

    return Rule("json-ld:" + path[0], find)


def microdata(
    name: str, belongs: Callable[[Page, Element], bool] = lambda page, tag: page.is_own(tag)
) -> Rule[Page, str]:
    def find(page: Page) -> Iterator[str]:
        for element in page.items.get(name.lower(), [])[:20]:
            if belongs(page, element):
                yield element.get("content") or element.get("datetime") or shown_text(element)

    return Rule("microdata:" + name, find)


def _unescape_again(page: Page, content: str) -> str:
    """Templates often escape a tag twice. An entity that the tab also shows is meant as text."""
    if "&" not in content:
        return content
    return decode_entities(content[:10_000], but=f"&lt;&gt;{page.title_tag}")
