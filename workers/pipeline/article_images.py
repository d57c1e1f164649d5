"""Picks an article's images, and has the process pool compute their colours and entropy."""

import asyncio
from collections.abc import Iterable
from contextlib import closing

from msgspec.structs import replace

from unfurld.records import Article, Color, Image
from unfurld.runtime.soft_semaphore import SoftSemaphore
from unfurld.settings import Settings
from unfurld.urls import host_of
from unfurld.workers.extract.data_types import Extraction, ImageCandidate
from unfurld.workers.fetch.client import HttpClient
from unfurld.workers.fetch.download import SMALL_BODY_BYTES
from unfurld.workers.fetch.redirects import RedirectChain
from unfurld.workers.offload import calls
from unfurld.workers.offload.process_pool import ProcessPool
from unfurld.workers.pipeline.image_probe import KeptDownloads, image_headers
from unfurld.workers.pipeline.job_context import JobContext
from unfurld.workers.pipeline.thumbnails import ImagePicker, has_size

_MAX_IMAGES = 5
_NEAR_HOST_SECONDS = 0.03


class ArticleImages:
    def __init__(self, settings: Settings, client: HttpClient, pool: ProcessPool) -> None:
        self._limits, self._client, self._pool = settings.fetch, client, pool

    async def add(
        self, job: JobContext, picker: ImagePicker, article: Article, found: Extraction
    ) -> None:
        """The card's thumbnail comes first, and the rest go by area."""
        first, candidates = found.card.thumbnail, found.article_candidates
        by_url: dict[str, ImageCandidate] = {}
        if first and not first.width:  # It was not verified, so it is probed with the others.
            by_url[first.url], first = ImageCandidate(first.url, ""), None
        for candidate in found.candidates if candidates is None else candidates:
            by_url.setdefault(candidate.url, candidate)
        same = by_url.pop(first.url, None) if first else None
        urls = list(by_url)[:_MAX_IMAGES]
        hosts = _near_host_queues(urls)

        async def usable(candidate: ImageCandidate) -> Image | None:
            if picker.kept is None and (has_size(candidate) or self._client.is_offline):
                return picker.unverified(candidate)
            queue = hosts[host_of(candidate.url)]
            return await queue.run(picker.verified, candidate, self._limits.extra_seconds)

        rest = list(filter(None, await asyncio.gather(*(usable(by_url[url]) for url in urls))))
        if first:
            first = replace(first, caption=first.caption or (same and same.caption))
        elif rest and by_url[rest[0].url].declared:
            first = rest.pop(0)
        rest.sort(key=lambda image: -image.width * image.height)
        article.images = [*filter(None, [first]), *rest][:_MAX_IMAGES]
        if picker.kept is not None:
            await self._analyse(job, article, picker.kept, found.guessed_favicon)

    async def _analyse(
        self, job: JobContext, article: Article, kept: KeptDownloads, guessed_favicon: bool
    ) -> None:
        """Add colours and entropy, and drop the images that turn out not to exist."""
        limits = self._limits
        urls = [image.url for image in article.images] + list(filter(None, [article.favicon_url]))
        hosts = _near_host_queues(urls)
        large = {image.url for image in article.images if (image.size or 0) > SMALL_BODY_BYTES}
        gone: set[str] = set()
        sizes: dict[str, int] = {}
        small_files: dict[str, bytes] = {}
        analyses: dict[str, tuple[list[Color], float] | None] = {}

        async def analyse(files: dict[str, bytes]) -> None:
            images = list(files.values())
            call = self._pool.run(job.ticket, calls.analyse_all, images, limits.max_pixels)
            results = await job.optional(files, call, limits.deadline_seconds)
            analyses.update(zip(files, results or (), strict=False))

        async def download(chain: RedirectChain) -> bytes | None:
            opened = kept.get(chain.url) or await hosts[host_of(chain.url)].run(chain.open)
            return await opened.whole(limits.max_file_bytes)

        async def fetch(url: str) -> None:
            # Most sites have no /favicon.ico, so a failure of that guess is no loss.
            parts = [] if guessed_favicon and url == article.favicon_url else [url]
            headers = image_headers(url, job.page_url)
            chain = RedirectChain(self._client, job.ticket, url, headers, large=url in large)
            with closing(chain):
                if data := await job.optional(parts, download(chain)):
                    sizes[url] = len(data)
                    if len(data) <= SMALL_BODY_BYTES:
                        small_files[url] = data  # They go to the pool together, which is cheaper.
                    else:  # Its memory is reserved only until the chain is closed.
                        await analyse({url: data})
                elif chain.status in (404, 410):
                    gone.add(url)

        await asyncio.gather(*map(fetch, dict.fromkeys(urls)))
        if small_files:
            await analyse(small_files)
        article.images = [image for image in article.images if image.url not in gone]
        if guessed_favicon and article.favicon_url in gone:
            article.favicon_url = None
            del article.rules["favicon"]
        for image in article.images:
            image.size = sizes.get(image.url, image.size)
            if analysis := analyses.get(image.url):
                image.colors, image.entropy = analysis
        if analysis := analyses.get(article.favicon_url or ""):
            article.favicon_colors = analysis[0]


def _near_host_queues(urls: Iterable[str]) -> dict[str, SoftSemaphore]:
    """Fetches from a nearby host go in turn, so that they share one connection and handshake."""
    return {host_of(url): SoftSemaphore(1, _NEAR_HOST_SECONDS) for url in urls}
