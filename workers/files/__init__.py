"""Chooses a parser for each kind of document other than HTML pages and images."""

import re
from typing import Literal
from urllib.parse import unquote

from unfurld.records import Article, Card, Kind
from unfurld.workers.extract.data_types import Document, Extraction
from unfurld.workers.files.fields import as_text, record_rule
from unfurld.workers.files.json_feeds import may_be_json_feed, read_json_feed
from unfurld.workers.files.media import read_media
from unfurld.workers.files.parsing import document_text
from unfurld.workers.files.sniff import BodyFormat
from unfurld.workers.files.xml_feeds import may_be_xml_feed, read_xml_feed

_START_BYTES = 1024
# An XML or JSON file is downloaded past this point only if it may be a feed.
FEED_START_BYTES = 100_000
FILE_NAME_RULE = "file name"
_ENCODED_NAME = re.compile(r"filename\*=\s*+utf-8'[\w-]*+'([^;]+)", re.IGNORECASE)
_PLAIN_NAME = re.compile(r'filename=\s*+"?((?<=")[^"]+|[^";]+)', re.IGNORECASE)


def bytes_needed(body_format: BodyFormat) -> Literal["start", "feed", "file"]:
    """Say how much to download: the first bytes, more only if it is a feed, or the whole file."""
    if body_format == "pdf":
        return "file"
    return "feed" if body_format in ("xml", "json") else "start"


def may_be_feed(body_format: BodyFormat, start: Document) -> bool:
    text = document_text(start)
    return may_be_json_feed(text) if body_format == "json" else may_be_xml_feed(text)


def file_name(url: str) -> str | None:
    path = url.partition("?")[0].partition("://")[2].partition("/")[2]
    return as_text(unquote(path.rstrip("/").rpartition("/")[2]))


def use_download_name(result: Extraction, disposition: str) -> None:
    """Prefer the name in Content-Disposition to the one in the URL, which may be "download"."""
    match = _ENCODED_NAME.search(disposition) or _PLAIN_NAME.search(disposition)
    if not result.declares_title and match and (name := as_text(unquote(match[1]))):
        result.card.title, result.card.rules["title"] = name, FILE_NAME_RULE


def read_file(body_format: BodyFormat, document: Document, over_limit: bool = False) -> Extraction:
    """A file that cannot be parsed is still a link, with its file name as the title.

    `over_limit` says that the file is larger than the file limit, so the body is incomplete.
    """
    if bytes_needed(body_format) == "start":
        # Truncate, so that the result does not depend on how much happened to arrive.
        document = Document(document.url, document.content_type, document.body[:_START_BYTES])
    kind, result = _read(body_format, document) if document.body else ("link", None)
    result = result or Extraction(card=Card())
    result.article = result.article or Article()
    if over_limit:
        # Cutting a file breaks its syntax, which is not the file's own fault.
        others = [reason for reason in result.article.truncated if reason != "syntax_error"]
        result.article.truncated = ["max_file_bytes", *others]
    result.declares_title = bool(result.card.title)
    if not result.declares_title and (name := file_name(document.url)):
        result.card.title, result.card.rules["title"] = name, FILE_NAME_RULE
    record_rule(result.card, body_format if kind == "link" else kind)
    result.kind = kind
    return result


def _read(body_format: BodyFormat, document: Document) -> tuple[Kind, Extraction | None]:
    match body_format:
        case "xml":
            return read_xml_feed(document)
        case "json":
            return "json", read_json_feed(document)
        case "video" | "audio":
            return body_format, read_media(body_format, document)
        case "text":
            return "text", _read_text(document)
        case "pdf":
            from unfurld.workers.files.pdf import read_pdf  # pypdf is slow to import.

            return "link", read_pdf(document)
        case "ppt":
            return "ppt", None
    return "link", None


def _read_text(document: Document) -> Extraction:
    text = document_text(document)
    if len(document.body) == _START_BYTES:  # The last word or character may be truncated.
        text = re.sub(r"\s\S{0,40}\Z|.\Z", "", text)
    return Extraction(card=Card(description=as_text(text)))
