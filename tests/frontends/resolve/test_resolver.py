"""The resolver's decisions, with a real coffer and a scripted dispatcher."""

import asyncio
from types import SimpleNamespace

import msgspec
import pytest

from tests.support.clock import ManualClock, settle
from unfurld import wire
from unfurld.cache.coffer import Coffer
from unfurld.errors import Cause, Failure
from unfurld.frontends.resolve.invalidation import Invalidator
from unfurld.frontends.resolve.lookup import Caller, LookupOptions
from unfurld.frontends.resolve.record_cache import RecordCache
from unfurld.frontends.resolve.resolver import Resolver
from unfurld.records import PAGE, PROVIDER, Card, Embed, Image, Record, Redirects, Validators
from unfurld.runtime.rundir import RunDir
from unfurld.settings import Settings

URL, LINK, PHOTO = "https://site.test/page", "https://link.test/", "https://site.test/photo"
HOUR = 3600
PLAYER = Embed(type="video", html="<iframe></iframe>")
THUMBNAIL = Image(url=PHOTO, width=800, height=400)


def page(title="Old", hops=(), shareable=True, missing=(), etag=None, **card):
    record = Record(
        url=URL,
        kind="html",
        card=Card(title=title, **card),
        from_provider="embed" in card,
        missing=list(missing),
        validators=etag and Validators(etag=etag),
    )
    return wire.Unfurled(record, Redirects(hops=list(hops)), shareable)


def failed(cause):
    return wire.Failed(cause, cause.value)


class Rig:
    """It stands in for the dispatcher, and answers each job with the next scripted outcome."""

    knows_workers = False
    refusal = None

    def __init__(self, folder):
        settings = msgspec.convert({"tiers": [{"url": "memory://"}]}, Settings)
        self.clock, self.coffer = ManualClock(), Coffer(settings, RunDir(str(folder)))
        cache = RecordCache(settings, self.coffer, self.clock)
        invalidator = Invalidator(self.coffer, cache, self.clock)
        self.resolver = Resolver(settings, cache, invalidator, self, self, self.clock)
        self.script, self.jobs, self.abandoned = [], [], []

    def recent_refusal(self, task, caller):
        return self.refusal

    def submit(self, task, caller, receive, force, not_before):
        job = SimpleNamespace(task=task, receive=receive, began=self.clock.monotonic())
        self.jobs.append(job)
        if self.script:
            self.answer(job, self.script.pop(0))
        return job

    def answer(self, job, outcome):
        result = wire.JobResult(outcome, self.clock.now(), job.began)
        asyncio.get_running_loop().call_soon(job.receive, result)

    def abandon(self, job):
        self.abandoned.append(job)

    def end_batching(self):
        """After a refusal, a caller's misses wait for the clock for two intervals."""
        for _ in range(2):
            self.clock.advance(0.06)

    async def look_up(self, *script, url=URL, caller=None, **options):
        self.script = list(script)
        caller = caller or Caller("someone")
        (found,) = await self.resolver.records([url], LookupOptions(**options), caller)
        await settle()
        return found

    async def title(self, *script, **options):
        found = await self.look_up(*script, **options)
        return found.cause if isinstance(found, Failure) else found.record.card.title


@pytest.fixture
async def rig(tmp_path):
    rig = Rig(tmp_path)
    await rig.coffer.start()
    yield rig
    await rig.coffer.close()


NEW, DOWN = page("New"), failed(Cause.ORIGIN)
GONE, BUSY = failed(Cause.NOT_FOUND), failed(Cause.OVERLOADED)


@pytest.mark.parametrize(
    ("age", "options", "origin", "served", "served_next"),
    [
        (HOUR, {}, NEW, "Old", "Old"),
        (3.5 * HOUR, {}, NEW, "Old", "New"),
        (3.5 * HOUR, {}, DOWN, "Old", "Old"),
        (3.5 * HOUR, {}, GONE, "Old", Cause.NOT_FOUND),
        (5 * HOUR, {}, NEW, "New", "New"),
        (5 * HOUR, {}, DOWN, "Old", "Old"),
        (0, {"force": True}, NEW, "New", "New"),
        (0, {"force": True}, DOWN, Cause.ORIGIN, "Old"),
        (0, {"force": True}, BUSY, Cause.OVERLOADED, "Old"),
        (0, {"force": True}, GONE, Cause.NOT_FOUND, Cause.NOT_FOUND),
        (0, {"background": True}, NEW, "New", "New"),
        (0, {"background": True}, failed(Cause.ROBOTS), Cause.ROBOTS, "Old"),
    ],
)
async def test_what_is_served_when_a_record_is_cached(
    rig, age, options, origin, served, served_next
):
    await rig.look_up(page())
    rig.clock.advance(age)

    assert await rig.title(origin, **options) == served
    rig.end_batching()
    assert await rig.title(page("Fetched again")) == served_next


@pytest.mark.parametrize(
    ("cause", "is_cached"),
    [
        (Cause.NOT_FOUND, True),
        (Cause.TIMEOUT, True),
        (Cause.POISON, True),
        (Cause.OVERLOADED, False),
        (Cause.UNAVAILABLE, False),
        (Cause.REFUSED, False),
    ],
)
async def test_only_the_sites_own_failures_are_cached(rig, cause, is_cached):
    assert await rig.title(failed(cause)) is cause
    rig.end_batching()
    assert await rig.title(NEW) == (cause if is_cached else "New")


@pytest.mark.parametrize(
    ("old", "missing", "field"),
    [
        ({"embed": PLAYER}, PROVIDER, "embed"),
        ({"thumbnail": THUMBNAIL}, PHOTO, "thumbnail"),
        ({"description": "Tides"}, PAGE, "description"),
    ],
)
@pytest.mark.parametrize("url", [URL, LINK])
@pytest.mark.parametrize("options", [{"force": True}, {"background": True}])
async def test_a_part_that_is_missing_for_now_is_not_lost(rig, old, missing, field, url, options):
    await rig.look_up(page(**old))

    found = await rig.look_up(page(missing=[missing], hops=[URL]), url=url, **options)

    assert getattr(found.record.card, field) == old[field]
    assert getattr((await rig.look_up()).record.card, field) == old[field]


async def test_a_part_that_the_page_has_dropped_stays_dropped(rig):
    await rig.look_up(page(thumbnail=THUMBNAIL))

    found = await rig.look_up(page(missing=["https://site.test/other"]), force=True)

    assert found.record.card.thumbnail is None


@pytest.mark.parametrize("private", [{"shareable": False}, {"missing": [PROVIDER]}])
async def test_a_private_copy_is_not_shared_or_revalidated_and_a_purge_finds_it(rig, private):
    await rig.look_up(page("Private", hops=[URL], etag="1", **private), url=LINK)
    assert await rig.title(page("Public")) == "Public"
    cached = await rig.look_up(url=LINK)
    assert (cached.record.card.title, cached.record.validators) == ("Private", None)

    await rig.resolver.invalidator.purge(URL)

    assert await rig.title(NEW, url=LINK) == "New"


async def test_a_fetch_that_began_before_a_purge_is_not_cached(rig):
    lookup = asyncio.create_task(rig.title())
    await settle()

    await rig.resolver.invalidator.purge(URL)
    rig.answer(rig.jobs[0], page())

    assert await lookup == "Old"
    assert await rig.title(NEW) == "New"


async def test_a_job_is_abandoned_when_its_last_request_hangs_up(rig):
    hang_ups = []
    caller = Caller("someone", on_hang_up=hang_ups.append)
    lookups = [asyncio.create_task(rig.title(caller=caller)) for _ in range(2)]
    await settle()

    hang_ups[0]()
    assert not rig.abandoned
    hang_ups[1]()

    assert rig.abandoned == rig.jobs
    rig.answer(*rig.jobs, page())
    assert await asyncio.gather(*lookups) == ["Old", "Old"]


async def test_after_a_refusal_only_that_callers_impatient_misses_wait_for_a_batch(rig):
    await rig.look_up(page())
    assert await rig.title(BUSY, url=LINK) is Cause.OVERLOADED

    waiting = asyncio.create_task(rig.title(url=f"{LINK}waits"))
    await settle()
    assert await rig.title() == "Old"
    assert await rig.title(NEW, url=f"{LINK}other", caller=Caller("other")) == "New"
    assert await rig.title(NEW, url=f"{LINK}patient", caller=Caller("someone", 5)) == "New"
    assert not waiting.done()

    rig.script = [NEW]
    rig.clock.advance(0.06)
    assert await waiting == "New"


async def test_a_batch_gives_each_request_its_own_entries(rig):
    urls = [f"{URL}{number}" for number in range(45)]
    for url in urls[::2]:
        await rig.look_up(page(url, shareable=False), url=url)
    assert await rig.title(BUSY, url=LINK) is Cause.OVERLOADED
    rig.refusal = BUSY.failure()

    requests = [
        asyncio.create_task(rig.resolver.records([url, LINK], LookupOptions(), Caller("someone")))
        for url in urls
    ]
    await settle()
    rig.clock.advance(0.06)
    found = [first for first, _ in await asyncio.gather(*requests)]

    assert [each.record.card.title for each in found[::2]] == urls[::2]
    assert {each.cause for each in found[1::2]} == {Cause.OVERLOADED}


async def test_a_refused_caller_still_joins_a_fetch_that_is_under_way(rig):
    first = asyncio.create_task(rig.title())
    await settle()
    rig.refusal = BUSY.failure()
    second = asyncio.create_task(rig.title())
    await settle()

    assert await rig.title(url=LINK) is Cause.OVERLOADED
    rig.answer(*rig.jobs, page())
    assert [await first, await second] == ["Old", "Old"]


async def test_a_cancelled_request_leaves_the_fetch_to_the_others(rig):
    first, second = (asyncio.create_task(rig.title()) for _ in range(2))
    await settle()

    first.cancel()
    rig.answer(*rig.jobs, page())

    assert await second == "Old"


@pytest.mark.parametrize("missing", [[], [PROVIDER]])
async def test_an_unexpected_error_reaches_the_request_and_ends_the_fetch(rig, missing):
    rig.resolver.listeners.append(lambda _: 1 / 0)

    with pytest.raises(ZeroDivisionError):
        await rig.look_up(page(missing=missing))

    rig.resolver.listeners.clear()
    assert await rig.title(NEW, background=True) == "New"
