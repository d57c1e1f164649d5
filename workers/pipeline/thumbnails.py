"""Picks a card's thumbnail: the first of the page's candidates that exists and is large enough."""

import asyncio
from collections.abc import Sequence

from msgspec.structs import replace

from unfurld.errors import Cause, Failure
from unfurld.records import Image, Rejection
from unfurld.settings import Settings
from unfurld.workers.extract.data_types import ImageCandidate
from unfurld.workers.extract.rejections import add_rejection
from unfurld.workers.pipeline.image_probe import ImageProber, KeptDownloads
from unfurld.workers.pipeline.job_context import JobContext

# The candidates together get a little more time than one of them, so that the image after a slow
# one can still be probed.
_TOTAL_TIME_FACTOR = 1.25


class ImagePicker:
    """It serves one job, which must close it."""

    def __init__(
        self, settings: Settings, prober: ImageProber, job: JobContext, keep_files: bool
    ) -> None:
        self.kept = KeptDownloads() if keep_files else None
        self._settings, self._prober, self._job = settings, prober, job
        self.rejected: list[Rejection] = []  # These are the candidates that could not be used.
        self._early_probes: dict[str, asyncio.Task[Image]] = {}

    def probe_early(self, candidates: Sequence[ImageCandidate]) -> None:
        """Start on the likely thumbnail now, because the job is about to wait for something."""
        if candidates and self._settings.embeds.verify_images and not self._early_probes:
            url = candidates[0].url
            probe = self._prober.probe(self._job, url, self.kept)
            self._early_probes[url] = asyncio.create_task(probe)

    async def thumbnail(self, candidates: Sequence[ImageCandidate]) -> Image | None:
        ticket, verify = self._job.ticket, self._settings.embeds.verify_images
        seconds = self._settings.fetch.extra_seconds
        end = ticket.active_seconds + seconds * _TOTAL_TIME_FACTOR
        for candidate in candidates:
            if verify:
                image = await self.verified(candidate, min(seconds, end - ticket.active_seconds))
            else:
                image = self.unverified(candidate)
            if image:
                return image
        return None

    async def verified(self, candidate: ImageCandidate, seconds: float) -> Image | None:
        url, job = candidate.url, self._job
        # An image that the body shows as an icon is no thumbnail, however large its file is.
        if candidate.measured or (
            has_size(candidate) and not (candidate.declared or _fits(candidate))
        ):
            return self.unverified(candidate)
        try:
            if seconds <= 0:
                raise Failure(Cause.TIMEOUT, "No time is left for this image")
            probe = self._early_probes.pop(url, None) or self._prober.probe(job, url, self.kept)
            image = await job.with_timeout(probe, seconds)
        except Failure as failure:
            job.mark_lost([url], failure)
            # An image that is only slow, or whose host asks us to wait, keeps its declared size.
            timed_out = failure.cause is Cause.TIMEOUT and seconds > 0
            is_slow = timed_out or failure.retry_after is not None
            if is_slow and has_size(candidate):
                return self.unverified(candidate)
            self._reject(candidate, f"It could not be loaded. {failure.message.rstrip('.')}.")
            return None
        if not self._check_size(replace(candidate, width=image.width, height=image.height)):
            return None
        return replace(image, caption=candidate.caption)

    def unverified(self, candidate: ImageCandidate) -> Image | None:
        """Take the page's word for an image. A size that it does not give is 0."""
        if not (self._check_size(candidate) if has_size(candidate) else candidate.declared):
            return None
        if not self._prober.client.may_be_permitted(candidate.url):
            self._reject(candidate, "The fetch policy does not allow its host.")
            return None
        width, height = (candidate.width, candidate.height) if has_size(candidate) else (0, 0)
        return Image(
            url=candidate.url, width=width or 0, height=height or 0, caption=candidate.caption
        )

    def _check_size(self, candidate: ImageCandidate) -> bool:
        if not (fits := _fits(candidate)):
            size = f"{candidate.width}×{candidate.height}"
            self._reject(candidate, f"At {size} pixels, it is too small or too narrow.")
        return fits

    def _reject(self, candidate: ImageCandidate, reason: str) -> None:
        add_rejection(self.rejected, "thumbnail", candidate.rule, candidate.url, reason)

    def close(self) -> None:
        for probe in self._early_probes.values():
            if not probe.cancel() and not probe.cancelled():
                probe.exception()  # Otherwise asyncio logs that it was never retrieved.
        if self.kept is not None:
            self.kept.open_chains.close()


def has_size(candidate: ImageCandidate) -> bool:
    return bool(candidate.width and candidate.height)


def _fits(candidate: ImageCandidate) -> bool:
    """Rule out placeholders and, unless the page declared the image, icons and banners too."""
    short, long = sorted((candidate.width or 0, candidate.height or 0))
    return short >= 16 if candidate.declared else short >= 100 and long <= 4 * short
