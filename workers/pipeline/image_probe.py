"""Probes an image: fetches the start of its file, to learn that it exists and what size it is."""

import time
from contextlib import ExitStack, closing

from cachetools import TTLCache

from unfurld.errors import Cause, Failure
from unfurld.records import Image
from unfurld.settings import Settings
from unfurld.urls import origin_of
from unfurld.workers.fetch.client import HttpClient
from unfurld.workers.fetch.download import DRAIN_BYTES, Download
from unfurld.workers.fetch.redirects import RedirectChain
from unfurld.workers.images.measure import measure
from unfurld.workers.pipeline.job_context import JobContext

_ACCEPT = "image/jpeg,image/png,image/*;q=0.8,*/*;q=0.5"
_SIZE_CACHE_SECONDS = 600
_MAX_IMAGE_HEADER_BYTES = 1_000_000
_PROBE_BYTES = 16_384
_RANGE_HEADERS = {
    size: {"accept-encoding": "identity", "range": f"bytes=0-{size - 1}"}
    for size in (_PROBE_BYTES, DRAIN_BYTES)
}


def image_headers(url: str, page_url: str) -> dict[str, str]:
    """Hosts that forbid hotlinking need a Referer. Browsers send only the page's origin in it."""
    is_downgrade = page_url.startswith("https:") and url.startswith("http:")
    if is_downgrade or not page_url:
        return {"accept": _ACCEPT}
    return {"accept": _ACCEPT, "referer": origin_of(page_url) + "/"}


class KeptDownloads(dict[str, Download]):
    """The small images that one job has probed, kept open so that it need not fetch them again."""

    def __init__(self) -> None:
        self.open_chains = ExitStack()


class ImageProber:
    def __init__(self, settings: Settings, client: HttpClient) -> None:
        self.client, self._max_bytes = client, settings.fetch.max_file_bytes
        self._caching = not settings.no_cache
        # Sizes are cached because many of a site's pages name the same logo.
        self._sizes: TTLCache[str, tuple[Image, float]] = TTLCache(
            2_000_000, _SIZE_CACHE_SECONDS, getsizeof=lambda entry: len(entry[0].url) + 300
        )

    async def probe(self, job: JobContext, url: str, keep: KeptDownloads | None) -> Image:
        if self._caching and not job.force:
            cached, probed_at = self._sizes.get(url, (None, 0))
            if cached and probed_at >= job.not_before:
                return cached
        began, wanted = time.monotonic(), _PROBE_BYTES if keep is None else DRAIN_BYTES
        whole = image_headers(url, job.page_url)
        # The whole file is asked for only if its size lies further in than the first part.
        for headers in whole | _RANGE_HEADERS[wanted], whole:
            chain = RedirectChain(self.client, job.ticket, url, headers)
            try:
                download = await chain.open()
                if size := await measure_download(download, self._max_bytes):
                    image = Image(url=url, width=size[0], height=size[1], size=download.length)
                    if self._caching:
                        self._sizes[url] = image, began
                    if keep is not None and image.size and image.size <= DRAIN_BYTES:
                        keep[url] = keep.open_chains.enter_context(closing(chain.detach()))
                    return image
                if download.status != 206 or len(download.body) < wanted:
                    break
            finally:
                chain.close()
        raise Failure(Cause.NOT_AN_IMAGE, "The URL does not lead to an image")


async def measure_download(download: Download, limit: int) -> tuple[int, int] | None:
    """Read more and more of an image until its header gives its width and height."""
    wanted = 2048
    while True:
        start = await download.read(wanted)
        size = measure(start)
        if size or len(start) < wanted or wanted >= min(limit, _MAX_IMAGE_HEADER_BYTES):
            return size
        wanted *= 4
