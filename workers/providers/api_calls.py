"""Makes one call to an API or an oEmbed endpoint, and obeys its requests to slow down."""

import json
import math
import time
from collections.abc import Mapping
from contextlib import closing, suppress
from datetime import datetime
from functools import cached_property
from typing import Any

from lxml import etree

from unfurld.errors import Cause, Failure
from unfurld.urls import host_of, origin_of
from unfurld.workers.extract.data_types import Document
from unfurld.workers.extract.dom import Tree
from unfurld.workers.extract.parser import parse
from unfurld.workers.fetch.client import HttpClient
from unfurld.workers.fetch.download import Download
from unfurld.workers.fetch.redirects import RedirectChain
from unfurld.workers.files import parsing
from unfurld.workers.providers.quotas import Quotas
from unfurld.workers.queueing.ticket import Ticket

MAX_REPLY_BYTES = 500_000  # A reply is parsed on the worker's event loop, so it is cut here.
_MAX_TAGS = 16_000
_DEFAULT_PAUSE_SECONDS = 60
# A 429 that names no time gets a short pause, because every link to the site does without its API.
_BARE_429_PAUSE_SECONDS = 2


def rate_limited(url: str, seconds: float) -> Failure:
    message = f"{host_of(url)} allows no more requests for {math.ceil(seconds)} s"
    return Failure(Cause.ORIGIN, message, retry_after=seconds)


class DownloadedReply:
    """This is the `ApiReply` that site definitions read. Its errors never quote the URL's token."""

    def __init__(self, status: int, document: Document, quotas: Quotas, api: str) -> None:
        self.status, self.document, self._quotas, self._api = status, document, quotas, api
        self.content_type = document.content_type

    @cached_property
    def text(self) -> str:
        if self.status >= 300:
            raise self._failure(f"answered HTTP {self.status}")
        return parsing.document_text(self.document)

    @cached_property
    def json(self) -> Any:
        try:
            return json.loads(self.text, strict=False)
        except ValueError, RecursionError:
            raise self._failure("sent no JSON") from None

    @property
    def html(self) -> Tree:
        document = Document(self.document.url, "text/html; charset=utf-8", self.text.encode())
        return parse(document, scripting=False, max_tags=_MAX_TAGS)

    @property
    def xml(self) -> etree._Element:
        root = parsing.parse_xml(self.text)
        if root is None or parsing.split_tag(root.tag)[1] == "html":
            raise self._failure("sent no XML")
        return root

    @property
    def error(self) -> dict[str, Any]:
        is_error = self.status >= 300
        return parsing.parse_json_object(parsing.document_text(self.document)) if is_error else {}

    def back_off(self, seconds: object) -> None:
        if isinstance(seconds, int | float) and seconds > 0:
            self._quotas.pause(self._api, seconds)

    def _failure(self, what: str) -> Failure:
        return Failure(Cause.ORIGIN, f"{host_of(self.document.url)} {what}")


async def call_api(
    client: HttpClient,
    ticket: Ticket,
    quotas: Quotas,
    api: str,
    url: str,
    headers: Mapping[str, str],
    *,
    has_token: bool = False,
) -> DownloadedReply:
    """`api` names what is paused. An outage, a challenge or a rate limit raises a `Failure`."""

    async def stay_on_origin(_ticket: Ticket, hop: str) -> None:
        if origin_of(hop) != origin_of(url):
            raise Failure(Cause.ORIGIN, f"{host_of(url)} redirected a request that has a token")

    if seconds := quotas.seconds_paused(api):
        raise rate_limited(url, seconds)
    check = stay_on_origin if has_token else None
    with closing(RedirectChain(client, ticket, url, headers, None, check)) as chain:
        refusal = None
        try:
            await chain.open()
        except Failure as failure:
            if chain.status < 400:
                raise
            refusal = failure
        with closing(chain.detach()) as download:
            seconds = (refusal and refusal.retry_after) or _seconds_until_reset(download)
            if seconds:
                quotas.pause(api, seconds)
            elif download.status == 429:
                quotas.pause(api, _BARE_429_PAUSE_SECONDS)
            if refusal and seconds:
                raise rate_limited(url, seconds)
            is_outage = download.status == 429 or download.status >= 500
            if refusal and (is_outage or refusal.cause is Cause.INTERSTITIAL):
                raise Failure(refusal.cause, f"{host_of(url)} failed: {refusal}")
            body = await download.read(MAX_REPLY_BYTES)
            document = Document(download.url, download.content_type, body)
            return DownloadedReply(download.status, document, quotas, api)


def _seconds_until_reset(download: Download) -> float:
    """Many APIs say in their headers that the quota is spent, and when it starts again."""
    for prefix in "x-ratelimit", "ratelimit":
        if download.headers.get(f"{prefix}-remaining") == "0":
            reset = download.headers.get(f"{prefix}-reset", "")
            with suppress(ValueError, OverflowError):
                at = int(reset) if reset.isdecimal() else datetime.fromisoformat(reset).timestamp()
                return max(at - time.time(), 1)
            return _DEFAULT_PAUSE_SECONDS
    return 0
