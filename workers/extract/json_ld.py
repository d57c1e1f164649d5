"""A page's JSON-LD, flattened into the nodes that describe the page itself."""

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
# What templates leave: CDATA markers, spare commas, escaped apostrophes and lines of comment.
_LITTER = re.compile(r"<!\[CDATA\[|,(?=\s*+[]}])|\\(?=')|^[ \t]*+//[^\n{]*+$", re.MULTILINE)
_ARTICLES = ("article", "posting", "report", "recipe", "review", "blogpost", "howto")
_WORKS = frozenset(
    "videoobject audioobject podcastepisode episode movie book product productgroup course dataset"
    " creativework softwareapplication musicrecording musicalbum question".split()
)


class LinkedData:
    def __init__(self, scripts: Iterable[str]) -> None:
        nodes = [node for script in scripts for node in _listed(_parse(script))][:_MAX_NODES]
        for node in nodes:  # Grows as it is walked, so deep nesting needs no recursion.
            if len(nodes) < _MAX_NODES:
                nodes += _listed(node.get("@graph")) + _listed(node.get("mainEntity"))
        self._typed = [(kind, node) for node in nodes for kind in _types(node)]
        self._nodes, self._by_id = nodes, _by_id(nodes)
        # An article speaks for the page before the page does, and the page before what it shows.
        self.articles = self.of_type(*_ARTICLES)
        if self.of_type("product", "business", "restaurant"):  # Its reviews are not the page.
            self.articles = [node for node in self.articles if "review" not in _types(node)]
        self.subjects = [
            *self.articles,
            *self.of_type("page"),
            *(node for kind, node in self._typed if kind in _WORKS or kind.endswith("event")),
        ]

    def of_type(self, *endings: str) -> list[Node]:
        return [node for kind, node in self._typed if kind.endswith(endings)]

    def values(self, node: Node, key: str) -> Iterator[Any]:
        """Each value of a property, with references to other nodes followed."""
        value = node.get(key)
        for item in value[:_MAX_VALUES] if isinstance(value, list) else (value,):
            reference = item.get("@id") if isinstance(item, dict) else item
            named = isinstance(reference, str) and self._by_id.get(reference)
            if not named and isinstance(reference, str) and _is_reference(item):
                named = self._nested_by_id.get(reference)
            if named:
                yield named | item if isinstance(item, dict) else named
            elif item is not None:
                yield item

    def texts(self, node: Node, key: str, *deeper: str) -> Iterator[str]:
        """The strings at a path of properties. A string met on the way stands for its node."""
        for value in self.values(node, key):
            if isinstance(value, str):
                yield decode_entities(value[:10_000])
            elif isinstance(value, dict):
                yield from self.texts(value, *deeper) if deeper else _literal(value)
            elif isinstance(value, int | float) and not isinstance(value, bool):
                yield str(value)

    def text(self, node: Node, key: str, *deeper: str) -> str | None:
        return next(self.texts(node, key, *deeper), None)

    @cached_property
    def _nested_by_id(self) -> dict[str, Node]:
        """A node may be spelled out where it is first used, and only referred to after that."""
        values = (value for node in self._nodes for value in node.values())
        return _by_id([child for value in values for child in _listed(value)])


def _by_id(nodes: list[Node]) -> dict[str, Node]:
    return {
        node["@id"]: node
        for node in reversed(nodes)
        if isinstance(node.get("@id"), str) and not _is_reference(node)
    }


def _is_reference(item: Any) -> bool:
    return isinstance(item, dict) and item.keys() <= {"@id", "@type"}


def _parse(script: str) -> Any:
    try:
        return msgspec.json.decode(script)
    except (ValueError, RecursionError):
        pass
    if '"' not in script:  # A template escaped all of it as HTML.
        script = unescape(script)
    script = _LITTER.sub("", script)
    start = min((at for at in map(script.find, "{[") if at >= 0), default=0)
    try:
        return json.JSONDecoder(strict=False).raw_decode(script, start)[0]
    except (ValueError, RecursionError):
        return None


def _listed(value: Any) -> list[Node]:
    items = value[:_MAX_NODES] if isinstance(value, list) else [value]
    if len(items) == 1 and isinstance(items[0], list):  # A template wrapped a list in its own.
        items = items[0][:_MAX_NODES]
    return [item for item in items if isinstance(item, dict)]


def _literal(node: Node) -> list[str]:
    return [node["@value"]] if isinstance(node.get("@value"), str) else []


def _types(node: Node) -> list[str]:
    kinds = node.get("@type")
    kinds = kinds[:5] if isinstance(kinds, list) else [kinds]
    return [
        kind.rpartition("/")[2].rpartition(":")[2].lower()
        for kind in kinds
        if isinstance(kind, str)
    ]
