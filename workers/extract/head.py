"""Finds where a page's head ends while its bytes are still arriving."""

import re

from unfurld.workers.extract.tokens import NAME_END

_RAW_TEXT = (b"script", b"style", b"title", b"noscript", b"template")
_ENDS = rb"/head|body|frameset"
# Stops before ">", or before a quoted value that has not all arrived.
_ATTRIBUTES = rb"""(?:[^>=]++|=\s{0,8}+(?:"[^"]*+"|'[^']*+'|(?=[^"'])))*+"""

# Text and whole tags of no interest, passed over in one call.
_DULL = re.compile(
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
    """Reads each byte about once, however the page is cut into chunks."""

    def __init__(self) -> None:
        self._at = 0
        self._in_tag = False
        self._closer: re.Pattern[bytes] | None = None  # Ends the comment, script or value.
        self._after_tag: re.Pattern[bytes] | None = None

    def find(self, body: bytes | bytearray) -> int | None:
        """Take all of the page so far. Return the offset of its `</head>` or `<body>`, if seen."""
        while True:
            if self._closer:
                if not (found := self._closer.search(body, self._at)):
                    self._at = max(self._at, len(body) - _LONGEST_CLOSER)
                    return None
                self._at, self._closer = found.end(), None
            elif self._in_tag:
                if not self._read_tag(body):
                    return None
            else:
                self._at = _end_of(_DULL, body, self._at).end()
                if not (found := _OPENING.match(body, self._at)):
                    return None
                if found["end"]:
                    return self._at
                self._at = found.end()
                if found["comment"]:
                    self._closer = _CLOSERS[b"!"]
                else:
                    self._in_tag = True
                    self._after_tag = _CLOSERS.get(bytes(found["raw"] or b"").lower())

    def _read_tag(self, body: bytes | bytearray) -> bool:
        found = _end_of(_IN_TAG, body, self._at)
        self._at = found.end()
        if found["closed"]:
            self._in_tag, self._closer = False, self._after_tag
        elif found["quote"]:
            self._closer = _CLOSERS[bytes(found["quote"])]
        return found.lastgroup is not None


def _end_of(pattern: re.Pattern[bytes], body: bytes | bytearray, start: int) -> re.Match[bytes]:
    found = pattern.match(body, start)
    assert found, "these patterns also match nothing at all"
    return found
