"""Heavy work is refused only when it is really behind, and never silences a worker."""

import asyncio
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest

from tests.support.waiting import wait_until
from unfurld.errors import Cause
from unfurld.workers.offload.loop_budget import LoopBudget
from unfurld.workers.offload.process_pool import ProcessPool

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
        wait_until(lambda: farm.get("/1/extract", url=f"{url}?{number}").status != 503, 30)

    with ThreadPoolExecutor(400) as pool:
        try:
            pool.map(insist, range(400))
            wait_until(lambda: farm.status()["workers"][0]["jobs"] == 400, 30)
            wait_until(lambda: farm.extract(site.page(TITLED)).get("title") == "Tide tables")
        finally:
            release.set()


async def test_a_burst_of_costly_pages_is_read_in_order_while_the_loop_turns():
    budget, events, backlogs = LoopBudget(), [], []

    def read(number):
        time.sleep(0.06)
        events.append(number)

    readings = []
    while not (readings and all(reading.done() for reading in readings)):
        if len(readings) < 6:  # They keep arriving, so a newcomer could push in.
            readings += [asyncio.create_task(budget.run(read, len(readings) + n)) for n in (0, 1)]
        events.append("turn")
        backlogs.append(budget.backlog_seconds)
        await asyncio.sleep(0)

    assert [event for event in events if event != "turn"] == list(range(6))
    assert all("turn" in three for three in zip(events, events[1:], events[2:], strict=False))
    assert max(backlogs) > budget.backlog_seconds == 0


async def test_a_call_that_would_only_time_out_in_the_queue_is_refused():
    pool = ProcessPool(size=1, seconds_per_call=10, silence_seconds=1)

    outcomes = await asyncio.gather(
        *(pool.run(abs, -1) for _ in range(1000)), return_exceptions=True
    )
    await pool.close()

    assert outcomes[:100] == [1] * 100
    assert outcomes[-1].cause is Cause.OVERLOADED


async def test_an_error_that_is_no_exception_is_not_mistaken_for_a_crash():
    pool = ProcessPool(size=1, seconds_per_call=10, silence_seconds=1)

    with pytest.raises(RuntimeError, match="SystemExit"):
        await pool.run(sys.exit)

    await pool.close()
