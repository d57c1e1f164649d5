"""Picks a card's thumbnail and an article's images, by probing the candidates for their size."""

import asyncio
from collections.abc import Awaitable, Callable, Iterable, Sequence
from contextlib import closing
from typing import TypeVar

from cachetools import TTLCache
from msgspec.structs import replace

from unfurld.errors import Failure
from unfurld.records import Article, Image
from unfurld.runtime.soft_semaphore import SoftSemaphore
from unfurld.settings import Settings
from unfurld.urls import host_of
from unfurld.workers.extract.extraction import Extraction, ImageCandidate
from unfurld.workers.fetch.client import HttpClient
from unfurld.workers.fetch.download import Download
from unfurld.workers.fetch.redirects import RedirectChain
from unfurld.workers.images.measure import measure
from unfurld.workers.offload import calls
from unfurld.workers.offload.process_pool import ProcessPool
from unfurld.workers.pipeline.job_context import JobContext

T = TypeVar("T")

ACCEPT_IMAGES = {"accept": "image/jpeg,image/png,image/*;q=0.8,*/*;q=0.5"}
SIZE_CACHE_SECONDS = 600
_PROBE_BYTES = 16_384
_PROBE_HEADERS = ACCEPT_IMAGES | {
    "accept-encoding": "identity",
    "range": f"bytes=0-{_PROBE_BYTES - 1}",
}
_MAX_IMAGE_HEADER_BYTES = 1_000_000
_MAX_ARTICLE_IMAGES = 5
_NEAR_HOST_SECONDS = 0.03


class ImagePicker:
    def __init__(self, settings: Settings, client: HttpClient, pool: ProcessPool) -> None:
        self._settings, self._client, self._pool = settings, client, pool
        # Sizes are cached because many of a site's pages name the same logo.
        self._sizes: TTLCache[str, Image] = TTLCache(
            2_000_000, SIZE_CACHE_SECONDS, getsizeof=lambda image: len(image.url) + 300
        )

    async def thumbnail(
        self, job: JobContext, candidates: Sequence[ImageCandidate]
    ) -> Image | None:
        for candidate in candidates:
            # Where the page offers a fallback, it is worth checking that the image exists.
            if image := await self._usable_image(job, candidate, verify=candidate.has_fallback):
                return image
        return None

    async def add_to_article(
        self, job: JobContext, article: Article, first: Image | None, found: Extraction
    ) -> None:
        """Fill in an article's images. Its card's thumbnail is `first`, and the rest go by area."""
        candidates = found.article_candidates
        by_url: dict[str, ImageCandidate] = {}
        for candidate in found.candidates if candidates is None else candidates:
            by_url.setdefault(candidate.url, candidate)
        same = by_url.pop(first.url, None) if first else None
        urls = list(by_url)[:_MAX_ARTICLE_IMAGES]
        probed = await _fetch_each(job, urls, lambda url: self._usable_image(job, by_url[url]))
        rest = list(filter(None, probed))
        if first:
            first = replace(first, caption=first.caption or (same and same.caption))
        elif rest and by_url[rest[0].url].declared:
            first = rest.pop(0)
        rest.sort(key=lambda image: -image.width * image.height)
        article.images = [*filter(None, [first]), *rest][:_MAX_ARTICLE_IMAGES]
        if self._settings.embeds.analyse_images:
            await self._analyse(job, article, found.guessed_favicon)

    async def _usable_image(
        self, job: JobContext, candidate: ImageCandidate, verify: bool = False
    ) -> Image | None:
        url = candidate.url
        image = None if job.force else self._sizes.get(url)
        if candidate.width and candidate.height and not verify:
            image = Image(url=url, width=candidate.width, height=candidate.height)
        elif image is None:
            try:
                image = await self._probe(url)
            except Failure as failure:
                job.mark_incomplete(failure)
            if image and not self._settings.no_cache:
                self._sizes[url] = image
        if image and _has_usable_size(image, candidate):
            return replace(image, caption=candidate.caption)
        return None

    async def _probe(self, url: str) -> Image | None:
        """Ask for the start of the file, and for all of it only if the size lies further in."""
        for headers in _PROBE_HEADERS, ACCEPT_IMAGES:
            with closing(RedirectChain(self._client, url, headers)) as chain:
                download = await chain.open()
                if size := await measure_download(download, self._settings.fetch.max_file_bytes):
                    return Image(url=url, width=size[0], height=size[1], size=download.length)
                if download.status != 206 or len(download.body) < _PROBE_BYTES:
                    break
        return None

    async def _analyse(self, job: JobContext, article: Article, guessed_favicon: bool) -> None:
        """Add colours and entropy, and drop the images that turn out not to exist."""
        limits = self._settings.fetch
        urls = [image.url for image in article.images] + list(filter(None, [article.favicon_url]))
        chains = {url: RedirectChain(self._client, url, ACCEPT_IMAGES) for url in urls}

        async def download(url: str) -> bytes | None:
            with closing(chains[url]) as chain:
                return await (await chain.open()).whole(limits.max_file_bytes)

        downloaded = await _fetch_each(job, chains, download)
        files = {url: data for url, data in zip(chains, downloaded, strict=True) if data}
        missing = {url for url, chain in chains.items() if chain.status in (404, 410)}
        article.images = [image for image in article.images if image.url not in missing]
        if guessed_favicon and article.favicon_url in missing:
            article.favicon_url = None
            del article.rules["favicon"]
        if not files:
            return
        call = self._pool.run(calls.analyse_all, list(files.values()), limits.max_pixels)
        results = await job.optional(call, limits.deadline_seconds)
        analyses = dict(zip(files, results or (), strict=False))
        for image in article.images:
            if image.url in files:
                image.size = len(files[image.url])
            if analysis := analyses.get(image.url):
                image.colors, image.entropy = analysis
        if analysis := analyses.get(article.favicon_url or ""):
            article.favicon_colors = analysis[0]


async def measure_download(download: Download, limit: int) -> tuple[int, int] | None:
    """Read more and more of an image until its header gives its width and height."""
    wanted = 2048
    while True:
        start = await download.read(wanted)
        size = measure(start)
        if size or len(start) < wanted or wanted >= min(limit, _MAX_IMAGE_HEADER_BYTES):
            return size
        wanted *= 4


def _has_usable_size(image: Image, candidate: ImageCandidate) -> bool:
    """Rule out placeholders and, unless the page declared the image, icons and banners too."""
    short, long = sorted((image.width, image.height))
    return short >= 16 if candidate.declared else short >= 100 and long <= 4 * short


async def _fetch_each(
    job: JobContext, urls: Iterable[str], fetch: Callable[[str], Awaitable[T]]
) -> list[T | None]:
    """Fetches from a nearby host go in turn, so that they share one connection and handshake."""
    hosts = {host_of(url): SoftSemaphore(1, _NEAR_HOST_SECONDS) for url in urls}
    return await asyncio.gather(
        *(job.optional(hosts[host_of(url)].run(fetch, url)) for url in urls)
    )
