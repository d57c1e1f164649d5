"""Fetches a URL and reads as much of it as the answer needs."""

import time

from msgspec import Struct

from unfurld.errors import Cause, Failure
from unfurld.records import Article, Card, Depth, Embed, Kind, Validators
from unfurld.urls import web_url
from unfurld.workers.extract.card import read_card
from unfurld.workers.extract.extraction import Document, Extraction, ImageCandidate, Interstitial
from unfurld.workers.extract.head import HeadFinder
from unfurld.workers.extract.links import parse_refresh
from unfurld.workers.fetch.download import Download
from unfurld.workers.fetch.redirects import RedirectChain
from unfurld.workers.files import (
    FILE_NAME_RULE,
    bytes_needed,
    file_name,
    read_file,
    use_download_name,
)
from unfurld.workers.files.sniff import BodyFormat, sniff
from unfurld.workers.offload import calls
from unfurld.workers.pipeline.job import JobContext
from unfurld.workers.pipeline.thumbnails import measure_download
from unfurld.workers.providers.discovery import from_link_header

SNIFF_BYTES = 1024
# More than this could hold up the worker's loop for tens of milliseconds.
_LIGHT_PAGE_BYTES = 2_000_000
_LIGHT_FILE_BYTES = 8_000


class Reading(Struct):
    kind: Kind
    finding: Extraction  # The same at either depth.
    deeper: Extraction | None = None  # Only for an article.
    validators: Validators | None = None


async def read_url(errand: JobContext, trail: RedirectChain, depth: Depth) -> Reading | None:
    """Return None if the origin says that what we know is still right."""
    while True:
        began = time.monotonic()
        download = await trail.open()
        errand.spent("fetch", began)
        if download.status == 304:
            return None
        form = sniff(download.content_type, await download.read(SNIFF_BYTES))
        if form != "html":
            reading = await _read_file(errand, download, form)
            use_download_name(reading.finding.card, download.headers.get("content-disposition", ""))
            break
        reading = Reading("html", await _read_card(errand, download))
        if wall := reading.finding.interstitial:
            cause = Cause.PRIVATE if wall is Interstitial.LOGIN else Cause.INTERSTITIAL
            raise Failure(cause, f"The site answered with {wall.value}, not the page")
        if target := reading.finding.refresh_url or _refresh_header(download, reading.finding):
            trail.turn_to(target)
            continue
        if depth == "article":
            page = _document(download, await download.read(errand.limits.max_page_bytes))
            reading.deeper = await errand.parse(True, calls.read_article, page)
        break
    if "link" in download.headers and not reading.finding.oembed_url:
        reading.finding.oembed_url = from_link_header(download.headers["link"], download.url)
    reading.validators = _validators(download)
    return reading


def _refresh_header(download: Download, finding: Extraction) -> str | None:
    """Where the header leads at once, unless the page has a card of its own to show."""
    found = parse_refresh(download.headers.get("refresh", ""))
    if not found or found[0] > 1 or finding.card.rules.get("title") not in (None, "title", "h1"):
        return None
    url = web_url(download.url, found[1])
    return url if url != download.url else None


async def _read_card(errand: JobContext, download: Download) -> Extraction:
    limit, finder = errand.limits.max_page_bytes, HeadFinder()
    while (end := finder.find(download.body)) is None and len(download.body) < limit:
        if not await download.more():
            break
    if end is None or end >= limit:
        return await _parse_card(errand, download, await download.read(limit), whole=True)
    finding = await _parse_card(errand, download, await download.read(end), whole=False)
    if not finding.needs_body:
        return finding
    # A head that gave a title is an answer by itself, should the rest never come.
    rest = download.read(limit)
    body = await (errand.extra(rest) if finding.card.title else rest)
    return await _parse_card(errand, download, body or bytes(download.body[:limit]), whole=True)


async def _parse_card(
    errand: JobContext, download: Download, body: bytes, *, whole: bool
) -> Extraction:
    return await errand.parse(
        len(body) > _LIGHT_PAGE_BYTES, read_card, _document(download, body), whole
    )


async def _read_file(errand: JobContext, download: Download, form: BodyFormat) -> Reading:
    if form == "image":
        if size := await measure_download(download, errand.limits.max_file_bytes):
            return _photo(download.url, size)
        form = "link"
    limits = errand.limits
    match bytes_needed(form):
        case "start":
            body = await download.read(SNIFF_BYTES)
        case "page":
            body = await download.read(limits.max_page_bytes)
        case "file":
            body = await download.whole(limits.max_file_bytes) or b""
    is_heavy = len(body) > _LIGHT_FILE_BYTES or form == "pdf"
    finding = await errand.parse(is_heavy, read_file, form, _document(download, body))
    return Reading(finding.kind, finding, finding)


def _photo(url: str, size: tuple[int, int]) -> Reading:
    card = Card(
        title=file_name(url),
        embed=Embed(type="photo", url=url, width=size[0], height=size[1]),
        rules={"title": FILE_NAME_RULE, "embed": "file"},
    )
    finding = Extraction(
        card=card, article=Article(), candidates=[ImageCandidate(url, "file", *size)]
    )
    return Reading("image", finding, finding)


def _document(download: Download, body: bytes) -> Document:
    return Document(download.url, download.content_type, body)


def _validators(download: Download) -> Validators | None:
    etag, last_modified = (
        value if value and len(value) < 500 and value.isprintable() else None
        for value in map(download.headers.get, ("etag", "last-modified"))
    )
    return Validators(etag=etag, last_modified=last_modified) if etag or last_modified else None
