"""Turns the images that a page names into images that exist and have a known size."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from contextlib import closing
from functools import partial
from typing import TypeVar

from cachetools import TTLCache
from msgspec.structs import replace

from unfurld.errors import Failure
from unfurld.records import Article, Image
from unfurld.runtime.soft_semaphore import SoftSemaphore
from unfurld.urls import host_of
from unfurld.workers.extract.extraction import ImageCandidate
from unfurld.workers.fetch.download import Download
from unfurld.workers.fetch.redirects import RedirectChain
from unfurld.workers.images.measure import measure
from unfurld.workers.offload import calls
from unfurld.workers.pipeline.job import JobContext

T = TypeVar("T")

ACCEPT_IMAGES = {"accept": "image/jpeg,image/png,image/*;q=0.8,*/*;q=0.5"}
SIZES_KEPT_SECONDS = 600
_FIRST_BYTES = 16_384
_ONLY_THE_START = ACCEPT_IMAGES | {
    "accept-encoding": "identity",
    "range": f"bytes=0-{_FIRST_BYTES - 1}",
}
_MOST_HEADER_BYTES = 1_000_000
_ARTICLE_TRIES = 5
_ARTICLE_IMAGES = 5
_NEAR_HOST_SECONDS = 0.03


async def measure_download(download: Download, limit: int) -> tuple[int, int] | None:
    wanted = 2048
    while True:
        start = await download.read(wanted)
        size = measure(start)
        if size or len(start) < wanted or wanted >= min(limit, _MOST_HEADER_BYTES):
            return size
        wanted *= 4


def _usable(image: Image, candidate: ImageCandidate) -> bool:
    """Rule out placeholders and, where nobody chose the image for us, icons and banners."""
    short, long = sorted((image.width, image.height))
    return short >= 16 if candidate.declared else short >= 100 and long <= 4 * short


class Imagery:
    def __init__(self, remember: bool) -> None:
        # Many of a site's pages name the same logo.
        self._sizes: TTLCache[str, Image] | None = (
            TTLCache(2_000_000, SIZES_KEPT_SECONDS, getsizeof=lambda image: len(image.url) + 300)
            if remember
            else None
        )

    async def thumbnail(
        self, errand: JobContext, candidates: Sequence[ImageCandidate]
    ) -> Image | None:
        """The first that is usable. A size that the page declares saves the fetch."""
        for place, candidate in enumerate(candidates, 1):
            # Where the page offers a spare beside it, it is worth seeing that it exists.
            has_spare = candidate.rule == "og:image" and any(
                other.rule == "og:image" for other in candidates[place:]
            )
            if image := await self._size_up(errand, candidate, trusting=not has_spare):
                return image
        return None

    async def illustrate(
        self,
        errand: JobContext,
        article: Article,
        first: Image | None,
        others: Sequence[ImageCandidate],
    ) -> None:
        """Fill in an article's images, led by its card's thumbnail."""
        by_url: dict[str, ImageCandidate] = {}
        for candidate in others:
            by_url.setdefault(candidate.url, candidate)
        same = by_url.pop(first.url, None) if first else None
        tried = list(by_url.values())[:_ARTICLE_TRIES]
        found = await _each(errand, {one.url: partial(self._size_up, errand, one) for one in tried})
        rest = list(filter(None, found))
        if first:
            first = replace(first, caption=first.caption or (same and same.caption))
        elif rest and by_url[rest[0].url].declared:
            first = rest.pop(0)
        rest.sort(key=lambda image: -image.width * image.height)
        article.images = [*filter(None, [first]), *rest][:_ARTICLE_IMAGES]
        if errand.settings.embeds.analyse_images:
            await _analyse(errand, article)

    async def _size_up(
        self, errand: JobContext, candidate: ImageCandidate, trusting: bool = True
    ) -> Image | None:
        url = candidate.url
        image = self._sizes.get(url) if self._sizes is not None and not errand.force else None
        if trusting and candidate.width and candidate.height:
            image = Image(url=url, width=candidate.width, height=candidate.height)
        elif image is None:
            try:
                image = await _probe(errand, url)
            except Failure as failure:
                errand.lost(failure)
            if image and self._sizes is not None:
                self._sizes[url] = image
        if image and _usable(image, candidate):
            return replace(image, caption=candidate.caption)
        return None


async def _each(
    errand: JobContext, fetches: dict[str, Callable[[], Awaitable[T]]]
) -> list[T | None]:
    """Fetches from a near host go in turn, so that they share a connection and its handshake."""
    lanes = {host_of(url): SoftSemaphore(1, _NEAR_HOST_SECONDS) for url in fetches}
    return await asyncio.gather(
        *(errand.extra(lanes[host_of(url)].run(fetch)) for url, fetch in fetches.items())
    )


async def _probe(errand: JobContext, url: str) -> Image | None:
    for headers in _ONLY_THE_START, ACCEPT_IMAGES:
        with closing(errand.trail(url, headers)) as trail:
            download = await trail.open()
            if size := await measure_download(download, errand.limits.max_file_bytes):
                return Image(url=url, width=size[0], height=size[1], size=download.length)
            if download.status != 206 or len(download.body) < _FIRST_BYTES:
                break
    return None


async def _fetch_whole(errand: JobContext, trail: RedirectChain) -> bytes | None:
    with closing(trail):
        return await (await trail.open()).whole(errand.limits.max_file_bytes)


async def _analyse(errand: JobContext, article: Article) -> None:
    """Add colours and entropy, and drop the images that turn out not to exist."""
    urls = [image.url for image in article.images] + list(filter(None, [article.favicon_url]))
    trails = {url: errand.trail(url, ACCEPT_IMAGES) for url in urls}
    fetched = await _each(
        errand, {url: partial(_fetch_whole, errand, trail) for url, trail in trails.items()}
    )
    files = {url: data for url, data in zip(trails, fetched, strict=True) if data}
    missing = {url for url, trail in trails.items() if trail.status in (404, 410)}
    article.images = [image for image in article.images if image.url not in missing]
    if article.favicon_url in missing and article.rules.get("favicon") == "default":
        article.favicon_url = None
        del article.rules["favicon"]
    if not files:
        return
    limits = errand.limits
    call = errand.sideline.run(calls.analyse_all, list(files.values()), limits.max_pixels)
    analyses = dict(
        zip(files, await errand.extra(call, limits.deadline_seconds) or (), strict=False)
    )
    for image in article.images:
        if image.url in files:
            image.size = len(files[image.url])
        if analysis := analyses.get(image.url):
            image.colors, image.entropy = analysis
    if analysis := analyses.get(article.favicon_url or ""):
        article.favicon_colors = analysis[0]
