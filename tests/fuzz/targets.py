"""Fuzz targets. Each takes any bytes, does no I/O, and raises only if an invariant fails."""

import io
import json
import zlib
from compression import zstd
from contextlib import suppress
from itertools import pairwise
from xml.etree import ElementTree

import brotli
import msgspec
from PIL import Image

from tests.fuzz import invariants
from tests.fuzz.http_session import replies_to
from tests.fuzz.invariants import URL
from tests.fuzz.sites import site
from unfurld import wire
from unfurld.cache import entries
from unfurld.cache.coffer import Hit
from unfurld.errors import Failure, OperatorError
from unfurld.frontends.render.options import parse_options
from unfurld.frontends.resolve import record_cache
from unfurld.frontends.web import formats
from unfurld.frontends.web.query import decode, parse_arguments, split_query
from unfurld.ops.blocklists.parsing import compile_list
from unfurld.ops.bulk.url_list import decoded_lines, read_urls
from unfurld.records import Card, Record, Transform
from unfurld.urls import host_of, link_for, parse_target, web_url
from unfurld.workers.extract.article import read_article
from unfurld.workers.extract.card import read_card, read_head
from unfurld.workers.extract.data_types import Document
from unfurld.workers.extract.embed_html import iframe_embed
from unfurld.workers.extract.links import from_link_header
from unfurld.workers.fetch.download import Download
from unfurld.workers.files import may_be_feed, read_file
from unfurld.workers.files.sniff import image_format, sniff
from unfurld.workers.images.measure import measure
from unfurld.workers.images.transform import transform
from unfurld.workers.providers.replies import read_reply
from unfurld.workers.queueing.fair_semaphore import FairSemaphore
from unfurld.workers.queueing.ticket import Ticket

_PLAYER = iframe_embed("https://www.youtube.com/embed/a?b=1", "video", 640, 360)
_CARD = Card(title="Pears", description="Prune in winter. Pick in autumn.", embed=_PLAYER)
RECORD = Record(url=URL, kind="html", card=_CARD)


def _document(data):
    """The first line is the content type."""
    content_type, _, body = data.partition(b"\n")
    return Document(URL, content_type.decode(errors="replace"), body)


def _chunk_offsets(data):
    """Return offsets at which the network might split these bytes."""
    return [*range(0, len(data), len(data) % 7 + 1 + len(data) // 200), len(data)]


def _run_without_waiting(coroutine):
    try:
        coroutine.send(None)
    except StopIteration as done:
        return done.value
    raise AssertionError("it waits for bytes that will never come")


def query(data):
    pieces, _, options = split_query(data.decode("latin-1"))
    url, arguments = decode(pieces[0]) if pieces else URL, parse_arguments(options)
    try:
        formats.parse_format(arguments, xml_allowed=True)
        parsed_options = parse_options("oembed", arguments)
        fields = invariants.check_rendering(RECORD, options, url)
    except Failure as failure:
        assert failure.status in (400, 501)
        form = formats.error_format(arguments, xml_allowed=True)
        body = formats.error_reply(failure, form, url).body
        if form.xml:
            assert ElementTree.fromstring(body).findtext("type") == "error"
        else:
            assert json.loads(body[len(form.callback) :].strip(b"()"))["type"] == "error"
        return
    invariants.check_markup(fields["html"])
    assert 0 < fields["width"] <= (parsed_options.maxwidth or fields["width"])
    assert 0 < fields["height"] <= (parsed_options.maxheight or fields["height"])
    assert 0 < len(fields["description"]) <= (parsed_options.chars or 100)


def http(data):
    """Requests get the same replies however their bytes are split."""
    with invariants.nothing_logged():
        parts = (data[start:end] for start, end in pairwise(_chunk_offsets(data)))
        assert replies_to(*parts) == replies_to(data)


def url(data):
    text = data.decode(errors="replace")
    for link in filter(None, (web_url(URL, text), from_link_header(text, URL))):
        invariants.check_url(link)
    with suppress(Failure):
        target = parse_target(text)
        invariants.check_url(target.url)
        assert "#" not in target.url and host_of(target.url) in target.url.split("/")[2]
        assert parse_target(target.url) == (target.url, (), "")
        invariants.check_url(link_for(target, target.url))


def card(data):
    with invariants.nothing_logged():
        for read in (read_head, read_card):
            invariants.check_extraction(read(_document(data)))


def article(data):
    with invariants.nothing_logged():
        invariants.check_extraction(read_article(_document(data)))


def file(data):
    document = _document(data)
    form = sniff(document.content_type, document.body[:1024])
    may_be_feed(form, document)
    invariants.check_extraction(read_file(form, document, over_limit=len(data) % 2 == 1))


def oembed(data):
    if extraction := read_reply(_document(data), trusted=False):
        invariants.check_extraction(extraction)
    if extraction := read_reply(_document(data), trusted=True):
        record = Record(url=URL, kind="html", card=extraction.card)
        invariants.check_rendering(record, "autoplay=true&width=300&secure=true&nostyle=true")


def image(data):
    size = measure(data)
    assert size is None or (image_format(data) and 0 < min(size) <= max(size) <= 1_000_000)
    with suppress(Failure):
        picture = transform(data, Transform(method="crop", width=9, height=7), 100_000)
        if picture.content_type == "image/svg+xml":
            assert not list(ElementTree.fromstring(picture.data).iter("{*}script"))
        else:
            assert Image.open(io.BytesIO(picture.data)).size == (9, 7)


def _inflated(encoding, data, cuts):
    download = Download(URL, len(data), FairSemaphore(10**9, 1), Ticket("", 1, 1))
    download.headers["content-encoding"] = encoding
    for start, end in pairwise(cuts):
        download.on_data(data[start:end])
    download.on_end(None)
    body = _run_without_waiting(download.read(200_000))
    assert len(download.body) < 1_000_000
    return body


def inflating(data):
    """Damaged input raises `Failure`. Valid input round-trips however it is split."""
    for encoding in ("gzip", "deflate", "br", "zstd"):
        with suppress(Failure):
            _inflated(encoding, data, _chunk_offsets(data))
    plain = data * (len(data) % 40 + 1)
    first, second = (zlib.compress(part, 1, 31) for part in (plain[:50], plain[50:]))
    for encoding, packed in (
        ("gzip", first + second),
        ("deflate", zlib.compress(plain, 1)),
        ("deflate", zlib.compress(plain, 1, -15)),
        ("br", brotli.compress(plain, quality=1)),
        ("zstd", zstd.compress(plain[:50]) + zstd.compress(plain[50:])),
    ):
        for cuts in (_chunk_offsets(packed), (0, len(packed))):
            assert _inflated(encoding, packed, cuts) == plain[:200_000]


def message(data):
    for read in (wire.decode_frontend_messages, wire.decode_worker_messages):
        with suppress(msgspec.DecodeError, UnicodeDecodeError):  # The receiver drops these.
            again = msgspec.msgpack.encode(read(data))
            assert msgspec.msgpack.encode(read(again)) == again


def stored(data):
    """A damaged entry is a cache miss, even if its checksum happens to be right."""
    entries.decode("key", data + zlib.crc32(b"key" + data).to_bytes(4))
    stored_entry = entries.StoredEntry(entries.Entry("page", data, 1, 2, 3), 1, 3)
    written = entries.encode("key", stored_entry)
    assert entries.decode("key", written) == stored_entry
    assert entries.decode("other", written) is entries.decode("key", written[:-1]) is None
    if record := getattr(
        record_cache._decode(Hit(stored_entry.entry, "memory", 3, 0)), "record", None
    ):
        invariants.check_rendering(record, "videosrc=true&maxwidth=300&image_width=9")


def blocklist(data):
    with suppress(ValueError):
        index = compile_list(data).hashes
        assert list(index) == sorted(index)


def url_list(data):
    with suppress(OperatorError):
        for found in read_urls(decoded_lines(io.BufferedReader(io.BytesIO(data)))):
            assert found == found.strip() and found.encode().decode() == found


TARGETS = {
    target.__name__: target
    for target in (
        http,
        query,
        url,
        card,
        article,
        file,
        oembed,
        site,
        image,
        inflating,
        message,
        stored,
        blocklist,
        url_list,
    )
}
