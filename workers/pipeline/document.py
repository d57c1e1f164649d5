"""Fetches the document at a URL, and downloads and parses only as much as the answer needs."""

import asyncio
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress

from unfurld.admission_policy import MAX_INLINE_MICROSECONDS, parse_microseconds
from unfurld.errors import Cause, Failure
from unfurld.records import PAGE, Article, Card, Depth, Embed, Validators
from unfurld.settings.fetch import FetchSettings
from unfurld.urls import web_url
from unfurld.workers.extract.card import read_body_kind, read_card, read_head
from unfurld.workers.extract.card.bylines import MAX_BYLINE_BYTES, MAX_BYLINE_SECONDS, add_byline
from unfurld.workers.extract.card.page import HEAD_END
from unfurld.workers.extract.data_types import Document, Extraction, ImageCandidate, needs_browser
from unfurld.workers.extract.links import from_link_header, parse_refresh
from unfurld.workers.fetch.download import Download
from unfurld.workers.fetch.redirects import RedirectChain
from unfurld.workers.files import (
    FEED_START_BYTES,
    FILE_NAME_RULE,
    bytes_needed,
    file_name,
    may_be_feed,
    read_file,
    use_download_name,
)
from unfurld.workers.files.server_warnings import MAX_WARNING_BYTES, starts_with_warning
from unfurld.workers.files.sniff import BodyFormat, sniff
from unfurld.workers.offload import calls
from unfurld.workers.offload.loop_budget import LoopBudget
from unfurld.workers.offload.process_pool import ProcessPool
from unfurld.workers.pipeline.image_probe import measure_download
from unfurld.workers.pipeline.job_context import JobContext
from unfurld.workers.pipeline.thumbnails import ImagePicker

SNIFF_BYTES = 1024
# A head that takes longer than this to arrive is searched for an image to probe in the meantime.
_SLOW_HEAD_SECONDS = 0.05
# An article with less markup than this may be nothing but the text of an interstitial.
_SHORT_CONTENT_CHARS = 2500


class DocumentReader:
    def __init__(self, limits: FetchSettings, pool: ProcessPool, loop_budget: LoopBudget) -> None:
        self.limits, self._pool, self._loop_budget = limits, pool, loop_budget

    async def read(
        self, job: JobContext, chain: RedirectChain, depth: Depth, images: ImagePicker
    ) -> Extraction | None:
        """Return None if the origin says that the cached record is still valid."""
        frame_title = None
        while True:
            began = time.monotonic()
            download = await chain.open()
            job.record_time("fetch", began)
            if download.status == 304:
                return None
            job.page_url, start = download.url, await download.read(SNIFF_BYTES)
            if starts_with_warning(start):
                start = await download.read(MAX_WARNING_BYTES)
            body_format = sniff(download.content_type, start)
            if body_format != "html":
                found = await self._read_file(job, download, body_format)
                use_download_name(found, download.headers.get("content-disposition", ""))
                break
            found = await self._read_card(job, download, images)
            if depth == "article" and PAGE in job.missing:
                # A card does without a slow body, but an article waits for it, so it is not lost.
                await download.read(self.limits.max_page_bytes)
                job.missing.remove(PAGE)
                found = await self._read_card(job, download, images)
            if found.interstitial:
                raise found.interstitial.failure()
            if target := found.refresh_url or _refresh_header(download, found):
                frame_title = frame_title or (found.card.title if found.is_frame else None)
                chain.follow(target)
                continue
            if depth == "article":
                images.probe_early(found.candidates)
                await self._add_article(job, download, found)
            break
        if "link" in download.headers and not found.oembed_url:
            found.oembed_url = from_link_header(download.headers["link"], download.url)
        if frame_title and found.card.rules.get("title") in (None, FILE_NAME_RULE):
            # The title is another page's word, so it must not be cached for the frame's own URL.
            found.card.title, found.card.rules["title"] = frame_title, "frame"
            chain.shareable = False
        if found.is_shell and _shows_nothing(found):
            raise needs_browser("The site answered with an empty page that its script would fill")
        found.validators = _validators(download)
        return found

    async def _read_card(
        self, job: JobContext, download: Download, images: ImagePicker
    ) -> Extraction:
        """Parse the head, and the rest of the page only if the head is not enough."""
        limit = self.limits.max_page_bytes
        if download.has_arrived:
            end = await find_head_end(download, limit)
        else:
            end = await self._wait_for_head_end(job, download, images)
        if end is None:
            return await self._parse_page(job, read_card, download, await download.read(limit))
        found = await self._parse_page(job, read_head, download, await download.read(end))
        if not (found.needs_body or found.needs_byline):
            return found
        if not download.has_arrived:
            images.probe_early(found.candidates)
        if not found.needs_body:
            return await self._add_byline(job, download, found, end)
        # A head that gave a title is an answer by itself, in case the rest never arrives.
        rest = download.read(limit)
        body = await (job.optional([PAGE], rest) if found.card.title else rest)
        found = await self._parse_page(job, read_card, download, body or download.body[:limit])
        if body is None or len(body) >= limit:
            found.is_shell = False  # Any page looks empty until its content has arrived.
        return found

    async def _add_byline(
        self, job: JobContext, download: Download, found: Extraction, head_end: int
    ) -> Extraction:
        """The card is complete without a byline, so it makes do with what arrives in time."""
        limit = min(MAX_BYLINE_BYTES, self.limits.max_page_bytes)
        body = await job.optional([], download.read(limit), MAX_BYLINE_SECONDS)
        document = _document(download, body or bytes(download.body[:limit]))
        microseconds = parse_microseconds(len(document.body))
        return await self.parse(job, microseconds, add_byline, document, found, head_end)

    async def _wait_for_head_end(
        self, job: JobContext, download: Download, images: ImagePicker
    ) -> int | None:
        """Like `find_head_end`, but if the head is slow, probe an image that it has named."""
        limit, seconds = self.limits.max_page_bytes, _SLOW_HEAD_SECONDS
        while True:
            with suppress(TimeoutError):
                async with asyncio.timeout(seconds):
                    return await find_head_end(download, limit)
            if b":image" in download.body:  # This is part of "og:image" and "twitter:image".
                found = await self._parse_page(job, read_head, download, download.body[:limit])
                if found.candidates:
                    images.probe_early(found.candidates)
                    return await find_head_end(download, limit)
            seconds *= 2  # A page that trickles in is thus parsed only a few times.

    def _parse_page(
        self,
        job: JobContext,
        parser: Callable[[Document], Extraction],
        download: Download,
        body: bytes | bytearray,
    ) -> Awaitable[Extraction]:
        microseconds = parse_microseconds(len(body))
        return self.parse(job, microseconds, parser, _document(download, bytes(body)))

    async def _add_article(self, job: JobContext, download: Download, found: Extraction) -> None:
        limit = self.limits.max_page_bytes
        body = (await download.read(limit + 1))[:limit]
        whole = await self.parse(job, None, calls.read_article, _document(download, body))
        kind = found
        if len(_content(whole)) < _SHORT_CONTENT_CHARS:
            kind = await self._parse_page(job, read_body_kind, download, body)
        if hides_content := found.hides_content or kind.hides_content:
            # The head describes the real page, but the text and the images are not that page's.
            head = body[: await find_head_end(download, limit) or 0]
            whole = await self.parse(job, None, calls.read_article, _document(download, head))
        if hides_content and not kind.is_shell:
            job.mark_lost([PAGE], Failure(Cause.INTERSTITIAL, "An interstitial hides the content"))
        if whole.article:
            whole.article.is_shell = kind.is_shell and not _content(whole)
            if len(download.body) > limit:
                whole.article.truncated = ["max_page_bytes"]
        found.article, found.article_candidates = whole.article, whole.candidates
        found.guessed_favicon = whole.guessed_favicon

    async def _read_file(
        self, job: JobContext, download: Download, body_format: BodyFormat
    ) -> Extraction:
        if body_format == "image":
            if size := await measure_download(download, self.limits.max_file_bytes):
                return _photo(download.url, size)
            body_format = "link"
        limit, over_limit = self.limits.max_file_bytes, False
        match bytes_needed(body_format):
            case "start":
                body = await download.read(SNIFF_BYTES)
            case "feed":
                body = await download.read(min(FEED_START_BYTES, limit + 1))
                if len(body) < FEED_START_BYTES or may_be_feed(
                    body_format, _document(download, body)
                ):
                    body = (await download.read(limit + 1))[:limit]
                    over_limit = len(download.body) > limit
                else:
                    body = body[:SNIFF_BYTES]  # This is little enough to parse on the event loop.
            case "file":
                whole = await download.whole(limit)
                body, over_limit = whole or b"", whole is None
        microseconds = None if body_format == "pdf" else 200 + 2 * len(body)
        found = await self.parse(
            job, microseconds, read_file, body_format, _document(download, body), over_limit
        )
        found.article_candidates = found.candidates
        return found

    async def parse[*Arguments, Parsed](
        self,
        job: JobContext,
        microseconds: int | None,
        parser: Callable[[*Arguments], Parsed],
        *arguments: *Arguments,
    ) -> Parsed:
        """`microseconds` estimates the cost. It is None for work that has no useful estimate."""
        began, budget, ticket = time.monotonic(), self._loop_budget, job.ticket
        is_light = microseconds is not None and microseconds <= MAX_INLINE_MICROSECONDS
        if microseconds and is_light and not budget.try_spend(ticket, microseconds):
            await budget.spend(ticket, microseconds)
        if is_light and not job.isolated and budget.may_parse(ticket):
            found = budget.parse(ticket, parser, *arguments)
        else:
            found = await self._pool.run(ticket, parser, *arguments)
        job.record_time("parse", began)
        return found


async def find_head_end(download: Download, limit: int) -> int | None:
    """Download until the head seems to end. Return that offset, or None if there is none."""
    start = 0
    while not (match := HEAD_END.search(download.body, start, limit)):
        start = max(0, len(download.body) - len(b"<frameset"))  # A tag may be split in two.
        if len(download.body) >= limit or not await download.more(limit):
            return None
    return match.start()


def _content(page: Extraction) -> str:
    return (page.article and page.article.content) or ""


def _shows_nothing(page: Extraction) -> bool:
    card = page.card
    leads_on = page.oembed_url or card.declared_player
    return not (card.title or card.description or page.candidates or _content(page) or leads_on)


def _refresh_header(download: Download, page: Extraction) -> str | None:
    """Where a Refresh header leads at once, unless the page has a card of its own to show."""
    refresh = parse_refresh(download.headers.get("refresh", ""))
    if not refresh or refresh[0] > 1 or page.declares_title:
        return None
    url = web_url(download.url, refresh[1])
    return url if url != download.url else None


def _photo(url: str, size: tuple[int, int]) -> Extraction:
    card = Card(
        title=file_name(url),
        embed=Embed(type="photo", url=url, width=size[0], height=size[1]),
        rules={"title": FILE_NAME_RULE, "embed": "file"},
    )
    images = [ImageCandidate(url, "file", *size, measured=True)]
    return Extraction(
        card=card, kind="image", article=Article(), candidates=images, article_candidates=images
    )


def _document(download: Download, body: bytes) -> Document:
    return Document(download.url, download.content_type, body, download.redirected_from)


def _validators(download: Download) -> Validators | None:
    etag, last_modified = (
        value if value and len(value) < 500 and value.isprintable() else None
        for value in map(download.headers.get, ("etag", "last-modified"))
    )
    return Validators(etag=etag, last_modified=last_modified) if etag or last_modified else None
