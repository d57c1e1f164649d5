"""Reads the text and the language of a code block, without its syntax highlighter's markup."""

import re
from itertools import islice, takewhile

from turbohtml import Node, Text

from unfurld.workers.extract.dom import (
    INLINE_TAGS,
    Element,
    ancestors,
    attribute,
    children,
    text_tag,
    visible_text,
)

_LANGUAGE = r"([a-z][a-z0-9+#_-]{0,29})"
_LANGUAGE_NAME = re.compile(_LANGUAGE)
_LANGUAGE_CLASS = re.compile(
    r"(?:^|\s)(?:language-|lang-|highlight-(?:source-)?|brush: ?|sourcecode (?!sourcecode))"
    + _LANGUAGE
)
_FIGURE_CLASS = re.compile(f"highlight {_LANGUAGE}")  # This is how Hexo names the language.
_NO_LANGUAGE = ("none", "default", "plain", "plaintext", "undefined", "auto")
_LINE_NUMBER_CLASS = re.compile(r"lineno|line-?number(?!s)|gutter|^lnt?$")
_LISTING_CLASS = re.compile(r"(?:^| )(?:syntaxhighlighter|cm-content|CodeMirror-code|hljs)(?: |$)")
_KEEPS_LINE_BREAKS = re.compile(r"white-space: ?pre|display: ?block")
_ROW_TAGS = ("table", "tbody", "tr")


def is_code_listing(element: Element) -> bool:
    """Editors and some highlighters use no `<pre>`, but an element or a table row for each line."""
    if element.tag == "table":
        cell = element.select_one("td")
        return cell is not None and "data-line-number" in cell.attrs
    return bool(_LISTING_CLASS.search(attribute(element, "class")))


def is_styled_as_block(code: Element) -> bool:
    """Tell whether a `<code>` element has several lines, which its style keeps apart."""
    return bool(_KEEPS_LINE_BREAKS.search(attribute(code, "style"))) and "\n" in code_text(code)


def code_text(block: Element) -> str:
    """Return the code as a browser would copy it, without line numbers."""
    pieces: list[str] = []
    pending: list[Node | None] = [block]  # None stands for the end of a line's element.
    while pending:
        if (node := pending.pop()) is None:
            if pieces and not pieces[-1].endswith("\n"):
                pieces.append("\n")
        elif type(node) is Text:
            pieces.append(node.data)
        elif type(node) is not Element:
            continue
        elif (tag := node.tag) == "br":
            pieces.append("\n")
        elif text_tag(node, "pre") and not _is_line_number(node):
            if tag not in INLINE_TAGS and tag != "td" and node is not block:
                pending.append(None)
            # The white space between a table's cells is not part of the code.
            pending += reversed(children(node) if tag in _ROW_TAGS else node.children)
    return "".join(pieces).strip("\n")


def code_language(block: Element, known: dict[Element, str | None]) -> str | None:
    """`known` remembers each element's answer, because many blocks may share their ancestors."""
    inner = [child for child in children(block, 5) if child.tag == "code"]
    # Further out, a class such as "lang-en" names the language of the prose.
    around = (tag for tag in ancestors(block, 7) if tag.tag not in (*_ROW_TAGS, "td"))
    wrappers = takewhile(
        lambda tag: len(children(tag, 5)) < 4 and tag.tag in ("div", "figure"), islice(around, 3)
    )
    for element in (*inner[:1], block, *wrappers):
        if element not in known:
            known[element] = _declared_language(element)
        if language := known[element]:
            return language
    return None


def _declared_language(element: Element) -> str | None:
    get = element.attr
    found = _LANGUAGE_NAME.fullmatch((get("data-language") or get("data-lang") or "").lower())
    found = found or _LANGUAGE_CLASS.search((get("class") or "")[:500].lower())
    if not found and element.tag == "figure":
        found = _FIGURE_CLASS.fullmatch(get("class") or "")
    return found[1] if found and found[1] not in _NO_LANGUAGE else None


def is_line_number_column(cell: Element) -> bool:
    """Some highlighters put the numbers in a table cell beside the code."""
    return cell.tag == "td" and _is_line_number(cell)


def _is_line_number(element: Element) -> bool:
    if not _LINE_NUMBER_CLASS.search(attribute(element, "class")):
        return False
    return "".join(visible_text(element, 50).rstrip("…").split()).isdigit()
