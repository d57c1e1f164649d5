"""An oEmbed client: asks a provider about a URL, and merges its reply with what the page says."""

import time
from contextlib import closing

from msgspec import Struct
from msgspec.structs import replace

from unfurld.errors import Cause, Failure
from unfurld.records import PROVIDER
from unfurld.urls import start_seconds
from unfurld.workers.extract.extraction import Document, Extraction
from unfurld.workers.extract.links import is_usable_endpoint
from unfurld.workers.fetch.client import HttpClient
from unfurld.workers.fetch.redirects import RedirectChain
from unfurld.workers.files import parsing
from unfurld.workers.files.sniff import sniff
from unfurld.workers.pipeline.document import SNIFF_BYTES
from unfurld.workers.pipeline.job_context import JobContext
from unfurld.workers.providers import Providers
from unfurld.workers.providers.replies import read_reply

_ACCEPT = {"accept": "application/json, text/xml;q=0.9, */*;q=0.5"}
_MAX_REPLY_BYTES = 500_000
_CARD_FIELDS = "title", "description", "site_name", "site_url", "authors", "embed"


class ProviderResult(Struct):
    """What a listed provider, or a built-in player, has for a URL."""

    url: str
    reply: Extraction | None
    private: bool = False


class ProviderClient:
    def __init__(self, client: HttpClient, providers: Providers) -> None:
        self._client, self._providers = client, providers

    def is_listed(self, url: str) -> bool:
        return bool(self._providers.endpoint_for(url) or self._providers.player_for(url))

    async def ask_listed(self, job: JobContext, url: str) -> ProviderResult:
        endpoint, player = self._providers.endpoint_for(url), self._providers.player_for(url)
        reply, status = await self._ask(job, endpoint, trusted=True) if endpoint else (None, 0)
        if status == 401:
            return ProviderResult(url, None, private=True)
        if not (reply and player):
            return ProviderResult(url, reply or player)
        if start_seconds(url.partition("?")[2]):
            # A provider's player may ignore the start time, but our own honours it.
            player = self._providers.player_for(url, like=reply.card.embed) or player
            reply.card.embed = None
        return ProviderResult(url, overlay(reply, player))

    async def ask_discovered(self, job: JobContext, endpoint: str) -> Extraction | None:
        if not is_usable_endpoint(endpoint):
            return None
        reply, _ = await self._ask(job, endpoint, trusted=False)
        return reply

    async def _ask(
        self, job: JobContext, endpoint: str, *, trusted: bool
    ) -> tuple[Extraction | None, int]:
        """Return a usable reply and the status, but no error message, which may hold a token."""
        chain = RedirectChain(self._client, job.ticket, endpoint, _ACCEPT)

        async def request() -> Extraction | None:
            download = await chain.open()
            if sniff(download.content_type, await download.read(SNIFF_BYTES)) == "image":
                raise Failure(Cause.NOT_FOUND, "It is no oEmbed reply")
            body = await download.whole(_MAX_REPLY_BYTES)
            if body is None:
                return None
            document = Document(download.url, download.content_type, body)
            if reply := read_reply(document, trusted=trusted):
                return reply
            # Some providers send errors with status 200. A JSON object is a deliberate refusal,
            # but anything else, such as a maintenance page, is an outage.
            refused = parsing.parse_json_object(parsing.document_text(document))
            raise Failure(Cause.NOT_FOUND if refused else Cause.ORIGIN, "It is no oEmbed reply")

        began = time.monotonic()
        with closing(chain):
            reply = await job.optional([PROVIDER], request())
        job.record_time("provider", began)
        return reply, chain.status


def overlay(upper: Extraction, lower: Extraction) -> Extraction:
    """Merge two cards. Each field comes from `upper` if it has one, and else from `lower`."""
    fields = {name: value for name in _CARD_FIELDS if (value := getattr(upper.card, name))}
    rules = {name: rule for name, rule in upper.card.rules.items() if name in fields}
    return replace(
        lower,
        card=replace(lower.card, **fields, rules=lower.card.rules | rules),
        candidates=upper.candidates + lower.candidates,
        max_age=upper.max_age,
    )
