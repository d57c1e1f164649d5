"""Asks an item's sources, its page and its APIs, in the order that its form gives."""

import re
import time
from collections.abc import Awaitable
from contextlib import closing

from unfurld.admission_policy import parse_microseconds
from unfurld.errors import Cause, Failure
from unfurld.records import PAGE, Depth
from unfurld.sites.catalogue import find_item, find_item_on_any_host
from unfurld.sites.model import Api, SiteItem, Summary
from unfurld.workers.extract.data_types import Document, Extraction
from unfurld.workers.extract.parser import parse
from unfurld.workers.fetch.redirects import RedirectChain
from unfurld.workers.pipeline.document import DocumentReader
from unfurld.workers.pipeline.job_context import JobContext
from unfurld.workers.pipeline.provider_client import ProviderClient, running
from unfurld.workers.pipeline.sites.client import SiteClient
from unfurld.workers.pipeline.sites.merge import SourceResults, site_failure
from unfurld.workers.pipeline.sites.routing import page_quota_key
from unfurld.workers.pipeline.sites.summaries import is_shell
from unfurld.workers.pipeline.thumbnails import ImagePicker

_BLOCKED_STATUS = 999  # LinkedIn's, for a visitor whom it takes for a bot.


class SiteLookup:
    """Each job has its own."""

    def __init__(
        self,
        job: JobContext,
        depth: Depth,
        chain: RedirectChain,
        reader: DocumentReader,
        providers: ProviderClient,
        images: ImagePicker,
    ) -> None:
        self._job, self._depth, self._chain = job, depth, chain
        self._reader, self._providers, self._images = reader, providers, images

    async def gather(self, item: SiteItem) -> SourceResults:
        form, sources = item.form, self._new_sources(item)
        if form.api and form.api_is_enough:
            await self._ask(sources, form.api)
            api = sources.from_api
            has_title = api and (api.title or api.oembed.get("title"))
            if not (api and (api.error or (has_title and self._depth == "card"))):
                await self._read_page(sources)
        elif form.api:
            with running(self._read_page(sources)) as page:
                await self._ask(sources, form.api)
                if not (sources.from_api and sources.from_api.error):
                    await self._wait_for_page(sources, page)
        else:
            await self._read_page(sources)
        failure = sources.page_failure
        is_missing = failure and failure.cause is Cause.NOT_FOUND
        if form.fallback_api and not (sources.page or is_missing):
            # No other source is left, so this one may take the rest of the job's time.
            await self._ask(sources, form.fallback_api, self._reader.limits.deadline_seconds)
            if sources.from_api and self._depth == "card":
                return sources  # The card is whole, and caching it spares the API's quota.
        if failure:
            self._job.mark_lost([PAGE], failure)
        return sources

    async def gather_on_any_host(
        self, url: str, page: Extraction | Failure
    ) -> SourceResults | None:
        """Return None unless the URL proves to be an item of software such as Mastodon."""
        item = find_item_on_any_host(url)
        if item is None:
            return None
        site, sources = item.site, self._new_sources(item)
        if isinstance(page, Failure):
            if page.cause not in (Cause.INTERSTITIAL, Cause.NEEDS_BROWSER, Cause.PRIVATE):
                return None
            sources.page_failure = page
        elif _runs_software(item, page):
            sources.page = None if is_shell(site, page) else page
        else:
            return None
        if item.form.api:
            await self._ask(sources, item.form.api)
        return sources if sources.page or sources.from_api else None

    def _new_sources(self, item: SiteItem) -> SourceResults:
        from_url, settings = item.form.from_url, self._providers.listed.settings
        return SourceResults(item, from_url(item, settings) if from_url else Summary())

    async def _ask(self, sources: SourceResults, api: Api, seconds: float | None = None) -> None:
        began, providers = time.monotonic(), self._providers
        site = sources.item.site
        client = SiteClient(providers.client, providers.listed, self._job, site, seconds)
        sources.from_api = await client.optional(api(sources.item, client))
        if client.failure and client.failure.cause is not Cause.REFUSED:
            sources.api_failure = client.failure
        self._job.record_time("provider", began)

    async def _wait_for_page(self, sources: SourceResults, page: Awaitable[None]) -> None:
        """Once the API has made a card, a card does not wait long for the page."""
        is_card = sources.from_api and self._depth == "card"
        try:
            await self._job.with_timeout(
                page, None if is_card else self._reader.limits.deadline_seconds
            )
        except Failure as failure:
            sources.page_failure = failure

    async def _read_page(self, sources: SourceResults) -> None:
        item, chain = sources.item, self._chain
        try:
            page = await self._reader.read(self._job, chain, self._depth, self._images)
        except Failure as failure:
            if failure.retry_after and chain.status >= 400:
                self._providers.listed.quotas.pause(page_quota_key(chain.url), failure.retry_after)
            if chain.status == _BLOCKED_STATUS:
                sources.page_failure = site_failure(item, Cause.INTERSTITIAL)
            elif failure.cause is not Cause.NEEDS_BROWSER:
                sources.page_failure = failure
            if failure.cause is Cause.NEEDS_BROWSER and item.form.from_page:
                await self._scrape(sources)
            return
        if page is None:
            return
        if item.form.from_page and page.kind in ("html", "text"):
            await self._scrape(sources)
        scraped = sources.from_page or Summary()
        if page.kind != "html":
            # A file's name is no evidence of an item whose URL should have been a page.
            is_item = item.form.is_image or item.form.leaves_site
        else:
            is_item = bool(scraped.title or scraped.redirect) or not is_shell(item.site, page)
        # A caller who supplies a page wants it read, even if it is not what the site would send.
        if (is_item or self._providers.client.is_offline) and not scraped.error:
            sources.page = page

    async def _scrape(self, sources: SourceResults) -> None:
        with closing(self._chain.detach()) as download:
            body = await self._job.optional(
                [PAGE], download.read(self._reader.limits.max_page_bytes)
            )
            document = Document(download.url, download.content_type, body or bytes(download.body))
        cost = parse_microseconds(len(document.body))
        found = await self._reader.parse(self._job, cost, scrape, sources.item.url, document)
        if found.error and self._providers.client.is_offline:
            return  # The supplied page is then read like that of any other site.
        sources.from_page = found
        if found.error:
            sources.page_failure = site_failure(sources.item, found.error)


def _runs_software(item: SiteItem, page: Extraction) -> bool:
    site = item.site
    if site.oembed_path:
        return (page.oembed_url or "").startswith(item["origin"] + site.oembed_path)
    return bool(site.author_in_title and re.match(site.author_in_title, page.card.title or ""))


def scrape(url: str, document: Document) -> Summary:
    """Run a form's `from_page`. It may run in the process pool, so it is given only the URL."""
    item = find_item(url)
    assert item and item.form.from_page
    return item.form.from_page(item, parse(document, scripting=False))
