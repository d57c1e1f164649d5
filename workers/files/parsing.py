"""XML and JSON as strangers write them: sloppy, cut short or hostile."""

import json
import re
from html import unescape
from html.entities import html5
from typing import Any

from lxml import etree
from w3lib.encoding import html_to_unicode

from unfurld.workers.findings import Document

_XML_PARSER = etree.XMLParser(
    encoding="utf-8", recover=True, resolve_entities=False, remove_comments=True, remove_pis=True
)
_CONTROLS = bytes(code for code in range(32) if code not in b"\t\n\r")
# A CDATA section, to be left alone, or an ampersand that starts none of XML's own references.
_LOOSE_AMPERSAND = re.compile(
    r"<!\[CDATA\[.*?(?:]]>|\Z)|&(?!(?:amp|lt|gt|quot|apos);)(#?\w{1,32};)?", re.DOTALL | re.ASCII
)


def text_in(document: Document) -> str:
    return html_to_unicode(document.content_type, document.body)[1]


def parse_xml(text: str) -> etree._Element | None:
    """HTML's entities are understood. Those that the document defines stay text, unexpanded."""
    mended = _LOOSE_AMPERSAND.sub(_mend, text[max(text.find("<"), 0) :])
    try:
        return etree.fromstring(mended.encode().translate(None, _CONTROLS), _XML_PARSER)
    except etree.XMLSyntaxError:
        return None


def _mend(found: re.Match[str]) -> str:
    if found[0].startswith("<"):
        return found[0]
    name = found[1] or ""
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
