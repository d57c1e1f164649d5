"""The dispatcher's decisions, with scripted workers and a manual clock."""

import asyncio
from types import SimpleNamespace

import pytest

from tests.support.clock import ManualClock, settle
from unfurld import wire
from unfurld.errors import Cause
from unfurld.frontends.resolve.dispatcher import Dispatcher
from unfurld.frontends.resolve.lookup import Caller
from unfurld.settings import Settings
from unfurld.settings.farm import FarmSettings

TASK = wire.Unfurl("https://site.test/")


class Worker:
    def __init__(self, pid):
        self.pid, self.received = pid, []
        self.jobs = SimpleNamespace(put=self.received.append)
        self.connected = self.beating = True
        self.draining, self.heard_at = False, 0


class Connections:
    topic = b"1:"

    def __init__(self, clock, count):
        self._clock, self.by_pid = clock, {pid: Worker(pid) for pid in range(count)}

    def open(self, on_reply, _on_unsent):
        self.reply = on_reply

    def ranked(self, _url):
        return [worker for worker in self.by_pid.values() if worker.connected]

    def refresh(self):
        for worker in self.by_pid.values():
            if worker.beating:
                worker.heard_at = self._clock.monotonic()


async def until_delivered(results, count):
    async with asyncio.timeout(10):
        while len(results) < count:
            await settle()


def start(workers=5, **farm):
    clock = ManualClock()
    connections = Connections(clock, workers)
    dispatcher = Dispatcher(Settings(farm=FarmSettings(**farm)), connections, clock)
    dispatcher.start()
    return dispatcher, connections, clock


@pytest.mark.parametrize(
    ("wait", "events", "sent_to", "cause"),
    [
        (None, [13], [0], None),
        (None, [14], [0], Cause.UNAVAILABLE),
        (30, [40], [0], None),
        (30, [41], [0], Cause.UNAVAILABLE),
        (None, ["die"], [0, 1], None),
        (None, [9, "die", 20], [0, 1], None),
        (None, ["die", "die", "die"], [0, 1, 2, 3], None),
        (None, ["die", "die", "die", "die"], [0, 1, 2, 3], Cause.UNAVAILABLE),
        (None, ["freeze", 0.5], [0], None),
        (None, ["freeze", 1.5], [0, 1], None),
        (None, ["freeze", 1.5, "freeze", 1.5], [0, 1], None),
        (None, ["abandon", "die"], [0], Cause.UNAVAILABLE),
    ],
)
async def test_where_a_job_goes_and_when_it_is_given_up(wait, events, sent_to, cause):
    dispatcher, connections, clock = start()
    results = []
    pending = dispatcher.submit(TASK, Caller("someone", wait), results.append)

    for event in events:
        if event == "abandon":
            dispatcher.abandon(pending)
        elif event == "die":
            pending.worker.connected = False
        elif event == "freeze":
            pending.worker.beating = False
        clock.advance(0.11 if isinstance(event, str) else event)

    assert [pid for pid, worker in connections.by_pid.items() if worker.received] == sent_to
    await settle()
    assert [result.outcome.cause for result in results] == ([cause] if cause else [])


async def test_a_job_waits_for_a_worker_and_the_first_reply_wins():
    dispatcher, connections, clock = start(workers=0)
    results = []
    dispatcher.submit(TASK, Caller("someone"), results.append)
    connections.by_pid[7] = worker = Worker(7)
    clock.advance(0.11)
    first, second = (wire.JobResult(wire.Failed(Cause.DNS, text), 0, 0) for text in "12")

    for result in first, second:
        connections.reply(wire.JobReply(7, worker.received[0].id, result))

    await settle()
    assert (results, dispatcher.waiting) == ([first], 0)


async def test_while_no_worker_answers_one_caller_cannot_fill_the_frontend():
    dispatcher, _, _ = start(workers=0, max_jobs=10, max_queued_jobs=10)

    refusals = []

    for name in ["flood"] * 100 + ["other"]:
        dispatcher.submit(TASK, Caller(name), lambda _, name=name: refusals.append(name))

    await until_delivered(refusals, 80)
    assert dispatcher.waiting == 21
    assert refusals == ["flood"] * 80


async def test_a_result_does_not_wait_behind_another_callers_results():
    dispatcher, connections, _ = start(workers=1)
    delivered = []
    for name in ["busy"] * 200 + ["light"]:
        dispatcher.submit(TASK, Caller(name), lambda _, name=name: delivered.append(name))
    result = wire.JobResult(wire.Failed(Cause.DNS, "No such host"), 0, 0)

    for job in connections.by_pid[0].received:
        connections.reply(wire.JobReply(0, job.id, result))

    await until_delivered(delivered, 201)
    assert delivered.index("light") == 1


@pytest.mark.parametrize(
    ("backlogged", "seconds", "task", "caller", "is_sent"),
    [
        (True, 0, TASK, Caller("flood"), False),
        (True, 0.4, TASK, Caller("flood"), True),
        (True, 0, TASK, Caller("other"), True),
        (True, 0, TASK, Caller("flood", wait=5), True),
        (True, 0, wire.Unfurl(TASK.url, "article"), Caller("flood"), True),
        (False, 0, TASK, Caller("flood"), True),
    ],
)
async def test_a_refusal_is_briefly_repeated_for_the_same_caller_and_kind_of_work(
    backlogged, seconds, task, caller, is_sent
):
    dispatcher, connections, clock = start(workers=1)
    first = dispatcher.submit(TASK, Caller("flood"), lambda _: None)
    refusal = wire.JobResult(wire.Failed(Cause.OVERLOADED, ""), 0, 0, backlogged=backlogged)
    connections.reply(wire.JobReply(0, first.job.id, refusal))
    clock.advance(seconds)

    assert (dispatcher.recent_refusal(task, caller) is None) is is_sent


async def test_results_do_not_pile_up_while_jobs_keep_arriving():
    dispatcher, connections, _ = start(workers=1)
    results, done = [], wire.JobResult(wire.Failed(Cause.NOT_FOUND, ""), 0, 0)

    for _ in range(20):
        for _ in range(30):
            pending = dispatcher.submit(TASK, Caller("flood"), results.append)
            connections.reply(wire.JobReply(0, pending.job.id, done))
        await asyncio.sleep(0)

    assert len(results) > 450
