"""Fetches an image for `/1/display`, and transforms it in the process pool."""

import re
import time
from contextlib import closing

from unfurld.errors import Cause, Failure
from unfurld.records import Redirects
from unfurld.wire import Display, Displayed
from unfurld.workers.fetch.client import HttpClient
from unfurld.workers.fetch.redirects import RedirectChain
from unfurld.workers.files.sniff import sniff
from unfurld.workers.offload import calls
from unfurld.workers.offload.process_pool import ProcessPool
from unfurld.workers.pipeline.document import SNIFF_BYTES
from unfurld.workers.pipeline.job_context import JobContext
from unfurld.workers.pipeline.thumbnails import ACCEPT_IMAGES


async def display(
    job: JobContext, task: Display, client: HttpClient, pool: ProcessPool
) -> Displayed:
    limits = client.settings
    with closing(RedirectChain(client, task.url, ACCEPT_IMAGES)) as chain:
        began = time.monotonic()
        download = await chain.open()
        if sniff(download.content_type, await download.read(SNIFF_BYTES)) != "image":
            raise Failure(Cause.NOT_AN_IMAGE, "The URL does not lead to an image")
        data = await download.whole(limits.max_file_bytes)
        job.record_time("fetch", began)
        if data is None:
            raise Failure(Cause.TOO_LARGE, f"The image is over {limits.max_file_bytes} bytes")
        began = time.monotonic()
        picture = await pool.run(calls.transform, data, task.transform, limits.max_pixels)
        job.record_time("image", began)
    picture.max_age = _max_age(download.headers.get("cache-control", "").lower())
    return Displayed(picture, Redirects(hops=chain.hops))


def _max_age(cache_control: str) -> int | None:
    if re.search("no-store|no-cache|private", cache_control):
        return 0
    found = re.search(r"max-age=([0-9]{1,9})", cache_control)
    return int(found[1]) if found else None
