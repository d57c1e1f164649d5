"""Lenient XML, HTML and JSON parsing, because untrusted input may be invalid or truncated."""

import json
import re
from html import unescape
from html.entities import html5
from typing import Any

from lxml import etree

from unfurld.workers.extract.data_types import Document
from unfurld.workers.extract.text import decode_body
from unfurld.workers.files.server_warnings import without_warnings
from unfurld.workers.files.xml_repair import repair_feed


def _xml_parser(*, recover: bool = False, huge_tree: bool = False) -> etree.XMLParser:
    return etree.XMLParser(
        encoding="utf-8",
        recover=recover,
        huge_tree=huge_tree,
        resolve_entities=False,
        remove_comments=True,
        remove_pis=True,
    )


_STRICT_XML_PARSER = _xml_parser()
_XML_PARSER = _xml_parser(recover=True)
_HTML_PARSER = etree.HTMLParser(encoding="utf-8", remove_comments=True)
_CONTROLS = bytes(code for code in range(32) if code not in b"\t\n\r")
_CDATA = re.compile(r"(<!\[CDATA\[.*?(?:]]>|\Z))", re.DOTALL)
_BARE_AMPERSAND = re.compile(r"&(?!#?\w{1,32};)", re.ASCII)
_NON_XML_ENTITY = re.compile(r"&(?!(?:amp|lt|gt|quot|apos);)(#?\w+;)", re.ASCII)


def document_text(document: Document) -> str:
    body = without_warnings(document.content_type, document.body)
    # After a warning the Content-Type is the server's default, and says nothing about the feed.
    return decode_body(document.content_type if len(body) == len(document.body) else "", body)


def parse_xml(text: str) -> etree._Element | None:
    return _parse(_repair_characters(text), _XML_PARSER)


def parse_feed_xml(text: str) -> tuple[etree._Element | None, bool]:
    """Return the root, and whether a syntax error made a part of the feed unreadable."""
    root = _parse(_repair_characters(text), _STRICT_XML_PARSER)
    if root is not None:
        return root, False
    repaired, unfinished = repair_feed(text)
    # Repaired XML has no DTD, so it is safe to raise libxml2's limits on depth and text size.
    parser = _xml_parser(recover=True, huge_tree=True)
    root = _parse(_repair_characters(repaired), parser)
    return root, unfinished or bool(parser.error_log.filter_from_fatals())


def _repair_characters(text: str) -> bytes:
    """Decode HTML entities, but never expand those that the document itself defines."""
    pieces = _CDATA.split(text[max(text.find("<"), 0) :])
    pieces[::2] = [
        _NON_XML_ENTITY.sub(_to_numeric_references, _BARE_AMPERSAND.sub("&amp;", markup))
        for markup in pieces[::2]
    ]
    # Text that only looks like CDATA could hide a reference to a lone surrogate, which lxml keeps.
    pieces[1::2] = [section.replace("&#", "&]]><![CDATA[#") for section in pieces[1::2]]
    repaired = "".join(pieces).replace("\ufffe", "").replace("\uffff", "")
    return repaired.encode().translate(None, _CONTROLS)


def parse_html(markup: str) -> etree._Element | None:
    return _parse(to_utf8(markup), _HTML_PARSER)


def _parse(markup: bytes, parser: etree.XMLParser | etree.HTMLParser) -> etree._Element | None:
    try:
        return etree.fromstring(markup, parser)
    except etree.XMLSyntaxError:
        return None


def to_utf8(text: str) -> bytes:
    """Drop lone surrogates, which JSON can express but UTF-8 cannot."""
    return text.encode(errors="ignore")


def split_tag(tag: str | bytes | bytearray | etree.QName) -> tuple[str, str]:
    """Return an element's namespace and its lower-case local name."""
    namespace, _, name = str(tag).rpartition("}")
    return namespace[1:], name.lower()


def _to_numeric_references(match: re.Match[str]) -> str:
    name = match[1]
    characters = unescape(match[0]) if name.startswith("#") else html5.get(name)
    if characters is None:
        return f"&amp;{name}"
    return "".join(f"&#{ord(character)};" for character in characters if character >= " ") or " "


def parse_json_object(text: str) -> dict[str, Any]:
    """Anything that is not a JSON object gives an empty one."""
    try:
        value = json.loads(text, strict=False)
    except ValueError, RecursionError:
        return {}
    return value if isinstance(value, dict) else {}
