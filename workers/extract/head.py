"""Scans a download incrementally for the end of `<head>`, so that the rest can be skipped."""

import re

from unfurld.workers.extract.prefilter import NAME_END

_RAW_TEXT = (b"script", b"style", b"title", b"noscript", b"template")
_ENDS = rb"/head|body|frameset"
# This stops before ">", or before a quoted value that has not fully arrived.
_ATTRIBUTES = rb"""(?:[^>=]++|=\s{0,8}+(?:"[^"]*+"|'[^']*+'|(?=[^"'])))*+"""

# This skips text and complete tags that cannot affect where the head ends.
_SKIPPABLE = re.compile(
    rb"(?:[^<]++|<(?=[^a-z/!])|<(?!!--|(?:%b|%b)%b)%b>)*+"
    % (_ENDS, b"|".join(_RAW_TEXT), NAME_END, _ATTRIBUTES),
    re.IGNORECASE,
)
_OPENING = re.compile(
    rb"<(?:(?P<comment>!)(?=--)|(?P<end>%b)%b|(?P<raw>%b)%b|(?=.{10}))"
    % (_ENDS, NAME_END, b"|".join(_RAW_TEXT), NAME_END),
    re.IGNORECASE | re.DOTALL,
)
_IN_TAG = re.compile(_ATTRIBUTES + rb"""(?:(?P<closed>>)|=\s{0,8}+(?P<quote>["']))?""")
_CLOSERS = {name: re.compile(b"</" + name + NAME_END, re.IGNORECASE) for name in _RAW_TEXT} | {
    b"!": re.compile(rb"--!?>"),
    b'"': re.compile(rb'"'),
    b"'": re.compile(rb"'"),
}
_LONGEST_CLOSER = len(b"</noscript>")


class HeadFinder:
    """Keeps its position between calls, so that each byte is scanned only about once."""

    def __init__(self) -> None:
        self._offset = 0
        self._in_tag = False
        self._closer: re.Pattern[bytes] | None = None  # It ends a comment, script or value.
        self._after_tag: re.Pattern[bytes] | None = None

    def find(self, body: bytes | bytearray) -> int | None:
        """Take all of the page so far. Return the offset of its `</head>` or `<body>`, if seen."""
        while True:
            if self._closer:
                if not (match := self._closer.search(body, self._offset)):
                    self._offset = max(self._offset, len(body) - _LONGEST_CLOSER)
                    return None
                self._offset, self._closer = match.end(), None
            elif self._in_tag:
                if not self._read_tag(body):
                    return None
            else:
                self._offset = _must_match(_SKIPPABLE, body, self._offset).end()
                if not (match := _OPENING.match(body, self._offset)):
                    return None
                if match["end"]:
                    return self._offset
                self._offset = match.end()
                if match["comment"]:
                    self._closer = _CLOSERS[b"!"]
                else:
                    self._in_tag = True
                    self._after_tag = _CLOSERS.get(bytes(match["raw"] or b"").lower())

    def _read_tag(self, body: bytes | bytearray) -> bool:
        match = _must_match(_IN_TAG, body, self._offset)
        self._offset = match.end()
        if match["closed"]:
            self._in_tag, self._closer = False, self._after_tag
        elif match["quote"]:
            self._closer = _CLOSERS[bytes(match["quote"])]
        return match.lastgroup is not None


def _must_match(pattern: re.Pattern[bytes], body: bytes | bytearray, start: int) -> re.Match[bytes]:
    match = pattern.match(body, start)
    assert match, "these patterns also match the empty string"
    return match
