"""HTML's tokens as patterns over bytes, for cutting a page down before it is parsed.

Each runs to the end of the page rather than fail, so that nothing is scanned twice.
"""

import re

NAME_END = rb"(?=[\s/>])"
TAG_REST = NAME_END + rb"""(?:[^>=]++|=\s*+(?:"[^"]*+"?|'[^']*+'?)?)*+>?"""
COMMENT = rb"!(?=--)(?:[^-]++|-(?!-!?>))*+(?:--!?>)?"


def element(name: bytes, *, depth: int = 1) -> bytes:
    """What follows the "<" of an element, through its end tag. XHTML may close it at once."""
    inner = b"<%b|" % element(name, depth=depth - 1) if depth > 1 else b""
    contents = rb"(?:[^<]++|%b<(?!/%b[\s/>]))*+" % (inner, name)
    return rb"%b%b(?:[^<>]*+(?<=/)>|%b(?:<[^>]*+>?)?)" % (name, NAME_END, contents)


_RAW_TEXT = b"script style title textarea xmp iframe noembed noframes".split()
_ATTRIBUTE = rb"""[\s/]*+[^\s/>][^\s/>=]*+(?:\s*+=\s*+(?:"[^"]*+"?|'[^']*+'?|[^\s>]*+))?+"""
_CROWDED_TAG = re.compile(
    rb"((?:[^<]++|<(?:%b|%b|(?![a-z])|[^\s/>]++(?:%b){0,200}+[\s/]*+(?:>|\Z)))*+)(?:<[^\s/>]++%b)?"
    % (COMMENT, b"|".join(map(element, _RAW_TEXT)), _ATTRIBUTE, TAG_REST),
    re.IGNORECASE,
)
_TOO_SMALL_TO_HURT = 16_000


def without_crowded_tags(markup: bytes) -> bytes:
    """Drop tags with hundreds of attributes: libxml2's time grows with the square of the count."""
    if len(markup) < _TOO_SMALL_TO_HURT:
        return markup
    return b"".join(_CROWDED_TAG.findall(markup))
