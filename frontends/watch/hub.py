"""A frontend's observers: it opens them, feeds them states, and keeps their URLs watched."""

import asyncio
import logging
import time
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, suppress

from msgspec.structs import replace

from unfurld.errors import Failure
from unfurld.fetch_policy import check_host
from unfurld.frontends.resolve.lookup import Resolved, differs
from unfurld.frontends.resolve.resolver import Resolver
from unfurld.frontends.watch.bell import ANY
from unfurld.frontends.watch.lookout import Lookout, Manner
from unfurld.frontends.watch.observer import Observer
from unfurld.frontends.watch.publisher import Publisher
from unfurld.frontends.watch.states import WHOLE, outcome_of
from unfurld.frontends.watch.stores.base import State, StoreDown, Watch, WatchStore, page_id
from unfurld.frontends.watch.tail import Tail
from unfurld.settings import Settings

log = logging.getLogger(__name__)

_STORE_SECONDS = 2  # How long a first event waits for a store that is in trouble.
_BELL_SECONDS = 0.01
_BATCH = 500


class Hub:
    """It lives while there are subscribers."""

    def __init__(
        self, settings: Settings, store: WatchStore, resolver: Resolver, publisher: Publisher
    ) -> None:
        self.tail: Tail | None = None
        self._settings, self._store = settings, store
        self._resolver, self._publisher = resolver, publisher
        self._lookouts: dict[Manner, Lookout] = {}
        self._tasks = [asyncio.create_task(job) for job in (self._heed_bell(), self._renew())]

    @property
    def observers(self) -> Iterator[Observer]:
        return (each for lookout in self._lookouts.values() for each in lookout.observers.values())

    def following(self) -> bool:
        return bool(self.tail and self.tail.following)

    def observe(self, url: str, manner: Manner) -> Observer:
        if manner not in self._lookouts:
            self._lookouts[manner] = Lookout(manner, self._read, self.following)
        if manner.tailing and not self.tail:
            most = self._settings.watch.max_events_behind
            self.tail = Tail(self._store, most, self._on_change, self._on_gap)
        observers, page = self._lookouts[manner].observers, page_id(url)
        if page not in observers:
            observer = observers[page] = Observer(url)
            observer.fetching = asyncio.create_task(self._open(observer, self._lookouts[manner]))
        return observers[page]

    def release(self, observer: Observer, manner: Manner) -> None:
        """Forget an observer that has no audience left."""
        lookout = self._lookouts[manner]
        del lookout.observers[observer.page]
        if observer.fetching:
            observer.fetching.cancel()
        if not lookout.observers:
            self._lookouts.pop(manner).close()

    def close(self) -> None:
        for task in self._tasks:
            task.cancel()
        if self.tail:
            self.tail.close()

    async def _listen(self, observers: list[Observer], due_at: float | None = None) -> None:
        watches = [Watch(each.url, min(each.intervals)) for each in observers if each.intervals]
        for start in range(0, len(watches), _BATCH):
            until = time.time() + self._settings.watch.lease_seconds
            await self._store.listen(watches[start : start + _BATCH], until, due_at)

    async def _open(self, observer: Observer, lookout: Lookout) -> None:
        """Listen, then look: a change in between is in the store."""
        async with _briefly():
            await self._listen([observer])
        fetched = await self._resolver.observe(observer.url, WHOLE)
        observer.take(fetched.outcome, fetched.made_at)
        async with _briefly():
            await self._publisher.publish([fetched])
            await self._read([observer])
            if observer.made_at + min(observer.intervals) < time.time():
                await self._listen([observer], due_at=time.time())
            if self.tail and lookout.manner.tailing:
                await self.tail.tried.wait()
        observer.open()
        observer.fetching = None
        lookout.nudge(observer.page)

    async def _read(self, observers: list[Observer]) -> None:
        for start in range(0, len(observers), _BATCH):
            batch = {each.url: each for each in observers[start : start + _BATCH] if each.outcome}
            known = {url: max(each.made_at, each.seen_at) for url, each in batch.items()}
            for state in await self._store.newer(known):
                self._take(batch[state.url], state)

    def _take(self, observer: Observer, state: State) -> None:
        outcome = outcome_of(state, self._resolver.policy)
        if isinstance(outcome, Resolved):
            try:
                for url in state.url, *outcome.redirects.hops:
                    check_host(url, self._settings.fetch)
            except Failure as refusal:
                outcome = refusal
        if outcome:
            if _is_change(outcome, observer.outcome):
                self._resolver.invalidator.saw_change({state.url, state.home}, state.made_at)
            observer.take(outcome, state.made_at)
        elif not observer.fetching and observer.audiences:
            observer.seen_at = state.made_at
            observer.fetching = asyncio.create_task(self._fetch_again(observer))

    async def _fetch_again(self, observer: Observer) -> None:
        """For a state that we may not show. Publishing ours would set the other box off in turn."""
        fetched = await self._resolver.observe(observer.url, replace(WHOLE, background=True))
        observer.take(fetched.outcome, fetched.made_at)
        observer.fetching = None
        for lookout in self._lookouts.values():
            lookout.nudge(observer.page)

    def _on_change(self, page: str) -> None:
        for manner, lookout in self._lookouts.items():
            if manner.tailing:
                lookout.nudge(page)

    def _on_gap(self) -> None:
        for manner, lookout in self._lookouts.items():
            if manner.tailing:
                lookout.nudge_all()

    async def _heed_bell(self) -> None:
        bell, heard = self._publisher.bell, 0.0
        while True:
            await asyncio.sleep(_BELL_SECONDS)
            if heard != (heard := bell.rung_at(ANY)):
                for lookout in self._lookouts.values():
                    for page, observer in lookout.observers.items():
                        if observer.rung_at != (rung_at := bell.rung_at(page)):
                            observer.rung_at = rung_at
                            lookout.nudge(page)

    async def _renew(self) -> None:
        down = False
        while True:
            await asyncio.sleep(self._settings.watch.lease_seconds / 3)
            try:
                await self._listen(list(self.observers))
                down = False
            except StoreDown as error:
                if not down:
                    log.warning("Subscribed URLs are not being watched: %s", error.reason)
                down = True


def _is_change(new: Resolved | Failure, old: Resolved | Failure | None) -> bool:
    if isinstance(new, Resolved) and isinstance(old, Resolved):
        return differs(new.record, old.record)
    return type(new) is not type(old)


@asynccontextmanager
async def _briefly() -> AsyncIterator[None]:
    with suppress(StoreDown, TimeoutError):
        async with asyncio.timeout(_STORE_SECONDS):
            yield
