"""The `ApiClient` through which a site definition calls its APIs, with its token and quota."""

import asyncio
import math
from collections.abc import Awaitable
from urllib.parse import urlencode

from unfurld.errors import Cause, Failure
from unfurld.records import PROVIDER
from unfurld.sites.model import JSON, Site, Summary
from unfurld.urls import origin_of, web_url
from unfurld.workers.fetch.client import HttpClient
from unfurld.workers.pipeline.job_context import JobContext
from unfurld.workers.providers import Providers
from unfurld.workers.providers.api_calls import DownloadedReply, call_api, rate_limited

_MAX_WAIT_SECONDS = 3  # A quota whose next window is this near is waited for.


class SiteClient:
    def __init__(
        self,
        http: HttpClient,
        providers: Providers,
        job: JobContext,
        site: Site,
        seconds: float | None,
    ) -> None:
        """Each request may take `seconds`. The default is the time for one optional step."""
        self._seconds = seconds
        self.settings = providers.settings
        self.failure: Failure | None = None  # This is why the last optional step gave nothing.
        self._http, self._providers, self._job, self._site = http, providers, job, site

    async def get(self, url: str, accept: str = JSON) -> DownloadedReply:
        return await self._call(url, accept, api=f"{origin_of(url)} API")

    async def oembed(self, endpoint: str, url: str) -> DownloadedReply:
        request = self._providers.site_request(self._site, endpoint, url)
        return await self._call(request, JSON, api=endpoint.partition("?")[0])

    async def file(self, url: str) -> DownloadedReply:
        headers = {"accept": "text/plain, */*;q=0.5"}
        return await self._send(f"{origin_of(url)} files", _checked(url), headers, has_token=False)

    async def optional(self, step: Awaitable[Summary | None]) -> Summary | None:
        async def noting_failure() -> Summary | None:
            try:
                return await step
            except Failure as failure:
                self.failure = failure
                raise

        # A step may make several requests, so the time limit is on each of those instead.
        return await self._job.optional([PROVIDER], noting_failure(), math.inf)

    async def _call(self, url: str, accept: str, api: str) -> DownloadedReply:
        url, headers, place = _checked(url), {"accept": accept}, self._site.token
        token = self.settings.token_for(self._site.name)
        has_token = bool(token and place and url.startswith(place.prefix))
        if has_token and place and place.argument:
            url += ("&" if "?" in url else "?") + urlencode({place.argument: token})
        elif has_token:
            headers["authorization"] = f"Bearer {token}"
        # `provider_arguments` can carry a token too.
        await self._count_call(api, url, has_token or bool(place and f"&{place.argument}=" in url))
        return await self._send(api, url, headers, has_token=has_token)

    async def _count_call(self, api: str, url: str, has_token: bool) -> None:
        quota, quotas = self._site.quota, self._providers.quotas
        calls = quota.limit(has_token=has_token) if quota else None
        if not (quota and calls) or quotas.seconds_paused(api):  # A paused API gets no call.
            return
        while seconds := quotas.take(api, calls, quota.seconds):
            if seconds > _MAX_WAIT_SECONDS:
                raise rate_limited(url, seconds)
            await asyncio.sleep(seconds)

    async def _send(
        self, api: str, url: str, headers: dict[str, str], *, has_token: bool
    ) -> DownloadedReply:
        job, quotas = self._job, self._providers.quotas
        call = call_api(self._http, job.ticket, quotas, api, url, headers, has_token=has_token)
        return await job.with_timeout(call, self._seconds)


def _checked(url: str) -> str:
    if normalised := web_url(url, url):
        return normalised
    raise Failure(Cause.BAD_URL, "The link does not make a valid request to its site's API")
