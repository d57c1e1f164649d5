"""Finds the URL to which a page's script navigates as soon as the page loads.

No script is run. Only a literal URL counts.
"""

import math
import re
from collections.abc import Iterator
from typing import NamedTuple

from unfurld.workers.extract.body_kinds.shells import is_javascript
from unfurld.workers.extract.dom import attribute
from unfurld.workers.extract.links import MAX_DELAY_SECONDS
from unfurld.workers.extract.page import Page

_MAX_SCRIPTS, _MAX_SCRIPT_CHARS, _MAX_MATCHES = 20, 5000, 5
# The closing quote is optional, so that a string that never ends is scanned only once.
_STRING = r""""(?:[^"\\\n]|\\.)*"?|'(?:[^'\\\n]|\\.)*'?|`[^`]*+`?"""
_STRING_OR_COMMENT = re.compile(rf"(?P<string>{_STRING})|//[^\n]*|/\*[\s\S]*?(?:\*/|\Z)|<!--")
_CODE_IN_STRING = re.compile(r"""(setTimeout\(\s*+)(["'])(.{1,2000}?)\2""")
_NAVIGATION = re.compile(
    r"(?<![\w$.])(?<!var |let )(?<!const )(?:(?:window|document|self|top|parent)\.){0,2}location"
    r"(?:(?:\.href)?\s*+=(?!=)|\.(?:replace|assign)\s*+\()\s*+"
    rf"(?P<value>{_STRING}|[\w$]++)"
    # The URL may be followed by the present query or fragment, but not by anything computed.
    r"(?=(?:\s*+\+\s*+(?:\w++\.)?location\.(?:hash|search)){0,2}[ \t]*+(?:[;,)}\r\n]|\Z))"
)
_ESCAPE = re.compile(r"\\(?:u([0-9a-fA-F]{4})|x([0-9a-fA-F]{2})|(.))")
_CONDITION = re.compile(r"\b(?:if|else|case|catch|for|while|switch)\b|\?|&&|\|\|")
_FUNCTION = re.compile(r"\bfunction\b|=>")
_FUNCTION_NAME = re.compile(
    r"\bfunction\s++([\w$]++)|\b(?:var|let|const)\s++([\w$]++)\s*+=\s*+(?:function|\()"
)
_LOAD_HANDLER = re.compile(
    r"""(?:setTimeout\s*+\(|\bonload\s*+=|["'](?:load|DOMContentLoaded)["']\s*+,|\.ready\s*+\("""
    r"|(?:\$|jQuery)\(|(?:^|\n)\s*+[(!])\s*+(?:function\s*+[\w$]*+\s*+\([^()]*+\)|\(\w*+\)\s*+=>)?"
    r"\s*+$"
)
_COUNTDOWN = re.compile(r"setInterval\(\s*+(?:function\s*+\(\)|\(\)\s*+=>)\s*+$")
_DELAY = re.compile(r",\s*+(\d[\de\s*]{0,30}+)\)")
_NUMBER = re.compile(r"\d++(?:e\d)?")


class Navigation(NamedTuple):
    reference: str
    is_certain: bool  # It happens on load, with no condition or click before it.


def script_navigations(page: Page) -> Iterator[Navigation]:
    """Yield each literal reference that the page's inline scripts may navigate to."""
    if b"location" not in page.document.body:
        return
    scripts = [tag.text for tag in page.find_all("script")[:_MAX_SCRIPTS] if is_javascript(tag)]
    if page.body is not None:
        scripts.append(attribute(page.body, "onload"))
    source = "\n;".join(code for code in scripts if len(code) < _MAX_SCRIPT_CHARS)
    source = _CODE_IN_STRING.sub(r"\1function(){\3}", source[: 2 * _MAX_SCRIPT_CHARS])
    code = _STRING_OR_COMMENT.sub(_blank, source)
    for match in list(_NAVIGATION.finditer(code))[:_MAX_MATCHES]:
        if span := _literal_span(code, match):
            reference = source[span[0] + 1 : span[1] - 1]
            if "${" not in reference:
                is_certain = _runs_on_load(code, match.start())
                yield Navigation(_ESCAPE.sub(_unescape, reference), is_certain)


def _blank(match: re.Match[str]) -> str:
    """Hide the punctuation of a string or a comment, and keep every offset as it is."""
    if not (string := match["string"]):
        return " " * len(match[0])
    return string[0] + re.sub(r"\W", "_", string[1:-1]) + string[1:][-1:]


def _literal_span(code: str, navigation: re.Match[str]) -> tuple[int, int] | None:
    """Find the string that is navigated to. It may be in a variable that is assigned only once."""
    value = navigation["value"]
    if value[0] in "\"'`":
        return navigation.span("value")
    assignment = rf"(?<![\w$.]){re.escape(value)}\s*+\+?=(?!=)\s*+(?:({_STRING})\s*?[;,\n])?"
    found = list(re.finditer(assignment, code))
    return found[0].span(1) if len(found) == 1 and found[0][1] else None


def _runs_on_load(code: str, offset: int, may_be_called: bool = True) -> bool:
    if re.search(r"\breturn\b", code[code.rfind("function", 0, offset) + 1 : offset]):
        return False
    *blocks, statement = _enclosing_statements(code, offset)
    if "setTimeout" in "".join((*blocks, statement)) and _is_long_delay(code, offset):
        return False
    # The only condition in a countdown is that it has reached zero.
    if blocks and _COUNTDOWN.search(blocks[0]) and re.search(r"--|-=", code):
        return True
    if _CONDITION.search("".join((*blocks, statement))):
        return False
    for head in [*blocks, statement] if _FUNCTION.search(statement) else blocks:
        if _is_load_handler(head) or head.rstrip().endswith("try"):
            continue
        name = _FUNCTION_NAME.search(head)
        if not (may_be_called and name and _is_called_on_load(code, name[1] or name[2])):
            return False
    return True


def _is_load_handler(head: str) -> bool:
    """Tell whether the function that follows this code runs without the visitor's doing."""
    return bool(_LOAD_HANDLER.search(head.strip()[-200:]))


def _enclosing_statements(code: str, offset: int) -> list[str]:
    """Return the code that opens each block around the offset, and then its own statement."""
    heads: list[str] = []
    start = 0
    for mark in re.finditer(r"[{};]", code[:offset]):
        if mark[0] == "{":
            heads.append(code[start : mark.start()])
        elif mark[0] == "}" and heads:
            heads.pop()
        start = mark.end()
    return [*heads, code[start:offset]]


def _is_called_on_load(code: str, name: str) -> bool:
    uses = re.finditer(rf"(?<![\w$.])(?<!function ){re.escape(name)}\b(?P<call>\s*+\()?", code)
    return any(
        (use["call"] or _is_load_handler(_enclosing_statements(code, use.start())[-1]))
        and _runs_on_load(code, use.start(), may_be_called=False)
        for use in list(uses)[:_MAX_MATCHES]
    )


def _is_long_delay(code: str, offset: int) -> bool:
    """A delay is in milliseconds, and it is often written as a product, such as `60 * 1000`."""
    delay = _DELAY.search(code, offset)
    factors = _NUMBER.findall(delay[1]) if delay else []
    return math.prod(map(float, factors)) > MAX_DELAY_SECONDS * 1000


def _unescape(escape: re.Match[str]) -> str:
    digits = escape[1] or escape[2]
    return chr(int(digits, 16)).encode(errors="ignore").decode() if digits else escape[3]
