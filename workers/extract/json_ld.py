"""Parses JSON-LD leniently and flattens it, because every site nests its nodes differently."""

import json
import re
from collections.abc import Iterable, Iterator
from functools import cached_property
from html import unescape
from typing import Any

import msgspec

from unfurld.workers.extract.text import decode_entities

Node = dict[str, Any]

_MAX_NODES = 300
_MAX_VALUES = 50
_REFERENCE_KEYS = frozenset(("@id", "@type"))
# Templates leave invalid JSON: CDATA markers, trailing commas, escaped apostrophes and comments.
_INVALID_JSON = re.compile(r"<!\[CDATA\[|,(?=\s*+[]}])|\\(?=')|^[ \t]*+//[^\n{]*+$", re.MULTILINE)
_ARTICLE_TYPES = ("article", "posting", "report", "recipe", "review", "blogpost", "howto")
# These are schema.org's creative works and products, which a page can be about.
_WORKS = frozenset(
    "videoobject audioobject podcastepisode episode movie book product productgroup course dataset"
    " creativework softwareapplication musicrecording musicalbum question".split()
)


class JsonLd:
    def __init__(self, scripts: Iterable[str]) -> None:
        nodes = [node for script in scripts for node in _as_nodes(_parse(script))][:_MAX_NODES]
        for node in nodes:  # The list grows as we iterate, so deep nesting needs no recursion.
            if ("@graph" in node or "mainEntity" in node) and len(nodes) < _MAX_NODES:
                nodes += _as_nodes(node.get("@graph")) + _as_nodes(node.get("mainEntity"))
        self._typed = [(kind, node) for node in nodes for kind in _types(node)]
        self._nodes, self._by_id = nodes, _by_id(nodes)
        self.articles: list[Node] = []
        pages, works, is_reviewed = [], [], False
        for kind, node in self._typed:
            if kind.endswith(_ARTICLE_TYPES):
                self.articles.append(node)
            elif kind.endswith("page"):
                pages.append(node)
            elif kind in _WORKS or kind.endswith("event"):
                works.append(node)
            is_reviewed |= kind.endswith(("product", "business", "restaurant"))
        if is_reviewed:  # The page is about the product or the place, and not about its reviews.
            self.articles = [node for node in self.articles if "review" not in _types(node)]
        # These nodes may describe the page. They are ordered from most to least likely.
        self.subjects = self.articles + pages + works

    def of_type(self, *suffixes: str) -> list[Node]:
        return [node for kind, node in self._typed if kind.endswith(suffixes)]

    def values(self, node: Node, key: str) -> Iterator[Any]:
        """Yield each value of a property, resolving `@id` references to other nodes."""
        if (value := node.get(key)) is None:
            return
        for item in value[:_MAX_VALUES] if isinstance(value, list) else (value,):
            reference = item.get("@id") if isinstance(item, dict) else item
            target = isinstance(reference, str) and self._by_id.get(reference)
            if not target and isinstance(reference, str) and _is_reference(item):
                target = self._nested_by_id.get(reference)
            if target:
                yield target | item if isinstance(item, dict) else target
            elif item is not None:
                yield item

    def texts(self, node: Node, key: str, *path: str) -> Iterator[str]:
        """Yield the strings at a property path. A string in place of a node ends the path."""
        for value in self.values(node, key) if key in node else ():
            if isinstance(value, str):
                yield decode_entities(value[:10_000])
            elif isinstance(value, dict):
                yield from self.texts(value, *path) if path else _literal(value)
            elif isinstance(value, int | float) and not isinstance(value, bool):
                yield str(value)

    def text(self, node: Node, key: str, *path: str) -> str | None:
        value = node.get(key)
        if isinstance(value, str) and value not in self._by_id:  # This is the usual case.
            return decode_entities(value[:10_000])
        return None if value is None else next(self.texts(node, key, *path), None)

    @cached_property
    def _nested_by_id(self) -> dict[str, Node]:
        """A node may be defined inside another node, and referred to by its id elsewhere."""
        values = (value for node in self._nodes for value in node.values())
        return _by_id([child for value in values for child in _as_nodes(value)])


def _by_id(nodes: list[Node]) -> dict[str, Node]:
    return {
        node["@id"]: node
        for node in reversed(nodes)
        if isinstance(node.get("@id"), str) and not _is_reference(node)
    }


def _is_reference(item: Any) -> bool:
    return isinstance(item, dict) and item.keys() <= _REFERENCE_KEYS


def _parse(script: str) -> Any:
    try:
        return msgspec.json.decode(script)
    except ValueError, RecursionError:
        pass
    if '"' not in script:  # A template escaped all of it as HTML.
        script = unescape(script)
    script = _INVALID_JSON.sub("", script)
    start = min((index for index in map(script.find, "{[") if index >= 0), default=0)
    try:
        return json.JSONDecoder(strict=False).raw_decode(script, start)[0]
    except ValueError, RecursionError:
        return None


def _as_nodes(value: Any) -> list[Node]:
    if isinstance(value, dict):
        return [value]
    items = value[:_MAX_NODES] if isinstance(value, list) else []
    if len(items) == 1 and isinstance(items[0], list):  # A template wrapped the list twice.
        items = items[0][:_MAX_NODES]
    return [item for item in items if isinstance(item, dict)]


def _literal(node: Node) -> list[str]:
    return [node["@value"]] if isinstance(node.get("@value"), str) else []


def _types(node: Node) -> list[str]:
    kinds = node.get("@type")
    if isinstance(kinds, str) and kinds.isalpha():  # It has no prefix to remove.
        return [kinds.lower()]
    kinds = kinds[:5] if isinstance(kinds, list) else [kinds]
    return [
        kind.rpartition("/")[2].rpartition(":")[2].lower()
        for kind in kinds
        if isinstance(kind, str)
    ]
