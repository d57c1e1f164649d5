"""XML and JSON as strangers write them: sloppy, cut short or hostile."""

import json
import re
from html import unescape
from html.entities import html5
from typing import Any

from lxml import etree

from unfurld.workers.extract.extraction import Document
from unfurld.workers.extract.text import decoded

_XML_PARSER = etree.XMLParser(
    encoding="utf-8", recover=True, resolve_entities=False, remove_comments=True, remove_pis=True
)
_CONTROLS = bytes(code for code in range(32) if code not in b"\t\n\r")
_CDATA = re.compile(r"(<!\[CDATA\[.*?(?:]]>|\Z))", re.DOTALL)
_BARE_AMPERSAND = re.compile(r"&(?!#?\w{1,32};)", re.ASCII)
_FOREIGN_REFERENCE = re.compile(r"&(?!(?:amp|lt|gt|quot|apos);)(#?\w+;)", re.ASCII)


def text_in(document: Document) -> str:
    return decoded(document.content_type, document.body)


def parse_xml(text: str) -> etree._Element | None:
    """HTML's entities are understood. Those that the document defines stay text, unexpanded."""
    pieces = _CDATA.split(text[max(text.find("<"), 0) :])
    pieces[::2] = [
        _FOREIGN_REFERENCE.sub(_as_numbers, _BARE_AMPERSAND.sub("&amp;", markup))
        for markup in pieces[::2]
    ]
    # What only looks like CDATA could hide a reference to half a surrogate pair, which lxml keeps.
    pieces[1::2] = [section.replace("&#", "&]]><![CDATA[#") for section in pieces[1::2]]
    mended = "".join(pieces).encode().translate(None, _CONTROLS)
    try:
        return etree.fromstring(mended, _XML_PARSER)
    except etree.XMLSyntaxError:
        return None


def name_of(element: etree._Element) -> tuple[str, str]:
    """Its namespace, and its name in lower case."""
    space, _, name = str(element.tag).rpartition("}")
    return space[1:], name.lower()


def _as_numbers(found: re.Match[str]) -> str:
    name = found[1]
    characters = unescape(found[0]) if name.startswith("#") else html5.get(name)
    if characters is None:
        return f"&amp;{name}"
    return "".join(f"&#{ord(character)};" for character in characters if character >= " ") or " "


def parse_json_object(text: str) -> dict[str, Any]:
    """Anything that is not a JSON object gives an empty one."""
    try:
        value = json.loads(text, strict=False)
    except (ValueError, RecursionError):
        return {}
    return value if isinstance(value, dict) else {}
