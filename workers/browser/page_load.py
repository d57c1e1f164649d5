"""Loads one URL in a tab, holds its top-level page to the plain fetch's rules, and waits for it."""

import asyncio
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import NamedTuple

from unfurld.admission_policy import parse_microseconds
from unfurld.errors import Cause, Failure
from unfurld.metrics.names import RENDERS
from unfurld.records import Depth
from unfurld.settings import Settings
from unfurld.urls import web_url
from unfurld.wire import Viewport
from unfurld.workers.browser.messages import PageRequest
from unfurld.workers.browser.network import PageNetwork
from unfurld.workers.browser.settling import Progress, quiet_seconds
from unfurld.workers.browser.tab import Tab
from unfurld.workers.browser.tab_pool import TabPool
from unfurld.workers.extract.card import is_complete, read_card
from unfurld.workers.extract.data_types import Document, Extraction, Interstitial
from unfurld.workers.fetch.client import HttpClient
from unfurld.workers.fetch.download import Download
from unfurld.workers.fetch.redirects import RedirectChain, check_status
from unfurld.workers.files.sniff import sniff
from unfurld.workers.pipeline.document import SNIFF_BYTES, DocumentReader
from unfurld.workers.pipeline.job_context import JobContext
from unfurld.workers.pipeline.pipeline import UrlCheck

RENDERED_TYPE = "text/html; charset=utf-8"

_MAX_POLL_SECONDS = 0.1  # The end of a request changes no DOM, so it is noticed only by polling.
# Waiting ends with this share of the deadline left, for reading the page and probing its images.
_RESERVED_SHARE = 1 / 5
# The pause between snapshots is this share of the time so far, which limits the number of
# snapshots of a page that keeps changing.
_PAUSE_SHARE = 1 / 20


class BrowserParts(NamedTuple):
    """What all of a browser worker's jobs share."""

    settings: Settings
    tabs: TabPool
    client: HttpClient
    reader: DocumentReader


class NotAPage(Failure):
    def __init__(self) -> None:
        super().__init__(Cause.NOT_AN_IMAGE, "The URL does not lead to a web page")


class PageLoad:
    def __init__(
        self,
        parts: BrowserParts,
        job: JobContext,
        chain: RedirectChain,
        check_url: UrlCheck | None,
        goal: Depth | Viewport,
    ) -> None:
        """The chain fetches nothing here. It records and limits the page's navigations."""
        self.document: Document | None = None  # This is the latest snapshot of the DOM.
        self._parts, self._job, self._chain = parts, job, chain
        self._check_url, self._goal = check_url, goal
        self._has_started = False
        self._served: Extraction | None = None  # This is the page before any script has run.
        self._drawn: Extraction | None = None
        self._progress = Progress.NOTHING

    @asynccontextmanager
    async def open(self, fragment: str, lang: str = "") -> AsyncIterator[Tab]:
        """Yield the tab once its page is drawn, and close it afterwards."""
        settings, tabs, client, _ = self._parts
        job, goal, url = self._job, self._goal, self._chain.url
        network = PageNetwork(settings, client, job.ticket, self, lang, isinstance(goal, Viewport))
        began, outcome = time.monotonic(), "failed"
        try:
            async with tabs.borrow() as tab:
                if lang:
                    await tab.set_language(lang, settings.fetch.user_agent)
                if isinstance(goal, Viewport):
                    await tab.set_viewport(goal)
                await tab.navigate(f"{url}#{fragment}" if fragment else url, network.respond)
                await self._wait_until_drawn(tab)
                # A record with missing parts is cached only briefly. Once a page has text, a lost
                # request is usually a tracker's, but after a 5xx the text may be an error message.
                has_text = self._progress in (Progress.TEXT, Progress.WHOLE_CARD)
                job.missing.update(
                    network.server_errors & network.lost if has_text else network.lost
                )
                yield tab
                outcome = "done"
        finally:
            RENDERS.add(outcome)
            job.record_time("render", began)

    @property
    def is_blank(self) -> bool:
        """Whether nothing was drawn. Such a page need not be a shell: it may be about:blank."""
        if (drawn := self._drawn) is None:
            return True
        has_card = drawn.card.title or drawn.card.description or drawn.candidates
        return not (has_card or drawn.refresh_url or drawn.interstitial)

    async def before_request(self, request: PageRequest) -> None:
        if self._has_started:
            self._chain.follow(request.url + request.fragment)
        self._has_started = True
        if self._check_url:
            await self._check_url(self._job.ticket, self._chain.url)

    async def after_reply(self, download: Download, body: bytes) -> None:
        if 300 <= download.status < 400 and "location" in download.headers:
            return
        check_status(download)
        if sniff(download.content_type, body[:SNIFF_BYTES]) != "html":
            raise NotAPage
        self._served = await self._read(Document(download.url, download.content_type, body))
        self.document, self._drawn, self._progress = None, None, Progress.NOTHING

    async def _read(self, document: Document) -> Extraction:
        """A challenge ends the job at once, so that the browser never gets to solve one."""
        cost = parse_microseconds(len(document.body))
        found = await self._parts.reader.parse(self._job, cost, read_card, document)
        if found.is_challenge:
            raise Interstitial.CHALLENGE.failure()
        return found

    async def _wait_until_drawn(self, tab: Tab) -> None:
        settings = self._parts.settings
        reserve = settings.fetch.deadline_seconds * _RESERVED_SHARE
        try:
            await self._job.ticket.run(
                self._poll_until_quiet(tab), settings.browser.settle_seconds, reserve
            )
        except Failure as failure:
            if failure.cause is not Cause.TIMEOUT or tab.has_failed:
                raise
            # A page without text may still have something to show, so a screenshot accepts it.
            is_empty = self._progress is Progress.NOTHING and not isinstance(self._goal, Viewport)
            if tab.is_navigating or is_empty or not self.document:
                raise Failure(Cause.TIMEOUT, "The page drew nothing in time") from None

    async def _poll_until_quiet(self, tab: Tab) -> None:
        """Take snapshots until the page has been quiet for long enough."""
        began = changed_at = time.monotonic()
        wait, limit = _MAX_POLL_SECONDS, self._parts.settings.fetch.max_page_bytes
        # HTML that arrives during a navigation is kept, because the navigation may be refused.
        html: str | None = None
        while True:
            # One character more than the limit lets the reader see that the page was cut.
            snapshot = await tab.next_snapshot(min(wait, _MAX_POLL_SECONDS), limit + 1)
            if snapshot and snapshot.html is not None:
                html = snapshot.html
            if snapshot and not tab.is_navigating:
                if html is not None and await self._keep_snapshot(snapshot.url, html):
                    changed_at = time.monotonic()
                html = None
                is_loading = snapshot.is_loading or bool(tab.requests)
                needed = quiet_seconds(
                    self._progress, is_loading, snapshot.has_timers, snapshot.has_intervals
                )
                # A page that polls its server would never be quiet if each answer counted.
                is_whole = self._progress is Progress.WHOLE_CARD and is_loading
                since = changed_at if is_whole else max(changed_at, tab.answered_at)
                wait = since + needed - time.monotonic()
                if wait <= 0 and self.document:
                    return
                if snapshot.html is None:
                    continue
            await asyncio.sleep((time.monotonic() - began) * _PAUSE_SHARE)

    async def _keep_snapshot(self, url: str, html: str) -> bool:
        """Keep a snapshot, and return whether it changes the result that the job needs."""
        url = web_url(url, url.partition("#")[0]) or self._chain.url
        document, before = Document(url, RENDERED_TYPE, html.encode()), self._drawn
        if document == self.document:
            return False
        drawn = await self._read(document)
        self.document, self._drawn, self._progress = document, drawn, self._progress_of(drawn)
        return self._goal != "card" or drawn != before

    def _progress_of(self, drawn: Extraction) -> Progress:
        if drawn.is_shell or drawn.interstitial is Interstitial.BROWSER_NOTICE:
            return Progress.NOTHING
        if drawn.interstitial:  # An app may say "not found" until it has heard from its server.
            return Progress.SOMETHING
        is_new = self._served is None or drawn.card != self._served.card
        if self._goal == "card" and is_new and is_complete(drawn):
            return Progress.WHOLE_CARD
        return Progress.TEXT if drawn.card.title and drawn.card.description else Progress.SOMETHING
