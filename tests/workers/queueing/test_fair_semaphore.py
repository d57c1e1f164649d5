"""Who gets a shared resource, and when."""

import asyncio
import math

import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace

from tests.support.clock import settle
from unfurld.errors import Cause, Failure
from unfurld.workers.queueing.fair_semaphore import FairSemaphore
from unfurld.workers.queueing.ticket import Ticket


async def ask(semaphore, caller, count=1, flow="", ticket=None):
    tasks = [
        asyncio.create_task(semaphore.acquire(ticket or Ticket(caller, 60, 10, True), flow))
        for _ in range(count)
    ]
    await settle()
    return tasks


def granted(tasks):
    return sum(task.done() for task in tasks)


@pytest.mark.parametrize(
    ("capacity", "threshold", "shares"),
    [(640, 8, [569, 64, 7]), (32, 8, [29, 3, 0]), (3, 2, [2, 1, 0]), (4, 8, [4, 0, 0])],
)
async def test_a_greedy_caller_leaves_room_for_the_next(capacity, threshold, shares):
    semaphore = FairSemaphore(capacity, threshold)

    assert [granted(await ask(semaphore, caller, capacity)) for caller in "abc"] == shares


async def test_one_flow_leaves_room_for_its_callers_other_flows():
    semaphore = FairSemaphore(640, 8, isolate_flows=True)

    for host in "dead", "also dead":
        await ask(semaphore, "a", 660, host)

    assert granted(await ask(semaphore, "a", 5, "healthy")) == 5


async def test_greedy_callers_end_up_with_equal_shares():
    semaphore = FairSemaphore(30, 8)
    tasks = {caller: await ask(semaphore, caller, 100) for caller in "abc"}
    first = [task for each in tasks.values() for task in each if task.done()]

    for task in first:
        semaphore.release(task.result())
    await settle()

    held = [granted(set(each) - set(first)) for each in tasks.values()]
    assert max(held) - min(held) <= 1 < min(held)


async def test_cheap_work_gets_more_turns_than_costly_work():
    semaphore, order = FairSemaphore(1, math.inf), []

    async def work(caller, seconds):
        permit = await semaphore.acquire(Ticket(caller, 60, 10, True))
        order.append(caller)
        await asyncio.sleep(0)
        semaphore.release(replace(permit, granted_at=permit.granted_at - seconds))

    await asyncio.gather(*(work(*each) for each in [("costly", 100)] * 3 + [("cheap", 1)] * 9))

    assert order == ["costly"] + ["cheap"] * 9 + ["costly"] * 2


async def test_a_job_that_another_caller_joins_leaves_the_first_callers_queue():
    semaphore, ticket = FairSemaphore(32, 8), Ticket("a", 60, 10)
    await ask(semaphore, "a", 100)
    shared = await ask(semaphore, "a", ticket=ticket)
    assert not granted(shared)

    ticket.join("b", 3, patient=False)
    await settle()

    assert granted(shared)


@pytest.mark.parametrize(
    ("served", "seconds", "patient", "is_refused"),
    [(10, 1, False, False), (10, 4, False, True), (10, 4, True, False), (1, 4, False, False)],
)
async def test_a_queue_that_is_known_to_be_too_long_refuses_at_once(
    served, seconds, patient, is_refused
):
    semaphore = FairSemaphore(1, 1)
    for task in (await ask(semaphore, "a", 21))[:served]:
        semaphore.release(permit := await task)
    permit.account.backlogged_at -= seconds

    (task,) = await ask(semaphore, "a", ticket=Ticket("a", 3, 10, patient))

    assert (task.done() and task.exception().cause is Cause.OVERLOADED) is is_refused


STEPS = st.tuples(
    st.sampled_from(["ask", "release", "cancel", "expire", "join"]),
    st.sampled_from("abc"),
    st.integers(0, 20),
    st.booleans(),
)


@given(st.lists(STEPS, max_size=40))
def test_no_capacity_or_waiter_is_ever_lost(steps):
    async def scenario():
        semaphore, jobs = FairSemaphore(3, 2, isolate_flows=True), []

        async def work(ticket, flow, finish):
            permit = await semaphore.acquire(ticket, flow)
            try:
                await finish.wait()
            finally:
                semaphore.release(permit)

        for action, caller, number, pause in steps:
            if action == "ask" or not jobs:
                ticket, finish = Ticket(caller, 1, 10, True), asyncio.Event()
                jobs.append(
                    (asyncio.create_task(work(ticket, str(number % 2), finish)), ticket, finish)
                )
            task, ticket, finish = jobs[number % len(jobs)]
            if action == "release":
                finish.set()
            elif action == "cancel":
                task.cancel()
            elif action == "expire":
                ticket.tick(2)
            elif action == "join":
                ticket.join(caller, 1, True)
            if pause:
                await asyncio.sleep(0)
        for _, _, finish in jobs:
            finish.set()
        async with asyncio.timeout(10):
            outcomes = await asyncio.gather(*(job[0] for job in jobs), return_exceptions=True)

        assert all(isinstance(each, Failure | asyncio.CancelledError | None) for each in outcomes)
        assert semaphore.waiters == 0
        assert [granted(await ask(semaphore, caller)) for caller in "abcd"] == [1, 1, 1, 0]

    asyncio.run(scenario())
