"""Builds one URL's record from its document, its provider or site, and its images."""

import time

from msgspec.structs import replace

from unfurld.errors import Cause, Failure
from unfurld.fetch_policy import check_url
from unfurld.records import PAGE, Article, Card, Embed, Image, Record, Redirects
from unfurld.sites.model import SiteItem
from unfurld.urls import split_target, web_url
from unfurld.wire import Unchanged, Unfurl, Unfurled
from unfurld.workers.extract.data_types import Extraction
from unfurld.workers.extract.links import is_usable_endpoint
from unfurld.workers.fetch.redirects import RedirectChain
from unfurld.workers.pipeline.article_images import ArticleImages
from unfurld.workers.pipeline.document import DocumentReader
from unfurld.workers.pipeline.job_context import JobContext
from unfurld.workers.pipeline.provider_client import (
    ProviderClient,
    ProviderResult,
    overlay,
    running,
)
from unfurld.workers.pipeline.sites.lookup import SiteLookup
from unfurld.workers.pipeline.sites.merge import SourceResults, find_failure, merge
from unfurld.workers.pipeline.sites.routing import Rerouted, SiteRouter
from unfurld.workers.pipeline.thumbnails import ImagePicker

# A record that lost an image or a provider's reply is cached for only this long.
_INCOMPLETE_SECONDS = 300


class RecordBuilder:
    def __init__(
        self,
        job: JobContext,
        task: Unfurl,
        chain: RedirectChain,
        router: SiteRouter,
        reader: DocumentReader,
        providers: ProviderClient,
        images: ImagePicker,
        article_images: ArticleImages,
    ) -> None:
        self._job, self._task, self._chain = job, task, chain
        self._reader, self._providers, self._images = reader, providers, images
        self._article_images = article_images
        self._router = router
        self._sites = SiteLookup(job, task.depth, chain, reader, providers, images)
        self._url = task.url  # It changes when a redirect leads to another site's rules.
        self._listed: ProviderResult | None = None

    async def run(self) -> Unfurled | Unchanged:
        while True:  # It repeats only after a redirect, and the chain limits their number.
            item = self._router.start(self._chain)
            self._url, self._listed = self._chain.url, None
            try:
                return await (self._from_site(item) if item else self._from_page())
            except Rerouted:
                self._job.missing.clear()  # Those were parts of the URL that redirected.

    async def _from_site(self, item: SiteItem) -> Unfurled | Unchanged:
        chain = self._chain
        check_url(item.url, self._reader.limits)  # The item's own page may never be fetched.
        hops = chain.hops.copy()
        self._router.use_page(chain, item)
        sources = await self._sites.gather(item)
        chain.close()
        if failure := find_failure(sources):
            raise failure
        url = item.url
        if item.form.leaves_site and sources.page:
            url, hops = split_target(chain.url).url, chain.hops.copy()
        # A direct request for another site's page would not get what this site's rules added.
        shareable = chain.shareable and url == item.url
        redirect = web_url(url, (sources.from_page and sources.from_page.redirect) or "")
        if redirect and split_target(redirect).url != url:
            chain.follow(redirect)
            try:
                return await self.run()
            except Failure:
                # An AMP page can stand in for its original, but a redirect notice has no content.
                if not item.form.leaves_site:
                    raise
        return Unfurled(await self._site_record(url, sources), Redirects(hops=hops), shareable)

    async def _site_record(self, url: str, sources: SourceResults) -> Record:
        return await self._record(url, *merge(sources))

    async def _from_any_host(self, page: Extraction | Failure) -> Unfurled | None:
        chain = self._chain
        url = split_target(chain.url).url
        sources = await self._sites.gather_on_any_host(url, page)
        if sources is None:
            return None
        record = await self._site_record(url, sources)
        return Unfurled(record, Redirects(hops=chain.hops), chain.shareable)

    async def _from_page(self) -> Unfurled | Unchanged:
        chain = self._chain
        try:
            page = await self._read_page_beside_provider()
        except Failure as failure:
            if not self._listed and (found := await self._from_any_host(failure)):
                return found
            # Providers matter most where their pages are closed to robots.
            listed = await self._ask_listed_provider()
            if listed and listed.private:
                raise Failure(Cause.PRIVATE, "Its provider says that it is private") from None
            if not (listed and listed.reply):
                raise
            self._job.mark_lost([PAGE], failure)
            return await self._from_provider_alone(listed)
        if page is None:
            return Unchanged(Redirects(hops=chain.hops), chain.shareable)
        chain.close()
        listed = await self._ask_listed_provider()
        if not listed and (found := await self._from_any_host(page)):
            return found
        reply = listed.reply if listed else None
        if listed and reply and page.kind != "html":
            if reply.card.embed:
                return await self._from_provider_alone(listed)
            reply = None
        if listed and listed.private:
            page.card.declared_player = None
        elif page.oembed_url and not reply and is_usable_endpoint(page.oembed_url):
            self._images.probe_early(page.candidates)
            reply = await self._providers.ask_discovered(self._job, page.oembed_url)
        record = await self._record(split_target(chain.url).url, page, reply)
        shareable = chain.shareable and (not listed or listed.url == chain.url)
        return Unfurled(record, Redirects(hops=chain.hops), shareable)

    async def _read_page_beside_provider(self) -> Extraction | None:
        job, task = self._job, self._task
        if not self._providers.is_listed(self._url):
            return await self._reader.read(job, self._chain, task.depth, self._images)
        with running(self._reader.read(job, self._chain, task.depth, self._images)) as page:
            self._listed = await self._providers.ask_listed(job, self._url)
            if not self._listed.reply:
                return await page
            # The provider's reply already makes a card, so a card does not wait long for the page.
            seconds = self._reader.limits.deadline_seconds if task.depth == "article" else None
            return await job.with_timeout(page, seconds)

    async def _ask_listed_provider(self) -> ProviderResult | None:
        """If the requested URL had no provider's answer, try the URLs that it redirected to."""
        if not (self._listed and (self._listed.reply or self._listed.private)):
            for hop in reversed(self._chain.hops):
                url = split_target(hop).url
                if url == self._url:
                    break
                if self._providers.is_listed(url):
                    self._listed = await self._providers.ask_listed(self._job, url)
                    break
        return self._listed

    async def _from_provider_alone(self, listed: ProviderResult) -> Unfurled:
        record = await self._record(listed.url, Extraction(card=Card()), listed.reply)
        hops = self._chain.hops.copy()
        while hops and split_target(hops[-1]).url != listed.url:
            hops.pop()
        return Unfurled(record, Redirects(hops=hops), shareable=not hops)

    async def _record(self, url: str, page: Extraction, reply: Extraction | None) -> Record:
        job = self._job
        found = overlay(reply, page) if reply else page
        card, article = found.card, None
        began = time.monotonic()
        card.thumbnail = await self._images.thumbnail(found.candidates)
        card.rejected += self._images.rejected
        for candidate in reversed(found.candidates):
            if card.thumbnail and card.thumbnail.url == candidate.url:
                card.rules["thumbnail"] = candidate.rule
        card.embed = _checked_photo(card.embed, card.thumbnail, job)
        if self._task.depth == "article":
            article = _prefer_provider(found.article or Article(), reply)
            await self._article_images.add(job, self._images, article, found)
        job.record_time("image", began)
        ages = found.max_age, _INCOMPLETE_SECONDS if job.missing else None
        # A page's validators say nothing about its provider, or about an image that was lost.
        from_page_alone = not (reply or self._listed or job.lost_a_part)
        return Record(
            url=url,
            kind=page.kind,
            card=card,
            article=article,
            from_provider=reply is not None,
            is_shell=page.is_shell and reply is None,
            max_age=min((age for age in ages if age is not None), default=None),
            missing=sorted(job.missing),
            validators=page.validators if from_page_alone else None,
            timings={stage: round(spent, 1) for stage, spent in job.timings.items()},
        )


def _checked_photo(embed: Embed | None, thumbnail: Image | None, job: JobContext) -> Embed | None:
    """A photo was probed as the thumbnail. It must exist, and oEmbed requires its size."""
    if embed is None or embed.type != "photo":
        return embed
    if thumbnail and thumbnail.url == embed.url and thumbnail.width:
        return replace(embed, width=thumbnail.width, height=thumbnail.height)
    failure = job.failures.get(embed.url or "")
    is_missing = failure and failure.cause is Cause.NOT_FOUND
    return embed if embed.width and embed.height and not is_missing else None


def _prefer_provider(article: Article, reply: Extraction | None) -> Article:
    """Clear the article's fields that the provider gave, so that the card's values are shown."""
    if reply is None:
        return article
    empty = Article()
    fields = "title", "description", "authors", "site_name"
    given = {name: getattr(empty, name) for name in fields if getattr(reply.card, name)}
    rules = {name: rule for name, rule in article.rules.items() if name not in given}
    return replace(article, **given, rules=rules)
