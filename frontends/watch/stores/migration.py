"""Moves the watches that a box made in SQLite to MongoDB, while callers go on using them."""

import asyncio
import fcntl
import logging
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path

from unfurld.frontends.watch.stores.base import RefreshStatus, StoreDown, Watch, page_id
from unfurld.frontends.watch.stores.mongodb import MongoWatchStore
from unfurld.frontends.watch.stores.sqlite import SQLiteWatchStore

log = logging.getLogger(__name__)

_RETRY_SECONDS = 5


class MigratingWatchStore(MongoWatchStore):
    """The MongoDB store, in which watches that have yet to move can also be read and deleted.

    Each call looks in SQLite first, so that it cannot miss a watch that moves in the meantime.
    """

    def __init__(self, url: str, state_folder: Path) -> None:
        super().__init__(url)
        self._local = SQLiteWatchStore(state_folder)
        self._lock_path = state_folder / "watches.lock"

    async def delete(self, owner: str, url: str) -> None:
        if await self._local.get(owner, url):
            async with self._move_lock():
                await self._local.delete(owner, url)
        await super().delete(owner, url)

    async def get(self, owner: str, url: str) -> tuple[Watch, RefreshStatus] | None:
        local = await self._local.get(owner, url)
        return await super().get(owner, url) or local

    async def list_watches(self, owner: str, after: str, limit: int) -> list[Watch]:
        local = await self._local.list_watches(owner, after, limit)
        moved = await super().list_watches(owner, after, limit)
        by_id = {page_id(watch.url): watch for watch in local + moved}
        return [by_id[page] for page in sorted(by_id)[:limit]]

    async def close(self) -> None:
        await self._local.close()
        await super().close()

    async def migrate(self) -> None:
        """It keeps checking, because a frontend with the old settings may still write to SQLite."""
        while self._local.exists:
            try:
                if count := await self.move_watches():
                    log.info("Moved %d watches from SQLite to MongoDB", count)
            except StoreDown as error:
                log.warning("Watches have yet to move to MongoDB: %s", error.reason)
            await asyncio.sleep(_RETRY_SECONDS)

    async def move_watches(self) -> int:
        count = 0
        for owner in await self._local.owners():
            while watches := await self._local.list_watches(owner, "", 100):
                for watch in watches:
                    count += await self._move(owner, watch.url)
        return count

    async def _move(self, owner: str, url: str) -> bool:
        """The watch is copied before it is deleted, so an interrupted move can be repeated."""
        async with self._move_lock():
            if not (found := await self._local.get(owner, url)):
                return False
            if not await super().get(owner, url):
                await self.put(owner, found[0], quota=None)
            if await self._local.is_feed(url):
                await self.mark_feeds([url], True)
            await self._local.delete(owner, url)
            return True

    @asynccontextmanager
    async def _move_lock(self) -> AsyncIterator[None]:
        """Keep any process from deleting a watch between its being read and its being copied."""
        try:
            file = self._lock_path.open("a")
        except OSError as error:
            raise StoreDown(str(error)) from None
        with file:
            await asyncio.to_thread(fcntl.flock, file, fcntl.LOCK_EX)
            yield
