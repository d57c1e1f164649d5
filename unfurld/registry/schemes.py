"""Indexes oEmbed URL schemes by domain, so that a look-up does not have to try them all."""

from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple


class _Scheme(NamedTuple):
    rank: int
    host: list[str]  # The host and the path are each split at their wildcards.
    path: list[str]


class SchemeIndex[Value]:
    """The first matching scheme wins. The protocol and a leading `www.` are ignored."""

    def __init__(self, schemes: Iterable[tuple[str, Value]]) -> None:
        self._values: list[Value] = []
        self._by_domain: dict[str, list[_Scheme]] = defaultdict(list)
        for scheme, value in schemes:
            host, path = _split(scheme)
            # `*.example.com` covers example.com too.
            for pattern in {host, host.removeprefix("*.")}:
                _, wildcard, suffix = pattern.rpartition("*")
                domain = suffix.partition(".")[2] if wildcard else suffix
                entry = _Scheme(len(self._values), pattern.split("*"), path.split("*"))
                self._by_domain[domain].append(entry)
            self._values.append(value)
        self._max_labels = max((domain.count(".") + 1 for domain in self._by_domain), default=0)

    def find(self, url: str) -> Value | None:
        host, path = _split(url)
        labels = host.rsplit(".", self._max_labels)
        ranks = [
            scheme.rank
            for first in range(len(labels) + 1)
            for scheme in self._by_domain.get(".".join(labels[first:]), ())
            if _glob_matches(scheme.host, host) and _glob_matches(scheme.path, path)
        ]
        return self._values[min(ranks)] if ranks else None


def _split(url: str) -> tuple[str, str]:
    host, _, path = url.partition("://")[2].partition("/")
    return host.lower().removeprefix("www."), path


def _glob_matches(pieces: list[str], text: str) -> bool:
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
