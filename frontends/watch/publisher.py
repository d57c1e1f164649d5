"""Puts what this process fetches where subscribers on any box will find it, if there are any."""

import asyncio
from collections.abc import Coroutine
from contextlib import suppress
from typing import Any

from msgspec.structs import replace

from unfurld.errors import Failure
from unfurld.frontends.resolve.lookup import FetchEvent, LookupOptions, differs
from unfurld.frontends.resolve.resolver import Resolver
from unfurld.frontends.watch.bell import Bell
from unfurld.frontends.watch.states import WHOLE, home_of, outcome_of, state_of
from unfurld.frontends.watch.stores.base import State, StoreDown, WatchStore, page_id
from unfurld.runtime.rundir import RunDir

_GATHER_SECONDS = 1.0  # Hardly any ordinary fetch has a listener, so they are asked about in bulk.
_FULL_BATCH = 500
_MOST_WAITING = 2000  # Past it, the next scheduled refresh has to bring the news.


class Publisher:
    def __init__(self, store: WatchStore, resolver: Resolver, rundir: RunDir) -> None:
        self.bell = Bell(rundir)
        self._store, self._resolver = store, resolver
        self._waiting: list[FetchEvent] = []
        self._urgent = asyncio.Event()
        self._flushing = False
        self._tasks: set[asyncio.Task[None]] = set()
        resolver.listeners.append(self._note)

    async def publish(self, news: list[FetchEvent]) -> None:
        if states := [state_of(fetched) for fetched in news if fetched.made_at]:
            await self._store.publish(states)
            self.bell.ring([page_id(state.url) for state in states])

    async def close(self) -> None:
        self._resolver.listeners.remove(self._note)
        self._urgent.set()
        if self._tasks:
            await asyncio.wait(self._tasks, timeout=1)
        for task in self._tasks:
            task.cancel()
        self.bell.close()

    def _note(self, fetched: FetchEvent) -> None:
        want = fetched.options
        urgent = want.force or want.background
        room = _MOST_WAITING if urgent else _MOST_WAITING // 2
        if not self._store.exists or len(self._waiting) >= room:
            return
        self._waiting.append(fetched)
        if urgent or len(self._waiting) >= _FULL_BATCH:
            self._urgent.set()
        if not self._flushing:
            self._flushing = True
            self._in_background(self._flush())

    async def _flush(self) -> None:
        try:
            while self._waiting:
                with suppress(TimeoutError):
                    await asyncio.wait_for(self._urgent.wait(), _GATHER_SECONDS)
                self._urgent.clear()
                batch = self._waiting.copy()
                try:
                    await self._pass_on(batch)
                except StoreDown:
                    await asyncio.sleep(_GATHER_SECONDS)
                else:
                    del self._waiting[: len(batch)]
        finally:
            self._flushing = False

    async def _pass_on(self, batch: list[FetchEvent]) -> None:
        about: dict[str, list[FetchEvent]] = {}
        for fetched in batch:
            for url in {fetched.url, home_of(fetched)}:
                about.setdefault(url, []).append(fetched)
        news, doubtful = [], []
        for held in await self._store.listened(list(about)):
            related = [each for url in {held.url, held.home} for each in about.get(url, ())]
            whole = [each for each in related if each.url == held.url and _is_whole(each.options)]
            known_at = held.made_at
            if whole:
                news.append(max(whole, key=lambda each: each.made_at))
                known_at = news[-1].made_at
            if hints := [e for e in related if e.made_at > known_at and _casts_doubt(e, held)]:
                doubtful.append((held.url, hints))
        await self.publish(news)
        for url, hints in doubtful:
            self._in_background(self._follow_up(url, hints))

    async def _follow_up(self, url: str, hints: list[FetchEvent]) -> None:
        # Only a card that nobody forced has left the old article standing in the coffer.
        force = any(not hint.options.force and not _is_whole(hint.options) for hint in hints)
        fetched = await self._resolver.observe(url, replace(WHOLE, force=force))
        if fetched.made_at:
            # An answer that came by an alias is dated by the alias, however new its record.
            made_at = max(each.made_at for each in (fetched, *hints))
            with suppress(StoreDown):
                await self.publish([replace(fetched, made_at=made_at)])

    def _in_background(self, work: Coroutine[Any, Any, None]) -> None:
        task = asyncio.create_task(work)
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)


def _is_whole(want: LookupOptions) -> bool:
    return want.depth == WHOLE.depth and not want.lang


def _casts_doubt(fetched: FetchEvent, held: State) -> bool:
    """For a fetch that cannot be published as it is: of a card, a translation or another alias."""
    if fetched.options.force or fetched.options.lang:
        return fetched.options.force
    new, old = fetched.outcome, outcome_of(held, fetched.policy)
    if old is None or isinstance(old, Failure) or isinstance(new, Failure):
        return old is not None and type(old) is not type(new)
    if new.record.article:
        return differs(new.record, old.record)
    return new.record.card != old.record.card
