"""Publishes this process's fetches in batches, so that subscribers on any box can read them."""

import asyncio
from contextlib import suppress

from msgspec.structs import replace

from unfurld.errors import Failure
from unfurld.frontends.resolve.lookup import FetchEvent, LookupOptions, differs
from unfurld.frontends.resolve.resolver import Resolver
from unfurld.frontends.watch.publishing import snapshots
from unfurld.frontends.watch.publishing.notifier import ChangeNotifier
from unfurld.frontends.watch.publishing.snapshots import FULL_RECORD, WATCHES
from unfurld.frontends.watch.stores.base import Snapshot, StoreDown, WatchStore, page_id
from unfurld.runtime.rundir import RunDir
from unfurld.runtime.tasks import BackgroundTasks

_BATCH_SECONDS = 1.0  # Few ordinary fetches have a subscriber, so they are looked up in bulk.
_BATCH_SIZE = 500
_MAX_QUEUED = 2000  # A change that does not fit is published by the next scheduled refresh.


class Publisher:
    def __init__(self, store: WatchStore, resolver: Resolver, rundir: RunDir) -> None:
        self.notifier = ChangeNotifier(rundir)
        self._store, self._resolver = store, resolver
        self._queue: list[FetchEvent] = []
        self._flush_now = asyncio.Event()
        self._flushing = False
        self._tasks = BackgroundTasks()
        resolver.listeners.append(self._enqueue)

    async def publish(self, fetches: list[FetchEvent]) -> None:
        if dated := [fetch for fetch in fetches if fetch.made_at]:
            await self._store.publish([snapshots.encode_snapshot(fetch) for fetch in dated])
            self.notifier.notify([page_id(fetch.url) for fetch in dated])

    async def close(self) -> None:
        self._resolver.listeners.remove(self._enqueue)
        self._flush_now.set()
        await self._tasks.wait(1)
        self._tasks.cancel()
        self.notifier.close()

    def _enqueue(self, fetch: FetchEvent) -> None:
        urgent = fetch.options.force or fetch.options.background
        limit = _MAX_QUEUED if urgent else _MAX_QUEUED // 2
        if not self._store.exists or len(self._queue) >= limit:
            return
        self._queue.append(fetch)
        if urgent or len(self._queue) >= _BATCH_SIZE:
            self._flush_now.set()
        if not self._flushing:
            self._flushing = True
            self._tasks.start(self._flush())

    async def _flush(self) -> None:
        try:
            while self._queue:
                with suppress(TimeoutError):
                    await asyncio.wait_for(self._flush_now.wait(), _BATCH_SECONDS)
                self._flush_now.clear()
                batch = self._queue.copy()
                try:
                    await self._publish_subscribed(batch)
                    del self._queue[: len(batch)]
                except StoreDown:
                    await asyncio.sleep(_BATCH_SECONDS)
        finally:
            self._flushing = False

    async def _publish_subscribed(self, batch: list[FetchEvent]) -> None:
        """A fetch of a card, a translation or an alias is only a hint that a snapshot is stale."""
        by_url: dict[str, list[FetchEvent]] = {}
        for fetch in batch:
            for url in {fetch.url, snapshots.final_url_of(fetch)}:
                by_url.setdefault(url, []).append(fetch)
        publishable, stale = [], []
        for stored in await self._store.subscribed(list(by_url)):
            related = [f for url in {stored.url, stored.final_url} for f in by_url.get(url, ())]
            latest_at = stored.made_at
            if full := [f for f in related if f.url == stored.url and _is_full(f.options)]:
                publishable.append(max(full, key=lambda fetch: fetch.made_at))
                latest_at = publishable[-1].made_at
            if hints := [f for f in related if f.made_at > latest_at and _hints_change(f, stored)]:
                stale.append((stored.url, hints))
        await self.publish(publishable)
        for url, hints in stale:
            self._tasks.start(self._refresh_snapshot(url, hints))

    async def _refresh_snapshot(self, url: str, hints: list[FetchEvent]) -> None:
        # An unforced fetch of a card leaves the old article in the coffer, so we must bypass it.
        force = any(not hint.options.force and not _is_full(hint.options) for hint in hints)
        fetch = await self._resolver.observe(url, replace(FULL_RECORD, force=force), WATCHES)
        if fetch.made_at:
            # A record read through an alias has the alias's time, even if the record is newer.
            made_at = max(each.made_at for each in (fetch, *hints))
            with suppress(StoreDown):
                await self.publish([replace(fetch, made_at=made_at)])


def _is_full(options: LookupOptions) -> bool:
    return options.depth == FULL_RECORD.depth and not options.lang


def _hints_change(fetch: FetchEvent, stored: Snapshot) -> bool:
    if fetch.options.force or fetch.options.lang:
        return fetch.options.force
    new, old = fetch.outcome, snapshots.decode_snapshot(stored, fetch.policy)
    if old is None or isinstance(old, Failure) or isinstance(new, Failure):
        return old is not None and type(old) is not type(new)
    if new.record.article:
        return differs(new.record, old.record)
    return new.record.card != old.record.card
