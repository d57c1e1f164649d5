"""Fetches a URL and reads as much of it as the answer needs."""

import time

from msgspec import Struct

from unfurld.errors import Cause, Failure
from unfurld.records import Article, Card, Depth, Embed, Kind, Validators
from unfurld.urls import web_url
from unfurld.workers import heavy
from unfurld.workers.errand import Errand
from unfurld.workers.extract.card import read_card
from unfurld.workers.extract.head import HeadFinder
from unfurld.workers.extract.pointers import prompt_refresh
from unfurld.workers.fetch.download import Download
from unfurld.workers.fetch.trail import Trail
from unfurld.workers.files import BY_NAME, bytes_needed, file_name, name_as_saved, read_file
from unfurld.workers.files.sniff import Format, sniff
from unfurld.workers.findings import Candidate, Document, Finding
from unfurld.workers.imagery import measure_download
from unfurld.workers.providers.discovery import from_link_header

SNIFF_BYTES = 1024
# More than this could hold up the worker's loop for tens of milliseconds.
_LIGHT_PAGE_BYTES = 2_000_000
_LIGHT_FILE_BYTES = 8_000


class Reading(Struct):
    kind: Kind
    finding: Finding  # The same at either depth.
    deeper: Finding | None = None  # Only for an article.
    validators: Validators | None = None


async def read_url(errand: Errand, trail: Trail, depth: Depth) -> Reading | None:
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
            name_as_saved(reading.finding.card, download.headers.get("content-disposition", ""))
            break
        reading = Reading("html", await _read_card(errand, download))
        if wall := reading.finding.wall:
            cause = Cause.PRIVATE if "login" in wall else Cause.WALL
            raise Failure(cause, f"The site answered with {wall}, not the page")
        if target := reading.finding.refresh_url or _refresh_header(download, reading.finding):
            trail.turn_to(target)
            continue
        if depth == "article":
            page = _document(download, await download.read(errand.limits.max_page_bytes))
            reading.deeper = await errand.parse(True, heavy.read_article, page)
        break
    if "link" in download.headers and not reading.finding.oembed_url:
        reading.finding.oembed_url = from_link_header(download.headers["link"], download.url)
    reading.validators = _validators(download)
    return reading


def _refresh_header(download: Download, finding: Finding) -> str | None:
    """Where the header leads at once, unless the page has a card of its own to show."""
    found = prompt_refresh(download.headers.get("refresh", ""))
    if not found or found[0] > 1 or finding.card.rules.get("title") not in (None, "title", "h1"):
        return None
    url = web_url(download.url, found[1])
    return url if url != download.url else None


async def _read_card(errand: Errand, download: Download) -> Finding:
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


async def _parse_card(errand: Errand, download: Download, body: bytes, *, whole: bool) -> Finding:
    return await errand.parse(
        len(body) > _LIGHT_PAGE_BYTES, read_card, _document(download, body), whole
    )


async def _read_file(errand: Errand, download: Download, form: Format) -> Reading:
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
    kind, finding = await errand.parse(is_heavy, read_file, form, _document(download, body))
    return Reading(kind, finding, finding)


def _photo(url: str, size: tuple[int, int]) -> Reading:
    card = Card(
        title=file_name(url),
        embed=Embed(type="photo", url=url, width=size[0], height=size[1]),
        rules={"title": BY_NAME, "embed": "file"},
    )
    finding = Finding(card=card, article=Article(), candidates=[Candidate(url, "file", *size)])
    return Reading("image", finding, finding)


def _document(download: Download, body: bytes) -> Document:
    return Document(download.url, download.content_type, body)


def _validators(download: Download) -> Validators | None:
    etag, last_modified = (
        value if value and len(value) < 500 and value.isprintable() else None
        for value in map(download.headers.get, ("etag", "last-modified"))
    )
    return Validators(etag=etag, last_modified=last_modified) if etag or last_modified else None
