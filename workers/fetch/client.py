"""The interface of the HTTP client. Every fetch of a worker passes through `open`."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from contextlib import suppress

from unfurld.errors import Failure
from unfurld.fetch_policy import check_url
from unfurld.settings import Settings
from unfurld.urls import host_of
from unfurld.workers.fetch.download import Download
from unfurld.workers.fetch.ssrf_guard import SsrfGuard
from unfurld.workers.offload.loop_budget import LoopBudget
from unfurld.workers.queueing.ticket import Ticket


class HttpClient(ABC):
    is_offline = False  # An offline client fetches nothing, so it cannot probe an image.

    def __init__(self, settings: Settings, loop_budget: LoopBudget) -> None:
        self.settings, self.loop_budget = settings.fetch, loop_budget
        self._guard = SsrfGuard(settings.allow_network)

    def may_be_permitted(self, url: str) -> bool:
        """Whether a URL passes the checks that need no DNS lookup."""
        with suppress(Failure):
            check_url(url, self.settings)
            return self._guard.allows_name(host_of(url))
        return False

    @abstractmethod
    async def open(
        self,
        ticket: Ticket,
        url: str,
        headers: Mapping[str, str],
        large: bool = False,
        *,
        method: str = "GET",
        body: bytes = b"",
        anonymous: bool = False,
        completes_chain: bool = True,
    ) -> Download:
        """Request a normalised URL and wait for the reply's headers. The caller closes it.

        A `large` body may have to wait for memory, so it is fetched over HTTP/1.1, where pausing
        stops the sender. For a paused HTTP/2 stream, libcurl goes on buffering up to 10 MB.
        An `anonymous` request has none of the headers and credentials that `fetch.sites` sets.
        """

    @abstractmethod
    async def close(self) -> None: ...
