"""`/1/watch` creates, reads, lists and deletes the watches of the caller's API key."""

import logging
from typing import Any

from msgspec.structs import asdict

from unfurld.errors import Cause, Failure
from unfurld.fetch_policy import check_url
from unfurld.frontends.watch.stores.base import StoreDown, Watch, WatchStore, page_id
from unfurld.frontends.web.query import parse_int
from unfurld.frontends.web.reply import Reply, json_reply
from unfurld.frontends.web.request import Request
from unfurld.settings import Settings
from unfurld.settings.watch import MAX_INTERVAL_SECONDS
from unfurld.sites.catalogue import find_item
from unfurld.targets import checked_target
from unfurld.urls import parse_url, split_target

log = logging.getLogger(__name__)

_LIMIT = 500


class WatchEndpoint:
    def __init__(self, settings: Settings, store: WatchStore) -> None:
        self._settings, self._store = settings, store
        self._warned = False

    async def handle(self, request: Request) -> Reply:
        try:
            reply = await self._dispatch(request)
        except StoreDown as error:
            if not self._warned:
                log.warning("The watch store failed: %s", error.reason)
            self._warned = True
            raise
        self._warned = False
        return reply

    async def _dispatch(self, request: Request) -> Reply:
        owner = request.key_name
        if not request.raw_urls and request.method in ("GET", "HEAD"):
            return json_reply(await self._list(owner, request.arguments.get("after", "")))
        if len(request.raw_urls) != 1:
            raise Failure(Cause.BAD_REQUEST, "Give one URL as url=")
        url = await self._watched_url(owner, request.urls[0])
        if request.method == "DELETE":
            await self._store.delete(owner, url)
            return Reply(b"", status=204)
        if request.method == "PUT":
            watch = Watch(url, self._interval(request))
            check_url(url, self._settings.fetch)
            await self._store.put(owner, watch, self._settings.watch.quota)
            return json_reply(watch)
        if not (found := await self._store.get(owner, url)):
            raise Failure(Cause.NOT_FOUND, "This key does not watch that URL")
        return json_reply(asdict(found[0]) | asdict(found[1]))

    async def _watched_url(self, owner: str, text: str) -> str:
        """Return the canonical URL, unless a watch is already stored under the URL as given."""
        as_given = split_target(parse_url(text)).url
        if find_item(as_given) and await self._store.get(owner, as_given):
            return as_given
        return checked_target(text, self._settings).url

    def _interval(self, request: Request) -> int:
        watch = self._settings.watch
        minimum = watch.min_interval_seconds
        if not request.arguments.get("interval"):
            return max(watch.interval_seconds, minimum)
        interval = parse_int(request.arguments, "interval", MAX_INTERVAL_SECONDS) or 0
        if interval < minimum:
            raise Failure(Cause.BAD_REQUEST, f"interval must be at least {minimum} seconds")
        return interval

    async def _list(self, owner: str, after: str) -> dict[str, Any]:
        watches = await self._store.list_watches(owner, after, _LIMIT + 1)
        cursor = page_id(watches[_LIMIT - 1].url) if len(watches) > _LIMIT else None
        return {"watches": watches[:_LIMIT], "next": cursor, "quota": self._settings.watch.quota}
