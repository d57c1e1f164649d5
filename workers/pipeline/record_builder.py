"""Puts a record together from the document, its provider and its images."""

import asyncio
import time

from msgspec.structs import replace

from unfurld.errors import Cause, Failure
from unfurld.records import Article, Card, Embed, Image, Record, Redirects
from unfurld.urls import split_target
from unfurld.wire import Unchanged, Unfurl, Unfurled
from unfurld.workers.extract.extraction import Extraction
from unfurld.workers.fetch.redirects import RedirectChain
from unfurld.workers.pipeline.document import Reading, read_url
from unfurld.workers.pipeline.job import JobContext
from unfurld.workers.pipeline.provider import ProviderResult, ask, overlay, registry_offer
from unfurld.workers.pipeline.thumbnails import Imagery
from unfurld.workers.providers import Providers
from unfurld.workers.providers.discovery import is_usable_endpoint

# A record that lacks an image or a reply for now is tried again this soon.
_INCOMPLETE_SECONDS = 300


class RecordBuilder:
    def __init__(
        self,
        errand: JobContext,
        trail: RedirectChain,
        task: Unfurl,
        providers: Providers,
        imagery: Imagery,
    ) -> None:
        self._errand, self._trail, self._task = errand, trail, task
        self._providers, self._imagery = providers, imagery
        self._offer: ProviderResult | None = None

    async def run(self) -> Unfurled | Unchanged:
        trail = self._trail
        try:
            reading = await self._read()
        except Failure as failure:
            # Providers are wanted most where their pages are closed to robots.
            await self._ask_about_hops()
            if self._offer and self._offer.private:
                raise Failure(Cause.PRIVATE, "Its provider says that it is private") from None
            if not (self._offer and self._offer.finding):
                raise
            self._errand.lost(failure)
            return await self._without_page(self._offer)
        if reading is None:
            return Unchanged(Redirects(hops=trail.hops), trail.shareable)
        trail.close()
        await self._ask_about_hops()
        offer = self._offer
        if offer and offer.finding and reading.kind != "html":
            if offer.finding.card.embed:
                return await self._without_page(offer)
            offer.finding = None
        reply = (offer and offer.finding) or await self._discovered(reading)
        record = await self._record(split_target(trail.url).url, reading, reply)
        shareable = trail.shareable and (not offer or offer.url == trail.url)
        return Unfurled(record, Redirects(hops=trail.hops), shareable)

    async def _read(self) -> Reading | None:
        errand, task = self._errand, self._task
        if not self._is_listed(task.url):
            return await read_url(errand, self._trail, task.depth)
        page = asyncio.create_task(read_url(errand, self._trail, task.depth))
        try:
            self._offer = await registry_offer(errand, self._providers, task.url)
            if not self._offer.finding:
                return await page
            patience = errand.limits.deadline_seconds if task.depth == "article" else None
            return await errand.within(page, patience)
        finally:
            if not page.cancel() and not page.cancelled():
                page.exception()

    def _is_listed(self, url: str) -> bool:
        return bool(self._providers.endpoint_for(url) or self._providers.player_for(url))

    async def _ask_about_hops(self) -> None:
        if self._offer and (self._offer.finding or self._offer.private):
            return
        for hop in reversed(self._trail.hops):
            url = split_target(hop).url
            if url != self._task.url and self._is_listed(url):
                self._offer = await registry_offer(self._errand, self._providers, url)
                return

    async def _discovered(self, reading: Reading) -> Extraction | None:
        if self._offer and self._offer.private:
            reading.finding.card.declared_player = None
            return None
        endpoint = reading.finding.oembed_url
        if not (endpoint and is_usable_endpoint(endpoint)):
            return None
        reply, _ = await ask(self._errand, endpoint, trusted=False)
        return reply

    async def _without_page(self, offer: ProviderResult) -> Unfurled:
        nothing = Extraction(card=Card())
        record = await self._record(offer.url, Reading("html", nothing), offer.finding)
        hops = self._trail.hops.copy()
        while hops and split_target(hops[-1]).url != offer.url:
            hops.pop()
        return Unfurled(record, Redirects(hops=hops), shareable=not hops)

    async def _record(self, url: str, reading: Reading, reply: Extraction | None) -> Record:
        errand = self._errand
        finding = overlay(reply, reading.finding) if reply else reading.finding
        card, article = finding.card, None
        began = time.monotonic()
        if finding.candidates:
            card.thumbnail = await errand.extra(self._imagery.thumbnail(errand, finding.candidates))
        for candidate in reversed(finding.candidates):
            if card.thumbnail and card.thumbnail.url == candidate.url:
                card.rules["thumbnail"] = candidate.rule
        card.embed = _measured(card.embed, card.thumbnail)
        if self._task.depth == "article":
            deeper = reading.deeper or finding
            article = _yielding(deeper.article or Article(), reply)
            await self._imagery.illustrate(errand, article, card.thumbnail, deeper.candidates)
        errand.spent("image", began)
        ages = finding.max_age, _INCOMPLETE_SECONDS if errand.incomplete else None
        # The page's validators say nothing of a provider, or of an image that was missed.
        page_alone = not (reply or self._offer or errand.incomplete)
        return Record(
            url=url,
            kind=reading.kind,
            card=card,
            article=article,
            from_provider=reply is not None,
            max_age=min((age for age in ages if age is not None), default=None),
            validators=reading.validators if page_alone else None,
            timings={stage: round(spent, 1) for stage, spent in errand.timings.items()},
        )


def _measured(embed: Embed | None, thumbnail: Image | None) -> Embed | None:
    """A photo must have a size. Its provider may give none, but it is the first image tried."""
    if embed is None or embed.type != "photo" or (embed.width and embed.height):
        return embed
    if thumbnail is None or thumbnail.url != embed.url:
        return None
    return replace(embed, width=thumbnail.width, height=thumbnail.height)


def _yielding(article: Article, reply: Extraction | None) -> Article:
    """Where a provider spoke, the article stays silent, so that the card's value is shown."""
    if reply is None:
        return article
    silent = Article()
    names = [
        name
        for name in ("title", "description", "authors", "site_name")
        if getattr(reply.card, name)
    ]
    rules = {name: rule for name, rule in article.rules.items() if name not in names}
    return replace(article, **{name: getattr(silent, name) for name in names}, rules=rules)
