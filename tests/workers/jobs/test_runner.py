"""The job runner's decisions, with real queues, a scripted pipeline and a manual clock."""

import asyncio
import itertools

import pytest

from tests.support.clock import ManualClock, settle
from unfurld import wire
from unfurld.errors import Cause, Failure
from unfurld.records import Redirects, Transform
from unfurld.settings import Settings
from unfurld.settings.farm import FarmSettings
from unfurld.workers.jobs.admission import Admission
from unfurld.workers.jobs.runner import JobRunner
from unfurld.workers.pipeline.pipeline import Pipeline

DONE = wire.Unchanged(Redirects(), True)


class Rig:
    def __init__(self, **farm):
        settings, self.clock = Settings(farm=FarmSettings(**farm)), ManualClock()
        pipeline = Pipeline(settings)
        pipeline.run = self._run
        admission = Admission(settings, pipeline.pool, pipeline.loop_budget)
        self.runner = JobRunner(settings, pipeline, admission, self.clock, self._reply)
        self.started, self.replies, self.error = [], {}, None
        self.finish, self._ids = asyncio.Event(), itertools.count()

    async def _run(self, task, job):
        self.started.append((task.url, job))
        await self.finish.wait()
        if self.error:
            raise self.error
        return DONE

    def _reply(self, job, result):
        self.replies[job.id] = getattr(result.outcome, "cause", "done")

    async def submit(
        self, url="https://site.test/", caller="someone", wait=30, age=0, task=None, **options
    ):
        task, sent_at = task or wire.Unfurl(url), self.clock.monotonic() - age
        self.runner.submit(
            wire.Job(id_ := next(self._ids), b"", task, caller, sent_at, wait, **options)
        )
        await settle()
        return id_

    async def reply_to(self, job):
        async with asyncio.timeout(20):
            while job not in self.replies:
                await asyncio.sleep(0.01)
        return self.replies[job]


@pytest.fixture
async def start():
    rigs = []
    yield lambda **farm: rigs.append(Rig(**farm)) or rigs[-1]
    for rig in rigs:
        rig.finish.set()
        await rig.runner.close()


@pytest.mark.parametrize(
    ("first", "error", "seconds", "second", "executions"),
    [
        ({}, None, None, {}, 1),
        ({}, None, None, {"caller": "another"}, 1),
        ({}, None, None, {"force": True}, 2),
        ({}, None, None, {"not_before": float("inf")}, 2),
        ({}, None, 0.5, {}, 1),
        ({}, None, 1.5, {}, 2),
        ({"force": True}, None, 4, {"force": True}, 1),
        ({"force": True}, None, 6, {"force": True}, 2),
        ({}, Cause.TIMEOUT, 0, {}, 1),
        ({}, Cause.OVERLOADED, 0, {}, 2),
    ],
)
async def test_when_a_second_job_shares_the_first_ones_work(
    start, first, error, seconds, second, executions
):
    """`seconds` pass after the first has finished. With None, it is still running."""
    rig = start()
    rig.error = error and Failure(error, "")
    await rig.submit(**first)
    if seconds is not None:
        rig.finish.set()
        await settle()
        rig.clock.advance(seconds)

    job = await rig.submit(**second)
    rig.finish.set()

    assert await rig.reply_to(job) == (error or "done")
    assert len(rig.started) == executions


async def test_a_picture_job_shares_no_work_that_may_use_a_purged_source(start):
    """The first job starts after the purge, but may still reuse an image downloaded before it."""
    rig, task = start(), wire.Display("https://site.test/a.jpg", Transform())
    rig.clock.advance(1)
    purged_at = rig.clock.monotonic()
    rig.clock.advance(1)

    for not_before in 0, purged_at, purged_at, 0:
        await rig.submit(task=task, not_before=not_before)

    assert [job.not_before for _, job in rig.started] == [0, purged_at]


async def test_a_job_that_expired_in_the_socket_is_ignored(start):
    rig = start()

    await rig.submit(age=41)

    assert not (rig.started or rig.replies)


@pytest.mark.parametrize(("retries", "isolated"), [(0, False), (1, True)])
async def test_a_retried_job_is_parsed_in_the_process_pool(start, retries, isolated):
    rig = start()

    await rig.submit(retries=retries)

    assert rig.started[0][1].isolated is isolated


async def test_a_queued_job_is_dropped_when_its_wait_ends_or_its_last_caller_goes(start):
    rig = start(max_jobs=2)
    running = [await rig.submit(f"https://site.test/{n}") for n in range(2)]
    impatient = await rig.submit("https://site.test/impatient", wait=0.1)
    abandoned = await rig.submit("https://site.test/abandoned")
    left, stayed = [await rig.submit("https://site.test/shared") for _ in range(2)]

    for job in abandoned, left, *running:
        rig.runner.abandon(b"", job)

    assert [await rig.reply_to(job) for job in (impatient, abandoned)] == [Cause.OVERLOADED] * 2
    rig.finish.set()
    assert [await rig.reply_to(job) for job in (*running, stayed)] == ["done"] * 3


async def test_a_caller_who_has_filled_its_part_of_the_queue_leaves_room_for_others(start):
    rig = start(max_jobs=2, max_queued_jobs=6)

    for number in range(10):
        await rig.submit(f"https://site.test/{number}", caller="flood")
    other = await rig.submit("https://site.test/other", caller="other")

    assert list(rig.replies) == [5, 6, 7, 8, 9]
    rig.finish.set()
    assert await rig.reply_to(other) == "done"
    assert rig.started[2][0].endswith("other")
