"""The asynchronous client, which keeps its connections and its process pool between calls."""

import asyncio
from collections.abc import AsyncGenerator, AsyncIterable, AsyncIterator, Iterable, Mapping
from contextlib import aclosing
from typing import Any, Self, Unpack, cast
from weakref import WeakSet

from msgspec import json

from unfurld.errors import Failure, OperatorError
from unfurld.ops.library.arguments import Arguments, Html, to_page, to_query
from unfurld.ops.library.backend import Backend, Call, EndpointName
from unfurld.ops.library.configuration import load_settings
from unfurld.ops.library.error import Error, error_for
from unfurld.ops.library.local import LocalBackend
from unfurld.ops.library.pools import LibraryPool
from unfurld.ops.library.remote import RemoteBackend, farm_address
from unfurld.ops.library.results import Extract, Oembed
from unfurld.ops.library.scheduler import CallScheduler
from unfurld.runtime.cores import usable_cores

Urls = Iterable[str] | AsyncIterable[str]


class Client:
    """Unfurls URLs in this process or, if it is given a farm's address, through that farm.

    Use it in `async with`, or call `close`. `key` is the farm's API key. A `_many` method works on
    up to `concurrency` URLs at once. `settings` has the shape of the config file, and overrides the
    `UNFURLD_*` variables.
    """

    def __init__(
        self,
        farm: str | None = None,
        *,
        key: str | None = None,
        concurrency: int = 64,
        settings: Mapping[str, Any] | None = None,
    ) -> None:
        if concurrency < 1:
            raise ValueError("concurrency must be at least 1")
        try:
            self._address = None if farm is None else farm_address(farm)
        except OperatorError as error:
            raise ValueError(str(error)) from None
        self._key, self._concurrency, self._settings = key, concurrency, load_settings(settings)
        self._opened: tuple[Backend, asyncio.AbstractEventLoop] | None = None
        self._schedulers: WeakSet[CallScheduler] = WeakSet()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()

    async def oembed(
        self, url: str, *, html: Html | None = None, **arguments: Unpack[Arguments]
    ) -> Oembed:
        """Return a URL's preview card or player, as `unfurld.oembed` does."""
        return cast(Oembed, await self._one("oembed", url, html, arguments))

    async def extract(
        self, url: str, *, html: Html | None = None, **arguments: Unpack[Arguments]
    ) -> Extract:
        """Return a URL's article, as `unfurld.extract` does."""
        return cast(Extract, await self._one("extract", url, html, arguments))

    def oembed_many(
        self, urls: Urls, **arguments: Unpack[Arguments]
    ) -> AsyncGenerator[Oembed | Error]:
        """Yield each URL's card or player, or its `Error`, in input order."""
        return self._many("oembed", urls, arguments)

    def extract_many(
        self, urls: Urls, **arguments: Unpack[Arguments]
    ) -> AsyncGenerator[Extract | Error]:
        """Yield each URL's article, or its `Error`, in input order."""
        return self._many("extract", urls, arguments)

    async def close(self) -> None:
        """Stop any unfinished `_many` call, close the connections and end the process pool."""
        for scheduler in list(self._schedulers):
            await scheduler.stop()
        opened, self._opened = self._opened, None
        if opened:
            await opened[0].aclose()

    def _backend(self) -> Backend:
        """It is created on first use, because it belongs to the event loop that is running."""
        loop, settings = asyncio.get_running_loop(), self._settings
        if self._opened is None:
            if self._address:
                self._opened = RemoteBackend(self._address, self._key), loop
            else:
                self._opened = LocalBackend(settings, LibraryPool(settings, usable_cores())), loop
        backend, its_loop = self._opened
        if its_loop is not loop:
            raise RuntimeError("This client is open in another event loop; close it there first")
        return backend

    async def _one(
        self, endpoint: EndpointName, url: str, html: Html | None, arguments: Arguments
    ) -> object:
        try:
            call = Call(endpoint, url, to_query(arguments), to_page(html))
            return json.decode(await self._backend().send(call))
        except Failure as failure:
            raise error_for(failure, url) from None

    async def _many(
        self, endpoint: EndpointName, urls: Urls, arguments: Arguments
    ) -> AsyncGenerator[Any]:
        if isinstance(urls, (str, bytes)):
            raise TypeError("urls must be an iterable of URLs, not one string")
        query, per_host = to_query(arguments), self._settings.fetch.max_per_host
        scheduler = CallScheduler(self._backend(), endpoint, query, self._concurrency, per_host)
        self._schedulers.add(scheduler)
        source = urls if isinstance(urls, AsyncIterable) else _as_async(urls)
        try:
            async with aclosing(scheduler.results(source)) as results:
                async for url, result in results:
                    if isinstance(result, Failure):
                        yield error_for(result, url)
                    else:
                        yield json.decode(result)
        except Failure as failure:
            raise error_for(failure, "") from None


async def _as_async(urls: Iterable[str]) -> AsyncIterator[str]:
    for url in urls:
        yield url
