"""Whose fault it is when a job runs out of time."""

import asyncio

import pytest

from tests.support.clock import settle
from unfurld.errors import Cause
from unfurld.workers.queueing.ticket import Ticket


@pytest.mark.parametrize(
    ("phases", "cause"),
    [
        ([("fetching", 9.5)], None),
        ([("fetching", 10)], Cause.TIMEOUT),
        ([("queued", 2.5), ("fetching", 9.5)], None),
        ([("queued", 2.5), ("fetching", 10)], Cause.TIMEOUT),
        ([("queued", 3)], Cause.OVERLOADED),
        ([("fetching", 1), ("queued for the pool", 11.5)], None),
        ([("fetching", 1), ("queued for the pool", 12)], Cause.OVERLOADED),
        ([("queued for the pool", 8), ("fetching", 5)], Cause.OVERLOADED),
        ([("fetching", 9), ("in the pool", 1)], Cause.OVERLOADED),
    ],
)
async def test_a_site_is_blamed_only_if_it_had_the_whole_deadline(phases, cause):
    ticket, gates = Ticket("someone", wait=3, deadline=10), []

    async def job():
        for state, _ in phases:
            gates.append(gate := asyncio.get_running_loop().create_future())
            ticket.offloaded_calls = int(state == "in the pool")
            await (ticket.queue(gate, state == "queued") if "queued" in state else gate)

    task = asyncio.create_task(ticket.run(job()))
    for _, seconds in phases:
        await settle()
        for _ in range(int(seconds * 2)):
            ticket.tick(0.5)
        await settle()
        if not gates[-1].done():
            gates[-1].set_result(None)
    await settle()

    assert getattr(task.exception(), "cause", None) is cause
