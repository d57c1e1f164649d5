"""Heavy work is refused only when it is really behind, and never silences a worker."""

import asyncio
import os
import signal
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise

import psutil
import pytest

from tests.support.waiting import wait_until
from unfurld.errors import Cause, Failure
from unfurld.workers.offload.loop_budget import LoopBudget
from unfurld.workers.offload.process_pool import ProcessPool
from unfurld.workers.queueing.ticket import Ticket

TITLED = "<title>Tide tables</title>"


def test_a_frozen_side_process_is_woken(start_farm, site):
    farm = start_farm()
    farm.extract(site.page(TITLED))
    (side,) = psutil.Process(*farm.pids("workers")).children()

    side.suspend()

    assert farm.extract(site.page(TITLED))["title"] == "Tide tables"


def test_articles_that_wait_for_a_slow_host_get_no_other_refused(start_farm, site, start_site):
    farm = start_farm(config="[farm]\nside_processes = 1\n[fetch]\ndeadline_seconds = 20")
    slow, release = start_site("127.0.0.2"), threading.Event()
    url = slow.route(lambda exchange: release.wait(30) and exchange.reply(status=404))

    def insist(number):
        farm.get("/1/extract", url=f"{url}?{number}", wait=30)

    with ThreadPoolExecutor(400) as pool:
        try:
            pool.map(insist, range(400))
            wait_until(lambda: farm.status()["workers"][0]["jobs"] == 400, 30)
            wait_until(lambda: farm.extract(site.page(TITLED)).get("title") == "Tide tables")
        finally:
            release.set()


async def test_costly_pages_are_parsed_in_order_and_the_loop_turns_between_them():
    budget, events = LoopBudget(), []

    async def parse(number):
        await budget.spend(Ticket("someone", 1, 1), 100_000)
        events.append(number)

    parsing = asyncio.gather(*map(parse, range(6)))
    while not parsing.done():
        events.append("turn")
        await asyncio.sleep(0)

    assert [event for event in events if event != "turn"] == list(range(6))
    assert all("turn" in pair for pair in pairwise(events))


async def test_a_job_that_has_queued_finishes_its_page_before_the_next_job_begins():
    budget, steps = LoopBudget(), []

    async def read_page(number):
        ticket = Ticket("someone", 1, 1)
        await budget.spend(ticket, 100_000)
        steps.append(("decompress", number))
        if not budget.try_spend(ticket, 50_000):
            await budget.spend(ticket, 50_000)
        steps.append(("parse", number))

    await asyncio.gather(*map(read_page, range(3)))

    assert steps == [(step, number) for number in range(3) for step in ("decompress", "parse")]


@pytest.mark.parametrize(
    ("call", "outcome"),
    [
        ((sys.exit,), "SystemExit"),
        ((os.abort,), Cause.POISON),
        ((sum, range(10**12)), Cause.TIMEOUT),
        ((signal.raise_signal, signal.SIGKILL), Cause.UNAVAILABLE),
    ],
)
async def test_a_call_is_blamed_only_for_an_end_that_it_brought_about(call, outcome):
    pool, ticket = ProcessPool(size=1, deadline_seconds=1, silence_seconds=1), Ticket("", 1, 1)

    with pytest.raises((Failure, RuntimeError)) as raised:
        await pool.run(ticket, *call)

    assert outcome in getattr(raised.value, "cause", str(raised.value))
    assert await pool.run(ticket, abs, -1) == 1
    await pool.close()


def use_cpu(seconds):
    end = time.thread_time() + seconds
    while time.thread_time() < end:
        pass


@pytest.mark.parametrize(("callers", "may_parse"), [("a", [True, True]), ("ab", [False, True])])
async def test_a_caller_who_blocks_a_shared_loop_is_sent_to_the_pool(callers, may_parse):
    budget, tickets = LoopBudget(), {name: Ticket(name, 1, 1) for name in "ab"}
    for name in callers:
        budget.try_spend(tickets[name], 1)

    budget.parse(tickets["a"], use_cpu, 0.05)

    assert list(map(budget.may_parse, tickets.values())) == may_parse
