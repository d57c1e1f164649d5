"""Invariants that must hold for every result, whatever the input was."""

import json
import logging
from contextlib import contextmanager
from pathlib import Path
from xml.etree import ElementTree

import msgspec
from ada_url import normalize_url
from lxml import etree

from unfurld.frontends.access.signed_urls import Signer
from unfurld.frontends.render import render_one
from unfurld.frontends.resolve.lookup import Resolved
from unfurld.frontends.web.formats import Format
from unfurld.records import Record, Redirects
from unfurld.settings.api import ApiSettings

URL = "https://orchard.test/notes/pears"
SIGNER = Signer(
    ApiSettings(
        public_url="https://api.test", frame_url="https://frames.test", signing_secret="s" * 32
    ),
    Path(),
)
_ONE_LINE_FIELDS = {"title", "description", "site_name", "name", "caption", "language", "id"}
_RAW_METADATA = {"meta", "open_graph", "microformats", "app_links", "keywords", "rules"}
_SCRIPTED = "//script | //@*[starts-with(name(), 'on')] | //@srcdoc"


@contextmanager
def nothing_logged():
    """A rule that fails is only logged, so its failure would pass unseen."""
    records, logger = [], logging.getLogger("unfurld")
    handler = logging.Handler(logging.WARNING)
    handler.emit = records.append
    logger.addHandler(handler)
    try:
        yield
    finally:
        logger.removeHandler(handler)
    for record in records:
        raise record.exc_info[1] if record.exc_info else AssertionError(record.getMessage())


def check_url(url):
    assert url.startswith(("http://", "https://")), url
    assert url.isascii() and url.isprintable() and " " not in url, url
    assert "@" not in url.split("/")[2], url
    assert normalize_url(url) == url, url


def check_markup(markup):
    root = etree.HTML(f"<div>{markup}".encode(), etree.HTMLParser(encoding="utf-8"))
    assert not root.xpath(_SCRIPTED), markup
    for link in root.xpath("//@href | //@src"):
        assert link.startswith(("http://", "https://")), link


def check_fields(value, name=""):
    if isinstance(value, dict):
        for key in value.keys() - _RAW_METADATA:
            check_fields(value[key], key)
    elif isinstance(value, list | tuple):
        for item in value:
            check_fields(item, name)
    elif value is None:
        return
    elif name.endswith("url"):
        check_url(value)
    elif name in _ONE_LINE_FIELDS:
        assert 0 < len(value) <= 4096 and value == value.strip(), (name, value)
        assert min(value) >= " ", (name, value)
    elif name in ("html", "content", "lead"):
        check_markup(value)
    elif name in ("width", "height"):
        assert 0 < value <= 1_000_000, (name, value)
    elif name == "published":
        assert abs(value) < 2**53, value
    elif name == "offset":
        assert abs(value) < 86_400_000, value


def check_extraction(extraction):
    """It is clean and bounded, comes back from a store unchanged, and can be rendered."""
    check_fields(msgspec.to_builtins(extraction))
    record = Record(url=URL, kind="html", card=extraction.card, article=extraction.article)
    stored = msgspec.msgpack.encode(record)
    assert len(stored) < 2_000_000
    assert msgspec.msgpack.decode(stored, type=Record) == record
    check_rendering(record, "videosrc=true&autoplay=true&maxwidth=300&words=3")


def check_rendering(record, query, url=URL):
    answer = Resolved(record, Redirects(), "origin", 0, 0, ())
    for endpoint in ("extract", "preview", "objectify", "oembed"):
        fields = render_one(endpoint, url, answer, query, SIGNER)
        assert json.loads(Format().encode(fields)).keys() == fields.keys()
    assert [child.tag for child in ElementTree.fromstring(Format(xml=True).encode(fields))] == [
        *fields
    ]
    return fields
