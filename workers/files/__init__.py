"""Readers for every kind of document but pages and images."""

import re
from typing import Literal
from urllib.parse import unquote

from unfurld.records import Article, Card, Kind
from unfurld.workers.extract.extraction import Document, Extraction
from unfurld.workers.files.fields import credited, line
from unfurld.workers.files.json_feeds import read_json_feed
from unfurld.workers.files.media import read_media
from unfurld.workers.files.parsing import text_in
from unfurld.workers.files.sniff import BodyFormat
from unfurld.workers.files.xml_feeds import read_xml_feed

_START_BYTES = 1024
FILE_NAME_RULE = "file name"
_ENCODED_NAME = re.compile(r"filename\*=\s*+utf-8'[\w-]*+'([^;]+)", re.IGNORECASE)
_PLAIN_NAME = re.compile(r'filename=\s*+"?((?<=")[^"]+|[^";]+)', re.IGNORECASE)


def bytes_needed(form: BodyFormat) -> Literal["start", "page", "file"]:
    """What was sniffed, as much as the page limit allows, or all of it within the file limit."""
    if form == "pdf":
        return "file"
    return "page" if form in ("html", "xml", "json") else "start"


def file_name(url: str) -> str | None:
    path = url.partition("?")[0].partition("://")[2].partition("/")[2]
    return line(unquote(path.rstrip("/").rpartition("/")[2]))


def use_download_name(card: Card, disposition: str) -> None:
    """The name in a Content-Disposition header is better than "download" from the URL."""
    if card.rules.get("title", FILE_NAME_RULE) != FILE_NAME_RULE:
        return
    found = _ENCODED_NAME.search(disposition) or _PLAIN_NAME.search(disposition)
    if found and (name := line(unquote(found[1]))):
        card.title, card.rules["title"] = name, FILE_NAME_RULE


def read_file(form: BodyFormat, document: Document) -> Extraction:
    """What cannot be read is still a link, titled by its file name."""
    if bytes_needed(form) == "start":
        # However much more happened to arrive, the answer is the same.
        document = Document(document.url, document.content_type, document.body[:_START_BYTES])
    kind, finding = _read(form, document) if document.body else ("link", None)
    finding = finding or Extraction(card=Card())
    finding.article = finding.article or Article()
    if not finding.card.title and (name := file_name(document.url)):
        finding.card.title = name
        finding.card.rules["title"] = FILE_NAME_RULE
    credited(finding.card, form if kind == "link" else kind)
    finding.kind = kind
    return finding


def _read(form: BodyFormat, document: Document) -> tuple[Kind, Extraction | None]:
    match form:
        case "xml":
            return read_xml_feed(document)
        case "json":
            return "json", read_json_feed(document)
        case "video" | "audio":
            return form, read_media(form, document)
        case "text":
            return "text", _read_text(document)
        case "pdf":
            from unfurld.workers.files.pdf import read_pdf  # pypdf is slow to import.

            return "link", read_pdf(document)
        case "ppt":
            return "ppt", None
    return "link", None


def _read_text(document: Document) -> Extraction:
    text = text_in(document)
    if len(document.body) == _START_BYTES:  # The last word, or letter, is cut.
        text = re.sub(r"\s\S{0,40}\Z|.\Z", "", text)
    return Extraction(card=Card(description=line(text)))
