"""Decides, for each URL, between what the coffer has and a job for a worker."""

import asyncio
import time
from collections.abc import Awaitable, Callable, Coroutine, Hashable, Sequence
from typing import Any, TypeVar

from cachetools import TLRUCache
from msgspec.structs import replace

from unfurld import wire
from unfurld.cache.coffer import Coffer
from unfurld.cache.keys import make_key
from unfurld.errors import Cause, Failure
from unfurld.frontends.answers import Answer, Fetched, PictureAnswer, Want
from unfurld.frontends.archive import Archive, StoredPicture
from unfurld.frontends.dispatcher import Dispatcher
from unfurld.metrics.names import STALE
from unfurld.policy import check_host
from unfurld.records import Record, Route, Transform
from unfurld.rundir import RunDir
from unfurld.settings import Settings
from unfurld.urls import parse_target

T = TypeVar("T")

_GONE = frozenset((Cause.NOT_FOUND, Cause.PRIVATE))


class Resolver:
    def __init__(self, settings: Settings, rundir: RunDir) -> None:
        self._settings, self._rundir = settings, rundir
        self._coffer = Coffer(settings, rundir)
        self._archive = Archive(settings, self._coffer)
        self.on_fetched: Callable[[Fetched], None] = lambda _: None
        self._fetches: dict[Hashable, asyncio.Task[Any]] = {}
        # Stale entries whose refresh has just failed, each with the seconds to leave it alone.
        self._resting: TLRUCache[str, float] = TLRUCache(
            10_000, lambda _key, seconds, now: now + seconds
        )

    async def start(self) -> None:
        self._dispatcher = Dispatcher(self._settings, self._rundir)
        await self._coffer.start()

    async def drain(self) -> None:
        self._dispatcher.close()
        await asyncio.gather(*self._fetches.values(), return_exceptions=True)
        await self._coffer.close()

    async def apply(self, settings: Settings) -> None:
        self._settings = self._dispatcher.settings = settings
        self._archive = Archive(settings, self._coffer)
        await self._coffer.apply(settings)

    def status(self) -> dict[str, Any]:
        return {
            "workers_seen": self._dispatcher.workers(),
            "waiting": self._dispatcher.waiting,
            "tiers": self._coffer.status(),
        }

    @property
    def ready(self) -> bool:
        return bool(self._dispatcher.workers())

    @property
    def memory_tier(self) -> str | None:
        return self._coffer.memory_tier

    @property
    def policy(self) -> str:
        return self._archive.policy

    def still_good(self, answer: Answer) -> bool:
        """May bytes that were rendered from this answer be sent again now?"""
        if answer.source != self._coffer.memory_tier or answer.reuse_until <= time.time():
            return False
        return max(map(self._coffer.outdated_before, answer.keys)) <= answer.made_at

    def saw_change(self, urls: set[str], made_at: float) -> None:
        """Serve nothing older than a change that subscribers are told of, whoever found it."""
        for url in urls:
            self._coffer.outdate_on_this_box(make_key(url, ""), made_at)

    async def records(self, urls: Sequence[str], want: Want) -> list[Answer | Failure]:
        if self._settings.no_cache:
            found: list[Answer | Failure | None] = [None] * len(urls)
        else:
            found = await self._archive.find(urls, want)
        steps = [self._settle(url, want, known) for url, known in zip(urls, found, strict=True)]
        # Every fetch has begun by now, so waiting for them in turn loses no time.
        return [await _joined(step) if isinstance(step, asyncio.Task) else step for step in steps]

    async def picture(self, url: str, transform: Transform, force: bool = False) -> PictureAnswer:
        self._check_hosts(url)
        key = self._archive.key(url, transform)
        if not force and (found := await self._archive.find_picture(key)):
            stored, hit = found
            self._check_hosts(url, stored.route)
            return PictureAnswer(stored.picture, hit.tier, hit.entry.fresh_until)
        fetch = self._shared(url, (transform, force), self._fetch_picture, transform, force)
        outcome = await _joined(fetch)
        if isinstance(outcome, Failure):
            raise Failure(*outcome.args)
        return outcome

    async def purge(self, url: str) -> None:
        """Forget the URL in every form, and the page that it is known to redirect to."""
        url = parse_target(url).url
        wants = Want("card"), Want("article")
        urls = {url}
        for want in wants:
            (known,) = await self._archive.find([url], want)
            if isinstance(known, Answer):
                urls.add(known.record.url)
        self._outdate(urls, time.time())
        await self._coffer.delete([self._archive.key(one, want) for one in urls for want in wants])

    def _settle(
        self, url: str, want: Want, known: Answer | Failure | None
    ) -> Answer | Failure | asyncio.Task[Answer | Failure]:
        old = known if isinstance(known, Answer) else None
        try:
            self._check_hosts(url, old.route if old else None)
        except Failure as refusal:
            return refusal
        # A worker limits the forcing of one task. Cards and articles, forced in turn, are two.
        interval = self._settings.cache.force_interval_seconds
        if want.force and old and old.forced and 0 <= time.time() - old.made_at < interval:
            return old
        if known is None or want.force or want.background:
            return self._shared(url, want, self._fetch, want, old)
        if old is None or (overdue := time.time() - old.fresh_until) < 0:
            return known
        if old.keys[0] not in self._resting:
            refresh = self._shared(url, want, self._fetch, want, old)
            # A durable tier's entry may be days old: it is only for when the origin fails.
            if overdue > self._settings.cache.stale_seconds:
                return refresh
        STALE.add()
        return old

    def _shared(
        self,
        url: str,
        variant: Hashable,
        fetch: Callable[..., Coroutine[Any, Any, T]],
        *arguments: object,
    ) -> asyncio.Task[T]:
        """Join the same fetch if one is under way, unless the URL was purged since it began."""
        not_before = self._outdated_before(url)
        key = url, variant, not_before, self._archive.policy
        if key not in self._fetches:
            self._fetches[key] = asyncio.create_task(fetch(url, not_before, *arguments))
            self._fetches[key].add_done_callback(lambda _: self._fetches.pop(key))
        return self._fetches[key]

    async def _fetch(
        self, url: str, not_before: float, want: Want, old: Answer | None
    ) -> Answer | Failure:
        known = None
        if old and old.record.validators and not want.force:
            known = wire.Known(old.record.url, old.record.validators)
        task = wire.Unfurl(url, want.depth, want.lang, known, want.background)
        work = await self._work(task, want.force, not_before)
        # Only now do we know where the URL leads, and that page may be forced or purged too.
        landing = _landing(url, work, old)
        if landing != url and (mark := self._outdated_before(landing)) > work.made_at:
            work = await self._work(task, want.force, mark)
        match work.outcome:
            case wire.Unfurled(record, route, shareable):
                pass
            case wire.Unchanged(route, shareable) if old:
                record = old.record
            case outcome:
                assert isinstance(outcome, wire.Failed)
                self.on_fetched(Fetched(url, want, outcome.failure(), work.made_at, work.policy))
                return self._failed(url, want, old, outcome.failure(), work)
        answer = Answer(record, route, "origin", work.made_at, 0, ())
        if not self._settings.no_cache:
            if want.force or (want.background and (not old or differs(record, old.record))):
                self._outdate({url, record.url if shareable else url}, work.made_at)
            answer = self._archive.keep(url, want, record, route, shareable, work)
        self.on_fetched(Fetched(url, want, answer, work.made_at, work.policy))
        return answer

    def _failed(
        self, url: str, want: Want, old: Answer | None, failure: Failure, work: wire.Work
    ) -> Answer | Failure:
        key = self._archive.key(url, want, work.policy)
        if failure.cause in _GONE and (old or want.force or want.background):
            self._outdate({url}, work.made_at)
        elif want.background:  # Watches are held to more than callers are, by robots.txt.
            return failure
        elif old:
            self._resting[key] = self._archive.failure_seconds(failure)
            return failure if want.force else old
        self._archive.keep_failure(key, failure, work.made_at)
        return failure

    async def _fetch_picture(
        self, url: str, not_before: float, transform: Transform, force: bool
    ) -> PictureAnswer | Failure:
        work = await self._work(wire.Display(url, transform), force, not_before)
        key = self._archive.key(url, transform, work.policy)
        if isinstance(work.outcome, wire.Failed):
            failure = work.outcome.failure()
            if force and failure.cause in _GONE:
                self._outdate({url}, work.made_at)
            self._archive.keep_failure(key, failure, work.made_at)
            return failure
        assert isinstance(work.outcome, wire.Displayed)
        if force:
            self._outdate({url}, work.made_at)
        stored = StoredPicture(work.outcome.picture, work.outcome.route)
        fresh_until = self._archive.keep_picture(key, stored, work.made_at)
        return PictureAnswer(stored.picture, "origin", fresh_until)

    async def _work(self, task: wire.Task, force: bool, not_before: float) -> wire.Work:
        try:
            return await self._dispatcher.submit(task, force=force, not_before=not_before)
        except Failure as failure:
            return wire.Work(wire.Failed.of(failure), time.time(), self._archive.policy)

    def _outdated_before(self, url: str) -> float:
        return self._coffer.outdated_before(make_key(url, ""))

    def _outdate(self, urls: set[str], before: float) -> None:
        for url in urls:
            self._coffer.outdate(make_key(url, ""), before)

    def _check_hosts(self, url: str, route: Route | None = None) -> None:
        for visited in url, *(route.hops if route else ()):
            check_host(visited, self._settings.fetch)


def _landing(url: str, work: wire.Work, old: Answer | None) -> str:
    if isinstance(work.outcome, wire.Unfurled):
        return work.outcome.record.url
    return old.record.url if old else url


def _joined(fetch: asyncio.Task[T]) -> Awaitable[T]:
    return asyncio.shield(fetch)  # One caller's hanging up must not cancel it for the others.


def differs(new: Record, old: Record) -> bool:
    return replace(new, timings=old.timings, validators=old.validators) != old
