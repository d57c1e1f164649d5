"""Recognises the text that templates print when they have no value."""

import re

from unfurld.workers.extract.rules import Unusable
from unfurld.workers.extract.text import one_line

_PLACEHOLDER = re.compile(
    r"undefined|null|untitled(?: document| page)?|\[object object]|[-|.…:]+"
    r"|\{\{.*}}|\$\{.*}|%%?\w+%%?|<%.*%>",
    re.IGNORECASE,
)


def real_value(text: str, limit: int) -> str | None:
    """Return the text on one line, or None if it is blank. A placeholder raises `Unusable`."""
    line = one_line(text, limit)
    if line and _PLACEHOLDER.fullmatch(line):
        raise Unusable(line, "It is a template's placeholder.")
    return line
