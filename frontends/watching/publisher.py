"""Puts what this process fetches where subscribers on any box will find it, if there are any."""

import asyncio
from collections import Counter
from collections.abc import Coroutine
from contextlib import suppress
from typing import Any

from msgspec.structs import replace

from unfurld.cache.watches.base import State, StoreDown, WatchStore, page_id
from unfurld.errors import Failure
from unfurld.frontends.answers import Answer, Fetched, Want
from unfurld.frontends.resolver import Resolver, differs
from unfurld.frontends.watching.bell import Bell
from unfurld.frontends.watching.counting import count_down
from unfurld.frontends.watching.states import WHOLE, home_of, is_news, outcome_of, state_of
from unfurld.rundir import RunDir

_GATHER_SECONDS = 1.0  # Hardly any ordinary fetch has a listener, so they are asked about in bulk.
_FULL_BATCH = 500
_MOST_WAITING = 2000  # Past it, the next scheduled refresh has to bring the news.


class Publisher:
    def __init__(self, store: WatchStore, resolver: Resolver, rundir: RunDir) -> None:
        self.bell = Bell(rundir)
        self._store, self._resolver = store, resolver
        self._waiting: list[Fetched] = []
        self._urgent = asyncio.Event()
        self._flushing = self._closed = False
        self._ours: Counter[tuple[str, Want]] = Counter()
        self._found: dict[tuple[str, Want], Fetched] = {}
        self._tasks: set[asyncio.Task[None]] = set()
        resolver.on_fetched = self._note

    async def resolve(self, url: str, want: Want) -> Fetched:
        """Ask the resolver. It is for the caller to publish the result, or not."""
        policy, key = self._resolver.policy, (url, want)
        self._ours[key] += 1
        try:
            (outcome,) = await self._resolver.records([url], want)
        finally:
            count_down(self._ours, key)
            fetched = self._found.get(key) if key in self._ours else self._found.pop(key, None)
        # A failure that is only remembered, or that may pass, gives way to any state at all.
        made_at = outcome.made_at if isinstance(outcome, Answer) else 0
        return fetched or Fetched(url, want, outcome, made_at, policy)

    async def publish(self, news: list[Fetched]) -> None:
        if states := [state_of(fetched) for fetched in news if fetched.made_at]:
            await self._store.publish(states)
            self.bell.ring([page_id(state.url) for state in states])

    async def close(self) -> None:
        self._closed = True
        self._urgent.set()
        if self._tasks:
            await asyncio.wait(self._tasks, timeout=1)
        for task in self._tasks:
            task.cancel()
        self.bell.close()

    def _note(self, fetched: Fetched) -> None:
        want = fetched.want
        if self._closed or not is_news(fetched.outcome):
            return
        if (fetched.url, want) in self._ours:
            self._found[fetched.url, want] = fetched
            return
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

    async def _pass_on(self, batch: list[Fetched]) -> None:
        about: dict[str, list[Fetched]] = {}
        for fetched in batch:
            for url in {fetched.url, home_of(fetched)}:
                about.setdefault(url, []).append(fetched)
        news, doubtful = [], []
        for held in await self._store.listened(list(about)):
            related = [each for url in {held.url, held.home} for each in about.get(url, ())]
            whole = [each for each in related if each.url == held.url and _is_whole(each.want)]
            known_at = held.made_at
            if whole:
                news.append(max(whole, key=lambda each: each.made_at))
                known_at = news[-1].made_at
            if hints := [e for e in related if e.made_at > known_at and _casts_doubt(e, held)]:
                doubtful.append((held.url, hints))
        await self.publish(news)
        for url, hints in doubtful:
            self._in_background(self._follow_up(url, hints))

    async def _follow_up(self, url: str, hints: list[Fetched]) -> None:
        # Only a card that nobody forced has left the old article standing in the coffer.
        force = any(not hint.want.force and not _is_whole(hint.want) for hint in hints)
        fetched = await self.resolve(url, replace(WHOLE, force=force))
        if fetched.made_at:
            # An answer that came by an alias is dated by the alias, however new its record.
            made_at = max(each.made_at for each in (fetched, *hints))
            with suppress(StoreDown):
                await self.publish([replace(fetched, made_at=made_at)])

    def _in_background(self, work: Coroutine[Any, Any, None]) -> None:
        task = asyncio.create_task(work)
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)


def _is_whole(want: Want) -> bool:
    return want.depth == WHOLE.depth and not want.lang


def _casts_doubt(fetched: Fetched, held: State) -> bool:
    """For a fetch that cannot be published as it is: of a card, a translation or another alias."""
    if fetched.want.force or fetched.want.lang:
        return fetched.want.force
    new, old = fetched.outcome, outcome_of(held, fetched.policy)
    if old is None or isinstance(old, Failure) or isinstance(new, Failure):
        return old is not None and type(old) is not type(new)
    if new.record.article:
        return differs(new.record, old.record)
    return new.record.card != old.record.card
