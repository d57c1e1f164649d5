"""Publishes this process's fetches in batches, so that subscribers on any box can read them."""

import asyncio
import logging
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from msgspec.structs import replace

from unfurld.errors import Failure
from unfurld.frontends.resolve.lookup import Caller, FetchEvent, LookupOptions, Resolved, differs
from unfurld.frontends.resolve.resolver import Resolver
from unfurld.frontends.watch.publishing import snapshots
from unfurld.frontends.watch.publishing.notifier import ChangeNotifier
from unfurld.frontends.watch.publishing.snapshots import FULL_RECORD
from unfurld.frontends.watch.refreshes import is_feed
from unfurld.frontends.watch.stores.base import (
    Snapshot,
    StoreDown,
    WatchStore,
    is_future,
    page_id,
    supersedes,
)
from unfurld.runtime.rundir import RunDir
from unfurld.runtime.tasks import BackgroundTasks

log = logging.getLogger(__name__)

_CALLER = Caller("snapshots")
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

    def notify(self, urls: list[str]) -> None:
        if urls:
            self.notifier.notify([page_id(url) for url in urls])

    async def fill(self, fetch: FetchEvent) -> FetchEvent:
        """Take the parts that an incomplete record lacks from its URL's snapshot."""
        if isinstance(fetch.outcome, Resolved) and fetch.outcome.record.missing:
            for stored in await self._store.changed_since({fetch.url: 0}):
                old = snapshots.decode_snapshot(stored, fetch.policy)
                return replace(fetch, outcome=snapshots.filled(fetch.outcome, old))
        return fetch

    async def publish(self, fetches: list[FetchEvent]) -> None:
        """A fetch of unknown age is left out, and so is one from before a step of the clock."""
        encoded = []
        for fetch in fetches:
            if fetch.made_at and not is_future(fetch.made_at):
                with _skip_on_error():
                    encoded.append(snapshots.encode_snapshot(fetch))
        if encoded:
            await self._store.publish(encoded)
            self.notify([snapshot.url for snapshot in encoded])

    async def mark_feeds(self, fetches: list[FetchEvent]) -> None:
        """Remember the watched URLs that callers' own requests have shown to be feeds."""
        feeds = [f for f in fetches if not f.options.background and is_feed(f.outcome)]
        if urls := {url for f in feeds for url in (f.url, snapshots.final_url_of(f))}:
            await self._store.mark_feeds(list(urls), True)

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
                    with _skip_on_error():
                        await self._publish_subscribed(batch)
                        await self.mark_feeds(batch)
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
            with _skip_on_error():
                latest_at = stored.made_at
                if full := [f for f in related if f.url == stored.url and _is_full(f.options)]:
                    # Each is filled from the one before, which may have parts that the last lacks.
                    latest = snapshots.decode_snapshot(stored, full[0].policy)
                    for fetch in sorted(full, key=lambda fetch: fetch.made_at):
                        latest = snapshots.filled(fetch.outcome, latest)
                    publishable.append(replace(fetch, outcome=latest))
                    latest_at = fetch.made_at
                later = [f for f in related if supersedes(f.made_at, latest_at)]
                if hints := [f for f in later if _hints_change(f, stored)]:
                    stale.append((stored.url, hints))
        await self.publish(publishable)
        for url, hints in stale:
            self._tasks.start(self._refresh_snapshot(url, hints))

    async def _refresh_snapshot(self, url: str, hints: list[FetchEvent]) -> None:
        # An unforced fetch of a card leaves the old article in the coffer, so we must bypass it.
        force = any(not hint.options.force and not _is_full(hint.options) for hint in hints)
        fetch = await self._resolver.observe(url, replace(FULL_RECORD, force=force), _CALLER)
        if fetch.made_at:
            # A record read through an alias has the alias's time, even if the record is newer.
            made_at = max(each.made_at for each in (fetch, *hints))
            with suppress(StoreDown):
                await self.publish([replace(await self.fill(fetch), made_at=made_at)])


@contextmanager
def _skip_on_error() -> Iterator[None]:
    """Only a failure of the store is worth retrying. Any other would block the queue for ever."""
    try:
        yield
    except StoreDown:
        raise
    except Exception:
        log.exception("A change could not be published")


def _is_full(options: LookupOptions) -> bool:
    return options.depth == FULL_RECORD.depth and not options.lang


def _hints_change(fetch: FetchEvent, stored: Snapshot) -> bool:
    if fetch.options.force or fetch.options.lang:
        return fetch.options.force
    old = snapshots.decode_snapshot(stored, fetch.policy)
    new = snapshots.filled(fetch.outcome, old)
    if old is None or isinstance(old, Failure) or isinstance(new, Failure):
        return old is not None and type(old) is not type(new)
    if new.record.article:
        return differs(new.record, old.record)
    return new.record.card != old.record.card
