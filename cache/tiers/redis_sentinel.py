"""The Redis tier behind Sentinel, which names the current master and replaces one that fails."""

import asyncio
from functools import cached_property
from typing import Any
from urllib.parse import urlsplit

from redis.asyncio import Redis as Client
from redis.asyncio.connection import parse_url
from redis.asyncio.retry import Retry
from redis.asyncio.sentinel import Sentinel
from redis.backoff import NoBackoff

from unfurld.cache.tiers.base import Usage
from unfurld.cache.tiers.redis import Redis, addresses_in, client_options, single_server_url

_DEFAULT_PORT = 26379
_SENTINEL_TIMEOUT_SECONDS = 0.5  # After this long, the next sentinel is asked.


class RedisSentinel(Redis):
    """The URL's password is the master's. The argument `sentinel_password` gives the sentinels'."""

    async def usage(self) -> Usage:
        """Also ask Sentinel for the master, because a frozen one keeps its connections open."""
        await self._client.connection_pool.get_master_address()  # type: ignore[attr-defined]
        return await super().usage()

    async def close(self) -> None:
        await super().close()
        await asyncio.gather(*(client.aclose() for client in self._sentinel.sentinels))

    @cached_property
    def _sentinel(self) -> Sentinel:
        url = self.settings.url
        _, _, *database = urlsplit(url).path.split("/")
        master_url = urlsplit(single_server_url(url, "master"))._replace(path="".join(database))
        options: dict[str, Any] = dict(parse_url(master_url.geturl()))
        del options["host"]
        options["ssl"] = options.pop("connection_class", None) is not None
        sentinel_options = {
            **{name: value for name, value in options.items() if name.startswith("ssl")},
            "password": options.pop("sentinel_password", None),
            "protocol": 2,
            "retry": Retry(NoBackoff(), 0),
            "socket_timeout": _SENTINEL_TIMEOUT_SECONDS,
        }
        addresses = [urlsplit(f"//{address}") for address in addresses_in(url)]
        sentinels = [(str(each.hostname), each.port or _DEFAULT_PORT) for each in addresses]
        return Sentinel(sentinels, sentinel_kwargs=sentinel_options, **client_options() | options)

    @cached_property
    def _client(self) -> Client:
        client: Client = self._sentinel.master_for(urlsplit(self.settings.url).path.split("/")[1])
        return client
