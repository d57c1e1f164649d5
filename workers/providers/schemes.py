"""Finding the oEmbed scheme that covers a URL, in time that does not grow with their number."""

from collections import defaultdict
from collections.abc import Iterable
from typing import Generic, NamedTuple, TypeVar

Value = TypeVar("Value")


class _Scheme(NamedTuple):
    rank: int
    host: list[str]  # The literal pieces between wildcards.
    path: list[str]


class SchemeIndex(Generic[Value]):
    """The earliest scheme wins. http and https are one, as are a host and its `www.`."""

    def __init__(self, schemes: Iterable[tuple[str, Value]]) -> None:
        self._values: list[Value] = []
        self._by_domain: dict[str, list[_Scheme]] = defaultdict(list)
        for scheme, value in schemes:
            host, path = _split(scheme)
            # `*.example.com` covers example.com too.
            for spelling in {host, host.removeprefix("*.")}:
                domain = (
                    spelling.rpartition("*")[2].partition(".")[2] if "*" in spelling else spelling
                )
                entry = _Scheme(len(self._values), spelling.split("*"), path.split("*"))
                self._by_domain[domain].append(entry)
            self._values.append(value)
        self._most_labels = max((domain.count(".") + 1 for domain in self._by_domain), default=0)

    def find(self, url: str) -> Value | None:
        host, path = _split(url)
        labels = host.rsplit(".", self._most_labels)
        ranks = [
            scheme.rank
            for first in range(len(labels) + 1)
            for scheme in self._by_domain.get(".".join(labels[first:]), ())
            if _fits(scheme.host, host) and _fits(scheme.path, path)
        ]
        return self._values[min(ranks)] if ranks else None


def _split(url: str) -> tuple[str, str]:
    host, _, path = url.partition("://")[2].partition("/")
    return host.lower().removeprefix("www."), path


def _fits(pieces: list[str], text: str) -> bool:
    """Match a glob in one pass, where a regular expression would backtrack."""
    if len(pieces) == 1:
        return text == pieces[0]
    first, *middle, last = pieces
    position, end = len(first), len(text) - len(last)
    if position > end or not (text.startswith(first) and text.endswith(last)):
        return False
    for piece in middle:
        position = text.find(piece, position, end)
        if position < 0:
            return False
        position += len(piece)
    return True
