"""Asks oEmbed providers, and lays what they say over what a page says."""

import time
from contextlib import closing

from msgspec import Struct
from msgspec.structs import replace

from unfurld.urls import start_seconds
from unfurld.workers.extract.extraction import Document, Extraction
from unfurld.workers.pipeline.job import JobContext
from unfurld.workers.providers import Providers
from unfurld.workers.providers.replies import read_reply

_ACCEPT = {"accept": "application/json, text/xml;q=0.9, */*;q=0.5"}
_MOST_REPLY_BYTES = 500_000
_CARD_FIELDS = "title", "description", "site_name", "site_url", "authors", "embed"


class ProviderResult(Struct):
    """What the registry has for a URL."""

    url: str
    finding: Extraction | None
    private: bool = False


async def registry_offer(errand: JobContext, providers: Providers, url: str) -> ProviderResult:
    endpoint, player = providers.endpoint_for(url), providers.player_for(url)
    reply, status = await ask(errand, endpoint, trusted=True) if endpoint else (None, 0)
    if status == 401:
        return ProviderResult(url, None, private=True)
    if not (reply and player):
        return ProviderResult(url, reply or player)
    if start_seconds(url.partition("?")[2]):
        # Our own player is sure to honour the start time.
        player = providers.player_for(url, like=reply.card.embed) or player
        reply.card.embed = None
    return ProviderResult(url, overlay(reply, player))


async def ask(errand: JobContext, endpoint: str, *, trusted: bool) -> tuple[Extraction | None, int]:
    """Return the reply if it is usable, and the status. No message leaves: it may hold a token."""
    trail = errand.trail(endpoint, _ACCEPT)

    async def request() -> Extraction | None:
        download = await trail.open()
        body = await download.whole(_MOST_REPLY_BYTES)
        if body is None:
            return None
        return read_reply(Document(download.url, download.content_type, body), trusted=trusted)

    began = time.monotonic()
    with closing(trail):
        reply = await errand.extra(request())
    errand.spent("provider", began)
    return reply, trail.status


def overlay(upper: Extraction, lower: Extraction) -> Extraction:
    """Each field comes from `upper` if it has one."""
    fields = {name: value for name in _CARD_FIELDS if (value := getattr(upper.card, name))}
    won = {name: rule for name, rule in upper.card.rules.items() if name in fields}
    return replace(
        lower,
        card=replace(lower.card, **fields, rules=lower.card.rules | won),
        candidates=upper.candidates + lower.candidates,
        max_age=upper.max_age,
    )
