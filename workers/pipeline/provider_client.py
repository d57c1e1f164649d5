"""An oEmbed client: asks a provider about a URL, and merges its reply with what the page says."""

import asyncio
import time
from collections.abc import Coroutine, Iterator
from contextlib import contextmanager
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from unfurld.errors import Cause, Failure
from unfurld.records import PROVIDER
from unfurld.workers.extract.data_types import Extraction
from unfurld.workers.fetch.client import HttpClient
from unfurld.workers.files import parsing
from unfurld.workers.files.sniff import sniff
from unfurld.workers.pipeline.document import SNIFF_BYTES
from unfurld.workers.pipeline.job_context import JobContext
from unfurld.workers.providers import Providers
from unfurld.workers.providers.api_calls import MAX_REPLY_BYTES, call_api
from unfurld.workers.providers.replies import read_reply

_ACCEPT = {"accept": "application/json, text/xml;q=0.9, */*;q=0.5"}
_REFUSALS = 401, 403, 404, 410, 451  # Any other error is taken for an outage.
_CARD_FIELDS = (
    "title",
    "description",
    "site_name",
    "site_url",
    "authors",
    "published",
    "embed",
    "source_files",
)


class ProviderResult(Struct):
    """What a listed provider has for a URL."""

    url: str
    reply: Extraction | None
    private: bool = False


class ProviderClient:
    def __init__(self, client: HttpClient, listed: Providers) -> None:
        self.client, self.listed = client, listed

    def is_listed(self, url: str) -> bool:
        return bool(self.listed.endpoint_for(url))

    async def ask_listed(self, job: JobContext, url: str) -> ProviderResult:
        endpoint = self.listed.endpoint_for(url)
        reply, status = await self._ask(job, endpoint, trusted=True) if endpoint else (None, 0)
        return ProviderResult(url, reply, private=status == 401)

    async def ask_discovered(self, job: JobContext, endpoint: str) -> Extraction | None:
        reply, _ = await self._ask(job, endpoint, trusted=False)
        return reply

    async def _ask(
        self, job: JobContext, endpoint: str, *, trusted: bool
    ) -> tuple[Extraction | None, int]:
        """Return a usable reply and the status, but no error message, which may hold a token."""
        status = 0

        async def request() -> Extraction | None:
            nonlocal status
            quotas, api = self.listed.quotas, endpoint.partition("?")[0]
            answer = await call_api(self.client, job.ticket, quotas, api, endpoint, _ACCEPT)
            status, document = answer.status, answer.document
            is_image = sniff(document.content_type, document.body[:SNIFF_BYTES]) == "image"
            if status in _REFUSALS or is_image:
                raise Failure(Cause.NOT_FOUND, "It is no oEmbed reply")
            text = answer.text
            if len(document.body) >= MAX_REPLY_BYTES:
                return None
            if reply := read_reply(document, trusted=trusted):
                return reply
            # Some providers send errors with status 200. A JSON object is a deliberate refusal,
            # but anything else, such as a maintenance page, is an outage.
            refused = parsing.parse_json_object(text)
            raise Failure(Cause.NOT_FOUND if refused else Cause.ORIGIN, "It is no oEmbed reply")

        began = time.monotonic()
        reply = await job.optional([PROVIDER], request())
        job.record_time("provider", began)
        return reply, status


@contextmanager
def running[T](step: Coroutine[Any, Any, T]) -> Iterator[asyncio.Task[T]]:
    """Run a step, such as reading the page, while a provider is asked. Cancel it on exit."""
    task = asyncio.create_task(step)
    try:
        yield task
    finally:
        if not task.cancel() and not task.cancelled():
            task.exception()  # Otherwise asyncio logs that it was never retrieved.


def overlay(upper: Extraction, lower: Extraction) -> Extraction:
    """Merge two cards. Each field comes from `upper` if it has one, and else from `lower`."""
    fields = {name: value for name in _CARD_FIELDS if (value := getattr(upper.card, name))}
    rules = {name: rule for name, rule in upper.card.rules.items() if name in fields}
    if "published" in fields:
        fields["offset"] = upper.card.offset
    return replace(
        lower,
        card=replace(lower.card, **fields, rules=lower.card.rules | rules),
        candidates=upper.candidates + lower.candidates,
        max_age=upper.max_age,
    )
