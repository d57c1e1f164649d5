"""Picks a card's thumbnail and an article's images, by probing the candidates for their size."""

import asyncio
import time
from collections.abc import Iterable, Sequence
from contextlib import closing

from cachetools import TTLCache
from msgspec.structs import replace

from unfurld.errors import Cause, Failure
from unfurld.records import Article, Color, Image
from unfurld.runtime.soft_semaphore import SoftSemaphore
from unfurld.settings import Settings
from unfurld.urls import host_of
from unfurld.workers.extract.extraction import Extraction, ImageCandidate
from unfurld.workers.fetch.client import HttpClient
from unfurld.workers.fetch.download import SMALL_BODY_BYTES, Download
from unfurld.workers.fetch.redirects import RedirectChain
from unfurld.workers.images.measure import measure
from unfurld.workers.offload import calls
from unfurld.workers.offload.process_pool import ProcessPool
from unfurld.workers.pipeline.job_context import JobContext

ACCEPT_IMAGES = {"accept": "image/jpeg,image/png,image/*;q=0.8,*/*;q=0.5"}
_SIZE_CACHE_SECONDS = 600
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
        self._sizes: TTLCache[str, tuple[Image, float]] = TTLCache(
            2_000_000, _SIZE_CACHE_SECONDS, getsizeof=lambda entry: len(entry[0].url) + 300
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
        hosts = _near_host_queues(urls)
        probes = (hosts[host_of(url)].run(self._usable_image, job, by_url[url]) for url in urls)
        probed = await asyncio.gather(*map(job.optional, ([url] for url in urls), probes))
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
        image, probed_at = self._sizes.get(url, (None, 0))
        if candidate.width and candidate.height and not verify:
            image = Image(url=url, width=candidate.width, height=candidate.height)
        elif image is None or job.force or probed_at < job.not_before:
            try:
                image = await self._probe(job, url)
            except Failure as failure:
                job.mark_lost([url], failure)
                return None
            if not self._settings.no_cache:
                self._sizes[url] = image, time.monotonic()
        if _has_usable_size(image, candidate):
            return replace(image, caption=candidate.caption)
        return None

    async def _probe(self, job: JobContext, url: str) -> Image:
        """Ask for the start of the file, and for all of it only if the size lies further in."""
        for headers in _PROBE_HEADERS, ACCEPT_IMAGES:
            with closing(RedirectChain(self._client, job.ticket, url, headers)) as chain:
                download = await chain.open()
                if size := await measure_download(download, self._settings.fetch.max_file_bytes):
                    return Image(url=url, width=size[0], height=size[1], size=download.length)
                if download.status != 206 or len(download.body) < _PROBE_BYTES:
                    break
        raise Failure(Cause.NOT_AN_IMAGE, "The URL does not lead to an image")

    async def _analyse(self, job: JobContext, article: Article, guessed_favicon: bool) -> None:
        """Add colours and entropy, and drop the images that turn out not to exist."""
        limits = self._settings.fetch
        urls = [image.url for image in article.images] + list(filter(None, [article.favicon_url]))
        hosts = _near_host_queues(urls)
        gone: set[str] = set()
        sizes: dict[str, int] = {}
        small_files: dict[str, bytes] = {}
        analyses: dict[str, tuple[list[Color], float] | None] = {}

        async def analyse(files: dict[str, bytes]) -> None:
            call = self._pool.run(
                job.ticket, calls.analyse_all, [*files.values()], limits.max_pixels
            )
            results = await job.optional(files, call, limits.deadline_seconds)
            analyses.update(zip(files, results or (), strict=False))

        async def download(chain: RedirectChain) -> bytes | None:
            return await (await chain.open()).whole(limits.max_file_bytes)

        async def fetch(url: str) -> None:
            # Most sites have no /favicon.ico, so a failure of that guess is no loss.
            parts = [] if guessed_favicon and url == article.favicon_url else [url]
            with closing(RedirectChain(self._client, job.ticket, url, ACCEPT_IMAGES)) as chain:
                if data := await job.optional(parts, hosts[host_of(url)].run(download, chain)):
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


def _near_host_queues(urls: Iterable[str]) -> dict[str, SoftSemaphore]:
    """Fetches from a nearby host go in turn, so that they share one connection and handshake."""
    return {host_of(url): SoftSemaphore(1, _NEAR_HOST_SECONDS) for url in urls}
