"""The registry of a frontend's observers, which lets streams of one URL share its store reads."""

import asyncio
import logging
import time
from collections import defaultdict
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from itertools import batched

from unfurld.errors import Cause, Failure
from unfurld.fetch_policy import check_urls
from unfurld.frontends.resolve.lookup import Caller, Resolved, differs
from unfurld.frontends.resolve.resolver import Resolver
from unfurld.frontends.watch.delivery.change_stream import ChangeStream
from unfurld.frontends.watch.delivery.observer import UrlObserver
from unfurld.frontends.watch.delivery.poller import Poller, PollOptions
from unfurld.frontends.watch.publishing.notifier import ANY_PAGE
from unfurld.frontends.watch.publishing.publisher import Publisher
from unfurld.frontends.watch.publishing.snapshots import FULL_RECORD, decode_snapshot, filled
from unfurld.frontends.watch.refreshes import is_feed, refresh_caller, refresh_options
from unfurld.frontends.watch.stores.base import Snapshot, StoreDown, Watch, WatchStore, page_id
from unfurld.settings import Settings

log = logging.getLogger(__name__)

_STORE_TIMEOUT_SECONDS = 2  # A failing store must not hold up a URL's first event for long.
_NOTIFIER_CHECK_SECONDS = 0.01
_BATCH_SIZE = 500
# Subscribers are told of these by a `removed` event, so they do not count as failing refreshes.
_REMOVALS = {cause.value for cause in Cause if cause.is_gone or cause is Cause.REFUSED}


class ObserverRegistry:
    """It exists only while there are subscribers, so that an idle frontend polls nothing."""

    def __init__(
        self, settings: Settings, store: WatchStore, resolver: Resolver, publisher: Publisher
    ) -> None:
        self.change_stream: ChangeStream | None = None
        self._settings, self._store = settings, store
        self._resolver, self._publisher = resolver, publisher
        self._pollers: dict[PollOptions, Poller] = {}
        self._tasks = [asyncio.create_task(job()) for job in (self._check_notifier, self._renew)]

    @property
    def observers(self) -> list[UrlObserver]:
        return [each for poller in self._pollers.values() for each in poller.observers.values()]

    def is_tailing(self) -> bool:
        return bool(self.change_stream and self.change_stream.connected)

    def observe(self, url: str, options: PollOptions, caller: Caller) -> UrlObserver:
        if options not in self._pollers:
            self._pollers[options] = Poller(options, self._read_changes, self.is_tailing)
        if options.tail and not self.change_stream:
            max_backlog = self._settings.watch.max_events_behind
            self.change_stream = ChangeStream(self._store, max_backlog, self._on_stream_change)
        poller, page = self._pollers[options], page_id(url)
        if page not in poller.observers:
            observer = poller.observers[page] = UrlObserver(url)
            observer.fetch_task = asyncio.create_task(self._initialise(observer, poller, caller))
        return poller.observers[page]

    def remove(self, observer: UrlObserver, options: PollOptions) -> None:
        del self._pollers[options].observers[observer.page]
        if observer.fetch_task:
            observer.fetch_task.cancel()
        if not self._pollers[options].observers:
            self._pollers.pop(options).close()

    def close(self) -> None:
        for task in self._tasks:
            task.cancel()
        if self.change_stream:
            self.change_stream.close()

    async def _subscribe(self, observers: list[UrlObserver], due_at: float | None = None) -> None:
        by_owner: dict[str, list[Watch]] = defaultdict(list)
        for observer in observers:
            for owner, interval in observer.subscriptions:
                by_owner[owner].append(Watch(observer.url, interval))
        until = time.time() + self._settings.watch.lease_seconds
        # The batches are sent at once, so that one that waits for a failed shard delays no other.
        await asyncio.gather(
            *(
                self._store.subscribe(batch, until, due_at, owner)
                for owner, watches in by_owner.items()
                for batch in batched(watches, _BATCH_SIZE, strict=False)
            )
        )

    async def _initialise(self, observer: UrlObserver, poller: Poller, caller: Caller) -> None:
        """Subscribe before the lookup, so that a change in between is kept in the store."""
        async with _best_effort():
            await self._subscribe([observer])
        # Later subscribers share this lookup, so it goes on even if the first one hangs up.
        fetch = await self._resolver.observe(
            observer.url, FULL_RECORD, Caller(caller.name, caller.wait)
        )
        async with _best_effort():
            fetch = await self._publisher.fill(fetch)
        observer.update(fetch.outcome, fetch.made_at)
        async with _best_effort():
            await self._publisher.mark_feeds([fetch])
            await self._publisher.publish([fetch])
            await self._read_changes([observer])  # The store may be newer than the coffer.
            interval = min(interval for _, interval in observer.subscriptions)
            if observer.refresh_now or observer.made_at + interval < time.time():
                await self._subscribe([observer], due_at=time.time())
            if self.change_stream and poller.options.tail:
                await self.change_stream.first_attempt_done.wait()
        observer.start_broadcasting()
        observer.fetch_task = None
        poller.mark_dirty(observer.page)

    async def _read_changes(self, observers: list[UrlObserver]) -> None:
        for part in batched(observers, _BATCH_SIZE, strict=False):
            batch = {observer.url: observer for observer in part if observer.outcome}
            times = {url: each.skipped_at or each.made_at for url, each in batch.items()}
            for snapshot in await self._store.changed_since(times):
                self._apply(batch[snapshot.url], snapshot)
            errors = await self._store.errors(list(batch))
            for url, observer in batch.items():
                observer.update_error(None if errors.get(url) in _REMOVALS else errors.get(url))
                # A URL that joins a blocklist is not fetched, so no snapshot will ever say so.
                if url in errors and (refusal := self._refusal(url, observer.outcome)):
                    observer.update(refusal, time.time())

    def _refusal(self, url: str, outcome: Resolved | Failure | None) -> Failure | None:
        try:
            if isinstance(outcome, Resolved):
                check_urls([url, *outcome.redirects.hops], self._settings.fetch)
        except Failure as refusal:
            return refusal
        return None

    def _apply(self, observer: UrlObserver, snapshot: Snapshot) -> None:
        outcome = decode_snapshot(snapshot, self._resolver.policy)
        outcome = self._refusal(snapshot.url, outcome) or outcome
        if outcome:
            observer.skipped_at = 0
            if _is_change(filled(outcome, observer.outcome), observer.outcome):
                urls = {snapshot.url, snapshot.final_url}
                self._resolver.invalidator.saw_change(urls, snapshot.made_at)
            observer.update(outcome, snapshot.made_at)
        elif not observer.fetch_task and observer.groups:
            observer.skipped_at = snapshot.made_at
            observer.fetch_task = asyncio.create_task(self._refetch(observer))

    async def _refetch(self, observer: UrlObserver) -> None:
        """The result is not published, or two boxes with different policies would loop forever."""
        owner, _ = next(iter(observer.subscriptions))
        options = refresh_options(is_feed(observer.outcome))
        # It is not tried again, so unlike a scheduled refresh it queues for the usual time.
        fetch = await self._resolver.observe(
            observer.url, options, Caller(refresh_caller(owner).name)
        )
        observer.update(fetch.outcome, fetch.made_at)
        observer.fetch_task = None
        for poller in self._pollers.values():
            poller.mark_dirty(observer.page)

    def _on_stream_change(self, page: str | None) -> None:
        for poller in self._pollers.values():
            if poller.options.tail:
                poller.mark_dirty(page)

    async def _check_notifier(self) -> None:
        notifier, latest = self._publisher.notifier, 0.0
        while True:
            await asyncio.sleep(_NOTIFIER_CHECK_SECONDS)
            previous, latest = latest, notifier.version(ANY_PAGE)
            if latest != previous:
                for poller in self._pollers.values():
                    for page, observer in poller.observers.items():
                        if observer.notified_at != (notified_at := notifier.version(page)):
                            observer.notified_at = notified_at
                            poller.mark_dirty(page)

    async def _renew(self) -> None:
        warned = False
        while True:
            await asyncio.sleep(self._settings.watch.lease_seconds / 3)
            try:
                await self._subscribe(self.observers)
                warned = False
            except StoreDown as error:
                if not warned:
                    log.warning("Subscribed URLs are not being watched: %s", error.reason)
                warned = True


def _is_change(new: Resolved | Failure, old: Resolved | Failure | None) -> bool:
    if isinstance(new, Resolved) and isinstance(old, Resolved):
        return differs(new.record, old.record)
    return type(new) is not type(old)


@asynccontextmanager
async def _best_effort() -> AsyncIterator[None]:
    with suppress(StoreDown, TimeoutError):
        async with asyncio.timeout(_STORE_TIMEOUT_SECONDS):
            yield
